"""ASAM MDF 3 and 4, read piece by piece: a group for each channel group."""

import gc
import shutil
import struct
import sys
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np

from rtid import limits
from rtid.errors import InputError
from rtid.streams.quoting import printable
from rtid.streams.source import StreamEvent
from rtid_host.sources.files.columns import SECONDS, distinct, listed, row_ranges
from rtid_host.sources.files.library_log import captured
from rtid_host.sources.files.mdf_conversions import Converter, Values, conversion
from rtid_host.sources.files.signal_file import SignalFile
from rtid_host.sources.groups import Group, Piece

_NUMBERS = {3: (0, 1, 2, 3, 9, 10, 11, 12, 13, 14, 15, 16), 4: (0, 1, 2, 3, 4, 5)}  # data types
_TEXTS = {3: (7,), 4: (6, 7, 8, 9)}
_VIRTUAL = (3, 6)  # channel types whose raw value is the record's number
_SYNC_TIME, _ALL_INVALID, _REMOTE_MASTER = 1, 1, 8
_IN_FILE = 0  # where a group's records are: not in the library's sorted copy
_TO_DATA = (b"##HD", b"##DG", b"##HL", b"##DL", b"##LD")
_BEST_RATIO = 1032  # of zlib
_RANGE_BYTES = 8 << 20  # of the records that are read at once, as stored or as numbers


@dataclass(frozen=True)
class _Signal:
    group: int
    index: int
    block: Any
    convert: Converter
    unit: str


def _unit(block: Any) -> str:
    """The channel's own unit overrules its conversion's."""
    stated = getattr(block, "unit", "") or getattr(block.conversion, "unit", "")
    return printable(stated.strip())


def _unpacked_sizes(file: BinaryIO) -> Iterator[int]:
    """Of each compressed block of MDF 4: as stated, and as it grows while it is unpacked."""
    waiting, seen = [64], {0, 64}
    while waiting:
        file.seek(waiting.pop())
        kind, _, count = struct.unpack("<4s4xQQ", file.read(24).ljust(24, b"\0"))
        if kind in _TO_DATA:
            links = set(np.frombuffer(file.read(8 * min(count, 1 << 24)), "<u8").tolist()) - seen
            seen |= links
            waiting += links
        elif kind == b"##DZ":
            method, stated, left = struct.unpack("<2xB5xQQ", file.read(24))
            yield stated
            inflater, total = zlib.decompressobj(), 0
            could_exceed = method < 2 and left * _BEST_RATIO > limits.MDF_BLOCK_BYTES
            while could_exceed and (piece := file.read(min(1 << 14, left))):
                left -= len(piece)
                total += len(inflater.decompress(piece))
                yield total


def _opened(asammdf: Any, file: BinaryIO) -> Any:
    with captured("asammdf"):
        try:
            # Decoding bus frames would open the databases that the file names.
            return asammdf.MDF(file, process_bus_logging=False, use_display_names=False)
        except Exception as error:
            cause = str(error).split(". From_FileLike")[0]
            # The half-built reader prints a traceback when it is collected.
            hook, sys.unraisablehook = sys.unraisablehook, lambda _: None
        try:
            gc.collect()
        finally:
            sys.unraisablehook = hook
    raise ValueError(cause)


