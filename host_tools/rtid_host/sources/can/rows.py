"""CAN frames to rows: one for each frame, with its time and its signals, and NaN in the other channels."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from rtid import limits
from rtid.errors import InputError
from rtid.streams.quoting import printable
from rtid.streams.source import Block, Layout, StreamEvent
from rtid_host.sources.can.dbc import Dbc, DbcMessage, FrameId, shown_id

SMALL_DBC = 256  # signals; of a larger one, only the messages that were heard have channels
_BLOCK_BYTES = 4 << 20
_BLOCK_ROWS = 4096
_MOST_WAITING = 20_000
_MOST_IDS = 4096
_MOST_BUSES = 64
_MOST_LISTED = 8

_FINDINGS = {
    "unknown": "Frames whose id has no signal in {dbc} are left out",
    "ambiguous": "Frames whose id, or one of whose signals, {dbc} describes twice are left out",
    "error": "Error frames are left out",
    "remote": "Remote frames hold no data, and are left out",
    "short": "Frames shorter than {dbc} says give only the signals that they hold",
    "long": "Frames longer than {dbc} says are read from their first bytes",
    "late": "Messages that began after the channels were fixed are left out",
    "bus": "Messages that come on a second bus too are read only from the first",
    "time": "Frames without a finite timestamp are left out",
}


def _listed(names: Iterable[str]) -> str:
    names = list(names)
    more = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + f" and {more:,} more" * (more > 0)


class Census:
    """Which messages come on which buses, and how many frames are not what the DBC describes."""

    def __init__(self, source: str, dbc: Dbc) -> None:
        self.source, self.dbc = source, dbc
        self.frames = self.known = 0
        self.buses: defaultdict[FrameId, list[Any]] = defaultdict(list)
        self._counts: Counter[str] = Counter()
        self._names: defaultdict[str, set[str]] = defaultdict(set)
        self._said: set[str] = set()

    def add(self, frame: Any) -> DbcMessage | None:
        """The frame's message, if it gives a row."""
        self.frames += 1
        frame_id = (frame.arbitration_id, frame.is_extended_id)
        if frame.is_error_frame or frame.is_remote_frame:
            self.count("error" if frame.is_error_frame else "remote")
        elif (message := self.dbc.messages.get(frame_id)) is None:
            self.count("ambiguous" if frame_id in self.dbc.ambiguous else "unknown", shown_id(frame_id))
        elif not math.isfinite(frame.timestamp):
            self.count("time")
        else:
            self.known += 1
            buses = self.buses[frame_id]
            if frame.channel not in buses and len(buses) < _MOST_BUSES:
                buses.append(frame.channel)
            if len(frame.data) != message.length:
                self.count("short" if len(frame.data) < message.length else "long", message.name)
            return message
        return None

    def count(self, finding: str, name: str | None = None) -> None:
        self._counts[finding] += 1
        if name and len(self._names[finding]) < _MOST_IDS:
            self._names[finding].add(name)

    def news(self, *, final: bool) -> list[StreamEvent]:
        """A note for each kind of finding, once."""
        notes = []
        for finding, count in self._counts.items():
            if finding not in self._said:
                self._said.add(finding)
                names = f" ({_listed(sorted(self._names[finding]))})" * bool(self._names[finding])
                text = _FINDINGS[finding].format(dbc=self.dbc.name)
                share = f"{count:,} of {'' if final else 'the first '}{self.frames:,} frames"
                notes.append(StreamEvent("note", f"{text}: {share}{names}."))
        return notes

    def nothing_known(self) -> InputError:
        if twice := _listed(sorted(self._names["ambiguous"])):
            return InputError(
                f"{self.dbc.name} describes {twice}, or a signal of it, twice.\n"
                "Try: remove or rename one of the two"
            )
        unknown = _listed(sorted(self._names["unknown"]))
        if not unknown:
            return InputError(
                f"{self.source} has only error or remote frames.\nTry: check the bit rate and the termination"
            )
        return InputError(
            f"No frame of {self.source} is in {self.dbc.name}. The frames have the ids {unknown}, "
            f"and the file has {_listed(map(shown_id, self.dbc.messages))}.\n"
            "Try: the DBC file of this bus, with the drives' node numbers in its ids"
        )


