"""Compiles the chosen terms into each axis's equation, and evaluates those on a planned motion."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rtid._core.physical import evaluate_terms
from rtid.kernels.config import Packed
from rtid.kernels.feedforward import FeedforwardConfig
from rtid.models.family import Doubles
from rtid.models.physical.expression import Signal, apply
from rtid.models.physical.program import SIGNALS, Place, Program
from rtid.models.physical.term_table import Term


class AxisEquation(NamedTuple):
    """Where the program leaves its parts."""

    parameters: list[int]
    terms: list[int]
    target: int  # the input, less the fixed terms
    acceleration: int


class Equations:
    """A Regressor."""

    def __init__(self, axes: int, terms: Sequence[Term], fixed: Mapping[str, float]) -> None:
        self.axes, self._terms, self._fixed = axes, terms, fixed
        self.free = [term for term in terms if term.name not in fixed]
        self.names: Sequence[str] = [term.name for term in self.free]
        self.directed = np.array([[t.directed and axis in t.axes for axis in range(axes)] for t in self.free])
        program = Program(axes)
        compiled = [self._compile(program, axis) for axis in range(axes)]
        self.each = []
        for parameters, places in compiled:
            *registers, target, acceleration = program.registers(places)
            self.each.append(AxisEquation(parameters, registers, target, acceleration))
        self.program = program.config()

    def _compile(self, program: Program, axis: int) -> tuple[list[int], list[Place]]:
        parameters = [index for index, term in enumerate(self.free) if axis in term.axes]
        places = [program.add(self.free[index].expressions[axis]) for index in parameters]
        target = program.add(Signal("u", axis))
        for term in self._terms:
            if value := axis in term.axes and self._fixed.get(term.name):
                known = program.add(apply("*", float(value), term.expressions[axis]))
                target = program.emit("-", target, known)
        return parameters, [*places, target, program.add(Signal("ddq", axis))]

    @property
    def layout(self) -> list[int]:
        """As rtid_physical_config has it."""
        return _layout(self.each)

    def _reads(self, *names: str) -> bool:
        return any(each.name in names for term in self._terms for each in term.signals)

    def feedforward(self, passive: Collection[int] = ()) -> FeedforwardConfig:
        """A passive axis gets no terms, and so an input of zero."""
        none = [
            AxisEquation([], [], axis * len(SIGNALS) + SIGNALS.index("u"), 0) for axis in range(self.axes)
        ]
        equations = [none[axis] if axis in passive else each for axis, each in enumerate(self.each)]
        return FeedforwardConfig(self.axes, 1 + self._reads("u"), self.program, _layout(equations))

    def evaluate(
        self, motion: Doubles, direction: Doubles, values: Doubles, period: float
    ) -> tuple[Doubles, Doubles]:
        q, dq, ddq = motion
        named = {"q": q, "turned": q, "dq": dq, "ddq": ddq, "direction": direction}
        terms, inputs = np.zeros((self.axes, len(q), len(values))), np.zeros_like(q)
        program = Packed(self.program)
        for _ in range(1 + self._reads("u", "du")):  # a second pass gives such terms the input's value
            named |= {"u": inputs, "du": np.gradient(inputs, period, axis=0)}
            table = np.stack([named[name] for name in SIGNALS], axis=-1).reshape(len(q), -1)
            registers = np.nan_to_num(evaluate_terms(program, table.astype(np.float32)), posinf=0, neginf=0)
            inputs = inputs.copy()
            for axis, each in enumerate(self.each):
                terms[axis][:, each.parameters] = registers[:, each.terms]
                inputs[:, axis] += terms[axis] @ values - registers[:, each.target]
        return terms, inputs


def _layout(equations: Sequence[AxisEquation]) -> list[int]:
    return [
        word
        for each in equations
        for word in (len(each.parameters), *each.parameters, *each.terms, each.target, each.acceleration)
    ]
