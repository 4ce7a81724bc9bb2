"""The forms of network in a bank, and the bank as its kernel holds it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rtid.kernels import Engine, state
from rtid.kernels.config import Bits, KernelConfig

Array = NDArray[Any]

MOST_HIDDEN = 16
STARTS = 4  # of a linear model of a given order: with no poles to spare, one start often misses a mode


class Form(NamedTuple):
    inputs: int
    outputs: int
    states: int
    hidden: int
    integrating: bool = False

    @property
    def direct(self) -> int:
        return self.states + self.inputs + 1

    @property
    def weights(self) -> int:
        return self.direct * self.hidden + (self.direct + self.hidden) * (self.states + self.outputs)

    @property
    def is_linear(self) -> bool:
        return not (self.hidden or self.integrating)


def forms(inputs: int, outputs: int, states: int | None, linear: bool) -> list[Form]:
    """A small network for short runs, a large one, a linear model of high order, and one that integrates."""
    size = max(outputs, (inputs + outputs) // 2)
    usual = (
        (2 * size, 4 * size, False),
        (4 + 2 * size, 8 + 2 * size, False),
        (4 + 4 * size, 0, False),
        (outputs + 2 * size, 2 + 2 * size, True),
    )
    found = (
        Form(inputs, outputs, states or order, 0 if linear else min(hidden, MOST_HIDDEN), integrating)
        for order, hidden, integrating in usual
    )
    distinct = [each for each in dict.fromkeys(found) if each.states >= outputs * each.integrating]
    return [each for each in distinct for _ in range(STARTS if states and each.is_linear else 1)]


@dataclass(frozen=True)
class BankConfig(KernelConfig):
    STRUCT, HEADER = "rtid_bank_config", "rtid_bank.h"

    inputs: int
    outputs: int
    forms: int
    states: Sequence[int]
    hidden: Sequence[int]
    integrating: Sequence[int]
    linear: int


@dataclass(frozen=True)
class StateSpaceConfig(KernelConfig):
    STRUCT, HEADER, KIND = "rtid_state_space_config", "rtid_state_space.h", "state_space"

    bank: BankConfig
    learns: bool
    seed: Bits

    def without_learning(self) -> Self:
        return replace(self, learns=False)


def bank_config(of: Sequence[Form]) -> BankConfig:
    inputs, outputs, states, hidden, integrating = zip(*of, strict=True)
    baseline = max(range(len(of)), key=lambda at: of[at].is_linear * of[at].states)
    return BankConfig(inputs[0], outputs[0], len(of), states, hidden, list(map(int, integrating)), baseline)


class Entries(NamedTuple):
    """Each field holds one entry after another. The last entry is the keeper."""

    kept_form: Array
    weights: Array
    pace: Array
    delay: Array
    centre: Array
    scale: Array
    variance: Array
    shares: Array
    entry_errors: Array  # of a free run; negative until they are known


class BankEntry(NamedTuple):
    form: Form
    place: slice  # among the weights of all
    pace: float
    delay: int
    scale: Array  # of the outputs, then the inputs
    errors: Array


def entries(of: Sequence[Form], held: Entries) -> dict[int, BankEntry]:
    """Those that have started to learn, by their index."""
    starts = np.cumsum([0, *(each.weights for each in of)]).tolist()
    scales, errors = (values.reshape(len(starts), -1) for values in (held.scale, held.entry_errors))
    return {
        at: BankEntry(
            form,
            slice(starts[at], starts[at] + form.weights),
            float(held.pace[at]),
            int(held.delay[at]),
            scales[at],
            errors[at],
        )
        for at, form in enumerate([*of, of[held.kept_form[0]]])
        if held.pace[at] > 0
    }


def blend(of: Sequence[Form], held: Entries, outputs: Sequence[str]) -> Iterator[tuple[str, str]]:
    """A heading and a line for each model that has a share in an output."""
    shares = held.shares.reshape(len(held.pace), -1)
    used = {at: each for at, each in entries(of, held).items() if shares[at].any()}
    for number, (at, each) in enumerate(used.items(), 1):
        form = each.form
        parts = ", ".join(f"{share:.0%} of {name}" for share, name in zip(shares[at], outputs, strict=True))
        units = f"{form.hidden} tanh units" if form.hidden else "linear"
        yield (
            f"Model {number}",
            f"{parts}: order {form.states}, {units}{', integrating' * form.integrating}, "
            f"{form.weights:,} weights; d = {each.delay} and 1/τ = {1 / each.pace:.3g} samples",
        )


def read(engine: Engine) -> Entries:
    return state.read(engine, Entries)
