"""Finds, among a source's channels, those that a model reads."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from rtid.errors import InputError
from rtid.models.family import Family
from rtid.results import Caution, Joint
from rtid.results.joints import counted
from rtid.samples import ROLES
from rtid.streams.source import Layout
from rtid_host.clock_names import likely_clock, usual_clock
from rtid_host.config.conversions import Asked, convert
from rtid_host.config.joint_units import require_fitting_units
from rtid_host.config.settings import ChannelSettings
from rtid_host.sources.files.signal_file import SignalFile

T = TypeVar("T")

USUAL_STEMS = {
    "position": "q",
    "velocity": "dq",
    "acceleration": "ddq",
    "output": "q",
    "input": "tau",
    "reference": "r",
}
MOST_LISTED = 40  # channels in an error
SAME_RATE = 0.001


class Named(Protocol):
    @property
    def name(self) -> str: ...


class ClockColumn(NamedTuple):
    name: str
    column: int
    factor: float  # to seconds
    has_unit: bool  # something has said what it counts


@dataclass(frozen=True)
class Selection:
    """One source's columns by role; "time" is a role too, where the model takes the source's clock."""

    layout: Layout  # of the blocks
    names: Mapping[str, tuple[str, ...]]
    columns: Mapping[str, list[int]]
    factors: Mapping[str, NDArray[np.float64]]
    settings: ChannelSettings  # what selects the same channels from another source of this rig
    angles: tuple[int, ...]  # the positions, from 1, whose unit is an angle
    clock: ClockColumn | None  # also where a rate stands in for it
    physical: bool = False  # the result is in physical units, so those of the channels matter
    unused: tuple[str, ...] = ()  # roles that were named, and that the model has no need of
    measured: Mapping[str, str] = field(default_factory=dict)  # each channel's unit after its factor
    remarks: tuple[Caution, ...] = ()  # notes and warnings

    @property
    def rate(self) -> float | None:
        return self.settings.rate

    @property
    def timed(self) -> bool:
        return "time" in self.columns

    @property
    def signals(self) -> list[tuple[str, int]]:
        """The role and column of every channel but the clock."""
        return [(role, at) for role, group in self.columns.items() if role != "time" for at in group]

    def gather(self, samples: NDArray[np.float64]) -> NDArray[np.float64]:
        """The clock, or else NaN, and then the signals, each times its factor."""
        factors = [each for role, each in self.factors.items() if role != "time"]
        rows = samples.take([self.clock.column if self.clock else 0, *(at for _, at in self.signals)], axis=1)
        with np.errstate(over="ignore"):  # the identifier rejects what overflows
            rows *= np.concatenate([[self.clock.factor if self.clock else np.nan], *factors])
        return rows

    def by_role(self, rows: NDArray[np.float64]) -> dict[str, NDArray[np.float64]]:
        """Turns gathered rows into the arguments of `update_many`."""
        signals, at = {"time": rows[:, 0]} if self.timed else {}, 1
        for role, group in self.columns.items():
            if role != "time":
                signals[role], at = rows[:, at : at + len(group)], at + len(group)
        return signals


def matches(channels: Sequence[str], wanted: str) -> list[int]:
    """The columns that go by this exact name, or else by it in any case, or else by this number."""
    numbered = wanted.isdecimal() and len(wanted) < 9 and 1 <= int(wanted) <= len(channels)
    return (
        [at for at, name in enumerate(channels) if name == wanted]
        or [at for at, name in enumerate(channels) if name.casefold() == wanted.casefold()]
        or ([int(wanted) - 1] if numbered else [])
    )


def listing(source: Named, layout: Layout) -> Layout:
    """Every signal that can be chosen. A file's first group comes first, and alone has column numbers."""
    return source.listing if isinstance(source, SignalFile) else layout


def select(
    source: Named,
    layout: Layout,
    settings: ChannelSettings,
    family: type[Family],
    axes: int | None,
    passive: Sequence[int] = (),
    joints: Sequence[Joint] = (),
) -> Selection:
    """Each role has `axes` channels, or any number if None. The `passive` ones, from 1, have no input.

    A file of groups then gives these channels.
    """
    finder = _Finder(source, listing(source, layout), axes, passive, joints)
    roles = _roles(finder, settings, family)
    columns = {role: finder.for_role(role, settings.roles.get(role)) for role in ROLES if role in roles}
    finder, columns = finder.narrowed(columns, settings.time, tests_only=True)
    selection = _selection(finder, settings, columns, family.clocked, physical="output" not in roles)
    require_fitting_units(joints, selection.names, selection.measured)
    return selection


