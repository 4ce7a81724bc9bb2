"""From what the user asks for to a signal, and what it is expected to reveal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import inf, pi
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from rtid import checks, limits, models
from rtid.errors import InputError
from rtid.loading import load_model
from rtid.models.family import Family
from rtid.results.intervals import percent_open
from rtid_host.config.conversions import given_unit
from rtid_host.excite import signals
from rtid_host.excite.information import MOST_SECONDS, Rig, Sensors, optimise, rehearse
from rtid_host.excite.signals import Array, Space

SHAPES = ("multisine", "chirp", "sine")
MOST_VALUES = 2_000_000
LEAST_SAMPLES_PER_CYCLE = 10
_LIMITS = ("--max-angle", "--max-rate", "--max-acceleration")


@dataclass(frozen=True)
class SignalRequest:
    limits: Sequence[Sequence[float]]  # angle, rate and acceleration; each for all axes or per axis
    centre: Sequence[float] = (0.0,)
    unit: str = "rad"
    axes: int | None = None
    shape: str = "multisine"
    band: Sequence[float] | None = None
    duration: float = 20.0
    rate: float = 1000.0
    seed: int = 0
    model: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)  # of the model
    guesses: Mapping[str, float] = field(default_factory=dict)
    noise: float = 0.01
    bits: int = 14
    until: float = 2.0


@dataclass(frozen=True)
class Design:
    motion: Array  # (3, time, axes): the reference and its derivatives, in the request's unit
    summary: dict[str, Any]


def design(request: SignalRequest) -> Design:
    random = np.random.default_rng(checks.whole("--seed", request.seed, 0, 2**32 - 1))
    factor = given_unit(request.unit, "position", "signal").factor
    rate = checks.real("--rate", request.rate, 1e-3, 1e6)
    model, guesses = _model(request) if request.model else (None, {})
    if not model and (request.guesses or request.options):
        raise InputError("Parameters and groups need a model.\nTry: --model gimbal")
    axes = model.targets if model else request.axes or max(map(len, (*request.limits, request.centre)))
    checks.whole("--axes", axes, 1, limits.AXES)
    space, centre = _space(request, axes, factor), per_axis("--centre", request.centre, axes, -1e9) * factor
    time = np.arange(round(space.duration * rate) + 1, dtype=np.float64) / rate
    rig = Rig(model, guesses, centre) if model else None
    share = checks.real("--until", request.until, 0.1, 25) / 100
    ordinary = space.fitted(_multisine(space, time, signals.random_weights(space, random)))
    sensors = _sensors(request, space, rig.regressors(ordinary, 1 / rate)[1] if rig else np.zeros((1, axes)))
    if checks.one_of("shape", request.shape, SHAPES) != "multisine":
        motion = (signals.chirp if request.shape == "chirp" else signals.sine)(space, time)
    elif rig:
        motion = space.fitted(
            _multisine(space, time, optimise(rig, space, sensors, share, random)), grow=False
        )
    else:
        motion = ordinary
    peaks = np.abs(motion).max(axis=1) / factor
    summary: dict[str, Any] = {
        "shape": request.shape,
        "duration": space.duration,
        "band": list(space.band),
        "peaks": dict(zip(("angle", "rate", "acceleration"), peaks.tolist(), strict=True)),
    }
    if rig:
        seconds, result = rehearse(rig, motion, sensors, share, random)
        summary["peaks"]["input"] = np.abs(rig.regressors(motion, 1 / rate)[1]).max(axis=0).tolist()
        percents = {name: percent_open(each) for name, each in result.parameters.items() if guesses.get(name)}
        summary["intervals"] = {name: each if each < inf else None for name, each in percents.items()}
        summary |= {"until": request.until, "seconds_needed": seconds}
    motion[0] += centre
    return Design(motion / factor, summary)


def describe(summary: Mapping[str, Any]) -> str:
    low, high = summary["band"]
    what = "Noise" if summary["shape"] == "noise" else f"A {summary['shape']}"
    lines = [f"{what} of {summary['duration']:g} s, within {low:.3g} to {high:.3g} Hz."]
    lines += [
        f"  peak {name}: {', '.join(f'{x:.4g}' for x in each)}" for name, each in summary["peaks"].items()
    ]
    if "rms" in summary:
        lines.append(f"  RMS: {', '.join(f'{x:.4g}' for x in summary['rms'])}")
        lines.append("Add it to your controller's output, and log it for --reference.")
    if "intervals" in summary:
        lines.append(
            "Expected 95% intervals of --plain after one run, if the rig follows it and the guesses hold:"
        )
        for name, percent in summary["intervals"].items():
            word = "not identified" if percent is None else "negligible"
            lines.append(f"  {name}: ± {percent:.2g}%" if percent else f"  {name}: {word}")
        seconds, goal = summary["seconds_needed"], f"Every parameter within {summary['until']:g}%"
        if seconds is None:
            lines.append(
                f"{goal}: not in {MOST_SECONDS} s. Try: wider limits, fewer terms or a larger --until"
            )
        else:
            again = ", repeating it" if seconds > summary["duration"] + 0.1 else ""
            lines.append(f"{goal}: after about {seconds:.3g} s{again}.")
    return "\n".join(lines)


def _sensors(request: SignalRequest, space: Space, usual_inputs: Array) -> Sensors:
    turns = given_unit(request.unit, "position", "signal").unit == "rad"
    stroke, bits = 2 * pi if turns else 2 * space.limits[0].max(), checks.whole("--bits", request.bits, 0, 32)
    noise = checks.real("--noise", request.noise, 0, 10) * np.sqrt(np.mean(usual_inputs**2, axis=0))
    return Sensors(request.rate, noise, stroke / 2**bits if bits else 0.0)


def _multisine(space: Space, time: Array, weights: Array) -> Array:
    """In pieces, since the tones of a long signal would fill the memory."""
    pieces = np.array_split(time, len(time) // 10_000 + 1)
    return np.concatenate(
        [signals.mixed(signals.tones(space, each, space.hertz), weights) for each in pieces], axis=1
    )


def per_axis(flag: str, values: Sequence[float], axes: int, least: float) -> Array:
    if len(values) not in (1, axes):
        raise InputError(
            f"{flag} takes one value, or one for each of {axes} axes.\nTry: {flag} {values[0]:g}"
        )
    return np.full(axes, [checks.real(flag, value, least, 1e9) for value in values])


def _space(request: SignalRequest, axes: int, factor: float) -> Space:
    bounds = factor * np.array(
        [per_axis(f, each, axes, 1e-9) for f, each in zip(_LIMITS, request.limits, strict=True)]
    )
    rows = round(
        checks.real("--duration", request.duration, 100 / request.rate, MOST_VALUES / axes / request.rate)
        * request.rate
    )
    duration, highest = rows / request.rate, request.rate / LEAST_SAMPLES_PER_CYCLE
    low, high = Space.usual_band(bounds, duration)
    band = request.band or (min(low, highest / 4), min(high, highest))
    if len(band) != 2 or not 1e-6 < band[0] < band[1] <= highest:
        raise InputError(
            f"--band takes LOW,HIGH in Hz, rising, and up to {highest:g} at this rate.\n"
            f"Try: --band {min(low, highest / 4):.2g},{min(high, highest):.2g}"
        )
    return Space(bounds, duration, (float(band[0]), float(band[1])))


def _model(request: SignalRequest) -> tuple[Family, dict[str, float]]:
    name, guesses = str(request.model), {}
    if name.lower().endswith(".rtid"):
        saved = load_model(Path(name))
        settings = replace(saved.settings, shape={}, memory=None)
        found = saved.result().parameters.items()
        guesses = {
            key: each.value for key, each in found if each.value and not each.negligible and not each.fixed
        }
    else:
        settings = models.named(name)
    model = models.family(replace(settings.with_options(request.options), rate=request.rate))
    if not (equations := model.regressor()):
        raise InputError(
            "Only a physical model has parameters to design for.\n"
            "Try: leaving --model out; or for a frequency response, --max-input in place of the limits"
        )
    for key, value in request.guesses.items():
        guesses[checks.one_of("free parameter", key, equations.names)] = checks.real(key, value, -1e12, 1e12)
    if not any(map(guesses.get, equations.names)):
        example = equations.names[0] if equations.names else "NAME"
        raise InputError(
            "Designing for a model needs rough values of its parameters; those left out count as zero.\n"
            f"Try: --guess {example}=1 and so on, or --model FILE.rtid from a first short test"
        )
    return model, guesses
