"""Finds, among a source's channels, those that a model reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import pi

import numpy as np
from numpy.typing import NDArray

from rtid.errors import InputError
from rtid.streams.source import Layout
from rtid_host.pipeline.settings import ChannelSettings

CLOCK_NAMES = ("t", "time")
USUAL_STEMS = {"position": "q", "input": "tau"}
SI_FACTORS = {
    "time": {"ms": 1e-3, "us": 1e-6, "µs": 1e-6},
    "position": {"deg": pi / 180, "°": pi / 180, "rev": 2 * pi, "mm": 1e-3},
}


@dataclass(frozen=True)
class Selection:
    """One source's columns by role; "time" is a role too, where the source has a clock."""

    names: Mapping[str, tuple[str, ...]]
    columns: Mapping[str, list[int]]
    factors: Mapping[str, NDArray[np.float64]]
    scales: Mapping[str, float]  # those that the user gave, by the source's own names
    rate: float | None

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
        return ChannelSettings(roles, time, self.rate, dict(self.scales))


def matches(channels: Sequence[str], wanted: str) -> list[int]:
    """The columns that go by this exact name, or else by it in any case, or else by this number."""
    numbered = wanted.isdecimal() and len(wanted) < 9 and 1 <= int(wanted) <= len(channels)
    return (
        [at for at, name in enumerate(channels) if name == wanted]
        or [at for at, name in enumerate(channels) if name.casefold() == wanted.casefold()]
        or ([int(wanted) - 1] if numbered else [])
    )


def select(
    source: str, layout: Layout, settings: ChannelSettings, roles: Sequence[str], axes: int | None
) -> Selection:
    """`roles` are those that the model reads, each with `axes` channels, or with any number if None."""
    finder = _Finder(source, layout.channels, axes)
    if unread := [role for role in settings.roles if role not in roles]:
        flags = " and ".join(f"--{role}" for role in roles)
        raise InputError(f"This model does not read --{unread[0]}.\nTry: {flags}")
    columns = {role: finder.for_role(role, settings.roles.get(role)) for role in roles}

    rate = settings.rate
    if settings.time is not None:
        columns["time"] = [finder.one(settings.time, f"--time {finder.clock_hint()}")]
    elif rate is None:
        if clock := finder.clock():
            columns["time"] = [finder.one(clock, "--time with a column number")]
        elif (rate := layout.rate) is None:
            raise InputError(
                f"{source} has no clock: no channel is named t or time. {finder.listing}\n"
                "Try: --rate HZ with the sample rate, or --time CHANNEL"
            )
    finder.refuse_double_use(columns)

    used = [at for group in columns.values() for at in group]
    scales = {}
    for name, factor in settings.scales.items():
        hint = f"--scale {layout.channels[used[0]]}={factor:g}"
        at = finder.one(name, hint)
        if at not in used:
            raise InputError(f'--scale names "{name}", which this run does not read.\nTry: {hint}')
        scales[at] = factor

    def factor_of(role: str, at: int) -> float:
        stated = layout.units.get(layout.channels[at], "")
        return scales.get(at, SI_FACTORS.get(role, {}).get(stated.lower(), 1.0))

    return Selection(
        names={role: tuple(map(finder.label, group)) for role, group in columns.items()},
        columns=columns,
        factors={role: np.array([factor_of(role, at) for at in group]) for role, group in columns.items()},
        scales={finder.label(at): factor for at, factor in scales.items()},
        rate=rate,
    )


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
        usual = self._usual(role)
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

    def _usual(self, role: str) -> tuple[str, ...]:
        """The channels that need no flag: q, or q1, q2 and so on."""
        if role not in USUAL_STEMS:
            return ()
        stem = USUAL_STEMS[role]
        if self._axes in (None, 1) and matches(self._channels, stem):
            return (stem,)
        names: list[str] = []
        while len(names) != self._axes and matches(self._channels, name := f"{stem}{len(names) + 1}"):
            names.append(name)
        return tuple(names) if self._axes in (None, len(names)) else ()
