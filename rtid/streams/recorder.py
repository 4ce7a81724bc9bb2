"""Writes a recording, so that it is whole up to its last block however the process ends."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Self

import msgspec
from mcap.writer import CompressionType, IndexType, Writer

from rtid import atomic, locks
from rtid.errors import InputError
from rtid.streams import recording
from rtid.streams.source import Block, Layout


class _Place:
    """The locked file of a recording. It waits beside its place, so that a false start costs nothing."""

    def __init__(self, path: Path, force: bool) -> None:
        self._path, self._target = path, Path(os.path.realpath(path))
        self.in_place = atomic.is_stream(path)
        self.waiting = None if self.in_place else locks.waiting_name(self._target)
        self.file = self._locked(self.waiting) if self.waiting else atomic.open_stream(path)
        self.replaces = not self.in_place and self._target.exists() and self._target.stat().st_size > 0
        self._written = 0
        if not self.waiting:
            return
        if locks.is_locked(self._target):
            self.leave()
            raise self._taken()
        if self.replaces and not force:
            self.leave()
            raise InputError(
                f"{path} exists, and a recording replaces no file.\nTry: another name, or --force"
            )
        self.file.truncate(0)  # a killed run may have left it

    def _locked(self, name: Path) -> BinaryIO:
        flags = os.O_WRONLY | os.O_CREAT | getattr(os, "O_BINARY", 0) | getattr(os, "O_NOFOLLOW", 0)
        file = os.fdopen(os.open(name, flags, 0o666), "ab")
        # Between the opening and the lock, its earlier owner may have renamed it.
        if (
            locks.lock(file.fileno())
            and name.exists()
            and os.path.samestat(name.stat(), os.fstat(file.fileno()))
        ):
            return file
        file.close()
        raise self._taken()

    def _taken(self) -> InputError:
        return InputError(
            f"Cannot write {self._path}: {atomic.BEING_RECORDED}.\nTry: --record with another file name"
        )

    def write(self, data: bytes) -> None:
        self._written += self.file.write(data)

    def tell(self) -> int:
        return self._written  # which a pipe could not say

    def flush(self) -> None:
        self.file.flush()

    def take(self) -> None:
        if not self.waiting:
            return
        if sys.platform == "win32":  # which renames no open file
            self.file.close()
        atomic.move_over(self.waiting, self._target)
        self.waiting = None
        if self.file.closed:
            self.file = self._locked(self._target)

    def leave(self) -> None:
        with suppress(OSError):  # it could only repeat a failure
            try:
                if self.waiting and sys.platform != "win32":  # while the lock shows it to be ours
                    self.waiting.unlink()
            finally:
                self.file.close()
        if self.waiting and sys.platform == "win32":  # which removes no open file
            with suppress(OSError):
                self.waiting.unlink()
        self.waiting = None


class Recorder:
    """Any thread may write. If the disk refuses, `failure` says why and nothing more is written.

    It holds its path until its context is left. An older file there goes at the first rows of a live
    source. Stored rows can be read again, so they replace it only at `keep`.
    """

    def __init__(self, path: Path, setup: recording.Setup, model: bytes | None, *, force: bool) -> None:
        self.path = path
        self.rows = 0
        self.blocks = 0  # of the latest source
        self.failure: OSError | None = None
        self._lock = threading.Lock()
        self._closed = self._live = False
        self._place = _Place(path, force)
        # The library keeps an index entry in memory for each chunk, so a run without end takes no chunks.
        self._writer = Writer(
            self._place,  # type: ignore[arg-type]
            compression=CompressionType.NONE,
            index_types=IndexType.NONE,
            use_chunking=False,
        )
        with self._writing():
            self._writer.start()
            self._writer.add_metadata(recording.FORMAT, {"version": str(recording.VERSION)})
            self._channels = {
                topic: self._writer.register_channel(
                    topic, recording.SAMPLE_ENCODING if topic == recording.SAMPLES else "json", schema_id=0
                )
                for topic in recording.TOPICS
            }
        self._add(recording.SETTINGS, msgspec.json.encode(setup))
        if model:
            self._add(recording.MODEL, model)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed = True
            self._place.leave()

    def begin(self, name: str, layout: Layout) -> None:
        origin = recording.Origin(
            name, layout.channels, dict(layout.units), layout.rate, layout.rate_is_final, dict(layout.sparse)
        )
        self._add(recording.SOURCE, msgspec.json.encode(origin))
        self._live, self.blocks = layout.live, 0
        if not self._place.replaces:
            self.keep()

    def block(self, block: Block) -> None:
        if block.events:
            self._add(recording.EVENTS, msgspec.json.encode(block.events))
        if self._add(recording.SAMPLES, recording.pack(block.samples)):
            self.rows += len(block.samples)
            self.blocks += 1
            if self._live:
                self.keep()

    def step(self, step: recording.Step) -> None:
        self._add(recording.STEPS, msgspec.json.encode(step))

    def end(self, fingerprint: str | None) -> None:
        self._add(recording.RESULT, msgspec.json.encode(recording.Ending(fingerprint)))

    def keep(self) -> None:
        """Puts the file in its place, unless it has no rows to show for an older one."""
        with self._writing():
            if not self.failure and (self.rows or not self._place.replaces):
                self._place.take()

    def close(self) -> None:
        with self._writing():
            if not (self.failure or self._closed):
                self._writer.finish()  # type: ignore[no-untyped-call]
                self._place.flush()
                if not self._place.in_place:
                    atomic.sync(self._place.file)
            self._closed = True

    def _add(self, topic: str, data: bytes) -> bool:
        with self._writing():
            if not (self.failure or self._closed):
                now = time.time_ns()
                self._writer.add_message(self._channels[topic], now, data, now)
                self._writer.flush()  # type: ignore[no-untyped-call]
                return True
        return False

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except OSError as error:
                state = f"The recording holds the first {self.rows:,} rows."
                if self._place.waiting:
                    self.rows, state = 0, "It was not written."
                self.failure = OSError(
                    f"Cannot write {self.path}: {error.strerror or error}. {state}\n"
                    "Try: free some space, or --record on another disk"
                )
