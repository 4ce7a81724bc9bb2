"""Spaces rows evenly where many share a stamp: whole seconds, or the time at which a burst arrived.

Only the steps between bursts carry the time. A line through them, stamp = period * row + constant, gives the
period. The identifier's own clock does this for short bursts, but sees too few rows for long ones.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rtid.streams.blocks import join, split
from rtid.streams.source import Block

Doubles = NDArray[np.float64]

STEPS_PER_FIT = 32
FEWEST_STEPS = 4
MOST_HELD = 1 << 18  # rows
SHORT_BURST = 20  # rows
STEP = 4  # mean intervals; a longer one parts two bursts
CARRIED = 0.75  # of the time, by those steps
PAUSE = 2.5  # times what the bursts on either side of a step explain
SMOOTH = 4  # times its usual change; a signal that changes more across a step has really been paused


def least_step(rows: Doubles) -> float | None:
    """The least interval that parts two bursts, if the rows come in long ones."""
    intervals = np.diff(rows[:, 0])
    if SHORT_BURST * np.count_nonzero(intervals) <= len(intervals):
        return 0.0
    # The longest may be a pause, or a damaged stamp.
    usual = np.sort(intervals[intervals >= 0])[:-1]
    least = STEP * usual.mean() if len(usual) else np.inf
    steps = usual[usual > least]
    if not 2 <= len(steps) <= len(usual) / SHORT_BURST or steps.sum() < CARRIED * usual.sum():
        return None
    changes = np.nan_to_num(np.abs(np.diff(rows[:, 1:], axis=0)))
    across, within = np.median(changes[intervals > least], axis=0), np.quantile(changes, 0.75, axis=0)
    return float(least) if (across <= SMOOTH * within).all() else None


class Spacing(NamedTuple):
    period: float
    error: float  # its standard error, as a share of it
    burst: float  # the usual number of rows


class Bursts:
    def __init__(self, least: float, period: float | None, width: int) -> None:
        """`period` is given by --rate, or else found."""
        self.spacing: Spacing | None = None  # as first found
        self._least, self._given, self._period = least, period, period or np.nan
        self.held = Block(np.empty((0, width)))
        self._time = np.nan  # of the last row

    def push(self, block: Block, final: bool = False) -> Block | None:
        """None if the stamps are too few to give a period."""
        self.held, parts = join([self.held, block]), [Block(block.samples[:0])]
        while len(rows := self.held.samples):
            stamped = np.flatnonzero(np.isfinite(rows[:MOST_HELD, 0]))
            intervals = np.diff(rows[stamped, 0])
            steps = np.flatnonzero((intervals > self._least) | (intervals < 0))[:STEPS_PER_FIT]
            full = len(steps) == STEPS_PER_FIT
            if not (full or final or len(rows) >= MOST_HELD):
                break
            # The cut comes just after a step, so that the next fit starts within a burst.
            part, rest = split(self.held, int(stamped[steps[-1] + 1]) + 1 if full else MOST_HELD)
            if not self._restamp(part.samples, stamped[steps], stamped[steps + 1]):
                return None
            parts, self.held = [*parts, part], rest
        if not len(self.held.samples):
            parts, self.held = [*parts, self.held], parts[0]
        return join(parts)

    def _restamp(self, rows: Doubles, last: NDArray[np.intp], first: NDArray[np.intp]) -> bool:
        """`last` and `first` are the rows on either side of each step."""
        ends, starts = rows[last, 0], rows[first, 0]
        steps, sizes = starts - ends, np.diff(first, prepend=0, append=len(rows))
        breaks = steps < 0
        if len(steps) >= FEWEST_STEPS:
            usual, burst = np.median(steps), float(np.median(sizes[1:-1]))
            breaks |= steps > PAUSE * usual * np.maximum(np.maximum(sizes[:-1], sizes[1:]) / burst, 1)
            # A clock that ticks stamps a burst's first row, and a receiver its last.
            fits = [_slope(first, stamps, breaks) for stamps in (starts, ends)]
            period, error = min(fits, key=lambda fit: fit[1])
            if period > 0 and (self.spacing is None or len(steps) == STEPS_PER_FIT):
                self._period = self._given or period
                self.spacing = self.spacing or Spacing(
                    self._period, 0 if self._given else error / period, burst
                )
        if np.isnan(self._period):
            return False
        time = (
            self._time + self._period
            if np.isfinite(self._time)
            else np.nanmin([*rows[:1, 0], *ends[:1], np.inf])
        )
        for start, stop, jump in zip(
            [0, *first[breaks]], [*first[breaks], len(rows)], [0.0, *steps[breaks]], strict=True
        ):
            rows[start:stop, 0] = time + jump + self._period * np.arange(stop - start)
            self._time = rows[stop - 1, 0]
            time = self._time + self._period
        return True


def _slope(rows: NDArray[np.intp], stamps: Doubles, breaks: NDArray[np.bool_]) -> tuple[float, float]:
    """The slope of parallel lines, one for each stretch between breaks, and its standard error."""
    stretch = np.cumsum(breaks)[~breaks]
    counts = np.maximum(np.bincount(stretch), 1)
    x, y = rows[~breaks].astype(np.float64), stamps[~breaks] - stamps[0]
    x, y = (each - (np.bincount(stretch, each) / counts)[stretch] for each in (x, y))
    freedom, spread = len(x) - len(set(stretch.tolist())) - 1, float((x * x).sum())
    if freedom < FEWEST_STEPS - 2:
        return np.nan, np.inf
    slope = float((x * y).sum()) / spread
    return slope, float(np.sqrt(((y - slope * x) ** 2).sum() / freedom / spread))
