"""What a test of a closed loop adds to a plant: an injected torque, and encoders that the loop may read."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rtid.errors import InputError
from rtid_host.plants.flaws import LONGEST_DELAY, Flaws
from rtid_host.plants.plant import Sampling

ENCODER_DEFAULTS = {"encoder_noise": 0.0, "encoder_loop": 0.0}
SPEED_LAG = 4  # periods by which the filter of the differenced angle delays it
NOISE_STREAM = 2  # beside the seed, so that the motion and the other noise stay the same


class Injection:
    """Repeats a table of (time, axes). Without one, it adds no torque and no channel."""

    def __init__(self, table: NDArray[np.float64] | None, axes: int) -> None:
        if table is not None and table.shape[1] != axes:
            raise InputError(
                f"The plant's axes number {axes}, and the injected signal's {table.shape[1]}.\n"
                f"Try: rtid excite --axes {axes}"
            )
        self._table = np.empty((1, 0)) if table is None else table
        names = ("r",) if axes == 1 else tuple(f"r{axis + 1}" for axis in range(axes))
        self.channels = () if table is None else names

    def rows(self, first: int, count: int) -> NDArray[np.float64]:
        return self._table[np.arange(first, first + count) % len(self._table)]

    def beside(self, rms: NDArray[np.float64] | float) -> NDArray[np.float64]:
        """The RMS of a torque with this one added."""
        return np.asarray(np.hypot(rms, self._table.std(axis=0)) if self.channels else rms)


class Encoders:
    """Takes its settings out of a plant's. `zeros` are what they read at the mechanical zero."""

    def __init__(self, settings: dict[str, float], sampling: Sampling, zeros: Sequence[float]) -> None:
        self._noise, closes = settings.pop("encoder_noise"), settings.pop("encoder_loop")
        if self._noise < 0:
            raise InputError("encoder_noise is an RMS in rad, 0 or more.\nTry: --set encoder_noise=0.0002")
        if closes not in (0, 1):
            raise InputError(f"encoder_loop is 0 or 1, not {closes:g}.\nTry: --set encoder_loop=1")
        self._closes, self._sampling, self._zeros = bool(closes), sampling, np.array(zeros)
        self.matter = bool(self._noise or closes)
        self._random = np.random.default_rng([sampling.seed, NOISE_STREAM])
        self._last = sampling.encoded(self._zeros) - self._zeros
        self._speeds = np.zeros(len(zeros))

    def seen_by_loop(self, flaws: Flaws) -> Flaws:
        """With the lag of the measured speed, which the loop's gains must allow for."""
        lag = flaws.lag + (SPEED_LAG + 0.5) / self._sampling.rate
        return replace(flaws, lag=min(lag, LONGEST_DELAY)) if self._closes else flaws

    def read(self, state: Sequence[float]) -> tuple[list[float], Sequence[float]]:
        """From the angles and then the speeds: the noisy angles before rounding, and the loop's state."""
        axes = len(self._zeros)
        noisy = self._noise * self._random.standard_normal(axes) + state[:axes]
        if not self._closes:
            return noisy.tolist(), state
        angles = self._sampling.encoded(noisy + self._zeros) - self._zeros
        self._speeds += ((angles - self._last) * self._sampling.rate - self._speeds) / (1 + SPEED_LAG)
        self._last = angles
        return noisy.tolist(), [*angles.tolist(), *self._speeds.tolist()]
