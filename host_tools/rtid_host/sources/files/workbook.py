"""Excel and OpenDocument workbooks. Each sheet becomes text, and is read by the rules of any table."""

import json
import re
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rtid import limits
from rtid.errors import InputError
from rtid.streams.quoting import printable, quote
from rtid.streams.source import StreamEvent
from rtid.streams.text.tags import SAMPLE_ROWS, is_value, split_cells
from rtid_host.sources.files import sheet_text
from rtid_host.sources.files.delimited import DelimitedFile, tags_in, text_lines
from rtid_host.sources.files.tables import SignalTable, TableFile, WideTable, left_out
from rtid_host.sources.files.tagged import TaggedTable, text_rows

WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="(?:\w+:)?([A-Z]{1,3})(\d{1,10})"')


def is_workbook(start: bytes) -> bool:
    """Whether an archive's first names are those of a workbook's parts."""
    return bool(re.search(rb"xl/(?:workbook|worksheets|theme|_rels)|opendocument\.spreadsheet", start))


class WorkbookFile(TableFile):
    form = "spreadsheet"
    _fix = "save it again as .xlsx without a password, or as CSV"

    def _too_large(self) -> InputError:
        return InputError(
            f"{self.name} spans more than {limits.SHEET_CELLS:,} cells, or needs more than "
            f"{limits.SHEET_MEMORY_BYTES >> 20} MiB to load.\n"
            "Try: delete the rows and columns beyond the data, or save as CSV, which is read piece by piece"
        )

    def _check_claims(self) -> None:
        with zipfile.ZipFile(self._path) as archive:
            self._require_size(sum(member.file_size for member in archive.infolist()))
            for member in archive.infolist():
                if member.file_size > max(
                    limits.FREELY_UNPACKED_BYTES, limits.PACKING_RATIO * member.compress_size
                ):
                    raise self._too_large()
                if member.filename.startswith("xl/worksheets/"):
                    with archive.open(member) as sheet:
                        claim = _DIMENSION.search(sheet.read(4096))
                    if claim:
                        columns = sum(
                            (letter - 64) * 26**place for place, letter in enumerate(claim[1][::-1])
                        )
                        if columns * int(claim[2]) > limits.SHEET_CELLS:
                            raise self._too_large()

    def _write_sheets(self, folder: str) -> list[tuple[str, int]]:
        """The sheets' names and counts of rows."""
        self._library("python_calamine")
        with self._path.open("rb") as file:
            zipped = file.read(2) == b"PK"
        if zipped:
            self._check_claims()
        bounds = str(limits.SHEET_CELLS), str(limits.SHEET_MEMORY_BYTES)
        ended = subprocess.run(
            [sys.executable, "-P", sheet_text.__file__, self._path, folder, *bounds],
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        if ended.returncode == sheet_text.TOO_LARGE or re.search(
            rb"memory allocation|Cell limit", ended.stderr
        ):
            raise self._too_large()
        if ended.returncode:
            raise ValueError(ended.stderr.decode(errors="replace").strip().rpartition("Error: ")[2][-200:])
        return [(name, rows) for name, rows in json.loads(ended.stdout)]

    def _tables(self) -> Mapping[str, SignalTable]:
        folder = self._resources.enter_context(tempfile.TemporaryDirectory(prefix="rtid-"))
        sheets = self._write_sheets(folder)
        longest = max((rows for _, rows in sheets), default=0)
        tables, empty = {}, []
        for index, (name, rows) in enumerate(sheets):
            path = Path(folder, str(index))
            if not rows or not any(any(map(is_value, row)) for row in _first_rows(path, 8 * SAMPLE_ROWS)):
                empty.append(name)
                continue
            try:
                tables[name] = self._table(f"sheet {quote(name)} of {self.name}", path, rows)
            except InputError as error:
                if rows == longest:
                    raise
                self.notes.append(f"Left out: {printable(str(error).partition(chr(10))[0])}")
        if not tables:
            raise InputError(
                f"{self.name} has no sheet with rows of numbers.\n"
                "Try: one row for each sample; if the cells are formulas, open and save the file in Excel"
            )
        self.notes += left_out("as sheets without numbers", empty)
        return tables

    def _table(self, source: str, path: Path, rows: int) -> SignalTable:
        if tags := tags_in(path):
            return TaggedTable(
                source, tags, partial(text_rows, path, tags.separator, tags.heading, tags.wrapper)
            )

        def text() -> DelimitedFile:
            file = DelimitedFile(path, one_table=True)
            file.name = source
            return file

        def batches() -> Iterator[NDArray[np.float64] | StreamEvent]:
            file = text()
            file.open()
            try:
                for block in iter(file.read, None):
                    row = 0
                    for event in block.events:
                        if event.row > row:
                            yield block.samples[row : event.row]
                            row = event.row
                        yield StreamEvent(event.kind, event.message, count=event.count)
                    yield block.samples[row:]
            finally:
                file.close()

        file = text()
        layout = file.open()
        file.close()
        table = WideTable(layout.channels, layout.units, rows, batches, layout.sparse)
        columns = list(zip(*filter(lambda row: len(row) > 1, _first_rows(path, SAMPLE_ROWS)), strict=False))
        worded = [[cell for cell in cells if cell and not is_value(cell)] for cells in columns]
        table.notes += left_out(
            "as columns of text", (words[0] for words in worded if 2 * len(words) > len(columns[0]))
        )
        return table


def _first_rows(path: Path, count: int) -> Iterator[list[str]]:
    return split_cells(islice(chain.from_iterable(lines for lines, _ in text_lines(path)), count), ";")
