"""A physical model with fixed values, which gives the inputs for a planned motion."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rtid._core.physical import feedforward
from rtid.kernels.config import KernelConfig, Packed


@dataclass(frozen=True)
class ProgramConfig(KernelConfig):
    STRUCT, HEADER = "rtid_program", "rtid_terms.h"

    variables: int
    constant_count: int
    length: int
    constants: Sequence[float]
    code: Sequence[int]


@dataclass(frozen=True)
class FeedforwardConfig(KernelConfig):
    STRUCT, HEADER = "rtid_feedforward_config", "rtid_feedforward.h"

    axes: int
    passes: int
    program: ProgramConfig
    layout: Sequence[int]


class Feedforward(NamedTuple):
    config: FeedforwardConfig
    values: Sequence[float]  # of the free parameters
    unidentified: Sequence[str]  # those among them that the data has not pinned down

    @property
    def registers(self) -> int:
        program = self.config.program
        return program.variables + program.constant_count + program.length

    def inputs(self, motion: NDArray[np.floating]) -> NDArray[np.float32]:
        """`motion` holds the positions, the velocities and the accelerations, each as (samples, axes)."""
        with np.errstate(over="ignore"):
            narrow = np.ascontiguousarray(motion, np.float32)
        return feedforward(Packed(self.config), self.registers, np.array(self.values, np.float32), narrow)
