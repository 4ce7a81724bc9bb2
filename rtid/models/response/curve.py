"""A response as a product of plain factors, with s = 2 pi i f:

    G = gain s^power e^(-s delay) e^(bend (f / top)^2) / (1 - i loss + drag / s + spring / s^2) * factors

A factor is 1 + s / w, or 1 + 2 z s / w + (s / w)^2, above the line or below it. Each is 1 at rest, so for an
acceleration the gain is 1 / inertia. `loss` is dry friction's share, and `bend` stands for the sampling and
for modes above the band.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from rtid.models.family import Doubles
from rtid.models.response.spectra import Complexes

GAIN, DELAY, BEND, LOSS, DRAG, SPRING, FACTORS = range(7)  # places among the values
LEAST_DAMPING, MOST_DAMPING = 1e-3, 3.0
REACH_BELOW, REACH_ABOVE = 2.0, 10.0  # how far beyond the band a factor may lie


class CurveFactor(NamedTuple):
    side: int  # 1 above the line, and -1 below
    order: int
    hand: int = 1  # -1 if its roots are in the right half plane


@dataclass(frozen=True)
class Curve:
    """`values` are of like size: the log of the gain, the delay in radians at `top`, the bend, the loss,
    the drag and the spring as shares of the inertia at `bottom`, then the logs of each factor's frequency and
    damping.
    """

    bottom: float  # Hz
    top: float
    values: Doubles
    factors: tuple[CurveFactor, ...] = ()
    power: int = 0
    sign: int = 1

    @property
    def frequencies(self) -> Doubles:
        return np.exp(self.values[FACTORS::2])

    @property
    def dampings(self) -> Doubles:
        return np.exp(self.values[FACTORS + 1 :: 2])

    @property
    def inertia(self) -> float:
        return float(self.sign * np.exp(-self.values[GAIN]))

    @property
    def dead_time(self) -> float:
        return float(self.values[DELAY] / (2 * np.pi * self.top))

    @property
    def mass_line_start(self) -> float:
        """In Hz. Below it, friction or a spring outweighs the inertia."""
        return float(self.bottom * max(abs(self.values[DRAG]), np.sqrt(abs(self.values[SPRING]))))

    def with_factor(self, factor: CurveFactor, frequency: float, damping: float) -> Self:
        values = np.append(self.values, np.log([frequency, damping]))
        return replace(self, values=values, factors=(*self.factors, factor))

    def without(self, *which: int) -> Self:
        values = np.delete(self.values, [FACTORS + 2 * at + part for at in which for part in (0, 1)])
        kept = tuple(each for at, each in enumerate(self.factors) if at not in which)
        return replace(self, values=values, factors=kept)

    def with_values(self, values: Doubles) -> Self:
        values = values.copy()
        values[FACTORS::2] = values[FACTORS::2].clip(
            np.log(self.bottom / REACH_BELOW), np.log(self.top * REACH_ABOVE)
        )
        values[FACTORS + 1 :: 2] = values[FACTORS + 1 :: 2].clip(np.log(LEAST_DAMPING), np.log(MOST_DAMPING))
        return replace(self, values=values)

    def at(self, frequency: Doubles) -> Complexes:
        return self.with_slopes(frequency)[0]

    def with_slopes(self, frequency: Doubles) -> tuple[Complexes, Complexes]:
        """Also the derivatives of its logarithm by the values, as (values, frequencies)."""
        values, low, high = self.values, self.bottom / (1j * frequency), frequency / self.top
        slopes = np.empty((len(values), len(frequency)), complex)
        base = 1 - 1j * values[LOSS] + values[DRAG] * low + values[SPRING] * low**2
        slopes[GAIN], slopes[DELAY], slopes[BEND] = 1, -1j * high, np.minimum(high, 1) ** 2
        slopes[LOSS], slopes[DRAG], slopes[SPRING] = 1j / base, -low / base, -(low**2) / base
        exponent = values[GAIN] + values[DELAY] * slopes[DELAY] + values[BEND] * slopes[BEND]
        product = self.sign * np.exp(exponent) / base * (2j * np.pi * frequency) ** self.power
        parts = zip(self.factors, self.frequencies, self.dampings, strict=True)
        for at, ((side, order, hand), corner, damping) in enumerate(parts):
            ratio = frequency / corner
            first, second = (
                (2j * hand * damping * ratio, -(ratio**2)) if order == 2 else (1j * hand * ratio, 0)
            )
            inverse = 1 / (1 + first + second)
            slopes[FACTORS + 2 * at] = -side * (first + 2 * second) * inverse
            slopes[FACTORS + 2 * at + 1] = side * first * inverse if order == 2 else 0
            product = product / inverse if side > 0 else product * inverse
        return product, slopes

    def roots(self, side: int) -> Complexes:
        """Of the factors on one side, in rad/s."""
        found = [
            np.roots([1, 2 * hand * damping * corner, corner**2] if order == 2 else [1, hand * corner])
            for (own, order, hand), corner, damping in zip(
                self.factors, 2 * np.pi * self.frequencies, self.dampings, strict=True
            )
            if own == side
        ]
        return np.concatenate([np.empty(0, complex), *found])
