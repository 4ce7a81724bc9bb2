"""Tunes one axis, and states the result."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rtid.errors import InputError
from rtid.models.family import Doubles
from rtid.models.loop import Complexes
from rtid_host.tune.controller import Controller
from rtid_host.tune.margins import Margins, margins
from rtid_host.tune.plant import UNSEEN_PEAK, UncertainPlant
from rtid_host.tune.search import PEAK, search, supported_crossovers

STEP_CYCLES = 128  # of the crossover, after which a step has died away
MOST_SAMPLES = 2**21
SETTLED = 0.02


class LoopUnits(NamedTuple):
    input: str
    position: str

    def of(self, seconds: str = "") -> str:
        """Of an input per position, with such as "·s" behind the input."""
        return f"{self.input}{seconds}/{self.position}"

    @property
    def gains(self) -> dict[str, str]:
        return {"kp": self.of(), "ki": f"{self.input}/({self.position}·s)", "kd": self.of("·s")}


class StepResponse(NamedTuple):
    time: Doubles
    position: Doubles

    @property
    def overshoot(self) -> float:
        return max(float(self.position.max()) - 1, 0.0)

    @property
    def settling_time(self) -> float | None:
        last = np.flatnonzero(abs(self.position - 1) > SETTLED)[-1] + 1
        return float(self.time[last]) if last < len(self.time) else None


class FeedforwardGain(NamedTuple):
    name: str
    alias: str | None  # as motor controllers name it
    value: float | None
    unit: str


@dataclass(frozen=True)
class TunedLoop:
    plant: UncertainPlant
    controller: Controller
    units: LoopUnits
    margins: Margins
    least_phase_margin: float  # on any of the plants that it may be
    step: StepResponse

    @property
    def name(self) -> str:
        return f"{self.plant.given.input} to {self.plant.given.position}"

    @property
    def crossover(self) -> float:
        return self.margins.crossings[0].frequency

    def at(self, frequency: Doubles) -> Complexes:
        return self.controller.at(frequency) * self.plant.at(frequency)

    @property
    def safe_above(self) -> float:
        """The frequency beyond which a resonance that the model lacks does no harm."""
        frequency = self.plant.grid.frequency
        return float(frequency[abs(self.at(frequency)) * UNSEEN_PEAK > 1][-1])

    @property
    def feedforward(self) -> list[FeedforwardGain]:
        loads, units = self.plant.given.loads, self.units
        return [
            FeedforwardGain("inertia", "kA", self.plant.given.inertia, units.of("·s²")),
            FeedforwardGain("viscous", "kV", loads.viscous, units.of("·s")),
            FeedforwardGain("coulomb", "kS", loads.coulomb, units.input),
            FeedforwardGain("gravity", "kG", loads.gravity, units.input),
            FeedforwardGain("gravity_angle", None, loads.gravity_angle, "rad"),
            FeedforwardGain("stiffness", None, loads.stiffness, units.of()),
            FeedforwardGain("offset", None, loads.offset, units.input),
        ]

    def to_dict(self) -> dict[str, Any]:
        controller, found = self.controller, self.margins
        numerator, denominator = controller.polynomials()
        named = [(name, each) for each in self.feedforward for name in (each.name, each.alias) if name]
        return {
            "input": self.plant.given.input,
            "position": self.plant.given.position,
            **{name: getattr(controller, name) for name in ("kp", "ki", "kd", "filter")},
            "notches": [each._asdict() for each in controller.notches],
            "crossover": self.crossover,
            "phase_margin": found.worst.phase_margin,
            "gain_margin": found.gain_margin,
            "lower_gain_margin": found.lower_gain_margin,
            "sensitivity_peak": found.sensitivity_peak,
            "crossings": [each._asdict() for each in found.crossings],
            "least_phase_margin": self.least_phase_margin,
            "overshoot": self.step.overshoot,
            "settling_time": self.step.settling_time,
            "numerator": numerator.tolist(),
            "denominator": denominator.tolist(),
            "delta_sections": [each._asdict() for each in controller.sections()],
            "feedforward": {name: each.value for name, each in named},
            "units": self.units.gains | {name: each.unit for name, each in named},
        }


def tune_loop(
    plant: UncertainPlant, units: LoopUnits, phase_margin: float, crossover: float | None
) -> TunedLoop:
    controller, grid = _controller(plant, phase_margin, crossover), plant.grid
    found = [margins(grid.frequency, loop) for loop in controller.at(grid.frequency) * grid.responses]
    least = min(each.worst.phase_margin for each in found)
    step = _step(plant, controller, found[0].crossings[0].frequency)
    return TunedLoop(plant, controller, units, found[0], least, step)


def _controller(plant: UncertainPlant, phase_margin: float, crossover: float | None) -> Controller:
    lowest, highest = supported_crossovers(plant)
    supported = crossover is not None and lowest <= crossover <= highest
    if supported and (found := search(plant, phase_margin, crossover)):
        return found.controller
    name = plant.given.position
    limits = f"a phase margin of {phase_margin:g}° and a sensitivity peak of {PEAK:g}"
    if not (best := search(plant, phase_margin)):
        unstable = any(each.stiffness < 0 for each in (plant.form, *plant.given.others))
        falls = " It can fall away by itself, so it needs a fast loop." * unstable
        raise InputError(
            f"No PID was found that gives {name} {limits}, on data that reaches {plant.top:.3g} Hz.{falls}\n"
            "Try: a lower --phase-margin, or a longer test over a wider band"
        )
    if crossover is None:
        return best.controller
    if supported and (found := search(plant, phase_margin, crossover, best)):
        return found.controller
    if crossover > highest:
        cause = f"is above what the data supports, which reaches {plant.top:.3g} Hz"
        cause += f" at {plant.rate:g} samples a second"
    elif crossover < lowest:
        cause = f"is too far below the data, which reaches {plant.top:.3g} Hz"
    else:
        cause = f"cannot keep {limits} on every plant that the data allows"
    safe = f"{_rounded_down(best.crossover):g}"
    raise InputError(
        f"A crossover of {crossover:g} Hz for {name} {cause}. The highest that is safe is {safe} Hz.\n"
        f"Try: --crossover {safe}"
        + ", or a sweep to higher frequencies, with --model response"
        * (crossover > highest)
    )


def _rounded_down(value: float) -> float:
    """To three digits."""
    unit = 10.0 ** (math.floor(math.log10(value)) - 2)
    return math.floor(value / unit) * unit


def _step(plant: UncertainPlant, controller: Controller, crossover: float) -> StepResponse:
    """From the closed loop's frequency response, so that it rests on the same plant as the margins."""
    count = min(2 ** math.ceil(math.log2(STEP_CYCLES * plant.rate / crossover)), MOST_SAMPLES)
    frequency: Doubles = np.linspace(0, plant.rate / 2, count // 2 + 1)[1:]
    loop = controller.at(frequency) * plant.at(frequency)
    pulse = np.fft.irfft(np.append(1, loop / (1 + loop)))
    return StepResponse(np.arange(count // 2) / plant.rate, np.cumsum(pulse)[: count // 2])
