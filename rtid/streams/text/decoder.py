"""Bytes in, blocks out: the one decoder behind ports, pipes and text files."""

import re
from itertools import islice
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from rtid._core.text import MAX_LINE, NOISY, OPEN_ENDED, POINTS, TextParser
from rtid.errors import InputError
from rtid.streams.blocks import join
from rtid.streams.quoting import decode, printable, quote
from rtid.streams.source import Block, Logging, StreamEvent
from rtid.streams.text.dates import DateColumn
from rtid.streams.text.dialect import DATE, IGNORED, SPARSE, Dialect, hex_error, note
from rtid.streams.text.header import is_clock
from rtid.streams.text.headings import HeaderWatch
from rtid.streams.text.json_lines import JsonParser
from rtid.streams.text.labels import LabelWatch
from rtid.streams.text.stamps import StampColumn
from rtid.streams.text.turns import Sorter
from rtid.streams.text.wrappers import Unwrapper

_MOST_DATE_EVENTS = 4
_MOST_NOTES = 16
_FOOTER_LINES = 3  # so few after another header are a summary, not more rows
_LINE = re.compile(rb"([^\r\n]*)(\r\n?|\n|\Z)")
_RESET = re.compile(rb"rst:0x|rst cause:|MOT: ?Init\s*$|\*\*\* Booting ")  # ESP32, ESP8266, SimpleFOC, Zephyr


