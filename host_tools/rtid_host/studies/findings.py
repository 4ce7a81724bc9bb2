"""What a study is given, and what it reports."""

import io
import struct
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rtid_host.run.file_kinds import OutputKind

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Cell = float | str | None  # an error in percent, or a paper's own words

UNHURRIED = 1e6  # a budget that never runs out, so that a slow machine finds the same figures
DPI = 110
_RESOLUTION = b"pHYs" + 2 * struct.pack(">I", round(DPI / 0.0254))  # PNG's record of it, in dots per metre

FIGURE = OutputKind(
    "a figure from rtid study",
    lambda head: head.startswith(b"\x89PNG") and b"Software\0Matplotlib" in head and _RESOLUTION in head,
)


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
    keep: Callable[[str, bytes], Path | None] | None  # writes a named picture, and tells where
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
        if self.keep:
            figure.savefig(picture := io.BytesIO(), format="png", dpi=DPI)
            if path := self.keep(name, picture.getvalue()):
                self.figures.append(str(path))


def percent(share: float | None) -> float | None:
    return None if share is None else 100 * share
