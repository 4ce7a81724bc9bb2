"""A file as a set of signals. A reader lists their groups, and gives the rows of those asked for."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from rtid import extras, limits
from rtid.errors import InputError
from rtid.streams.blocks import only_event
from rtid.streams.quoting import printable
from rtid.streams.source import Block, Layout, Logging, StreamEvent
from rtid.streams.text.header import with_device_time
from rtid_host import units
from rtid_host.clock_names import last_part, likely_clock
from rtid_host.sources.files.delimited import open_binary
from rtid_host.sources.groups import Group, Piece
from rtid_host.sources.interleaving import Stream, in_runs, interleaved, within


def _logging(group: Group) -> Logging:
    return "on-change" if group.on_change else "sampled"


def times_of(group: Group, clock: str | None, rows: NDArray[np.float64], first: int) -> NDArray[np.float64]:
    """Of a piece that starts at the row `first` of its run. NaN where the group has no time."""
    if clock:
        factor = units.conversion(group.units.get(clock, ""), "time").factor
        return rows[:, group.stamped + group.names.index(clock)] * factor
    if group.stamped:
        return rows[:, 0]
    return group.start + (first + np.arange(len(rows), dtype=np.float64)) / (group.rate or np.nan)


class SignalFile(ABC):
    """As a source it gives its first group, until `choose` names other signals."""

    form: str
    _fix: str  # how to save a file that can be read
    _extra = "logs"  # that has its library

    def __init__(self, path: Path) -> None:
        self.name = printable(str(path))
        self.groups: list[Group] = []
        self.notes: list[str] = []  # a sentence for each kind of thing that the reader leaves out
        self.tests: list[tuple[float, float]] = []  # from when to when the file marks a test, in seconds
        self.listing = Layout(())  # of every signal
        self.numbered = 0  # so many of them are the first group's
        self._path = path
        self._resources = ExitStack()
        self._blocks: Iterator[Block] = iter(())

    @abstractmethod
    def _list(self, file: BinaryIO) -> list[Group]:
        """Every numeric signal, with the likeliest group first."""

    @abstractmethod
    def _pieces(self, groups: Sequence[Group]) -> Iterator[Piece]:
        """Each group's rows in their order, and the groups in any. Several of these may run at once."""

    def _library(self, module: str) -> Any:
        return extras.library(module, self._extra, self.name)

    def _require_size(self, size: int) -> None:
        if size > limits.UNPACKED_BYTES:
            raise InputError(
                f"{self.name} unpacks to more than {limits.UNPACKED_BYTES >> 20} MiB at once.\n"
                "Try: save fewer channels, or save as CSV or MAT 7.3, which are read piece by piece"
            )

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings(action="ignore"):
                yield
        except Exception as error:  # the libraries report a damaged file with almost any type
            self.close()
            if isinstance(error, InputError):
                raise
            raise InputError(
                f"{self.name} is damaged or no {self.form} file ({printable(str(error)[:200])}).\n"
                f"Try: {self._fix}"
            ) from error

    def open(self) -> Layout:
        with self._reading():
            self.groups = self._list(self._resources.enter_context(open_binary(self._path)))
            if not self.groups:
                raise InputError(f"{self.name} holds no vector of real numbers.\nTry: {self._fix}")
        first = self._alone(self.groups[0])
        self.numbered = len(first.channels)
        self.listing = replace(
            first,
            channels=(*first.channels, *(name for group in self.groups[1:] for name in group.names)),
            units={name: unit for group in self.groups for name, unit in group.units.items()}
            | dict(first.units),
        )
        return first

    def choose(self, names: Sequence[str], clock: str | None, *, tests_only: bool) -> Layout:
        """Gives the one group that has all these signals, or else just these, as sparse rows."""
        groups = [group for group in self.groups if {*names, clock}.intersection(group.names)] or self.groups[
            :1
        ]
        spans = self.tests if tests_only else []
        if len(groups) == 1 and not (spans and groups[0].stamped):
            return self._alone(groups[0])
        chosen = {group: [name for name in group.names if name in names] for group in groups}
        clocks = {group: self._clock_of(group, clock, groups) for group in groups}
        streams = []
        for group in groups:
            stream = in_runs(self._stream_of(group, clocks[group], chosen[group]))
            streams.append(within(stream, spans, group.on_change) if spans else stream)
        signals = tuple(name for group in groups for name in chosen[group])
        stated = {name: unit for group in groups for name, unit in group.units.items() if name in signals}
        shared = {last_part(name or "") for name in clocks.values()}  # such as Timestamp, of a long table
        time = clock or (shared.pop() if len(shared) == 1 and likely_clock([*shared], {}) else "")
        time = time if time and time not in signals else with_device_time(list(signals))[0]
        if any(name is None or name in group.units for group, name in clocks.items()):
            stated[time] = "s"
        notes = [f"Only the {len(spans)} tests that {self.name} marks are used."] * bool(spans)
        self._start(interleaved(streams, [len(each) for each in chosen.values()]), 1 + len(signals), notes)
        sparse = {name: _logging(group) for group in groups for name in chosen[group]}
        return Layout((time, *signals), stated, rows=groups[0].rows, sparse=sparse)

    def _alone(self, group: Group) -> Layout:
        channels = tuple(with_device_time(list(group.names))) if group.stamped else group.names
        self._start(
            (
                only_event(len(channels), piece) if isinstance(piece, StreamEvent) else Block(piece[1])
                for piece in self.pieces([group])
            ),
            len(channels),
        )
        stated = {channels[0]: "s", **group.units} if group.stamped else group.units
        sparse = dict.fromkeys(group.names if group.on_change else group.sparse, _logging(group))
        return Layout(channels, stated, None if group.stamped else group.rate, rows=group.rows, sparse=sparse)

    def _start(self, blocks: Iterator[Block], width: int, notes: Sequence[str] = ()) -> None:
        said = [only_event(width, StreamEvent("note", note)) for note in (*self.notes, *notes)]
        self._blocks = chain(said, blocks)

    def _clock_of(self, group: Group, asked: str | None, among: Sequence[Group]) -> str | None:
        """None where the stamps or the rate give its time."""
        if asked in group.names:
            return asked
        if group.stamped or (group.rate and not group.clock):
            return None
        if found := group.clock or likely_clock(group.names, group.units):
            return group.names[[name.casefold() for name in group.names].index(found.casefold())]
        other = next(each for each in among if each is not group)
        raise InputError(
            f"In {self.name}, {group.names[0]} has no time of its own, so it cannot be paired with "
            f"{other.names[0]}.\nTry: signals of one length, or save a time vector with each"
        )

    def _stream_of(self, group: Group, clock: str | None, names: Sequence[str]) -> Stream:
        columns, row = [group.stamped + group.names.index(name) for name in names], 0
        for piece in self.pieces([group]):
            if isinstance(piece, StreamEvent):
                row = 0 if piece.kind == "gap" and not piece.count else row
                yield piece
            else:
                times, row = times_of(group, clock, piece[1], row), row + len(piece[1])
                yield np.column_stack([times, piece[1][:, columns]])

    def pieces(self, groups: Sequence[Group]) -> Iterator[Piece]:
        pieces = self._pieces(groups)
        while self.groups:
            with self._reading():
                if (piece := next(pieces, None)) is None:
                    return
            if not isinstance(piece, StreamEvent):
                piece = (
                    piece[0],
                    np.ascontiguousarray(np.where(np.isinf(piece[1]), np.nan, piece[1]), np.float64),
                )
            yield piece

    def read(self) -> Block | None:
        return next(self._blocks, None)

    def close(self) -> None:
        self.groups = []
        self._resources.close()
