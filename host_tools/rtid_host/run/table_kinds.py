"""Tells the tables that rtid writes from measured ones, whose columns may have the very same names.

They differ in how their numbers are spelled: no logger prints just as rtid does, on a flawless clock.
"""

import re
from contextlib import suppress
from math import isclose

import msgspec

from rtid_host.plants.gimbal_sets import SIGNALS
from rtid_host.run.file_kinds import OutputKind, first_rows, is_spelled

SIMULATED_DIGITS = 12
SIGNAL_DIGITS = 9
SIGNAL_COMMENT = "/* A reference from rtid excite"
_PLANT_CHANNEL = re.compile(r"(?:q|dq|ddq|tau|g)\d*")
_SIGNAL_HEADER = re.compile(r"time(?:,q\d*)+(?:,dq\d*)+(?:,ddq\d*)+")
_ENOUGH_BYTES = 1024  # that two files begin with, to be the same run


def _is_printed(rows: list[list[str]], digits: int) -> bool:
    """Whether every number is written as %g writes it, and some need all of these digits."""
    cells = [cell for row in rows for cell in row]
    return all(is_spelled(cell, f"{{:.{digits}g}}".format) for cell in cells) and not all(
        is_spelled(cell, f"{{:.{digits - 1}g}}".format) for cell in cells
    )


def _is_computed(rows: list[list[str]], digits: int) -> bool:
    """Printed so, and timed by k / rate."""
    if len(rows) < 2 or not all(rows) or not _is_printed(rows, digits):
        return False
    times = [float(row[0]) for row in rows]
    return all(isclose(time, k * times[1], rel_tol=10.0 ** (2 - digits)) for k, time in enumerate(times))


def _is_simulated(head: bytes) -> bool:
    header, *rows = first_rows(head)
    if header[0] == "t":
        return all(map(_PLANT_CHANNEL.fullmatch, header[1:])) and _is_computed(rows, SIMULATED_DIGITS)
    names = [name.removesuffix("_1") for name in header[header[0] == "instant" :]]
    of_a_set = ["tau1", "tau2", *SIGNALS]
    return names[: len(of_a_set)] == of_a_set and _is_printed(rows, SIMULATED_DIGITS)


def simulation(start: bytes = b"") -> OutputKind:
    """A file with faults or in another wire format is known only by having this `start` of the new one."""

    def matches(head: bytes) -> bool:
        alike = start.startswith(head) or (len(start) >= _ENOUGH_BYTES and head.startswith(start))
        return alike or _is_simulated(head)

    return OutputKind("known to be simulated", matches)


def _is_signal(head: bytes) -> bool:
    header, *rows = first_rows(head)
    is_table = bool(_SIGNAL_HEADER.fullmatch(",".join(header))) and _is_computed(rows, SIGNAL_DIGITS)
    return is_table or head.startswith(SIGNAL_COMMENT.encode())


SIGNAL = OutputKind("a signal from rtid excite", _is_signal)


def _as_converted(value: float) -> str:
    return msgspec.json.encode(value).decode()


def _numbers(rows: list[list[str]]) -> list[list[float | None]]:
    found = []
    for row in rows:
        with suppress(ValueError):
            found.append([float(cell) if cell else None for cell in row])
    return found


def conversion(header: bytes = b"time,", source: bytes = b"") -> OutputKind:
    """A converted table that starts with this header. `source` is the start of the file to convert.

    Beside a source with the same header it may be another run of one logger, unless it has the same rows.
    """

    def matches(head: bytes) -> bool:
        (names, *rows), (source_names, *source_rows) = first_rows(head), first_rows(source)
        cells = [cell for row in rows for cell in row if cell]
        if not (head.startswith(header) and all(is_spelled(cell, _as_converted) for cell in cells)):
            return False
        pairs = zip(_numbers(rows), _numbers(source_rows), strict=False)
        return names != source_names or all(ours == theirs for ours, theirs in pairs)

    return OutputKind("known to be an earlier conversion of these channels", matches)
