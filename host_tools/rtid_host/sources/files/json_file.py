"""A file that is one JSON value: records, arrays by name, pandas' layouts or SysId's tests."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from rtid import limits
from rtid.errors import InputError
from rtid.streams.quoting import decode, quote
from rtid_host.sources.files.delimited import text_chunks
from rtid_host.sources.files.sysid import SysIdTable, is_sysid
from rtid_host.sources.files.tables import UNNAMED, SignalTable, TableFile, left_out
from rtid_host.sources.files.typed_table import Column, require_few_columns, table_of
from rtid_host.sources.groups import BLOCK_VALUES

_OPENING = re.compile(rb'\s*(?:\{\s*"(?:[^"\\\n]|\\.)*"\s*:|\[\s*[\[{])')
_INDEX = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?|\d{4}-\d\d-\d\d.*|P\d+DT.*")
_DURATION = re.compile(r"P(\d+)DT(\d+)H(\d+)M([\d.]+)S")  # as pandas writes one
_LONGEST_LIST = 64


def is_json(start: bytes) -> bool:
    """JSON lines are text: there the next lines open values of their own."""
    if not _OPENING.match(start):
        return False
    first, *others = start.strip().splitlines()
    if first.count(b"{") + first.count(b"[") <= first.count(b"}") + first.count(b"]"):
        return not any(others)
    whole = sum(line.startswith(b'{"') and line.rstrip().endswith(b"}") for line in others)
    return first.startswith(b"[") or whole < 2  # the first of many lines may be damaged


def _leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(f"{name}.{key}" if name else key, inner)
    elif isinstance(value, list) and len(value) <= _LONGEST_LIST:
        for place, inner in enumerate(value):
            yield from _leaves(f"{name}[{place}]" if name else str(place + 1), inner)
    else:
        yield name, "[...]" if isinstance(value, list) else value


def _column(cells: list[Any]) -> Column:
    if not any(isinstance(cell, str) for cell in cells):
        return np.array(cells, np.float64)
    return [
        "" if cell is None else cell.strip() if isinstance(cell, str) else repr(cell + 0) for cell in cells
    ]


class JsonFile(TableFile):
    form = "JSON"
    _fix = 'save an array of records, as in [{"t": 0, "q": 1.5}, ...], or save as CSV'

    def _too_large(self) -> InputError:
        return InputError(
            f"{self.name} is JSON of more than {limits.JSON_BYTES >> 20} MiB or "
            f"{limits.JSON_VALUES:,} values, and must be loaded whole.\n"
            "Try: save as CSV or JSON lines, which are read piece by piece"
        )

    def _load(self) -> Any:
        data, values = bytearray(), 0
        for chunk in text_chunks(self._path):
            data += chunk
            values += chunk.count(b",") + chunk.count(b"[") + chunk.count(b"{")
            if len(data) > limits.JSON_BYTES or values > limits.JSON_VALUES:
                raise self._too_large()
        return json.loads(decode(bytes(data)), object_pairs_hook=self._object)

    def _object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found = dict(pairs)
        if len(found) < len(pairs):
            twice = next(key for (key, _), kept in zip(pairs, [*found, None], strict=False) if key != kept)
            raise InputError(f"{self.name} has the key {quote(twice)} twice.\nTry: give each its own name")
        return found

    def _tables(self) -> Mapping[str, SignalTable]:
        content = self._load()
        if is_sysid(content):
            self.form = "SysId JSON"
            return {"": SysIdTable(self.name, content)}
        self._settings: dict[str, Any] = {}
        self._cells = 0
        tables: dict[str, SignalTable] = {}
        for label, records in self._find("", content):
            require_few_columns(len(tables), self.name)
            tables[label or UNNAMED] = self._table(records)
        self.notes += left_out("as no series of values", self._settings)
        self._texts = {path: [text] for path, text in self._settings.items() if isinstance(text, str)}
        return tables

    def _find(self, path: str, value: Any) -> Iterator[tuple[str, Sequence[Any]]]:
        """Each series of rows, with the keys that lead to it."""
        if isinstance(value, list):
            if len(value) == 1 or (value and isinstance(value[0], dict) and _has_series(value[0])):
                for place, inner in enumerate(value):
                    yield from self._find(f"{path}[{place}]" if len(value) > 1 else path, inner)
            elif (
                value
                and all(isinstance(row, list) for row in value)
                and len(value[0]) > max(len(value), _LONGEST_LIST)
            ):
                yield path, list(map(list, zip(*value, strict=True)))
            elif (
                len(value) > 2
                and isinstance(value[0], list)
                and all(isinstance(cell, str) for cell in value[0])
            ):
                yield path, self._named_rows(value[0], value[1:])
            else:
                yield path, value
        elif not isinstance(value, dict):
            self._settings[path] = value
        elif isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
            rows = self._named_rows(value["columns"], value["data"])
            yield path, _with_index(value["index"], rows) if "index" in value else rows
        elif isinstance(value.get("schema"), dict) and isinstance(value.get("data"), list):
            yield path, value["data"]
        elif _is_indexed(value):
            yield path, _with_index(list(value), list(value.values()))
        elif value and all(map(_is_indexed, value.values())):
            index = list(dict.fromkeys(key for column in value.values() for key in column))
            self._count(len(index) * len(value))
            yield path, _with_index(index, [{name: value[name].get(key) for name in value} for key in index])
        else:
            yield from self._find_arrays(path, value)

    def _find_arrays(self, path: str, value: Mapping[str, Any]) -> Iterator[tuple[str, Sequence[Any]]]:
        """Arrays of one length, side by side, are the columns of a table."""
        by_length = defaultdict(list)
        for key, inner in value.items():
            if isinstance(inner, list) and len(inner) > 2 and _is_cell(inner[0]):
                by_length[len(inner)].append(key)
            else:
                yield from self._find(f"{path}.{key}" if path else key, inner)
        for keys in by_length.values():
            rows = [dict(zip(keys, row, strict=True)) for row in zip(*map(value.get, keys), strict=True)]
            yield path if len(by_length) == 1 else f"{path}.{keys[-1]}".lstrip("."), rows

    def _named_rows(self, names: list[Any], rows: list[Any]) -> list[dict[str, Any]]:
        return [self._object(list(zip(map(str, names), row, strict=True))) for row in rows]

    def _count(self, cells: int) -> None:
        self._cells += cells
        if self._cells > 2 * limits.JSON_VALUES:
            raise self._too_large()

    def _table(self, records: Sequence[Any]) -> SignalTable:
        cells: dict[str, list[Any]] = {}
        for row, record in enumerate(records):
            for name, value in _leaves("", record):
                if name not in cells:
                    require_few_columns(len(cells) + 1, self.name)
                    self._count(len(records))
                    cells[name] = [None] * len(records)
                cells[name][row] = value
        stated = {}
        for index, (name, column) in enumerate(cells.items()):
            if all(isinstance(cell, str) and _DURATION.fullmatch(cell) for cell in column):
                cells[name], stated[index] = list(map(_seconds, column)), "s"
        columns = list(map(_column, cells.values()))
        step = max(1, BLOCK_VALUES // max(len(columns), 1))

        def batches() -> Iterator[Sequence[Column]]:
            for first in range(0, len(records) if columns else 0, step):
                yield [column[first : first + step] for column in columns]

        return table_of(self.name, list(cells), stated, batches)


def _is_cell(value: Any) -> bool:
    short = (
        isinstance(value, list)
        and len(value) <= _LONGEST_LIST
        and not any(isinstance(cell, str) for cell in value)
    )
    return short or not isinstance(value, dict | list)


def _has_series(record: Mapping[str, Any]) -> bool:
    return any(isinstance(inner, list) and len(inner) > _LONGEST_LIST for inner in record.values())


def _is_indexed(value: Any) -> bool:
    """Whether the keys are row numbers or times."""
    if not isinstance(value, dict) or len(value) < 2 or not all(map(_INDEX.fullmatch, value)):
        return False
    first = next(iter(value.values()))
    return not _has_series(first if isinstance(first, dict) else {"": first})


def _with_index(index: list[Any], rows: list[Any]) -> list[Any]:
    """pandas' index is a column, unless it only counts the rows."""
    if list(map(str, index)) == list(map(str, range(len(index)))):
        return rows
    named = [row if isinstance(row, dict) else {"value": row} for row in rows]
    name = "index_" if named and "index" in named[0] else "index"
    return [{name: key, **row} for key, row in zip(index, named, strict=True)]


def _seconds(duration: str) -> float:
    parts = _DURATION.findall(duration)[0]
    return sum(float(part) * scale for part, scale in zip(parts, (86_400, 3600, 60, 1), strict=True))
