"""A source of text or of frames, whatever carries the bytes."""

import time
from abc import ABC, abstractmethod

from rtid.errors import InputError
from rtid.streams.frames import FrameDecoder
from rtid.streams.quoting import quote
from rtid.streams.source import Block, Layout
from rtid.streams.text.decoder import TextDecoder
from rtid.streams.text.dialect import IGNORED, NUMBER, SPARSE, Dialect
from rtid.streams.text.encoding import Transcoder
from rtid.streams.text.head import MOST_HELD, TextHead
from rtid.streams.text.tags import TagWatch, mixed_rows

_GUESS_INTERVAL = 0.25
_LOOK_AHEAD = 2.0  # seconds of rows in which a repeated header or a slower signal may come


def is_garbled(data: bytes | bytearray) -> bool:
    unreadable = sum(byte > 126 or (byte < 32 and byte not in b"\t\r\n") for byte in data)
    return 5 * unreadable > len(data)


def _convincing(dialect: Dialect, waited: float) -> bool:
    """Whether a slow stream has shown enough. Boot messages hold numbers too, but few and among words."""
    numbers = dialect.kinds.count(NUMBER) + dialect.kinds.count(SPARSE)
    if numbers > max(1, dialect.kinds.count(IGNORED)):
        return dialect.rows >= (10 if waited < 2 else 3)
    return dialect.rows >= 20 and waited >= 2


class ByteSource(ABC):
    name: str
    _port = False  # the stream may start and end in mid-line, and bytes may be garbled
    _live = False
    _size: int | None = None  # in bytes
    _one_table = False  # it is known that no rows belong to other signals

    @abstractmethod
    def _connect(self) -> None: ...

    @abstractmethod
    def _receive(self) -> bytes | None:
        """The bytes that have come, none after a short wait, or None at the end."""

    @abstractmethod
    def close(self) -> None: ...

    def _check_progress(self, held: bytearray, waited: float, arriving: bool) -> None:  # noqa: B027
        """Raises if waiting longer for a table is pointless. `waited` counts from the first byte."""

    def _no_table(self, held: bytearray) -> InputError:
        lines = bytes(held[:4096]).strip().splitlines()
        if not lines:
            return InputError(f"{self.name} is empty.\nTry: a source with one row of numbers for each sample")
        if is_garbled(held[:4096]):
            return InputError(f"{self.name} is not text.\nTry: export the data as CSV")
        return InputError(
            f"{self.name} has no rows of numbers. It starts with {', then '.join(map(quote, lines[:2]))}.\n"
            "Try: one row for each sample, with plain numbers between commas, semicolons, tabs or spaces"
        )

    def open(self) -> Layout:
        self._transcoder = None if self._port else Transcoder()
        self._watch = None if self._one_table else TagWatch()
        self._ended = False
        self._received = 0
        self._connect()
        try:
            self._decoder = self._find_decoder()
            first = self._decoder.start()
        except BaseException:
            self.close()
            raise
        self._first: Block | None = first
        self._finished = False
        rows = round(len(first.samples) * self._size / self._received) if self._size else None
        sparse = self._decoder.sparse if isinstance(self._decoder, TextDecoder) else {}
        return Layout(self._decoder.channels, self._decoder.units, live=self._live, rows=rows, sparse=sparse)

    @property
    def form(self) -> str:
        return self._decoder.form

    @property
    def received(self) -> int:
        """In bytes."""
        return self._received

    def read(self) -> Block | None:
        if self._first is not None:
            first, self._first = self._first, None
            return first
        if not self._ended:
            return self._decoder.feed(self._transcode(self._next_bytes()))
        if self._finished:
            return None
        self._finished = True
        return self._decoder.finish()

    def _next_bytes(self) -> bytes:
        data = self._receive()
        self._ended = data is None
        self._received += len(data or b"")
        return data or b""

    def _transcode(self, data: bytes) -> bytes:
        data = self._transcoder.convert(data, final=self._ended) if self._transcoder else data
        if self._watch and self._watch.add(data, final=self._ended):
            raise mixed_rows(self.name, self._watch.example)
        return data

    def _find_decoder(self) -> TextDecoder | FrameDecoder:
        head, frames = TextHead(self.name, port=self._port, live=self._live), FrameDecoder(self.name)
        started = guessed = heard = time.monotonic()
        convinced: float | None = None
        while True:
            data = self._next_bytes()
            now = time.monotonic()
            heard = now if data else heard
            if len(head.held) == 0:
                started = guessed = now
            if frames.detect(data, last=self._ended or self._received >= MOST_HELD):
                self._transcoder = self._watch = None
                return frames
            if frames.heard:
                self._check_progress(bytearray(data) or head.held, 0.0, arriving=False)
                continue
            dialect = head.add(self._transcode(data))
            if dialect is None and (self._ended or head.full):
                dialect = head.guess(ended=self._ended)
                if dialect is None or (self._port and dialect.rows < 20 and is_garbled(head.held[-4096:])):
                    raise self._no_table(head.held)
            if dialect is None and self._live and now - guessed >= _GUESS_INTERVAL:
                guessed = now
                guess = head.guess(ended=False)
                if guess and _convincing(guess, now - started):
                    convinced = convinced or now
                    patient = now - convinced < _LOOK_AHEAD and now - heard < _GUESS_INTERVAL
                    dialect = None if patient and (guess.wants_header or guess.wants_rows) else guess
            if dialect:
                return TextDecoder(self.name, dialect, bytes(head.held), port=self._port)
            if convinced is None:
                self._check_progress(head.held, now - started, arriving=bool(data))
