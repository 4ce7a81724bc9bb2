"""Times single updates, hot and paced, and the whole path from a serial port."""

import gc
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass

import numpy as np

from rtid_host.latency.serial_path import Loop
from rtid_host.latency.subjects import Workload
from rtid_host.plants import text

USUAL_RATE = 1000.0
MOST_PACED = 200_000
MOST_REPEATS = 5  # of the stressed run
SAFE_SHARE = 0.5  # of a period, that an update may take


@dataclass(frozen=True)
class Latency:
    """Nanoseconds. The histogram counts the times from each edge up to twice that."""

    samples: int
    median: float
    p99: float
    p99_9: float
    worst: float
    histogram: dict[int, int]
    mean: float

    @classmethod
    def of(cls, nanoseconds: Sequence[int]) -> "Latency":
        times = np.maximum(nanoseconds, 1)
        octaves = np.log2(times).astype(int)
        histogram = {1 << n: int(np.sum(octaves == n)) for n in range(octaves.min(), octaves.max() + 1)}
        median, p99, p99_9, worst = np.percentile(times, [50, 99, 99.9, 100]).tolist()
        return cls(len(times), median, p99, p99_9, worst, histogram, float(times.mean()))


@dataclass(frozen=True)
class Timing:
    name: str
    rate: float  # that the paced runs kept
    block_ns: float  # the mean within update_many, where Python costs nothing
    hot: Latency
    paced: Latency
    serial: Latency | None  # from a line's bytes to the updated estimate
    highest_rate: float  # rows a second: through the serial port if that was measured, else in blocks
    stressed: Latency  # through start-up, growing motion, jitter and lost rows
    safe_rate: float  # at which the worst of those, and 99% of the paced updates, take half a period


def timer_overhead() -> float:
    return Latency.of([_time(int) for _ in range(10_000)]).median


def measure(subject: Workload, seconds: float, rate: float | None) -> Timing:
    """Each part takes about `seconds`."""
    rate, rows = rate or subject.rate or USUAL_RATE, subject.rows
    calls = [subject.update_at(row) for row in range(len(rows))]
    with _undisturbed():
        stressed = _stressed(subject, seconds)
        hot = [_time(call) for call in _for(seconds, calls)]
        paced = [_time(calls[row % len(calls)]) for row in _paced(seconds, rate)]
        block = rows[: max(len(hot), 10)]
        block_ns = min(_time(lambda: subject.update_many(block)) for _ in range(3)) / len(block)
        through_port, highest = None, 1e9 / block_ns
        if subject.through_port:
            with closing(Loop(rows.shape[1])) as loop:
                lines = text.lines(block).splitlines(keepends=True)
                trips = [
                    loop.round_trip(lines[row % len(lines)], subject.update_many)
                    for row in _paced(seconds, rate)
                ]
                through_port, data = Latency.of(trips), b"".join(lines)
                highest = (
                    1e9
                    * len(lines)
                    / min(_time(lambda: loop.pump(data, len(lines), subject.update_many)) for _ in range(3))
                )
    cold = Latency.of(paced)
    safe = 1e9 * SAFE_SHARE / max(stressed.worst, cold.p99)
    return Timing(subject.name, rate, block_ns, Latency.of(hot), cold, through_port, highest, stressed, safe)


def _stressed(subject: Workload, seconds: float) -> Latency:
    """The same samples give the same work, so each update's least time is free of the system's pauses."""
    runs: list[list[int]] = []
    end = time.monotonic() + seconds
    while len(runs) < 2 or (len(runs) < MOST_REPEATS and time.monotonic() < end):
        spare, calls = subject.stressed()[0], subject.stressed()
        # Preparing them leaves Python cold, which the paced run measures. A spare model warms it.
        _time(spare)
        runs.append([_time(call) for call in calls])
    return Latency.of(np.min(runs, axis=0).tolist())


def _time(call: Callable[[], object], clock: Callable[[], int] = time.perf_counter_ns) -> int:
    start = clock()
    call()
    return clock() - start


def _for(seconds: float, calls: Sequence[Callable[[], object]]) -> Iterator[Callable[[], object]]:
    end = time.monotonic() + seconds
    for call in calls:
        yield call
        if time.monotonic() > end:
            return


def _paced(seconds: float, rate: float) -> Iterator[int]:
    """Sleeps between rows, as a program that waits for its rig does: caches and clocks go cold."""
    start = time.monotonic()
    for row in range(min(max(round(seconds * rate), 1), MOST_PACED)):
        time.sleep(max(start + row / rate - time.monotonic(), 0))
        yield row


@contextmanager
def _undisturbed() -> Iterator[None]:
    """The lists of calls and times would otherwise set off collections that no rig's loop has."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
