"""Looks a source over: its channels, its clock and its faults."""

import math
import time
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from rtid.errors import InputError
from rtid.results import Caution, Event, Result, Stream
from rtid.streams.byte_source import ByteSource
from rtid.streams.serial_port import SerialSource
from rtid.streams.source import Block, Layout, Source
from rtid_host import units
from rtid_host.clock_names import is_clock_name
from rtid_host.config import rig, suggestion
from rtid_host.config.channels import Selection, channel_units, listing
from rtid_host.config.settings import ChannelSettings
from rtid_host.config.suggestion import Channel, Guess
from rtid_host.run.clocks.arrival import Arrival
from rtid_host.run.clocks.stamp_unit import EPOCH_UNITS, likelier_unit, mean_step
from rtid_host.run.feed import feed, opened
from rtid_host.run.stopping import Stop
from rtid_host.run.survey import Ranges, SignalTiming, survey
from rtid_host.run.tally import Tally
from rtid_host.run.whole_source import Advance, source_and_settings
from rtid_host.sources.files.recording import RecordingFile
from rtid_host.sources.files.signal_file import SignalFile

LIVE_SECONDS = 3.0
START_ROWS, SPARSE_START_ROWS = 10, 200  # that show which channel is the clock, and which is the fastest
LINK_FLAGS = ("baud", "dtr", "rts", "dbc")
MOST_NAMED = 10  # constant channels in a warning
BITS_PER_BYTE = 10  # with the start and stop bits
FULL_LOAD = 0.9
OVER_LOAD = 1.1  # a board's own USB port ignores the baud rate
# The identifier's clock is made for rigs, so an oscilloscope's time is stretched for it.
FINEST_STEP, STRETCH = 1e-8, 1e6


@dataclass(frozen=True)
class Inspection:
    source: str
    form: str
    channels: tuple[Channel, ...]
    clock: str | None
    stream: Stream
    seconds: float | None
    line_load: float | None  # the share of the baud rate that the rows take
    events: tuple[Event, ...]
    warnings: tuple[Caution, ...]
    suggestion: str
    columns: int  # so many of the channels can be chosen by number
    timings: tuple[SignalTiming, ...]  # where signals have times of their own
    counted: tuple[str, ...]  # those of them that `stream` is about


class _Measured:
    """Passes a source's blocks on, notes each channel's range, and stops a live one in time."""

    def __init__(self, source: Source, layout: Layout, stop: Stop, seconds: float) -> None:
        self.name, self._source, self._stop = source.name, source, stop
        self.ranges = Ranges(len(layout.channels))
        self.arrival: Arrival | None = None
        self._selection: Selection | None = None
        self._began = time.monotonic()
        self._deadline = self._began + (seconds if layout.live else math.inf)
        self._held: list[Block] = []
        wanted = SPARSE_START_ROWS if layout.sparse else START_ROWS
        while sum(len(block.samples) for block in self._held) < wanted and not (
            self._held and self._is_late()
        ):
            if (block := source.read()) is None:
                break
            self._held.append(block)
        self.start = np.vstack(
            [np.empty((0, len(layout.channels))), *(block.samples for block in self._held)]
        )
        self._began = self._ended = time.monotonic()

    def follow(self, selection: Selection, live: bool) -> None:
        self._selection, self.arrival = selection, Arrival(selection) if live else None

    def _is_late(self) -> bool:
        return self._stop.is_set() or time.monotonic() > self._deadline

    def is_set(self) -> bool:
        return not self._held and self._is_late()

    def read(self) -> Block | None:
        block = self._held.pop(0) if self._held else self._source.read()
        if block is not None and len(block.samples):
            clock = self._selection.clock if self._selection else None
            self.ranges.add(block.samples, block.samples[:, clock.column] * clock.factor if clock else None)
            self._ended = time.monotonic()
            if self.arrival:
                self.arrival.see(block, self._ended)
        return block

    @property
    def arrival_rate(self) -> float | None:
        seconds = self._ended - self._began
        return (self.ranges.rows - len(self.start)) / seconds if seconds > 0.5 else None


