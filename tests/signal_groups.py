"""Reads every group of a file of signals."""

from dataclasses import dataclass, field

import numpy as np

from rtid.streams.source import StreamEvent
from rtid_host.sources.files import open_file


@dataclass
class Listing:
    groups: list
    notes: str
    values: dict = field(default_factory=dict)  # by signal
    times: dict = field(default_factory=dict)  # by signal; None where it has none
    units: dict = field(default_factory=dict)
    events: list = field(default_factory=list)

    @property
    def names(self):
        return [" ".join(group.names) for group in self.groups]

    @property
    def warnings(self):
        return "\n".join(event.message for event in self.events if event.kind == "warning")


def list_all(path):
    source = open_file(path)
    try:
        source.open()
        listing = Listing(source.groups, "\n".join(source.notes))
        for group in source.groups:
            pieces = list(source.pieces([group]))
            listing.events += [piece for piece in pieces if isinstance(piece, StreamEvent)]
            table = np.concatenate([piece[1] for piece in pieces if not isinstance(piece, StreamEvent)])
            values = dict(zip(group.names, table.T[int(group.stamped) :], strict=True))
            assert not values.keys() & listing.values.keys()
            ticks = group.start + np.arange(len(table)) / group.rate if group.rate else None
            listing.values |= values
            listing.times |= dict.fromkeys(
                values, table[:, 0] if group.stamped else values.get(group.clock, ticks)
            )
            listing.units |= group.units
    finally:
        source.close()
    return listing
