"""Signals that take turns in the rows, each with times of its own."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rtid._core.text import OPEN_ENDED, POINTS, SPREAD
from rtid.streams.source import Block, StreamEvent
from rtid.streams.text.dialect import IGNORED, NUMBER, SPARSE, Dialect
from rtid.streams.text.header import is_clock

_LEAST_DELAY = 50.0  # ms for which Teleplot's points wait for earlier ones
_MOST_WAITING = 1 << 22  # values


def _clock(dialect: Dialect) -> int | None:
    cells = dialect.cells + NUMBER  # a joined stamp comes last
    clocks = [at for at, name in enumerate(dialect.channels) if is_clock(name, dialect.units.get(name, ""))]
    return next((at for at in clocks if cells[at] != SPARSE), None)


def _lateness(samples: NDArray[np.float64], clock: int) -> float:
    """How far behind the newest a row comes, up to where a signal's own time first goes back."""
    samples = samples[np.isfinite(samples[:, clock])]
    times, end = samples[:, clock], len(samples)
    for present in np.isfinite(samples).T:
        rows = np.flatnonzero(present)
        back = np.flatnonzero(times[rows[1:]] < times[rows[:-1]])
        if len(back) and not present.all():
            end = min(end, rows[back[0]])
    with np.errstate(over="ignore"):
        return float(np.max(np.maximum.accumulate(times[:end]) - times[:end], initial=0))


def with_turns(dialect: Dialect, samples: NDArray[np.float64], *, whole: bool) -> Dialect:
    """A fast signal is sparse too if it is missing just where a slow one has its rows.

    `whole` says that these are all the rows.
    """
    if dialect.options & POINTS:
        return replace(dialect, order=(0, max(2 * _lateness(samples, 0), _LEAST_DELAY)))
    cells = list(dialect.cells)
    if SPARSE not in cells or dialect.options & (SPREAD | OPEN_ENDED) == SPREAD:
        return dialect
    clock, present = _clock(dialect), np.isfinite(samples[:, : len(cells)])
    slow = present[:, [kind == SPARSE for kind in cells]]
    counts = slow.sum(axis=0)
    instead = (~present).T.astype(np.float32) @ slow.astype(np.float32)
    turning = ((instead >= np.minimum(counts, np.maximum(2, counts / 4))) & (counts > 0)).any(axis=1)
    if dialect.channels[0] == "__time" and not (whole or counts.all()):
        turning[:] = True  # PlotJuggler's table, with a topic that is yet to start
    for at in np.flatnonzero(turning):
        if cells[at] == NUMBER and at != clock and not (dialect.labels and cells.count(NUMBER) == 1):
            cells[at] = SPARSE
    left = iter(cells)
    dialect = replace(
        dialect, kinds="".join(kind if kind == IGNORED else next(left) for kind in dialect.kinds)
    )
    if set(cells) == {SPARSE}:
        doubt = (
            "The signals take turns in the rows, and the rows have no time, so --rate counts the rows of "
            "all of them.\nTry: log a time in every row"
        )
        return replace(dialect, remarks=(*dialect.remarks, StreamEvent("warning", doubt)))
    dense = [at for at, kind in enumerate(cells) if kind == NUMBER and at != clock]
    if clock is not None and not dense and (late := _lateness(samples, clock)):
        return replace(dialect, order=(clock, 2 * late))
    return dialect


class Sorter:
    """Puts rows in order of time. One that is later than `delay` means that the clock has gone back."""

    def __init__(self, width: int, clock: int, delay: float, *, join: bool) -> None:
        self._clock, self._delay, self._join = clock, delay, join
        self._waiting = np.empty((0, width + 2))  # each row, its run, and its time for sorting
        self._run = 0
        self._newest = self._last = -np.inf

    def sort(self, block: Block, *, last: bool = False) -> Block:
        keys = []
        for time in block.samples[:, self._clock].tolist():
            if time == time:
                self._last = time
                if time < self._newest - self._delay:
                    self._run, self._newest = self._run + 1, time
                self._newest = max(self._newest, time)
            keys.append((self._run, self._last))
        rows = np.vstack([self._waiting, np.column_stack([block.samples, np.reshape(keys, (-1, 2))])])
        rows = rows[np.lexsort((rows[:, -1], rows[:, -2]))]
        ready = int(np.sum((rows[:, -2] < self._run) | (rows[:, -1] < self._newest - self._delay)))
        if last or rows[ready:].size > _MOST_WAITING:
            ready = len(rows)
        rows, self._waiting = rows[:ready], rows[ready:]
        samples = self._joined(rows) if self._join and ready else rows[:, :-2]
        return Block(np.ascontiguousarray(samples), tuple(replace(event, row=0) for event in block.events))

    def _joined(self, rows: NDArray[np.float64]) -> NDArray[np.float64]:
        """Points of one time share a row. A signal's second point at that time starts another."""
        samples = rows[:, :-2]
        samples[:, self._clock] = np.nan
        starts = np.r_[True, (rows[1:, -2:] != rows[:-1, -2:]).any(axis=1)]
        group, present = np.cumsum(starts) - 1, np.isfinite(samples)
        before = np.cumsum(present, axis=0) - present
        turn = ((before - before[starts][group]) * present).max(axis=1)
        order = np.lexsort((turn, group))
        firsts = np.flatnonzero(np.r_[True, (np.diff(group[order]) != 0) | (np.diff(turn[order]) != 0)])
        samples[:, self._clock] = np.where(np.isfinite(rows[:, -1]), rows[:, -1], np.nan)
        joined: NDArray[np.float64] = np.fmax.reduceat(samples[order], firsts, axis=0)
        return joined
