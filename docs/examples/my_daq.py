"""A DAQ of your own, as a source. Replace `Driver` with the vendor's library.

rtid identify python:docs/examples/my_daq.py:MyDaq --model axis --duration 5
"""

import time

import numpy as np

from rtid.streams import Block, Layout, StreamEvent

RATE = 1000.0


class MyDaq:
    name = "my DAQ"

    def open(self):
        self.driver = Driver()
        return Layout(channels=("q", "tau"), units={"q": "rad"}, rate=RATE, live=True)

    def read(self):
        """Returns within about 0.1 s, with no rows if need be. None would end the run."""
        rows, lost = self.driver.fetch(100)
        events = (StreamEvent("gap", "The DAQ's buffer overflowed.", row=0, count=lost),) if lost else ()
        return Block(rows, events)

    def close(self):
        self.driver.stop()


class Driver:
    """Stands in for the hardware: an inertia of 2 with viscous friction of 0.5, moved by three sines."""

    def __init__(self):
        self.fetched = 0

    def fetch(self, count):
        time.sleep(count / RATE)
        t = (self.fetched + np.arange(count))[:, None] / RATE
        self.fetched += count
        w = 2 * np.pi * np.array([0.5, 1.3, 2.9])
        angle, torque = np.sin(w * t) / w, -2.0 * w * np.sin(w * t) + 0.5 * np.cos(w * t)
        return np.column_stack([angle.sum(axis=1), torque.sum(axis=1)]), 0

    def stop(self):
        pass
