"""Holds the first bytes of a source until they show how its text is written."""

from collections import Counter
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from rtid._core.text import MAX_LINE, TextParser
from rtid.streams.text.decoder import TextDecoder
from rtid.streams.text.dialect import SPARSE, Dialect, note
from rtid.streams.text.forms import detect_form
from rtid.streams.text.headings import has_letters, later_header
from rtid.streams.text.labels import ENOUGH_LINES, without_values
from rtid.streams.text.stamps import may_name_stamp, with_stamp
from rtid.streams.text.turns import with_turns
from rtid.streams.text.wrappers import Unwrapper

_SAMPLE_LINES = (200, 800, 3200)  # fixed counts, so that the dialect does not depend on how bytes arrive
_ENOUGH_ROWS = 50
_MOST_EXAMPLES = 4000
MOST_HELD = 4 << 20


class TextHead:
    """The first lines give the form. Those after them may add a header, or signals that are slow or late."""

    def __init__(self, source: str, *, port: bool, live: bool) -> None:
        self._source = source
        self._port, self._live = port, live
        self._sample_sizes = list(_SAMPLE_LINES)
        self._line_ends = 0
        self._sample: list[bytes] = []
        self._form: Dialect | None = None
        self.held = bytearray()

    @property
    def full(self) -> bool:
        looks_far = self._form and self._form.wants_rows and not self._live
        return len(self.held) >= MOST_HELD or not (self._sample_sizes or looks_far)

    def add(self, data: bytes) -> Dialect | None:
        """The dialect, once a whole sample of lines has come, holds a table and leaves nothing open."""
        self.held += data
        self._line_ends += data.count(b"\n") + data.count(b"\r")
        while self._sample_sizes and self._line_ends >= self._sample_sizes[0]:
            lines = self._lines(False, self._sample_sizes[0])
            if len(lines) < self._sample_sizes[0]:
                break
            self._sample_sizes.pop(0)
            if self._form is None:
                dialect = detect_form(lines, self._source, port=self._port)
                if not dialect or dialect.rows < _ENOUGH_ROWS:
                    continue
                self._sample, self._form = lines, dialect
            if not self._form.wants_rows:
                dialect = self._with_header(self._form, self._sample, lines)
                if not (dialect.wants_header or dialect.wants_rows):
                    return dialect
                self._form = replace(self._form, wants_rows=dialect.wants_rows)
        return None

    def guess(self, *, ended: bool) -> Dialect | None:
        """The dialect of what has come so far."""
        lines = self._lines(ended, _SAMPLE_LINES[-1])
        sample = self._sample or lines
        dialect = self._form or detect_form(sample, self._source, port=self._port)
        dialect = dialect and self._with_header(dialect, sample, lines)
        if dialect is None or not dialect.wants_rows:
            return dialect
        start = bytes(self.held[:MOST_HELD])
        if self._live:
            start = b"".join(start.splitlines(keepends=True)[: _SAMPLE_LINES[-1]])
        if dialect.labels or dialect.keys:
            later = _examples(Unwrapper(dialect.wrapper).feed(start), dialect, len(sample))
            dialect = (later and detect_form(sample, self._source, port=self._port, later=later)) or dialect
            if SPARSE not in dialect.kinds and not may_name_stamp(list(dialect.channels)):
                return dialect
        dialect = with_stamp(dialect, samples := self._rows(dialect, start))
        if dialect.stamp and SPARSE in dialect.kinds:
            samples = self._rows(dialect, start)
        return with_turns(dialect, samples, whole=ended and len(start) == len(self.held))

    def _rows(self, dialect: Dialect, start: bytes) -> NDArray[np.float64]:
        return TextDecoder(self._source, dialect, start, port=self._port).start().samples

    def _with_header(self, dialect: Dialect, sample: list[bytes], lines: list[bytes]) -> Dialect:
        if not (dialect.wants_header and has_letters(b"".join(lines))):
            return dialect
        found = later_header(dialect, list(map(dialect.wrapper.remove, lines)), port=self._port)
        named = found and detect_form(sample, self._source, port=self._port, heading=found[1])
        if not found or not named:
            return dialect
        late = (
            ()
            if self._port
            else (note(f"The names are those of line {found[0] + 1}, after the first rows."),)
        )
        return replace(named, wants_header=not found[2], remarks=named.remarks + late)

    def _lines(self, ended: bool, most: int) -> list[bytes]:
        size = 128 * most
        while True:  # splitting all that is held would cost more than parsing it
            start = bytes(self.held[: min(size, MOST_HELD)])
            lines = start.splitlines()
            if len(lines) > most or len(start) < size:
                break
            size *= 4
        whole = start.endswith((b"\n", b"\r")) or (ended and not self._port)
        return [line if len(line) <= MAX_LINE else b"" for line in lines[: None if whole else -1][:most]]


def _examples(text: bytes, dialect: Dialect, first: int) -> list[bytes]:
    """A few lines of each shape after the `first` ones, unless these have shown it often enough."""
    lines = text.splitlines()[: None if text.endswith((b"\n", b"\r")) else -1]
    places = list(range(len(lines))) if dialect.keys else _with_other_words(text, dialect)
    shapes = without_values(b"\n".join(lines[index] for index in places)).split(b"\n")
    counts: Counter[bytes] = Counter()
    chosen: set[int] = set()
    for index, shape in zip(places, shapes, strict=False):
        counts[shape] += 1
        if counts[shape] <= ENOUGH_LINES and len(chosen) < _MOST_EXAMPLES:
            chosen |= {index - 1, index}  # the line before shows whether they take turns
    return [lines[index] for index in sorted(chosen) if index >= first and len(lines[index]) <= MAX_LINE]


def _with_other_words(text: bytes, dialect: Dialect) -> list[int]:
    """The lines, from 0, that hold more than the known labels."""
    places = []

    def listen(_line: bytes, number: int, _row: int) -> Literal["known"]:
        places.append(number - 1)
        return "known"

    TextParser(dialect.kinds, ",", ".", dialect.options, dialect.labels).feed(text, listen)
    return places
