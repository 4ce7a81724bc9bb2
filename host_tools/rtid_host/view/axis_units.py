"""The unit to write on the axis of each channel and output, as the model gets them."""

from collections.abc import Mapping

from rtid.online import OnlineModel

AS_LOGGED = "as logged"  # where neither the source nor the model says
_PER = {"position": "", "velocity": "/s", "acceleration": "/s²"}
_LOAD_OF = {"rad": "N·m", "m": "N"}


def axis_units(model: OnlineModel) -> dict[str, str]:
    """By name. A mechanical model takes channels that state no unit to be in SI."""
    names, stated = model.names(), model.units()
    motions = [role for role in _PER if role in names]
    units = {
        name: unit or AS_LOGGED
        for role in names
        for name, unit in zip(names[role], stated[role], strict=True)
    }
    if not motions:
        return units
    family, settings = model.family, model.settings
    angles, joints, passive = family.clock_config().angles, family.joints(settings), family.passive(settings)
    loads: list[str] = []
    for axis in range(len(names[motions[0]])):
        known = next((stated[role][axis] for role in motions if stated[role][axis]), "")
        known = known or ("rad" if angles >> axis & 1 else "m" if joints else "")
        places = [known] if known else list(_LOAD_OF)
        for role in motions:
            units[names[role][axis]] = " or ".join(place + _PER[role] for place in places)
        if axis + 1 in passive:
            continue
        given = stated["input"][len(loads)] if len(loads) < len(stated.get("input", ())) else ""
        loads.append(given or " or ".join(_LOAD_OF.get(place, AS_LOGGED) for place in places))
    inputs = names.get("input", ())
    # The outputs of a response are its motions. Those of the other mechanical models are loads.
    moving = {name for role in motions for name in names[role]}
    outputs = {name: load for name, load in zip(model.outputs(), loads, strict=False) if name not in moving}
    return units | dict(zip(inputs, loads, strict=False)) | outputs


def decibels(output: str, input: str, units: Mapping[str, str]) -> str:
    """The unit of a response's magnitude."""

    def factor(name: str) -> str:
        unit = units.get(name, AS_LOGGED)
        unit = f"unit of {name}" if unit == AS_LOGGED else unit
        return unit if unit.isalpha() else f"({unit})"

    return f"dB re 1 {factor(output)}/{factor(input)}"
