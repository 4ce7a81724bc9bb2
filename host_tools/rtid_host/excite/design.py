"""From what the user asks for to a signal, and what it is expected to reveal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import inf, pi
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from rtid import checks, limits, models
from rtid.errors import InputError
from rtid.loading import load_model
from rtid.models.family import Family
from rtid.results import verdicts
from rtid.results.display import few
from rtid.results.intervals import percent_open
from rtid_host.config.conversions import given_unit
from rtid_host.excite import joint_limits, signals
from rtid_host.excite.information import (
    MOST_SECONDS,
    MOST_SECONDS_OF_MECHANISM,
    Rig,
    Sensors,
    optimise,
    rehearse,
)
from rtid_host.excite.many_tones import optimise_many
from rtid_host.excite.signals import Array, Space

SHAPES = ("multisine", "chirp", "sine")
MOST_LISTED, WIDEST_LISTED = 20, 5  # parameters
MOST_VALUES = 2_000_000
LEAST_SAMPLES_PER_CYCLE = 10
_LIMITS = ("--max-angle", "--max-rate", "--max-acceleration")


@dataclass(frozen=True, kw_only=True)
class Waveform:
    """What is asked of a motion and of an injected signal alike."""

    axes: int | None = None
    shape: str = "multisine"
    band: Sequence[float] | None = None
    duration: float = 20.0
    rate: float = 1000.0
    seed: int = 0


@dataclass(frozen=True)
class SignalRequest(Waveform):
    limits: Sequence[Sequence[float]]  # angle, rate and acceleration; each for all axes, per axis or empty
    centre: Sequence[float] = ()
    unit: str = "rad"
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
    unit = given_unit(request.unit, "position", "signal")
    rate = checks.real("--rate", request.rate, 1e-3, 1e6)
    model, guesses, trusted = _model(request) if request.model else (None, {}, False)
    joints = linkage.joints if model and (linkage := model.linkage()) else ()
    if not joints and (missing := [f for f, each in zip(_LIMITS, request.limits, strict=True) if not each]):
        raise InputError(
            f"A motion needs {', '.join(missing)}.\n"
            "Try: --max-angle 0.5 --max-rate 2 --max-acceleration 20; or for a torque, --max-input 1"
        )
    if not model and (request.guesses or request.options):
        raise InputError("Parameters and groups need a model.\nTry: --model gimbal")
    axes = model.targets if model else request.axes or max(map(len, (*request.limits, request.centre)))
    checks.whole("--axes", axes, 1, limits.AXES)
    # The unit is for the joints of its kind, and the others are in SI.
    turns = np.array([not each.slides for each in joints] or [unit.unit == "rad"] * axes)
    factor = np.where(turns == (unit.unit == "rad"), unit.factor, 1.0)
    centre = per_axis("--centre", request.centre or (0.0,), axes, -1e9) * factor
    bounds = factor * [
        per_axis(flag, each, axes, 1e-9) if each else np.full(axes, np.nan)
        for flag, each in zip(_LIMITS, request.limits, strict=True)
    ]
    if joints:
        centre = centre if request.centre else joint_limits.centre_of(joints)
        bounds = joint_limits.bounds(joints, centre, bounds)
    space = _space(request, bounds)
    time = np.arange(round(space.duration * rate) + 1, dtype=np.float64) / rate
    rig = Rig(model, guesses, centre) if model else None
    share = checks.real("--until", request.until, 0.1, 25) / 100
    weights = signals.random_weights(space, random)
    ordinary = space.fitted(_multisine(space, time, weights))
    sensors = _sensors(request, space, turns, rig.inputs(ordinary, 1 / rate) if rig else np.zeros((1, axes)))
    if checks.one_of("shape", request.shape, SHAPES) != "multisine":
        motion = (signals.chirp if request.shape == "chirp" else signals.sine)(space, time)
    elif rig and joints:
        loads = np.sqrt(np.mean(rig.inputs(ordinary, 1 / rate) ** 2, axis=0))
        weights = optimise_many(rig, space, loads, share, weights)
        motion = space.fitted(_multisine(space, time, weights), grow=False)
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
    if rig and trusted:
        longest = MOST_SECONDS_OF_MECHANISM if joints else MOST_SECONDS
        seconds, result = rehearse(rig, motion, sensors, share, random, longest)
        summary["peaks"]["input"] = np.abs(rig.inputs(motion, 1 / rate)).max(axis=0).tolist()
        percents = {
            name: percent_open(each)
            for name, each in result.parameters.items()
            if joints or guesses.get(name)
        }
        summary["intervals"] = {name: each if each < inf else None for name, each in percents.items()}
        summary |= {"until": request.until, "seconds_needed": seconds}
        if joints:
            # Warnings about the rig would only be about the guesses.
            verdict = verdicts.of_parameters(result, rig.model.decisive(result.parameters))
            summary["verdict"] = {"level": verdict.level, "summary": verdict.summary}
    if joints:
        needed = zip(joints, summary["peaks"].get("input", ()), strict=False)
        summary["centre"] = (centre / factor).tolist()
        summary["over_effort"] = [
            at for at, (each, peak) in enumerate(needed, 1) if peak > (each.effort or inf)
        ]
    motion[0] += centre
    return Design(motion / factor, summary)


def describe(summary: Mapping[str, Any]) -> str:
    low, high = summary["band"]
    what = "Noise" if summary["shape"] == "noise" else f"A {summary['shape']}"
    lines = [f"{what} of {summary['duration']:g} s, within {low:.3g} to {high:.3g} Hz."]
    lines += [
        f"  peak {name}: {', '.join(f'{x:.4g}' for x in each)}" for name, each in summary["peaks"].items()
    ]
    if "centre" in summary:
        lines.append(f"  centre: {', '.join(f'{x:.4g}' for x in summary['centre'])}")
        lines.append(
            "It keeps to each joint's limits, but knows nothing of collisions: check it before it runs."
        )
        if over := summary["over_effort"]:
            lines.append(
                f"It needs more than the URDF's effort at joint {', '.join(map(str, over))}. "
                "Try: a lower --max-acceleration or --max-rate"
            )
        if "intervals" not in summary:
            lines.append(
                "The URDF has no inertial values, so the inputs that this motion needs are not known."
            )
    if "rms" in summary:
        lines.append(f"  RMS: {', '.join(f'{x:.4g}' for x in summary['rms'])}")
        lines.append("Add it to your controller's output, and log it for --reference.")
    if "intervals" in summary:
        lines.append(
            "Expected 95% intervals of --plain after one run, if the rig follows it and the guesses hold:"
        )
        lines += _intervals(summary["intervals"])
        if verdict := summary.get("verdict"):
            lines.append(f"Expected verdict: {verdict['level']}. {verdict['summary']}")
        longest = MOST_SECONDS_OF_MECHANISM if verdict else MOST_SECONDS
        seconds, goal = summary["seconds_needed"], f"Every parameter within {summary['until']:g}%"
        if seconds is None:
            advice = " Try: wider limits, fewer terms or a larger --until"
            lines.append(
                f"{goal}: not in {longest} s." + advice * (not verdict or verdict["level"] != "good")
            )
        else:
            again = ", repeating it" if seconds > summary["duration"] + 0.1 else ""
            lines.append(f"{goal}: after about {seconds:.3g} s{again}.")
    return "\n".join(lines)


def _intervals(percents: Mapping[str, float | None]) -> list[str]:
    """Of many, only the widest are named."""

    def line(name: str) -> str:
        word = "not identified" if percents[name] is None else "negligible"
        return f"  {name}: ± {percents[name]:.2g}%" if percents[name] else f"  {name}: {word}"

    if len(percents) <= MOST_LISTED:
        return [*map(line, percents)]
    known = {name: each for name, each in percents.items() if each}
    unknown = [name for name, each in percents.items() if each is None]
    negligible = len(percents) - len(known) - len(unknown)
    return [
        f"  {len(known)} parameters identified and {negligible} negligible, of {len(percents)}. The widest:",
        *map(line, sorted(known, key=known.__getitem__, reverse=True)[:WIDEST_LISTED]),
        *[f"  not identified: {few(unknown)}"] * bool(unknown),
    ]


def _sensors(request: SignalRequest, space: Space, turns: NDArray[np.bool_], usual_inputs: Array) -> Sensors:
    stroke = np.where(turns, 2 * pi, 2 * space.limits[0].max(where=~turns, initial=0))
    bits = checks.whole("--bits", request.bits, 0, 32)
    noise = checks.real("--noise", request.noise, 0, 10) * np.sqrt(np.mean(usual_inputs**2, axis=0))
    return Sensors(request.rate, noise, stroke / 2**bits * bool(bits))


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


def _space(request: SignalRequest, bounds: Array) -> Space:
    axes = bounds.shape[1]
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


def _model(request: SignalRequest) -> tuple[Family, dict[str, float], bool]:
    """With rough values of its parameters, and whether those are of the rig or only made up."""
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
    trusted = True
    if (linkage := model.linkage()) and not guesses:
        trusted, guesses = linkage.has_inertias, linkage.rough_values()
    for key, value in request.guesses.items():
        guesses[checks.one_of("free parameter", key, equations.names)] = checks.real(key, value, -1e12, 1e12)
    if not any(map(guesses.get, equations.names)):
        example = equations.names[0] if equations.names else "NAME"
        raise InputError(
            "Designing for a model needs rough values of its parameters; those left out count as zero.\n"
            f"Try: --guess {example}=1 and so on, or --model FILE.rtid from a first short test"
        )
    return model, guesses, trusted