def select_all(
    source: Named, layout: Layout, settings: ChannelSettings, wanted: Sequence[str] = ()
) -> Selection:
    """For a run without a model: the clock, if any, and as inputs the `wanted` channels or all others."""
    finder, chosen = _Finder(source, layout, None), []
    if wanted:
        finder = _Finder(source, listing(source, layout), None)
        columns = {"input": [finder.one(name, "rtid inspect, for the names") for name in wanted]}
        finder, columns = finder.narrowed(columns, settings.time, tests_only=False)
        layout, chosen = finder.layout, list(dict.fromkeys(columns["input"]))
    clock = settings.time or finder.clock()
    timed = matches(layout.channels, clock) if clock else []

    def of_clock(values: Mapping[str, T]) -> dict[str, T]:
        return {
            name: value for name, value in values.items() if timed and matches(layout.channels, name) == timed
        }

    settings = replace(settings, roles={}, scales=of_clock(settings.scales), units=of_clock(settings.units))
    if settings.rate and not settings.time:
        settings, timed = replace(settings, scales={}, units={}), []
    others = [at for at in chosen or range(len(layout.channels)) if at not in timed]
    found = _selection(finder, settings, {"input": others}, bool(clock or layout.rate), physical=False)
    # The rows of a sparse source are merged only for channels that were asked for.
    return found if wanted else replace(found, layout=replace(layout, sparse={}))


def _selection(
    finder: "_Finder", settings: ChannelSettings, columns: dict[str, list[int]], clocked: bool, physical: bool
) -> Selection:
    layout, remarks = finder.layout, []
    rate = layout.rate if layout.rate_is_final else settings.rate
    used = {at for group in columns.values() for at in group}
    clock, found = None, matches(layout.channels, name) if (name := finder.clock()) else []
    if settings.time is not None:
        columns["time"] = [finder.one(settings.time, f"--time {finder.clock() or 'CHANNEL, or --rate HZ'}")]
    elif rate is None and clocked:
        if name and (usual_clock(layout.channels) or not used.intersection(found)):
            columns["time"] = [finder.one(name, "--time with a column number")]
        elif (rate := layout.rate) is None:
            raise InputError(
                f"{finder.source} has no clock: no channel is named t or time. {finder.has()}\n"
                "Try: --rate HZ with the sample rate, or --time CHANNEL"
            )
    elif rate and layout.rate and abs(rate / layout.rate - 1) > SAME_RATE:
        message = f"{finder.source} states {layout.rate:.6g} Hz, and is read at {rate:.6g} Hz. "
        remarks.append(Caution("clock-rate", message + "Try: leaving out --rate, unless the source is wrong"))
    finder.refuse_double_use(columns)

    role_at = {at: role for role, group in columns.items() for at in group}
    scales = finder.by_column("--scale", settings.scales, role_at)
    given = finder.by_column("--unit", settings.units, role_at)
    held = finder.by_column("--hold", dict.fromkeys(settings.held, ""), role_at)
    stamps = columns.get("time") or found[:1]
    converted = {
        at: convert(
            Asked(
                finder.label(at),
                role,
                layout.units.get(layout.channels[at], ""),
                given.get(at),
                scales.get(at),
            ),
            physical=physical and role != "reference",
            earlier=settings.earlier_units,
        )
        for at, role in (dict.fromkeys(stamps, "time") | role_at).items()
    }
    if stamps and role_at.get(at := stamps[0], "time") == "time":
        clock = ClockColumn(
            finder.label(at), at, converted[at].factor, bool(converted[at].unit) or at in scales
        )
    names = {role: tuple(map(finder.label, group)) for role, group in columns.items()}
    return Selection(
        replace(layout, sparse={**layout.sparse, **{layout.channels[at]: "on-change" for at in held}}),
        names,
        columns,
        factors={role: np.array([converted[at].factor for at in group]) for role, group in columns.items()},
        settings=ChannelSettings(
            {role: each for role, each in names.items() if role != "time"},
            names["time"][0] if "time" in names else None,
            rate,
            {finder.label(at): factor for at, factor in scales.items()},
            {finder.label(at): unit for at, unit in given.items()},
            tuple(map(finder.label, held)),
            settings.earlier_units,
        ),
        angles=tuple(
            i + 1 for i, at in enumerate(columns.get("position", ())) if converted[at].unit == "rad"
        ),
        clock=clock,
        physical=physical,
        unused=tuple(role for role in settings.roles if role not in columns),
        measured={
            finder.label(at): unit for at in role_at if (unit := converted[at].unit) and at not in stamps
        },
        remarks=(*remarks, *(remark for at in role_at if (remark := converted[at].remark))),
    )


def _roles(finder: "_Finder", settings: ChannelSettings, family: type[Family]) -> list[str]:
    roles = family.choose_roles(settings.roles, lambda role: bool(finder.usual(role)))
    allowed = (*family.roles, *family.derived_roles)
    if unread := [role for role in settings.roles if role not in allowed]:
        flags = " and ".join(f"--{role}" for role in roles)
        raise InputError(f"This model does not read --{unread[0]}.\nTry: {flags}")
    return roles


