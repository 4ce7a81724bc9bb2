"""A program that writes each sheet of a workbook as text: python sheet_text.py BOOK FOLDER CELLS BYTES.

The library holds a sheet as one rectangle, and ends its process if that does not fit or the file is damaged.
So it runs apart, with a limit on its memory. It imports nothing of rtid, to start quickly.
"""

import contextlib
import datetime
import importlib
import json
import re
import sys
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Any

TOO_LARGE = 3  # as an exit status

_HEAD = 200  # rows
_WORD = re.compile(r"^\W*[^\W\d]")
_WIDE_DIGITS = {ord(char) + 0xFEE0: char for char in "0123456789.+-"}
_DECIMAL_COMMA = re.compile(r"[-+−]?\d*,\d+(?:[eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")


def _text(cell: Any, decimal_comma: bool) -> str:
    if isinstance(cell, str):
        cell = " ".join(cell.translate(_WIDE_DIGITS).split())
        if decimal_comma and _DECIMAL_COMMA.fullmatch(cell):
            cell = cell.replace(",", ".")
        return '"{}"'.format(cell.replace('"', '""')) if re.search(r'[ ,;"]', cell) else cell
    if isinstance(cell, int | float):
        return repr(float(cell))
    if isinstance(cell, datetime.timedelta):
        cell = datetime.datetime(2000, 1, 1) + cell
        cell = cell.time()
    elif not isinstance(cell, datetime.datetime | datetime.time):  # midnight comes as a date
        cell = datetime.datetime.combine(cell, datetime.time())
    return str(cell.isoformat(timespec="microseconds"))


def _title_rows(rows: list[list[Any]]) -> int:
    """How many stand above the names. They are as wide as the table, and could pass as its rows."""
    filled = [{at for at, cell in enumerate(row) if cell != ""} for row in rows]
    words = [
        {at for at, cell in enumerate(row) if isinstance(cell, str) and _WORD.search(cell)} for row in rows
    ]
    numbers = [full - worded for full, worded in zip(filled, words, strict=True)]
    usual = Counter(frozenset(found) for found in numbers if found).most_common(1)
    for index, found in enumerate(numbers if usual else ()):
        if usual[0][0] <= words[index] and not found:
            return index
        if usual[0][0] <= found:
            break
    return 0


def _write(sheet: Any, path: Path) -> int:
    """Returns the count of rows."""
    commas = {  # the columns whose numbers are text, with a comma that cannot mark thousands
        index
        for row in sheet.iter_rows()
        for index, cell in enumerate(row)
        if isinstance(cell, str)
        and _DECIMAL_COMMA.fullmatch(cell.strip())
        and not _THOUSANDS.fullmatch(cell.strip())
    }
    rows, titles = 0, _title_rows(list(islice(sheet.iter_rows(), _HEAD)))
    with path.open("w", encoding="utf-8", errors="replace") as file:
        for row in sheet.iter_rows():
            line = ";".join([_text(cell, index in commas) for index, cell in enumerate(row)])
            file.write(line + "\n" if rows >= titles and line.strip(";") else "\n")
            rows += 1
    return rows


def main(book: str, folder: str, most_cells: str, most_bytes: str) -> None:
    calamine = importlib.import_module("python_calamine")
    with contextlib.suppress(ImportError, ValueError, OSError):  # only Linux is sure to have this limit
        resource = importlib.import_module("resource")
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (int(most_bytes), int(most_bytes)))
    with open(book, "rb") as file:  # so that the content, and not the suffix, tells the format
        workbook = calamine.CalamineWorkbook.from_filelike(file)
    sheets, cells = [], 0
    for index, listed in enumerate(workbook.sheets_metadata):
        rows = 0
        if listed.typ == calamine.SheetTypeEnum.WorkSheet:
            sheet = workbook.get_sheet_by_index(index)
            cells += (sheet.total_height + 1) * sheet.width
            if cells > int(most_cells):
                raise MemoryError
            rows = _write(sheet, Path(folder, str(index))) if sheet.height else 0
        sheets.append((listed.name, rows))
    print(json.dumps(sheets))


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except MemoryError:
        sys.exit(TOO_LARGE)
