"""Chooses among the forms that rigs print."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from rtid.errors import InputError
from rtid.streams.quoting import quote
from rtid.streams.source import StreamEvent
from rtid.streams.text import wrappers
from rtid.streams.text.delimited import detect
from rtid.streams.text.dialect import IGNORED, NUMBER, Dialect, note
from rtid.streams.text.json_lines import detect_json
from rtid.streams.text.labels import detect_labels
from rtid.streams.text.wrappers import Step, Wrapper

_SIMPLEFOC_ROW = re.compile(rb"(?:-?\d+\.\d{4}(?:\t|$))+")
_SIMPLEFOC_CHANNELS = {
    4: ("target", "Vq", "velocity", "angle"),
    7: ("target", "Vq", "Vd", "Iq", "Id", "velocity", "angle"),
}
_SIMPLEFOC_UNITS = {"Vq": "V", "Vd": "V", "Iq": "mA", "Id": "mA", "velocity": "rad/s", "angle": "rad"}


def _after(step: Step | None, wrapper: Wrapper, lines: list[bytes]) -> tuple[Wrapper, list[bytes]]:
    return wrapper.then(step), list(map(step, lines)) if step else lines


def detect_form(
    lines: list[bytes], source: str, *, port: bool, heading: tuple[str, ...] = (), later: Sequence[bytes] = ()
) -> Dialect | None:
    """None if the lines hold no rows of numbers. `heading` and `later` come after them, and are unwrapped."""
    remarks = []
    wrapper = Wrapper()
    lines = list(map(wrapper.remove, lines))
    wrapper, lines = _after(wrappers.terminal_stamp(lines), wrapper, lines)
    if padding := wrappers.padding(lines):
        wrapper, lines = _after(padding, wrapper, lines)
        remarks.append(StreamEvent("rejected", "NUL bytes pad the rows, and are skipped"))
    step, prefix = wrappers.logger_prefix(lines) or (None, b"")
    bare_wrapper, bare = _after(step, wrapper, lines)
    dialect = _named(bare_wrapper, bare, source, later) or _table(
        bare_wrapper, bare, source, port, heading, bool(step)
    )
    if dialect and step:
        plain = None
        if dialect.separator == " " and not re.search(rb"[\[(] ", prefix):
            with suppress(InputError):  # between spaces, a prefix of fixed words is columns like any others
                plain = _table(wrapper, lines, source, port, heading, logged=False)
        if plain and plain.separator == " " and _holds_as_much(plain, dialect):
            dialect = plain
        else:
            remarks.append(note(f"The logger's prefix, such as {quote(prefix.strip())}, is skipped."))
    return dialect and replace(dialect, remarks=(*remarks, *dialect.remarks))


def _holds_as_much(one: Dialect, other: Dialect) -> bool:
    columns = one.kinds.rpartition(IGNORED)[2]
    return one.rows >= other.rows and columns == other.kinds and bool(one.header) == bool(other.header)


def _named(wrapper: Wrapper, lines: list[bytes], source: str, later: Sequence[bytes]) -> Dialect | None:
    """The forms in which each value has its name beside it."""
    if not any(b":" in line or b"=" in line for line in lines):
        return None
    wrapper, lines = _after(wrappers.json_topics(lines) or wrappers.tags(lines), wrapper, lines)
    dialect = detect_json(lines, source, later)
    if dialect is None:
        wrapper, lines = _after(wrappers.label_marks(lines) or wrappers.teleplot_marks(lines), wrapper, lines)
        dialect = detect_labels(lines, source, later)
    return dialect and replace(dialect, wrapper=wrapper)


def _table(
    wrapper: Wrapper, lines: list[bytes], source: str, port: bool, heading: tuple[str, ...], logged: bool
) -> Dialect | None:
    wrapper, lines = _after(wrappers.row_marks(lines, logged=logged), wrapper, lines)
    dialect = detect(lines, source, port=port, heading=heading)
    if dialect and _is_simplefoc(dialect, lines, port):
        channels = _SIMPLEFOC_CHANNELS[len(dialect.kinds)]
        units = {name: unit for name, unit in _SIMPLEFOC_UNITS.items() if name in channels}
        assumed = note(
            f"The names {', '.join(channels)} and their units are assumed: SimpleFOC sends none. If the "
            "firmware monitors other variables, choose the channels by number and give each its --unit."
        )
        dialect = replace(
            dialect,
            channels=channels,
            units=units,
            form="SimpleFOC monitor",
            remarks=(*dialect.remarks, assumed),
        )
    return dialect and replace(dialect, wrapper=wrapper)


def _is_simplefoc(dialect: Dialect, lines: list[bytes], port: bool) -> bool:
    """Its log lines show it. A port may be opened after them; there the four decimals of every field do."""
    usual = dialect.kinds in [NUMBER * width for width in _SIMPLEFOC_CHANNELS]
    if not usual or dialect.separator != "\t" or dialect.header:
        return False
    if any(line.startswith(b"MOT:") for line in lines):
        return True
    return port and sum(bool(_SIMPLEFOC_ROW.fullmatch(line)) for line in lines) >= 0.9 * dialect.rows - 1
