"""Serves a plant in real time on a virtual serial port."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from rtid_host.plants.plant import Plant, blocks
from rtid_host.plants.ports import Port, open_port
from rtid_host.plants.wire import Wire, WireSettings

TICK = 0.01
BOOT_TIME = 0.25  # a reader empties its buffer just after opening the port
PATIENCE = 1.0
CLEAN = WireSettings()


class Server:
    """The plant runs only while a reader takes its rows, so it drops none. `notify` hears why it waits."""

    def __init__(
        self,
        plant: Plant,
        port: Port,
        stop: threading.Event,
        notify: Callable[[str], None],
        wire: WireSettings = CLEAN,
    ) -> None:
        self._wire = Wire(plant, wire)
        self._burst = wire.burst or max(1, round(plant.rate * TICK))
        self._plant, self._port, self._stop, self._notify = plant, port, stop, notify
        self._connected = False
        self._due = 0.0  # when the next block should be sent

    def run(self, duration: float | None = None) -> int:
        """Serves `duration` seconds of rows, or until stopped. Returns the number of rows sent."""
        rate, sent, late = self._plant.rate, 0, False
        for block in blocks(self._plant, duration, self._burst):
            if not self._deliver(self._wire.encode(block)):
                break
            sent += len(block)
            self._due += len(block) / rate
            spare = self._due - time.monotonic()
            if spare < -PATIENCE and not late:
                late = True
                self._notify("The simulation is running behind real time. No row is dropped.")
            self._stop.wait(max(spare, 0))
        self._write(self._wire.end())
        self._drain()
        return sent

    def _deliver(self, rows: bytes) -> bool:
        while not self._stop.is_set():
            if (self._connected or self._connect()) and self._write(rows):
                return True
            if self._connected and not self._stop.is_set():
                self._notify(f"The reader closed {self._port.name}. Waiting for the next one.")
            self._connected = False
        return False

    def _connect(self) -> bool:
        while not self._port.has_reader():
            if self._stop.wait(TICK):
                return False
        self._stop.wait(BOOT_TIME)
        self._connected = self._write(self._wire.header)
        self._due = time.monotonic()
        return self._connected

    def _write(self, data: bytes) -> bool:
        started, stalled = time.monotonic(), False
        while data:
            if self._stop.is_set() or not self._port.has_reader():
                return False
            data = data[self._port.write(data, 5 * TICK) :]
            if data and not stalled and time.monotonic() - started > PATIENCE:
                stalled = True
                self._notify(f"The reader of {self._port.name} is not reading. The plant waits for it.")
        if stalled:
            self._due = time.monotonic()
        return True

    def _drain(self) -> None:
        """Closing a port destroys what its reader has not yet taken."""
        started, told, empty = time.monotonic(), False, 0
        # Twice in a row, because the system refills the reader's buffer a moment after it empties.
        while empty < 2 and not self._stop.wait(5 * TICK) and self._port.has_reader():
            empty = 0 if self._port.unread() else empty + 1
            if not told and time.monotonic() - started > PATIENCE:
                told = True
                self._notify(f"Waiting for the reader of {self._port.name} to take the last rows.")


def serve(
    plant: Plant,
    wire: WireSettings,
    duration: float | None,
    announce: Callable[[str], None],
    notify: Callable[[str], None],
) -> None:
    """Serves to the end. `announce` hears the port's name."""
    with closing(open_port()) as port:
        announce(port.name)
        Server(plant, port, threading.Event(), notify, wire).run(duration)


@contextmanager
def serving(plant: Plant, notify: Callable[[str], None]) -> Iterator[str]:
    """Serves in the background, and yields the port's name."""
    stop = threading.Event()
    with closing(open_port()) as port, ThreadPoolExecutor(1) as pool:
        served = pool.submit(Server(plant, port, stop, notify).run)
        try:
            yield port.name
        finally:
            stop.set()
            served.result()