class TextDecoder:
    def __init__(self, source: str, dialect: Dialect, head: bytes, *, port: bool) -> None:
        self.form, self.channels, self.units = dialect.form, dialect.channels, dialect.units
        points = bool(dialect.options & POINTS)
        self.sparse: dict[str, Logging] = {
            self.channels[cell]: "sampled"
            for cell, kind in enumerate(dialect.cells)
            if kind == SPARSE and (cell or not points)
        }
        self._head = head
        self._source = source
        self._dialect = dialect
        self._port = port
        self._unwrapper = Unwrapper(dialect.wrapper)
        self._parser: TextParser | JsonParser
        self._dates: dict[int, DateColumn] = {}
        if dialect.keys:
            self._parser = JsonParser(source, dialect, port=port)
        else:
            options = dialect.options | NOISY * port
            self._parser = TextParser(
                dialect.kinds, dialect.separator, dialect.point, options, dialect.labels, dialect.row_span
            )
            self._dates = {
                cell: DateColumn(source) for cell, kind in enumerate(dialect.cells) if kind == DATE
            }
        self._headers = None if dialect.header is None else HeaderWatch(source, dialect, port=port)
        self._labels = LabelWatch(source, dialect) if dialect.labels else None
        self._stamp = StampColumn(*dialect.stamp) if dialect.stamp else None
        self._sorter = Sorter(len(self.channels), *dialect.order, join=points) if dialect.order else None
        self._clocked = any(is_clock(name, self.units.get(name, "")) for name in self.channels)

        self._kinds = dialect.kinds
        self._cells: list[int] | None = None  # where each channel is in a row, once the columns have moved
        self._moved = False  # the parser has stopped at a header that moves them
        self._heard: list[StreamEvent] = []
        self._notes = 0
        self._run_start = 0  # the row of this block at which the rig last started; below 0 if earlier
        self._refusal: tuple[InputError, int] | None = None  # with its line; raised after the rows before it

    def start(self) -> Block:
        """Decodes the bytes that the dialect was found in."""
        head, self._head = self._head, b""
        blanked = set(self._dialect.heading)
        events = []
        lines, at = [], 0
        for match in islice(_LINE.finditer(head), max(blanked, default=0) + 1):
            lines.append(match.groups())
            at = match.end()
        if self._port and 0 not in blanked and lines and lines[0][0].strip():
            blanked.add(0)
            message = f"line 1 may have begun before the port was open: {quote(lines[0][0].rstrip())}"
            events.append(StreamEvent("rejected", message))
        # A blank line keeps the numbering; the space keeps CR and LF apart.
        first = b"".join(
            (b" " if index in blanked else text) + end for index, (text, end) in enumerate(lines)
        )
        block = self.feed(first + head[at:])
        return Block(block.samples, (*events, *self._dialect.remarks, *block.events))

    def feed(self, data: bytes) -> Block:
        block = self._decode(self._unwrapper.feed(data))
        return self._sorter.sort(block) if self._sorter else block

    def finish(self) -> Block:
        blocks = [self._decode(self._unwrapper.finish()), self._last_line()]
        if self._refusal:
            error, line = self._refusal
            self._decode(b"")
            cause = str(error).partition("\n")[0]
            doubt = f"Nothing is read after line {line}: {cause}\nTry: take those lines out"
            blocks.append(self._only(StreamEvent("warning", doubt)))
        elif self._parser.in_row and self._dialect.options & OPEN_ENDED and not self._port:
            blocks.append(
                self._decode(b"\n>" + self._dialect.labels.partition(b"\0")[0] + b":0\n")
            )  # ends the row
        elif self._parser.in_row:
            blocks.append(self._only(StreamEvent("rejected", "the last row lacks some of its lines")))
        return self._sorter.sort(join(blocks), last=True) if self._sorter else join(blocks)

    def _only(self, *events: StreamEvent) -> Block:
        return Block(np.empty((0, len(self.channels))), events)

    def _decode(self, data: bytes) -> Block:
        if self._refusal:
            self._parser.feed(data, lambda *_: "known")
            if self._parser.lines > self._refusal[1] + _FOOTER_LINES:
                raise self._refusal[0]
            return self._only()
        blocks = [self._parse(data)]
        while self._moved and self._headers and isinstance(self._parser, TextParser):
            self._moved, self._kinds, self._cells = False, self._headers.kinds, self._headers.cells
            self._parser.set_columns(self._kinds)
            blocks.append(self._parse(b""))
        return join(blocks) if blocks[1:] else blocks[0]

    def _parse(self, data: bytes) -> Block:
        self._heard = []
        samples, faults, rejected, damaged = self._parser.feed(data, self._listen)
        if self._parser.hex_column is not None:
            raise hex_error(self._source, self._parser.hex_column)
        self._run_start -= len(samples)
        if self._cells:
            samples = samples.take(self._cells, axis=1)
        for message, row in self._parser.notes if isinstance(self._parser, JsonParser) else ():
            self._note(message, row)
        events = [self._describe(*fault) for fault in faults]
        rejected -= sum(event.kind == "rejected" for event in events)
        damaged -= sum(event.kind == "damaged" for event in events)
        if rejected or damaged:
            row, lines = events[-1].row, f"from line {faults[-1][2] + 1} to {self._parser.lines}"
            if rejected:
                events.append(
                    StreamEvent("rejected", f"{rejected} more lines {lines} are not rows", row, rejected)
                )
            if damaged:
                events.append(
                    StreamEvent("damaged", f"{damaged} more rows {lines} are damaged", row, damaged)
                )
        for cell in self._dates:
            events += self._read_dates(samples, cell)
        if self._stamp:
            samples = self._stamp.add_to(samples)
        return Block(samples, tuple(sorted(events + self._heard, key=lambda event: event.row)))

    def _listen(self, line: bytes, number: int, row: int) -> Literal["unknown", "known", "stop"]:
        """Looks at a line that is not just a row."""
        try:
            heard = self._headers.hear(line, number) if self._headers else "text"
            for message in self._labels.hear(line, number) if self._labels else ():
                self._note(message, row)
        except InputError as error:
            self._refusal = error, number
            return "stop"
        # Without a clock, only the rig's header or boot text shows that it has started again.
        again = heard == "moved" or (heard == "same" and self._port)
        if not self._clocked and row > self._run_start and (again or _RESET.search(line)):
            self._heard.append(StreamEvent("restart", f"the rig started again: {quote(line)}", row))
            self._run_start = row
        if heard == "late":
            self._note(
                f"The names in line {number} come too late, so the channels go by number: {quote(line)}.", row
            )
        if heard == "moved" and self._headers:
            added = printable(", ".join(self._headers.added)[:200])
            left_out = f" Its new columns are left out: {added}." if added else ""
            self._note(
                f"Line {number} has another header, and the columns are followed by name.{left_out}", row
            )
            self._moved = True
            return "stop"
        return "unknown" if heard == "text" else "known"

    def _note(self, message: str, row: int) -> None:
        self._notes += 1
        if self._notes <= _MOST_NOTES:
            self._heard.append(note(message + " No more are listed." * (self._notes == _MOST_NOTES), row))

    def _last_line(self) -> Block:
        """Decodes a last line that has no line end."""
        tail = self._parser.tail
        if not tail.strip(b" \t\x1a\0"):  # DOS ends a file with Ctrl-Z
            return self._only()
        # Editors leave the last line end off a file, so there only lost digits show a cut.
        ending = re.search(rb"[.,](\d*(?:[eE][-+]?\d*)?)$", tail.rsplit(self._dialect.separator.encode())[-1])
        if (
            self._port
            or self._dialect.labels
            or len(ending[1] if ending else b"") < (0 if self._cells else self._dialect.last_decimals)
        ):
            message = f"line {self._parser.lines + 1} is cut off: {quote(tail)}"
            return self._only(StreamEvent("rejected", message))
        return self._decode(b"\n")

    def _describe(self, kind: str, detail: int, line: int, row: int, text: bytes) -> StreamEvent:
        if kind in ("text", "long"):
            problem = "is not a row of numbers" if kind == "text" else f"is longer than {MAX_LINE} bytes"
            return StreamEvent("rejected", f"line {line} {problem}: {quote(text)}", row)
        if kind == "width" and self._dialect.keys:
            problem = "is not valid JSON"
        elif kind == "width":
            problem = f"has {detail} field{'s' * (detail != 1)} instead of {len(self._kinds)}"
        else:
            cell = len(self._kinds[:detail].replace(IGNORED, ""))
            channel = self.channels[self._cells.index(cell) if self._cells else cell]
            problem = f"has no {'number' if kind == 'word' else 'finite value'} for channel {channel}"
            if kind == "unfinished":
                problem = f"follows a row that {problem}"
        return StreamEvent("damaged", f"line {line} {problem}: {quote(text)}", row)

    def _read_dates(self, samples: NDArray[np.float64], cell: int) -> list[StreamEvent]:
        assert isinstance(self._parser, TextParser)
        parsed, column = self._parser.parsed, self._dates[cell]
        events: list[StreamEvent] = []
        for row, span in enumerate(samples[:, cell].tolist()):
            if span != span:
                continue
            offset, length = divmod(int(span), MAX_LINE + 1)
            text = decode(parsed[offset : offset + length])
            seconds = column.seconds(text)
            samples[row, cell] = np.nan if seconds is None else seconds
            if seconds is None and len(events) < _MOST_DATE_EVENTS:
                line = (
                    self._parser.lines
                    + 1
                    - len(parsed[offset : len(parsed) - len(self._parser.tail)].splitlines())
                )
                events.append(StreamEvent("damaged", f"line {line} has no valid date: {quote(text)}", row))
        return events
