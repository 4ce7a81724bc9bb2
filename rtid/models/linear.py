"""A model as a linear system in plain arrays, for the tools of control design."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rtid.errors import InputError

Matrix = NDArray[np.float64]


@dataclass(frozen=True)
class Linearisation:
    """dx/dt, or the next x, is A x + B u, and y = C x + D u. u and y are deviations from `operating_*`."""

    inputs: Sequence[str]
    outputs: Sequence[str]
    a: Matrix
    b: Matrix
    c: Matrix
    d: Matrix
    period: float  # seconds; 0 in continuous time
    operating_input: Matrix
    operating_output: Matrix
    doubts: Sequence[str] = ()  # sentences


@dataclass(frozen=True)
class FrequencyData:
    """The arrays other than `frequency` are (outputs, inputs, frequencies), with the meanings of Response."""

    inputs: Sequence[str]
    outputs: Sequence[str]
    frequency: Matrix  # Hz
    response: NDArray[np.complex128]
    coherence: Matrix
    uncertainty: Matrix
    supported: NDArray[np.bool_]
    doubts: Sequence[str] = ()


LinearSystem = Linearisation | FrequencyData


def require_no_position(position: Matrix | None, model: str) -> None:
    if position is not None:
        raise InputError(f"{model} holds only where it was measured.\nTry: leaving out position")
