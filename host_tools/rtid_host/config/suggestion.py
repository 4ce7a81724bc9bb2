"""Guesses from names and units how to identify a source. The guess is shown to the user, never acted on."""

import math
import re
import shlex
import subprocess
import sys
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rtid import models
from rtid.streams.source import Layout
from rtid_host import units
from rtid_host.config.channels import CLOCK_NAMES, matches, with_stated_clock
from rtid_host.config.settings import ChannelSettings

_CLOCK_WORDS = {"t", "time", "timestamp", "stamp", "millis", "micros", "ms", "us", "elapsed", "seconds"}
_UNIT_WORDS = {"ms": "ms", "millis": "ms", "us": "us", "micros": "us", "deg": "deg", "mm": "mm", "rev": "rev"}
# For each role, the likelier words first.
_POSITION = "q", "position pos angle theta encoder enc", "yaw pitch roll pan tilt azimuth elevation", "x"
_VELOCITY = "dq", "velocity vel omega", "speed rpm"
_INPUT = "tau", "torque force", "iq current", "u input command cmd pwm duty vq voltage"
_OUTPUT = ("y output",)
_NOT_MEASURED = {"target", "setpoint", "ref", "reference", "desired", "req", "error"}


def _words(name: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}


def _unit_in_name(name: str) -> str | None:
    return next((_UNIT_WORDS[word] for word in sorted(_words(name)) if word in _UNIT_WORDS), None)


def guess_clock(layout: Layout, settings: ChannelSettings, start: NDArray[np.float64]) -> ChannelSettings:
    """A rising channel with a name such as millis or time_us, where nothing else gives the time."""
    settings = with_stated_clock(layout, settings)
    if settings.time or settings.rate or layout.rate or any(matches(layout.channels, n) for n in CLOCK_NAMES):
        return settings
    for name, values in zip(layout.channels, start.T, strict=True):
        steps = np.diff(values[np.isfinite(values)])
        if _words(name) & _CLOCK_WORDS and (steps > 0).sum() > 10 * (steps < 0).sum():
            unit = None if name in layout.units else _unit_in_name(name)
            named = {name: unit} if unit in ("ms", "us") else {}
            return replace(settings, time=name, units={**named, **settings.units})
    return settings


def unit_of_counter(step: float, arrival_rate: float | None) -> str | None:
    """The likely unit of a clock that advances by whole numbers, if that is not the second."""
    if not (1 <= step < math.inf and step % 0.5 == 0):
        return None
    if arrival_rate:
        return (None, "ms", "us")[min(max(round(math.log(step * arrival_rate, 1000)), 0), 2)]
    return "ms" if step < 100 else "us"


def _named(channels: list[str], groups: tuple[str, ...]) -> list[str]:
    measured = [name for name in channels if not _words(name) & _NOT_MEASURED]
    found = ([name for name in measured if _words(name) & set(group.split())] for group in groups)
    return next(filter(None, found), [])


def suggest(
    spec: str,
    layout: Layout,
    settings: ChannelSettings,
    channels: list[str],
    baud: int | None,
    *,
    clocked: bool,
) -> str:
    """A command line, with CHANNEL or HZ where only the user knows."""
    inputs = _named(channels, _INPUT)
    others = [name for name in channels if name not in inputs]
    role, motion = "position", _named(others, _POSITION)
    motion = motion or [name for name in others if units.stated(layout.units.get(name, ""), role).angle]
    if not motion and (speeds := _named(others, _VELOCITY)):
        role, motion = "velocity", speeds
    axes = 2 if min(len(motion), len(inputs)) >= 2 else 1
    model = models.USUAL_FOR_AXES[axes]
    if not motion and (outputs := _named(others, _OUTPUT)):
        role, motion, model = "output", outputs, models.HIDDEN_STATES
        axes = max(len(inputs), len(outputs))
    words = ["rtid", "identify", spec, "--model", model]
    for flag, stem, names in ((role, "q", motion[:axes]), ("input", "tau", inputs[:axes])):
        if [name.lower() for name in names] not in ([stem], [f"{stem}1"], [f"{stem}1", f"{stem}2"]):
            usable = [str(layout.channels.index(name) + 1) if "," in name else name for name in names]
            words += [f"--{flag}", ",".join(usable) or "CHANNEL"]
    if settings.time:
        words += ["--time", settings.time]
    if settings.rate or not clocked:
        words += ["--rate", f"{settings.rate:.12g}" if settings.rate else "HZ"]
    named = {
        name: unit for name in motion[:axes] if name not in layout.units and (unit := _unit_in_name(name))
    }
    for name, unit in {**named, **settings.units}.items():
        words += ["--unit", f"{name}={unit}"]
    for name, factor in settings.scales.items():
        words += ["--scale", f"{name}={factor!r}"]
    words += ["--baud", str(baud)] if baud else []
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)
