"""Compares --rate with the clock that it stands in for."""

import numpy as np

from rtid.results import Caution
from rtid.streams.source import Block
from rtid_host.config.channels import ClockColumn
from rtid_host.run.clocks.stamp_unit import EPOCH_UNITS, mean_step

SECONDS, FEWEST_ROWS, MOST_ROWS = 10.0, 256, 1 << 16  # that are compared
TOLERANCE = 0.01  # beyond what the stamps' resolution explains


class GivenRate:
    """Passes every block on as it is."""

    def __init__(self, clock: ClockColumn, rate: float, remarks: list[Caution]) -> None:
        self._clock, self._rate, self._remarks = clock, rate, remarks
        self._wanted = int(min(max(SECONDS * rate, FEWEST_ROWS), MOST_ROWS))
        self._stamps = [np.empty(0)]
        self._width = 1

    def push(self, block: Block) -> Block:
        self._width = block.samples.shape[1]
        if self._wanted:
            self._stamps.append(block.samples[: self._wanted, 0].copy())
            self._wanted -= len(self._stamps[-1])
            if not self._wanted:
                self._compare()
        return block

    def flush(self) -> Block:
        if self._wanted:
            self._wanted = 0
            self._compare()
        return Block(np.empty((0, self._width)))

    def _compare(self) -> None:
        stamps = np.concatenate(self._stamps)
        stamps = stamps[np.isfinite(stamps)]
        steps, step = np.diff(stamps), mean_step(stamps)
        if not step or 2 * (steps < 0).sum() > (steps > 0).sum():
            return
        factors = [1.0] if self._clock.has_unit else EPOCH_UNITS.values()
        rate = min((1 / (step * each) for each in factors), key=lambda each: abs(np.log(each / self._rate)))
        resolution = np.median(steps[steps > 0]) / (step * len(steps))
        counts_rows = step == 1 and not self._clock.has_unit
        if abs(rate / self._rate - 1) > TOLERANCE + 2 * resolution and not counts_rows:
            message = (
                f"The rows are read at {self._rate:.6g} Hz, but {self._clock.name} shows {rate:.4g} Hz. "
                f"Try: --time {self._clock.name} in place of --rate, unless that clock is wrong"
            )
            self._remarks.append(Caution("clock-rate", message))
