"""A rig's end of a serial port, for tests and benchmarks that send bytes of their own."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import numpy as np

from rtid.streams.playback import Playback
from rtid_host.plants.ports import open_port
from rtid_host.plants.text import lines

PATIENCE = 60


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return found


class Wire:
    def __init__(self):
        self._port = open_port()
        self.name, self.close = self._port.name, self._port.close

    def await_reader(self):
        wait_for(self._port.has_reader)
        time.sleep(0.3)  # a reader empties its buffer just after opening the port

    def send(self, data):
        """Returns whether the reader is still there."""
        while data and self._port.has_reader():
            data = data[self._port.write(data, 0.05) :]
        return not data

    def drain(self):
        for _ in range(3):
            time.sleep(0.05)
            wait_for(lambda: not (self._port.has_reader() and self._port.unread()))

    def stream(self, header, rows_at, rate, seconds):
        """Sends in real time. Yields the time and the count of rows after each write."""
        self.await_reader()
        self.send(header)
        began, sent = time.monotonic(), 0
        while sent < rate * seconds:
            due = min(int((time.monotonic() - began) * rate) + 1, int(rate * seconds))
            if not self.send(lines(rows_at(np.arange(sent, due)))):
                return
            sent = due
            yield time.monotonic(), sent
            time.sleep(0.005)


@contextmanager
def sending(data):
    """Yields a port that sends `data` to its reader, and is then unplugged."""
    wire = Wire()

    def run():
        with closing(wire):
            wire.await_reader()
            wire.send(data)
            wire.drain()

    with ThreadPoolExecutor(1) as pool:
        sent = pool.submit(run)
        yield wire.name
        sent.result()


def recorded_rows(path):
    playback = Playback(path)
    (part,) = playback.parts
    nothing = np.empty((0, len(part.origin.channels)))
    return np.concatenate([nothing, *(block.samples for block in playback.blocks(part))])


def swinging(rate, spare=0):
    """The header and the rows of an axis with an inertia of 2, by row number."""

    def rows_at(numbers):
        t = numbers[:, None] / rate
        w = 2 * np.pi * np.array([0.5, 1.3, 2.9])
        angle = (np.sin(w * t) / w).sum(axis=1)
        torque = (0.5 * np.cos(w * t) - 2 * w * np.sin(w * t)).sum(axis=1)
        return np.column_stack([t, angle, torque, np.cos(t * np.arange(1, spare + 1))]).round(6)

    return ",".join(["t", "q", "tau", *(f"spare{n}" for n in range(spare))]).encode() + b"\n", rows_at
