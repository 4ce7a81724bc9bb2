"""Reads a source to its end, as the pipeline does."""

from dataclasses import dataclass

import numpy as np

from rtid.streams.source import Layout


@dataclass
class Reading:
    layout: Layout
    samples: np.ndarray
    events: list

    def count(self, kind):
        return sum(event.count for event in self.events if event.kind == kind)

    @property
    def messages(self):
        return "\n".join(event.message for event in self.events)


def drain(source, layout):
    try:
        blocks = list(iter(source.read, None))
    finally:
        source.close()
    samples = np.concatenate([block.samples for block in blocks])
    return Reading(layout, samples, [event for block in blocks for event in block.events])


def read_all(source):
    return drain(source, source.open())
