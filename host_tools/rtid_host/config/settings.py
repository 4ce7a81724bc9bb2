"""What a user asks of a run, checked."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

from msgspec import Meta

from rtid.errors import InputError
from rtid_host.link import Link


def require_positive(flag: str, value: float | None, example: str) -> None:
    if value is not None and not 0 < value < math.inf:
        raise InputError(f"{flag} must be a number above zero, not {value:g}.\nTry: {flag} {example}")


@dataclass(frozen=True)
class ChannelSettings:
    """Which channels play which role, by name or by number from 1."""

    roles: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    time: str | None = None
    rate: Annotated[float, Meta(gt=0)] | None = None
    scales: Mapping[str, float] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    held: tuple[str, ...] = ()  # the channels that are logged only on change
    earlier_units: bool = False  # converts only what the releases before arithmetic 4 did

    def __post_init__(self) -> None:
        for name, factor in self.scales.items():
            if factor == 0 or not math.isfinite(factor):
                raise InputError(f"A scale must be finite and not zero.\nTry: --scale {name}=-1")


@dataclass(frozen=True)
class StreamSettings(Link):
    """How to open each source, and which of its rows to use."""

    start: int = 0
    stop: int | None = None
    duration: float | None = None
    reconnect: float = 10.0

    def __post_init__(self) -> None:
        if self.start < 0 or (self.stop is not None and self.stop <= self.start):
            raise InputError(
                "--samples counts rows from 0, and STOP must exceed START.\nTry: --samples 0:5000"
            )


@dataclass(frozen=True)
class RunSettings:
    model: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)  # of the model, by keyword
    channels: ChannelSettings = field(default_factory=ChannelSettings)
    stream: StreamSettings = field(default_factory=StreamSettings)
    until: float | None = None  # percent
