"""Guesses from names and units how to identify a source. The guess is shown to the user, never acted on."""

import re
import shlex
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rtid import models
from rtid.streams.source import Layout
from rtid_host import units
from rtid_host.clock_names import last_part, likely_clock
from rtid_host.config.settings import ChannelSettings

_CLOCK_WORDS = {"t", "time", "timestamp", "stamp", "millis", "micros", "ms", "us", "elapsed", "seconds"}
# For each role, the likelier words first.
_WORDS = {
    "position": (
        "q",
        "position pos angle theta encoder enc",
        "yaw pitch roll pan tilt azimuth elevation",
        "x",
    ),
    "velocity": ("dq", "velocity vel omega", "speed rpm"),
    "input": (
        "tau",
        "torque trq force effort",
        "iq current",
        "u input command cmd pwm duty vq voltage volts",
    ),
    "output": ("y output",),
}
# The roles that a unit tells, whatever the name.
_UNITS = {"position": ("rad", "m"), "velocity": ("rad", "m"), "input": ("N·m", "N")}
_NOT_MEASURED = {"target", "setpoint", "ref", "reference", "desired", "req", "error", "set", "goal"}
_MOTION_WORDS = {"location", "rotation", *" ".join(_WORDS["position"] + _WORDS["velocity"]).split()}
_DRIVEN = {"motor", "joint"}  # of a device's sensors, these are on its drive
_GIMBAL_AXES = ({"yaw", "pitch"}, {"pan", "tilt"}, {"az", "el"}, {"azimuth", "elevation"}, {"1", "2"})
_MOST_PAIRED = 200  # candidates for one role
_SCARCE = 0.1  # of the samples of the best logged candidate


@dataclass(frozen=True)
class Channel:
    name: str
    unit: str | None
    low: float | None
    high: float | None
    empty: int  # rows without a value


class Guess(NamedTuple):
    model: str
    role: str
    motion: list[str]
    inputs: list[str]


def guess_clock(layout: Layout, settings: ChannelSettings, start: NDArray[np.float64]) -> ChannelSettings:
    """A rising channel with a name such as loop_time, where nothing else gives the time."""
    if settings.time or settings.rate or layout.rate or likely_clock(layout.channels, layout.units):
        return settings
    for name, values in zip(layout.channels, start.T, strict=True):
        steps = np.diff(values[np.isfinite(values)])
        if _tokens(name) & _CLOCK_WORDS and (steps > 0).sum() > 10 * (steps < 0).sum():
            return replace(settings, time=name)
    return settings


def _tokens(name: str) -> set[str]:
    return {*units.words(name), *re.findall(r"\d+", name)}


def _candidates(channels: Sequence[Channel], role: str) -> list[Channel]:
    """By the last part of a name such as /arm/position, or else by the whole name, or else by the unit."""
    measured = [each for each in channels if not _tokens(each.name) & _NOT_MEASURED]
    for part in (last_part, str):
        for words in _WORDS[role]:
            if found := [each for each in measured if _tokens(part(each.name)) & set(words.split())]:
                return found
    return [each for each in measured if role in _UNITS and _tells(each.unit or "", role)]


def _tells(unit: str, role: str) -> bool:
    is_speed = units.conversion(unit, "position").unit not in _UNITS["position"]
    return units.conversion(unit, role).unit in _UNITS[role] and (role != "velocity" or is_speed)


def _says_present(name: str) -> bool:
    """As in "current angle"."""
    first, *others = units.words(last_part(name)) or [""]
    return first == "current" and bool(set(others) & _MOTION_WORDS)


def _inputs(channels: Sequence[Channel]) -> list[Channel]:
    """A battery's voltage and a current's magnitude never change sign, and a drive's input does."""
    channels = [each for each in channels if not _says_present(each.name)]
    signed = [each for each in channels if (each.low or 0) < 0 < (each.high or 0)]
    named = _candidates(channels, "input")
    is_load = bool(named) and bool(_tokens(named[0].name) & set(" ".join(_WORDS["input"][:2]).split()))
    return named if is_load else _candidates(signed, "input") or named


