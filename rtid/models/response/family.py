"""The family of `response`."""

import dataclasses
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rtid import limits
from rtid.errors import InputError
from rtid.kernels import Engine, state
from rtid.kernels.config import ClockConfig, KernelConfig
from rtid.models.family import Description, Doubles, ExportPlan, Family, Findings, Names, Units
from rtid.models.linear import FrequencyData, require_no_position
from rtid.models.loop import LoopPlant
from rtid.models.options import Settings
from rtid.models.response import judging, reading
from rtid.models.response.analysis import Analysis
from rtid.models.response.curve import DRAG, SPRING
from rtid.models.response.estimate import Points
from rtid.models.response.fitting import FEWEST_POINTS, CurveFit
from rtid.models.response.grid import on_common_grid
from rtid.models.response.spectra import Channels
from rtid.results import Mode, Parameter, Response, Result, Score, Verdict, verdicts
from rtid.results.bands import RADIUS_95
from rtid.samples import MOTION, describe_shape

# For each role of an output: the kernel's differences of it, and the integrals from an acceleration to it.
OUTPUTS = {"position": (2, 2), "velocity": (1, 1), "acceleration": (0, 0), "output": (1, None)}
MASS_UNITS = {("N·m", "rad"): "kg·m²", ("N", "m"): "kg"}


@dataclass(frozen=True)
class ResponseConfig(KernelConfig):
    STRUCT, HEADER, KIND = "rtid_response_config", "rtid_response.h", "response"

    outputs: int
    inputs: int
    references: int
    differences: int


class Learned(NamedTuple):
    spectra: Doubles


class Tried(NamedTuple):
    tried_spectra: Doubles