def _fastest(layout: Layout, start: NDArray[np.float64]) -> list[str]:
    """Its samples are the ones to count, where no signal is in every row."""
    if len(layout.sparse) < len(layout.channels) - 1:
        return []
    counts = dict(zip(layout.channels, np.isfinite(start).sum(axis=0), strict=True))
    return [max(layout.sparse, key=counts.__getitem__)] if layout.sparse else []


def _to_count(selection: Selection, start: NDArray[np.float64], stretch: float) -> Selection:
    """Leaves out channels that are empty in most rows without being marked as sparse."""
    layout, filled = selection.layout, 2 * np.isfinite(start).sum(axis=0) > len(start)
    inputs = [at for _, at in selection.signals if filled[at] or layout.channels[at] in layout.sparse]
    clock = selection.clock
    return replace(
        selection,
        columns={**selection.columns, "input": inputs},
        factors={**selection.factors, "input": np.ones(len(inputs))},
        clock=clock._replace(factor=clock.factor * stretch) if clock else None,
    )


def _unstretched(result: Result, stretch: float) -> Result:
    return replace(
        result,
        stream=replace(result.stream, rate=result.stream.rate and result.stream.rate * stretch),
        seconds=result.seconds and result.seconds / stretch,
        events=tuple(replace(event, time=event.time and event.time / stretch) for event in result.events),
    )


def inspect(spec: str, flags: rig.Layer, stop: Stop, advance: Advance) -> tuple[Inspection, Exception | None]:
    """Also returns what ended the reading early."""
    source, run = source_and_settings(spec, flags)
    channels: list[Channel] = []
    timings: list[SignalTiming] = []
    failure, wanted = None, []
    with opened(source, stop) as layout:
        every, columns = listing(source, layout), len(layout.channels)
        if isinstance(source, SignalFile) and (len(source.groups) > 1 or layout.sparse):
            channels, timings = survey(source, advance)
            columns *= not source.groups[0].stamped
            wanted = _to_merge(source, _guess(channels, timings, None), timings)
            layout = source.choose(wanted, run.channels.time, tests_only=True)
        measured = _Measured(source, layout, stop, run.stream.duration or LIVE_SECONDS)
        settings = suggestion.guess_clock(layout, run.channels, measured.start)
        tally = Tally(replace(run, channels=settings))
        wanted = wanted or _fastest(layout, measured.start)
        selection = tally.begin(measured, layout, wanted)
        measured.follow(selection, layout.live)
        clock = selection.clock.name if selection.clock and selection.timed else None
        stamps = selection.gather(measured.start)[:, 0]
        stamps = stamps[np.isfinite(stamps)]
        stretch = STRETCH if clock and 0 < mean_step(stamps) < FINEST_STEP else 1.0
        selection = _to_count(selection, measured.start, stretch)
        rows = replace(run.stream, duration=None) if layout.live else run.stream
        try:
            feed(
                measured,
                selection,
                rows,
                tally,
                measured,
                lambda: advance(measured.ranges.rows, layout.rows),
                "look",
            )
        except InputError as error:
            if not measured.ranges.rows:
                raise
            failure = error
    assert tally.running
    tally.running.new_run()  # a short source gives its rate only now
    result = _unstretched(tally.result(), stretch)
    if not channels:
        channels, timings = _of_table(measured.ranges, layout, settings)

    warnings = list(result.warnings)
    arrival = measured.arrival_rate if layout.live else None
    sent = measured.ranges.rows / result.seconds if result.seconds else arrival  # rows a second
    if clock and any(each.kind == "clock-unit" for each in warnings):
        sent = arrival
        if unit := _clock_unit(stamps, arrival):
            settings = replace(settings, units={**settings.units, clock: unit})
    elif measured.arrival and measured.arrival.warning:
        warnings.append(Caution("clock-rate", measured.arrival.warning))
    clocked = bool(selection.rate or (clock and result.stream.rate))
    if not clock and selection.rate is None:
        about = f" About {arrival:.3g} rows arrive a second, which is too rough to use." if arrival else ""
        warnings.append(
            Caution("no-clock", f"No channel is a clock.{about} Try: --rate HZ, or --time CHANNEL")
        )
    warnings += _unused_channels(channels, measured.ranges.rows)

    load = None
    if isinstance(source, ByteSource) and (isinstance(source, SerialSource) or "baud" in flags) and sent:
        row_bytes, baud = source.received / max(measured.ranges.rows, 1), run.stream.baud
        load = sent * row_bytes * BITS_PER_BYTE / baud
        warnings += _line_warnings(load, row_bytes, baud)
    link = [word for flag in LINK_FLAGS if flag in flags for word in (f"--{flag}", str(flags[flag]))]
    found = Inspection(
        source.name,
        "recording" if isinstance(source, RecordingFile) else getattr(source, "form", "samples"),
        tuple(channels),
        clock,
        result.stream,
        result.seconds,
        load,
        result.events,
        tuple(warnings),
        suggestion.command(spec, every, _guess(channels, timings, clock), settings, link, clocked=clocked),
        columns,
        tuple(timings),
        tuple(wanted),
    )
    return found, failure


