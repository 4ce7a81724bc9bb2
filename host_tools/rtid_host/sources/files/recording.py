"""A recording as an ordinary source: every row that arrived, whatever the live run did with it."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from rtid.errors import InputError
from rtid.streams import recording
from rtid.streams.blocks import only_event
from rtid.streams.playback import Playback
from rtid.streams.quoting import printable
from rtid.streams.source import Block, Layout, Source, StreamEvent
from rtid_host.sources.files.delimited import open_binary
from rtid_host.sources.files.robots.bag import BagFile
from rtid_host.sources.files.robots.converted import SAMPLES, ConvertedFile
from rtid_host.sources.files.robots.storage import MCAP, Storage, first_metadata

_SHORTEST = 128  # bytes: a file of fewer cannot tell what wrote it


def is_recording(path: Path) -> bool:
    """Also one that is cut off."""
    return first_metadata(path) == recording.FORMAT


def open_mcap(path: Path) -> Source:
    """Chooses the reader by what wrote the file."""
    with open_binary(path) as file:
        start = file.read(_SHORTEST)
    if len(start) < _SHORTEST or not start.startswith(MCAP) or is_recording(path):
        return RecordingFile(path)
    storage = Storage(path)
    with closing(storage.messages(lambda _: True)) as messages:
        next(messages, None)
    first = next(iter(storage.topics.values()), None)
    if first and first.name in recording.TOPICS:
        return RecordingFile(path)
    return ConvertedFile(path) if first and first.type == SAMPLES else BagFile(path)


class RecordingFile:
    def __init__(self, path: Path) -> None:
        self.name = printable(str(path))
        self._path = path
        self._blocks: Generator[Block, None, None] | None = None

    def open(self) -> Layout:
        playback = Playback(self._path)
        first, *others = (replace(part.layout, rows=None) for part in playback.parts)
        if any(other != first for other in others):
            raise InputError(
                f"{self.name} holds several sources, whose channels or rates differ.\n"
                f"Try: rtid replay {self.name}"
            )
        self._blocks = _joined(playback, len(first.channels))
        return replace(first, rows=sum(part.rows for part in playback.parts))

    def read(self) -> Block | None:
        return next(self._blocks, None) if self._blocks else None

    def close(self) -> None:
        if self._blocks:
            self._blocks.close()


def _joined(playback: Playback, channels: int) -> Generator[Block, None, None]:
    cut = playback.flaw
    for index, part in enumerate(playback.parts):
        if index:
            yield only_event(channels, StreamEvent("gap", f"{part.origin.name} starts here.", count=0))
        yield from playback.blocks(part)
        for step in part.steps:
            if step.kind == "disconnected":  # it ended this part
                yield only_event(channels, StreamEvent("disconnected", step.text))
    if cut:
        yield only_event(channels, StreamEvent("disconnected", cut))
