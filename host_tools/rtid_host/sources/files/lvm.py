"""LabVIEW's text measurement files, read piece by piece."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from rtid.errors import InputError
from rtid.kernels.wire import MAX_COLUMNS, MAX_LINE
from rtid.streams.pump import CHUNK
from rtid.streams.quoting import decode
from rtid.streams.source import Block
from rtid.streams.text.decoder import TextDecoder
from rtid.streams.text.dialect import IGNORED, NUMBER, SPARSE, stated_dialect
from rtid_host.sources.files.delimited import open_binary
from rtid_host.sources.files.signal_file import SignalFile
from rtid_host.sources.groups import Group, Piece

_HEADING = re.compile(rb"^(?:\*\*\*|(?!NaN|Inf)[A-Za-z]).*\n", re.MULTILINE)
_KEYS = ("X_Columns", "Decimal_Separator", "Samples", "Y_Unit_Label", "X_Dimension", "X0", "Delta_X")
_SIX_DECIMALS = re.compile(r"\d+[.,]\d{6}")
_ROUNDING = 0.5e-6
_LOOK_AHEAD = 64  # chunks, for the second segment
_FIX = "write one set of channels with one clock to each file, or export CSV"


class _Segments:
    """One pass over a file of segments, each with a heading that sets its clocks."""

    def __init__(self, name: str, file: BinaryIO) -> None:
        self.settings: dict[str, list[str]] = {}
        self.decoder: TextDecoder | None = None
        self.row = 0  # of the segment, at which the latest block starts
        self._name = name
        self._file = file
        self._separator = "\t"
        self._skipped = 0  # lines that the decoder has yet to count
        self._special = False

    def refusal(self, cause: str) -> InputError:
        return InputError(f"{self._name} {cause}.\nTry: {_FIX}")

    @property
    def x_columns(self) -> str:
        return self.settings.get("X_Columns", ["One"])[0]

    def cell(self, key: str, column: int) -> str:
        """A heading's entry above a column of values. A missing one is the first."""
        cells = self.settings.get(key, [""])
        return "".join(cells[column - 1 : column]) or cells[0]

    def number(self, key: str, column: int) -> float:
        try:
            return float(self.cell(key, column).replace(",", "."))
        except ValueError:
            return math.nan

    def clocks(self) -> list[list[int]]:
        """The columns of values, parted by their start and step."""
        alike = defaultdict(list)
        for column in range(1, len(self.settings["X_Value"]) + 1, 2 if self.x_columns == "Multi" else 1):
            alike[str(self.number("X0", column)), str(self.number("Delta_X", column))].append(column)
        return list(alike.values())

    def blocks(self) -> Iterator[Block]:
        while chunk := self._file.read(CHUNK) + self._file.readline(MAX_LINE):
            chunk += b"" if chunk.endswith(b"\n") else b"\n"
            start = 0
            for heading in _HEADING.finditer(chunk):
                yield from self._rows(chunk[start : heading.start()])
                self._take_heading(decode(heading[0]).rstrip("\r\n"))
                start = heading.end()
            yield from self._rows(chunk[start:])

    def _take_heading(self, line: str) -> None:
        self._skipped += 1
        if line.startswith(("***Start_Special", "***End_Special")):
            self._special = line.startswith("***Start")
        if line.startswith("LabVIEW Measurement,") or line.startswith("Separator,"):
            self._separator = ","
        key, *values = line.split(self._separator)
        if self._special:
            return
        if key in _KEYS:
            self.settings[key] = values or [""]
            self.row = 0
        elif key == "X_Value":
            while values and values[-1] in ("", "Comment"):
                values.pop()
            if self.settings.setdefault(key, values) != values:
                raise self.refusal("has segments with different channels")
            self.decoder = self.decoder or self._make_decoder(values)

    def _make_decoder(self, names: list[str]) -> TextDecoder:
        if not 0 < len(names) <= MAX_COLUMNS - 2:
            raise self.refusal(f"names {len(names)} columns, and rtid reads 1 to {MAX_COLUMNS - 2}")
        timed = self.settings.get("X_Dimension", ["Time"])[0] == "Time"
        units = ["s" if timed else "", *self.settings.get("Y_Unit_Label", [])]
        # An empty X column is read as a sparse one, and so are channels of which the slower end early.
        kind = NUMBER if len(self.clocks()) == 1 else SPARSE
        kinds = (SPARSE if self.x_columns == "No" else kind) + kind * len(names) + IGNORED
        dialect = stated_dialect(
            LvmFile.form, NUMBER * (len(names) + 1), ["t" if timed else "x", *names], units
        )
        point = "," if self.settings.get("Decimal_Separator") == [","] else "."
        dialect = replace(dialect, kinds=kinds, separator=self._separator, point=point)
        return TextDecoder(self._name, dialect, b"", port=False)

    def _rows(self, lines: bytes) -> Iterator[Block]:
        if self.decoder is None or self._special or not lines.strip():
            self._skipped += lines.count(b"\n")
            return
        block = self.decoder.feed(b"\n" * self._skipped + lines)
        self._skipped = 0
        yield block
        self.row += len(block.samples)


