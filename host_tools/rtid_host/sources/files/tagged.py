"""Long tables and tagged rows. One pass finds every signal, and another gives the rows of those chosen."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import itemgetter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rtid import limits
from rtid.errors import InputError
from rtid.streams.quoting import quote
from rtid.streams.source import StreamEvent
from rtid.streams.text.dates import DateColumn, is_stamp
from rtid.streams.text.dialect import refuse_hex
from rtid.streams.text.header import name_columns
from rtid.streams.text.tags import Row, Tags, is_value, split_cells
from rtid.streams.text.unit_fields import is_unit_field, units_in_fields
from rtid.streams.text.wrappers import Wrapper
from rtid_host.sources.files.cells import Numbers
from rtid_host.sources.files.delimited import text_lines
from rtid_host.sources.files.tables import PER_SECOND, SignalTable, TableFile, left_out, signal_name
from rtid_host.sources.groups import Group, Piece

Rows = Callable[[], Iterator[Sequence[Row] | StreamEvent]]
_Key = tuple[str, ...]
_WPILIB_HEADERS = (["Timestamp", "Name", "Value"], ["Timestamp", "Key", "Value"])
_COMPARED = 50  # rows before a last one that may be cut
_FORMATTED = re.compile(r"\([\d.,]+\)|[\d.,]+-|[-+]?\d{1,3}(?:[.,' \u00a0\u202f]\d{3})+(?:[.,]\d+)?")
_MOST_UNITS = 2  # that are kept of a batch; a second one is refused
_MOST_CELLS = 1024  # of a row


def text_rows(
    path: Path, separator: str, heading: int = 0, wrapper: Wrapper | None = None
) -> Iterator[Sequence[Row] | StreamEvent]:
    before: list[list[str]] = []
    for lines, ended in text_lines(path, wrapper):
        lines, heading = lines[heading:], max(heading - len(lines), 0)
        rows = list(split_cells(filter(None, lines), separator))
        if ended or not rows or _looks_whole(rows[0], before):
            yield rows
        else:
            yield StreamEvent("rejected", f"the last line has no line end, and may be cut: {quote(lines[0])}")
        before = (before + rows[-_COMPARED:])[-_COMPARED:]


def _looks_whole(last: Row, before: Sequence[Row]) -> bool:
    """Editors leave the last line end off a file, so only lost decimals show a cut."""

    def words(row: Row) -> list[str]:
        return ["" if is_value(cell) else cell for cell in row]

    def decimals(row: Row) -> int:
        return len(row[-1].replace(",", ".").partition(".")[2])

    alike = [decimals(row) for row in before if words(row) == words(last)]
    return bool(alike) and (not is_value(last[-1]) or decimals(last) >= max(*alike, 1))


def require_few_tags(count: int, source: str) -> None:
    if count > limits.TAGS:
        raise InputError(
            f"{source} names more than {limits.TAGS:,} signals.\nTry: export only those that you need"
        )


@dataclass
class _Seen:
    """What the rows of one key hold."""

    widths: Counter[int] = field(default_factory=Counter)
    numbers: Counter[int] = field(default_factory=Counter)  # by column
    words: Counter[int] = field(default_factory=Counter)
    units: defaultdict[int, set[str]] = field(default_factory=lambda: defaultdict(set))  # by column
    header: Row = ()
    last: float = np.nan
    repeats: bool = False


class TaggedTable:
    def __init__(self, source: str, tags: Tags, rows: Rows) -> None:
        self._source, self._tags, self._rows = source, tags, rows
        self._numbers = Numbers(source)
        self._first_date = ""
        self._strays: list[Row] = []
        self._stray_count = 0
        self._plans: dict[Group, tuple[_Key, list[int], int]] = {}  # the key, the columns, a row's width
        self._per_second = 1.0
        self.notes: list[str] = []
        seen: defaultdict[_Key, _Seen] = defaultdict(_Seen)
        for batch in rows():
            if not isinstance(batch, StreamEvent):
                for key, own in self._by_key(batch, survey=True).items():
                    self._survey(seen[key], own)
                require_few_tags(len(seen), source)
        self._plan(seen)
        self.groups = list(self._plans)

    def _by_key(self, batch: Sequence[Row], *, survey: bool = False) -> Mapping[_Key, list[Row]]:
        tags = self._tags
        pick, needed = itemgetter(*tags.keys, tags.keys[0]), max(*tags.keys, tags.clock or 0, 1)
        found = defaultdict(list)
        for row in batch:
            if (
                row[0][:1] == "#" and tags.keys[0] and not any(map(is_value, row))
            ):  # a comment, or InfluxDB's annotations
                continue
            if needed < len(row) <= _MOST_CELLS:
                found[pick(row)].append(row)
            elif survey and any(row):
                self._strays = self._strays or [row]
                self._stray_count += 1
        if tags.header:
            for row in found.pop(pick(tags.header), ()):
                if list(row) != list(tags.header):
                    raise self._new_header(row)
        return found

    def _new_header(self, row: Row) -> InputError:
        return InputError(
            f"{self._source} goes on with other columns: {quote(self._tags.separator.join(row))}.\n"
            "Try: save each table as a file of its own"
        )

    def _survey(self, seen: _Seen, rows: list[Row]) -> None:
        tags = self._tags
        if not any(map(is_value, rows[0])):
            if tags.header and {tags.header[index] for index in tags.keys} <= set(rows[0]):
                raise self._new_header(rows[0])
            if not seen.widths and not tags.header:
                seen.header, rows = rows[0], rows[1:]
        if rows and tags.clock is not None and not self._first_date and is_stamp(rows[0][tags.clock]):
            self._first_date = self._date(rows[0])
        seen.widths.update(map(len, rows))
        for index in range(max(map(len, rows), default=0)):
            if index in tags.keys or index == tags.day or (index == tags.clock and self._first_date):
                continue
            cells = [row[index] for row in rows if index < len(row) and row[index]]
            if index == tags.unit or (index < len(tags.header) and is_unit_field(tags.header[index])):
                seen.units[index].update(list(dict.fromkeys(cells))[:_MOST_UNITS])
            elif cells and (tags.value in (None, index) or index == tags.clock):
                values = self._numbers.read(cells)
                words = [cells[at] for at in np.flatnonzero(np.isnan(values)) if cells[at].lower() != "nan"]
                if words:
                    refuse_hex([[]] * index + [cells], self._source)
                    self._refuse_formatted(words)
                seen.numbers[index] += int(np.isfinite(values).sum())
                seen.words[index] += len(words)
                if index == tags.value:
                    seen.repeats |= bool((np.diff(values, prepend=seen.last) == 0).any())
                    seen.last = values[-1]

    def _refuse_formatted(self, words: Sequence[str]) -> None:
        """Such cells go with large or negative values, so dropping them would bias the result."""
        if len(words) >= 3 and all(map(_FORMATTED.fullmatch, words)):
            raise InputError(
                f"{self._source} has {quote(words[0])}, which is not a plain number.\n"
                "Try: save the numbers without thousands separators or brackets, as in -1234.5"
            )

    def _date(self, row: Row) -> str:
        time = row[self._tags.clock or 0]
        return time if self._tags.day is None else f"{row[self._tags.day]} {time}"

    def _plan(self, seen: Mapping[_Key, _Seen]) -> None:
        tags = self._tags
        columns = {
            key: [
                at for at, count in sorted(own.numbers.items()) if at != tags.clock and count > own.words[at]
            ]
            for key, own in seen.items()
        }
        kept = [
            key for key in seen if columns[key] and (tags.value is not None or seen[key].widths.total() > 1)
        ]
        places = range(len(tags.keys))
        telling = [at for at in places if len({key[at] for key in kept}) > 1] or places
        labels = {key: ".".join(self._part(at, key[at]) for at in telling) for key in seen}
        texts = []
        for key in kept:
            own = seen[key]
            header = own.header or tags.header
            width = own.widths.most_common(1)[0][0]
            if (header and columns[key][-1] >= len(header)) or (
                tags.value is not None and width > len(header)
            ):
                raise InputError(
                    f"{self._source} names {len(header)} columns, but the rows of {quote(labels[key])} have "
                    f"{width}.\nTry: name every column; with decimal commas, separate them by semicolons"
                )
            cells = {at: header[at] if at < len(header) else "" for at in range(max(own.widths))}
            names, units = name_columns(cells, dict(enumerate(tags.units_row)))
            texts += [names[at] for at, count in own.words.items() if count and at not in columns[key]]
            if tags.value is not None:
                texts += [names[at] for at in range(width) if at not in self._roles()]
            group = self._group(signal_name(labels[key]), own, columns[key], names, units)
            self._plans[group] = key, columns[key], width
        self.notes += left_out("as columns that hold no signal", texts)
        self.notes += left_out(
            "as names without rows of numbers", (labels[key] for key in seen.keys() - kept)
        )
        if self._strays:
            first = quote(tags.separator.join(self._strays[0]))
            self.notes.append(f"Lines that are no rows are left out: {self._stray_count}, such as {first}.")
        if tags.clock is not None and not tags.header and not self._first_date:
            self.notes.append(f"Column {tags.clock + 1} rises from row to row, and is taken as the time.")

    def _roles(self) -> set[int | None]:
        tags = self._tags
        return {*tags.keys, tags.clock, tags.day, tags.value, tags.unit}

    def _part(self, place: int, cell: str) -> str:
        """The id 2 in a column `joint` is joint2."""
        if not cell.lstrip("-").replace(".", "", 1).isdigit():
            return cell.rstrip(":") or "unnamed"
        header = self._tags.header
        return (header[self._tags.keys[place]] if header else "id") + cell.removesuffix(".0")

    def _group(
        self, label: str, seen: _Seen, columns: list[int], names: list[str], units: Mapping[str, str]
    ) -> Group:
        tags = self._tags
        own_names = [f"{label}.{names[at]}" for at in columns]
        fields = {f"{label}.{names[at]}": values for at, values in seen.units.items()}
        apart = units_in_fields(fields, own_names, self._source)
        unnamed = not tags.header and not seen.header and tags.clock is not None
        if tags.value is not None or (unnamed and len(columns) == 1):
            (plain,), stated = name_columns({0: label}, {0: apart.get(own_names[0], "")})
            label = plain if re.search(r" [(\[]", label) else label  # "speed (rpm)", but not "motor[left]"
            unit = stated.get(plain) if apart or label == plain else None
            own = {label: unit or units.get(names[columns[0]])}
        else:
            own = {
                f"{label}.{signal_name(names[at])}": units.get(names[at]) or apart.get(name)
                for at, name in zip(columns, own_names, strict=True)
            }
        stated = {name: unit for name, unit in own.items() if unit}
        rows = seen.widths.total()
        if tags.clock is None:
            return Group(tuple(own), stated, rows)
        clock, unit_of_time = signal_name(names[tags.clock]), units.get(names[tags.clock])
        # WPILib's tools export what was logged on change, under paths, with the time in seconds.
        on_change = list(tags.header) in _WPILIB_HEADERS and "/" in label and not seen.repeats
        if self._first_date or unit_of_time in PER_SECOND:
            self._per_second = PER_SECOND.get(unit_of_time or "s", 1.0)
            return Group(tuple(own), stated, rows, stamped=True, on_change=on_change)
        clock = f"{label}.{clock}"
        stated |= {clock: unit_of_time} if unit_of_time else {}
        return Group((clock, *own), stated, rows, clock=clock, on_change=on_change)

    def pieces(self, groups: Sequence[Group]) -> Iterator[Piece]:
        dates = {group: DateColumn(self._source) for group in groups}
        for column in dates.values():
            column.seconds(self._first_date)
        for batch in self._rows():
            if isinstance(batch, StreamEvent):
                yield batch
                continue
            found = self._by_key(batch)
            for group in groups:
                key, columns, width = self._plans[group]
                rows = [row for row in found.get(key, ()) if len(row) != width or not _is_heading(row)]
                if rows:
                    yield from self._read(group, rows, columns, width, dates[group])

    def _read(
        self, group: Group, rows: list[Row], columns: list[int], width: int, dates: DateColumn
    ) -> Iterator[Piece]:
        whole = [row if len(row) == width or _fits(row, width, columns[-1]) else [""] * width for row in rows]
        values = [self._numbers.read([row[at] if at < len(row) else "" for row in whole]) for at in columns]
        if (clock := self._tags.clock) is not None:
            if self._first_date:
                times = np.array([dates.seconds(self._date(row)) for row in rows], np.float64)
            else:
                times = self._numbers.read([row[clock] for row in whole])
                times /= self._per_second if group.stamped else 1
            values.insert(0, times)
        yield from checked(group, np.column_stack(values), rows, self._tags.separator)


def _is_heading(row: Row) -> bool:
    return not row[-1][-1:].isdigit() and not any(map(is_value, row))


def _fits(row: Row, width: int, last: int) -> bool:
    """A separator more or less at the end shifts nothing."""
    return not any(row[width:]) and len(row) > last


def checked(
    group: Group, values: NDArray[np.float64], rows: Sequence[Row], separator: str
) -> Iterator[Piece]:
    """The rows that have a time, after a word on those that lack a value."""
    faulty = np.flatnonzero(~np.isfinite(values).all(axis=1))
    if len(faulty):
        first = quote(separator.join(rows[faulty[0]]))
        yield StreamEvent("damaged", f"rows lack a number, the first of them {first}", count=len(faulty))
        if group.stamped or group.clock:
            values = values[np.isfinite(values[:, 0])]
    yield group, values


class TaggedFile(TableFile):
    _fix = "export one row for each sample, with a time, a name and numbers"

    def __init__(self, path: Path, tags: Tags) -> None:
        super().__init__(path)
        self.form = "tagged rows" if tags.value is None else "long table"
        self._tags = tags

    def _tables(self) -> Mapping[str, SignalTable]:
        rows = partial(text_rows, self._path, self._tags.separator, self._tags.heading, self._tags.wrapper)
        return {"": TaggedTable(self.name, self._tags, rows)}
