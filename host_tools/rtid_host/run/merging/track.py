"""One signal's recent samples, and its value at other times.

Every limit is counted in periods, so nothing here depends on the clock's unit.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]

HEAD = 33  # samples that show how a signal is logged
FEWEST_REGULAR = 5  # samples; fewer show no period
BRIDGED = 2.5  # of its own periods: one lost sample, and jitter
BRIDGED_TICKS = 8.5  # periods of the clock, which bridges as many itself
SLOW = 4.0  # periods of the clock; a faster signal is the same whether it is held or interpolated
MOST_POINTS = 32  # in the mean of a faster signal


class Logged(NamedTuple):
    """How a signal is logged."""

    bridged: float  # the longest interval that is interpolated
    held: bool  # through a longer one; or else it has no value there
    points: int  # that are averaged over one period of the clock


def usual_step(times: Doubles, on_change: bool) -> float:
    """A signal that is logged on change skips some of its periods."""
    steps = np.diff(times)
    steps = steps[steps > 0]
    return float(np.quantile(steps, 0.25 if on_change else 0.5)) if len(steps) else np.nan


def how_logged(times: Doubles, values: Doubles, tick: float, on_change: bool) -> Logged:
    """From its first samples. If they are irregular or jump, and never repeat, it is logged on change."""
    if len(times) < FEWEST_REGULAR or not (period := usual_step(times, on_change)) > 0:
        return Logged(BRIDGED * tick, on_change or bool(np.diff(values).all()), 1)
    steps, changes = np.diff(times), np.diff(values)
    jumps = period > SLOW * tick and np.abs(np.diff(changes)).mean() > np.abs(changes).mean()
    long = steps > max(BRIDGED * usual_step(times, True), BRIDGED_TICKS * tick)
    irregular = 8 * long.sum() >= len(steps) and not (np.median(steps) < 0.1 * steps.mean() < tick)  # bursts
    held = on_change or bool(changes.all() and (jumps or irregular))
    if held:
        bridged = BRIDGED * (tick if jumps or irregular else max(tick, period))
    else:
        bridged = max(BRIDGED * float(np.quantile(steps, 0.9)), BRIDGED_TICKS * tick)
    return Logged(
        bridged, held, int(min(max(round(tick / max(period, steps.mean() * (not held))), 1), MOST_POINTS))
    )


class Track:
    def __init__(self, name: str, *, on_change: bool, angle: bool) -> None:
        self.name, self.on_change, self._angle = name, on_change, angle
        self.logged: Logged | None = None
        self.times = self.values = np.empty(0)

    def add(self, times: Doubles, values: Doubles) -> None:
        self.times, self.values = np.concatenate([self.times, times]), np.concatenate([self.values, values])

    def forget(self, samples: int) -> None:
        self.times, self.values = self.times[max(samples, 0) :], self.values[max(samples, 0) :]

    def between(self, before: NDArray[np.intp], after: NDArray[np.intp], share: Doubles) -> Doubles:
        change = self.values[after] - self.values[before]
        if self._angle:
            change -= 2 * np.pi * np.round(change / (2 * np.pi))
        return self.values[before] + share * change

    def over(self, times: Doubles, tick: float) -> Doubles:
        """Its mean over the period about each time, so that a faster signal does not alias."""
        assert self.logged
        points = 1 if self._angle else self.logged.points
        total = sum(self._at(times + ((k + 0.5) / points - 0.5) * tick, self.logged) for k in range(points))
        return np.asarray(total / points)

    def _at(self, times: Doubles, logged: Logged) -> Doubles:
        following = np.searchsorted(self.times, times, "right")
        before, after = np.maximum(following - 1, 0), np.minimum(following, len(self.times) - 1)
        span, since = self.times[after] - self.times[before], times - self.times[before]
        bridged = (span > 0) & (span <= logged.bridged)
        kept = (since == 0) | ((since > 0) & logged.held & ~bridged)
        with np.errstate(all="ignore"):
            found = np.where(bridged, self.between(before, after, since / span), np.nan)
        return np.where(kept, self.values[before], found)
