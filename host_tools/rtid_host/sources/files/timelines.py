"""Finds which stored vectors share their times."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rtid_host.sources.files.columns import SECONDS, Columns, listed, row_ranges

_TIME_WORDS = (
    "t",
    "time",
    "tout",
    "times",
    "timestamp",
    "timestamps",
    "stamp",
    "stamps",
    "zeit",
    "tvec",
    "ts",
)
_FILLERS = {"s", "sec", "secs", "seconds", "ms", "us", "ns", "vec", "vector", "data", "rt"}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_SAMPLE_ROWS = 4096
_SAME_START = 0.01  # of a step
_SAME_RATE = 0.01


@dataclass(frozen=True)
class Timeline:
    columns: list[Columns]
    clock: Columns | None = None
    rate: float | None = None
    start: float = 0.0

    @property
    def rows(self) -> int:
        return self.columns[0].rows

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for each in self.columns for name in each.names)


def _words(key: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(key)]


def is_time_name(key: str) -> bool:
    return any(word in _TIME_WORDS for word in _words(key))


class _TimeVector:
    def __init__(self, column: Columns) -> None:
        self.column = column
        words = _words(column.key)
        self.rank = min(_TIME_WORDS.index(word) for word in words if word in _TIME_WORDS)
        self.tag = set(words) - set(_TIME_WORDS) - _FILLERS  # "fast", of t_fast
        self._letter = not any(word in _TIME_WORDS[1:-1] for word in words)
        steps = np.diff(np.asarray(column.take(slice(0, min(column.rows, _SAMPLE_ROWS))), np.float64).ravel())
        up, down = steps[steps > 0], steps[steps < 0]
        self.rises = len(up) > 10 * len(down) and (not self.tag or 2 * len(up) > len(steps))
        low, middle, high = np.percentile(up, [10, 50, 90]) if len(up) else (0.0, 0.0, 0.0)
        self.step = float(middle)
        self._even = high - low <= 0.02 * middle and 2 * len(up) > len(steps)

    def is_time(self, has_rival: bool) -> bool:
        """T and t_motor may be temperatures, which rise too, but not evenly."""
        doubtful = self._letter and ("T" in self.column.key or (bool(self.tag) and has_rival))
        return self.rises and (self._even or not doubtful)

    @cached_property
    def digest(self) -> bytes:
        digest = hashlib.blake2b(self.column.unit.encode())
        for rows in row_ranges(self.column.rows, 1):
            digest.update(np.asarray(self.column.take(rows), np.float64).tobytes())
        return digest.digest()


def _time_vectors(columns: Sequence[Columns]) -> list[_TimeVector]:
    """The plainest name comes first."""
    found = [_TimeVector(each) for each in columns if len(each.names) == 1 and is_time_name(each.key)]
    plain = {each.column.place for each in found if each.rises and not each.tag}
    found = [each for each in found if each.is_time(each.column.place in plain)]
    return sorted(found, key=lambda each: (bool(each.tag), each.column.trailing, each.rank))


def has_time(columns: Sequence[Columns]) -> bool:
    return bool(_time_vectors(columns))


def _is_one_time(times: Sequence[_TimeVector]) -> bool:
    return len(times) == 1 or len({each.digest for each in times}) == 1


def _time_of(column: Columns, near: Sequence[_TimeVector]) -> _TimeVector | None:
    """Of the times in one place: t_fast for q_fast, or else the plain one."""
    words = {*_words(column.key), *(word for part in column.place for word in _words(part))}
    fitting = [each for each in near if each.tag <= words]
    if fitting:
        return max(fitting, key=lambda each: len(each.tag))
    return near[0] if _is_one_time(near) else None


def _by_time(columns: list[Columns], notes: list[str]) -> list[Timeline]:
    """Parts vectors of one length. Each takes the nearest time, in its own place or further out."""
    times = _time_vectors(columns)
    if not times or _is_one_time(times):
        return [Timeline(columns, times[0].column if times else None)]
    places = defaultdict(list)
    for each in times:
        places[each.column.place].append(each)
    own = {each.column: each for each in times}

    def nearest(column: Columns) -> _TimeVector | None:
        outward = (column.place[:depth] for depth in range(len(column.place), -1, -1))
        near = next((places[place] for place in outward if place in places), None)
        return _time_of(column, near) if near else None

    chosen = {column: nearest(column) for column in columns if column not in own}
    used = {each.digest for each in chosen.values() if each}
    for near in places.values():
        # A time that no signal takes is one more column of its neighbours, as a host's beside a device's.
        beside = (
            [time for column, time in chosen.items() if column.place == near[0].column.place]
            if len(near) > 1
            else []
        )
        spare = [each for each in near if each.digest not in used] if beside else []
        host = next((each for each in near if each in beside), None)
        chosen |= {each.column: host if each in spare else each for each in near}
        if spare and host:
            others = listed([each.column.names[0] for each in spare])
            notes.append(f"The clock is {listed(host.column.names)}, though {others} could be one too.")
    parts = defaultdict(list)
    for column in columns:
        time = chosen[column]
        parts[time.digest if time else b""].append(column)
    if b"" in parts:
        notes.append(
            f"It is not clear which of {listed([each.column.names[0] for each in times])} is the time of "
            f"{listed([name for each in parts[b''] if each not in own for name in each.names])}."
        )
    clocks = {each.digest: each.column for each in reversed(times) if chosen[each.column] is each}
    return [Timeline(part, clocks.get(digest)) for digest, part in parts.items()]


def _by_rate(line: Timeline) -> list[Timeline]:
    """Parts vectors whose stated rates or starts differ. Where only one is stated, it holds for all."""
    parts: dict[tuple[float | None, float | None], list[Columns]] = {}
    for each in line.columns:
        margin = _SAME_START / each.rate if each.rate else 0.0
        same = (
            (rate, start)
            for rate, start in parts
            if rate == each.rate and start is not None and each.start is not None
            if abs(start - each.start) <= margin
        )
        parts.setdefault(next(same, (each.rate, each.start)), []).append(each)
    rates = {rate for rate, _ in parts if rate}
    starts = {start for _, start in parts if start is not None}
    if len(rates) <= 1 and len(starts) <= 1:
        return [Timeline(line.columns, line.clock, min(rates, default=None), min(starts, default=0.0))]
    return [
        Timeline(
            part, next((time.column for time in _time_vectors(part) if line.clock), None), rate, start or 0.0
        )
        for (rate, start), part in parts.items()
    ]


def _checked(line: Timeline, notes: list[str]) -> list[Timeline]:
    """A clock overrules a rate that is stated in its own place. Further off, the two are different times."""
    clock = line.clock
    if not (clock and line.rate):
        return [line]
    if abs(_TimeVector(clock).step * SECONDS.get(clock.unit, 1.0) * line.rate - 1) <= _SAME_RATE:
        return [line]
    apart = [each for each in line.columns if each.rate and each.place != clock.place and not clock.rate]
    kept = [each for each in line.columns if each not in apart]
    if any(each.rate for each in kept):
        notes.append(
            f"The stated rate of {line.rate:g} Hz is not that of {listed(clock.names)}, and is not used."
        )
    return [Timeline(kept, clock), *[Timeline(apart, None, line.rate, line.start)] * bool(apart)]


def timelines(columns: Sequence[Columns], notes: list[str]) -> list[Timeline]:
    """Vectors of one length stay together unless the file shows that their times differ."""
    lengths = defaultdict(list)
    for each in sorted(columns, key=lambda each: each.trailing):
        lengths[each.rows].append(each)
    return [
        checked
        for alike in lengths.values()
        for line in _by_time(alike, notes)
        for part in _by_rate(line)
        for checked in _checked(part, notes)
    ]
