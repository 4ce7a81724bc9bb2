"""A time in two columns, whole seconds and then nanoseconds, as ROS writes it."""

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from rtid.streams.text.dialect import NUMBER, Dialect, note
from rtid.streams.text.header import CLOCK_NAMES, with_device_time
from rtid.streams.text.table import TextTable

_SECONDS = re.compile(r"(.*?)(?<![a-z])(?:sec|secs|seconds)", re.IGNORECASE)
_PARTS = {
    1e9: ("nanosec", "nanosecs", "nsec", "nsecs", "nanoseconds", "nanos"),
    1e6: ("usec", "usecs", "microseconds"),
}
_EPOCH = 1e9  # seconds, in 2001


def _named_pairs(names: list[str]) -> list[tuple[int, int, float]]:
    lower = [name.lower() for name in names]
    pairs = [
        (at, lower.index(match[1] + part), scale)
        for at, name in enumerate(lower)
        if (match := _SECONDS.fullmatch(name))
        for scale, parts in _PARTS.items()
        for part in parts
        if match[1] + part in lower
    ]
    return sorted(pairs, key=lambda pair: "stamp" not in lower[pair[0]])


def may_name_stamp(names: list[str]) -> bool:
    return bool(_named_pairs(names))


def may_hold_stamp(table: TextTable, names: list[str]) -> bool:
    if names:
        return may_name_stamp(names)
    ends = zip(table.cells[table.rows[0]], table.cells[table.rows[-1]], strict=True)
    whole = [(one.isdecimal() and other.isdecimal(), len(one), len(other)) for one, other in ends]
    return any(one[0] and other[0] and max(other[1:]) > 6 for one, other in pairwise(whole)) or (
        len(whole) > 1 and whole[0] == (True, 10, 10) and whole[1][0]
    )


def _is_pair(seconds: NDArray[np.float64], parts: NDArray[np.float64], scale: float) -> bool:
    """Without names, the parts must wrap just when the seconds step, or else follow a date's seconds."""
    if len(seconds) < 3 or (seconds % 1).any() or (parts % 1).any() or parts.min() < 0:
        return False
    steps, ticks = np.diff(seconds + parts / scale - seconds[0]), np.diff(seconds) == 1
    usual = np.median(steps)
    if not (scale / 1000 <= parts.max() < scale and usual > 0 and np.mean(steps >= 0) > 0.9):
        return False
    if not ticks.any():
        return bool(seconds[0] >= _EPOCH and scale == 1e9)
    return bool(usual < 0.25 and np.median(steps[ticks]) < min(5 * usual, 0.25))


def with_stamp(dialect: Dialect, samples: NDArray[np.float64]) -> Dialect:
    """Adds the channel t after the others, so that they keep their numbers."""
    names, cells = list(dialect.channels), dialect.cells
    if any(name.lower().strip("_") in CLOCK_NAMES for name in names):
        return dialect
    unnamed = all(map(str.isdecimal, names))
    guessed = [(at, at + 1, scale) for at in range(len(names) - 1) for scale in _PARTS]
    for first, second, scale in guessed if unnamed else _named_pairs(names):
        both = samples[:, [first, second]]
        seconds, parts = both[np.isfinite(both).all(axis=1)].T
        with np.errstate(all="ignore"):
            found = (
                _is_pair(seconds, parts, scale) if unnamed else len(set(zip(seconds, parts, strict=True))) > 1
            )
        if found and cells[first] == cells[second] == NUMBER:
            clock = with_device_time(names)[0]
            part = "nanoseconds" if scale == 1e9 else "microseconds"
            joined = note(
                f"Channel {clock} joins the seconds in {names[first]} and the {part} in {names[second]}."
            )
            return replace(
                dialect,
                channels=(*names, clock),
                units=dialect.units | {clock: "s"},
                remarks=(*dialect.remarks, joined),
                stamp=(first, second, scale),
            )
    return dialect


class StampColumn:
    """Counts from the first row's whole second, since a float holds no nanoseconds beside a date."""

    def __init__(self, seconds: int, parts: int, scale: float) -> None:
        self._seconds, self._parts, self._scale = seconds, parts, scale
        self._origin = np.nan

    def add_to(self, samples: NDArray[np.float64]) -> NDArray[np.float64]:
        seconds = samples[:, self._seconds]
        if np.isnan(self._origin):
            self._origin = next(iter(seconds[np.isfinite(seconds)]), np.nan)
        with np.errstate(all="ignore"):
            return np.column_stack([samples, seconds - self._origin + samples[:, self._parts] / self._scale])
