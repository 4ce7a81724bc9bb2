"""Motions for a mechanism's joints to follow, as (3, time, joints): positions, velocities, accelerations."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rtid.errors import InputError
from rtid.models.linkage import JointLimits

Array = NDArray[np.float64]

TONES, LOW_HZ, HIGH_HZ, DETUNING = 7, 0.1, 1.5, 0.15
SWING = 0.7  # the RMS of the tones' sum, before tanh bounds it
USED = 0.95  # of the travel and of the top speed
WIDEST = (2.0, 0.5)  # each way, in radians for a joint that turns and in metres for a slide
FADE = 2.0  # seconds


def middle(joint: JointLimits) -> float:
    return sum(joint.travel) / 2 if joint.travel else 0.0


def half_travel(joint: JointLimits) -> float:
    return (joint.travel[1] - joint.travel[0]) / 2 if joint.travel else np.inf


class LivelyPath:
    """middle + size tanh(a sum of sines), from rest. It keeps to the travel and the top speed for ever."""

    def __init__(self, joints: Sequence[JointLimits], seed: int, pace: float) -> None:
        random, shape = np.random.default_rng([seed, len(joints)]), (len(joints), TONES)
        omegas = (
            2
            * np.pi
            * np.geomspace(LOW_HZ, HIGH_HZ, TONES)
            * random.uniform(1 - DETUNING, 1 + DETUNING, shape)
        )
        self._phases = random.uniform(0, 2 * np.pi, shape)
        self._amplitudes = SWING / omegas / np.sqrt(np.sum(omegas**-2.0, axis=1, keepdims=True) / 2)
        sizes = np.array([min(USED * half_travel(each), WIDEST[each.slides]) for each in joints])
        fastest = sizes * np.sum(self._amplitudes * omegas, axis=1)
        # A slow joint gives up as much in size as in frequency.
        share = np.sqrt(
            np.minimum(USED * np.array([each.top_speed or np.inf for each in joints]) / fastest, 1)
        )
        self._middles, self._sizes, self._omegas = np.array([*map(middle, joints)]), share * sizes, omegas
        self._paces = pace * share

    def __call__(self, time: Array) -> Array:
        # The clock of the sines starts smoothly, and never runs faster than it will later.
        now = time[:, None] * self._paces
        x = np.minimum(now / FADE, 1)
        clock = np.where(x < 1, FADE * x**3 * (1 - x / 2), now - FADE / 2)
        speed, speeding = self._paces * x * x * (3 - 2 * x), self._paces**2 * 6 * x * (1 - x) / FADE
        angles = clock[..., None] * self._omegas + self._phases
        sines = self._amplitudes * np.sin(angles)
        slope = np.sum(self._amplitudes * self._omegas * np.cos(angles), axis=2)
        ds, dds = slope * speed, slope * speeding - np.sum(self._omegas**2 * sines, axis=2) * speed**2
        bounded = np.tanh(sines.sum(axis=2))
        gain = self._sizes * (1 - bounded**2)
        return np.array(
            [self._middles + self._sizes * bounded, gain * ds, gain * (dds - 2 * bounded * ds**2)]
        )


class PlannedPath:
    """A table from `rtid excite`, which is repeated."""

    def __init__(self, joints: Sequence[JointLimits], motion: Array, rate: float) -> None:
        if any(each.passive for each in joints):
            raise InputError("A passive joint cannot follow a planned motion.\nTry: leaving out --follow")
        if motion.shape[2] != len(joints):
            raise InputError(
                f"The motion to follow has {motion.shape[2]} axes, and the URDF has {len(joints)} joints.\n"
                "Try: rtid excite --model with this URDF"
            )
        for at, (joint, q, dq) in enumerate(zip(joints, motion[0].T, motion[1].T, strict=True), 1):
            if abs(q - middle(joint)).max() > half_travel(joint) or abs(dq).max() > (
                joint.top_speed or np.inf
            ):
                raise InputError(
                    f"The motion to follow exceeds the limits of joint {at}.\n"
                    "Try: rtid excite --model with this URDF, and without --unit"
                )
        self._motion, self._rate = motion, rate

    def __call__(self, time: Array) -> Array:
        return self._motion[:, np.round(time * self._rate).astype(int) % self._motion.shape[1]]
