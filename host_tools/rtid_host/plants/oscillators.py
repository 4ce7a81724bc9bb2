"""Masses under a restoring force g, for M·a + g = u. The last channels are the true g."""

from abc import abstractmethod
from collections.abc import Mapping
from math import inf, sqrt
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from rtid_host.plants.smooth import SmoothPlant, Vector

TONES = 40

# `force` is the input's RMS, spread evenly from `low_hz` to `high_hz`. From `damage_at` seconds on,
# the (first) spring has lost the share `damage` of its stiffness.
SHAKEN = {"mass": 1.0, "force": 10.0, "low_hz": 0.2, "high_hz": 2.0, "damage": 0.2, "damage_at": inf}


class Oscillator(SmoothPlant):
    COUNT: ClassVar[int] = 1
    EXACT: ClassVar[int] = 1
    POSITIVE = ("mass",)

    channels: tuple[str, ...] = ("t", "q", "dq", "ddq", "tau", "g")

    def _prepare(self, random: np.random.Generator) -> None:
        edges = np.linspace(self.values["low_hz"], self.values["high_hz"], TONES + 1)
        # One tone at random in each slice of the band, so that the force never repeats.
        self._omegas = 2 * np.pi * (edges[:-1] + np.diff(edges) * random.random((self.COUNT, TONES)))
        self._phases = random.uniform(0, 2 * np.pi, (self.COUNT, TONES))

    def _start(self) -> Vector:
        return [0.0] * (2 * self.COUNT)

    def _inputs(self, time: NDArray[np.float64]) -> NDArray[np.float64]:
        total = np.zeros((len(time), self.COUNT))
        for omega, phase in zip(self._omegas.T, self._phases.T, strict=True):
            total += np.sin(time[:, None] * omega + phase)
        return total * (self.values["force"] * sqrt(2 / TONES))

    def _health(self, now: float) -> float:
        return 1 - self.values["damage"] if now >= self.values["damage_at"] else 1.0

    @abstractmethod
    def _forces(self, now: float, state: Vector) -> Vector: ...

    def _slope(self, now: float, state: Vector, inputs: Vector) -> Vector:
        mass, forces = self.values["mass"], self._forces(now, state)
        return [
            *state[self.COUNT : 2 * self.COUNT],
            *((u - g) / mass for u, g in zip(inputs, forces, strict=True)),
        ]

    def _measure(self, now: float, state: Vector, inputs: Vector) -> Vector:
        count = self.COUNT
        return [
            *state[: 2 * count],
            *self._slope(now, state, inputs)[count : 2 * count],
            *inputs,
            *self._forces(now, state),
        ]


class VanDerPol(Oscillator):
    """g = ε (y² − 1) v + y, swinging freely from `q` and `dq`."""

    DEFAULTS: ClassVar[Mapping[str, float]] = {"epsilon": 1.0, "q": 0.25, "dq": 0.0} | SHAKEN | {"force": 0.0}

    def _start(self) -> Vector:
        return [self.values["q"], self.values["dq"]]

    def _forces(self, now: float, state: Vector) -> Vector:
        y, v = state
        return [self.values["epsilon"] * (y * y - 1) * v + self._health(now) * y]


class Duffing(Oscillator):
    """g = c v + k y + k3 y³"""

    DEFAULTS: ClassVar[Mapping[str, float]] = {"stiffness": 40.0, "cubic": 20.0, "damping": 1.0} | SHAKEN

    def _forces(self, now: float, state: Vector) -> Vector:
        (y, v), values = state, self.values
        return [
            values["damping"] * v + self._health(now) * (values["stiffness"] + values["cubic"] * y * y) * y
        ]


class BoucWen(Oscillator):
    """g = c v + k y + z, with dz = alpha v − beta |v| z − gamma v |z|"""

    DEFAULTS: ClassVar[Mapping[str, float]] = {
        "stiffness": 15.0,
        "damping": 0.3,
        "alpha": 35.0,
        "beta": 3.0,
        "gamma": 1.0,
    } | SHAKEN

    def _start(self) -> Vector:
        return [0.0, 0.0, 0.0]

    def _forces(self, now: float, state: Vector) -> Vector:
        y, v, z = state
        return [self.values["damping"] * v + self._health(now) * self.values["stiffness"] * y + z]

    def _slope(self, now: float, state: Vector, inputs: Vector) -> Vector:
        (_, v, z), values = state, self.values
        return [
            *super()._slope(now, state, inputs),
            values["alpha"] * v - values["beta"] * abs(v) * z - values["gamma"] * v * abs(z),
        ]


class Chain(Oscillator):
    """Three masses in a row from a wall, each joined to the last by a Duffing spring and a damper."""

    COUNT = EXACT = 3
    DEFAULTS: ClassVar[Mapping[str, float]] = (
        {"stiffness": 40.0, "cubic": 10.0, "damping": 1.5} | SHAKEN | {"force": 7.0}
    )

    channels = ("t", *(f"{stem}{i}" for stem in ("q", "dq", "ddq", "tau", "g") for i in (1, 2, 3)))

    def _forces(self, now: float, state: Vector) -> Vector:
        values, links = self.values, []
        for i in range(3):
            y, v = (state[i] - state[i - 1], state[i + 3] - state[i + 2]) if i else (state[0], state[3])
            spring = (values["stiffness"] + values["cubic"] * y * y) * y
            links.append(values["damping"] * v + (1 if i else self._health(now)) * spring)
        return [links[0] - links[1], links[1] - links[2], links[2]]
