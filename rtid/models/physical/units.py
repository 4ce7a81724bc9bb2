"""Restates a term's unit as it follows from the units of the channels."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from rtid.models.family import Units
from rtid.models.physical.term_table import Term
from rtid.results import Parameter


class _Form(NamedTuple):
    """A unit as input · seconds / motion."""

    input: str
    seconds: str = ""
    motion: str = ""


FORMS = {
    "N": _Form("N"),
    "N·m": _Form("N·m"),
    "N/m": _Form("N", "", "m"),
    "N·m/rad": _Form("N·m", "", "rad"),
    "N·s/m": _Form("N", "·s", "m"),
    "N·m·s": _Form("N·m", "·s", "rad"),
    "kg": _Form("N", "·s²", "m"),
    "kg·m²": _Form("N·m", "·s²", "rad"),
}
LOAD_OF = {"m": "N", "rad": "N·m"}  # what drives each kind of motion
BACK_EMF = "The input is a voltage, so this includes the motor's back-EMF."


def following(term: Term, parameter: Parameter, units: Units, passive: Collection[int] = ()) -> Parameter:
    """Drops a unit that cannot be restated, and a nominal value in another unit: they would be wrong."""
    if not term.unit or not ("N" in term.unit or "kg" in term.unit):
        return parameter
    if set(term.axes) & set(passive) and not set(units["input"]) <= {"", *LOAD_OF.values()}:
        restated = replace(parameter, unit=None)  # a passive joint takes its scale from the others' inputs
    else:
        restated = _restated(term, parameter, units)
    return restated if restated.unit == parameter.unit else replace(restated, nominal=None)


def _restated(term: Term, parameter: Parameter, units: Units) -> Parameter:
    assert term.unit
    inputs = {units["input"][axis] for axis in term.axes}
    motions = set(units.get("position") or units["velocity"])
    names = term.unit.split(" or ")
    is_si = inputs <= {"", *LOAD_OF.values()} and motions <= {"", *LOAD_OF}
    if is_si and (len(names) == 1 or len(inputs) > 1 or len(motions) > 1 or not set(names) <= FORMS.keys()):
        return parameter
    if motions <= {"", *LOAD_OF} and len(motions) > 1:
        motions = {""}
    if len(inputs) > 1 or len(motions) > 1 or not set(names) <= FORMS.keys():
        return replace(parameter, unit=None)
    load, motion = inputs.pop(), motions.pop()
    kind = LOAD_OF.get(motion, load)
    restated = []
    for name in [name for name in names if FORMS[name].input == kind] or names:
        usual = FORMS[name]
        form = _Form(load or usual.input, usual.seconds, usual.motion and (motion or usual.motion))
        restated.append(name if form == usual else f"{form.input}{form.seconds}/{form.motion}".rstrip("/"))
    viscous = load.endswith("V") and term.positive and any(FORMS[name].seconds == "·s" for name in names)
    advice = " ".join(filter(None, [parameter.advice, BACK_EMF * bool(viscous)]))
    return replace(parameter, unit=" or ".join(dict.fromkeys(restated)), advice=advice or None)
