"""Tells when the rows of a table belong to different signals, and which columns say to which."""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise
from statistics import fmean

from rtid.errors import InputError
from rtid.streams.quoting import decode, quote
from rtid.streams.text.dates import DateColumn, is_stamp
from rtid.streams.text.header import PART, is_units_row, name_columns
from rtid.streams.text.unit_fields import UNIT
from rtid.streams.text.wrappers import Wrapper, around_tagged_rows

Row = Sequence[str]

SAMPLE_ROWS = 400
_FEWEST_ROWS = 8
_MOST_HELD = 1 << 18
_MOST_IDS = 64  # a column of more numbers is a measurement or a counter
_KEY = re.compile(
    rf"{PART.pattern}|id|name|key|type|source|measurement|item|point|path|address", re.IGNORECASE
)
_VALUE = re.compile(r"val(?:ue)?|reading|wert|(?:var|tag|raw|float|real|measure)[ _]?value", re.IGNORECASE)
_REMARK = re.compile(r"quality|status|state|flags?|comments?|validity|(?:data[ _]?)?type", re.IGNORECASE)
_CLOCK = re.compile(
    r"(?:t|ts|(?:date[ _]?)?time[ _]?(?:stamp)?|stamp|zeit)(?:[ _]?(?:[mun]?s|sec|seconds|utc|string))?|"
    r"millis|micros|__time",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_NO_VALUE = re.compile(r"|[-+]?(?:nan|inf|ovf)|n/?a|null|none", re.IGNORECASE)
_PLAIN_TAG = re.compile(r"[$#@]?[^\W\d][\w./\[\]-]*:?")
_LETTER = re.compile(rb"[A-DF-Za-df-z\x80-\xff]")
_BYTES_KEY = re.compile(rb"(?i)(?<![a-z])(?:%s)(?![a-z])" % _KEY.pattern.encode())
_FIRST_FIELD = re.compile(rb"[^\t;, ]*(?:,\d+(?=[\t;]))?")


@dataclass(frozen=True)
class Tags:
    """The roles of a table's columns, each counted from 0."""

    keys: tuple[int, ...]  # together they name what a row belongs to
    clock: int | None
    header: Row = ()
    units_row: Row = ()
    value: int | None = None  # of a long table, which has one value a row
    unit: int | None = None
    day: int | None = None  # the date, where the clock has only the time of day
    separator: str = ","
    heading: int = 0  # how many lines stand above the rows
    wrapper: Wrapper = field(default_factory=Wrapper)


def split_cells(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """A quote that never closes spoils only its own line."""
    for line in lines:
        if separator == " ":
            line = " ".join(line.split())
        if '"' in line and len(line) < csv.field_size_limit():
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        else:
            cells = line.split(separator)
        padded = " " in line or (separator != "\t" and "\t" in line)
        yield list(map(str.strip, cells)) if padded else cells


def is_value(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell)) or is_stamp(cell)


def _numbers(cells: Sequence[str]) -> list[float] | None:
    """None for a column of text. A cell without a number repeats the one before it."""
    found = [float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None for cell in cells]
    if 2 * found.count(None) > len(cells):
        if not is_stamp(cells[0]):
            return None
        try:
            found = list(map(DateColumn("").seconds, cells))
        except InputError:
            return None
    last = next((value for value in found if value is not None), 0.0)
    return [last := last if value is None else value for value in found]


def _width(row: Row) -> int:
    return max((index + 1 for index, cell in enumerate(row) if cell), default=0)


class _Sample:
    """The first rows of a table."""

    def __init__(self, header: Row, rows: Sequence[Row]) -> None:
        self.header, self.rows = header, rows
        width = max(map(len, rows))
        self.cells = [[row[index] if index < len(row) else "" for row in rows] for index in range(width)]
        self.numbers = {index: found for index, cells in enumerate(self.cells) if (found := _numbers(cells))}
        names = name_columns(dict(enumerate(header)), {})[0] if header else []
        self.names = [name if name == "__time" else name.strip("_#% ") for name in names][:width]
        self.texts = [
            index
            for index, cells in enumerate(self.cells)
            if 10 * sum(bool(_NO_VALUE.fullmatch(cell)) or is_value(cell) for cell in cells) <= len(cells)
        ]
        self.clock = self._find_clock()

    def named(self, pattern: re.Pattern[str]) -> list[int]:
        return [index for index, name in enumerate(self.names) if pattern.fullmatch(name)]

    def _find_clock(self) -> int | None:
        dated = [index for index in self.numbers if is_stamp(self.cells[index][0])]
        for index in self.named(_CLOCK) + dated:
            if len(set(self.numbers.get(index, ()))) > 1:
                return index
        first = min(self.numbers, default=None)
        if first is None or first in self.named(_KEY) + self.named(_VALUE):
            return None
        times = self.numbers[first]
        return first if times == sorted(times) and times[0] < times[-1] and len(self.numbers) > 1 else None

    def could_be_keys(self) -> list[int]:
        named = self.named(_KEY)
        ids = [
            index
            for index, values in self.numbers.items()
            if index != self.clock
            and len(set(values)) <= min(_MOST_IDS, len(values) // 3)
            and all(value.is_integer() for value in values)
        ]
        texts = [
            index
            for index in self.texts
            if index in named or fmean(bool(_PLAIN_TAG.fullmatch(cell)) for cell in self.cells[index]) >= 0.9
        ]
        return sorted(set(texts + ids) - set(self.named(UNIT)))

    def parts(self, keys: Sequence[int]) -> bool:
        """Whether rows with other values in these columns are other signals, and not other phases."""
        labels = list(zip(*(self.cells[index] for index in keys), strict=True))
        places = defaultdict(list)
        for row, label in enumerate(labels):
            places[label].append(row)
        if sum(len(rows) >= 3 for rows in places.values()) < 2:
            return False
        changes = [row for row in range(1, len(labels)) if labels[row] != labels[row - 1]]
        pairs = [pair for rows in places.values() for pair in pairwise(rows)]
        named = set(keys) <= set(self.named(_KEY))
        text = set(keys) <= set(self.texts)
        overlap = False
        if self.clock is not None:
            times = self.numbers[self.clock]
            stalls = sum(times[row] <= times[row - 1] for row in changes)
            rising = fmean(times[after] > times[before] for before, after in pairs)
            overlap = rising >= 0.9 and stalls >= 0.45 * len(changes)
        if len(changes) - len(places) < 2:  # one after another
            return overlap and set(keys) <= set(self.named(PART))
        if not text and not named:
            return overlap and self._smoother(keys, pairs)
        runs = Counter(label for label, _ in groupby(labels))
        brief = any(3 <= count > len(places[label]) / 1.5 for label, count in runs.items())
        if not text:
            even = len(changes) >= 0.9 * len(labels) and self.names[keys[0]].lower() != "id"
            return overlap or (brief and (even or self._smoother(keys, pairs)))
        widths = {label: Counter(_width(self.rows[row]) for row in rows) for label, rows in places.items()}
        ragged = len({counts.most_common(1)[0][0] for counts in widths.values()}) > 1
        if not named and (ragged or labels[0][0].endswith(":")):
            # Rare lines of another shape are a rig's messages, and the parser keeps them out.
            main = max(places, key=lambda label: len(places[label]))
            alike = [label for label in places if widths[label].keys() == widths[main].keys()]
            rare = len(places[main]) > 0.9 * len(labels)
            return overlap or not rare or (ragged and sum(len(places[label]) >= 3 for label in alike) > 1)
        leads = keys[0] == 0 and not self.header
        in_turn = len(changes) >= 0.9 * (len(labels) - 1)
        return overlap or ragged or (brief and (named or leads or in_turn or self._smoother(keys, pairs)))

    def _smoother(self, keys: Sequence[int], pairs: list[tuple[int, int]]) -> bool:
        """Whether the values follow on from the last row of their kind, more than from the row above."""
        better = worse = 0
        for index, values in self.numbers.items():
            if index != self.clock and index not in keys:
                apart = sum(abs(values[after] - values[before]) for before, after in pairs) / len(pairs)
                together = sum(abs(after - before) for before, after in pairwise(values)) / len(values)
                better += 0 < apart < 0.4 * together
                worse += apart > 1.2 * together
        return better >= max(worse, 1)

    def find(self) -> Tags | None:
        unit = next(iter(self.named(UNIT)), None)
        value = next(iter(self.named(_VALUE)), None)
        named = self.named(_KEY)
        possible = [index for index in self.could_be_keys() if index != value]
        keys = [index for index in possible if self.parts([index])]
        several = [index for index in possible if index in named and len(set(self.cells[index])) > 1]
        if not keys and len(several) > 1 and self.parts(several):
            keys = several
        if value is not None and (keys or any(index in self.texts for index in several)):
            # Signals may come late, so every column that could name one is part of the key.
            remarks = set(self.named(_REMARK)) - (set() if len(several) > 1 else set(several))
            keys = list({*self.texts, *keys, *several} - remarks - {value, unit}) or keys
            if set(self.numbers) - {value, self.clock, *keys} - self._beside_value():
                value = None
        elif keys:
            keys = [index for index in keys if index in named] or keys[:1]
            keys += [index for index in several if index in self.named(PART)]
            value = None
        else:
            return None
        days = [index for index in self.numbers if self._is_day(index)]
        return Tags(
            tuple(sorted(set(keys))), self.clock, self.header, (), value, unit, next(iter(days), None)
        )

    def _beside_value(self) -> set[int]:
        """The numbers that describe a long table's value: InfluxDB's, a historian's, or pandas' index."""
        dates = {index for index in self.numbers if is_stamp(self.cells[index][0])}
        return dates | {*self.named(_REMARK), *self.named(_KEY), *self.named(re.compile(r"table|1?"))}

    def _is_day(self, index: int) -> bool:
        if self.clock is None or index != self.clock - 1:
            return False
        day, time = self.cells[index][0], self.cells[self.clock][0]
        return is_stamp(day) and is_stamp(time) and is_stamp(f"{day} {time}")

    def constant_keys(self) -> dict[int, str]:
        """The columns that may yet show a second signal, and what they hold so far."""
        possible = self.named(_KEY) if self.header else self.texts[:1]
        keys = [index for index in possible if index in self.texts or index in self.named(PART)]
        return {index: self.cells[index][0] for index in keys if len(set(self.cells[index])) == 1}


def find_tags(header: Row, rows: Sequence[Row]) -> Tags | None:
    """None for an ordinary table."""
    return _Sample(header, rows).find() if len(rows) >= _FEWEST_ROWS else None


def _is_plain(lines: list[bytes]) -> bool:
    """A quick look that passes most tables: numbers only, no column named like an id, and no time twice."""
    worded = [line for line in lines if _LETTER.search(line)]
    if len(worded) > 4 or any(map(_BYTES_KEY.search, worded)):
        return False
    return 10 * len({match[0] for match in map(_FIRST_FIELD.match, lines) if match}) > 7 * len(lines)


def _is_prose(row: Row) -> bool:
    """Log lines and labelled values hold numbers too. "gyro: 1 2" is a tagged row, and "x: 1" is not."""
    words = [cell for cell in row if not is_value(cell) and not _NO_VALUE.fullmatch(cell)]
    if len(words) == 1 and len(row) > 2:
        words = [words[0].removesuffix(":")]
    return len(words) > 2 or any(re.search(r"[:=(){}<>]", word) for word in words)


def _sample_text(raw: list[bytes]) -> tuple[_Sample, Tags] | None:
    """The rows, and how the text is laid out."""
    wrapper = around_tagged_rows(raw)
    lines = [decode(wrapper.remove(line)) for line in raw]

    def filled(separator: str) -> int:
        return sum(len(row) > 1 and any(map(is_value, row)) for row in split_cells(lines[-40:], separator))

    separator = max("\t;, ", key=filled)
    table = list(split_cells(lines, separator))
    body = [line for line, row in enumerate(table) if len(row) > 1 and any(map(is_value, row))]
    if len(body) < _FEWEST_ROWS:
        return None
    width = Counter(_width(table[line]) for line in body).most_common(1)[0][0]
    first = next(line for line in body if _width(table[line]) == width)
    starts = {table[line][0] for line in body} - {""}
    worded = [line for line in range(first) if line not in body and table[line][0] not in starts]
    above = [line for line in worded if _width(table[line]) >= max(width, 2)]
    above = above or [
        line for line in worded if _width(table[line]) > 1 and any(map(could_name, table[line]))
    ]
    form = Tags((), None, separator=separator, wrapper=wrapper)
    if above:
        header = above[-1 - (len(above) > 1 and is_units_row(table[above[-1]]))]
        form = replace(form, header=table[header], heading=header + 1)
        for line in [line for line in worded if line > header and is_units_row(table[line])][:1]:
            form = replace(form, units_row=table[line], heading=line + 1)
    rows = [table[line] for line in body if line >= form.heading]
    if not form.header and 2 * sum(map(_is_prose, rows)) > len(rows):
        return None
    return (_Sample(form.header, rows), form) if len(rows) >= _FEWEST_ROWS else None


class TagWatch:
    """Looks at the first lines. Where they hold one name, it also looks at those around the next name."""

    def __init__(self) -> None:
        self.done = False
        self.example = ""
        self._held = b""
        self._due = 2 * _FEWEST_ROWS  # lines
        self._head: list[bytes] = []
        self._awaited: list[_OtherName] = []

    def add(self, data: bytes, *, final: bool = False) -> Tags | None:
        if self.done:
            return None
        self._held += data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data
        if self._awaited:
            others = [place for other in self._awaited if (place := other.find(self._held))]
            if not others:
                self._held = self._held[self._held.rfind(b"\n") :][:_MOST_HELD]
                self.done = final
                return None
            self._held, self._awaited, self._due = self._held[min(others) :], [], _FEWEST_ROWS
        *lines, rest = self._held.split(b"\n", SAMPLE_ROWS)
        last = final or len(lines) == SAMPLE_ROWS or len(self._held) >= _MOST_HELD
        if not last and len(lines) < self._due:
            return None
        self._due, self.done = 2 * len(lines), last
        lines = self._head + lines
        found = None if _is_plain(lines) else _sample_text(lines)
        if found is None:
            return None
        sample, form = found
        if tags := sample.find():
            self.done = True
            names = Counter(sample.cells[tags.keys[0]]).most_common(2)
            self.example = " and ".join(quote(name) for name in sorted(dict(names)))
            return replace(
                tags,
                separator=form.separator,
                heading=form.heading,
                units_row=form.units_row,
                wrapper=form.wrapper,
            )
        if form.wrapper.steps:  # the search for another name reads bare rows only
            return None
        if last and not (final and self._head) and (names_so_far := sample.constant_keys()):
            self._head, self._held = self._head or lines, b"\n" + rest
            self._awaited = [_OtherName(form.separator, *key) for key in names_so_far.items()]
            self.done = False
            return self.add(b"", final=final)
        return None


class _OtherName:
    """Finds a line with a digit that has something other than `name` in a column."""

    def __init__(self, separator: str, column: int, name: str) -> None:
        mark = r"[ \t]" if separator == " " else separator
        cell = rf'(?:"[^"\n]*"|[^\n{separator}]*+){mark}{"+" * (separator == " ")} *+'
        same = ".{1,4}".join(map(re.escape, re.split(r"[^\0-~]", name)))  # in any encoding
        other = rf'(?:{cell}){{{column}}}(?!"?{same}"? *(?:{mark}|\n))'
        self._pattern = re.compile(rf"\n *+(?={other})(?=[^\n]*{mark})[^\n\d]*+\d[^\n]*\n".encode())
        before = separator if column else "\n"
        self._usual = [f"{before}{name}{after}".encode() for after in (separator, "\n")]

    def find(self, text: bytes) -> int | None:
        """Where the line starts. `text` starts with a line end."""
        end = text.rfind(b"\n") + 1
        lines = text.count(b"\n") - 1
        if any(text.count(usual, 0, end) == lines for usual in self._usual):  # far quicker
            return None
        match = self._pattern.search(text)
        return match.start() + 1 if match else None


def mixed_rows(source: str, example: str) -> InputError:
    return InputError(
        f"the rows of {source} belong to different signals, such as {example}, "
        "and only a file's can be kept apart.\n"
        "Try: save them to a file and name that, or print all values of a sample on one line"
    )


def could_name(column: str) -> bool:
    """Whether a column of this name may say what its rows belong to."""
    return bool(_KEY.fullmatch(column.strip("_")))
