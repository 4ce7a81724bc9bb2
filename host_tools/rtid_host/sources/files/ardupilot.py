"""ArduPilot's text log. FMT lines name each message's fields; FMTU, UNIT and MULT lines give their units."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from rtid.errors import InputError
from rtid.streams.quoting import printable, quote
from rtid.streams.source import StreamEvent
from rtid.streams.text.tags import Row
from rtid_host.sources.files.cells import Numbers
from rtid_host.sources.files.signal_file import SignalFile
from rtid_host.sources.files.tables import left_out, signal_name
from rtid_host.sources.files.tagged import checked, require_few_tags, text_rows
from rtid_host.sources.groups import Group, Piece

_DESCRIPTIONS = ("FMT", "FMTU", "UNIT", "MULT")
_NOT_SIGNALS = (*_DESCRIPTIONS, "PARM", "FILE")
_TEXT_TYPES = "nNZMa"  # strings, the flight mode's name and arrays
_SCALED_TYPES = "cCeEL"  # the text has these in whole units already
_CLOCKS = {"TimeUS": 1e6, "TimeMS": 1e3}
_INSTANCES = ("I", "Inst", "Instance", "IMU", "C")  # in logs without FMTU


@dataclass(frozen=True)
class _Message:
    number: str
    types: str
    fields: tuple[str, ...]


def _symbol(cell: str) -> str:
    return chr(int(cell)) if cell.isdigit() else cell


class ArduPilotFile(SignalFile):
    form = "ArduPilot log"
    _fix = "convert the .bin log again, with Mission Planner"

    def _rows(self) -> Iterator[Sequence[Row]]:
        return (batch for batch in text_rows(self._path, ",") if not isinstance(batch, StreamEvent))

    def _list(self, file: BinaryIO) -> list[Group]:
        self._messages: dict[str, _Message] = {}
        self._described: defaultdict[str, dict[str, Row]] = defaultdict(dict)
        counts: Counter[str] = Counter()
        instances: defaultdict[tuple[str, int], Counter[str]] = defaultdict(Counter)
        places: dict[str, list[int]] = {}  # of the bytes that may hold a message's instance
        for batch in self._rows():
            for row in batch:
                counts[row[0]] += 1
                if row[0] in _DESCRIPTIONS:
                    self._describe(row)
                    if row[0] == "FMT" and len(row) > 5:
                        places[row[3]] = [at for at, kind in enumerate(row[4], 1) if kind in "bB"]
                elif row[0] in places and len(row) == len(self._messages[row[0]].fields) + 1:
                    for at in places[row[0]]:
                        if at < len(row) and len(row[at]) <= 3 and row[at].isdigit():
                            instances[row[0], at][row[at]] += 1
            require_few_tags(len(counts) + len(self._messages), self.name)
        self._plans: dict[Group, tuple[str, tuple[int, str] | None, list[int], list[float]]] = {}
        texts = []
        for tag, message in self._messages.items():
            if counts[tag] and tag not in _NOT_SIGNALS:
                fields = zip(message.fields, message.types, strict=False)
                texts += [f"{tag}.{name}" for name, kind in fields if kind in _TEXT_TYPES]
                if (place := self._instance(message)) and instances[tag, place]:
                    for instance, rows in sorted(instances[tag, place].items()):
                        self._plan(tag, (place, instance), rows)
                else:
                    self._plan(tag, None, counts[tag])
        self.notes += left_out("as text", texts)
        self.notes += left_out("as settings or files", (tag for tag in ("PARM", "FILE") if counts[tag]))
        self.notes += left_out(
            "as lines without a FMT", sorted(counts.keys() - {*self._messages, *_NOT_SIGNALS})
        )
        return sorted(self._plans, key=lambda group: -(group.rows or 0) * len(group.names))

    def _describe(self, row: Row) -> None:
        if row[0] == "FMT" and len(row) > 5:
            message = _Message(row[1], row[4], tuple(filter(None, row[5:])))
            if self._messages.setdefault(row[3], message).fields != message.fields:
                raise InputError(
                    f"{self.name} gives the message {quote(row[3])} two sets of fields.\n"
                    "Try: keep each flight's log in a file of its own"
                )
        elif len(row) > 3:
            self._described[row[0]][row[2] if row[0] == "FMTU" else _symbol(row[2])] = row[3:]
            require_few_tags(len(self._described[row[0]]), self.name)

    def _instance(self, message: _Message) -> int | None:
        """The column, counted with the tag."""
        if symbols := self._described["FMTU"].get(message.number):
            return symbols[0].find("#") + 1 or None
        named = [at for at, name in enumerate(message.fields[:3], 1) if name in _INSTANCES]
        return next((at for at in named if message.types[at - 1 : at] == "B"), None)

    def _plan(self, tag: str, instance: tuple[int, str] | None, rows: int) -> None:
        message = self._messages[tag]
        unit_symbols, factor_symbols = (*self._described["FMTU"].get(message.number, ()), "", "")[:2]
        label = signal_name(tag + (f"[{instance[1]}]" if instance else ""))
        names, units, columns, divisors = [], {}, [], []
        stamped = False
        for at, (field, kind) in enumerate(zip(message.fields, message.types, strict=False)):
            if kind in _TEXT_TYPES or (instance and instance[0] == at + 1):
                continue
            if field in _CLOCKS and at == 0:
                stamped, divisor = True, _CLOCKS[field]
            else:
                names.append(f"{label}.{signal_name(field)}")
                unit = self._described["UNIT"].get(unit_symbols[at : at + 1], [""])[0]
                factor = self._described["MULT"].get(factor_symbols[at : at + 1], ["nan"])[0]
                # The factors were stored as float32, so 0.01 may be written as 0.00999999977648258.
                scale = 1.0 if kind in _SCALED_TYPES else float(f"{float(factor):.6g}") or 1.0
                known = scale == scale or factor_symbols[at : at + 1] in ("-", "0")
                divisor = 1 / scale if scale == scale else 1.0
                if known and unit not in ("", "UNKNOWN"):
                    units[names[-1]] = printable(unit)
            columns.append(at + 1)
            divisors.append(divisor)
        if names:
            self._plans[Group(tuple(names), units, rows, stamped)] = tag, instance, columns, divisors

    def _pieces(self, groups: Sequence[Group]) -> Iterator[Piece]:
        numbers = Numbers(self.name)
        for batch in text_rows(self._path, ","):
            if isinstance(batch, StreamEvent):
                yield batch
                continue
            found = defaultdict(list)
            for row in batch:
                found[row[0]].append(row)
            for group in groups:
                tag, instance, columns, divisors = self._plans[group]
                message, rows = self._messages[tag], found[tag]
                if instance:
                    rows = [row for row in rows if instance[1] in row[instance[0] : instance[0] + 1]]
                width = len(message.fields) + 1
                open_ended = message.types[-1:] in _TEXT_TYPES  # a last text may hold commas
                whole = [
                    row if len(row) == width or (open_ended and len(row) > width) else [""] * width
                    for row in rows
                ]
                if rows:
                    values = np.column_stack([numbers.read([row[at] for row in whole]) for at in columns])
                    yield from checked(group, values / divisors, rows, ", ")
