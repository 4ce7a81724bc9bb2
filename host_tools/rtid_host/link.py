"""How to reach a source."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Link:
    baud: int = 115200
    dtr: bool | None = None  # None leaves the line to pyserial, which turns it on
    rts: bool | None = None
    dbc: str | None = None  # the file that describes the frames of a CAN bus or log
    reconnect: float = 0.0  # seconds to wait for a port that has gone
