"""Finds, among a source's channels, those that a model reads."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from rtid.errors import InputError
from rtid.models.family import Family
from rtid.samples import ROLES
from rtid.streams.source import Layout
from rtid_host import units
from rtid_host.config.settings import ChannelSettings

T = TypeVar("T")

CLOCK_NAMES = ("t", "time")
USUAL_STEMS = {"position": "q", "velocity": "dq", "acceleration": "ddq", "output": "q", "input": "tau"}


@dataclass(frozen=True)
class Selection:
    """One source's columns by role; "time" is a role too, where the source has a clock."""

    names: Mapping[str, tuple[str, ...]]
    columns: Mapping[str, list[int]]
    factors: Mapping[str, NDArray[np.float64]]
    scales: Mapping[str, float]  # those that the user gave, by the source's own names
    units: Mapping[str, str]  # likewise
    angles: tuple[int, ...]  # the positions, from 1, whose unit is an angle
    rate: float | None
    unused: tuple[str, ...] = ()  # roles that were named, and that the model has no need of
    electrical: Mapping[str, str] = field(default_factory=dict)  # the unit of each such input

    def take(self, samples: NDArray[np.float64]) -> dict[str, NDArray[np.float64]]:
        """The arguments of `update_many`."""
        with np.errstate(over="ignore"):  # the identifier rejects what overflows
            signals = {
                role: samples.take(at, axis=1) * self.factors[role] for role, at in self.columns.items()
            }
        if "time" in signals:
            signals["time"] = signals["time"][:, 0]
        return signals

    def as_settings(self) -> ChannelSettings:
        """What selects the same channels from another source of this rig."""
        roles = dict(self.names)
        (time,) = roles.pop("time", (None,))
        return ChannelSettings(roles, time, self.rate, dict(self.scales), dict(self.units))


def matches(channels: Sequence[str], wanted: str) -> list[int]:
    """The columns that go by this exact name, or else by it in any case, or else by this number."""
    numbered = wanted.isdecimal() and len(wanted) < 9 and 1 <= int(wanted) <= len(channels)
    return (
        [at for at, name in enumerate(channels) if name == wanted]
        or [at for at, name in enumerate(channels) if name.casefold() == wanted.casefold()]
        or ([int(wanted) - 1] if numbered else [])
    )


def select(
    source: str, layout: Layout, settings: ChannelSettings, family: type[Family], axes: int | None
) -> Selection:
    """Each role has `axes` channels, or any number if None."""
    finder = _Finder(source, layout.channels, axes)
    roles = _roles(finder, settings, family)
    columns = {role: finder.for_role(role, settings.roles.get(role)) for role in ROLES if role in roles}
    return _selection(finder, source, layout, settings, columns, family.clocked)


def select_all(source: str, layout: Layout, settings: ChannelSettings) -> Selection:
    """For a run without a model: the clock, if there is one, and every other channel as an input."""
    finder = _Finder(source, layout.channels, None)
    clock = settings.time or (None if settings.rate else finder.clock())
    timed = matches(layout.channels, clock) if clock else []

    def of_clock(values: Mapping[str, T]) -> dict[str, T]:
        return {
            name: value for name, value in values.items() if timed and matches(layout.channels, name) == timed
        }

    rate = settings.rate or (None if clock else layout.rate)
    settings = ChannelSettings({}, clock, rate, of_clock(settings.scales), of_clock(settings.units))
    others = [at for at in range(len(layout.channels)) if at not in timed]
    return _selection(finder, source, layout, settings, {"input": others}, clocked=False)


def _selection(
    finder: "_Finder",
    source: str,
    layout: Layout,
    settings: ChannelSettings,
    columns: dict[str, list[int]],
    clocked: bool,
) -> Selection:
    rate = layout.rate if layout.rate_is_final else settings.rate
    if settings.time is not None:
        columns["time"] = [finder.one(settings.time, f"--time {finder.clock_hint()}")]
    elif rate is None and clocked:
        if clock := finder.clock():
            columns["time"] = [finder.one(clock, "--time with a column number")]
        elif (rate := layout.rate) is None:
            raise InputError(
                f"{source} has no clock: no channel is named t or time. {finder.listing}\n"
                "Try: --rate HZ with the sample rate, or --time CHANNEL"
            )
    finder.refuse_double_use(columns)

    role_at = {at: role for role, group in columns.items() for at in group}
    scales = finder.by_column("--scale", settings.scales, role_at)
    given = finder.by_column("--unit", settings.units, role_at)
    stated = {at: layout.units.get(layout.channels[at], "") for at in role_at}
    conversions = {
        at: units.given(given[at], role, layout.channels[at])
        if at in given
        else units.stated(stated[at], role)
        for at, role in role_at.items()
    }
    return Selection(
        names={role: tuple(map(finder.label, group)) for role, group in columns.items()},
        columns=columns,
        factors={
            role: np.array([scales.get(at, 1.0) * conversions[at].factor for at in group])
            for role, group in columns.items()
        },
        scales={finder.label(at): factor for at, factor in scales.items()},
        units={finder.label(at): unit for at, unit in given.items()},
        angles=tuple(i + 1 for i, at in enumerate(columns.get("position", ())) if conversions[at].angle),
        rate=rate,
        unused=tuple(role for role in settings.roles if role not in columns),
        electrical={
            finder.label(at): unit
            for at in columns.get("input", ())
            # A scale turns a current into a torque, unless it only changes the sign.
            if at in given or abs(scales.get(at, 1)) == 1
            if (unit := units.electrical(given.get(at, stated[at]), layout.channels[at]))
        },
    )


