"""What a controller's design needs to know of one axis, whatever model it comes from."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rtid.results import Response

Complexes = NDArray[np.complex128]


class Loads(NamedTuple):
    """What a feedforward adds to the inertia's share. Each is None unless the model knows it."""

    viscous: float | None = None
    coulomb: float | None = None
    gravity: float | None = None  # times cos(position - gravity_angle)
    gravity_angle: float | None = None
    stiffness: float | None = None
    offset: float | None = None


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
    # Only an equation of motion has these.
    others: tuple["LoopPlant", ...] = ()  # that it may be, over its travel and within its intervals
    knows_delay: bool = True
    coupling: float = 0.0  # the largest share of the inertia that is lost when the other axes are free
    loads: Loads = field(default_factory=Loads)

    def rigid(self, frequency: Any) -> Any:
        """The input for each unit of a rigid body's position, at these Hz."""
        s = 2j * np.pi * frequency
        return self.inertia * s**2 + self.viscous * s + self.stiffness

    def at(self, frequency: NDArray[np.float64]) -> Complexes:
        """The form above, at these Hz."""
        s = 2j * np.pi * frequency
        above, below = ((1 - s[:, None] / roots).prod(axis=1) for roots in (self.zeros, self.poles))
        return np.asarray(np.exp(-s * self.delay) * above / (below * self.rigid(frequency)))
