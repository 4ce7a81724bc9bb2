"""A two-axis gimbal on a test bench: its controller, encoders and torque sensors."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from math import cos, isfinite, sin

import numpy as np
from numpy.typing import NDArray

from rtid.errors import InputError
from rtid_host.plants.flawed_motion import FlawedMotion
from rtid_host.plants.flaws import FLAW_DEFAULTS, pop_flaws
from rtid_host.plants.gimbal_motion import Mechanics, Motion
from rtid_host.plants.loop_test import ENCODER_DEFAULTS, Encoders, Injection
from rtid_host.plants.multisine import Multisine
from rtid_host.plants.pd_loop import pd_bandwidth, pd_gains
from rtid_host.plants.plant import Sampling, with_defaults

Torques = Callable[[float], tuple[float, float]]

DEFAULTS = {
    **asdict(Mechanics()),
    "zero_1": 0.0,
    "zero_2": 0.0,
    "torque_1": 0.0,
    "torque_2": 0.0,
    **FLAW_DEFAULTS,
    **ENCODER_DEFAULTS,
}


class Gimbal:
    """A PD loop follows a multisine on each axis, and holds each torque for one sample.

    `zero_1` and `zero_2` are what the encoders read at the mechanical zero. Giving `torque_1` or
    `torque_2`, or `torques` as a function of time, opens the loop. The flaws act on both axes.
    """

    channels: tuple[str, ...] = ("t", "q1", "q2", "tau1", "tau2")

    def __init__(
        self,
        sampling: Sampling,
        values: Mapping[str, float] | None = None,
        torques: Torques | None = None,
        injection: NDArray[np.float64] | None = None,
    ) -> None:
        given = values or {}
        settings = with_defaults(given, DEFAULTS)
        constant = settings.pop("torque_1"), settings.pop("torque_2")
        if torques is None and given.keys() & {"torque_1", "torque_2"}:
            torques = lambda _: constant  # noqa: E731
        self.rate = sampling.rate
        self._zero = settings.pop("zero_1"), settings.pop("zero_2")
        self._flaws = flaws = pop_flaws(settings)
        self._encoders, self._injection = Encoders(settings, sampling, self._zero), Injection(injection, 2)
        self.channels += self._injection.channels
        rig = Mechanics(**settings)
        self.motion = FlawedMotion(rig, flaws, self.rate) if flaws.present else Motion(rig)
        self._bandwidth = 0.0 if torques else pd_bandwidth(self._encoders.seen_by_loop(flaws), self.rate)
        self._open_loop = torques
        self._random = np.random.default_rng(sampling.seed)
        self._targets = Multisine(0.15, 1.2, 0.45, self._random), Multisine(0.12, 1.0, 0.6, self._random)
        self._sampling = sampling
        self._noise = sampling.noise * self._injection.beside(self._expected_rms())
        self._row = 0

    @property
    def truth(self) -> dict[str, float]:
        """The rigid parameters as seen from the encoder's zero, which mixes inertia and gravity terms."""
        rig, zero = self.motion.mechanics, self._zero[1]
        difference = rig.inertia_difference * cos(2 * zero) + 2 * rig.inertia_product * sin(2 * zero)
        return asdict(rig) | {
            "azimuth_inertia": rig.azimuth_inertia + (rig.inertia_difference - difference) / 2,
            "inertia_difference": difference,
            "inertia_product": rig.inertia_product * cos(2 * zero)
            - rig.inertia_difference / 2 * sin(2 * zero),
            "gravity_cos": rig.gravity_cos * cos(zero) - rig.gravity_sin * sin(zero),
            "gravity_sin": rig.gravity_cos * sin(zero) + rig.gravity_sin * cos(zero),
            "delay": self._flaws.delay(self.rate),
        }

    def advance(self, rows: int) -> NDArray[np.float64]:
        time = np.arange(self._row, self._row + rows) / self.rate
        injected = self._injection.rows(self._row, rows)
        self._row += rows
        exact = np.array(self._run(time, injected)).reshape(rows, 4)
        angles = self._sampling.encoded(exact[:, :2] + self._zero)
        torques = exact[:, 2:] + self._noise * self._random.standard_normal((rows, 2))
        return np.column_stack([time, angles, torques, injected])

    def _run(
        self, time: NDArray[np.float64], injected: NDArray[np.float64]
    ) -> list[tuple[float, float, float, float]]:
        motion, rig, period = self.motion, self.motion.mechanics, 1 / self.rate
        kp1, kd1 = pd_gains(self._bandwidth, rig.least_azimuth_inertia, rig.viscous_1)
        kp2, kd2 = pd_gains(self._bandwidth, rig.elevation_inertia, rig.viscous_2)
        plan = np.column_stack([time, *self._targets[0](time), *self._targets[1](time), injected]).tolist()
        rows = []
        for now, angle1, speed1, angle2, speed2, *added in plan:
            q1, q2, dq1, dq2 = motion.state
            logged1, logged2 = q1, q2
            if self._encoders.matter:
                (logged1, logged2), (q1, q2, dq1, dq2) = self._encoders.read(motion.state)
            if self._open_loop:
                tau1, tau2 = self._open_loop(now)
            else:
                tau1 = kp1 * (angle1 - q1) + kd1 * (speed1 - dq1)
                tau2 = kp2 * (angle2 - q2) + kd2 * (speed2 - dq2)
            if added:
                tau1, tau2 = tau1 + added[0], tau2 + added[1]
            rows.append((logged1, logged2, tau1, tau2))
            try:
                if isinstance(motion, Motion):
                    motion.hold(tau1, tau2, period)
                else:
                    motion.command((tau1, tau2))
                valid = isfinite(sum(motion.state))
            except ValueError:  # the sine of infinity
                valid = False
            if not valid:
                raise InputError(
                    f"The gimbal ran away at {now:g} s.\nTry: smaller torques or a higher --rate"
                )
        return rows

    def _expected_rms(self) -> NDArray[np.float64]:
        """Of each torque over the first 30 s, known in advance so that the noise is steady from the start."""
        step = 0.02
        time = np.arange(0, 30, step)
        if self._open_loop:
            torques = np.array([self._open_loop(now) for now in time])
        else:
            rig = self.motion.mechanics
            (_, dq1), (q2, dq2) = (target(time) for target in self._targets)
            inertia, load1, load2 = np.array(list(map(rig.torques, q2, dq1, dq2))).T
            tau1 = inertia * np.gradient(dq1, step) + load1 + rig.coulomb_1 * np.sign(dq1)
            tau2 = rig.elevation_inertia * np.gradient(dq2, step) + load2 + rig.coulomb_2 * np.sign(dq2)
            torques = np.column_stack([tau1, tau2])
        return np.asarray(np.sqrt(np.mean(np.square(torques), axis=0)), dtype=np.float64)
