"""Reads every signal of a file of groups, each with its times."""

from dataclasses import dataclass, field

import numpy as np

from rtid.streams.source import StreamEvent
from rtid_host.sources import open_source


@dataclass
class Signals:
    notes: str
    groups: list
    values: dict = field(default_factory=dict)
    times: dict = field(default_factory=dict)
    units: dict = field(default_factory=dict)
    events: list = field(default_factory=list)

    def count(self, kind):
        return sum(event.count for event in self.events if event.kind == kind)


def signals_in(path):
    source = open_source(str(path))
    source.open()
    found = Signals("\n".join(source.notes), source.groups)
    parts = {group: [] for group in source.groups}
    for piece in source.pieces(source.groups):
        if isinstance(piece, StreamEvent):
            found.events.append(piece)
        else:
            parts[piece[0]].append(piece[1])
    source.close()
    for group, pieces in parts.items():
        columns = dict(zip((None,) * group.stamped + group.names, np.concatenate(pieces).T, strict=True))
        times = columns.pop(group.clock, None)
        found.values |= columns
        found.times |= dict.fromkeys(columns, times)
        found.units |= group.units
    return found