def _is_time(name: str) -> bool:
    return is_clock_name(name) or units.words(name)[-1:] == ["time"]


def _guess(channels: list[Channel], timings: list[SignalTiming], clock: str | None) -> Guess:
    samples = {name: each.samples for each in timings for name in each.channels}
    moving = [
        each for each in channels if each.name != clock and each.low != each.high and not _is_time(each.name)
    ]
    return suggestion.guess(moving, {each.name: samples.get(each.name, 1) for each in moving})


def _to_merge(file: SignalFile, guess: Guess, timings: list[SignalTiming]) -> list[str]:
    """The signals that are suggested, if they have times; or else the first group's."""
    timed = {name for each in timings if each.rate for name in each.channels}
    wanted = [name for name in (*guess.motion, *guess.inputs) if name in timed]
    return wanted or list(file.groups[0].names)


def _of_table(
    ranges: Ranges, layout: Layout, settings: ChannelSettings
) -> tuple[list[Channel], list[SignalTiming]]:
    stated, named = channel_units(layout, settings), list(enumerate(layout.channels))
    channels = [ranges.channel(at, name, stated.get(name), name in layout.sparse) for at, name in named]
    return channels, [
        SignalTiming((name,), int(ranges.counts[at]), ranges.rate(at)) for at, name in named if layout.sparse
    ]


def _clock_unit(stamps: NDArray[np.float64], arrival: float | None) -> str | None:
    if arrival and (step := mean_step(stamps)):
        return min(EPOCH_UNITS, key=lambda unit: abs(math.log(step * EPOCH_UNITS[unit] * arrival)))
    return likelier_unit(stamps)


def _unused_channels(channels: list[Channel], rows: int) -> list[Caution]:
    constant = [each.name for each in channels if each.low == each.high is not None and rows > 1]
    empty = [each.name for each in channels if each.low is None]
    return [
        Caution(kind, f"These channels {fault}: {', '.join(names[:MOST_NAMED])}{_and_more(names)}.")
        for kind, fault, names in (("constant", "never change", constant), ("empty", "have no value", empty))
        if names
    ]


def _and_more(names: list[str]) -> str:
    return f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""


def _line_warnings(load: float, row_bytes: float, baud: int) -> list[Caution]:
    if not FULL_LOAD <= load <= OVER_LOAD:
        return []
    message = (
        f"The baud rate is the limit: {baud} baud carries about {baud / BITS_PER_BYTE / row_bytes:.0f} rows "
        f"of {row_bytes:.0f} bytes a second, so the rig waits for the line or drops rows. "
        "Try: a higher rate on the rig and in --baud, or fewer fields"
    )
    return [Caution("baud-limit", message)]
