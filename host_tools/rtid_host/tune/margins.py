"""Stability and margins of open loops, whose last axis is the frequency."""

from typing import Any, NamedTuple

import numpy as np

from rtid.models.family import Doubles
from rtid.models.loop import Complexes


class Crossing(NamedTuple):
    frequency: float  # Hz, where the gain is 1
    phase_margin: float  # degrees from -180, either way


class Margins(NamedTuple):
    crossings: list[Crossing]  # by rising frequency
    gain_margin: float | None  # the factor by which the gain may rise
    gain_margin_at: float | None  # Hz
    lower_gain_margin: float | None  # the factor, below 1, to which it may fall
    sensitivity_peak: float

    @property
    def worst(self) -> Crossing:
        return min(self.crossings, key=lambda each: each.phase_margin)


def zeros_of(values: Any) -> tuple[tuple[Any, ...], tuple[Any, ...], Any]:
    """The places before and after each change of sign, and how far between them it lies."""
    positive = values > 0
    changes = positive[..., 1:] != positive[..., :-1]
    before = np.unravel_index(np.flatnonzero(changes), changes.shape)
    after = (*before[:-1], before[-1] + 1)
    return before, after, values[before] / (values[before] - values[after])


def unstable_poles(loops: Complexes, rigid_phases: Doubles) -> Any:
    """Nyquist's count, for (..., plants, frequencies) from near zero to where the gain is below 1.

    (1 + L) s (inertia s^2 + viscous s + stiffness) has no unstable pole, whatever the stiffness. So from its
    start at ki it turns by three quarters, less a half turn for each unstable pole of the closed loop.
    """
    before, after, share = zeros_of(loops.imag)
    beyond = loops.real[before] + share * (loops.real[after] - loops.real[before]) < -1
    turns = np.zeros(loops.shape[:-1])
    np.add.at(turns, before[:-1], beyond * np.where(loops.imag[before] > 0, 1, -1))
    first, last = 1 + loops[..., 0], 1 + loops[..., -1]
    start = np.angle(first * 1j * np.exp(1j * rigid_phases))
    turned = start + np.angle(last) - np.angle(first) + 2 * np.pi * turns + np.pi - rigid_phases
    return abs(np.round(1.5 - turned / np.pi))


def margins(frequency: Doubles, loop: Complexes) -> Margins:
    def where_zero(values: Doubles) -> tuple[Doubles, Complexes]:
        before, after, share = zeros_of(values)
        return (
            frequency[before] + share * (frequency[after] - frequency[before]),
            loop[before] + share * (loop[after] - loop[before]),
        )

    at, values = where_zero(np.log(abs(loop)))
    crossings = list(map(Crossing, at.tolist(), abs(np.angle(-values, deg=True)).tolist()))
    at, values = where_zero(loop.imag)
    factors = [
        (-1 / value, hz) for value, hz in zip(values.real.tolist(), at.tolist(), strict=True) if value < 0
    ]
    upper, upper_at = min((each for each in factors if each[0] > 1), default=(None, None))
    lower = max((factor for factor, _ in factors if factor <= 1), default=None)
    return Margins(crossings, upper, upper_at, lower, float(1 / abs(1 + loop).min()))
