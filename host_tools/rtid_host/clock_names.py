"""Tells which of a source's channels is its clock, by name and unit."""

import re
from collections.abc import Mapping, Sequence

from rtid_host import units

CLOCK_NAMES = ("t", "time")
_CLOCK_WORDS = {
    "t",
    "ts",
    "time",
    "times",
    "timestamp",
    "timestamps",
    "stamp",
    "tout",
    "datetime",
    "elapsed",
    "zeit",
}
_COUNTERS = {"millis", "micros", "seconds"}
_QUALIFIERS = {
    "date",
    "rx",
    "device",
    "header",
    "sim",
    "log",
    "relative",
    "boot",
    "epoch",
    "unix",
    "utc",
    "abs",
}


def last_part(name: str) -> str:
    return re.split(r"[./]", name)[-1]


def is_clock_name(name: str) -> bool:
    """T1 may be a temperature, and loop_time is a duration."""
    last = last_part(name)
    found = set(units.words(last))
    others = {word for word in found - _CLOCK_WORDS - _QUALIFIERS if not units.seconds_per(word)}
    return bool(found & (_CLOCK_WORDS | _COUNTERS)) and not others and not re.search(r"\d|^T$", last)


def usual_clock(channels: Sequence[str]) -> str | None:
    folded = [name.casefold() for name in channels]
    return next((name for name in CLOCK_NAMES if name in folded), None)


def likely_clock(channels: Sequence[str], stated: Mapping[str, str]) -> str | None:
    """t or time; or else a name such as time_ms or log.t; or else a first column in a unit of time."""
    timed = [name for name in channels if units.seconds_per(stated.get(name, ""))]
    named = [name for name in channels if is_clock_name(name) and (name in timed or name not in stated)]
    if usual := usual_clock(channels):
        return usual
    if len(named) > 1 and last_part(named[0]) == last_part(named[1]):
        return None  # a.time and b.time: each is the clock of only some channels
    return named[0] if named else channels[0] if channels[0] in timed else None