class FrameRows:
    """Frames may be out of order by `window` seconds. A longer step back is left to the clock to judge."""

    def __init__(self, census: Census, window: float) -> None:
        self._census, self._window = census, window
        self._columns: dict[tuple[FrameId, Any], dict[str, int]] = {}
        self._unheard: dict[FrameId, dict[str, int]] = {}
        self._units = {"t": "s"}  # of every channel
        self.notes: list[StreamEvent] = []
        self._lay_out()
        self._block_rows = min(_BLOCK_BYTES // (8 * len(self._units)), _BLOCK_ROWS)
        self._waiting: list[tuple[float, int, list[int], list[float]]] = []
        self._ready: list[tuple[float, int, list[int], list[float]]] = []
        self._latest, self._added = -math.inf, 0

    def _lay_out(self) -> None:
        census, dbc = self._census, self._census.dbc
        wanted = sum(len(dbc.messages[each].channels) * len(buses) for each, buses in census.buses.items())
        if wanted > limits.CAN_CHANNELS:
            raise InputError(
                f"{census.source} carries {wanted:,} signals of {dbc.name}, and rtid reads up to "
                f"{limits.CAN_CHANNELS:,}.\nTry: a DBC file with only the rig's messages"
            )
        twins, absent = [], []
        for frame_id, message in dbc.messages.items():
            buses = sorted(census.buses.get(frame_id, ()), key=str)
            for bus in buses:
                prefix = f"{_bus_name(bus)}." * (len(buses) > 1)
                self._columns[frame_id, bus] = self._add_channels(message, prefix)
            if len(buses) > 1:
                twins.append(message.name)
            elif not buses and dbc.signals <= SMALL_DBC:
                self._unheard[frame_id] = self._add_channels(message, "")
            elif not buses:
                absent.append(message.name)
        if twins:
            text = f"Messages on several buses are kept apart, as BUS.SIGNAL: {_listed(twins)}."
            self.notes.append(StreamEvent("note", text))
        if absent:
            text = f"Messages of {dbc.name} that did not come have no channels: {_listed(absent)}."
            self.notes.append(StreamEvent("note", text))

    def _add_channels(self, message: DbcMessage, prefix: str) -> dict[str, int]:
        columns = {}
        for signal, name in message.channels.items():
            columns[signal] = len(self._units)
            self._units[prefix + name] = message.units[signal]
        return columns

    def layout(self, *, live: bool, rows: int | None = None) -> Layout:
        channels = tuple(self._units)
        units = {name: unit for name, unit in self._units.items() if unit}
        return Layout(channels, units, live=live, rows=rows, sparse=dict.fromkeys(channels[1:], "sampled"))

    @property
    def full(self) -> bool:
        return len(self._ready) >= self._block_rows

    @property
    def ready(self) -> bool:
        return bool(self._ready)

    def add(self, frame: Any, message: DbcMessage) -> None:
        frame_id = (frame.arbitration_id, frame.is_extended_id)
        if (columns := self._columns.get((frame_id, frame.channel))) is None:
            if frame_id not in self._unheard:
                other = any((frame_id, bus) in self._columns for bus in self._census.buses[frame_id])
                self._census.count("bus" if other else "late", message.name)
                return
            columns = self._columns[frame_id, frame.channel] = self._unheard.pop(frame_id)
        values = message.decode(bytes(frame.data))
        if frame.timestamp < self._latest - self._window:
            self.flush()
        self._latest = max(self._latest, frame.timestamp)
        self._added += 1
        row = (frame.timestamp, self._added, [columns[name] for name in values], list(values.values()))
        heapq.heappush(self._waiting, row)
        while self._waiting[0][0] < self._latest - self._window or len(self._waiting) > _MOST_WAITING:
            self._ready.append(heapq.heappop(self._waiting))

    def flush(self) -> None:
        """No earlier frame will come."""
        self._ready += sorted(self._waiting)
        self._waiting, self._latest = [], -math.inf

    def take(self, events: Iterable[StreamEvent]) -> Block:
        rows, self._ready = self._ready[: self._block_rows], self._ready[self._block_rows :]
        samples = np.full((len(rows), len(self._units)), np.nan)
        samples[:, 0] = [row[0] for row in rows]
        values = np.array([value for row in rows for value in row[3]], np.float64)
        numbers = [number for number, row in enumerate(rows) for _ in row[2]]
        samples[numbers, [at for row in rows for at in row[2]]] = np.where(np.isinf(values), np.nan, values)
        return Block(samples, tuple(events))


def _bus_name(bus: Any) -> str:
    return f"bus{bus}" if isinstance(bus, int) else printable(str(bus))
