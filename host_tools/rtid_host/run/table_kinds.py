"""Tells the tables that rtid writes from measured ones, whose columns may have the very same names.

They differ in how their numbers are spelled: no logger prints just as rtid does, on a flawless clock.
"""

import re
from math import isclose

import msgspec

from rtid_host.plants.gimbal_sets import SIGNALS
from rtid_host.run.file_kinds import HEAD_BYTES, ROWS_SEEN, OutputKind, first_rows, is_spelled

SIMULATED_DIGITS = 12
SIGNAL_DIGITS = 9
SIGNAL_COMMENT = "/* A reference from rtid excite"
_PLANT_CHANNEL = re.compile(r"(?:q|dq|ddq|tau|g|r)\d*")
MOTION_HEADER = re.compile(r"time(?:,q\d*)+(?:,dq\d*)+(?:,ddq\d*)+")
INJECTION_HEADER = re.compile(r"time(?:,r\d*)+")
_LONG_NUMBER = re.compile(rb"[\d.]{10,}")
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


def _is_mostly_simulated(head: bytes) -> bool:
    """Whatever the wire and its faults, most long numbers have just the simulator's digits."""
    digits = [len(each.replace(b".", b"").lstrip(b"0")) for each in _LONG_NUMBER.findall(head)]
    return b"tau" in head and digits.count(SIMULATED_DIGITS) > max(len(digits) / 2, ROWS_SEEN)


def simulation(start: bytes = b"") -> OutputKind:
    """`start` is that of the new file. If it has faults or another wire format, the old one may too."""

    def matches(head: bytes) -> bool:
        alike = start.startswith(head) or (len(start) >= _ENOUGH_BYTES and head.startswith(start))
        irregular = bool(start) and not _is_simulated(start[:HEAD_BYTES])
        return alike or _is_simulated(head) or (irregular and _is_mostly_simulated(head))

    return OutputKind("known to be simulated", matches)


def _is_signal(head: bytes) -> bool:
    header, *rows = first_rows(head)
    named = any(each.fullmatch(",".join(header)) for each in (MOTION_HEADER, INJECTION_HEADER))
    is_table = named and _is_computed(rows, SIGNAL_DIGITS)
    return is_table or head.startswith(SIGNAL_COMMENT.encode())


SIGNAL = OutputKind("a signal from rtid excite", _is_signal)


def _as_converted(value: float) -> str:
    return msgspec.json.encode(value).decode()


def _is_converted(head: bytes, header: bytes) -> bool:
    cells = [cell for row in first_rows(head)[1:] for cell in row if cell]
    return head.startswith(header) and all(is_spelled(cell, _as_converted) for cell in cells)


def conversion(header: bytes = b"time,", rows: bytes = b"", source: bytes = b"") -> OutputKind:
    """A converted table with this header. `rows` are the first to be written, and `source` is where from.

    If the source looks converted too, the two may be runs of one logger. Then the rows must be the same.
    """

    def matches(head: bytes) -> bool:
        start = header + rows
        alike = start.startswith(head) or head.startswith(start)
        return _is_converted(head, header) and (alike or not _is_converted(source, header))

    return OutputKind("known to be an earlier conversion of these channels", matches)
