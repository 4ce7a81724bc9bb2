"""What a controller's design needs to know of one axis, whatever model it comes from."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from rtid.results import Response

Complexes = NDArray[np.complex128]


@dataclass(frozen=True)
class LoopPlant:
    """From an input to the position that it drives, with s in rad/s:

    e^(-s delay) / (inertia s^2 + viscous s + stiffness) * product(1 - s / zero) / product(1 - s / pole)
    """

    input: str
    position: str  # the channel, which may hold a velocity or an acceleration
    inertia: float
    viscous: float
    stiffness: float
    delay: float  # seconds, with the half period for which an input is held
    band: tuple[float, float]  # Hz; what the data supports
    zeros: Complexes = field(default_factory=lambda: np.empty(0, complex))
    poles: Complexes = field(default_factory=lambda: np.empty(0, complex))
    # Only a measured response has these three.
    measured: Response | None = None  # to the position
    fitted: Callable[[NDArray[np.float64]], Complexes] | None = (
        None  # at Hz; the form above, with small corrections
    )
    misfit: float = 0.0  # of `fitted`, as a relative error beyond the noise
