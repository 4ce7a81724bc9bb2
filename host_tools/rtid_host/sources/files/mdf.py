"""ASAM MDF 3 and 4, read piece by piece: a group for each channel group."""

import gc
import struct
import sys
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from rtid import limits
from rtid.errors import InputError
from rtid.streams.quoting import printable
from rtid.streams.source import StreamEvent
from rtid_host.sources.files.columns import SECONDS, distinct, listed, row_ranges
from rtid_host.sources.files.library_log import captured
from rtid_host.sources.files.mdf_conversions import Conversion, Values, conversion
from rtid_host.sources.files.signal_file import SignalFile
from rtid_host.sources.groups import Group, Piece

_NUMBERS = {3: (0, 1, 2, 3, 9, 10, 11, 12, 13, 14, 15, 16), 4: (0, 1, 2, 3, 4, 5)}  # data types
_TEXTS = {3: (7,), 4: (6, 7, 8, 9)}
_VIRTUAL = (3, 6)  # channel types whose raw value is the record's number
_SYNC_TIME, _ALL_INVALID, _REMOTE_MASTER = 1, 1, 8
_TO_DATA = (b"##HD", b"##DG", b"##HL", b"##DL", b"##LD")
_BEST_RATIO = 1032  # of zlib
_FRAGMENT_BYTES = 1 << 20


@dataclass(frozen=True)
class _Signal:
    group: int
    index: int
    block: Any
    convert: Conversion

    @property
    def unit(self) -> str:
        """The channel's own unit overrules its conversion's."""
        stated = getattr(self.block, "unit", "") or getattr(self.block.conversion, "unit", "")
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


def _opened(asammdf: Any, file: Path | BinaryIO) -> Any:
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
        # Given its path, the library finishes a copy of a file that the logger left open.
        unfinished = start[8:12] >= b"4.10" and any(start[60:62])
        if unfinished:
            self.notes.append("The logger did not finish the file, so its last records may be missing.")
        self._mdf = _opened(asammdf, self._path if unfinished else file)
        self._resources.callback(self._mdf.close)
        self._mdf.configure(read_fragment_size=_FRAGMENT_BYTES)
        groups = self._groups()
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
                    found[at][index] = _Signal(at, index, block, convert)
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

    def _values(self, signal: _Signal, first: int, **records: Any) -> Values:
        """Raw samples only: a whole `Signal` would evaluate formulas and open attached files."""
        raw, invalid = self._mdf.get(
            group=signal.group,
            index=signal.index,
            raw=True,
            samples_only=True,
            ignore_invalidation_bits=True,
            **records,
        )
        numbers = np.asarray(raw, np.float64)
        if self._version == 4 and signal.block.channel_type in _VIRTUAL:
            numbers = first + np.arange(len(raw), dtype=np.float64)
        values = np.array(signal.convert(numbers))
        if invalid is not None:
            values[np.asarray(invalid, bool)] = np.nan
        if self._version == 4 and signal.block.flags & _ALL_INVALID:
            values[:] = np.nan
        return values

    def _times(self, clock: _Signal, group: int, fragment: Any, first: int, rows: int) -> Values:
        if self._version == 3 and not clock.block.bit_count:
            return (first + np.arange(rows, dtype=np.float64)) * float(clock.block.sampling_rate or np.nan)
        records = (
            {"data": fragment} if clock.group == group else {"record_offset": first, "record_count": rows}
        )
        return self._values(clock, first, **records) * SECONDS.get(clock.unit.lower(), 1.0)

    def _pieces(self, groups: Sequence[Group]) -> Iterator[Piece]:
        for group in groups:
            clock, members = self._tables[group]
            at, first, total = members[0].group, 0, group.rows or 0
            # The public `get` would unpack each block again for every channel.
            inner = self._mdf._mdf
            fragments = inner._load_data(self._mdf.groups[at])
            while first < total:
                with captured("asammdf"):
                    if (fragment := next(fragments, None)) is None:
                        break
                    columns = [self._values(each, first, data=fragment) for each in members]
                    if clock:
                        columns.insert(0, self._times(clock, at, fragment, first, len(columns[0])))
                    getattr(inner, "_invalidation_cache", {}).clear()
                for rows in row_ranges(min(len(columns[0]), total - first), len(columns)):
                    yield group, np.column_stack([column[rows] for column in columns])
                first += len(columns[0])
            if first < total:
                yield StreamEvent(
                    "warning",
                    f"{self.name} has only {first:,} of {total:,} records of {listed(group.names)}. "
                    f"Try: {self._fix}",
                )
