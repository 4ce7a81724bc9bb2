"""Takes a channel's unit to SI."""

import re
from math import pi
from typing import NamedTuple

from rtid.errors import InputError


class Conversion(NamedTuple):
    factor: float = 1.0
    angle: bool = False


_TIMES = {
    "s": 1.0,
    "sec": 1.0,
    "ms": 1e-3,
    "msec": 1e-3,
    "us": 1e-6,
    "µs": 1e-6,
    "μs": 1e-6,
    "ns": 1e-9,
    "min": 60.0,
}
_ANGLES = {"rad": 1.0, "mrad": 1e-3, "deg": pi / 180, "°": pi / 180, "rev": 2 * pi, "turn": 2 * pi}
_LENGTHS = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "um": 1e-6, "µm": 1e-6, "μm": 1e-6, "in": 0.0254}
_SPELLED = {
    "second": "s",
    "millisecond": "ms",
    "microsecond": "us",
    "radian": "rad",
    "degree": "deg",
    "revolution": "rev",
}
_ELECTRICAL = {"v": "V", "volt": "V", "mv": "mV", "a": "A", "amp": "A", "ampere": "A", "ma": "mA"}
_ELECTRICAL_NAMES = {"voltage": "V", "volt": "V", "volts": "V", "current": "A", "amps": "A"}
_PER_TIME = {"velocity": r"(/s(ec)?)?", "acceleration": r"(/s(ec)?(\^?2|²|/s))?"}
_WHOLE = {("velocity", "rpm"): Conversion(pi / 30, True), ("acceleration", "g"): Conversion(9.80665)}


def _convert(unit: str, role: str) -> Conversion | None:
    unit = unit.strip().lower()
    if (role, unit) in _WHOLE:
        return _WHOLE[role, unit]
    unit = re.sub(_PER_TIME.get(role, "") + "$", "", unit, count=1)
    unit = _SPELLED.get(unit.removesuffix("s"), unit)
    if role == "time":
        return Conversion(_TIMES[unit]) if unit in _TIMES else None
    if unit in _ANGLES:
        return Conversion(_ANGLES[unit], True)
    return Conversion(_LENGTHS[unit]) if unit in _LENGTHS else None


def stated(unit: str, role: str) -> Conversion:
    """A unit in a file converts time and motion. Any other channel stays in the file's own unit."""
    return (role not in ("input", "output") and _convert(unit, role)) or Conversion()


def electrical(unit: str, channel: str) -> str | None:
    """The unit of an input that is a voltage or a current, by its unit or else by its name."""
    if unit:
        return _ELECTRICAL.get(unit.strip().lower().removesuffix("s"))
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", channel).lower())
    return next((_ELECTRICAL_NAMES[word] for word in words if word in _ELECTRICAL_NAMES), None)


def given(unit: str, role: str, channel: str) -> Conversion:
    if role == "input" and electrical(unit, ""):
        return Conversion()
    if conversion := _convert(unit, role):
        return conversion
    known = {"time": "s, ms or us", "input": "V or A"}.get(role, "rad, deg, rev, m or mm")
    raise InputError(
        f'"{unit}" is not a unit that rtid knows for the {role} {channel}.\n'
        f"Try: {known}, or --scale {channel}=FACTOR"
    )
