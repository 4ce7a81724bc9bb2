"""What training gives back, and how a model is tried on other samples."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import rtid
from rtid.identifier import model_of
from rtid.validation import Validator

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Ranked:
    flags: str  # that ask `rtid train` for this candidate
    weights: int
    error: float | None  # held out, over the targets' standard deviation
    converged: bool
    stable: bool = True  # also under slightly other inputs; a search puts the others last


@dataclass(frozen=True)
class Training:
    """What `Trainer.fit` returns.

    Parameters
    ----------
    identifier
        The model, ready to be saved or to go on learning.
    result
        Its `errors` and its `verdict` are those on the held-out blocks.
    ranking
        The candidates, from the one that was kept on.
    repeatable
        The clock cut nothing short, so the same call gives the same model on this machine. After a search,
        the first candidate's flags do, with one restart.

    Examples
    --------
    >>> x = np.linspace(-1, 1, 500)
    >>> training = rtid_host.Trainer("map", learner="polynomial").add(input=x, output=x**2).fit()
    >>> training.ranking[0].flags
    '--learner polynomial --degree 3'
    """

    identifier: rtid.Identifier
    result: rtid.Result
    ranking: tuple[Ranked, ...] = ()
    repeatable: bool = True

    def plot(self) -> "Figure":
        """Draws the held-out errors beside their baselines, in a matplotlib figure."""
        return self.result.plot()

    def _repr_html_(self) -> str:
        return self.result._repr_html_()

    def to_dict(self) -> dict[str, Any]:
        """The object that `rtid train --json` prints."""
        return self.result.to_dict() | {"ranking": list(map(asdict, self.ranking))}


def evaluate(
    model: rtid.Identifier, *, one_step: bool = False, time: ArrayLike | None = None, **roles: ArrayLike
) -> tuple[rtid.Result, NDArray[np.float64]]:
    """Runs a frozen copy on one run, as `rtid validate` does. Returns its result and a prediction a row.

    Parameters
    ----------
    model
        It is left as it is.
    one_step
        Feeds a lagged model the measured outputs. Otherwise it runs free.
    time, **roles
        As `Identifier.update_many` takes them.

    Examples
    --------
    >>> x = np.random.default_rng(0).uniform(-1, 1, 1000)
    >>> model = rtid.Identifier("map", learner="polynomial")
    >>> model.update_many(input=x[:500], output=x[:500] ** 2)
    >>> result, predictions = rtid_host.evaluate(model, input=x[500:], output=x[500:] ** 2)
    >>> result.verdict.level, predictions.shape
    ('good', (500, 1))
    """
    validator = Validator(model_of(model), one_step=one_step, predictions=True)
    validator.update_many(time=time, **roles)
    predictions = validator.take_predictions(final=True)
    return validator.result(), predictions