class _Finder:
    numbered = True  # the columns are those of the source's first group

    def __init__(
        self,
        source: Named,
        layout: Layout,
        axes: int | None,
        passive: Sequence[int] = (),
        joints: Sequence[Joint] = (),
    ) -> None:
        self.source, self.layout = source.name, layout
        self._file = source if isinstance(source, SignalFile) else None
        self._channels, self._axes = layout.channels, axes
        self._driven = [axis for axis in range(1, (axes or 0) + 1) if axis not in passive]
        self._joints = f" {counted(joints)}" if joints else ""

    def has(self, wanted: str = "") -> str:
        names, notes = self._channels, " ".join(["", *self._file.notes]) if self._file else ""
        if len(names) <= MOST_LISTED:
            return f"It has: {', '.join(names)}.{notes}"
        near = [name for name in names if wanted and wanted.casefold() in name.casefold()]
        near = near[:5] or get_close_matches(wanted, names, 5) or list(names[:5])
        return f"It has {len(names):,} channels, which rtid inspect lists, such as {', '.join(near)}.{notes}"

    def narrowed(
        self, columns: Mapping[str, list[int]], clock: str | None, *, tests_only: bool
    ) -> tuple["_Finder", dict[str, list[int]]]:
        """Has a file give these columns of its listing, and finds them in what it then gives."""
        if self._file is None:
            return self, dict(columns)
        timed = [self._channels[at] for at in matches(self._channels, clock or "")]
        names = {role: [self._channels[at] for at in group] for role, group in columns.items()}
        wanted = [name for group in names.values() for name in group]
        layout = self._file.choose(wanted, timed[0] if timed else None, tests_only=tests_only)
        if layout.channels == self._channels[: len(layout.channels)]:
            return _Finder(self._file, layout, self._axes), dict(columns)
        finder = _Finder(self._file, layout, self._axes)
        finder.numbered = False
        return finder, {role: list(map(layout.channels.index, group)) for role, group in names.items()}

    def _is_numbered(self, at: int) -> bool:
        return self.numbered and (self._file is None or at < self._file.numbered)

    def label(self, at: int) -> str:
        name = self._channels[at]
        return name if self._channels.count(name) == 1 else str(at + 1)

    def one(self, wanted: str, hint: str, remark: str = "") -> int:
        found = matches(self._channels, wanted)
        if (
            found
            and wanted.isdecimal()
            and self._channels[found[0]] != wanted
            and not self._is_numbered(found[0])
        ):
            found = []
        if not found:
            raise InputError(
                f'{self.source} has no channel "{wanted}". {self.has(wanted)}{remark}\nTry: {hint}'
            )
        if len(found) > 1:
            numbers = " or ".join(str(at + 1) for at in found)
            flag = f"{hint.split()[0]} with " * hint.startswith("--")
            raise InputError(
                f'{self.source} has several channels named "{wanted}".\nTry: {flag}its number, {numbers}'
            )
        return found[0]

    def clock(self) -> str | None:
        """A stated rate yields only to a channel named t or time."""
        return (
            usual_clock(self._channels)
            if self.layout.rate
            else likely_clock(self._channels, self.layout.units)
        )

    def for_role(self, role: str, wanted: tuple[str, ...] | None) -> list[int]:
        usual, count = self.usual(role), self._count(role)
        placeholder = ",".join(["CHANNEL"] * (count or 1))
        hint = f"--{role} {','.join(usual) or placeholder}"
        unmotored = ", or --passive N for a joint without a motor" * (role == "input")
        if not wanted and not usual:
            raise InputError(
                f"Which channel of {self.source} is the {role}? {self.has()}{self._joints}\n"
                f"Try: {hint}{unmotored * bool(self._joints)}"
            )
        if (
            not wanted
            and self._joints
            and matches(self._channels, more := f"{USUAL_STEMS[role]}{(self._axes or 0) + 1}")
        ):
            raise InputError(
                f"{self.source} has {more}, so its mechanism seems to have more joints.{self._joints}\n"
                f"Try: that mechanism's URDF, or {hint} if these are the right ones"
            )
        columns = [self.one(name, hint, self._joints) for name in wanted or usual]
        if count and len(columns) != count:
            axis = "axis" if count == self._axes else "driven axis"
            raise InputError(
                f"--{role} takes one channel per {axis}, {count} for this model, not {len(columns)}."
                f"{self._joints}\nTry: {hint}{unmotored * (len(columns) < count)}"
            )
        return columns

    def by_column(self, flag: str, values: Mapping[str, T], used: Collection[int]) -> dict[int, T]:
        found = {}
        for name, value in values.items():
            hint = f"{flag} {self._channels[next(iter(used))]}={value}".removesuffix("=")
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

    def _count(self, role: str) -> int | None:
        return len(self._driven) if role == "input" and self._axes else self._axes

    def usual(self, role: str) -> tuple[str, ...]:
        """The channels that need no flag: q, or q1, q2 and so on. An input may have its joint's number."""
        stem, count = USUAL_STEMS[role], self._count(role)
        if count in (None, 1) and matches(self._channels, stem):
            return (stem,)
        names = [f"{stem}{axis}" for axis in self._driven] if role == "input" else []
        if names and all(matches(self._channels, name) for name in names):
            return tuple(names)
        names = []
        while len(names) != count and matches(self._channels, name := f"{stem}{len(names) + 1}"):
            names.append(name)
        return tuple(names) if count in (None, len(names)) else ()


def channel_units(layout: Layout, settings: ChannelSettings) -> dict[str, str]:
    given = {
        layout.channels[at]: unit
        for name, unit in settings.units.items()
        for at in matches(layout.channels, name)
    }
    return {**layout.units, **given}
