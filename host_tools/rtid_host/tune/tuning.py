"""From a model to its loops, with one verdict."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

from rtid.errors import InputError
from rtid.models.loop import Loads, LoopPlant
from rtid.online import OnlineModel
from rtid.results import Caution, Result, Verdict, verdicts
from rtid.samples import MOTION
from rtid_host.tune import cautions
from rtid_host.tune.controller import TURN
from rtid_host.tune.loops import LoopUnits, TunedLoop, tune_loop
from rtid_host.tune.plant import UncertainPlant

PHASE_MARGINS = (10.0, 85.0)  # degrees
DRAG_SEEN = 1.0  # of the band's bottom; a response shows the friction if it rules up to there
HOLD_SEEN = 0.6  # of half a period; a shorter delay cannot include the hold
SI = {"kg·m²": LoopUnits("N·m", "rad"), "kg": LoopUnits("N", "m")}  # by the unit of the inertia
MEASURE = "rtid identify SOURCE --model response --input CH --position CH --save FILE.rtid"


@dataclass(frozen=True)
class Tuning:
    result: Result  # of the model
    loops: list[TunedLoop]
    warnings: list[Caution]
    verdict: Verdict

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.result.model,
            "fingerprint": self.result.fingerprint,
            "rate": self.result.stream.rate,
            "loops": [each.to_dict() for each in self.loops],
            "warnings": [asdict(each) for each in self.warnings],
            "verdict": asdict(self.verdict),
        }


def tune_model(model: OnlineModel, phase_margin: float = 45.0, crossover: float | None = None) -> Tuning:
    _check(phase_margin, crossover)
    result, names = model.result(), model.names()
    plants, rate = _usable_plants(model, result), result.stream.rate or 1.0
    role = next(each for each in MOTION if each in names)
    loops, warnings = [], [each for each in result.warnings if each.kind == "feedback"]
    for plant in plants:
        axis, added = names["input"].index(plant.input), 0.0
        if plant.measured:
            plant = replace(plant, loads=_seen_loads(plant))
            delay = result.parameters.get(f"delay_{axis + 1}") or result.parameters["delay"]
            if delay.high is not None and delay.high < HOLD_SEEN / (2 * rate):
                added = 1 / (2 * rate) - (delay.value or 0.0)
                warnings.append(_no_hold(plant, added))
        units = _units(model.units()["input"][axis], model.units()[role][axis], result)
        loops.append(tune_loop(UncertainPlant(plant, rate, added), units, phase_margin, crossover))
    coupled = list(cautions.interactions(loops, result.responses))
    warnings += cautions.of_rigid_model(loops)
    warnings += [each for loop in loops for each in cautions.of_loop(loop)]
    warnings += [*(each for _, each in coupled), *_of_model(model, plants, role)]
    found = [_of_caution(each) for each in warnings if each.kind not in cautions.NOTES]
    found += [replace(_of_caution(each), level="bad") for gain, each in coupled if gain >= 1]
    if result.verdict.level != "good":
        found.append(result.verdict)
        message = f"{result.verdict.summary} {result.verdict.advice or ''}".strip()
        warnings += [Caution("model", message)] * all(each.message != message for each in warnings)
    return Tuning(result, loops, warnings, verdicts.worst(*found, _good(loops)))


def _check(phase_margin: float, crossover: float | None) -> None:
    low, high = PHASE_MARGINS
    if not low <= phase_margin <= high:
        raise InputError(
            f"--phase-margin must be from {low:g} to {high:g} degrees, not {phase_margin:g}.\n"
            "Try: --phase-margin 45"
        )
    if crossover is not None and not 0 < crossover < math.inf:
        raise InputError(
            f"--crossover must be a frequency above 0, not {crossover:g}.\n"
            "Try: leave it out, for the highest that is safe"
        )


def _usable_plants(model: OnlineModel, result: Result) -> list[LoopPlant]:
    names = model.names()
    if "output" in names and result.responses:
        raise InputError(
            "This response goes to --output, which need not be a motion, and tune designs a position loop.\n"
            "Try: identify it with --position, --velocity or --acceleration"
        )
    if not (model.family.has_intervals and any(role in names for role in MOTION)):
        raise InputError(f"tune needs a response or a physical model, not {result.model}.\nTry: {MEASURE}")
    if result.verdict.level == "bad":
        raise _refusal(result.verdict.summary, result.verdict.advice)
    if plants := model.family.loop_plants(model.engine, names):
        return plants
    if fault := next((_of_caution(each) for each in result.warnings if each.kind == "feedback"), None):
        raise _refusal(fault.summary, fault.advice)
    advices = [each.advice for each in model.family.decisive(result.parameters).values() if each.advice]
    raise _refusal("Its inertia is not identified.", next(iter(advices), result.verdict.advice))


def _refusal(cause: str, advice: str | None) -> InputError:
    fix = (advice or "a test that accelerates each axis harder").removeprefix("Try: ")
    return InputError(f"No loop can be tuned on this model. {cause}\nTry: {fix}")


def _units(load: str, motion: str, result: Result) -> LoopUnits:
    """A channel without a unit is in SI, as for the model's parameters."""
    stated = {each.unit for each in result.parameters.values()}
    fitting = [pair for pair in SI.values() if load in (pair.input, "") and motion in (pair.position, "")]
    fitting = [pair for mass, pair in SI.items() if pair in fitting and mass in stated] or fitting
    return fitting[0] if len(fitting) == 1 else LoopUnits(load or "(N or N·m)", motion or "(m or rad)")


def _seen_loads(plant: LoopPlant) -> Loads:
    """A response tells no friction from another, and shows only what rules within its band."""
    speed = TURN * DRAG_SEEN * plant.band[0]
    return Loads(
        viscous=plant.viscous if plant.viscous > plant.inertia * speed else None,
        stiffness=plant.stiffness if abs(plant.stiffness) > plant.inertia * speed**2 else None,
    )


def _no_hold(plant: LoopPlant, added: float) -> Caution:
    return Caution(
        "no-hold",
        f"{plant.position} lags {plant.input} by less than any sampled loop does, so {1e3 * added:.2g} ms "
        "are added for the hold, and the drive's delay is unknown. Try: logging the command as the input",
    )


def _of_model(model: OnlineModel, plants: list[LoopPlant], role: str) -> Iterator[Caution]:
    names = model.names()
    if left := [each for each in names["input"] if each not in [plant.input for plant in plants]]:
        yield Caution(
            "untuned",
            f"There is no loop for {', '.join(left)}, whose inertia is not identified. "
            "Try: a test that accelerates each axis",
        )
    if role != "position":
        yield Caution(
            "integrated",
            f"The model is of the {role}, and the loop is of the position. Its margins hold if its "
            f"sensor lags no more than that of {', '.join(names[role])}.",
        )


def _of_caution(caution: Caution) -> Verdict:
    summary, _, fix = caution.message.partition(" Try: ")
    if not fix:
        first, stop, rest = summary.partition(". ")
        return Verdict("caution", first + stop.strip(), rest or None)
    return Verdict("caution", summary, f"Try: {fix}")


def _good(loops: list[TunedLoop]) -> Verdict:
    each = [
        f"{loop.plant.given.position} crosses over at {loop.crossover:.3g} Hz with a phase margin of "
        f"{loop.margins.worst.phase_margin:.0f}°"
        for loop in loops
    ]
    return Verdict("good", f"On the measured response, {', and '.join(each)}.")
