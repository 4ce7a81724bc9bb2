"""Signals that share their times: what a file of several rates, topics or tables is made of."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from rtid.streams.source import StreamEvent

BLOCK_VALUES = 1 << 18  # about so many make one piece


@dataclass(frozen=True, eq=False)
class Group:
    """Its time is the stamps, or else the signal `clock`, or else `start` and `rate`. It may have none."""

    names: tuple[str, ...]  # each selects one signal of the file, and has no comma
    units: Mapping[str, str] = field(default_factory=dict)  # as the file states them
    rows: int | None = None  # about how many
    stamped: bool = False  # each row has its time in seconds, as a column before the signals
    clock: str | None = None  # one of `names`
    rate: float | None = None
    start: float = 0.0  # seconds from an origin that the file's groups share
    on_change: bool = False  # a value is logged only when it differs from the last
    sparse: tuple[str, ...] = ()  # those of `names` that are sampled only in some of the rows


# Rows of one group, or what happened before the next rows. A gap with a count of 0 starts a new run.
Piece = tuple[Group, NDArray[np.float64]] | StreamEvent


def new_run(label: str) -> StreamEvent:
    return StreamEvent("gap", f"The run {label} starts here.", count=0)
