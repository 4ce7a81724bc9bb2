"""A smooth test signal with many frequencies."""

import numpy as np
from numpy.typing import NDArray


class Multisine:
    """Sines from `low` to `high` Hz with equal shares of the signal's rate of change, faded in from rest."""

    TONES = 7

    def __init__(self, low: float, high: float, rms: float, random: np.random.Generator) -> None:
        # Detuned, so that two signals share no frequency and neither repeats.
        hertz = np.geomspace(low, high, self.TONES) * random.uniform(0.9, 1.1, self.TONES)
        self._omegas = 2 * np.pi * hertz
        self._amplitudes = rms / hertz / np.sqrt(np.sum(hertz**-2.0) / 2)
        self._phases = random.uniform(0, 2 * np.pi, self.TONES)
        self._fade = 0.25 / low

    def __call__(self, time: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The signal and its rate of change."""
        value, slope = np.zeros_like(time), np.zeros_like(time)
        for amplitude, omega, phase in zip(self._amplitudes, self._omegas, self._phases, strict=True):
            value += amplitude * np.sin(omega * time + phase)
            slope += amplitude * omega * np.cos(omega * time + phase)
        x = np.minimum(time / self._fade, 1.0)
        fade, fade_slope = x * x * (3 - 2 * x), 6 * x * (1 - x) / self._fade
        return fade * value, fade * slope + fade_slope * value
