"""What a recording holds: the messages of its MCAP file, by topic."""

import struct
import zlib
from typing import Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from rtid.streams.source import Logging

FORMAT = "rtid-recording"  # the name of the metadata record that holds the version
VERSION = 1

SETTINGS = "/rtid/settings"
MODEL = "/rtid/model"  # a resumed model, as in its file
SOURCE = "/rtid/source"  # starts each source's blocks
EVENTS = "/rtid/events"  # of the next block
SAMPLES = "/rtid/samples"
STEPS = "/rtid/steps"
RESULT = "/rtid/result"
TOPICS = (SETTINGS, MODEL, SOURCE, EVENTS, SAMPLES, STEPS, RESULT)
SAMPLE_ENCODING = "rtid-float64"

_CHECKSUM = struct.Struct("<I")

Action = Literal["freeze", "unfreeze", "reset", "save", "mark"]


class Setup(msgspec.Struct, frozen=True):
    arithmetic: int
    flags: dict[str, Any]  # by name, as in a rig file
    model: str | None = None
    table: str | None = None  # a physical model's TOML, whose file may be gone by the time of a replay


class Origin(msgspec.Struct, frozen=True):
    name: str
    channels: tuple[str, ...]
    units: dict[str, str] = {}
    rate: float | None = None
    rate_is_final: bool = False
    sparse: dict[str, Logging] = {}


class Step(msgspec.Struct, frozen=True):
    """What a run did, other than learn, just before a source's block number `block` and row `row`."""

    kind: Action | Literal["skipped", "unrecorded", "unsaved", "clock-rate", "disconnected"]
    text: str
    block: int
    row: int
    blocks: int = 0  # that it skipped
    rows: int = 0


class Ending(msgspec.Struct, frozen=True):
    fingerprint: str | None


def pack(samples: NDArray[np.float64]) -> bytes:
    data = samples.astype("<f8", copy=False).tobytes()
    return _CHECKSUM.pack(zlib.crc32(data)) + data


def count_rows(message: bytes, channels: int) -> int:
    return max(len(message) - _CHECKSUM.size, 0) // (8 * channels)


def unpack(message: bytes, channels: int) -> NDArray[np.float64] | None:
    """None if the block is damaged."""
    data = memoryview(message)[_CHECKSUM.size :]
    if len(data) % (8 * channels) or message[: _CHECKSUM.size] != _CHECKSUM.pack(zlib.crc32(data)):
        return None
    return np.frombuffer(data, "<f8").astype(np.float64).reshape(-1, channels)
