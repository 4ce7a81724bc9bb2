"""Tables that a guess could misread."""

import re

from rtid.errors import InputError
from rtid.streams.quoting import quote
from rtid.streams.text.dialect import IGNORED, NUMBER, WORD
from rtid.streams.text.table import TextTable

_THOUSANDS = {mark: re.compile(rf"[-+−]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+") for mark in ".,"}
_GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}([.,' \u00a0\u202f])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_LABELLED = re.compile(r"[^\W\d][\w ]{0,63}[:=] *[-+]?[\d.]+")
_DECORATED = re.compile(r"\([\d.,]+\)|[\d.,]+-|[-+]?[\d.,]*\d ?[A-Za-z°%µ][A-Za-z/·]{0,5}")


def refuse_formatted_numbers(table: TextTable, source: str) -> None:
    """Such cells go with large or negative values, so dropping them would bias the result."""
    for index in range(table.width):
        lines = [line for line in table.body if table.shapes[line][index] == WORD]
        cells = [table.cells[line][index] for line in lines]
        odd = [bool(_GROUPED.fullmatch(cell) or _DECORATED.fullmatch(cell)) for cell in cells]
        if len(cells) >= 3 and all(odd):
            raise InputError(
                f"line {lines[0] + 1} of {source} has {quote(cells[0])}, which is not a plain number.\n"
                "Try: save the numbers without thousands separators, brackets or units, as in -1234.5"
            )


def refuse_partly_labelled(table: TextTable, source: str) -> None:
    """The values that have a label would be skipped as a column of text."""
    for index, kind in enumerate(table.kinds):
        if kind == IGNORED and len(table.body) >= 3 and all(map(_LABELLED.match, table.column(index))):
            raise InputError(
                f"{source} has labels on only some of its numbers: {quote(table.lines[table.body[-1]])}.\n"
                "Try: print each sample on one line, with decimal points, and label every value or none"
            )


def decimal_mark(table: TextTable, source: str) -> str:
    numbers = [
        cell
        for line in table.rows
        for cell, field, column in zip(table.cells[line], table.shapes[line], table.kinds, strict=True)
        if field == NUMBER and column != IGNORED
    ]
    marked = {mark: [cell for cell in numbers if mark in cell] for mark in ".,"}
    point, other = (",", ".") if len(marked[","]) > len(marked["."]) else (".", ",")
    doubtful = marked[other] if len(marked[other]) >= 3 else []
    if point == "," and table.separator == "," and all(map(_THOUSANDS[","].fullmatch, marked[","])):
        doubtful = marked[","]
    if doubtful:
        example = next(
            (cell for cell in marked[other] + marked[point] if _GROUPED.fullmatch(cell)), doubtful[0]
        )
        raise InputError(
            f"{source} has numbers such as {quote(example)}, and does not show whether the point or "
            "the comma marks decimals.\n"
            "Try: save the numbers with one decimal mark and no thousands separators, as in 1234.5"
        )
    return point if marked[point] or table.separator == "," else ""


def refuse_day_numbers(table: TextTable, index: int, source: str) -> None:
    """Spreadsheets count days from 1900. Read as seconds, the rig would seem 86,400 times too fast."""
    cells = [table.cells[line][index] for line in table.rows if table.shapes[line][index] == NUMBER]
    times = [float(cell.replace(",", ".").replace("−", "-")) for cell in cells]
    if len(times) < 3 or not 36_526 <= times[0] < 73_051:  # the years 2000 to 2099
        return
    if 0 < (times[-1] - times[0]) * 86_400 < 1.5 * len(times):
        raise InputError(
            f"the times in {source}, such as {quote(cells[1])}, look like a spreadsheet's day numbers.\n"
            'Try: save them as seconds, with =(A2-A$2)*86400; if they are seconds, name the column "time (s)"'
        )
