"""How a source's text is written: all that the decoder needs to know."""

import re
from dataclasses import dataclass, field
from math import inf

from rtid.errors import InputError
from rtid.streams.source import StreamEvent
from rtid.streams.text.header import name_columns
from rtid.streams.text.wrappers import Wrapper

# What a field is. The parser's kinds of column use the same letters, and two more.
NUMBER, DATE, WORD, PLACEHOLDER, EMPTY = "n", "d", "w", "p", "e"
SPARSE, IGNORED = "s", "-"

USUAL = 0.85  # a signal with a value in fewer than this share of the rows has times of its own

_HEX = re.compile(r"[0-9A-F]+|[0-9a-f]+")
_DECIMAL = re.compile(r"\d+(?:[eE]\d+)?")


@dataclass(frozen=True)
class Dialect:
    separator: str
    point: str  # empty until a fraction shows which mark is used
    kinds: str  # one letter per column
    channels: tuple[str, ...]
    units: dict[str, str]
    heading: frozenset[int]  # the lines that are title, names or units, from 0
    rows: int  # how many of the lines were whole rows
    last_decimals: int  # characters after the point, if every line ends with the same number of them
    form: str = "delimited text"
    options: int = 0  # of the parser
    wrapper: Wrapper = field(default_factory=Wrapper)
    remarks: tuple[StreamEvent, ...] = ()
    wants_header: bool = False  # the names are missing or in doubt, and a later line may give them
    wants_rows: bool = False  # later lines may show more signals, or how they take turns

    # Delimited text
    header: tuple[str, ...] | None = None  # its cells; None where the reader states the columns
    units_row: tuple[str, ...] = ()

    # Labelled text and JSON lines
    labels: bytes = b""  # as rtid_labels.h takes them
    row_span: float = inf  # as in rtid_text.h
    keys: tuple[str, ...] = ()  # of JSON, one per column
    topic: str | None = None  # the key whose value says which signals a line holds
    sole_topic: str | None = None  # its value, if the first lines have only one

    stamp: tuple[int, int, float] | None = None  # the cells of seconds and their parts, and parts a second
    order: tuple[int, float] | None = None  # the clock's cell, and how late a row may come

    @property
    def cells(self) -> str:
        """The kinds of the columns that become channels."""
        return self.kinds.replace(IGNORED, "")


def stated_dialect(form: str, kinds: str, names: list[str], units: list[str], heading: int = 0) -> Dialect:
    """Of comma-separated rows whose layout is known. `names` leaves out the ignored columns."""
    channels, by_name = name_columns(dict(enumerate(names)), dict(enumerate(units)))
    return Dialect(",", ".", kinds, tuple(channels), by_name, frozenset(range(heading)), 0, 0, form)


def note(message: str, row: int = 0) -> StreamEvent:
    return StreamEvent("note", message, row)


def hex_error(source: str, column: int) -> InputError:
    return InputError(
        f"column {column + 1} of {source} is hexadecimal, so a field such as 0312 would be misread.\n"
        "Try: print or save the values as decimal numbers"
    )


def refuse_hex(columns: list[list[str]], source: str) -> None:
    bare = {index: cells for index, cells in enumerate(columns) if cells and all(map(_HEX.fullmatch, cells))}
    for index, cells in bare.items():
        lettered = sum(not _DECIMAL.fullmatch(cell) for cell in cells)
        padded = len({len(cell) for cell in cells}) == 1 and len(cells[0]) >= 4
        mixed = 0 < lettered < len(cells) and (lettered > 1 or (padded and any(c[0] == "0" for c in cells)))
        beside_digits = any(all(map(str.isdigit, other)) for other in bare.values())
        if mixed or (lettered > 1 and padded and beside_digits):
            raise hex_error(source, index)
