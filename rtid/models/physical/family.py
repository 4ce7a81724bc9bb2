"""The models that are term tables: least squares on an equation of motion."""

import dataclasses
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from rtid import checks
from rtid._core.constants import Trait
from rtid._core.physical import estimates, friction
from rtid.errors import InputError
from rtid.kernels import Engine, state
from rtid.kernels.config import ClockConfig
from rtid.kernels.feedforward import Feedforward
from rtid.models.family import (
    Description,
    Doubles,
    ExportPlan,
    Family,
    Findings,
    FrictionCurve,
    Lighter,
    Names,
    Scratch,
    Units,
)
from rtid.models.linear import Linearisation
from rtid.models.loop import LoopPlant
from rtid.models.model_file import ModelFile
from rtid.models.options import Settings
from rtid.models.physical import changes, diagnosis, effects, passive, probes, tables, wording
from rtid.models.physical.equations import Equations
from rtid.models.physical.kernel import (
    Effects,
    Frozen,
    PhysicalConfig,
    Prior,
    effects_of,
    prior_of,
    traits_of,
)
from rtid.models.physical.linearising import linearised
from rtid.models.physical.loop_plants import loop_plants
from rtid.models.physical.summary import Correction, Summary, of_first_release
from rtid.models.physical.term_table import Term
from rtid.models.physical.units import following
from rtid.models.physical.urdf import relevance
from rtid.models.physical.urdf import wording as urdf_wording
from rtid.models.physical.urdf.linkage import UrdfLinkage
from rtid.results import Caution, Joint, Parameter, Result, Score, verdicts
from rtid.results.joints import counted
from rtid.samples import MOTION

USUAL_BANDWIDTH = 5.0  # Hz, where no data has chosen one
CURVE_POINTS = 120  # each way, on a friction curve
MOST_CHANGES = 3  # of a mechanism's parameters, that a verdict spells out


class _Inherited(NamedTuple):
    """A migrated model's own words, which stand until it has learned from new samples."""

    parameters: Mapping[str, Parameter]
    summary: Summary


