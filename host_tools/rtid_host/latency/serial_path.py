"""A virtual serial port with rtid's own reader at its far end."""

import threading
import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from rtid.streams.serial_port import SerialSource
from rtid_host.plants import text
from rtid_host.plants.ports import open_port

Learn = Callable[[NDArray[np.float64]], object]

PATIENCE = 30.0


class Loop:
    def __init__(self, channels: int) -> None:
        self._port = open_port()
        self._source = SerialSource(self._port.name)
        opened = threading.Event()
        greeter = threading.Thread(target=self._greet, args=(channels, opened), daemon=True)
        greeter.start()
        try:
            self._source.open()
        finally:
            opened.set()
            greeter.join()
        while (block := self._source.read()) is not None and len(block.samples):
            pass

    def _greet(self, channels: int, opened: threading.Event) -> None:
        """The reader needs some rows to learn their form."""
        while not opened.wait(0.02):
            if self._port.has_reader():
                self._write(text.lines(np.full((10, channels), 0.5)))

    def _write(self, data: bytes) -> None:
        left = memoryview(data)
        while left:
            left = left[self._port.write(bytes(left[: 1 << 16]), 0.1) :]

    def _take(self, rows: int, learn: Learn) -> None:
        deadline = time.monotonic() + PATIENCE
        while rows > 0:
            if (block := self._source.read()) is None or time.monotonic() > deadline:
                raise OSError("the virtual serial port stopped delivering rows")
            if len(block.samples):
                learn(block.samples)
                rows -= len(block.samples)

    def pump(self, lines: bytes, rows: int, learn: Learn) -> None:
        """Sends the lines as fast as they are taken, and returns once all are learned."""
        writer = threading.Thread(target=self._write, args=(lines,), daemon=True)
        writer.start()
        self._take(rows, learn)
        writer.join()

    def round_trip(self, line: bytes, learn: Learn) -> int:
        """Nanoseconds from writing one line to having learned it."""
        start = time.perf_counter_ns()
        self._write(line)
        self._take(1, learn)
        return time.perf_counter_ns() - start

    def close(self) -> None:
        self._source.close()
        self._port.close()
