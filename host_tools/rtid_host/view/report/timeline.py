"""Turns a run's time, which counts on from its first sample, into that of its sources' own clocks."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from rtid_host.view.history import RunRecord

FAR_OFF = 1e5  # seconds; a clock that reads more, such as a date, would leave an axis no digits
SAME_TIME = 0.05  # seconds; a verdict's times are rounded to a tenth


class TimeAxis(NamedTuple):
    label: str
    shift: float = 0.0  # to add to the run's time


class Stretch(NamedTuple):
    """Of one source, in which its clock was not set."""

    start: float
    end: float
    source: int
    ahead: float | None  # how far its clock is ahead of the run's time, if it has one


class RunTimeline:
    def __init__(self, record: RunRecord, names: Sequence[str], rate: float | None) -> None:
        self.names, self.clocked = names, rate is not None
        self._clock_name = next(iter(record.names.get("time", ())), "")
        self._decimals = min(max(math.ceil(math.log10(rate) - 0.01), 0), 6) if rate else 0
        self.joins = [each.start for each in record.sources]
        readings = {each.start: each.ahead for each in record.readings if math.isfinite(each.ahead)}
        starts = sorted({*self.joins, *(each.start for each in record.readings)})
        self.stretches = [
            Stretch(start, end, sum(join <= start for join in self.joins) - 1, readings.get(start))
            for start, end in zip(starts, [*starts[1:], math.inf], strict=True)
        ]

    @property
    def is_joined(self) -> bool:
        return len(self.stretches) > 1

    def at(self, time: float) -> Stretch:
        return next((each for each in self.stretches if time < each.end), self.stretches[-1])

    def whole(self) -> TimeAxis:
        """For a plot of the whole run."""
        return self._of_run() if self.is_joined else self.axis(self.stretches[0])

    def axis(self, stretch: Stretch) -> TimeAxis:
        if stretch.ahead is None:
            return self._of_run()
        first = stretch.start + stretch.ahead
        base = math.floor(first) if abs(first) > FAR_OFF else 0
        return TimeAxis(f"{self._clock_name}{f' − {base}' if base else ''} (s)", stretch.ahead - base)

    def _of_run(self) -> TimeAxis:
        return TimeAxis("time into the run (s)" if self.clocked else "sample of the run")

    def differs(self, time: float) -> bool:
        """Whether the run's time alone would not find this moment in its source."""
        return len(self.joins) > 1 or abs(self.at(time).ahead or 0) >= SAME_TIME

    def in_source(self, time: float) -> str:
        stretch = self.at(time)
        source = self.names[stretch.source]
        if stretch.ahead is None:
            return f"{self._seconds(time - self.joins[stretch.source])} into {source}"
        reading = f"{self._clock_name} = {self._seconds(time + stretch.ahead)}"
        return f"{reading} in {source}" if len(self.joins) > 1 else reading

    def moment(self, time: float) -> str:
        """As the plots of the whole run have it, and as its source does."""
        if time < self.joins[0]:
            return "before this run"
        if not self.is_joined:
            return self._seconds(time + (self.stretches[0].ahead or 0))
        return self._seconds(time) + (f" ({self.in_source(time)})" if self.differs(time) else "")

    def _seconds(self, time: float) -> str:
        return f"{time:z.{self._decimals}f} s"
