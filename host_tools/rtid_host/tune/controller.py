"""A PID with a filtered derivative, and notches, each made discrete by Tustin's rule:

C = (kp + ki / s + kd s / (1 + s / wf)) * product((s^2 + 2 depth width w s + w^2) / (s^2 + 2 width w s + w^2))
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from rtid.models.family import Doubles
from rtid.models.loop import Complexes

TURN = 2 * np.pi


class Notch(NamedTuple):
    frequency: float  # Hz, of the discrete filter
    width: float  # the damping of its poles
    depth: float  # its gain at that frequency


class DeltaSection(NamedTuple):
    """A second-order section in powers of z - 1, whose coefficients survive float32 at any rate."""

    n0: float
    n1: float
    n2: float
    d1: float
    d2: float


DIFFERENCE_EQUATION = ("y = n0 * x + s1;", "s1 += n1 * x - d1 * y + s2;", "s2 += n2 * x - d2 * y;")


def warped(frequency: Any, rate: float) -> Any:
    """The speed in rad/s at which the continuous form does what the discrete one does at these Hz."""
    return 2 * rate * np.tan(np.pi * frequency / rate)


def pid_at(speed: Any, kp: Any, ki: Any, kd: Any, corner: Any) -> Any:
    lag = speed / corner
    derivative = kd * speed / (1 + lag**2)
    return kp + derivative * lag + 1j * (derivative - ki / speed)


def notch_at(speed: Any, centre: Any, width: Any, depth: Any) -> Any:
    ratio = speed / centre
    real, imaginary = 1 - ratio**2, 2 * width * ratio
    cut = (1 - depth) * imaginary / (real**2 + imaginary**2)
    return 1 - cut * imaginary - 1j * (cut * real)


def controller_at(speed: Any, pid: Any, notches: Sequence[Any]) -> Any:
    value = pid_at(speed, *pid)
    for notch in notches:
        value = value * notch_at(speed, *notch)
    return value


@dataclass(frozen=True)
class Controller:
    rate: float
    kp: float
    ki: float
    kd: float
    filter: float  # Hz
    notches: tuple[Notch, ...] = ()

    def at(self, frequency: Doubles) -> Complexes:
        pid = self.kp, self.ki, self.kd, TURN * self.filter
        notches = [(warped(centre, self.rate), width, depth) for centre, width, depth in self.notches]
        return np.asarray(controller_at(warped(frequency, self.rate), pid, notches))

    @property
    def high_gain(self) -> float:
        """At half the rate, where it meets the sensor's noise."""
        return self.kp + self.kd * TURN * self.filter

    def sections(self) -> list[DeltaSection]:
        """The PID is last, so that its s2 is the only integrator."""
        found = []
        for pair in self._quadratics():
            above, below = np.array(pair) @ self._tustin([[1, 0, 0], [1, 2, 0], [1, 4, 4]])
            found.append(DeltaSection(*(np.append(above, below[1:]) / below[0]).tolist()))
        return found

    def polynomials(self) -> tuple[Doubles, Doubles]:
        """In falling powers of z."""
        to_z = self._tustin([[1, -2, 1], [1, 0, -1], [1, 2, 1]])
        pairs = [np.array(pair) @ to_z for pair in self._quadratics()]
        above, below = (reduce(np.convolve, [pair[side] / pair[1, 0] for pair in pairs]) for side in (0, 1))
        return above, below

    def _tustin(self, powers: list[list[int]]) -> Doubles:
        """`powers` are (z - 1)^2, (z - 1)(z + 1) and (z + 1)^2."""
        return np.asarray(np.array(powers) * (2.0 * self.rate) ** np.array([[2], [1], [0]]))

    def _quadratics(self) -> Iterator[tuple[list[float], list[float]]]:
        """Each factor's numerator and denominator, in falling powers of s."""
        for centre, width, depth in self.notches:
            speed = warped(centre, self.rate)
            yield [1, 2 * depth * width * speed, speed**2], [1, 2 * width * speed, speed**2]
        corner = TURN * self.filter
        yield [self.high_gain, self.kp * corner + self.ki, self.ki * corner], [1, corner, 0]
