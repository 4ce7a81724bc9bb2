"""Splits the first lines into fields, and tells what each column holds."""

import csv
import re
from collections import Counter
from functools import cached_property

from rtid.streams.text.dates import is_stamp
from rtid.streams.text.dialect import DATE, EMPTY, IGNORED, NUMBER, PLACEHOLDER, SPARSE, USUAL, WORD
from rtid.streams.text.header import could_be_rig_names

_SEPARATORS = "\t;, "  # the first wins a tie
_NUMBER = re.compile(r"[-+−]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_NUMBERS = re.compile(rf"(?:(?>{_NUMBER.pattern})\n)+", re.ASCII)  # spares a look at each cell
_PLACEHOLDER = re.compile(
    r"[-+]?(?:nan|inf|infinity|ovf|nan\(ind\)|na|n/a|#n/a|null|none|#.*!)", re.IGNORECASE
)
_SPACED_FIELD = re.compile(r'"[^"]*"|[^ \t]+')
_SPACED_NAME = re.compile(r'"[^"]*"|[^ \t]+(?: [(\[][^()\[\]]*[)\]])?')
_JOINED_NUMBERS = re.compile(r"(?:\d *|^)[;\t] *[-+]?\d|\d[;\t]|^[-+\d.,e]+ +[-+\d.,e ]+$")
_LATE_START = 10  # rows


def kind_of(cell: str) -> str:
    if _NUMBER.fullmatch(cell):
        return NUMBER
    if not cell:
        return EMPTY
    if _PLACEHOLDER.fullmatch(cell):
        return PLACEHOLDER
    return DATE if is_stamp(cell) else WORD


def split(line: str, separator: str, spaced: re.Pattern[str] = _SPACED_FIELD) -> list[str]:
    if separator == " ":
        cells = [cell.strip('"') for cell in spaced.findall(line)]
    elif '"' in line:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    else:
        cells = line.split(separator)
    return [cell.strip(" \t") for cell in cells]


def _is_sparse(shape: str) -> bool:
    """Empty again and again, or until a late start. One dropout is a fault."""
    often = shape.count(EMPTY) > (1 - USUAL) * len(shape) and shape.count(NUMBER + EMPTY) >= 5
    return often or shape.startswith(EMPTY * _LATE_START)


class TextTable:
    """The lines as one separator splits them."""

    def __init__(self, lines: list[str], separator: str) -> None:
        self.lines = lines
        self.separator = separator
        self.cells = [split(line, separator) for line in lines]
        self.shapes = [
            NUMBER * len(cells)
            if _NUMBERS.fullmatch("\n".join([*cells, ""]))
            else "".join(map(kind_of, cells))
            for cells in self.cells
        ]
        scores: Counter[int] = Counter()
        for cells, shape in zip(self.cells, self.shapes, strict=True):
            if NUMBER in shape:
                scores[len(shape)] += self._score(cells, shape)
        self.width, self.score = scores.most_common(1)[0] if scores else (0, 0)
        self.body = [i for i, shape in enumerate(self.shapes) if len(shape) == self.width and NUMBER in shape]

    def _score(self, cells: list[str], shape: str) -> int:
        """Numbers speak for a separator; words that another one would split into numbers, against it."""
        if WORD not in shape:
            return 100 * (shape.count(NUMBER) + shape.count(DATE))
        words = [cell for cell, kind in zip(cells, shape, strict=True) if kind == WORD]
        joined = sum(
            bool(_JOINED_NUMBERS.search(word) or (self.separator == " " and re.search(r"[,;]", word)))
            for word in words
        )
        return max(1, 100 * (shape.count(NUMBER) + shape.count(DATE) - 2 * joined) - len(words))

    def column(self, index: int) -> list[str]:
        return [self.cells[line][index] for line in self.body]

    def shape(self, index: int) -> str:
        return self._columns[index]

    @cached_property
    def _columns(self) -> list[str]:
        return ["".join(column) for column in zip(*(self.shapes[line] for line in self.body), strict=True)]

    @cached_property
    def kinds(self) -> str:
        kinds = ""
        for index in range(self.width):
            shape = self.shape(index)
            seen = Counter(shape)
            if seen[DATE] > max(seen[NUMBER], seen[WORD]):
                kinds += DATE
            elif seen[WORD] > seen[NUMBER] and not self._starts_after_title(index):
                kinds += IGNORED
            elif 2 * seen[EMPTY] > len(self.body):  # a rare signal, or notes beside the table
                kinds += IGNORED if 3 * seen[WORD] > seen[NUMBER] else SPARSE
            elif _is_sparse(shape) or index in self.nan_filled:
                kinds += SPARSE
            else:
                kinds += NUMBER
        return kinds

    @cached_property
    def nan_filled(self) -> list[int]:
        """The columns of slower signals that have NaN between their samples, as MATLAB writes them."""
        return [
            index
            for index in range(self.width)
            if (shape := self.shape(index)).count(PLACEHOLDER) > 0.45 * len(shape)
            and shape.count(NUMBER + PLACEHOLDER) >= 3
            and not any(cell.lower().strip("+-") in ("inf", "ovf") for cell in self.column(index))
        ]

    def _starts_after_title(self, index: int) -> bool:
        """Settings such as "Rate,1000" can outnumber the rows of a short table below them."""
        return re.fullmatch(f"{WORD}+{NUMBER}{{3,}}", self.shape(index)) is not None

    @cached_property
    def rows(self) -> list[int]:
        return [
            line
            for line in self.body
            if WORD not in self.shapes[line]
            or all(
                column == IGNORED or field != WORD
                for column, field in zip(self.kinds, self.shapes[line], strict=True)
            )
        ]

    def names_on(self, line: int) -> list[str]:
        return names_in(self.lines[line], self.separator)


def names_in(line: str, separator: str) -> list[str]:
    cells = split(line.lstrip("#% " if separator != " " else "#% \t"), separator, _SPACED_NAME)
    while cells and not cells[-1]:
        cells.pop()
    return cells


def is_header(line: str, separator: str, columns: str, *, strict: bool) -> bool:
    """Whether the line could name columns of these kinds. If `strict`, it must not read like a message."""
    names = names_in(line, separator)
    wanted = [index for index, kind in enumerate(columns) if kind in (NUMBER, DATE)]
    if not wanted or len(names) <= wanted[-1]:
        return False
    if len(names) > len(columns) and (strict or separator == " " or len(columns) == 1):
        return False
    found = [names[index] for index in wanted]
    kinds = "".join(map(kind_of, found))
    if len(found) > 2 and kinds[0] == WORD and found[1:] == [str(n) for n in range(1, len(found))]:
        return not strict  # oscilloscopes number their channels
    if NUMBER in kinds or DATE in kinds or 2 * kinds.count(WORD) < len(kinds):
        return False
    if strict or separator == " ":
        return could_be_rig_names(names) or (not strict and '"' in line)
    return any(char.isalpha() for name in found for char in name)


def _spaces_are_in_cells(tabbed: TextTable, spaced: TextTable) -> bool:
    """Splitting "2024-01-31 12:00" or "step 3" finds more numbers, but shifts the columns after them."""
    words = (cell for line in tabbed.body for cell in tabbed.cells[line] if kind_of(cell) == WORD)
    return (
        tabbed.width > 1
        and len(tabbed.body) >= len(spaced.body)
        and not any(map(_JOINED_NUMBERS.search, words))
    )


def best_table(lines: list[str]) -> TextTable:
    present = [separator for separator in _SEPARATORS if any(separator in line for line in lines)]
    tables = {separator: TextTable(lines, separator) for separator in present or " "}
    table = max(tables.values(), key=lambda table: table.score)
    if table.separator == " " and "\t" in tables and _spaces_are_in_cells(tables["\t"], table):
        table = tables["\t"]
    return table
