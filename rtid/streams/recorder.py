"""Writes a recording, so that it is whole up to its last block however the process ends."""

import errno
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from mcap.writer import CompressionType, IndexType, Writer

from rtid.errors import InputError
from rtid.streams import recording
from rtid.streams.source import Block, Layout


def already_exists(path: Path) -> InputError:
    return InputError(f"{path} exists, and a recording is not overwritten.\nTry: another name, or --force")


class Recorder:
    """Any thread may write. If the disk refuses, `failure` says why and nothing more is written."""

    def __init__(self, path: Path, setup: recording.Setup, model: bytes | None, *, force: bool) -> None:
        self.path = path
        self.rows = 0
        self.failure: OSError | None = None
        self._lock = threading.Lock()
        self._closed = False
        try:
            self._file = path.open("wb" if force else "xb")
        except FileExistsError:
            raise already_exists(path) from None
        # The library keeps an index entry in memory for each chunk, so a run without end takes no chunks.
        self._writer = Writer(
            self._file, compression=CompressionType.NONE, index_types=IndexType.NONE, use_chunking=False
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

    def begin(self, name: str, layout: Layout) -> None:
        origin = recording.Origin(
            name, layout.channels, dict(layout.units), layout.rate, layout.rate_is_final, dict(layout.sparse)
        )
        self._add(recording.SOURCE, msgspec.json.encode(origin))

    def block(self, block: Block) -> None:
        if block.events:
            self._add(recording.EVENTS, msgspec.json.encode(block.events))
        if self._add(recording.SAMPLES, recording.pack(block.samples)):
            self.rows += len(block.samples)

    def step(self, step: recording.Step) -> None:
        self._add(recording.STEPS, msgspec.json.encode(step))

    def end(self, fingerprint: str | None) -> None:
        self._add(recording.RESULT, msgspec.json.encode(recording.Ending(fingerprint)))

    def close(self) -> None:
        with self._writing():
            if not (self.failure or self._closed):
                self._writer.finish()  # type: ignore[no-untyped-call]
                self._file.flush()
                self._sync()
            self._closed = True
        with suppress(OSError):  # it could only repeat the failure
            self._file.close()

    def _sync(self) -> None:
        try:
            os.fsync(self._file.fileno())
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # not every file system can
                raise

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
                self.failure = OSError(
                    f"Cannot write {self.path}: {error.strerror or error}. "
                    f"The recording holds the first {self.rows:,} rows.\n"
                    "Try: free some space, or --record on another disk"
                )