def _gimbal(motion: Sequence[str], inputs: Sequence[str]) -> list[str] | None:
    """The inputs in the order of the motions, if the names pair up as the axes of one mechanism."""
    for axes in _GIMBAL_AXES if len(motion) == len(inputs) == 2 else ():
        moved, driven = ([sorted(_tokens(name) & axes) for name in names] for names in (motion, inputs))
        in_paths = "1" in axes and any(re.search("[/.]", name) for name in motion)  # two devices
        if sorted(moved) == sorted(driven) == [[each] for each in sorted(axes)] and not in_paths:
            return [inputs[driven.index(each)] for each in moved]
    return None


def guess(moving: Sequence[Channel], samples: dict[str, int]) -> Guess:
    """Of several axes it takes the best logged one, and a motion and an input whose names are most alike."""
    valued = {each.name.removesuffix(".value") for each in moving if each.name.endswith(".value")}
    moving = [
        each for each in moving if each.name.endswith(".value") or each.name.rpartition(".")[0] not in valued
    ]
    driving = _inputs(moving)
    others = [each for each in moving if each not in driving]
    role = next(
        (role for role in ("position", "velocity", "output") if _candidates(others, role)), "position"
    )
    motion, inputs = ([each.name for each in group] for group in (_candidates(others, role), driving))
    if role == "output":
        return Guess(models.HIDDEN_STATES, role, motion, inputs)
    if paired := _gimbal(motion, inputs):
        return Guess(models.USUAL_FOR_AXES[2], role, motion, paired)
    pairs = list(product(motion[:_MOST_PAIRED], inputs[:_MOST_PAIRED]))
    best = max((min(map(samples.__getitem__, pair)) for pair in pairs), default=0)

    def likeness(pair: tuple[str, str]) -> tuple[bool, int, bool, int]:
        first, second = map(_tokens, pair)
        logged = min(map(samples.__getitem__, pair)) >= _SCARCE * best
        return logged, len(first & second), bool(first & _DRIVEN), -len(first ^ second)

    if pairs:
        motion, inputs = ([name] for name in max(pairs, key=likeness))
    return Guess(models.USUAL_FOR_AXES[1], role, motion[:1], inputs[:1])


def _units_in_names(layout: Layout, found: Guess, settings: ChannelSettings) -> dict[str, str]:
    """A path comes from a library, which does not know how the rig's owner has scaled the signal."""
    roles = dict.fromkeys(found.motion, found.role) | dict.fromkeys(found.inputs, "input")
    named = {name: units.in_name(name, role) for name, role in roles.items()}
    return {
        name: unit
        for name, unit in named.items()
        if unit and not (name in layout.units or name in settings.scales or re.search(r"/\S", name))
        if found.role != "output" and units.conversion(unit, roles[name]).factor != 1
    }


def command(
    spec: str, layout: Layout, found: Guess, settings: ChannelSettings, link: Sequence[str], *, clocked: bool
) -> str:
    """With CHANNEL or HZ where only the user knows. `link` are the flags that open the source."""
    words = ["rtid", "identify", spec, "--model", found.model]
    for flag, stem, names in ((found.role, "q", found.motion), ("input", "tau", found.inputs)):
        usual = [name.lower() for name in names] in ([stem], [f"{stem}1"], [f"{stem}1", f"{stem}2"])
        by_number = [
            str(layout.channels.index(name) + 1) if "," in name or layout.channels.count(name) > 1 else name
            for name in names
        ]
        if not usual or by_number != names or flag == "velocity":
            words += [f"--{flag}", ",".join(by_number) or "CHANNEL"]
    if settings.time:
        words += ["--time", settings.time]
    if settings.rate or not clocked:
        words += ["--rate", f"{settings.rate:.12g}" if settings.rate else "HZ"]
    for name, unit in (_units_in_names(layout, found, settings) | dict(settings.units)).items():
        words += ["--unit", f"{name}={unit}"]
    for name, factor in settings.scales.items():
        words += ["--scale", f"{name}={factor!r}"]
    words += link
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)