class FrequencyResponse(Family):
    options = ("angles",)
    roles = (*OUTPUTS, "input", "reference")
    target_role = None
    bound_to_rate = True
    has_intervals = True
    predicts_samples = False
    remedy = "the same size of motion as in the first run"

    def __init__(self, settings: Settings) -> None:
        self.settings = settings = self._with_shape(settings, {"position": 1, "input": 1})
        shape, outputs = settings.shape, [role for role in OUTPUTS if role in settings.shape]
        if len(outputs) != 1 or "input" not in shape:
            raise InputError(
                f"response goes from inputs to one kind of output, not {describe_shape(shape)}.\n"
                "Try: --input, and one of --position, --velocity, --acceleration or --output"
            )
        (self._role,) = outputs
        self._channels = channels = Channels(shape[self._role], shape["input"], shape.get("reference", 0))
        if channels.references not in (0, channels.inputs):
            raise InputError(
                f"There are {channels.inputs} of input and {channels.references} of reference.\n"
                "Try: one injected signal for each input, or one axis at a time"
            )
        if sum(channels) > limits.RESPONSE_CHANNELS:
            raise InputError(
                f"response takes {limits.RESPONSE_CHANNELS} channels in all, not {sum(channels)}.\n"
                "Try: a run for each group of outputs"
            )
        if any(not 1 <= axis <= shape.get("position", 0) for axis in settings.angles):
            raise InputError("angles must number the positions, from 1.\nTry: angles=[1]")
        self.targets, self.features = channels.outputs, channels.inputs + channels.references
        self._differences, self._integrals = OUTPUTS[self._role]
        self._latest: Analysis | None = None

    @classmethod
    def choose_roles(cls, named: Collection[str], present: Callable[[str], bool]) -> list[str]:
        usual = next((role for role in MOTION if present(role)), "position")
        outputs = [role for role in OUTPUTS if role in named] or [usual]
        return [*outputs, "input", *["reference"] * ("reference" in named)]

    def outputs(self, names: Names) -> Sequence[str]:
        return names[self._role]

    def clock_config(self) -> ClockConfig:
        return self._clock(self.settings.angles, stepped=self.settings.shape.get("position", 0))

    def model_config(self) -> ResponseConfig:
        return ResponseConfig(*self._channels, self._differences)

    def _analysis(self, sums: Doubles, engine: Engine) -> Analysis:
        return Analysis(sums, self._channels, self._differences, self._integrals, engine.rate or 1.0)

    def _learned(self, engine: Engine) -> Analysis:
        """A fit is slow, and views ask for the same one several times."""
        found, latest = self._analysis(state.read(engine, Learned).spectra, engine), self._latest
        if latest and latest.rate == found.rate and np.array_equal(latest.sums, found.sums):
            return latest
        self._latest = found
        return found

    def _tried(self, engine: Engine) -> Analysis:
        return self._analysis(state.read(engine, Tried).tried_spectra, engine)

    def _responses(self, found: Analysis, names: Names) -> tuple[Response, ...]:
        inputs, outputs = names["input"], self.outputs(names)
        return tuple(_response(each, inputs[i], outputs[o]) for (o, i), each in found.points.items())

    def findings(self, engine: Engine, names: Names) -> Findings:
        found, inputs, outputs = self._learned(engine), names["input"], self.outputs(names)
        responses = self._responses(found, names)
        peaks = [
            (outputs[o], peak)
            for (o, i), fit in zip(found.own_pairs, found.fits, strict=True)
            for peak in (reading.modes(fit) if fit and i not in found.misled else ())
        ]
        modes = tuple(Mode(peak.kind, peak.frequency, peak.damping, output) for output, peak in peaks)
        parameters = dict(self._parameters(found))
        warnings = judging.warnings(found, parameters, [peak for _, peak in peaks], inputs, outputs)
        return Findings(parameters=parameters, warnings=tuple(warnings), modes=modes, responses=responses)

    def _parameters(self, found: Analysis) -> Iterator[tuple[str, Parameter]]:
        """Of each input's own motion."""
        axes = min(self._channels.inputs, self._channels.outputs) if self._integrals is not None else 0
        for axis, fit in enumerate(found.fits[:axes]):
            pair = [Parameter(None, unit=unit, advice=judging.EXCITE) for unit in (None, "s")]
            if fit:
                pair = [reading.inertia(fit), reading.delay(fit, 1 / found.rate)]
            if axis in found.misled:
                doubt = {"identified": False, "negligible": False, "advice": judging.INJECT}
                pair = [dataclasses.replace(each, **doubt) for each in pair]  # type: ignore[arg-type]
            suffix = f"_{axis + 1}" if axes > 1 else ""
            yield from zip((f"inertia{suffix}", f"delay{suffix}"), pair, strict=True)

    def in_units(self, found: Findings, units: Units) -> Findings:
        parameters = dict(found.parameters)
        for name, load, motion in zip(list(parameters)[::2], units["input"], units[self._role], strict=False):
            si = [unit for (a, b), unit in MASS_UNITS.items() if load in (a, "") and motion in (b, "")]
            unit = " or ".join(sorted(si)) or f"{load or '(N or N·m)'}·s²/{motion or '(m or rad)'}"
            parameters[name] = dataclasses.replace(parameters[name], unit=unit)
        return dataclasses.replace(found, parameters=parameters)

    def describe(self, engine: Engine, names: Names) -> Description:
        inputs, outputs, references = names["input"], self.outputs(names), names.get("reference")
        y, u, r = (", ".join(each) for each in (outputs, inputs, references or inputs))
        parameters = [name for name, _ in self._parameters(self._learned(engine))]
        meanings = [
            meaning
            for input, output in zip(inputs, outputs, strict=False)
            for meaning in (
                f"{input} for each unit of the acceleration of {output}, below the first mode",
                f"how long {output} lags behind {input}: dead time, fast lags, and the hold's half period",
            )
        ]
        return Description(
            f"The frequency response from {u} to {y}, averaged over the run. It assumes only that the rig is "
            "linear at this size of motion." + f" {r} is the instrument of a closed loop." * bool(references),
            [f"G(f) = S({y}; {r}) / S({u}; {r})"],
            "S is a cross-spectrum. The modes and the parameters come from a curve that is fitted to G where "
            "the coherence supports it.",
            dict(zip(parameters, meanings, strict=False)),
        )

    def decisive(self, parameters: Mapping[str, Parameter]) -> Mapping[str, Parameter]:
        return {name: each for name, each in parameters.items() if name.startswith("inertia")}

    def errors(self, engine: Engine, names: Names) -> tuple[Score, ...]:
        if not engine.frozen:
            return ()
        tried = self._tried(engine)
        return tuple(judging.scores(self._learned(engine), tried, self.outputs(names)))

    def tried_responses(self, engine: Engine, names: Names) -> tuple[Response, ...]:
        return self._responses(self._tried(engine), names)

    def judge(self, result: Result) -> Result:
        found = [judging.of_responses(result, self.decisive(result.parameters))]
        if any(score.samples for score in result.errors):
            found.append(self.of_scores(result, free_run=False))
        return verdicts.judged(result, *found)

    def of_scores(self, result: Result, free_run: bool) -> Verdict:
        return verdicts.of_scores(result, "over the frequencies that both runs support", self.remedy)

    def loop_plants(self, engine: Engine, names: Names) -> list[LoopPlant]:
        found = self._learned(engine)
        if self._integrals is None:
            return []
        plants = []
        for axis, fit in enumerate(found.fits[: self._channels.inputs]):
            if fit and axis not in found.misled and reading.inertia(fit).identified:
                points = found.points[axis, axis]
                if axis in found.following:  # the others are the controller's, and bound nothing of the rig
                    points = points.where(points.supported)
                channels = names["input"][axis], self.outputs(names)[axis]
                if points.supported.sum() >= FEWEST_POINTS:
                    plants.append(_loop_plant(fit, points, self._integrals, *channels))
        return plants

    def linear_system(self, engine: Engine, names: Names, position: Doubles | None) -> FrequencyData:
        require_no_position(position, self.settings.model)
        found = self.findings(engine, names)
        system = on_common_grid(found.responses, names["input"], self.outputs(names))
        following = [each.message for each in found.warnings if each.kind == "feedback"]
        return dataclasses.replace(system, doubts=[*following, *system.doubts])

    def export_plan(self, frozen: bool, names: Names) -> ExportPlan:
        if frozen:
            raise InputError(
                "A response predicts no samples, so it has no frozen form.\nTry: leaving out --frozen"
            )
        return ExportPlan(predicts=False)


def _response(points: Points, input: str, output: str) -> Response:
    arrays = (
        points.frequency,
        points.value.real,
        points.value.imag,
        points.coherence,
        RADIUS_95 * np.sqrt(points.variance),
        points.supported,
    )
    return Response(input, output, *(tuple(each.tolist()) for each in arrays))


def _loop_plant(fit: CurveFit, points: Points, integrals: int, input: str, position: str) -> LoopPlant:
    curve, bottom = fit.curve, 2 * np.pi * fit.curve.bottom
    inertia = curve.inertia
    to_position = (2j * np.pi * points.frequency) ** (integrals - 2)
    return LoopPlant(
        input,
        position,
        inertia,
        viscous=float(inertia * curve.values[DRAG] * bottom),
        stiffness=float(inertia * curve.values[SPRING] * bottom**2),
        delay=curve.dead_time,
        band=(curve.bottom, curve.top),
        zeros=curve.roots(1),
        poles=curve.roots(-1),
        measured=_response(dataclasses.replace(points, value=points.value * to_position), input, position),
        fitted=lambda frequency: curve.at(frequency) / (2j * np.pi * frequency) ** 2,
        misfit=fit.misfit,
    )
