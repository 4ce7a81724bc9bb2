"""Works out from the first lines how a table is written."""

import re
from collections import Counter

from rtid._core.text import FULL_WIDTH, MAX_COLUMNS, NAN_IS_EMPTY
from rtid.errors import InputError
from rtid.streams.quoting import decode, printable, quote
from rtid.streams.source import StreamEvent
from rtid.streams.text import refusals
from rtid.streams.text.dialect import DATE, IGNORED, NUMBER, SPARSE, WORD, Dialect, note, refuse_hex
from rtid.streams.text.header import (
    CLOCK_NAMES,
    RIG_NAME,
    could_be_rig_names,
    is_clock,
    is_units_row,
    name_columns,
    split_unit,
    with_device_time,
)
from rtid.streams.text.headings import without_junk
from rtid.streams.text.stamps import may_hold_stamp
from rtid.streams.text.table import TextTable, best_table, is_header, names_in
from rtid.streams.text.unit_fields import is_unit_field, units_in_fields

_SCOPE_CLOCKS = ("x", "x-axis", "second", "seconds", "source")
_GLUED = re.compile(r"\D*[^\d.+-][-+]?\d+\.\d+|[-+]?\d+\.\d+[^\d.].{0,8}")
_HIDDEN = re.compile(r"(?<![\d:.])\d+\.\d+(?![\d:.])")
_UNITS_COMMENT = re.compile(r"[#%/ ]*units? ?[:=] *(.*)", re.IGNORECASE)
_DECIMALS = re.compile(r"-0|0\d+")  # what a decimal comma leaves in a field


def _find_heading(table: TextTable, port: bool) -> tuple[int | None, int | None]:
    """The lines that hold the names and the units."""
    above = [
        line
        for line in range(table.rows[0])
        if table.names_on(line) and not _UNITS_COMMENT.fullmatch(table.lines[line])
    ]
    headers = [
        line for line in above if is_header(table.lines[line], table.separator, table.kinds, strict=port)
    ]
    if not headers:
        return None, None
    header = headers[-1]
    place = above.index(header)
    if place and is_units_row(table.names_on(header)):
        names = table.names_on(above[place - 1])
        numbered = len(names) == len(table.names_on(header)) and names[1:] == ["1"]
        if above[place - 1] in headers or numbered:
            return above[place - 1], header
    if place + 1 < len(above) and is_units_row(table.names_on(above[place + 1])):
        return header, above[place + 1]
    return header, None


def _units_in_comment(table: TextTable, count: int) -> list[str]:
    """As in "# units: s, deg, Nm"."""
    for match in filter(None, map(_UNITS_COMMENT.fullmatch, table.lines[: table.rows[0]])):
        if len(cells := names_in(match[1], table.separator)) == count:
            return cells
    return []


def _short_header(table: TextTable, source: str, port: bool) -> list[str]:
    """Names above the rows that are too few to say which column is which."""
    line = table.rows[0] - 1
    names = table.names_on(line) if line >= port else []
    if table.separator == " " or not 1 < len(names) < table.width or not could_be_rig_names(names):
        return []
    cells = [cell for row in table.rows for cell in table.cells[row]]
    if (
        not port
        and table.separator == ","
        and "." not in "".join(cells)
        and any(map(_DECIMALS.fullmatch, cells))
    ):
        raise InputError(
            f"line {line + 1} of {source} names {len(names)} columns, but the rows have {table.width}: "
            f"{quote(table.lines[line + 1])}.\n"
            "Try: name every column; with decimal commas, separate the columns by semicolons"
        )
    return names


def _skipped(table: TextTable, names: list[str], source: str) -> list[StreamEvent]:
    """Says which columns are text. A number with a mark stuck to it is no text."""
    remarks, skipped = [], []
    for index, kind in enumerate(table.kinds):
        if kind != IGNORED:
            continue
        name = printable(names[index]) if names[index:] and names[index] else str(index + 1)
        cells = [cell for cell in table.column(index) if cell]
        glued = sum(bool(_GLUED.fullmatch(cell)) for cell in cells) >= 0.9 * len(cells)
        if is_unit_field(name):
            continue
        if len(set(cells)) < 3 or not (glued or (not names and all(map(_HIDDEN.search, cells)))):
            skipped.append(f"{name} ({quote(cells[0])})")
            continue
        doubt = (
            f"column {name} of {source} has numbers with text stuck to them, such as {quote(cells[0])}, and "
            "cannot be read.\nTry: print plain numbers, with the same marks around every row or none"
        )
        if glued and not names:  # the marks may tell apart the rows of several devices
            raise InputError(doubt)
        remarks.append(StreamEvent("warning", doubt[0].upper() + doubt[1:]))
    if skipped:
        more = f" and {len(skipped) - 8} more" * (len(skipped) > 8)
        remarks.append(note(f"Columns of text are skipped: {', '.join(skipped[:8])}{more}."))
    return remarks


def _name_channels(
    table: TextTable, kept: dict[int, str], row: dict[int, str]
) -> tuple[list[str], dict[str, str]]:
    """Twins share their name, so that it selects neither. Their units, if they differ, become part of it."""
    channels, units = name_columns(kept, row)
    columns = list(kept)
    stems = [split_unit(" ".join(name.split()))[0] for name in kept.values()]
    for stem, uses in Counter(stems).items():
        if uses == 1 or not stem:
            continue
        twins = [at for at, other in enumerate(stems) if other == stem]
        values = {tuple(table.column(columns[at])) if columns[at] < table.width else () for at in twins}
        if len(values) == 1 and len(set(*values)) > 1:
            continue  # copies, such as one clock beside each signal
        stated = [units.get(channels[at], "") for at in twins]
        for at, unit in zip(twins, stated, strict=True):
            name = printable(stem)
            if len(set(stated)) > 1:
                name = f"{name} [{unit}]" if unit else f"{name}_{columns[at] + 1}"
                name = channels[at] if kept[columns[at]] != stem else name
            units.pop(channels[at], None)
            channels[at] = name
        units |= {channels[at]: unit for at, unit in zip(twins, stated, strict=True) if unit}
    return channels, units


