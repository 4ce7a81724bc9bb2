"""Where a run's samples came from: its sources, and what their own clocks read. Times here are in ticks."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from rtid.online import OnlineModel
from rtid_host.run.progress import Progress

MOST_READINGS = 256  # beside one for each source
SLIP_TICKS, SLIP_SECONDS = 3, 0.02  # a clock that is off by less than either has not been set


@dataclass(frozen=True)
class SourceUse:
    name: str
    live: bool
    merged: bool  # its signals have times of their own
    start: float
    rows: int = 0  # as --samples counts them
    samples: int = 0  # that were accepted


class ClockReading(NamedTuple):
    """From `start` on, the source's clock is so many seconds ahead of the run's; NaN if that is unknown."""

    start: float
    ahead: float


class Origins:
    def __init__(self) -> None:
        self.sources: list[SourceUse] = []
        self.readings: list[ClockReading] = []
        self._accepted = 0
        self._seen = 0.0

    def reset(self) -> None:
        self._accepted = 0

    def see(self, progress: Progress, running: OnlineModel, origin: float) -> None:
        """`origin` is the tick of the last reset."""
        counts, last = running.engine.counts(), self.sources[-1] if self.sources else None
        rows, tick = len(next(iter(progress.signals.values()), ())), origin + counts.ticks
        if last is None:  # a resumed model has samples already
            self._seen, self._accepted = max(tick - rows, 0), max(counts.samples - rows, 0)
        if last is None or last.name != progress.source or progress.rows - rows < last.rows:
            last = SourceUse(progress.source, progress.layout.live, bool(progress.layout.sparse), self._seen)
            self.sources.append(last)
        samples = last.samples + counts.samples - self._accepted
        self.sources[-1], self._accepted = replace(last, rows=progress.rows, samples=samples), counts.samples
        if "time" in progress.signals and tick > self._seen and (rate := running.settings.rate):
            self._read_clock(running, running.engine.last_time - (tick - 1) / rate, rate, origin)
        self._seen = tick

    def _read_clock(self, running: OnlineModel, ahead: float, rate: float, origin: float) -> None:
        start = self.sources[-1].start
        if not self.readings or self.readings[-1].start < start:
            self.readings.append(ClockReading(start, ahead))
        elif abs(ahead - self.readings[-1].ahead) > max(SLIP_TICKS / rate, SLIP_SECONDS):
            restarts = (origin + each.ticks for each in running.log.entries if each.kind == "restart")
            full = len(self.readings) >= MOST_READINGS + len(self.sources)
            self.readings.append(ClockReading(max([self._seen, *restarts]), math.nan if full else ahead))
