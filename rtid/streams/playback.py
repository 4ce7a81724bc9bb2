"""Reads a recording, also one that was cut off at any byte."""

import os
import struct
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

import msgspec
from mcap.exceptions import EndOfFile, McapError
from mcap.records import Channel, Footer, McapRecord, Message, Metadata
from mcap.stream_reader import StreamReader

from rtid.errors import InputError
from rtid.streams import recording
from rtid.streams.blocks import only_event
from rtid.streams.quoting import printable, quote
from rtid.streams.source import Block, Layout, StreamEvent


class _WholeReads:
    """The library would take the start of a record that is cut off for the whole of it."""

    def __init__(self, file: BinaryIO, end: int) -> None:
        self._file, self._left = file, end - file.tell()

    def read(self, count: int) -> bytes:
        if not 0 <= count <= self._left:
            raise EndOfFile
        self._left -= count
        return self._file.read(count)


@dataclass
class Part:
    """What one source gave."""

    origin: recording.Origin
    offset: int  # of the record after the origin
    rows: int = 0
    seconds: float = 0.0  # over which the rows were recorded
    steps: list[recording.Step] = field(default_factory=list)

    @property
    def layout(self) -> Layout:
        origin = self.origin
        return Layout(
            origin.channels,
            origin.units,
            origin.rate,
            rows=self.rows,
            rate_is_final=origin.rate_is_final,
            sparse=origin.sparse,
        )


class Playback:
    """Looks through the file once, since a step is written after the blocks that it concerns."""

    def __init__(self, path: Path) -> None:
        self.name = printable(str(path))
        self.setup: recording.Setup | None = None
        self.model: bytes | None = None
        self.parts: list[Part] = []
        self.ending: recording.Ending | None = None
        self.flaw: str | None = None  # why it is not whole
        self._path = path
        self._topics: dict[int, str] = {}
        try:
            with path.open("rb") as file:
                self._size = os.fstat(file.fileno()).st_size
                self._scan(file)
        except OSError as error:
            raise InputError(
                f"cannot read {self.name}: {error.strerror}.\nTry: a file from identify --record"
            ) from error

    def _scan(self, file: BinaryIO) -> None:
        versioned = finished = False
        good = began = 0
        for record in self._records(file):
            if isinstance(record, Metadata) and record.name == recording.FORMAT:
                self._check_version(record.metadata.get("version", ""))
                versioned = True
            elif isinstance(record, Channel):
                self._topics[record.id] = record.topic
            elif isinstance(record, Message):
                if not versioned:
                    break
                topic = self._topics.get(record.channel_id)
                try:
                    self._take(topic, record.data, file.tell())
                except (msgspec.DecodeError, RecursionError, UnicodeError, IndexError):
                    break
                if topic == recording.SOURCE:
                    began = record.log_time
                elif topic == recording.SAMPLES:
                    self.parts[-1].seconds = (record.log_time - began) / 1e9
            finished = isinstance(record, Footer)
            good = file.tell()
        if not versioned:
            raise InputError(f"{self.name} is not an rtid recording.\nTry: a file from identify --record")
        if self.setup is None or not self.parts:
            raise InputError(f"{self.name} ends before its first samples.\nTry: another copy of it")
        if not finished and self.ending is None:
            self.flaw = (
                f"{self.name} was not finished, or is cut off or damaged: "
                f"{good:,} of its {self._size:,} bytes are readable."
            )
        self._size = good

    def _check_version(self, version: str) -> None:
        if version != str(recording.VERSION):
            raise InputError(
                f"{self.name} is a recording of version {quote(version.encode())}, and this rtid reads "
                f"up to {recording.VERSION}.\nTry: a newer rtid"
            )

    def _take(self, topic: str | None, data: bytes, offset: int) -> None:
        match topic:
            case recording.SAMPLES:
                self.parts[-1].rows += recording.count_rows(data, len(self.parts[-1].origin.channels))
            case recording.EVENTS:
                _events(data)
            case recording.STEPS:
                self.parts[-1].steps.append(msgspec.json.decode(data, type=recording.Step))
            case recording.SOURCE:
                origin = msgspec.json.decode(data, type=recording.Origin)
                if not origin.channels:
                    raise msgspec.DecodeError("no channels")
                self.parts.append(Part(origin, offset))
            case recording.SETTINGS:
                self.setup = msgspec.json.decode(data, type=recording.Setup)
            case recording.MODEL:
                self.model = data
            case recording.RESULT:
                self.ending = msgspec.json.decode(data, type=recording.Ending)

    def _records(self, file: BinaryIO) -> Iterator[McapRecord]:
        reader = StreamReader(
            _WholeReads(file, self._size),  # type: ignore[arg-type]
            skip_magic=file.tell() > 0,
            emit_chunks=True,
        )
        try:
            yield from reader.records
        except (McapError, struct.error, ValueError):
            return

    def blocks(self, part: Part) -> Generator[Block, None, None]:
        """As they arrived. One that fails its checksum becomes a gap."""
        channels = len(part.origin.channels)
        events: tuple[StreamEvent, ...] = ()
        with self._path.open("rb") as file:
            file.seek(part.offset)
            for record in self._records(file):
                if not isinstance(record, Message):
                    continue
                topic = self._topics.get(record.channel_id)
                if topic == recording.SOURCE:
                    return
                if topic == recording.EVENTS:
                    events = _events(record.data)
                elif topic == recording.SAMPLES:
                    samples = recording.unpack(record.data, channels)
                    if samples is None or not all(0 <= event.row <= len(samples) for event in events):
                        rows = recording.count_rows(record.data, channels)
                        self.flaw = f"A block of {rows:,} rows in {self.name} is damaged, and was left out."
                        yield only_event(channels, StreamEvent("gap", self.flaw, count=rows))
                    else:
                        yield Block(samples, events)
                    events = ()


def _events(data: bytes) -> tuple[StreamEvent, ...]:
    return msgspec.json.decode(data, type=tuple[StreamEvent, ...])
