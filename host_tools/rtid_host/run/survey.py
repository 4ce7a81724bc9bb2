"""The range, count and rate of every signal of a source."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rtid.streams.source import StreamEvent
from rtid_host.clock_names import likely_clock
from rtid_host.config.suggestion import Channel
from rtid_host.run.clocks.stamp_unit import EPOCH_UNITS, epoch_unit, mean_step
from rtid_host.run.whole_source import Advance
from rtid_host.sources.files.signal_file import SignalFile, times_of

RATE_SAMPLES = 512  # the first ones, which give a signal's rate


@dataclass(frozen=True)
class SignalTiming:
    """Of signals that share their times."""

    channels: tuple[str, ...]
    samples: int
    rate: float | None


class Ranges:
    """Of the columns of one table."""

    def __init__(self, width: int) -> None:
        self.rows = 0
        self.counts = np.zeros(width, int)
        self._low, self._high = np.full((2, width), np.nan)
        self._times: list[list[float]] = [[] for _ in range(width)]

    def add(self, samples: NDArray[np.float64], times: NDArray[np.float64] | None) -> None:
        if not len(samples):
            return
        filled = np.isfinite(samples)
        values, counts = np.where(filled, samples, np.nan), filled.sum(axis=0)
        self._low = np.fmin(self._low, np.fmin.reduce(values))
        self._high = np.fmax(self._high, np.fmax.reduce(values))
        if times is not None:
            for at in np.flatnonzero((self.counts < RATE_SAMPLES) & (counts > 0)):
                self._times[at] += times[filled[:, at] & np.isfinite(times)][:RATE_SAMPLES].tolist()
        self.counts += counts
        self.rows += len(samples)

    def channel(self, at: int, name: str, unit: str | None, sparse: bool) -> Channel:
        low, high = (float(each[at]) if math.isfinite(each[at]) else None for each in (self._low, self._high))
        return Channel(name, unit, low, high, 0 if sparse else self.rows - int(self.counts[at]))

    def rate(self, at: int) -> float | None:
        times = np.array(self._times[at][:RATE_SAMPLES])
        if not (step := mean_step(times)):
            return None
        return float(f"{1 / (step * EPOCH_UNITS[epoch_unit(times) or 's']):.4g}")


def survey(file: SignalFile, advance: Advance) -> tuple[list[Channel], list[SignalTiming]]:
    """One pass over every group."""
    tables = {group: Ranges(len(group.names)) for group in file.groups}
    clocks = {}
    for group in tables:
        named = None if group.stamped or group.rate else likely_clock(group.names, group.units)
        clocks[group] = group.clock or next(
            (n for n in group.names if n.casefold() == str(named).casefold()), None
        )
    done, expected = 0, sum(group.rows or 0 for group in tables)
    for piece in file.pieces(file.groups):
        if not isinstance(piece, StreamEvent):
            group, rows = piece
            tables[group].add(
                rows[:, group.stamped :], times_of(group, clocks[group], rows, tables[group].rows)
            )
            advance(done := done + len(rows), expected)
    channels = [
        table.channel(at, name, group.units.get(name), group.stamped)
        for group, table in tables.items()
        for at, name in enumerate(group.names)
    ]
    return channels, [
        SignalTiming(group.names, table.rows, table.rate(int(table.counts.argmax())))
        for group, table in tables.items()
    ]
