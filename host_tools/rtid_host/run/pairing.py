"""Doubts that rows are what they seem: one device's, with values of one moment.

Each looks at fixed rows, so a live run and its replay agree whatever their blocks.
"""

import numpy as np
from numpy.typing import NDArray

from rtid.results import Caution
from rtid_host import units
from rtid_host.config.channels import Selection

WINDOW = 256  # rows that are looked at together
MOST_DEVICES = 8
ZIGZAG = 0.2  # of a signal's deviation: the least mean step from one device to the next
SMOOTHER = 0.25  # the most that a step within one device is of that
ALIKE = 3.0  # a clock whose step differs by a larger factor counts something else
FARTHEST = 10.0  # seconds; a clock that is further off has another origin


class Windows:
    """Cuts out the first window of rows, and then each one that starts at a power of two."""

    def __init__(self) -> None:
        self._seen = self._start = 0
        self._held: list[NDArray[np.float64]] = []

    def add(self, rows: NDArray[np.float64]) -> list[NDArray[np.float64]]:
        first, whole = self._seen, []
        self._seen += len(rows)
        while self._start < self._seen:
            self._held.append(rows[max(self._start - first, 0) : self._start + WINDOW - first].copy())
            if self._start + WINDOW > self._seen:
                break
            whole.append(np.concatenate(self._held))
            self._held, self._start = [], max(2 * self._start, WINDOW)
        return whole


def mixed_devices(rows: NDArray[np.float64], selection: Selection) -> Caution | None:
    """Of gathered rows: a value follows on from one a few rows back far better than from the last."""
    for (_, at), values in zip(selection.signals, rows[:, 1:].T, strict=True):
        if not (np.abs(values) < 1e100).all():
            continue
        steps = [np.abs(values[back:] - values[:-back]).mean() for back in range(1, MOST_DEVICES + 1)]
        devices = next((back for back, step in enumerate(steps, 1) if step < SMOOTHER * steps[0]), None)
        if devices and steps[0] > ZIGZAG * values.std():
            return Caution(
                "source",
                f"{selection.layout.channels[at]} jumps back and forth every {devices} rows, as if they were "
                "of different devices. Try: one row for each sample, or a table with a column named id",
            )
    return None


def own_clocks(selection: Selection) -> dict[int, int]:
    """For signals in a table of several clocks side by side: the column of the nearest one to the left."""
    names, clock = selection.layout.channels, selection.clock
    timed = [at for at, name in enumerate(names) if {"t", "time", "timestamp"} & set(units.words(name))]
    nearest = {at: max((each for each in timed if each < at), default=None) for _, at in selection.signals}
    if not (clock and clock.column in nearest.values()):
        return {}
    return {at: own for at, own in nearest.items() if own not in (None, clock.column, *nearest) if own}


def other_times(rows: NDArray[np.float64], selection: Selection) -> Caution | None:
    """Of a source's own rows: a signal's clock is more than half a step from the one that is used."""
    assert selection.clock
    names, used = selection.layout.channels, rows[:, selection.clock.column]
    for at, column in own_clocks(selection).items():
        both = np.column_stack([used, rows[:, column]])
        both = both[(np.abs(both) < 1e100).all(axis=1)] * selection.clock.factor
        if len(both) < WINDOW / 2:
            continue
        step, own_step = np.median(np.diff(both, axis=0), axis=0)
        apart = np.median(np.abs(both[:, 1] - both[:, 0]))
        if step / ALIKE < own_step < step * ALIKE and step / 2 < apart < FARTHEST:
            return Caution(
                "source",
                f"{names[at]} is paired row by row, but {names[column]} before it is {apart:.3g} s from "
                f"{selection.clock.name}. Try: one column of time, and empty cells where a signal has none",
            )
    return None
