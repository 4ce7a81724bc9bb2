"""What every source of samples looks like. A source knows no model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

Logging = Literal["sampled", "on-change"]


@dataclass(frozen=True)
class Layout:
    """What a source knows about its channels before the first block.

    Parameters
    ----------
    channels
        Their names: "1", "2" and so on where the source has none.
    units
        By channel, as the source states them.
    rate
        Samples a second, where the source states it.
    live
        Samples arrive in real time and cannot be read again.
    rows
        About how many to expect.
    rate_is_final
        The device was asked for a rate, and `rate` is the one that it chose.
    can_wait
        A live source that loses nothing while it is not read, such as a pipe.
    sparse
        The channels that have times of their own, and are NaN in the rows between: each is "sampled", or
        logged only "on-change". Rows must be in order of time. The chosen channels are put on one clock.

    Examples
    --------
    >>> layout = rtid.streams.Layout(("q", "tau"), units={"q": "deg"}, rate=1000, live=True)
    """

    channels: tuple[str, ...]
    units: Mapping[str, str] = field(default_factory=dict)
    rate: float | None = None
    live: bool = False
    rows: int | None = None
    rate_is_final: bool = False
    can_wait: bool = False
    sparse: Mapping[str, Logging] = field(default_factory=dict)


@dataclass(frozen=True)
class StreamEvent:
    """Something that happened to the stream.

    Parameters
    ----------
    kind
        rejected: `count` lines that gave no row. They take no tick of the clock.
        damaged: explains a row that is in the block, with NaN where it could not be read.
        bad-time: likewise, of a row whose timestamp is damaged.
        gap: `count` samples were lost; 0 where the number is unknown.
        restart: the rig started again, so what follows is a new run.
        disconnected, reconnected: the link was lost, and is back. A clock tells what happened in between.
        note: how the source was read, such as what was left out.
        warning: a doubt about the reading, which lowers the verdict. It ends with "Try: " and the fix.
    message
        What to tell the user.
    row
        It happened just before this row of its block.
    count
        Of the lines or samples.

    Examples
    --------
    >>> event = rtid.streams.StreamEvent("gap", "The driver's buffer overran.", row=0, count=12)
    """

    kind: Literal[
        "rejected", "damaged", "bad-time", "gap", "restart", "disconnected", "reconnected", "note", "warning"
    ]
    message: str
    row: int = 0
    count: int = 1


@dataclass(frozen=True)
class Block:
    """Rows of float64 samples, one column per channel.

    A damaged row stays in its place with NaN in it, so a stream without timestamps keeps its timing.

    Parameters
    ----------
    samples
        An array of (rows, channels).
    events
        What happened among these rows.

    Examples
    --------
    >>> block = rtid.streams.Block(np.zeros((100, 2)))
    """

    samples: NDArray[np.float64]
    events: tuple[StreamEvent, ...] = ()


class Source(Protocol):
    """What rtid reads samples from. `python:FILE.py:CLASS` on the command line names one of your own.

    Examples
    --------
    >>> class Silence:
    ...     name = "silence"
    ...
    ...     def open(self):
    ...         return rtid.streams.Layout(("q", "tau"), rate=100)
    ...
    ...     def read(self):
    ...         return rtid.streams.Block(np.zeros((10, 2)))
    ...
    ...     def close(self):
    ...         pass
    >>> Silence().read().samples.shape
    (10, 2)
    """

    name: str

    def open(self) -> Layout:
        """Connects and learns the channels. Raises InputError with the cause and the fix."""

    def read(self) -> Block | None:
        """The next block, or None at the end. A live source returns within about 0.1 s, even empty."""

    def close(self) -> None:
        """Lets go of the device or the file."""