class Physical(Family):
    options = ("angles", "bandwidth", "with_groups", "without_groups", "fixed", "memory", "plain", "passive")
    roles = ("position", "velocity", "input")
    derived_roles = MOTION
    target_role = "input"
    has_intervals = True
    remedy = "a model with more terms"

    def __init__(self, settings: Settings) -> None:
        self._table, self._mechanism = tables.table_of(settings), tables.mechanism_of(settings)
        self._axes = axes = self._table.axes
        self._passive = [axis - 1 for axis in self.passive(settings)]
        self.targets = inputs = axes - len(self._passive)
        self.settings = settings = self._with_shape(settings, {"position": axes, "input": inputs})
        self._joints = joints = self.joints(settings)
        if settings.shape not in ({"position": axes, "input": inputs}, {"velocity": axes, "input": inputs}):
            raise InputError(
                f"{settings.model} takes {inputs} of input and {axes} of either position or velocity."
                f"{f' {counted(joints)}' * bool(joints)}\n"
                "Try: position and input; it derives the velocity itself"
            )
        self._stated = self._table.select(settings.with_groups, settings.without_groups)
        for name in settings.fixed:
            checks.one_of("parameter", name, [term.name for term in self._stated])
        split = passive.split(axes, tuple(self._stated), tuple(self._passive))
        self._terms, self._fixed = split.terms, settings.fixed | split.pivots
        for axis in settings.angles:
            checks.whole("Each of angles", axis, 1, axes)
            if joints and joints[axis - 1].slides:
                raise InputError(f"Joint {axis} slides, so it has no angle.\nTry: leaving it out of angles")
        self._from_velocity = "velocity" in settings.shape
        for term in self._terms if self._from_velocity else ():
            if any(signal.name == "q" for signal in term.signals):
                raise InputError(
                    f'The term "{term.name}" needs a position, and only velocities are given.\n'
                    "Try: --position, or a model without that term"
                )
        self._equations = tables.compiled(axes, tuple(self._terms), tuple(self._fixed.items()))
        self._free = self._equations.free
        self._inherited: _Inherited | None = None

    @classmethod
    def axes(cls, settings: Settings) -> int:
        return tables.table_of(settings).axes

    @classmethod
    def passive(cls, settings: Settings) -> Sequence[int]:
        axes = cls.axes(settings)
        found = sorted({checks.whole("Each of --passive", axis, 1, axes) for axis in settings.passive})
        if len(found) == axes:
            raise InputError(
                "With every joint passive, nothing gives the masses' size.\nTry: fewer in --passive"
            )
        return found

    @classmethod
    def joints(cls, settings: Settings) -> Sequence[Joint]:
        if not (mechanism := tables.mechanism_of(settings)):
            return ()
        terms = mechanism.table.select(settings.with_groups, settings.without_groups)
        return [
            Joint(
                body.joint,
                body.slides,
                number in settings.passive,
                tuple(term.name for term in terms if urdf_wording.joint_of(term.name) == number),
            )
            for number, body in enumerate(mechanism.bodies, 1)
        ]

    def _by_axis(self, values: Names, passive: str = "the load on the passive joint {0}") -> Names:
        """With an input for every axis, as the kernel has them."""
        motions, inputs = values.get("position") or values["velocity"], list(values["input"])
        for axis in self._passive:
            inputs.insert(axis, passive.format(motions[axis]))
        return {**values, "input": inputs}

    def kernel_channels(self, names: Names) -> Sequence[str]:
        return super().kernel_channels(self._by_axis(names))

    @classmethod
    def choose_roles(cls, named: Collection[str], present: Callable[[str], bool]) -> list[str]:
        only_velocity = "velocity" in named or (present("velocity") and not present("position"))
        return ["velocity" if only_velocity and "position" not in named else "position", "input"]

    def clock_config(self) -> ClockConfig:
        if self._from_velocity:
            return self._clock()
        return self._clock((*self._table.angles, *self.settings.angles), stepped=self._axes)

    def model_config(self) -> PhysicalConfig:
        settings = self.settings
        masks = probes.wanted(self._axes, tuple(self._terms), self._from_velocity)
        return PhysicalConfig(
            axes=self._axes,
            parameters=len(self._free),
            from_velocity=self._from_velocity,
            knows_inertia=any(term.inertial and settings.fixed.get(term.name) for term in self._terms),
            bandwidth=settings.bandwidth or 0.0,
            memory=settings.memory or 0.0,
            program=self._equations.program,
            layout=self._equations.layout,
            traits=[traits_of(term) for term in self._free],
            plain=settings.plain,
            probes=[
                word
                for axis, mask in enumerate(masks)
                for word in (mask, any(self._fixed.get(t.name) and axis in t.axes for t in self._terms))
            ],
            passive=sum(1 << axis for axis in self._passive),
            coupled=self._mechanism is not None,
            lively=relevance.lively(self._mechanism, self._free) if self._mechanism else (),
        )

    def regressor(self) -> Equations:
        if self._passive:
            raise InputError("A passive joint cannot follow a planned motion.\nTry: leaving out --model")
        return self._equations

    def linkage(self) -> UrdfLinkage | None:
        found = self._mechanism
        return UrdfLinkage(found, self.settings, self._stated, self._equations) if found else None

    def feedforward(self, engine: Engine, names: Names, copy: Callable[[], Engine]) -> Feedforward:
        found = self.findings(engine, names).parameters
        values = [each.value for each in estimates(engine).parameters]
        if self.is_partly_known(self._stated_parameters(found)):  # its undecided estimates may have any size
            self.freeze(twin := copy())
            values = state.read(twin, Frozen).frozen_values[: len(self._free)].tolist()
        doubted = [term.name for term in self._free if not (found[term.name].identified or term.ratio)]
        return Feedforward(self._equations.feedforward(self._passive), values, doubted)

    def linear_system(self, engine: Engine, names: Names, position: Doubles | None) -> Linearisation:
        found = self._stated_parameters(self.findings(engine, names).parameters)
        return linearised(self._stated, found, names, position, self._passive)

    def findings(self, engine: Engine, names: Names) -> Findings:
        if stored := self._standing(engine):
            message = "These estimates were stored by another release. Try: identify the rig again"
            bandwidth, residual = stored.summary.bandwidth, stored.summary.residual
            notes = (*diagnosis.impossible(self._free, stored.parameters), Caution("stored", message))
            named = stored.summary.correction.effects if stored.summary.correction else ()
            return Findings(bandwidth, stored.parameters, (), residual, notes, named)
        found, names = estimates(engine), self._by_axis(names)
        pairs = zip(found.parameters, found.plain, strict=True)
        by_name = dict(zip(self._equations.names, pairs, strict=True))
        moved = [fit.rows > 0 for fit in found.axes]
        parameters = {
            term.name: diagnosis.parameter(term, *by_name[term.name], moved, self._joints)
            if term.name in by_name
            else diagnosis.fixed_parameter(term, self._fixed[term.name])
            for term in self._terms
        }
        helped = (
            set(diagnosis.helped_by_friction(engine, found, self._free)) - set(self._passive)
            if self._joints
            else None
        )
        warnings = diagnosis.warnings(
            self.settings, self._table, self._free, parameters, found, names, helped=helped
        )
        residuals = [fit.residual for fit in found.axes if fit.rows > 0]
        bandwidth = found.bandwidth if residuals or self.settings.bandwidth else None
        unused = diagnosis.unused_groups(self.settings, self._table)
        named = tuple(effects.described(found.effects, names["input"], unused, of_urdf=bool(self._joints)))
        return Findings(bandwidth, parameters, (), max(residuals, default=None), tuple(warnings), named)

    def _stated_parameters(self, fitted: Mapping[str, Parameter]) -> dict[str, Parameter]:
        """From those of the kernel's terms."""
        fixed = {
            t.name: diagnosis.fixed_parameter(t, self._fixed[t.name])
            for t in self._stated
            if t.name in self._fixed
        }
        found = passive.combined(self._stated, self._passive, fixed | dict(fitted))
        return {
            t.name: dataclasses.replace(found[t.name], unit=t.unit, nominal=t.nominal) for t in self._stated
        }

    def in_units(self, found: Findings, units: Units) -> Findings:
        stated, units = self._stated_parameters(found.parameters), self._by_axis(units, "")
        restated = {
            term.name: following(term, stated[term.name], units, self._passive) for term in self._stated
        }
        return dataclasses.replace(found, parameters=restated)

    def describe(self, engine: Engine, names: Names) -> Description:
        if self._mechanism:
            return urdf_wording.describe(self._mechanism, self._stated, names)
        return wording.describe(self.settings.model, self._stated, self._by_axis(names, "0"))

    def friction_curves(self, engine: Engine, names: Names) -> list[FrictionCurve]:
        motions, curves = names.get("position") or names["velocity"], []
        for axis, found in enumerate(estimates(engine).effects):
            if found.level >= 0 and axis not in self._passive:
                forwards = np.linspace(0, 1, CURVE_POINTS + 1)[1:] ** 2 * found.top_speed
                speeds = np.concatenate([-forwards[::-1], forwards])
                values, halves = friction(engine, axis, found.level, speeds.astype(np.float32)).T.astype(
                    float
                )
                curves.append(
                    FrictionCurve(
                        (motions[axis], self._by_axis(names)["input"][axis]), speeds, values, halves
                    )
                )
        return curves

    @property
    def _sought(self) -> list[Term]:
        return [term for term in self._stated if not (term.nuisance or term.name in self._fixed)]

    @property
    def _nominal(self) -> list[float]:
        """The free parameters as the model's file states them, if it does."""
        stated = any(term.nominal for term in self._free)
        return [term.nominal or 0.0 for term in self._free] if stated else []

    def errors(self, engine: Engine, names: Names) -> tuple[Score, ...]:
        found = super().errors(engine, names)
        baseline = state.read(engine, Frozen).frozen_values[len(self._free) :] if self._nominal else None
        if baseline is None or not np.array_equal(
            baseline[: len(self._free)], np.array(self._nominal, np.float32)
        ):
            return found
        return tuple(dataclasses.replace(each, linear=None, nominal=each.linear) for each in found)

    def loop_plants(self, engine: Engine, names: Names) -> list[LoopPlant]:
        if self._passive:
            raise InputError(
                "A loop around one axis does not allow for a passive joint.\n"
                "Try: to_control(), for a state feedback"
            )
        return list(loop_plants(self._equations, self._terms, self.findings(engine, names), engine, names))

    def decisive(self, parameters: Mapping[str, Parameter]) -> Mapping[str, Parameter]:
        wanted = {term.name: parameters[term.name] for term in self._sought}
        if self._mechanism and wanted:
            matter = relevance.decisive(self._mechanism, self._stated, parameters)
            wanted = {name: each for name, each in wanted.items() if name in matter} or wanted
        return wanted or parameters

    def is_partly_known(self, parameters: Mapping[str, Parameter]) -> bool:
        return bool(self._mechanism) and not all(p.identified for p in self.decisive(parameters).values())

    def judge(self, result: Result) -> Result:
        verdict = verdicts.of_parameters(result, self.decisive(result.parameters))
        found = [diagnosis.with_disagreement(verdict, result, self._sought) if self._mechanism else verdict]
        if any(score.samples for score in result.errors):
            found.append(verdicts.of_scores(result, "since it was frozen", self.remedy))
        return verdicts.judged(result, *found)

    def freeze(self, engine: Engine) -> None:
        engine.freeze(True)
        if stored := self._standing(engine):
            values = [stored.parameters[term.name].value or 0.0 for term in self._free]
            if correction := stored.summary.correction:
                values = correction.values
                if not self.settings.plain:
                    state.write(engine, effects_of(correction))
            state.write(
                engine, Frozen(np.array(values + stored.summary.linear + stored.summary.accelerations))
            )
            engine.healthy = stored.summary.healthy

    def for_validation(self, trained: Engine) -> Settings:
        return replace(self.settings, bandwidth=estimates(trained, probed=False).bandwidth)

    def transplant(self, trained: Engine, fresh: Engine, free_run: bool) -> None:
        self.freeze(trained)
        fresh.freeze(True)
        values, count = state.read(trained, Frozen).frozen_values.copy(), len(self._free)
        if nominal := self._nominal:  # the kernel has one baseline beside the trivial one
            values[count : 2 * count] = nominal
        state.write(fresh, Frozen(values), state.read(trained, Effects))
        fresh.healthy = trained.healthy

    def changes(self, before: Result, after: Result) -> list[str]:
        found = changes.between(before, after, [term.name for term in self._sought])
        if self._mechanism and len(found) > MOST_CHANGES + 1:
            return [*found[:MOST_CHANGES], f"{len(found) - MOST_CHANGES} more parameters changed"]
        return found

    def summary(self, found: Findings, copy: Callable[[], Engine]) -> Summary:
        twin, count = copy(), len(self._free)
        self.freeze(twin)
        values = state.read(twin, Frozen).frozen_values.tolist()
        fields = (each.tolist() for each in state.read(twin, Effects))
        correction = None if self.settings.plain else Correction(found.effects, values[:count], *fields)
        linear, accelerations = values[count : 2 * count], values[2 * count :]
        return Summary(found.bandwidth, found.residual, linear, accelerations, twin.healthy, correction)

    @classmethod
    def migrated(cls, settings: Settings, content: ModelFile) -> tuple[Settings, ModelFile]:
        """The estimates hold only in the band that they came from, so that one becomes the bandwidth.

        A model that was learned without probes stays plain.
        """
        settings = replace(settings, plain=not (content.summary or {}).get("correction"))
        if content.summary is None and settings.rate:
            family = cls(settings)
            linear = [bool(traits_of(term) & Trait.LINEAR) for term in family._free]
            with suppress(ValueError, LookupError, msgspec.DecodeError), np.errstate(all="ignore"):
                fields, rate = content.continuation_fields(), settings.rate
                summary = of_first_release(fields, family._equations, linear, rate, settings.bandwidth)
                content = replace(content, summary=msgspec.to_builtins(summary))
        if settings.bandwidth or not settings.rate:
            return settings, content
        if content.summary is None:
            return replace(settings, bandwidth=USUAL_BANDWIDTH), content
        return replace(settings, bandwidth=msgspec.convert(content.summary, Summary).bandwidth), content

    def take_in(self, engine: Engine, content: ModelFile, restarted: bool) -> str:
        parameters = msgspec.convert(content.parameters, dict[str, Parameter])
        if restarted and self._free:
            state.write(engine, Prior(np.transpose([prior_of(parameters.get(t.name)) for t in self._free])))
        if content.summary is not None:
            summary = msgspec.convert(content.summary, Summary)
            sizes = len(summary.linear), len(summary.accelerations), len(summary.healthy)
            if sizes != (len(self._free), self._axes, self.targets):
                raise ValueError("its summary does not fit its model")
            if list(parameters) != [term.name for term in self._terms]:
                raise ValueError("its parameters do not fit its model")
            if correction := summary.correction:
                lengths = [len(each) for each in (correction.values, *effects_of(correction))]
                if lengths != [len(self._free), *map(len, state.read(engine, Effects))]:
                    raise ValueError("its effects do not fit its model")
            self._inherited = _Inherited(parameters, summary) if summary.residual is not None else None
        plain = "It stays --plain; identify the rig afresh to allow for its flaws. " * self.settings.plain
        if not self.settings.bandwidth:
            return plain.strip()
        chosen = "stays at" if content.summary else "was not readable, so scores may differ: it is now"
        return f"{plain}Its bandwidth {chosen} {self.settings.bandwidth:.3g} Hz."

    def _standing(self, engine: Engine) -> _Inherited | None:
        return (
            self._inherited
            if self._inherited and not any(fit.rows for fit in estimates(engine, probed=False).axes)
            else None
        )

    def export_plan(self, frozen: bool, names: Names) -> ExportPlan:
        return ExportPlan(
            predicts=frozen,
            parameters={} if frozen else {term.name: term.unit for term in self._free},
            headers=("rtid_estimate.h",),
            scratch=Scratch("rtid_physical", "rtid_physical_place_scratch", "rtid_estimate_place"),
            passive={
                axis + 1: term.name
                for axis in self._passive
                for term in self._stated
                if passive.ratio_name(term.name, axis) in self._fixed
            },
        )

    def estimates(self, engine: Engine) -> list[tuple[float, float]]:
        return [(each.value, each.half_width) for each in estimates(engine).parameters]

    def lighter(self, engine: Engine) -> Iterator[list[Lighter]]:
        if self.settings.bandwidth is None:
            found = estimates(engine, probed=False)
            bandwidth = found.bandwidth if any(fit.rows for fit in found.axes) else USUAL_BANDWIDTH
            yield [Lighter(f"--bandwidth {bandwidth:.3g}", {"bandwidth": bandwidth})]

    def faster(self, engine: Engine) -> Iterator[list[Lighter]]:
        narrow = [way for ways in self.lighter(engine) for way in ways]
        yield narrow
        if plain := self.fallback():
            yield [plain, *(plain.beside(way) for way in narrow)]

    def fallback(self) -> Lighter | None:
        return None if self.settings.plain else Lighter("--plain", {"plain": True})
