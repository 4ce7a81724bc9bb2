"""One JSON object a line. Nested keys are joined, as in imu.gyro[0]."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise
from math import isfinite, nan
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from rtid._core.text import MAX_COLUMNS, MAX_FAULTS, MAX_LINE
from rtid.errors import InputError
from rtid.streams.quoting import decode, printable, quote
from rtid.streams.text.dates import DateColumn
from rtid.streams.text.dialect import DATE, EMPTY, NUMBER, PLACEHOLDER, SPARSE, USUAL, WORD, Dialect, note
from rtid.streams.text.header import TOPIC, is_clock, name_columns
from rtid.streams.text.table import kind_of
from rtid.streams.text.unit_fields import is_unit_field, units_in_fields

Fault = tuple[Literal["text", "long", "width", "missing", "word", "unfinished"], int, int, int, bytes]
_Values = dict[str, Any]

_OBJECT = re.compile(rb"""\s*\{\s*["']""")
_LOOSE = re.compile(
    r"""("(?:[^"\\]|\\.)*+")|'([^'"\\]*+)'|(-?\b(?:nan|inf|ovf)\b)|\b(True|False|None)\b|,\s*(?=[]}])"""
)
_PART_OF_OBJECT = re.compile(rb'\s*(?:"[^"]*"\s*:|[]{}[],?\s*\Z)')
_PYTHON = {"True": "true", "False": "false", "None": "null"}
_SURELY_TOPIC = ("topic", "name", "signal", "sensor", "channel", "joint", "axis", "motor", "servo", "device")
_MOST_TOPICS = 64
_read = json.JSONDecoder(parse_int=float).decode


def _strict(match: re.Match[str]) -> str:
    """What printf and Python's print write, as JSON."""
    string, quoted, no_number, word = match.groups()
    if match[0].startswith(","):
        return ""
    return string or ("NaN" if no_number else _PYTHON[word] if word else f'"{quoted}"')


def _flatten(name: str, value: Any, into: _Values) -> None:
    if type(value) is dict:
        for key, inner in value.items():
            if type(inner) is float:
                into[f"{name}.{key}" if name else key] = inner
            else:
                _flatten(f"{name}.{key}" if name else key, inner, into)
    elif type(value) is list:
        for index, inner in enumerate(value):
            _flatten(f"{name}[{index}]", inner, into)
    else:
        into[name] = value


def _values(line: bytes, read: Callable[[str], Any] = _read) -> _Values | None:
    if not _OBJECT.match(line):
        return None
    text, values = decode(line).rstrip(", \t"), dict[str, Any]()
    try:
        try:
            found = read(text)
        except ValueError:
            found = read(_LOOSE.sub(_strict, text))
        _flatten("", found, values)
    except (ValueError, RecursionError):
        return None
    return values


def _kind(value: Any) -> str:
    if isinstance(value, str):
        return WORD if "," in value and kind_of(value) == NUMBER else kind_of(value.strip())
    return EMPTY if value is None else NUMBER


def _topic_of(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _find_topic(rows: list[_Values]) -> str | None:
    """The key that tells apart signals which take turns under the same other keys."""
    for key in dict.fromkeys(key for row in rows for key in row if TOPIC.fullmatch(key)):
        having = [row for row in rows if isinstance(row.get(key), str | float)]
        values = [row[key] for row in having]
        distinct, turns = set(values), sum(one != other for one, other in pairwise(values))
        numbered = all(isinstance(value, float) for value in distinct)
        if numbered and (
            turns < 0.3 * len(values) or not all(value.is_integer() and value >= 0 for value in distinct)
        ):
            continue
        surely = key.lower() in _SURELY_TOPIC and not numbered
        if 1 < len(distinct) <= min(_MOST_TOPICS, len(values) / 3) and (surely or turns > len(distinct)):
            users = Counter(name for _, name in {(row[key], name) for row in having for name in row})
            if any(
                count > 1 and name != key and not _is_time(name, having[0].get(name))
                for name, count in users.items()
            ):
                return key
    return None


def _sole_topic(rows: list[_Values]) -> tuple[str | None, str | None]:
    """A topic's key and its one value. The lines of a topic that starts later must not pass for these."""
    for key in _SURELY_TOPIC:
        values = {row[key] for row in rows if key in row}
        if len(values) == 1 and isinstance(value := values.pop(), str):
            return key, value
    return None, None


def _is_time(key: str, value: Any) -> bool:
    last = key.rpartition(".")[2]
    return is_clock(last) or bool(re.fullmatch(r"(?:n|nano)?secs?", last)) or _kind(value) == DATE


class _Topics:
    """Puts a line's topic before its keys, except those of its time."""

    def __init__(self, key: str | None, sole: str | None) -> None:
        self._key, self._sole = key, sole
        self._times: dict[str, bool] = {}

    def rename(self, values: _Values) -> _Values:
        if self._key not in values or values[self._key] == self._sole:
            return values
        topic = values.pop(self._key)
        stem = f"{self._key}{_topic_of(topic)}" if isinstance(topic, float) else str(topic)
        if len(self._times) > MAX_COLUMNS:
            self._times.clear()
        for key in values.keys() - self._times.keys():
            self._times[key] = _is_time(key, values[key])
        return {key if self._times[key] else f"{stem}.{key}": value for key, value in values.items()}


def _refuse_twins(lines: list[bytes], source: str) -> None:
    twins: Counter[str] = Counter()

    def count(pairs: list[tuple[str, Any]]) -> _Values:
        twins.update(key for key, uses in Counter(key for key, _ in pairs).items() if uses > 1)
        return dict(pairs)

    read = json.JSONDecoder(parse_int=float, object_pairs_hook=count).decode
    for line in lines:
        _values(line, read)
    for key, lines_with_it in twins.most_common(1):
        if 2 * lines_with_it > len(lines):
            raise InputError(
                f"{source} has the key {quote(key)} twice in a line.\nTry: give each value its own key"
            )


def detect_json(lines: list[bytes], source: str, later: Sequence[bytes] = ()) -> Dialect | None:
    """None unless objects outnumber the lines that start with a number. `later` adds slower signals."""
    parts = [line.strip() for line in lines if _PART_OF_OBJECT.match(line)]
    if 4 * len(parts) > len(lines) and any(part.endswith(b"{") for part in parts):
        raise InputError(
            f"{source} has JSON objects that take several lines.\n"
            "Try: one object a line, as jq -c writes them"
        )
    rows = [values for values in map(_values, lines) if values]
    if len(rows) < 2 or len(rows) <= sum(line[:1].isdigit() or line[:1] == b"-" for line in lines):
        return None
    _refuse_twins(lines[:20], source)
    first = len(rows)
    rows += [values for values in map(_values, later) if values]
    topic, sole = (found, None) if (found := _find_topic(rows)) else _sole_topic(rows)
    rows = list(map(_Topics(topic, sole).rename, rows))
    seen: dict[str, Counter[str]] = defaultdict(Counter)
    filled: Counter[str] = Counter()
    for index, row in enumerate(rows):
        for key, value in row.items():
            seen[key][kind := _kind(value)] += 1
            filled[key] += index < first and kind != EMPTY
    kinds, skipped = {}, []
    for key, count in seen.items():
        if count[WORD] > max(count[NUMBER], count[DATE]):
            skipped.append(key)
        elif count.total() >= min(3, first):
            kinds[key] = DATE if count[DATE] > count[NUMBER] else NUMBER
    if not any(seen[key][NUMBER] for key in kinds):
        return None
    if len(kinds) > MAX_COLUMNS:
        raise InputError(
            f"{source} has {len(kinds)} values in its lines, and rtid reads up to {MAX_COLUMNS}.\n"
            "Try: one line for each sample"
        )
    having = sum(any(key in kinds for key in row) for row in rows[:first])
    for key, kind in kinds.items():
        if kind == NUMBER and filled[key] < min(USUAL * having, max(having - 1, 2)):
            kinds[key] = SPARSE
    names, units = name_columns({at: key.replace(",", " ") for at, key in enumerate(kinds)}, {})
    texts = {
        key: {row[key] for row in rows if isinstance(row.get(key), str)}
        for key in seen
        if is_unit_field(key) and key not in kinds
    }
    units = units_in_fields(texts, names, source) | units
    skipped = [key for key in skipped if key not in texts]
    units |= {name: "s" for name, kind in zip(names, kinds.values(), strict=True) if kind == DATE}
    remarks = (
        [note(f"Keys that hold text are skipped: {printable(', '.join(skipped)[:200])}.")] if skipped else []
    )
    for key in skipped:
        if re.search(r"(?:^|\.)names?\[\d+\]$", key) and len({row[key] for row in rows if key in row}) > 1:
            raise InputError(
                f"{quote(key)} changes from line to line in {source}, so its arrays change their order.\n"
                "Try: one key for each signal"
            )
    if topic and sole is None:
        remarks.append(note(f"The lines take turns by {quote(topic)}, so its value is part of each name."))
    return Dialect(
        separator=",",
        point=".",
        kinds="".join(kinds.values()),
        channels=tuple(names),
        units=units,
        heading=frozenset(),
        rows=having,
        last_decimals=0,
        form="JSON lines",
        remarks=tuple(remarks),
        wants_rows=True,
        keys=tuple(kinds),
        topic=topic,
        sole_topic=sole,
    )


class JsonParser:
    """Stands in for the C parser, and gives what it gives."""

    hex_column = None
    in_row = False

    def __init__(self, source: str, dialect: Dialect, *, port: bool) -> None:
        self.tail = b""
        self.lines = 0
        self.notes: list[tuple[str, int]] = []  # of the last bytes, each with its row
        self._kinds = dialect.kinds
        self._cells = {key: cell for cell, key in enumerate(dialect.keys)}
        self._needed = [cell for cell, kind in enumerate(dialect.kinds) if kind != SPARSE]
        self._dates = {cell: DateColumn(source) for cell, kind in enumerate(dialect.kinds) if kind == DATE}
        self._signals = {
            key for key, cell in self._cells.items() if not (cell in self._dates or is_clock(key))
        }
        self._topics = _Topics(dialect.topic, dialect.sole_topic)
        self._unknown: Counter[str] = Counter()
        self._noise = 2 * port  # a key that comes no more often may be a garbled one
        self._after_cr = False

    def feed(
        self, data: bytes, listen: Callable[[bytes, int, int], object]
    ) -> tuple[NDArray[np.float64], list[Fault], int, int]:
        rows: list[list[float]] = []
        faults: list[Fault] = []
        counts = [0, 0]
        self.notes = []
        for line in self._lines(data):
            self.lines += 1
            if not line.strip():
                continue
            row, fault = self._row(line, len(rows))
            if row is None:
                listen(line, self.lines, len(rows))
            if fault:
                counts[row is not None] += 1
                if len(faults) < MAX_FAULTS:
                    faults.append((*fault, self.lines, len(rows), line))
            if row is not None:
                rows.append(row)
        return np.array(rows, dtype=np.float64).reshape(-1, len(self._kinds)), faults, counts[0], counts[1]

    def _lines(self, data: bytes) -> list[bytes]:
        if not data:
            return []
        text = self.tail + (data.removeprefix(b"\n") if self._after_cr else data)
        self._after_cr = data.endswith(b"\r")
        lines = text.splitlines()
        self.tail = lines.pop()[: MAX_LINE + 1] if lines and not text.endswith((b"\r", b"\n")) else b""
        return lines

    def _row(self, line: bytes, at: int) -> tuple[list[float] | None, tuple[Any, int] | None]:
        """None for a line that is no row, and the line's first fault."""
        if len(line) > MAX_LINE:
            return None, ("long", 0)
        row = [nan] * len(self._kinds)
        values = _values(line)
        if values is None:
            is_cut = line.lstrip().startswith(b"{") or (line.rstrip().endswith(b"}") and b'":' in line)
            return (row, ("width", 0)) if is_cut else (None, ("text", 0))
        values = self._topics.rename(values)
        fault = None
        for key, value in values.items():
            cell = self._cells.get(key)
            if cell is None:
                self._leave_out(key, value, at)
            elif type(value) is float and isfinite(value) and cell not in self._dates:
                row[cell] = value
            elif (kind := _kind(value)) != EMPTY:
                row[cell] = self._convert(value, kind, cell)
                if row[cell] != row[cell]:
                    fault = fault or ("missing" if kind in (NUMBER, PLACEHOLDER) else "word", cell)
        if self._signals and self._signals.isdisjoint(values):
            return None, ("text", 0)
        for cell in self._needed:
            if row[cell] != row[cell]:
                return row, fault or ("missing", cell)
        return row, fault

    def _convert(self, value: Any, kind: str, cell: int) -> float:
        if cell in self._dates:
            seconds = self._dates[cell].seconds(value.strip()) if kind == DATE else None
            return nan if seconds is None else seconds
        number = (
            float(value.replace("−", "-") if isinstance(value, str) else value) if kind == NUMBER else nan
        )
        return number if isfinite(number) else nan

    def _leave_out(self, key: str, value: Any, row: int) -> None:
        if (key in self._unknown or len(self._unknown) < MAX_COLUMNS) and self._unknown[key] <= self._noise:
            if _kind(value) != NUMBER:
                return
            self._unknown[key] += 1
            if self._unknown[key] > self._noise:
                message = (
                    f"The key {quote(key)} of line {self.lines} is left out: the first lines hardly have it."
                )
                self.notes.append((message, row))
