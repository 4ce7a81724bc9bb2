"""Reads the kernel's sums as cross-spectra, and joins its stages to one grid of frequencies."""

from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rtid._core.constants import OCTAVE_CUTOFF, OCTAVE_FIRST_BIN, OCTAVE_LAST_BINS, OCTAVE_SEGMENT, BinMoment
from rtid.models.family import Doubles

Complexes = NDArray[np.complex128]

OVERLAP = 1.92  # Hann segments, a quarter apart, that count as one independent average
FEWEST_AVERAGES = 4.0  # beside one for each input; with fewer, noise alone often looks coherent
POOLED = 6  # neighbouring bins that are summed where a record is too short for those
BINS_PER_AVERAGE = 2.0  # Hann bins that are independent
LOWEST_BIN = 3  # below it, the window is as wide as the frequency
FEWEST_BURSTS = 1.6  # a sweep that passes a bin has 2.1; one that starts or ends in its segments, fewer
FILTER_ORDER = 4


class Channels(NamedTuple):
    outputs: int
    inputs: int
    references: int

    @property
    def output(self) -> slice:
        return slice(self.outputs)

    @property
    def input(self) -> slice:
        return slice(self.outputs, self.outputs + self.inputs)

    @property
    def instrument(self) -> slice:
        """The references, or else the inputs."""
        return slice(sum(self) - self.inputs, sum(self))


@dataclass(frozen=True)
class Bins:
    """Frequencies are shares of the sample rate. Each array has a row for each bin."""

    centre: Doubles
    width: Doubles
    segments: Doubles
    averages: Doubles  # independent ones
    cross: Complexes  # (bins, channels, channels), summed over the segments
    # The rest are for each instrument.
    offset: Doubles  # from the centre to where its power lies
    spread: Doubles  # the deviation of its power about that
    bursts: Doubles  # how many of the segments had its power, in effect
    folded: Doubles  # the most power that can have folded into it from higher frequencies

    def where(self, kept: Any) -> Self:
        return type(self)(*(getattr(self, each.name)[kept] for each in fields(self)))

    def power(self, which: slice) -> Doubles:
        return np.diagonal(self.cross, axis1=1, axis2=2)[:, which].real

    def density(self, which: slice) -> Doubles:
        """In a unit that all stages share."""
        return np.asarray(self.power(which) / (self.segments * self.width)[:, None])


def stages(sums: Doubles, channels: Channels) -> list[Bins]:
    """From the fastest, and as far as a segment has been summed in every bin."""
    table = sums.reshape(-1, 1 + sum(channels) ** 2 + len(BinMoment) * channels.inputs)
    found: list[Bins] = []
    ends = np.cumsum([last + 1 - OCTAVE_FIRST_BIN for last in OCTAVE_LAST_BINS])
    for stage, rows in enumerate(np.split(table, ends[:-1])):
        if not (rows[:, 0] >= 1).all():
            break
        width = 0.5**stage / OCTAVE_SEGMENT
        centre: Doubles = width * (OCTAVE_FIRST_BIN + np.arange(len(rows), dtype=np.float64))
        folded = np.zeros((len(rows), channels.inputs))
        if stage:  # two stages up, the bins reach this one's rate
            above = found[max(stage - 2, 0)]
            high = above.where(above.centre > 0.5**stage / 2)
            power = (high.power(channels.instrument) / high.segments[:, None]).sum(axis=0)
            folded = (_let_through(0.5 - centre * 2 ** (stage - 1)) * rows[:, 0])[:, None] * power
        found.append(_bins(rows, centre, width, folded, channels))
    return found


def _let_through(frequency: Doubles) -> Doubles:
    """The share of the power that passes the kernel's Butterworth filter."""
    ratio = np.tan(np.pi * frequency) / np.tan(np.pi * OCTAVE_CUTOFF)
    return np.asarray(1 / (1 + ratio ** (2 * FILTER_ORDER)))


def _bins(rows: Doubles, centre: Doubles, width: float, folded: Doubles, channels: Channels) -> Bins:
    count = sum(channels)
    square = rows[:, 1 : 1 + count**2].reshape(-1, count, count)
    upper = np.triu(square, 1) + 1j * np.triu(square.transpose(0, 2, 1), 1)
    cross = upper + upper.conj().transpose(0, 2, 1) + square * np.eye(count)
    moments = rows[:, 1 + count**2 :].reshape(len(rows), channels.inputs, -1).T
    power = np.diagonal(square, axis1=1, axis2=2)[:, channels.instrument]
    offset, squared = (_ratio(moments[each].T, power) for each in (BinMoment.OFFSET, BinMoment.SPREAD))
    spread = np.sqrt(np.maximum(squared - offset**2, 0))
    bursts, segments = _ratio(power**2, moments[BinMoment.BURSTS].T), rows[:, 0]
    averages = 1 + (segments - 1) / OVERLAP
    widths = np.full(len(rows), width)
    return Bins(centre, widths, segments, averages, cross, offset * width, spread * width, bursts, folded)


def _ratio(above: Doubles, below: Doubles) -> Doubles:
    return np.divide(above, below, out=np.zeros_like(above), where=below > 0)


def has_enough(stage: Bins, channels: Channels) -> bool:
    return bool(stage.averages.min() >= FEWEST_AVERAGES + channels.inputs)


def on_one_grid(found: list[Bins], channels: Channels) -> Bins | None:
    """Each frequency comes from the slowest stage that has seen enough of it: its bins are the finest."""
    enough = [each for each in found if has_enough(each, channels)]
    if not enough:
        return _pooled(found[0], channels) if found else None

    parts, taken = [], np.zeros(0, bool)  # by the slower stages, as bins of the last one
    for stage in reversed(enough):
        slower = 2 * np.arange(len(stage.centre)) + OCTAVE_FIRST_BIN  # the same frequencies, there
        taken = np.append(taken, False)[np.minimum(slower, len(taken))]
        usable = np.asarray((stage.bursts >= FEWEST_BURSTS).all(axis=1) | (stage is enough[0]))
        usable[: LOWEST_BIN - OCTAVE_FIRST_BIN] = False
        parts.append(stage.where(usable & ~taken))
        taken = taken | usable
    return Bins(*(np.concatenate([getattr(each, name.name) for each in parts]) for name in fields(Bins)))


def _pooled(bins: Bins, channels: Channels) -> Bins:
    bins = bins.where(slice(len(bins.centre) // POOLED * POOLED))

    def total(values: NDArray[Any]) -> Any:
        return values.reshape(-1, POOLED, *values.shape[1:]).sum(axis=1)

    power, centre = bins.power(channels.instrument), total(bins.centre) / POOLED
    place = bins.centre[:, None] + bins.offset
    mean = _ratio(total(power * place), total(power))
    squared = _ratio(total(power * (place**2 + bins.spread**2)), total(power))
    return Bins(
        centre,
        total(bins.width),
        total(bins.segments),
        total(bins.averages) / BINS_PER_AVERAGE,
        total(bins.cross),
        mean - centre[:, None],
        np.sqrt(np.maximum(squared - mean**2, 0)),
        _ratio(total(power) ** 2, total(_ratio(power**2, bins.bursts))),
        total(bins.folded),
    )
