"""WPILib's data logs. Each entry is a group, whose value holds until its next record."""

import math
import mmap
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, BinaryIO

import msgspec
import numpy as np

from rtid import limits
from rtid.streams.quoting import decode, printable
from rtid_host.sources.files.robots.robot_log import LONG_ARRAYS, RobotLog, RowBatch, cut_off, some
from rtid_host.sources.files.robots.wpi_types import SCALARS, Packing, packing
from rtid_host.sources.groups import Group, Piece

_TEST_STATE = re.compile(rb"(?:quasistatic|dynamic)-(?:forward|reverse)")
_BARE_UNIT = re.compile(r"(?:units? ?[:=] ?)?([\w°%/*^· -]{1,40})")
_RECORD_HEADERS = range(4, 18)  # the sizes that one can have
_RELEASE_BYTES = 1 << 22


@dataclass(eq=False)
class _Entry:
    """What was logged under one name, over all the times that it was started."""

    name: str
    sizes: defaultdict[str, Counter[int]] = field(default_factory=lambda: defaultdict(Counter))  # by type
    units: set[str] = field(default_factory=set)
    last: float = -math.inf
    ordered: bool = True
    finished: bool = False
    resumed: bool = False
    packings: dict[str, Packing] = field(default_factory=dict)  # by type


