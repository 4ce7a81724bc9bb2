"""One rotary axis on a test bench: its controller, encoder and torque signal.

tau = inertia ddq + viscous dq + coulomb sign(dq) + offset
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from math import isfinite

import numpy as np
from numpy.typing import NDArray

from rtid.errors import InputError
from rtid_host.plants.flawed_motion import FlawedMotion
from rtid_host.plants.flaws import FLAW_DEFAULTS, pop_flaws
from rtid_host.plants.loop_test import ENCODER_DEFAULTS, Encoders, Injection
from rtid_host.plants.multisine import Multisine
from rtid_host.plants.pd_loop import pd_bandwidth, pd_gains
from rtid_host.plants.plant import Sampling, with_defaults
from rtid_host.plants.stepping import SHORTEST_TIME

LOW_HZ, HIGH_HZ, RMS_ANGLE = 0.2, 2.0, 0.8  # of the multisine
RMS_SPAN, RMS_STEP = 30.0, 0.02  # seconds, over which the torque's RMS is predicted


@dataclass(frozen=True, slots=True)
class AxisMechanics:
    """By default the inertia, viscous and Coulomb terms take about 0.7, 0.5 and 0.3 N·m RMS."""

    inertia: float = 0.06
    viscous: float = 0.25
    coulomb: float = 0.3
    offset: float = 0.0

    def __post_init__(self) -> None:
        if self.inertia <= 0:
            raise InputError(f"inertia must be above 0, not {self.inertia:g}.\nTry: --set inertia=0.06")
        for name in ("viscous", "coulomb"):
            if getattr(self, name) < 0:
                raise InputError(f"Friction cannot be negative, and {name} is.\nTry: --set {name}=0")
        if self.quickest_time < SHORTEST_TIME:
            raise InputError(
                "The inertia is too small beside the friction to simulate.\n"
                "Try: scale viscous and coulomb down with the inertia"
            )

    @property
    def least_inertias(self) -> tuple[float]:
        return (self.inertia,)

    @property
    def coulombs(self) -> tuple[float]:
        return (self.coulomb,)

    @property
    def quickest_time(self) -> float:
        return 1 / max(self.viscous / self.inertia, 1.0)

    def inertias_and_loads(
        self, angles: Sequence[float], speeds: Sequence[float]
    ) -> tuple[tuple[float], tuple[float]]:
        return (self.inertia,), (self.viscous * speeds[0] + self.offset,)


DEFAULTS = {**asdict(AxisMechanics()), "torque": 0.0, **FLAW_DEFAULTS, **ENCODER_DEFAULTS}


class RotaryAxis:
    """A PD loop follows a multisine, and holds each torque for one sample. Giving `torque` opens the loop."""

    channels: tuple[str, ...] = ("t", "q", "tau")

    def __init__(
        self,
        sampling: Sampling,
        values: Mapping[str, float] | None = None,
        injection: NDArray[np.float64] | None = None,
    ) -> None:
        given = values or {}
        settings = with_defaults(given, DEFAULTS)
        flaws, self._constant = pop_flaws(settings), settings.pop("torque")
        self._encoders, self._injection = Encoders(settings, sampling, [0.0]), Injection(injection, 1)
        self.channels += self._injection.channels
        rig = AxisMechanics(**settings)
        self.rate = sampling.rate
        self.motion = FlawedMotion(rig, flaws, self.rate)
        self._gains = None
        if "torque" not in given:
            bandwidth = pd_bandwidth(self._encoders.seen_by_loop(flaws), self.rate)
            self._gains = pd_gains(bandwidth, rig.inertia, rig.viscous)
        self._sampling = sampling
        self._random = np.random.default_rng(sampling.seed)
        self._target = Multisine(LOW_HZ, HIGH_HZ, RMS_ANGLE, self._random)
        self._noise = sampling.noise * self._injection.beside(self._expected_rms())
        self._row = 0

    @property
    def truth(self) -> dict[str, float]:
        """The rigid parameters, whatever the flaws."""
        return asdict(self.motion.mechanics)

    def advance(self, rows: int) -> NDArray[np.float64]:
        time = np.arange(self._row, self._row + rows) / self.rate
        injected = self._injection.rows(self._row, rows)
        self._row += rows
        angles, torques = np.array(self._run(time, injected)).reshape(rows, 2).T
        noise = self._noise * self._random.standard_normal(rows)
        return np.column_stack([time, self._sampling.encoded(angles), torques + noise, injected])

    def _run(self, time: NDArray[np.float64], injected: NDArray[np.float64]) -> list[tuple[float, float]]:
        rows = []
        for now, angle, speed, *added in np.column_stack([time, *self._target(time), injected]).tolist():
            logged, _ = q, dq = self.motion.state
            if self._encoders.matter:
                (logged,), (q, dq) = self._encoders.read((q, dq))
            if self._gains:
                kp, kd = self._gains
                tau = kp * (angle - q) + kd * (speed - dq)
            else:
                tau = self._constant
            if added:
                tau += added[0]
            rows.append((logged, tau))
            self.motion.command((tau,))
            if not isfinite(sum(self.motion.state)):
                raise InputError(f"The axis ran away at {now:g} s.\nTry: a smaller torque or offset")
        return rows

    def _expected_rms(self) -> float:
        """Of the torque, known in advance so that the noise is steady from the start."""
        if not self._gains:
            return abs(self._constant)
        rig = self.motion.mechanics
        _, dq = self._target(np.arange(0, RMS_SPAN, RMS_STEP))
        tau = rig.inertia * np.gradient(dq, RMS_STEP) + rig.viscous * dq + rig.coulomb * np.sign(dq)
        return float(np.sqrt(np.mean(np.square(tau + rig.offset))))
