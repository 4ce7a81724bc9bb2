"""Tables of typed columns, as JSON and Parquet hold them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rtid import limits
from rtid.errors import InputError
from rtid.streams.source import StreamEvent
from rtid.streams.text.dates import DateColumn, is_stamp
from rtid.streams.text.dialect import refuse_hex
from rtid.streams.text.header import name_columns
from rtid.streams.text.tags import SAMPLE_ROWS, Row, could_name, find_tags, is_value
from rtid.streams.text.unit_fields import units_in_fields
from rtid_host.sources.files.cells import Numbers
from rtid_host.sources.files.tables import SignalTable, WideTable, left_out
from rtid_host.sources.files.tagged import TaggedTable

Column = NDArray[np.float64] | list[str]  # NaN or "" where there is no value
Batches = Callable[[], Iterator[Sequence[Column]]]
_SPARSE = 0.3  # a column with a greater share of empty cells has times of its own
_CELLS_AT_ONCE = 1 << 16


def require_few_columns(count: int, source: str) -> None:
    if count > limits.TABLE_COLUMNS:
        raise InputError(
            f"{source} has more than {limits.TABLE_COLUMNS:,} columns.\n"
            "Try: save one column for each channel and one row for each sample"
        )


def _rows(batch: Sequence[Column], chosen: Any) -> list[Row]:
    cells = [
        [column[row] for row in chosen]
        if isinstance(column, list)
        else ["" if value != value else repr(value) for value in column[chosen].tolist()]
        for column in batch
    ]
    return list(zip(*cells, strict=True))


class _Survey:
    """What one pass over the columns shows."""

    def __init__(self, header: Row, batches: Batches) -> None:
        self.rows = 0
        self.filled = [0] * len(header)
        self.examples: list[list[str]] = [[] for _ in header]  # the first cells of text
        self.head: list[Row] = []
        self.later: list[Row] = []  # from where a column that could hold names first changes
        for batch in batches():
            count = len(batch[0])
            self.head += _rows(batch, range(min(count, SAMPLE_ROWS - len(self.head))))
            self.rows += count
            for index, column in enumerate(batch):
                if isinstance(column, list):
                    cells = list(filter(None, column))
                    self.filled[index] += len(cells)
                    self.examples[index] += cells[: SAMPLE_ROWS - len(self.examples[index])]
                else:
                    self.filled[index] += count - int(np.isnan(column).sum())
            if self.rows > SAMPLE_ROWS and not self.later:
                self._look_further(header, batch)

    def _look_further(self, header: Row, batch: Sequence[Column]) -> None:
        for index, column in enumerate(batch):
            first = self.head[0][index]
            if first and could_name(header[index]) and all(row[index] == first for row in self.head):
                other = np.flatnonzero(
                    np.array(column) != (first if isinstance(column, list) else float(first))
                )
                if len(other):
                    start = max(0, min(other[0], len(column) - SAMPLE_ROWS))
                    self.later = _rows(batch, range(other[0], min(start + SAMPLE_ROWS, len(column))))
                    return


def table_of(source: str, header: Row, stated: Mapping[int, str], batches: Batches) -> SignalTable:
    """`stated` has the units that the file gives apart from the names."""
    survey = _Survey(header, batches)
    tags = find_tags(header, survey.head) or find_tags(header, survey.head + survey.later)
    if tags:

        def rows() -> Iterator[Sequence[Row]]:
            step = max(1, _CELLS_AT_ONCE // len(header))
            for batch in batches():
                for first in range(0, len(batch[0]), step):
                    yield _rows(batch, range(first, min(first + step, len(batch[0]))))

        return TaggedTable(
            source, replace(tags, units_row=[stated.get(at, "") for at in range(len(header))]), rows
        )

    examples = survey.examples
    kept = [
        index
        for index, cells in enumerate(examples)
        if survey.filled[index] and 2 * sum(map(is_value, cells)) >= len(cells)
    ]
    refuse_hex(examples, source)
    dated = {index for index in kept if 2 * sum(map(is_stamp, examples[index])) > len(examples[index])}
    names, units = name_columns({at: header[at] for at in kept}, {**stated, **dict.fromkeys(dated, "s")})
    units = (
        units_in_fields(
            {name: examples[at] for at, name in enumerate(header) if at not in kept}, names, source
        )
        | units
    )
    sparse = [
        name for name, at in zip(names, kept, strict=True) if survey.filled[at] < (1 - _SPARSE) * survey.rows
    ]
    dense = [place for place, name in enumerate(names) if name not in sparse]

    def numbers() -> Iterator[NDArray[np.float64] | StreamEvent]:
        reader, dates, done = Numbers(source), {index: DateColumn(source) for index in dated}, 0

        def read(index: int, column: Column) -> NDArray[np.float64]:
            if not isinstance(column, list):
                return column
            return (
                np.array(list(map(dates[index].seconds, column)), float)
                if index in dated
                else reader.read(column)
            )

        for batch in batches():
            values = np.column_stack([read(index, batch[index]) for index in kept])
            missing = ~np.isfinite(values[:, dense])
            if missing.any():
                row, place = np.argwhere(missing)[0]
                message = f"row {done + row + 1} has no finite value for channel {names[dense[place]]}"
                yield StreamEvent("damaged", message, count=int(missing.any(axis=1).sum()))
            done += len(values)
            yield values

    table = WideTable(names, units, survey.rows, numbers, sparse)
    table.notes += left_out(
        "as columns without numbers", (name for at, name in enumerate(header) if at not in kept)
    )
    return table