class WpilogFile(RobotLog):
    form = "WPILog"
    _fix = "copy the log from the robot again, or export it as CSV from AdvantageScope"

    def _list(self, file: BinaryIO) -> list[Group]:
        self._log = self._library("wpiutil.log")
        self._require_file_size(os.fstat(file.fileno()).st_size)
        self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._entries: dict[tuple[str, str], _Entry] = {}
        self._schemas: dict[str, str] = {}
        self._strays = 0
        self._cut = False
        states: defaultdict[str, list[tuple[int, bytes]]] = defaultdict(list)
        end = 0
        for entry, kind, stamp, data in self._values(listing=True):
            entry.sizes[kind][len(data)] += 1
            if stamp < entry.last:
                entry.ordered = False
            entry.last, entry.resumed, end = stamp, entry.finished, max(end, stamp)
            if kind == "structschema":
                self._schemas[entry.name.rpartition("struct:")[2]] = decode(data[: limits.LOG_MESSAGE_BYTES])
            elif kind == "string":
                state = data if _TEST_STATE.fullmatch(data) else b""
                if state or entry.name in states or "sysid-test-state" in entry.name:
                    states[entry.name].append((stamp, state))
        self._mark_tests(states, end)
        self._sources = {group: entry for entry in self._entries.values() if (group := self._group(entry))}
        if resumed := [entry.name for entry in self._sources.values() if entry.resumed]:
            self.notes.append(f"Finished and started again, and held in between: {some(resumed)}.")
        if self._cut:
            self._doubts.append(cut_off(self.name))
        if self._strays:
            self._doubts.append(
                f"Left out {self._strays:,} records of {self.name} that fit no entry, so it may be damaged.\n"
                f"Try: {self._fix}"
            )
        return self._listed(sorted(self._sources, key=lambda group: -(group.rows or 0)))

    def _records(self) -> Iterator[tuple[int, int, bytes, Any]]:
        """Entry, time and data, and for a control record its kind and content."""
        reader = self._log.DataLogReader(memoryview(self._map))
        if not reader.isValid() or reader.getVersion() >> 8 != 1:
            raise ValueError("no header of version 1")
        # The library gives the record before a cut one twice, so each waits for the next.
        before = held = None
        unreleased = 0
        for record in reader:
            if held:
                yield held
            number, data = record.getEntry(), record.getRaw()
            before, held = held, (number, record.getTimestamp(), data, None if number else _control(record))
            if not (number or held[3]):
                self._cut = True
                return
            if (unreleased := unreleased + len(data) + 8) > _RELEASE_BYTES and hasattr(mmap, "MADV_DONTNEED"):
                self._map.madvise(mmap.MADV_DONTNEED)
                unreleased = 0
        if held and held == before and not self._ends_twice(len(held[2])):
            self._cut = True
        elif held:
            yield held

    def _ends_twice(self, size: int) -> bool:
        lengths = (size + header for header in _RECORD_HEADERS)
        return any(self._map[-2 * length : -length] == self._map[-length:] for length in lengths)

    def _values(self, listing: bool = False) -> Iterator[tuple[_Entry, str, int, bytes]]:
        """Each data record's entry, type, time and data. A finished entry's number may pass to another."""
        started: dict[int, tuple[_Entry, str]] = {}
        for number, stamp, data, control in self._records():
            if number in started:
                yield *started[number], stamp, data
            elif number:
                self._strays += listing
            else:
                action, number, name, kind, metadata = control
                if action == "start" and number:
                    element = kind.removesuffix("[]")
                    key = name, kind.removeprefix(element) if element in SCALARS else kind
                    started[number] = self._entries.setdefault(key, _Entry(name)), kind
                    self._require_signals(max(len(self._entries), len(started)))
                if number in started and action == "finish":
                    started.pop(number)[0].finished = True
                elif number in started and listing and (unit := _unit(metadata)):
                    started[number][0].units.add(unit)

    def _group(self, entry: _Entry) -> Group | None:
        rows, names = 0, list[str]()
        for kind, sizes in entry.sizes.items():
            if kind == "structschema":
                continue
            if not (kind.removesuffix("[]") in SCALARS or kind.startswith("struct:")):
                self._leave_out("entries of text, raw bytes or protobuf", entry.name)
                continue
            if not (packed := packing(kind, self._schemas)):
                self._leave_out("structs that have bit-fields, too many numbers or no schema", entry.name)
                continue
            whole = [size for size in sizes if _fits(kind, packed, size)]
            count = max(whole, default=0) // packed.codes.size
            if count > limits.LOG_ARRAY or count * len(packed.suffixes) > limits.LOG_MESSAGE_VALUES:
                self._leave_out(LONG_ARRAYS, entry.name)
                return None
            fitting = sum(sizes[size] for size in whole)
            rows += fitting
            self._strays += sizes.total() - fitting
            entry.packings[kind] = packed
            places = [f"[{at}]" for at in range(count)] if kind.endswith("[]") else [""] * count
            names = max(names, [entry.name + at + end for at in places for end in packed.suffixes], key=len)
        if not names:
            if entry.packings or not entry.sizes:
                self._leave_out("entries without a value", entry.name)
            return None
        selectable = self._selectable(names)
        units = dict.fromkeys(selectable, *entry.units) if len(entry.units) == 1 else {}
        group = Group(selectable, units, rows, stamped=True, on_change=True)
        if len(entry.units) > 1:
            self._doubts_of[group].append(
                f"The unit of {some([entry.name])} changes within the log: {some(sorted(entry.units))}.\n"
                "Try: log it in one unit"
            )
        return group

    def _mark_tests(self, states: dict[str, list[tuple[int, bytes]]], end: int) -> None:
        """SysId's states count under any name, since each logging library gives them another."""
        spans, marking = [], []
        for name, changes in states.items():
            began, running = 0, b""
            for stamp, state in [*sorted(changes, key=lambda change: change[0]), (end, b"")]:
                if state != running:
                    if running and stamp > began:
                        spans.append((began / 1e6, stamp / 1e6))
                        marking.append(name)
                    began, running = stamp, state
        for start, stop in sorted(spans):
            if self.tests and start < self.tests[-1][1]:
                self.tests[-1] = self.tests[-1][0], max(stop, self.tests[-1][1])
            else:
                self.tests.append((start, stop))
        if len(set(marking)) > 1:
            self.notes.append(f"The tests may be of several mechanisms. They are marked by {some(marking)}.")

    def _pieces(self, groups: Sequence[Group]) -> Iterator[Piece]:
        yield from self._warnings(groups)
        chosen = {self._sources[group]: group for group in groups}
        unordered = [group for entry, group in chosen.items() if not entry.ordered]
        # An entry that is out of order is held whole, with its sorted copy.
        self._require_size(sum(16 * (group.rows or 0) * (2 + len(group.names)) for group in unordered))
        batch, held = RowBatch(), RowBatch()
        for entry, kind, stamp, data in self._values():
            group, packed = chosen.get(entry), entry.packings.get(kind)
            if group is None or packed is None or not _fits(kind, packed, len(data)):
                continue
            row = [stamp / 1e6, *chain.from_iterable(packed.codes.iter_unpack(data))]
            row += [math.nan] * (1 + len(group.names) - len(row))
            if not entry.ordered:
                held.add(group, row)
            elif batch.add(group, row):
                yield from batch.take()
        yield from batch.take()
        for group, rows in held.take():
            yield group, rows[np.argsort(rows[:, 0], kind="stable")]


def _fits(kind: str, packed: Packing, size: int) -> bool:
    return size == packed.codes.size or (kind.endswith("[]") and size % packed.codes.size == 0)


def _control(record: Any) -> tuple[str, int, str, str, str] | None:
    """The action, and the entry's number, name, type and metadata. None for a damaged record."""
    try:
        if record.isStart():
            start = record.getStartData()
            return "start", start.entry, start.name, start.type, start.metadata
        if record.isSetMetadata():
            change = record.getSetMetadataData()
            return "describe", change.entry, "", "", change.metadata
        return ("finish", record.getFinishEntry(), "", "", "") if record.isFinish() else None
    except (TypeError, ValueError):
        return None


def _unit(metadata: str) -> str | None:
    """SysId's routine writes the bare unit. AdvantageKit and NetworkTables write JSON."""
    if bare := _BARE_UNIT.fullmatch(metadata.strip()):
        return bare[1]
    try:
        fields = msgspec.json.decode(metadata, type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError):
        return None
    if isinstance(properties := fields.get("properties"), dict):
        fields = properties | fields
    unit = fields.get("unit", fields.get("units"))
    return printable(unit[:100]) if isinstance(unit, str) else None
