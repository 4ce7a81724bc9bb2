"""The physical kernel's configuration, and the fields of its state that Python reads and writes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rtid._core.constants import Trait
from rtid.kernels.config import Bits, KernelConfig
from rtid.kernels.feedforward import ProgramConfig
from rtid.models.family import Doubles
from rtid.models.physical.summary import Correction
from rtid.models.physical.term_table import Term
from rtid.results import Parameter

NARROWEST = 1e-14  # half-width that still has a finite information in float32
DEVIATIONS = 2  # in the half-width of a 95% interval


@dataclass(frozen=True)
class PhysicalConfig(KernelConfig):
    STRUCT, HEADER, KIND = "rtid_physical_config", "rtid_physical.h", "physical"

    axes: int
    parameters: int
    from_velocity: bool
    knows_inertia: bool
    bandwidth: float
    memory: float
    program: ProgramConfig
    layout: Sequence[int]
    traits: Sequence[int]
    plain: bool
    probes: Sequence[int]
    passive: Bits
    coupled: bool
    lively: Sequence[float]

    def macros(self, c_name: str) -> dict[str, str]:
        return {"RTID_WITH_PROBES": "0"} if self.plain else {}


class Prior(NamedTuple):
    prior: Doubles  # each parameter's value, then each one's information


class Frozen(NamedTuple):
    frozen_values: Doubles  # the estimates, those of the linear terms alone, and each axis's acceleration


class Effects(NamedTuple):
    """What a frozen model needs for its corrections. A plain model has none of these."""

    effect_weights: Doubles
    flaw_scales: Doubles
    flaw_origin: Doubles


def effects_of(correction: Correction) -> Effects:
    return Effects(
        *map(np.array, (correction.effect_weights, correction.flaw_scales, correction.flaw_origin))
    )


def prior_of(known: Parameter | None) -> tuple[float, float]:
    """Its value and its information."""
    if known is None or known.value is None or known.high is None or known.high - known.value <= NARROWEST:
        return 0.0, 0.0
    return known.value, (DEVIATIONS / (known.high - known.value)) ** 2


def traits_of(term: Term) -> int:
    return (
        Trait.INERTIAL * term.inertial
        + Trait.LINEAR * term.linear
        + Trait.POSITIVE * term.positive
        + Trait.DIRECTED * term.directed
    )
