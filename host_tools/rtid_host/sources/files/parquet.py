"""Parquet, read in batches. Structs and lists of one length give a column for each part."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from rtid import limits
from rtid.errors import InputError
from rtid.streams.quoting import decode
from rtid.streams.text.header import is_unit
from rtid_host.sources.files.tables import PER_SECOND, SignalTable, TableFile, left_out
from rtid_host.sources.files.typed_table import Column, require_few_columns, table_of
from rtid_host.sources.groups import BLOCK_VALUES

_LONGEST_LIST = 64
_PANDAS_INDEX = "__index_level_0__"
_LEVELS = re.compile(r"\('([^']*)', '([^']*)'\)")
_UNIT_KEYS = (b"unit", b"units", b"Unit", b"Units")


def _joined_levels(name: str) -> str:
    """pandas stores a column with two levels of names as "('q', 'deg')"."""
    if not (levels := _LEVELS.fullmatch(name)):
        return name
    return f"{levels[1]} ({levels[2]})" if is_unit(levels[2]) else f"{levels[1]}.{levels[2]}".rstrip(".")


class ParquetFile(TableFile):
    form = "Parquet"
    _fix = "save it again, with a column of numbers for each channel"

    def _open(self) -> Any:
        """Text stays a dictionary where it is stored as one, so that one long value is not repeated."""
        parquet = self._library("pyarrow.parquet")
        schema = parquet.read_metadata(self._path).schema
        texts = [column.path for column in schema if column.physical_type == "BYTE_ARRAY"]
        return parquet.ParquetFile(self._path, read_dictionary=texts, buffer_size=1 << 20, pre_buffer=False)

    def _tables(self) -> Mapping[str, SignalTable]:
        self._arrow, self._compute = self._library("pyarrow"), self._library("pyarrow.compute")
        self._lengths: dict[str, int] = {}  # of the lists
        self._origins_of_time: dict[str, int] = {}
        self._units: dict[str, str] = {}
        self._skipped: list[str] = []
        with self._open() as file:
            self._choose_columns(file)
            stored = (file.schema_arrow.metadata or {}).get(b"pandas")
        for batch in self._stored_batches():
            self._measure_lists(batch)
        header = [name for name, _ in self._flat(next(self._stored_batches(), None))]
        require_few_columns(len(header), self.name)
        self.notes += left_out("as neither numbers nor lists of one length", self._skipped)
        if not header:
            return {}
        stated = {index: self._units[name] for index, name in enumerate(header) if name in self._units}
        indexes = json.loads(stored).get("index_columns", ()) if stored else ()
        header = list(map(_joined_levels, header))
        if _PANDAS_INDEX in indexes:
            timed = self._units.get(_PANDAS_INDEX) == "s" and not {"t", "time"} & set(header)
            header = [("t" if timed else "index") if name == _PANDAS_INDEX else name for name in header]
        # pandas stores an index that counts in even steps as its start and step.
        ranges = [index for index in indexes if isinstance(index, dict) and index["name"]]
        header += [str(index["name"]) for index in ranges]

        def batches() -> Iterator[Sequence[Column]]:
            done = 0
            for batch in self._stored_batches():
                rows, done = np.arange(done, done + len(batch), dtype=np.float64), done + len(batch)
                columns = [self._values(name, array) for name, array in self._flat(batch)]
                yield columns + [index["start"] + index["step"] * rows for index in ranges]

        return {"": table_of(self.name, header, stated, batches)}

    def _choose_columns(self, file: Any) -> None:
        """Refuses what would unpack too far, and sets the size of a batch."""
        metadata = file.metadata
        require_few_columns(metadata.num_columns, self.name)
        values, widest = 0, 1
        for index in range(metadata.num_row_groups):
            rows = metadata.row_group(index)
            parts = [rows.column(column) for column in range(rows.num_columns)]
            self._require_size(sum(part.total_uncompressed_size for part in parts))
            count = sum(part.num_values for part in parts)
            values, widest = values + count, max(widest, count // max(rows.num_rows, 1))
            if any(part.file_path for part in parts):
                raise InputError(f"{self.name} only lists other files.\nTry: name those files")
            if any(
                part.num_values > limits.PARQUET_LIST_VALUES + _LONGEST_LIST * rows.num_rows for part in parts
            ):
                raise InputError(f"{self.name} holds lists of millions of values.\nTry: {self._fix}")
        size = self._path.stat().st_size
        if values > limits.FREELY_UNPACKED_BYTES and values > limits.PACKING_RATIO * size:
            raise InputError(
                f"{self.name} holds more than {limits.PACKING_RATIO} values in each byte, unlike any log.\n"
                f"Try: {self._fix}"
            )
        self._batch_rows = max(1, BLOCK_VALUES // widest)

    def _stored_batches(self) -> Iterator[Any]:
        with self._open() as file:
            for group in range(file.num_row_groups):  # one at a time, or the library reads ahead
                yield from file.iter_batches(self._batch_rows, [group], use_threads=False)

    def _is_list(self, kind: Any) -> bool:
        types = self._arrow.types
        return bool(types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind))

    def _measure_lists(self, batch: Any) -> None:
        """A list's length is -1 once it has had two. An empty list is a missing one."""
        pending = list(zip(batch.schema.names, batch.columns, strict=True))
        for name, array in pending:
            if self._arrow.types.is_struct(array.type):
                parts = zip(array.type, array.flatten(), strict=True)
                pending += [(f"{name}.{field.name}", part) for field, part in parts]
            elif self._is_list(array.type):
                for length in set(self._compute.list_value_length(array).unique().to_pylist()) - {None, 0}:
                    same = self._lengths.setdefault(name, length) == length <= _LONGEST_LIST
                    self._lengths[name] = length if same else -1

    def _flat(self, batch: Any) -> Iterator[tuple[str, Any]]:
        for field, array in zip(batch.schema, batch.columns, strict=True) if batch else ():
            yield from self._parts(field.name, field, array)

    def _parts(self, name: str, field: Any, array: Any) -> Iterator[tuple[str, Any]]:
        types, kind = self._arrow.types, array.type
        plain = kind.value_type if types.is_dictionary(kind) else kind
        timed = types.is_timestamp(plain) or types.is_duration(plain) or types.is_time(plain)
        if types.is_struct(kind):
            for inner, part in zip(kind, array.flatten(), strict=True):
                yield from self._parts(f"{name}.{inner.name}", inner, part)
        elif self._is_list(kind) and self._lengths.get(name, -1) > 0:
            length, values = self._lengths[name], array.flatten()
            whole = self._compute.list_value_length(array).fill_null(0).to_numpy() > 0
            for place in range(length):
                places = self._arrow.array((np.cumsum(whole) - 1) * length + place, mask=~whole)
                yield from self._parts(f"{name}[{place}]", field, values.take(places))
        elif timed or any(
            test(plain)
            for test in (
                types.is_integer,
                types.is_floating,
                types.is_boolean,
                types.is_decimal,
                types.is_string,
                types.is_large_string,
            )
        ):
            metadata = field.metadata or {}
            if (
                unit := "s"
                if timed
                else next((decode(metadata[key]) for key in _UNIT_KEYS if key in metadata), "")
            ):
                self._units[name] = unit
            yield name, array
        elif name not in self._skipped:
            self._skipped.append(name)

    def _values(self, name: str, array: Any) -> Column:
        arrow, types = self._arrow, self._arrow.types
        if types.is_dictionary(array.type):
            if types.is_string(array.type.value_type) or types.is_large_string(array.type.value_type):
                used = array.indices.unique().drop_null()
                words = dict(zip(used.to_pylist(), array.dictionary.take(used).to_pylist(), strict=True))
                return [words.get(index) or "" for index in array.indices.to_pylist()]
            array = array.dictionary_decode()
        kind = array.type
        if types.is_string(kind) or types.is_large_string(kind):
            return [cell or "" for cell in array.to_pylist()]
        if types.is_decimal(kind):  # by way of text, which rounds correctly
            array = array.cast(arrow.string())
        if not types.is_temporal(kind):
            return np.asarray(array.cast(arrow.float64(), safe=False).to_numpy(zero_copy_only=False))
        ticks = array.view(arrow.int32() if kind.bit_width == 32 else arrow.int64())
        valid = ticks.is_valid().to_numpy(zero_copy_only=False)
        whole = ticks.fill_null(0).to_numpy().astype(np.int64)
        if types.is_timestamp(kind) and valid.any():  # float64 cannot hold nanoseconds since 1970
            whole -= self._origins_of_time.setdefault(name, int(whole[valid][0]))
        return np.where(valid, whole / PER_SECOND[kind.unit], np.nan)
