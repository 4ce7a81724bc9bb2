"""A file of one or more tables, each of which gives groups of signals."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import BinaryIO, Protocol

import numpy as np
from numpy.typing import NDArray

from rtid.streams.quoting import printable, quote
from rtid.streams.source import StreamEvent
from rtid.streams.text.header import CLOCK_NAMES
from rtid.streams.text.unit_fields import units_in_fields
from rtid_host.sources.files.signal_file import SignalFile
from rtid_host.sources.groups import Group, Piece

PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
UNNAMED = "table"
_MOST_LISTED = 8

Batches = Callable[[], Iterator[NDArray[np.float64] | StreamEvent]]


class SignalTable(Protocol):
    groups: list[Group]
    notes: list[str]

    def pieces(self, groups: Sequence[Group]) -> Iterator[Piece]: ...


def signal_name(text: str) -> str:
    """Commas part the names in a flag."""
    return printable(text).replace(",", "_")


def left_out(what: str, names: Iterable[str]) -> list[str]:
    """A note, unless there are no names."""
    listed = list(dict.fromkeys(names))
    more = f" and {len(listed) - _MOST_LISTED} more" * (len(listed) > _MOST_LISTED)
    return [f"Left out, {what}: {', '.join(map(quote, listed[:_MOST_LISTED]))}{more}."] * bool(listed)


def clock_among(names: Sequence[str], units: Mapping[str, str]) -> int | None:
    named = [index for index, name in enumerate(names) if name.lower().strip("_") in CLOCK_NAMES]
    return named[0] if named else 0 if names and units.get(names[0]) in PER_SECOND else None


class WideTable:
    """A column for each signal. One that is `sparse` has a value only at its own times, and a group."""

    def __init__(
        self,
        names: Sequence[str],
        units: Mapping[str, str],
        rows: int | None,
        batches: Batches,
        sparse: Iterable[str] = (),
    ) -> None:
        self.notes: list[str] = []
        self._batches = batches
        self._columns: dict[Group, list[int]] = {}
        units = {signal_name(name): unit for name, unit in units.items()}
        names = list(map(signal_name, names))
        clock = clock_among(names, units)
        rare = set(map(signal_name, sparse))
        apart = [] if clock is None else [at for at, name in enumerate(names) if name in rare and at != clock]
        together = [index for index in range(len(names)) if index not in apart]
        kept = tuple(names[index] for index in together)
        self._whole = Group(kept, {name: units[name] for name in kept if name in units}, rows)
        if clock is not None and apart:
            self._whole = replace(self._whole, clock=names[clock])
        if len(together) > bool(apart):
            self._columns[self._whole] = together
        for index in apart:
            assert clock is not None
            own = {f"{names[index]}.{names[clock]}": names[clock], names[index]: names[index]}
            stated = {name: units[column] for name, column in own.items() if column in units}
            self._columns[Group(tuple(own), stated, clock=next(iter(own)))] = [clock, index]
        self.groups = list(self._columns)

    def pieces(self, groups: Sequence[Group]) -> Iterator[Piece]:
        for batch in self._batches():
            if isinstance(batch, StreamEvent):
                yield batch
                continue
            for group in groups:
                rows = batch[:, self._columns[group]]
                yield group, rows if group is self._whole else rows[~np.isnan(rows[:, 1])]


class TableFile(SignalFile):
    _texts: Mapping[str, list[str]] = {}  # that stand beside the tables, by their paths

    @abstractmethod
    def _tables(self) -> Mapping[str, SignalTable]:
        """By their names, which come before their signals' where two tables have a signal's name."""

    def _list(self, file: BinaryIO) -> list[Group]:
        tables = self._tables()
        uses = Counter(name for table in tables.values() for group in table.groups for name in group.names)
        self._origins: dict[Group, tuple[SignalTable, Group]] = {}
        taken: set[str] = set()
        paths = {
            (label, name): name if label == UNNAMED else f"{label}.{name}"
            for label, table in tables.items()
            for group in table.groups
            for name in group.names
        }
        beside = units_in_fields(self._texts, list(paths.values()), self.name)
        for label, table in tables.items():
            self.notes += [f"{quote(label)}: " * (len(tables) > 1) + note for note in table.notes]
            shared = len(tables) > 1 and any(uses[name] > 1 for group in table.groups for name in group.names)
            for group in table.groups:
                names = []
                for name in group.names:
                    name = f"{signal_name(label)}.{name}" if shared else name
                    while name in taken or (name == "t" and group.stamped):
                        name += "_"
                    taken.add(name)
                    names.append(name)
                new = dict(zip(group.names, names, strict=True))
                units = {
                    new[name]: beside[paths[label, name]] for name in new if paths[label, name] in beside
                }
                units |= {new[name]: unit for name, unit in group.units.items()}
                listed = replace(group, names=tuple(names), units=units, clock=new.get(group.clock or ""))
                self._origins[listed] = table, group
        return sorted(self._origins, key=lambda group: -(group.rows or 0) * len(group.names))

    def _pieces(self, groups: Sequence[Group]) -> Iterator[Piece]:
        listed = {self._origins[group][1]: group for group in groups}
        for table in dict.fromkeys(self._origins[group][0] for group in groups):
            for piece in table.pieces([group for group in table.groups if group in listed]):
                yield piece if isinstance(piece, StreamEvent) else (listed[piece[0]], piece[1])
