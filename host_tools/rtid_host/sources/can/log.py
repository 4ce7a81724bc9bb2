"""A log of CAN frames. It is read twice, in pieces: for its messages and buses, and then for its rows."""

import re
import warnings
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rtid.errors import InputError
from rtid.streams.quoting import printable
from rtid.streams.source import Block, Layout, StreamEvent
from rtid_host.sources.can.blf import CheckedBlf
from rtid_host.sources.can.dbc import Dbc, library, require_dbc
from rtid_host.sources.can.rows import Census, FrameRows
from rtid_host.sources.can.text_log import LogLines
from rtid_host.sources.files.delimited import open_binary
from rtid_host.sources.files.packed import CutShort

_DISORDER = 0.25  # seconds by which a logger may write frames out of order
_START_BYTES = 4096
# Shares of the frames. Stamps that are steps often fall, or seldom pass all those before them.
_MANY_FALLS, _FEW_PEAKS = 0.25, 0.02
_ID = rb"(?:[0-9A-F]{3}|[0-9A-F]{8})"

# By python-can's reader: the log's name, and what its start looks like. Their suffixes name other files too.
_KINDS = {
    "BLFReader": ("BLF", rb"\ALOGG.\0\0\0"),
    "ASCReader": ("ASC", rb"^base +(?:hex|dec)\b|^ *\d+\.\d+ +\d+ +[0-9A-Fa-f]+x? +[RT]x +d +\d"),
    "CanutilsLogReader": (
        "candump",
        rb"^ *\(\d+\.\d+\) +\S+ +(?:[RT]X \S \S +)?" + _ID + rb"(?:#| +\[\d+\])",
    ),
    "TRCReader": ("TRC", rb"^;\$FILEVERSION=|\A;##########.*^;.*Message Number"),
    "CSVReader": ("python-can CSV", rb"\Atimestamp,arbitration_id,extended,remote,error,dlc,data"),
}
_UNSTAMPED = rb"\A *[a-z]*can\d+ +" + _ID + rb" +\[\d+\]"


def as_can_log(path: Path, dbc: str | None) -> "CanLog | None":
    with open_binary(path) as file:
        start = file.read(_START_BYTES)
    start = start.removeprefix(b"\xef\xbb\xbf")
    for kind, (_, pattern) in _KINDS.items():
        if re.search(pattern, start, re.MULTILINE | re.DOTALL):
            return CanLog(path, kind, dbc)
    if re.match(_UNSTAMPED, start):
        raise InputError(
            f"{printable(str(path))} is a CAN log of candump without timestamps.\n"
            "Try: record with candump -l, and read that with --dbc FILE.dbc"
        )
    if dbc and start.startswith((b"MDF     ", b"UnFinMF ")):
        raise InputError(
            f"{printable(str(path))} is an MDF file, and --dbc does not decode the frames in those.\n"
            "Try: python -m can.logconvert FILE.mf4 FILE.blf; or no --dbc, if it holds decoded signals"
        )
    return None


class CanLog:
    def __init__(self, path: Path, kind: str, dbc: str | None) -> None:
        self.name, self.form = printable(str(path)), f"CAN log ({_KINDS[kind][0]})"
        self._path, self._kind = path, kind
        self._dbc = require_dbc(self.name, f"a {self.form}", dbc)
        self._blocks: Generator[Block, None, None] | None = None
        self._lines: LogLines | None = None
        self._events: list[StreamEvent] = []

    def open(self) -> Layout:
        self._can = library("can", self.name)
        census = Census(self.name, Dbc(self._dbc))
        falls, peaks, last, peak = 0, 0, -1.0, -1.0
        with self._reading():
            for frame in self._frames():
                if census.add(frame):
                    falls, last = falls + (frame.timestamp < last), frame.timestamp
                    peaks, peak = peaks + (last > peak), max(peak, last)
        if not census.frames:
            first = f": {self._events[0].message.partition('. Try')[0]}" if self._events else ""
            raise InputError(
                f"{self.name} holds no CAN frame that can be read{first}.\n"
                "Try: export it again as BLF, or as ASC with numbers for the ids"
            )
        if not census.known:
            raise census.nothing_known()
        rows = FrameRows(census, _DISORDER)
        events = [*rows.notes, *census.news(final=True), *self._events]
        # Some programs write "timestamps relative" above times since the start, so the stamps decide.
        aimless = falls >= _MANY_FALLS * census.known or peaks < _FEW_PEAKS * census.known
        steps = bool(self._lines and self._lines.may_hold_steps and aimless)
        if steps:
            events.append(
                StreamEvent("note", "Each stamp is the time since the line before, so they are summed.")
            )
        self._blocks = self._read(Census(self.name, census.dbc), rows, events, steps)
        return rows.layout(live=False, rows=census.known)

    def _read(
        self, census: Census, rows: FrameRows, events: list[StreamEvent], steps: bool
    ) -> Generator[Block, None, None]:
        for frame in self._frames():
            if message := census.add(frame):
                if steps and self._lines:
                    frame.timestamp = self._lines.stamp_sum
                rows.add(frame, message)
            while rows.full:
                yield rows.take(events)
                events = []
        rows.flush()
        while rows.ready:
            yield rows.take(events)
            events = []

    def _frames(self) -> Iterator[Any]:
        """At its end, `_events` says what could not be read."""
        with open_binary(self._path) as file:
            if self._kind == "BLFReader":
                blf = CheckedBlf(self.name, file)
                for frame in self._can.BLFReader(blf):
                    frame.channel += 1  # python-can counts from 0, and the file from 1
                    yield frame
                self._events = [self._cut_off()] * blf.flawed
            else:
                self._lines = LogLines(self._can, self._kind, file)
                cut = []
                try:
                    for frame in self._lines.frames():
                        if self._kind == "ASCReader" and frame.channel is not None:
                            frame.channel += 1
                        yield frame
                except CutShort:
                    cut = [self._cut_off()]
                self._events = self._lines.events() + cut

    def _cut_off(self) -> StreamEvent:
        return StreamEvent(
            "warning",
            f"{self.name} is cut off or damaged, and only the frames before that are read. "
            "Try: stop the logger before copying its file",
        )

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings(action="ignore"):
                yield
        except InputError:
            raise
        except Exception as error:  # the libraries report a damaged file with almost any type
            cause = printable(str(error)[:200]) or type(error).__name__
            raise InputError(
                f"{self.name} is a damaged {self.form} ({cause}).\nTry: export it again from the logger"
            ) from error

    def read(self) -> Block | None:
        with self._reading():
            return next(self._blocks, None) if self._blocks else None

    def close(self) -> None:
        if self._blocks:
            self._blocks.close()
