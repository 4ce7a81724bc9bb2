"""The models that are term tables: least squares on an equation of motion."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from rtid import checks
from rtid._core.engine import Engine
from rtid.errors import InputError
from rtid.models import diagnosis, expression, term_table
from rtid.models.expression import Signal, apply
from rtid.models.family import Family, Findings, Names
from rtid.models.program import Program
from rtid.models.settings import Settings
from rtid.models.term_table import Term
from rtid.results import Parameter

_INERTIAL, _LINEAR, _POSITIVE, _DIRECTED = 1, 2, 4, 8  # as in rtid_physical.h


class Physical(Family):
    roles = ("position", "velocity", "input")

    def __init__(self, settings: Settings) -> None:
        settings.refuse_all_but(
            "a physical model", ("bandwidth", "with_groups", "without_groups", "fixed", "memory")
        )
        self.table = term_table.parse(settings.table or "", settings.model)
        axes = self.table.axes
        self.settings = settings = self._with_shape(settings, {"position": axes, "input": axes})
        if settings.shape not in ({"position": axes, "input": axes}, {"velocity": axes, "input": axes}):
            raise InputError(
                f"{settings.model} takes {axes} of input and {axes} of either position or velocity.\n"
                "Try: position and input; it derives the velocity itself"
            )
        self.terms = self.table.select(settings.with_groups, settings.without_groups)
        for name, value in settings.fixed.items():
            checks.one_of("parameter", name, [term.name for term in self.terms])
            checks.real(f"The fixed {name}", value, -1e12, 1e12)
        self.free = [term for term in self.terms if term.name not in settings.fixed]
        for axis in settings.angles:
            checks.whole("Each of angles", axis, 1, axes)
        if settings.memory is not None:
            checks.real("memory", settings.memory, 1e-6, 1e9)
        if settings.bandwidth is not None:
            checks.real("bandwidth", settings.bandwidth, 1e-6, 1e9)
        if "velocity" in settings.shape:
            for term in self.terms:
                if any(signal.name == "q" for signal in term.signals):
                    raise InputError(
                        f'The term "{term.name}" needs a position, and only velocities are given.\n'
                        "Try: --position, or a model without that term"
                    )

    def config(self) -> dict[str, Any]:
        settings, axes = self.settings, self.table.axes
        program = Program(axes)
        equations = [self._equation(program, axis) for axis in range(axes)]
        layout = []
        for parameters, places in equations:
            layout += [len(parameters), *parameters, *program.registers(places)]
        from_velocity = "velocity" in settings.shape
        angles = () if from_velocity else (*self.table.angles, *settings.angles)
        return {
            "clock": self._clock(angles, stepped=0 if from_velocity else axes),
            "outputs": axes,
            "kind": "physical",
            "model": {
                "axes": axes,
                "parameters": len(self.free),
                "from_velocity": int(from_velocity),
                "knows_inertia": int(any(t.inertial and settings.fixed.get(t.name) for t in self.terms)),
                "bandwidth": settings.bandwidth or 0.0,
                "memory": settings.memory or 0.0,
                "program": program.config(),
                "layout": layout,
                "traits": [_traits(term) for term in self.free],
            },
        }

    def _equation(self, program: Program, axis: int) -> tuple[list[int], list[Any]]:
        """The axis's parameters, and the places of their terms, of its target and of its acceleration."""
        parameters = [index for index, term in enumerate(self.free) if axis in term.axes]
        places = [program.add(self.free[index].expressions[axis]) for index in parameters]
        target = program.add(Signal("u", axis))
        for term in self.terms:
            if value := axis in term.axes and self.settings.fixed.get(term.name):
                target = program.emit(
                    "-", target, program.add(apply("*", float(value), term.expressions[axis]))
                )
        return parameters, [*places, target, program.add(Signal("ddq", axis))]

    def outputs(self, names: Names) -> Sequence[str]:
        return names["input"]

    def findings(self, engine: Engine, names: Names) -> Findings:
        found = engine.estimates()
        estimates = dict(zip((term.name for term in self.free), found["parameters"], strict=True))
        moved = [fit["count"] > 0 for fit in found["axes"]]
        parameters = {
            term.name: diagnosis.parameter(term, estimates[term.name], moved)
            if term.name in estimates
            else diagnosis.fixed_parameter(term, self.settings.fixed[term.name])
            for term in self.terms
        }
        warnings = diagnosis.warnings(self.settings, self.table, self.free, parameters, found, names)
        residuals = [fit["residual"] for fit in found["axes"] if fit["count"] > 0]
        bandwidth = found["bandwidth"] if residuals or self.settings.bandwidth else None
        return Findings(bandwidth, parameters, (), max(residuals, default=None), tuple(warnings))

    def for_validation(self, trained: Engine) -> Settings:
        return replace(self.settings, bandwidth=trained.estimates()["bandwidth"])

    def transplant(self, trained: Engine, fresh: Engine, free_run: bool) -> None:
        trained.freeze(True)
        frozen = trained._dump()
        names = ("frozen", "frozen_values", "score")
        fresh._restore(fresh._dump() | {name: frozen[name] for name in names if name in frozen})

    def restart_from(self, engine: Engine, parameters: Mapping[str, Parameter]) -> None:
        prior = np.zeros((2, len(self.free)), np.float32)
        for index, term in enumerate(self.free):
            known = parameters.get(term.name, Parameter(None))
            if known.value is not None and known.high is not None and known.high - known.value > 1e-14:
                prior[:, index] = known.value, (2 / (known.high - known.value)) ** 2
        if self.free:
            state = engine._dump()
            engine._restore(state | {"prior": (state["prior"][0], prior.ravel())})


def _traits(term: Term) -> int:
    linear = all(expression.slopes(node) is not None for node in term.expressions)
    return (
        _INERTIAL * term.inertial + _LINEAR * linear + _POSITIVE * term.positive + _DIRECTED * term.directed
    )
