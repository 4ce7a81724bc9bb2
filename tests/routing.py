"""Feeds stored rows through the route in blocks of any size, and keeps what comes out."""

import numpy as np

from rtid.models.physical.family import Physical
from rtid.streams.source import Block, Layout, StreamEvent
from rtid_host.config.channels import select
from rtid_host.config.settings import ChannelSettings, StreamSettings
from rtid_host.run.feed import feed
from rtid_host.run.stopping import Stop


class InBlocks:
    name = "run.csv"

    def __init__(self, rows, size, events=()):
        self.blocks = []
        for at in range(0, len(rows), size):
            here = [
                StreamEvent(kind, kind, row - at, count)
                for row, kind, count in events
                if at <= row < at + size
            ]
            self.blocks.append(Block(rows[at : at + size].copy(), tuple(here)))

    def read(self):
        return self.blocks.pop(0) if self.blocks else None


class Kept:
    def __init__(self):
        self.parts, self.said = [np.empty((0, 3))], []

    def update_many(self, position, input, time=None):
        self.parts.append(
            np.column_stack([np.full(len(input), np.nan) if time is None else time, position, input])
        )

    def note_stream(self, kind, count, message):
        self.said.append((kind, message))

    @property
    def rows(self):
        return np.concatenate(self.parts)

    def of(self, kind):
        return [message for each, message in self.said if each == kind]


def routed(rows, size=10**6, events=(), channels=("t", "q", "tau"), settings=None, **layout):
    source, kept = InBlocks(rows, size, events), Kept()
    selection = select(source, Layout(channels, **layout), settings or ChannelSettings(), Physical, 1)
    feed(source, selection, StreamSettings(), kept, Stop(), lambda: None)
    return kept
