"""Finds, in a new source, the channels that a saved model was identified from."""

from dataclasses import asdict, replace
from typing import Any

import msgspec

from rtid.errors import InputError
from rtid.online import OnlineModel
from rtid.results import Caution
from rtid.samples import MOTION, ROLES
from rtid.slips import Reading
from rtid.streams.source import Layout
from rtid_host.clock_names import usual_clock
from rtid_host.config.channels import Named, Selection, listing, matches, select
from rtid_host.config.settings import ChannelSettings


def to_store(selection: Selection) -> dict[str, Any]:
    """What a model keeps of its channels."""
    layout, settings = selection.layout, selection.settings
    kept = asdict(settings) | {"measured": dict(selection.measured)}
    stated = {name: _stated(layout, name) for name in (*settings.units, *settings.scales)}
    return kept | ({"stated": stated} if stated else {})


def readings(selection: Selection) -> list[Reading]:
    """Of the signals, in the order of a row."""
    scales, units, measured = selection.settings.scales, selection.settings.units, selection.measured
    return [
        Reading(name, float(factor), scales.get(name, 1.0), name in units, measured.get(name, ""))
        for role in ROLES
        if role in selection.names
        for name, factor in zip(selection.names[role], selection.factors[role], strict=True)
    ]


def _stated(layout: Layout, name: str) -> str:
    return next((layout.units.get(layout.channels[at], "") for at in matches(layout.channels, name)), "")


def _restated(layout: Layout, model: OnlineModel) -> dict[str, str]:
    """Of the channels with a stored unit or scale: those that this source states in another unit."""
    before = model.channels.get("stated")
    now = {name: _stated(layout, name) for name in before} if isinstance(before, dict) else {}
    return {name: unit for name, unit in now.items() if before and unit and unit != before[name]}


def beside(selection: Selection, model: OnlineModel) -> Selection:
    """Adds a warning for each channel whose unit is not that of the model's samples so far."""
    before, remarks = model.units(), list(selection.remarks)
    for role, names in selection.names.items():
        for name, known in zip(names, before.get(role, ()), strict=False):
            if known and (unit := selection.measured.get(name)) and unit.casefold() != known.casefold():
                message = f"{name} is in {unit}, and the model has it in {known}. Try: --scale {name}=FACTOR"
                remarks.append(Caution("unit", message))
    return replace(selection, remarks=tuple(remarks))


def select_again(source: Named, opened: Layout, flags: ChannelSettings, model: OnlineModel) -> Selection:
    """The flags lie over what the model file says."""
    layout = listing(source, opened)
    try:
        stored = msgspec.convert(model.channels, ChannelSettings)
    except msgspec.ValidationError as error:
        raise InputError(
            f"The model's list of channels is damaged: {error}.\nTry: identify it again"
        ) from None
    roles = dict(stored.roles)
    if flags.roles.keys() & MOTION:
        roles = {
            role: names
            for role, names in roles.items()
            if role not in MOTION or all(matches(layout.channels, name) for name in names)
        }
    earlier = stored.earlier_units or bool(stored.roles and "measured" not in model.channels)
    settings = ChannelSettings({**roles, **flags.roles}, flags.time, flags.rate, earlier_units=earlier)
    if flags.time is None and flags.rate is None:
        if stored.time is not None and matches(layout.channels, stored.time):
            settings = replace(settings, time=stored.time)
        elif stored.time is None and stored.rate is not None:
            settings = replace(settings, rate=layout.rate or stored.rate)
        elif not stored.roles and not usual_clock(layout.channels):
            settings = replace(settings, rate=layout.rate or model.settings.rate)

    # A stored scale or unit belongs to its channel, so it goes when a flag replaces that channel.
    names = [name for group in settings.roles.values() for name in group] + [settings.time or ""]
    used = {at for name in names for at in matches(layout.channels, name)}
    restated = _restated(layout, model)
    settings = replace(
        settings,
        scales={k: v for k, v in stored.scales.items() if used & set(matches(layout.channels, k))}
        | dict(flags.scales),
        units={
            k: v
            for k, v in stored.units.items()
            if used & set(matches(layout.channels, k)) and k not in restated
        }
        | dict(flags.units),
        held=(*(name for name in stored.held if used & set(matches(layout.channels, name))), *flags.held),
    )
    family, known = type(model.family), model.settings
    selection = select(
        source, opened, settings, family, family.axes(known), family.passive(known), family.joints(known)
    )
    doubts = [
        Caution(
            "unit",
            f"{name} is now stated in {unit}, and still gets the model's scale of {settings.scales[name]:g}. "
            f"Try: --scale {name}=1, or that scale again if it is right",
        )
        for name, unit in restated.items()
        if abs(settings.scales.get(name, 1)) != 1 and name not in flags.scales
    ]
    return beside(replace(selection, remarks=(*selection.remarks, *doubts)), model)
