"""Decides a chosen channel's factor and unit, from its flags, its source and its name."""

import math
from typing import NamedTuple

from rtid.errors import InputError
from rtid.results import Caution
from rtid.streams.text.unit_fields import DOUBTED
from rtid_host import units

# What the releases before arithmetic 4 converted. Their models and recordings are still read that way.
_ALWAYS_CONVERTED = (
    "s sec second ms msec millisecond us µs μs microsecond ns min rad radian mrad deg ° degree rev turn "
    "revolution m cm mm um µm μm in rpm g"
)
_EXAMPLES = {"time": "s, ms or us", "input": "Nm, mNm, N, V or A", "velocity": "rad/s, deg/s, rpm or mm/s"}


class Asked(NamedTuple):
    """What is said of a channel."""

    name: str
    role: str
    stated: str  # by the source
    given: str | None  # by --unit
    scale: float | None


class Converted(NamedTuple):
    factor: float
    unit: str  # after the factor, as in units.Conversion; empty where nothing says
    remark: Caution | None = None


def _always_converted(unit: str, role: str) -> bool:
    stem, _, per = unit.strip().lower().partition("/")
    spellings = _ALWAYS_CONVERTED.split()
    return (
        role not in ("input", "output")
        and (stem in spellings or (stem[:-1] in spellings[2:] and stem.endswith("s") and len(stem) > 5))
        and (not per or (per.startswith("s") and stem != "rpm"))
    )


def convert(asked: Asked, *, physical: bool, earlier: bool) -> Converted:
    """A black box keeps its channels' units. With `earlier`, so does all that an earlier release kept."""
    name, role, stated, given, scale = asked
    factor, scaled = scale or 1.0, abs(scale or 1) != 1  # a sign alone changes no unit
    if given is not None:
        found = given_unit(given, role, name, raw=True)
        said = units.conversion(stated, role)
        differs = said.known and said.unit and said != found
        note = (
            Caution("note", f"{name} is read in {given}, though its source says {stated}.")
            if differs
            else None
        )
        return Converted(factor * found.factor, "" if scaled and not found.known else found.unit, note)
    if stated.endswith(DOUBTED) and units.is_stated(stated):
        doubt = _doubted(name, stated, role) if physical and not (scaled or earlier) else None
        return (
            Converted(factor, "", doubt)
            if doubt
            else convert(asked._replace(stated=""), physical=physical, earlier=earlier)
        )
    if role != "time" and not physical:
        return Converted(factor, "" if scaled else stated)
    unit = stated if units.is_stated(stated) else "" if scaled or earlier else units.in_name(name, role)
    if not unit:
        return Converted(factor, units.electrical_by_name(name) if role == "input" and not scaled else "")
    found = units.conversion(unit, role)
    if unit != stated and role != "time" and found.factor != 1:
        # A name outlives a change of its signal's scale, so it is only grounds for doubt.
        return Converted(factor, units.kept(unit, role), _only_named(name, unit))
    if found.known and _always_converted(unit, role):
        return Converted(factor * found.factor, found.unit, _from_name(name, unit, stated, found))
    if scaled:
        unit_after = found.unit if found.known and found.unit in ("s", "rad", "m", "N", "N·m") else ""
        return Converted(factor, unit_after, None if earlier else _whole_factor(name, unit, factor, found))
    if earlier and (found.factor != 1 or role != "input"):
        return Converted(factor, units.kept(unit, role))
    remark = _from_name(name, unit, stated, found) if found.known else _unknown(name, unit, role)
    return Converted(factor * found.factor, found.unit, remark)


def given_unit(unit: str, role: str, name: str, *, raw: bool = False) -> units.Conversion:
    """Of a unit that the user names. With `raw`, it may be one such as counts, which is kept."""
    for each in (
        ("position", "velocity", "acceleration", "input") if role in ("output", "reference") else (role,)
    ):
        if (found := units.conversion(unit, each)).known and found.unit:
            return found
    if role == "input" and (found := units.conversion(unit, "position")).known and found.unit:
        return found  # the set point of a black box
    if role != "time" and units.is_raw(unit) and raw:
        return units.conversion(unit, role.replace("output", "position"))
    raise InputError(
        f'"{unit}" is not a unit that rtid knows for the {role} {name}.\n'
        f"Try: {_EXAMPLES.get(role, 'rad, deg, rev, m or mm')}, or --scale {name}=FACTOR"
    )


def _from_name(name: str, unit: str, stated: str, found: units.Conversion) -> Caution | None:
    if unit == stated or found.factor == 1:
        return None
    return Caution("note", f"{name} is read in {unit}, as its name says. --unit {name}=UNIT overrides that.")


def _only_named(name: str, unit: str) -> Caution:
    return Caution(
        "unit",
        f"{name} is not converted, since only its name says {unit}. "
        f"Try: --unit {name}={unit}, or the unit that it really has",
    )


def _doubted(name: str, stated: str, role: str) -> Caution | None:
    for unit in stated.removesuffix(DOUBTED).split(" or "):
        if units.conversion(unit, role).factor != 1 or units.is_raw(unit):
            return Caution(
                "unit",
                f"{name} is not converted, since the source does not say which signal is in {unit}. "
                f"Try: --unit {name}={unit}, or the unit that it really has",
            )
    return None


def _whole_factor(name: str, unit: str, scale: float, found: units.Conversion) -> Caution | None:
    if found.factor == 1 or math.isclose(abs(scale), found.factor, rel_tol=0.01):
        return None
    return Caution(
        "unit",
        f"{name} is in {unit}, and its scale of {scale:g} is taken as the whole factor to SI. "
        f"Try: --unit {name}={unit} to convert it as well, or --unit {name}={found.unit} if the scale does",
    )


def _unknown(name: str, unit: str, role: str) -> Caution:
    if role == "time":
        message = f'{name} is in "{unit}", an unknown unit, and is taken as seconds. '
        return Caution("clock-unit", f"{message}Try: --unit {name}=ms, --scale {name}=SECONDS, or --rate HZ")
    kept = f", or --unit {name}={unit} to keep it" if units.is_raw(unit) else f", or --unit {name}=UNIT"
    return Caution(
        "unit",
        f'{name} is in "{unit}", an unknown unit, so the result is not in SI. '
        f"Try: --scale {name}=FACTOR with its size in SI{kept}",
    )
