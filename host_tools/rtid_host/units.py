"""What a unit means for a channel in a role: its factor to SI, or that it is unknown."""

import re
from functools import cache
from math import pi
from typing import Any, NamedTuple


class Conversion(NamedTuple):
    factor: float = 1.0
    unit: str = ""  # after the factor; of a velocity or an acceleration, that of the position
    known: bool = True


def _table(unit: str, spellings: dict[str, float]) -> dict[str, Conversion]:
    return {each: Conversion(factor, unit) for names, factor in spellings.items() for each in names.split()}


_POUND, _KILOGRAM, _INCH = 4.4482216152605, 9.80665, 0.0254  # as forces in N, and a length in m

# In lower case and in the singular.
_TIMES = _table(
    "s",
    {
        "s sec second": 1.0,
        "ms msec milli millisecond": 1e-3,
        "us µs μs usec micro microsecond": 1e-6,
        "ns nsec nano nanosecond": 1e-9,
        "min minute": 60.0,
    },
)
_PLACES = _table(
    "rad",
    {"rad radian": 1.0, "mrad": 1e-3, "deg ° degree": pi / 180, "rev turn revolution rot rotation": 2 * pi},
) | _table(
    "m",
    {
        "m meter metre": 1.0,
        "cm": 1e-2,
        "mm": 1e-3,
        "um µm μm": 1e-6,
        "in inch inche": _INCH,
        "ft feet": 12 * _INCH,
    },
)
_WHOLE = {
    "velocity": _table(
        "rad",
        {"rpm 1/min /min min-1 min^-1 min⁻¹ u/min r/min tr/min": pi / 30, "rps": 2 * pi, "dps": pi / 180},
    )
    | _table("m", {"mps": 1.0}),
    "acceleration": _table("m", {"g": _KILOGRAM, "mg": 1e-3 * _KILOGRAM}) | _table("rad", {"rpm/s": pi / 30}),
}
_PER_SECOND = {
    "velocity": re.compile(r"(?:(?:/| per )s(?:ec(?:ond)?)?|[ ·*]s\^?-1)$", re.IGNORECASE),
    "acceleration": re.compile(r"(?:/s(?:ec)?(?:\^?2|²|/s)|[ ·*]s\^?-2)$", re.IGNORECASE),
}
# Without the signs between their factors. Case counts where it tells milli from mega.
_LOADS = _table(
    "N·m",
    {
        "Nm nm NM": 1.0,
        "mNm mnm Nmm nmm": 1e-3,
        "uNm µNm μNm": 1e-6,
        "Ncm cNm ncm": 1e-2,
        "kNm": 1e3,
        "kgcm kgfcm": 1e-2 * _KILOGRAM,
        "gcm gfcm": 1e-5 * _KILOGRAM,
        "ozin inoz ozfin": _POUND / 16 * _INCH,
        "lbin inlb lbfin inlbf inlbs": _POUND * _INCH,
        "lbft ftlb lbfft ftlbf ftlbs": _POUND * 12 * _INCH,
    },
) | _table("N", {"N": 1.0, "mN": 1e-3, "kN": 1e3, "lb lbs lbf": _POUND, "kg kgf": _KILOGRAM})
_ELECTRICAL = {"v": "V", "volt": "V", "mv": "mV", "a": "A", "amp": "A", "ampere": "A", "ma": "mA"}
# Units that only the rig's owner can turn into SI.
_RAW = re.compile(r"(?:count|cnt|tick|step|pulse|inc|lsb|raw|adc|pwm|fs|%|‰)s?|m?v|volts?", re.IGNORECASE)
_NONE = ("", "-", "--", "?", "none", "(none)", "n/a")

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ELECTRICAL_NAMES = {"voltage": "V", "volt": "V", "volts": "V", "current": "A", "amps": "A"}
# The ends of a name that can only be a unit: q_m may be a measured position, and tau_in an input.
_ENDINGS = {
    "time": "s secs? seconds ms msec millis us usec micros ns nsec nanos",
    "position": "deg degrees m?rad radians [mcu]m meters metres inches revs turns rotations counts ticks",
    "velocity": "rpm rps dps mps (?:deg|rad|mm|m|rev|counts|ticks)_(?:per_)?s(?:ec)?",
    "acceleration": "(?:deg|rad|mm|m)_(?:per_)?s2",
    "input": "[mk]?nm ncm nmm ma mv counts",
}

