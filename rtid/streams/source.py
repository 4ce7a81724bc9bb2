"""What every source of samples looks like. A source knows no model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Layout:
    """What a source knows about its channels before the first block."""

    channels: tuple[str, ...]  # "1", "2", ... where the source has no names
    units: Mapping[str, str] = field(default_factory=dict)  # by channel, as the source states them
    rate: float | None = None  # samples a second, where the source states it
    live: bool = False  # samples arrive in real time and cannot be read again
    rows: int | None = None  # about how many rows to expect
    rate_is_final: bool = False  # the device was asked for a rate, and `rate` is the one that it chose
    can_wait: bool = False  # a live source that loses nothing while it is not read, such as a pipe


@dataclass(frozen=True)
class StreamEvent:
    """Something that happened to the stream just before row `row` of its block.

    rejected: `count` lines that gave no row. They take no tick of the clock.
    damaged:  explains a row that is in the block, with NaN where it could not be read.
    gap:      `count` samples were lost; 0 where the number is unknown.
    restart:  the rig started again, so what follows is a new run.
    disconnected, reconnected: the link was lost, and is back. A clock tells what happened in between.
    """

    kind: Literal["rejected", "damaged", "gap", "restart", "disconnected", "reconnected"]
    message: str
    row: int = 0
    count: int = 1


@dataclass(frozen=True)
class Block:
    """Rows of float64 samples, one column per channel.

    A damaged row stays in its place with NaN in it, so a stream without timestamps keeps its timing.
    """

    samples: NDArray[np.float64]
    events: tuple[StreamEvent, ...] = ()


class Source(Protocol):
    name: str

    def open(self) -> Layout:
        """Connects and learns the channels. Raises InputError with the cause and the fix."""

    def read(self) -> Block | None:
        """The next block, or None at the end. A live source returns within about 0.1 s, even empty."""

    def close(self) -> None: ...
