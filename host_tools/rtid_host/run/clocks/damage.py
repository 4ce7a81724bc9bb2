"""Takes the time from a row whose stamp is damaged, so that it passes for no gap and no restart."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from rtid.streams.blocks import join, split
from rtid.streams.source import Block, StreamEvent

NEIGHBOURS = 6  # rows on each side
WITNESSES = 2  # neighbours that clear a stamp by being in step with it, or accuse it by being out of order
IN_STEP = 1.5  # periods: one lost row, and jitter
ALONE = 100  # times that; a stamp so far from all its neighbours needs no accuser


def in_order(stamps: NDArray[np.float64]) -> NDArray[np.float64]:
    """A running median, which changes no rising stamps and needs no period."""
    if not (np.diff(stamps) < 0).any():
        return stamps
    around = sliding_window_view(np.pad(stamps, WITNESSES, "edge"), 2 * WITNESSES + 1)
    return np.sort(around, axis=1)[:, WITNESSES]


class Damage:
    """Holds a row only while its stamp is in doubt, and for a fixed number of rows."""

    def __init__(self, period: float, resolution: float, width: int) -> None:
        self._period, self._tolerance = period, IN_STEP * period + resolution
        self._past = np.full(NEIGHBOURS, np.nan)
        self._held = Block(np.empty((0, width)))
        self._rows = 0

    def push(self, block: Block, final: bool = False) -> Block:
        block = join([self._held, block]) if len(self._held.samples) or self._held.events else block
        count = len(block.samples)
        stamps = np.concatenate([self._past, block.samples[:, 0], np.full(NEIGHBOURS, np.nan)])
        own = stamps[NEIGHBOURS : NEIGHBOURS + count]
        cleared = np.ones(count, bool)
        for back in range(1, WITNESSES + 1):
            elapsed = own - stamps[NEIGHBOURS - back : NEIGHBOURS - back + count]
            cleared &= np.abs(elapsed - back * self._period) <= self._tolerance
        doubted = np.flatnonzero(~cleared & np.isfinite(own))
        waiting = doubted[doubted >= count - NEIGHBOURS]
        end = count if final or not len(waiting) else int(waiting[0])
        damaged = self._damaged(stamps, doubted[doubted < end])
        self._past = stamps[end : end + NEIGHBOURS].copy()
        block, self._held = split(block, end) if end < count else (block, Block(block.samples[:0]))
        block.samples[damaged, 0] = np.nan
        events = [
            StreamEvent(
                "bad-time", f"Row {self._rows + row + 1:,} has a damaged timestamp, and was left out.", row
            )
            for row in damaged.tolist()
        ]
        self._rows += end
        return Block(block.samples, (*block.events, *events))

    def _damaged(self, stamps: NDArray[np.float64], rows: NDArray[np.intp]) -> NDArray[np.intp]:
        if not len(rows):
            return rows
        places = np.arange(-NEIGHBOURS, NEIGHBOURS + 1)
        around = sliding_window_view(stamps, len(places))[rows]
        elapsed = np.delete(around - around[:, [NEIGHBOURS]], NEIGHBOURS, axis=1)
        places = np.delete(places, NEIGHBOURS)
        off = np.abs(elapsed - places * self._period)
        accused = (elapsed * places <= 0).sum(axis=1) >= WITNESSES
        alone = ~(off <= ALONE * self._tolerance).any(axis=1) & (np.isfinite(off).sum(axis=1) >= WITNESSES)
        return np.compress((accused & ((off <= self._tolerance).sum(axis=1) < WITNESSES)) | alone, rows)
