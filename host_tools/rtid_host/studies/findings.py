"""What a study is given, and what it reports."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Cell = float | str | None  # an error in percent, or a paper's own words

UNHURRIED = 1e6  # a budget that never runs out, so that a slow machine finds the same figures


@dataclass(frozen=True)
class Table:
    title: str
    rows: Mapping[str, Mapping[str, Cell]]


@dataclass(frozen=True)
class Study:
    name: str
    tables: tuple[Table, ...]
    notes: tuple[str, ...]
    figures: tuple[str, ...]  # the files that were drawn

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass
class Session:
    quick: bool
    seed: int
    folder: Path | None
    tell: Callable[[float, str], None]
    figures: list[str] = field(default_factory=list)

    def effort(self, epochs: int, restarts: int) -> dict[str, Any]:
        """Arguments for Trainer.fit."""
        epochs, restarts = (min(epochs, 5), 1) if self.quick else (epochs, restarts)
        return {"epochs": epochs, "restarts": restarts, "budget": UNHURRIED}

    @contextmanager
    def figure(self, name: str, width: float, height: float) -> Iterator["Figure"]:
        from matplotlib.figure import Figure

        figure = Figure((width, height), layout="constrained")
        yield figure
        if self.folder:
            figure.savefig(path := self.folder / f"{name}.png", dpi=110)
            self.figures.append(str(path))


def percent(share: float | None) -> float | None:
    return None if share is None else 100 * share
