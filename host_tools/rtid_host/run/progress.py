"""Lets views look at a run between pieces of its blocks."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from rtid.online import OnlineModel
from rtid.results import Caution, Result, verdicts
from rtid.streams.source import Layout
from rtid_host.run.feed import Sink
from rtid_host.run.until import Until

# Pieces grow with the run, so that its start is seen closely and a long file is not slowed.
SMALLEST_PIECE = 32
LARGEST_PIECE = 8192
PIECES_PER_RUN = 128
LONGEST_PIECE = 0.1  # seconds of learning, since a signal is heard only between pieces
_OF_ROWS = ("gap", "restart", "rejected", "damaged", "reconnected")  # events


Parts = tuple[Callable[[], Result], OnlineModel, OnlineModel | None]


@dataclass
class Progress:
    """A run as it stands. It changes, and its functions may be called, only on the learning thread."""

    found: Callable[[], Result]
    running: Callable[[], OnlineModel]  # whose clock and events are the run's
    model: Callable[[], OnlineModel | None]  # that predicts; None where the run only records
    until: float | None = None
    one_step: bool = False
    source: str = ""
    layout: Layout = field(default_factory=lambda: Layout(()))
    names: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # of the channels, by role
    rows: int = 0  # of this source, so far
    signals: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)  # since the last look
    busy: float = 0.0  # seconds that the learner took over them
    behind: float = 0.0  # seconds that the oldest waiting row has waited
    skipped: int = 0
    fed: int = 0  # rows of all sources that the learner has taken
    last_row: int | None = None  # a watcher may set it, and `fed` then goes no further
    cut: bool = False  # rows came after that
    left_out: int = 0  # those of them that were live
    lost: str | None = None  # how a source went, unless it has come back
    ended: bool = False
    # Quickly notes the run as it is now. Its function gives `found`, `running` and `model` of a copy of that.
    copier: Callable[[], Callable[[], Parts]] | None = None

    def later(self) -> Callable[[], "Progress"]:
        """A function that gives the run as it is now, on another thread. Learning need not wait for that."""
        if not self.copier:
            raise ValueError("this run cannot be copied")
        now, make = replace(self, copier=None), self.copier()

        def made() -> Progress:
            now.found, running, model = make()
            running.engine.unshared = True
            now.running, now.model = lambda: running, lambda: model
            return now

        return made

    def result(self) -> Result:
        warnings = []
        if self.lost:
            message = f"The source was lost. {self.lost} Try: check its cable and its power"
            warnings.append(Caution("source-lost", message))
        if rows := self.skipped + self.left_out:
            message = (
                f"Learning fell behind the source, and left out {rows:,} rows. Try: a smaller model, "
                "or --record and then rtid replay --every-row"
            )
            warnings.append(Caution("fell-behind", message))
        result = self.found()
        stream = replace(result.stream, missing=result.stream.missing + self.left_out)
        return verdicts.warned(replace(result, stream=stream), *warnings)


# Called on the learning thread after each piece, and at least every 0.1 s of a live run. It must not wait.
Watcher = Callable[[Progress], None]


class Watched:
    """A sink that shows its progress to a watcher."""

    def __init__(self, sink: Sink, progress: Progress, watch: Watcher, until: Until | None = None) -> None:
        self._sink, self.progress, self._watch, self._until = sink, progress, watch, until
        self._affordable = LARGEST_PIECE  # rows

    def begin(self, source: str, layout: Layout, names: Mapping[str, tuple[str, ...]]) -> None:
        progress = self.progress
        progress.source, progress.layout, progress.names, progress.rows = source, layout, names, 0

    def update_many(self, **signals: NDArray[np.float64]) -> None:
        progress, done, total = self.progress, 0, len(next(iter(signals.values())))
        while done < total:
            rows = min(max(progress.fed // PIECES_PER_RUN, SMALLEST_PIECE), self._affordable, total - done)
            if progress.last_row is not None and not (rows := min(rows, progress.last_row - progress.fed)):
                progress.cut = True
                progress.left_out += (total - done) * progress.layout.live
                return
            if self._until:
                rows = min(rows, self._until.rows_to_check)
            piece = {role: values[done : done + rows] for role, values in signals.items()}
            began = time.perf_counter()
            self._sink.update_many(**piece)
            progress.signals, progress.busy = piece, time.perf_counter() - began
            done += rows
            self._pace(rows, progress.busy)
            progress.fed += rows
            progress.rows += rows
            self._watch(progress)
            progress.signals, progress.busy = {}, 0.0
            if self._until:
                self._until.count(rows, progress.running())

    def _pace(self, rows: int, seconds: float) -> None:
        if seconds > LONGEST_PIECE:
            self._affordable = max(int(rows * LONGEST_PIECE / seconds), 1)
        elif seconds < LONGEST_PIECE / 2 and rows == self._affordable:
            self._affordable = min(2 * rows, LARGEST_PIECE)

    def note_stream(self, kind: str, count: int, message: str) -> None:
        if self.progress.cut and kind in _OF_ROWS:
            return
        if kind == "skipped":
            self.progress.skipped += count
            self.progress.rows += count
            kind = "gap"
        elif kind in ("disconnected", "reconnected"):
            self.progress.lost = message if kind == "disconnected" else None
        self._sink.note_stream(kind, count, message)

    def look(self, behind: float = 0.0, *, ended: bool = False) -> None:
        self.progress.behind, self.progress.ended = behind, ended
        self._watch(self.progress)
