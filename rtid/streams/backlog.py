"""Reads a live source in a thread of its own, and holds its blocks for a consumer that may be slow."""

import threading
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from rtid import limits
from rtid.streams.blocks import join
from rtid.streams.source import Block, Source

GATHER = 0.03  # seconds of small blocks that are joined into one
GATHER_BYTES = 1 << 18
WAIT = 0.05
_EVENT_BYTES = 256


class Skipped(NamedTuple):
    blocks: int
    rows: int


def _size(block: Block) -> int:
    return block.samples.nbytes + _EVENT_BYTES * len(block.events)


class Backlog:
    """`keep` sees every block at once. The consumer may miss some, and is then told how many.

    Once too much is waiting, all of it is dropped, which leaves the consumer long unbroken stretches.
    With `lossless`, reading waits instead.
    """

    def __init__(self, source: Source, keep: Callable[[Block], None], *, lossless: bool) -> None:
        self._source, self._keep, self._lossless = source, keep, lossless
        self._waiting: deque[tuple[float, Block]] = deque()
        self._bytes = 0
        self._skipped = Skipped(0, 0)
        self._changed = threading.Condition()
        self._stopping = False
        self._ended = False
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._run, name="rtid intake", daemon=True)
        self._thread.start()

    @property
    def behind(self) -> float:
        """How many seconds the oldest block has waited."""
        with self._changed:
            return time.monotonic() - self._waiting[0][0] if self._waiting else 0.0

    @property
    def listening(self) -> bool:
        """Whether a new row would be read at once, so that a silence is the source's."""
        with self._changed:
            return not (self._ended or (self._lossless and self._waiting))

    @property
    def finished(self) -> bool:
        with self._changed:
            return self._ended and not (self._waiting or self._skipped.blocks or self._error)

    def take(self) -> Block | Skipped | None:
        """None after a short wait for nothing. The source's error comes after its last block."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._ended, WAIT)
            if self._skipped.blocks:
                skipped, self._skipped = self._skipped, Skipped(0, 0)
                return skipped
            if self._waiting:
                _, block = self._waiting.popleft()
                self._bytes -= _size(block)
                self._changed.notify_all()
                return block
            if error := self._error:
                self._error = None
                raise error
            return None

    def stop(self) -> None:
        """Takes what has arrived by now, and reads no more."""
        with self._changed:
            self._stopping = True
            self._changed.notify_all()
        self._thread.join(2.0)
        with self._changed:
            self._ended = True  # also if the source is stuck in a read

    def drop(self) -> None:
        with self._changed:
            rows = sum(len(block.samples) for _, block in self._waiting)
            self._skipped = Skipped(self._skipped.blocks + len(self._waiting), self._skipped.rows + rows)
            self._waiting.clear()
            self._bytes = 0

    def _run(self) -> None:
        failure = None
        try:
            self._gather()
        except Exception as error:
            failure = error
        with self._changed:
            self._ended, self._error = True, failure
            self._changed.notify_all()

    def _gather(self) -> None:
        gathered: list[Block] = []
        size, passed_on, last = 0, 0.0, False
        try:
            while not last:
                last = self._stopping
                if (block := self._source.read()) is None:
                    return
                if added := _size(block):
                    gathered.append(block)
                    size += added
                if gathered and (size >= GATHER_BYTES or time.monotonic() - passed_on >= GATHER):
                    whole, gathered, size, passed_on = join(gathered), [], 0, time.monotonic()
                    self._put(whole)
        finally:
            if gathered:
                self._put(join(gathered))

    def _put(self, block: Block) -> None:
        if self._ended:
            return
        self._keep(block)
        with self._changed:
            if self._lossless:
                self._changed.wait_for(lambda: self._bytes < limits.BACKLOG_BYTES or self._stopping)
            elif self._bytes >= limits.BACKLOG_BYTES or self.behind > limits.BACKLOG_SECONDS:
                self.drop()
            self._waiting.append((time.monotonic(), block))
            self._bytes += _size(block)
            self._changed.notify_all()