def _last_decimals(table: TextTable) -> int:
    whole = table.rows[:-1]  # the last one may be the cut line itself
    endings = (re.search(r"[.,](\d+(?:[eE][-+]\d+)?)$", table.cells[line][-1]) for line in whole)
    lengths = {len(ending[1]) if ending else 0 for ending in endings}
    return lengths.pop() if len(lengths) == 1 and len(table.rows) >= 20 else 0


def _find_table(lines: list[str], source: str, port: bool) -> TextTable | None:
    table = best_table(lines)
    if table.width > MAX_COLUMNS:
        raise InputError(
            f"{source} has {table.width} columns, and rtid reads up to {MAX_COLUMNS}.\n"
            "Try: one column for each channel and one row for each sample"
        )
    refuse_hex([[cell for cell in table.column(index) if cell] for index in range(table.width)], source)
    if not table.rows or not (NUMBER in table.kinds or {DATE, SPARSE} <= set(table.kinds)):
        return None
    if len(table.rows) < 3 and sum(WORD in shape for shape in table.shapes) > 10:
        return None  # prose with a number in it
    if not port:
        refusals.refuse_formatted_numbers(table, source)
    return table


def detect(raw: list[bytes], source: str, *, port: bool, heading: tuple[str, ...] = ()) -> Dialect | None:
    """None if the lines hold no table of numbers. On a `port`, text is a message unless it is a header.

    `heading` is the header, and any row of units, that came after the first rows.
    """
    table = _find_table([*map(decode, raw), *heading], source, port)
    if table is None:
        return None
    above = table.rows[0] - 1
    cleaned = above >= 0 and not heading and without_junk(raw[above], table.separator, table.kinds, port=port)
    if cleaned:
        table.lines[above] = cleaned
    header, units_line = _find_heading(table, port)
    blanked = {line for line in (header, units_line) if line is not None}
    if heading:
        header, units_line = len(raw), len(raw) + 1 if heading[1:] else None
    if not port:
        blanked.update(range(table.rows[0] if heading else header or 0))
    names = [] if header is None else table.names_on(header)
    units_row = [] if units_line is None else table.names_on(units_line)
    units_row = units_row or _units_in_comment(table, len(names))

    short: list[str] = []
    if not names:
        refusals.refuse_partly_labelled(table, source)
        short = _short_header(table, source, port)
    remarks = _skipped(table, names, source)
    if short:
        blanked.add(above)
        doubt = (
            f"Line {above + 1} names {len(short)} columns, but the rows have {table.width}, so they go by "
            f"number: {quote(table.lines[above])}.\nTry: name every column"
        )
        remarks.append(StreamEvent("warning", doubt))
    if cleaned and header == above:
        remarks.append(
            note(f"The header is joined to other text, and its first name is read as {quote(names[0])}.")
        )
    if len(names) > table.width:
        remarks.append(
            note(f"The header names {len(names)} columns, and the first rows fill only {table.width}.")
        )
    if table.nan_filled:
        remarks.append(note("Some columns are mostly NaN, which is read as no sample at that time."))

    kinds = list(table.kinds.ljust(len(names), SPARSE))
    while len(kinds) > len(names) and not any(table.column(len(kinds) - 1)):
        kinds.pop()  # a trailing separator
    for index, name in enumerate(names[: table.width]):
        if not name and not any(table.column(index)):
            kinds[index] = IGNORED

    named = dict(enumerate(names))
    kept = {index: named.get(index, "") for index, kind in enumerate(kinds) if kind != IGNORED}
    channels, units = _name_channels(table, kept, dict(enumerate(units_row)))
    if channels[0].lower() in _SCOPE_CLOCKS and units.get(channels[0]) in ("s", "ms", "us", "ns"):
        clock = with_device_time(channels[1:])[0]
        units[clock], channels[0] = units.pop(channels[0]), clock
    texts = {
        names[at]: table.column(at) for at, kind in enumerate(table.kinds[: len(names)]) if kind == IGNORED
    }
    units = units_in_fields(texts, channels, source) | units
    units |= {name: "s" for name, index in zip(channels, kept, strict=True) if kinds[index] == DATE}
    for name, index in zip(channels, kept, strict=True):
        if name.lower() in CLOCK_NAMES and name not in units and index < table.width and not port:
            refusals.refuse_day_numbers(table, index, source)

    # A port may be opened within the header's first name.
    whole = names and (is_clock(names[0]) or (RIG_NAME.fullmatch(names[0]) and (header or not port)))
    ragged = any(NUMBER in shape and len(shape) < len(kinds) for shape in table.shapes[table.rows[0] : -1])
    return Dialect(
        separator=table.separator,
        point=refusals.decimal_mark(table, source),
        kinds="".join(kinds),
        channels=tuple(channels),
        units=units,
        heading=frozenset(blanked),
        rows=len(table.rows),
        last_decimals=_last_decimals(table),
        options=NAN_IS_EMPTY * bool(table.nan_filled) | FULL_WIDTH * (SPARSE in kinds and not ragged),
        remarks=tuple(remarks),
        wants_header=not heading and bool(cleaned or not whole),
        wants_rows=SPARSE in kinds or may_hold_stamp(table, names),
        header=tuple(names or short),
        units_row=tuple(units_row),
    )