# Pint computes what it parses, so it gets only names, and powers of one digit.
_FOR_PINT = re.compile(r"[^\W\d]{1,24}(?:\^-?\d)?(?:[ */·][^\W\d]{1,24}(?:\^-?\d)?){0,3}")
_TWO_MEANINGS = ("mil", "mils", "grad", "rd")  # an angle and a length, or two angles
_ORDERS = {"position": 0, "velocity": 1, "acceleration": 2}


def words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def is_stated(unit: str) -> bool:
    return unit.strip().lower() not in _NONE


def conversion(unit: str, role: str) -> Conversion:
    """An unknown unit stays as it is. So does a voltage or a current as an input."""
    unit = unit.strip()
    if not is_stated(unit):
        return Conversion()
    if role == "input":
        if electrical := _ELECTRICAL.get(unit.lower().removesuffix("s")):
            return Conversion(1.0, electrical)
        found, stem = _LOADS.get(re.sub(r"[-·⋅*._ ]", "", unit)), unit
    else:
        stem = _PER_SECOND[role].sub("", unit) if role in _PER_SECOND else unit
        table, key = _TIMES if role == "time" else _PLACES, stem.lower()
        found = _WHOLE.get(role, {}).get(unit.lower()) or table.get(key)
        found = found or (table.get(key[:-1]) if key.endswith("s") and len(key) > 3 else None)
    if not (found or is_raw(stem)):
        found = _by_pint(unit, role)
    return found or Conversion(1.0, kept(unit, role), known=False)


def kept(unit: str, role: str) -> str:
    """What a Conversion's unit is, for a channel that is not converted: counts for counts/s."""
    if role not in _PER_SECOND:
        return unit
    stem = _PER_SECOND[role].sub("", unit)
    return stem if stem != unit else f"({unit}·s{'²' * (role == 'acceleration')})"


def is_raw(unit: str) -> bool:
    return bool(_RAW.fullmatch(unit.strip().partition("/")[0]))


def seconds_per(unit: str) -> float | None:
    """None unless it is a common unit of time."""
    key = unit.strip().lower()
    found = _TIMES.get(key) or (_TIMES.get(key[:-1]) if key.endswith("s") and len(key) > 3 else None)
    return found.factor if found else None


def in_name(name: str, role: str) -> str:
    """The unit that a name such as speed_rpm or TimeUS ends with, or else none."""
    spelled = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|\W+", "_", name).lower()
    endings = "|".join(_ENDINGS.get(role, "").split())
    match = re.search(rf"(?:^|_)({endings})$", spelled) if endings else None
    unit = re.sub("_(?:per_)?", "/", match[1]) if match else ""
    return re.sub("(?<=^[mk])n(?=m$)|^n", "N", unit) if role == "input" else unit


def electrical_by_name(name: str) -> str:
    return next((_ELECTRICAL_NAMES[word] for word in words(name) if word in _ELECTRICAL_NAMES), "")


@cache
def _registry() -> Any:
    import pint  # slow to load, and only rare units need it

    return pint.UnitRegistry()


def _by_pint(unit: str, role: str) -> Conversion | None:
    text = unit.replace("²", "^2")
    if not _FOR_PINT.fullmatch(text) or text.partition("/")[0].lower() in _TWO_MEANINGS:
        return None
    if role == "input":
        targets = {"N·m": "N*m", "N": "N", "V": "V", "A": "A"}
    elif role == "time":
        targets = {"s": "s"}
    else:
        targets = {each: f"{each}/s^{_ORDERS[role]}" for each in ("rad", "m")}
    try:
        stated = _registry().Quantity(1.0, re.sub(r"\brev\b", "revolution", text)).to_root_units()
    except Exception:  # it refuses a unit with almost any type
        return None
    for name, target in targets.items():
        wanted = _registry().Quantity(1.0, target).to_root_units()
        if stated.units == wanted.units:  # which tells a radian from a count, as dimensions do not
            return Conversion(float(stated.magnitude / wanted.magnitude), name)
    return None
