"""A run's past, for plots, in the same memory however long the run is.

The latest rows are kept as they are. The whole run is kept at a resolution that halves as it grows.
"""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rtid.event_log import ACTIONS, ALARMS, EventLog
from rtid.online import OnlineModel
from rtid.results import Event, Result
from rtid.results.scores import Totals
from rtid_host.run.progress import SMALLEST_PIECE, Progress
from rtid_host.view.answers import Observer, Status, error_of
from rtid_host.view.axis_units import AS_LOGGED, axis_units
from rtid_host.view.look_cost import LookCost
from rtid_host.view.origins import ClockReading, Origins, SourceUse

Array = NDArray[np.float64]

BINS = 1024
POINTS = 256
EVENTS = 300
RECENT_ROWS = 1 << 17
RECENT_VALUES = 1 << 20
RECENT_SECONDS = 10.0
SPIKE_ROWS = 3  # the most that a spike lasts
STATUS_PERIOD = 0.2
COPY_PERIOD = 1.0
COPY_SHARE = 0.02  # of the learning thread's time, at most
_MEASURES = ("time", "error", "update_time", "lost")


class KeptRows(NamedTuple):
    times: Array
    signals: Mapping[str, Array]  # as the arguments of `update_many`


@dataclass(frozen=True)
class RunRecord:
    """What only a report needs. Its times are a snapshot's."""

    names: Mapping[str, tuple[str, ...]]  # of the channels, by role
    units: Mapping[str, str]  # for an axis, by channel or output
    selected: Mapping[str, Any]  # how the channels were read, as a model file keeps that
    sources: tuple[SourceUse, ...]
    readings: tuple[ClockReading, ...]
    reset_at: float  # a result's times count from here
    before_reset: tuple[Event, ...]
    totals: Mapping[str, int]  # of each kind of event, listed or not
    sustained: Array  # (2, channels): the least and the greatest that outlasted a spike
    around_alarm: KeptRows | None  # the first change, or else the first mismatch


@dataclass(frozen=True)
class Snapshot:
    """Times are in seconds of the stream and go on across a reset; without a clock they count samples."""

    status: Status
    clocked: bool
    channels: tuple[str, ...]  # those that the model reads
    lows: Array  # (bins, 1 + channels): the time and each channel, over the whole run
    highs: Array
    times: Array  # of the next four
    parameters: Mapping[str, Array]  # (points, 3): value, low and high; NaN where unknown
    error: Array  # relative: of the latest free runs, or else over all samples until then
    update_time: Array  # seconds per sample, as the mean since the point before
    lost: Array  # missing samples so far
    events: tuple[Event, ...]
    recent_times: Array
    recent: Mapping[str, Array]  # the latest rows, as the arguments of `update_many`
    model: OnlineModel | None  # a copy, at most a few seconds old
    learning: bool  # as opposed to validating or only recording
    one_step: bool
    record: RunRecord | None = None  # once the run has ended


class _Point(NamedTuple):
    """What a point of the plots holds beside a result."""

    tick: float
    update_time: float
    lasting: bool  # or else the next one replaces it


class _Alarm(NamedTuple):
    kind: str
    tick: float
    rows: Array | None = None