class MdfFile(SignalFile):
    form = "MDF"
    _fix = "export it again from the tool that wrote it, as MDF 4 or CSV"

    def _list(self, file: BinaryIO) -> list[Group]:
        asammdf = self._library("asammdf")
        start = file.read(64)
        if not start.startswith((b"MDF ", b"UnFinMF")):
            raise ValueError("no MDF header")
        self._version = 4 if start[8:9] == b"4" else 3
        if self._version == 4 and any(size > limits.MDF_BLOCK_BYTES for size in _unpacked_sizes(file)):
            raise InputError(
                f"{self.name} has a block that unpacks to more than {limits.MDF_BLOCK_BYTES >> 20} MiB.\n"
                "Try: save it without compression"
            )
        if start[8:12] >= b"4.10" and any(start[60:62]):
            self.notes.append("The logger did not finish the file, so its last records may be missing.")
            copy = self._resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            file.seek(0)
            shutil.copyfileobj(file, copy)
            file = copy  # the library finishes it in place
        self._mdf = _opened(asammdf, file)
        self._resources.callback(self._mdf.close)
        self._mdf.configure(read_fragment_size=2 * _RANGE_BYTES)
        groups = self._groups()
        # The library would evaluate the formulas, and open the attached files, of the channels that it reads.
        for block in (block for group in self._mdf.groups for block in group.channels):
            block.conversion = None
            if self._version == 4:
                block.attachment = None
        if not groups and self.notes:
            raise InputError(f"{self.name} holds no numeric signal. {' '.join(self.notes)}\nTry: {self._fix}")
        return sorted(groups, key=lambda group: -(group.rows or 0) * len(group.names))

    def _groups(self) -> list[Group]:
        signals = self._signals()
        tables = []
        for at, stored in enumerate(self._mdf.groups):
            remote = self._version == 4 and stored.channel_group.flags & _REMOTE_MASTER
            home = stored.channel_group.cg_master_index if remote else at
            master = signals[home].get(self._mdf.masters_db.get(home, -1))
            timed = master and (self._version == 3 or master.block.sync_type == _SYNC_TIME)
            clock = master if master and timed and master.unit.lower() in ("", *SECONDS) else None
            if members := [each for each in signals[at].values() if each is not clock]:
                tables.append((clock, members, stored.channel_group.cycles_nr))
        names = iter(distinct((self._names(each) for _, members, _ in tables for each in members), ("t",)))
        self._tables: dict[Group, tuple[_Signal | None, list[_Signal]]] = {}
        for clock, members, rows in tables:
            units = {next(names): each.unit for each in members}
            stated = {name: unit for name, unit in units.items() if unit}
            self._tables[Group(tuple(units), stated, rows, stamped=clock is not None)] = clock, members
        if untimed := [name for group in self._tables if not group.stamped for name in group.names]:
            self.notes.append(f"The master channel of {listed(untimed)} is missing or is not time.")
        return list(self._tables)

    def _signals(self) -> list[dict[int, _Signal]]:
        """Each channel group's numeric channels, by their places in it."""
        found: list[dict[int, _Signal]] = []
        unread, unconverted = [], []
        for at, group in enumerate(self._mdf.groups):
            found.append({})
            arrays = {each.name.partition("[")[0] for each in group.channels if "[" in each.name}
            for index, block in enumerate(group.channels if group.channel_group.cycles_nr else ()):
                parts = group.channel_dependencies[index]
                if parts and (self._version == 3 or block.name in arrays):
                    continue  # an array, whose elements are channels too
                if block.data_type in _TEXTS[self._version] or (parts and isinstance(parts[0], tuple)):
                    continue  # text, or a structure, whose members are channels too
                if parts or block.data_type not in _NUMBERS[self._version]:
                    unread.append(block.name)
                    continue
                try:
                    convert = conversion(block.conversion, self._version, integers=block.data_type < 4)
                    found[at][index] = _Signal(at, index, block, convert, _unit(block))
                except ValueError:
                    unconverted.append(block.name)
        if unread:
            self.notes.append(
                f"Left out {listed(unread)}: bytes, dates or arrays. Export bus frames as decoded signals."
            )
        if unconverted:
            self.notes.append(
                f"Left out {listed(unconverted)}: the conversion is not arithmetic. Export physical values."
            )
        return found

    def _names(self, signal: _Signal) -> list[str]:
        name = signal.block.name.strip() or "channel"
        group = self._mdf.groups[signal.group].channel_group
        owners = (
            getattr(group, "acq_name", ""),
            getattr(signal.block.source, "name", ""),
            f"group{signal.group + 1}",
        )
        return [name, *(f"{owner}.{name}" for owner in owners if owner)]

    def _values(self, signal: _Signal, stored: Any, first: int) -> Values:
        block, ticks = signal.block, first + np.arange(len(stored.samples), dtype=np.float64)
        virtual = self._version == 4 and block.channel_type in _VIRTUAL
        values = np.array(signal.convert(ticks if virtual else np.asarray(stored.samples, np.float64)))
        if stored.invalidation_bits is not None:
            values[np.asarray(stored.invalidation_bits, bool)] = np.nan
        if self._version == 4 and block.flags & _ALL_INVALID:
            values[:] = np.nan
        return values

    def _read(self, clock: _Signal | None, members: list[_Signal], first: int, count: int) -> list[Values]:
        counted = clock and self._version == 3 and not clock.block.bit_count
        signals = [clock, *members] if clock and not counted else members
        with captured("asammdf"):
            places = [(None, each.group, each.index) for each in signals]
            stored = self._mdf.select(
                places, record_offset=first, record_count=count, raw=True, copy_master=False
            )
        columns = [self._values(each, raw, first) for each, raw in zip(signals, stored, strict=True)]
        if clock and counted:
            step = float(clock.block.sampling_rate or np.nan)
            columns.insert(0, (first + np.arange(len(columns[0]), dtype=np.float64)) * step)
        elif clock:
            columns[0] *= SECONDS.get(clock.unit.lower(), 1.0)
        return columns

    def _held(self, stored: Any) -> tuple[int, int]:
        """The bytes of a record, and the records that are there. The library makes up any that are not."""
        record = stored.channel_group.samples_byte_nr
        if self._version == 4 and not stored.uses_ld:
            record += stored.channel_group.invalidation_bytes_nr
        size = sum(block.original_size for block in stored.data_blocks)
        if self._version == 3 and stored.data_location == _IN_FILE and stored.data_blocks:
            size = min(size, self._path.stat().st_size - stored.data_blocks[0].address)
        return record, max(0, size) // max(1, record)

    def _pieces(self, groups: Sequence[Group]) -> Iterator[Piece]:
        for group in groups:
            clock, members = self._tables[group]
            record, held = self._held(self._mdf.groups[members[0].group])
            total = min(held, group.rows or 0)
            if total != group.rows:
                cause = f"{self.name} has only {total:,} of {group.rows:,} records of {listed(group.names)}"
                yield StreamEvent("warning", f"{cause}. Try: {self._fix}")
            most = max(1, _RANGE_BYTES // max(record, 8 * (len(members) + 1)))
            for first in range(0, total, most):
                columns = self._read(clock, members, first, min(most, total - first))
                for rows in row_ranges(len(columns[0]), len(columns)):
                    yield group, np.column_stack([column[rows] for column in columns])