class LvmFile(SignalFile):
    form = "LabVIEW measurement file"
    _fix = _FIX

    def _list(self, file: BinaryIO) -> list[Group]:
        segments = _Segments(self.name, file)
        first = next(segments.blocks(), None)
        if first is None or segments.decoder is None:
            raise segments.refusal("has no rows under a line that starts with X_Value")
        rows = round(len(first.samples) * self._path.stat().st_size / file.tell())
        channels, units = segments.decoder.channels, segments.decoder.units
        self._columns: dict[Group, list[int]] = {}
        self._steps: dict[float, float] = {}  # the true Delta_X, by the written one
        for columns in segments.clocks():
            timed = segments.cell("X_Dimension", columns[0]) in ("Time", "")
            x = channels[0] if not self._columns else f"{channels[columns[0]]}.x"
            names = (*[x] * (not timed), *(channels[column] for column in columns))
            stated = {name: units[name] for name in names if name in units}
            self._columns[Group(names, stated, rows, stamped=timed)] = columns
            if np.isnan(self._x_column(segments, first, columns)).all():
                self._refine_step(segments, columns[0])
        return list(self._columns)

    def _refine_step(self, first: _Segments, column: int) -> None:
        """Delta_X has six decimals, which makes 1,024 Hz 1,023.5. The next segment's X0 has more."""
        step, start = first.number("Delta_X", column), first.number("X0", column)
        if not (step > 0 and _SIX_DECIMALS.fullmatch(first.cell("Delta_X", column))):
            return
        if (
            step >= 0.01
            or math.isclose(1 / step, round(1 / step))
            or math.isclose(step * 1e4, round(step * 1e4))
        ):
            return
        with open_binary(self._path) as file:
            later = _Segments(self.name, file)
            starts = (later.number("X0", column) for _ in islice(later.blocks(), _LOOK_AHEAD))
            span = next((each for each in starts if each != start), math.nan) - start
        exact = span / (first.number("Samples", column) or math.nan)
        if abs(exact - step) <= _ROUNDING:
            self._steps[step] = exact
        else:
            self.notes.append(
                f"Delta_X is rounded to {step:.6f} s and there is no X column, so the rate is from "
                f"{1 / (step + _ROUNDING):.1f} to {1 / (step - _ROUNDING):.1f} Hz. --rate sets it."
            )

    @staticmethod
    def _x_column(segments: _Segments, block: Block, columns: list[int]) -> NDArray[np.float64]:
        """NaN where these channels have none. A single one is the first channel's."""
        if segments.x_columns != "Multi":
            return block.samples[:, 0] if columns[0] == 1 else np.full(len(block.samples), np.nan)
        own = block.samples[:, [column - 1 for column in columns]]
        if (np.abs(own - own[:, :1]) > 0).any():
            raise segments.refusal("has channels with different time columns under one X0 and Delta_X")
        return own[:, 0]

    def _table(self, segments: _Segments, block: Block, columns: list[int]) -> NDArray[np.float64]:
        if segments.row == 0 and not any(set(columns) <= set(alike) for alike in segments.clocks()):
            raise segments.refusal("has a later segment in which the channels' clocks part")
        x = self._x_column(segments, block, columns)
        if segments.x_columns == "No" or (segments.x_columns != "Multi" and columns[0] != 1):
            start, step = (segments.number(key, columns[0]) for key in ("X0", "Delta_X"))
            if math.isnan(start + step):
                raise segments.refusal("has neither an X column nor X0 and Delta_X")
            ticks = segments.row + np.arange(len(x))
            x = np.where(np.isnan(x), start + ticks * self._steps.get(step, step), x)
        return np.column_stack([x, block.samples[:, columns]])

    def _pieces(self, groups: Sequence[Group]) -> Iterator[Piece]:
        with open_binary(self._path) as file:
            segments = _Segments(self.name, file)
            for block in segments.blocks():
                tables = {group: self._table(segments, block, self._columns[group]) for group in groups}
                start = 0
                for event in (*block.events, None):
                    end = event.row if event else len(block.samples)
                    for group, table in tables.items():
                        rows = table[start:end]
                        if len(self._columns) > 1:
                            rows = rows[~np.isnan(rows[:, 1:]).all(axis=1)]
                        if len(rows):
                            yield group, rows
                    if event:
                        yield replace(event, row=0)
                    start = end
