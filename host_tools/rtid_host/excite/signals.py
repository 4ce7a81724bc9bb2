"""References that start and end at rest, and stay within a rig's limits."""

from dataclasses import dataclass
from functools import cached_property
from math import sqrt

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

TONES = 10
FADE = 0.1  # of the duration, at each end
MARGIN = 0.999  # for the peaks between two samples, and for rounding in a table


@dataclass(frozen=True)
class Space:
    """Where a signal may lie. `limits` has a row each for angle, rate and acceleration, per axis."""

    limits: Array
    duration: float
    band: tuple[float, float]  # Hz

    @staticmethod
    def usual_band(limits: Array, duration: float) -> tuple[float, float]:
        """Around the frequencies at which one limit takes over from the next."""
        corners = limits[1:] / limits[:-1] / (2 * np.pi)
        low = max(corners.min() / 4, 1 / duration)
        return low, max(2 * corners.max(), 4 * low)

    @property
    def axes(self) -> int:
        return int(self.limits.shape[1])

    @cached_property
    def hertz(self) -> Array:
        """(axes, tones), interleaved so that no two axes share a frequency."""
        return np.geomspace(*self.band, TONES * self.axes).reshape(TONES, self.axes).T

    def largest(self, hertz: Array) -> Array:
        """The amplitude of a single sine, with the axes last."""
        omega = 2 * np.pi * hertz
        return np.asarray(np.min([self.limits[k] / omega**k for k in range(3)], axis=0))

    def fade(self, time: Array) -> Array:
        """An envelope with its two derivatives; it has no jerk in acceleration at either end."""
        length = min(FADE * self.duration, 1 / self.band[0])
        x = np.clip(np.minimum(time, self.duration - time) / length, 0, 1)
        slope = 30 * (x * (1 - x)) ** 2 / length * np.sign(self.duration / 2 - time)
        return np.array([x**3 * (10 - 15 * x + 6 * x * x), slope, 60 * x * (1 - x) * (1 - 2 * x) / length**2])

    def faded(self, motion: Array, time: Array) -> Array:
        """`motion` has the shape (3, time, ...): a value and its two derivatives."""
        (q, dq, ddq), (e, de, dde) = motion, self.fade(time).reshape(3, -1, *[1] * (motion.ndim - 2))
        return np.array([e * q, e * dq + de * q, e * ddq + 2 * de * dq + dde * q])

    def fitted(self, motion: Array, grow: bool = True) -> Array:
        """Scales each axis of (3, time, axes) onto its nearest limit, or without `grow` only down to it."""
        excess = np.max(np.abs(motion).max(axis=1) / self.limits, axis=0) / MARGIN
        return np.asarray(motion / np.maximum(excess, 1e-9 if grow else 1))


def tones(space: Space, time: Array, hertz: Array) -> Array:
    """The largest sine and cosine at each of (axes, tones): shape (3, time, axes, 2 * tones)."""
    omega = 2 * np.pi * hertz
    waves = space.largest(hertz.T).T * np.exp(1j * omega * time[:, None, None])
    motion = np.array([waves * (1j * omega) ** order for order in range(3)])
    return space.faded(np.concatenate([motion.imag, motion.real], axis=-1), time)


def mixed(basis: Array, weights: Array) -> Array:
    return np.asarray(np.einsum("dtak,ak->dta", basis, weights))


def random_weights(space: Space, random: np.random.Generator) -> Array:
    phases = random.uniform(0, 2 * np.pi, (space.axes, TONES))
    return np.asarray(np.hstack([np.cos(phases), np.sin(phases)]) / sqrt(TONES))


def sine(space: Space, time: Array) -> Array:
    """Where the rate and acceleration limits meet, a little detuned from axis to axis."""
    hertz = space.limits[2] / space.limits[1] / (2 * np.pi) * 0.87 ** np.arange(space.axes)
    return space.fitted(tones(space, time, np.clip(hertz, *space.band)[:, None])[..., 0])


def chirp(space: Space, time: Array) -> Array:
    """A logarithmic sweep; every second axis sweeps down."""
    low, high = space.band
    up = np.arange(space.axes) % 2 == 0
    growth = np.where(up, 1, -1) * np.log(high / low) / space.duration
    omega = 2 * np.pi * np.where(up, low, high) * np.exp(growth * time[:, None])
    # A smooth minimum of the three limits, since a corner in the amplitude is a jump in the rate.
    shares = np.array([(omega**k / space.limits[k]) ** 4 for k in range(3)])
    orders = np.arange(3)[:, None, None]
    mean = np.sum(orders * shares, axis=0) / shares.sum(axis=0)
    spread = np.sum((orders - mean) ** 2 * shares, axis=0) / shares.sum(axis=0)
    wave = shares.sum(axis=0) ** -0.25 * np.exp(1j * (omega - omega[0]) / growth)
    rate = -growth * mean + 1j * omega
    bend = -4 * growth**2 * spread + 1j * growth * omega
    return space.fitted(space.faded(np.imag([wave, wave * rate, wave * (rate**2 + bend)]), time))
