"""What training gives back, and how a model is tried on other samples."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import rtid
from rtid.validation import Validator

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Ranked:
    flags: str  # that ask `rtid train` for this candidate
    weights: int
    error: float | None  # held out, over the targets' standard deviation
    converged: bool


@dataclass(frozen=True)
class Training:
    """`result.errors` are those on the held-out blocks. `ranking` starts with the model that was kept."""

    identifier: rtid.Identifier
    result: rtid.Result
    ranking: tuple[Ranked, ...] = ()

    def plot(self) -> "Figure":
        return self.result.plot()

    def _repr_html_(self) -> str:
        return self.result._repr_html_()

    def to_dict(self) -> dict[str, Any]:
        """The object that `rtid train --json` prints."""
        return self.result.to_dict() | {"ranking": list(map(asdict, self.ranking))}


def evaluate(
    model: rtid.Identifier, *, one_step: bool = False, time: ArrayLike | None = None, **roles: ArrayLike
) -> tuple[rtid.Result, NDArray[np.float64]]:
    """Runs a frozen copy on one run, as `rtid validate` does. Returns its result and a prediction a row."""
    validator = Validator(model, one_step=one_step, predictions=True)
    validator.update_many(time=time, **roles)
    predictions = validator.take_predictions(final=True)
    return validator.result(), predictions