class Envelope:
    """The least and the greatest of each column, in bins of equally many rows."""

    def __init__(self, columns: int, bins: int = BINS) -> None:
        self._lows, self._highs = np.full((2, bins, columns), np.nan)
        self._rows, self._per_bin = 0, 1

    def add(self, rows: Array) -> None:
        bins = len(self._lows)
        while self._rows + len(rows) > bins * self._per_bin:
            for kept, pick in ((self._lows, np.fmin), (self._highs, np.fmax)):
                kept[: bins // 2] = pick(kept[0::2], kept[1::2])
                kept[bins // 2 :] = np.nan
            self._per_bin *= 2
        first, into = divmod(self._rows, self._per_bin)
        starts = np.maximum(np.arange(-into, len(rows), self._per_bin), 0)
        for kept, pick in ((self._lows, np.fmin), (self._highs, np.fmax)):
            touched = kept[first : first + len(starts)]
            pick(touched, pick.reduceat(rows, starts), out=touched)
        self._rows += len(rows)

    def bounds(self) -> tuple[Array, Array]:
        used = -(-self._rows // self._per_bin)
        return self._lows[:used].copy(), self._highs[:used].copy()


class _Ring:
    def __init__(self, columns: int) -> None:
        self.capacity = min(RECENT_ROWS, RECENT_VALUES // columns)
        self._rows = np.full((self.capacity, columns), np.nan)
        self._count = 0

    def add(self, rows: Array) -> None:
        rows = rows[-len(self._rows) :]
        self._rows[(self._count + np.arange(len(rows))) % len(self._rows)] = rows
        self._count += len(rows)

    def latest(self, count: int) -> Array:
        count = min(count, self._count, len(self._rows))
        return self._rows.take(np.arange(self._count - count, self._count), axis=0, mode="wrap")


class History:
    """`watch` is a Watcher. Any thread may take a `snapshot`."""

    def __init__(self) -> None:
        self.failure: Exception | None = None  # that the command ends with, beside its result
        self._lock = threading.Lock()
        self._observer = Observer()
        self._status: Status | None = None
        self._status_due = self._copy_due = 0.0
        self._cost, self._looked_at = LookCost(), 0  # the rows that had been fed
        self._copy_wanted = False
        self._model: Callable[[], OnlineModel] | None = None
        self._looker: threading.Thread | None = None
        self._unseen: deque[Sequence[Totals]] = deque(maxlen=POINTS)  # the scores of looks that were left out
        self._widths: dict[str, int] = {}
        self._points: list[Array] = []
        self._latest_point: list[Array] = []
        self._spacing, self._unplotted, self._busy = SMALLEST_PIECE, 0, 0.0
        self._before_reset: list[tuple[float, str, str]] = []
        self._log = EventLog()
        self._tick = self._origin = 0.0
        self._rate: float | None = None
        self._origins, self._earlier_totals = Origins(), Counter[str]()
        self._alarm: _Alarm | None = None

    def watch(self, progress: Progress) -> None:
        if progress.ended or not progress.layout.live:
            self._wait_for_look()
        with self._lock:
            if not self._widths:
                self._begin(progress)
            before = self._follow_clock(running := progress.running())
            self._origins.see(progress, running, self._origin)
            if progress.signals:
                self._add_rows(progress, before)
            self._follow_alarm(progress.ended)
            now = time.monotonic()
            plot = self._unplotted >= self._spacing or (progress.ended and self._unplotted > 0)
            due = now >= self._status_due
            if progress.ended or self._affords_look(progress, plot, due):
                self._look(progress, plot)
            elif due and self._status:  # a new one tells a page that the run is not stuck
                self._status, self._status_due = replace(self._status), now + STATUS_PERIOD
            model = progress.model()
            if model and (progress.ended or (self._copy_wanted and now >= self._copy_due)):
                self._model, self._copy_wanted = cache(model.copier()), False
                self._copy_due = now + max(COPY_PERIOD, (time.monotonic() - now) / COPY_SHARE)

    def _affords_look(self, progress: Progress, plot: bool, due: bool) -> bool:
        """A stored run passes in no time, so its plots get their points as it grows."""
        if plot and not progress.layout.live and progress.fed >= self._cost.growth * self._looked_at:
            return True
        return (due or (plot and progress.layout.live)) and self._cost.is_rested

    def _look(self, progress: Progress, lasting: bool) -> None:
        """A live run's result is worked out on another thread, and a look is left out while that is busy."""
        aside = progress.layout.live and progress.copier and not progress.ended
        if aside and self._looker and self._looker.is_alive():
            self._unseen.append(progress.running().engine.scores())
            return
        while self._unseen:
            self._observer.remember(self._unseen.popleft())
        self._progress, self._status_due = progress, time.monotonic() + STATUS_PERIOD
        point = _Point(self._tick, self._busy / self._unplotted, lasting) if self._unplotted else None
        if lasting:
            self._unplotted, self._busy, self._looked_at = 0, 0.0, progress.fed
        if aside:
            self._looker = threading.Thread(target=self._look_at, args=(progress.later(), point), daemon=True)
            self._looker.start()
        else:
            with self._cost.measured():
                self._keep(self._observer.status(progress), point)

    def _look_at(self, later: Callable[[], Progress], point: _Point | None) -> None:
        with self._cost.measured():
            status = self._observer.status(later())
        with self._lock:
            self._keep(status, point)

    def _wait_for_look(self) -> None:
        if self._looker:
            self._looker.join()

    def conclude(self, result: Result) -> None:
        """Ends the run with the result that every other view gets."""
        self._wait_for_look()
        with self._lock:
            if self._status:
                self._status = self._observer.status(self._progress, result)

    def _begin(self, progress: Progress) -> None:
        self._widths = {role: len(names) for role, names in progress.names.items()}
        self._channels = tuple(n for role, names in progress.names.items() if role != "time" for n in names)
        self._envelope, self._ring = Envelope(1 + len(self._channels)), _Ring(2 + len(self._channels))
        self._learning, self._one_step = progress.model() is progress.running(), progress.one_step
        self._sustained = np.full((2, len(self._channels)), np.nan)

    def _follow_clock(self, model: OnlineModel) -> float:
        """Returns the tick at the last look."""
        before, log = self._tick, model.log
        if log is not self._log:  # the first look, or a reset
            self._before_reset = self._events()
            self._earlier_totals.update({k: n for k, n in self._log.totals.items() if k not in ACTIONS})
            self._log, self._origin = log, before
            self._origins.reset()
        counts = model.engine.counts()
        ticks = counts.ticks if model.engine.rate else counts.samples  # rows wait for the rate
        self._tick = max(self._origin + ticks, before)
        return before

    def _follow_alarm(self, ended: bool) -> None:
        """Keeps the rows to either side of it, once the later ones have come."""
        kind = next((kind for kind in ALARMS if self._log.totals.get(kind)), None)
        if kind and (self._alarm is None or ALARMS.index(kind) < ALARMS.index(self._alarm.kind)):
            ticks = (each.ticks for each in self._log.entries if each.kind == kind)
            self._alarm = _Alarm(kind, self._origin + next(ticks, 0))
        if (alarm := self._alarm) and alarm.rows is None:
            since, side = round(self._tick - alarm.tick), min(self._recent_rows(), self._ring.capacity // 3)
            if since >= side or ended:
                self._alarm = alarm._replace(rows=self._ring.latest(since + side))

    def _recent_rows(self) -> int:
        return max(round(RECENT_SECONDS * (self._rate or 0)), BINS)

    def _events(self) -> list[tuple[float, str, str]]:
        entries = [each for each in tuple(self._log.entries) if each.ticks >= 0]  # the others predate a reset
        since = [(self._origin + each.ticks, each.kind, each.message) for each in entries]
        return sorted(self._before_reset + since, key=lambda event: event[0])[-EVENTS:]

    def _add_rows(self, progress: Progress, before: float) -> None:
        signals = progress.signals
        channels = [signals[role] for role in self._widths if role != "time"]
        count = len(channels[0])
        ticks = np.maximum(self._tick - np.arange(count, 0, -1), before)
        rows = np.column_stack([ticks, *channels, signals.get("time", ticks)])
        rows[~np.isfinite(rows)] = np.nan
        self._envelope.add(rows[:, :-1])
        self._ring.add(rows)
        self._sustain(self._ring.latest(count + SPIKE_ROWS)[:, 1:-1])
        self._unplotted += count
        self._busy += progress.busy

    def _sustain(self, rows: Array) -> None:
        if len(rows) > SPIKE_ROWS:
            shifted = [rows[shift : len(rows) - SPIKE_ROWS + shift] for shift in range(SPIKE_ROWS + 1)]
            for kept, pick, held in zip(
                self._sustained, (np.fmin, np.fmax), (np.maximum, np.minimum), strict=True
            ):
                pick(kept, pick.reduce(reduce(held, shifted)), out=kept)

    def _keep(self, status: Status, point: _Point | None) -> None:
        result = status.result
        # A page stops asking once the run has ended, so that waits for the final result.
        self._status, self._rate = replace(status, ended=False), result.stream.rate or self._rate
        if not point:
            return
        measures = [point.tick, error_of(status), point.update_time, result.stream.missing]
        estimates = [each for p in result.parameters.values() for each in (p.value, p.low, p.high)]
        self._latest_point = [np.array([*measures, *estimates], np.float64)]
        if point.lasting:
            self._points += self._latest_point
            self._latest_point = []
            if len(self._points) >= POINTS:
                del self._points[::2]
                self._spacing *= 2

    def snapshot(self) -> Snapshot | None:
        """None until the source has opened."""
        with self._lock:
            self._copy_wanted = True
            if (status := self._status) is None:
                return None
            rate, model, events = self._rate, self._model, self._events()
            lows, highs = self._envelope.bounds()
            points = [*self._points, *self._latest_point]
            recent = self._ring.latest(self._recent_rows())
            record = self._record(1 / (rate or 1)) if status.ended else None
        names = list(status.result.parameters)
        table = np.reshape(points, (len(points), len(_MEASURES) + 3 * len(names)))
        times, error, update_time, lost = table[:, : len(_MEASURES)].T
        estimates = table[:, len(_MEASURES) :]
        period = 1 / (rate or 1)
        lows[:, 0] *= period
        highs[:, 0] *= period
        return Snapshot(
            status,
            rate is not None,
            self._channels,
            lows,
            highs,
            times * period,
            {name: estimates[:, 3 * at : 3 * at + 3] for at, name in enumerate(names)},
            error,
            update_time,
            lost,
            tuple(Event(tick * period, kind, message) for tick, kind, message in events),
            recent[:, 0] * period,
            self._by_role(recent),
            model() if model else None,
            self._learning,
            self._one_step,
            record,
        )

    def _record(self, period: float) -> RunRecord:
        progress, rows = self._progress, self._alarm.rows if self._alarm else None
        running = progress.running()
        logged = {name: progress.layout.units.get(name) or AS_LOGGED for name in self._channels}
        return RunRecord(
            progress.names,
            axis_units(running) if progress.model() else logged,
            running.channels,
            tuple(replace(each, start=each.start * period) for each in self._origins.sources),
            tuple(ClockReading(start * period, ahead) for start, ahead in self._origins.readings),
            self._origin * period,
            tuple(Event(tick * period, kind, message) for tick, kind, message in self._before_reset),
            self._earlier_totals + Counter(self._log.totals),
            self._sustained.copy(),
            None if rows is None else KeptRows(rows[:, 0] * period, self._by_role(rows)),
        )

    def _by_role(self, rows: Array) -> dict[str, Array]:
        signals, at = {}, 1
        for role, width in self._widths.items():
            if role == "time":
                signals[role] = rows[:, -1]
            else:
                signals[role] = rows[:, at : at + width]
                at += width
        return signals