def _roles(finder: "_Finder", settings: ChannelSettings, family: type[Family]) -> list[str]:
    roles = family.choose_roles(settings.roles, lambda role: bool(finder.usual(role)))
    allowed = (*family.roles, *family.derived_roles)
    if unread := [role for role in settings.roles if role not in allowed]:
        flags = " and ".join(f"--{role}" for role in roles)
        raise InputError(f"This model does not read --{unread[0]}.\nTry: {flags}")
    return roles


class _Finder:
    def __init__(self, source: str, channels: tuple[str, ...], axes: int | None) -> None:
        self._source, self._channels, self._axes = source, channels, axes
        self.listing = f"It has: {', '.join(channels)}."

    def label(self, at: int) -> str:
        name = self._channels[at]
        return name if self._channels.count(name) == 1 else str(at + 1)

    def one(self, wanted: str, hint: str) -> int:
        found = matches(self._channels, wanted)
        if not found:
            raise InputError(f'{self._source} has no channel "{wanted}". {self.listing}\nTry: {hint}')
        if len(found) > 1:
            numbers = " or ".join(str(at + 1) for at in found)
            raise InputError(
                f'{self._source} has several channels named "{wanted}".\nTry: its number, {numbers}'
            )
        return found[0]

    def clock(self) -> str | None:
        return next((name for name in CLOCK_NAMES if matches(self._channels, name)), None)

    def clock_hint(self) -> str:
        return self.clock() or "CHANNEL, or --rate HZ"

    def for_role(self, role: str, wanted: tuple[str, ...] | None) -> list[int]:
        usual = self.usual(role)
        placeholder = ",".join(["CHANNEL"] * (self._axes or 1))
        hint = f"--{role} {','.join(usual) or placeholder}"
        if not wanted and not usual:
            raise InputError(f"Which channel of {self._source} is the {role}? {self.listing}\nTry: {hint}")
        columns = [self.one(name, hint) for name in wanted or usual]
        if self._axes and len(columns) != self._axes:
            raise InputError(
                f"--{role} takes one channel per axis, {self._axes} for this model, not {len(columns)}.\n"
                f"Try: {hint}"
            )
        return columns

    def by_column(self, flag: str, values: Mapping[str, T], used: Collection[int]) -> dict[int, T]:
        found = {}
        for name, value in values.items():
            hint = f"{flag} {self._channels[next(iter(used))]}={value}"
            at = self.one(name, hint)
            if at not in used:
                raise InputError(f'{flag} names "{name}", which this run does not read.\nTry: {hint}')
            found[at] = value
        return found

    def refuse_double_use(self, columns: Mapping[str, list[int]]) -> None:
        seen: dict[int, str] = {}
        for role, group in columns.items():
            for at in group:
                if at in seen:
                    raise InputError(
                        f'"{self._channels[at]}" is used twice, by --{seen[at]} and --{role}.\n'
                        "Try: a different channel for each"
                    )
                seen[at] = role

    def usual(self, role: str) -> tuple[str, ...]:
        """The channels that need no flag: q, or q1, q2 and so on."""
        stem = USUAL_STEMS[role]
        if self._axes in (None, 1) and matches(self._channels, stem):
            return (stem,)
        names: list[str] = []
        while len(names) != self._axes and matches(self._channels, name := f"{stem}{len(names) + 1}"):
            names.append(name)
        return tuple(names) if self._axes in (None, len(names)) else ()


def is_time_unit(unit: str) -> bool:
    return units.stated(unit, "time").factor != 1 or unit.lower() in ("s", "sec")


def with_stated_clock(layout: Layout, settings: ChannelSettings) -> ChannelSettings:
    """A first column in a unit of time is the clock, whatever its name."""
    first = layout.channels[0]
    named = any(matches(layout.channels, name) for name in CLOCK_NAMES)
    if (
        settings.time
        or settings.rate
        or layout.rate
        or named
        or not is_time_unit(layout.units.get(first, ""))
    ):
        return settings
    return replace(settings, time=first)


def channel_units(layout: Layout, settings: ChannelSettings) -> dict[str, str]:
    given = {
        layout.channels[at]: unit
        for name, unit in settings.units.items()
        for at in matches(layout.channels, name)
    }
    return {**layout.units, **given}
