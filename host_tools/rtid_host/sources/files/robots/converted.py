"""The MCAP file that `rtid convert` writes, with its units and events."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO, get_args, get_type_hints

import msgspec

from rtid import limits
from rtid.errors import InputError
from rtid.streams.quoting import printable
from rtid.streams.source import StreamEvent
from rtid.streams.text.dialect import USUAL
from rtid_host.sources.files.robots.robot_log import RobotLog, RowBatch, cut_off
from rtid_host.sources.files.robots.storage import Storage
from rtid_host.sources.groups import Group, Piece

SAMPLES, EVENTS = "rtid.samples", "rtid.events"  # the names of the schemas
_EVENT_KINDS = get_args(get_type_hints(StreamEvent)["kind"])


class _Property(msgspec.Struct):
    description: str = ""  # the unit


class _SampleSchema(msgspec.Struct):
    properties: dict[str, _Property]


class _WrittenEvent(msgspec.Struct):
    kind: str
    message: str
    count: int | None = None  # earlier releases wrote none


class ConvertedFile(RobotLog):
    form = "MCAP"
    _fix = "convert the source again"

    def _list(self, file: BinaryIO) -> list[Group]:
        storage = Storage(self._path)
        rows, filled = 0, Counter[str]()
        keys = msgspec.json.Decoder(dict[str, msgspec.Raw])
        for _, _, data in storage.messages(lambda topic: topic.type == SAMPLES):
            rows += 1
            filled.update(keys.decode(data or b"{}").keys())
        self._topic, *others = storage.topics.values()
        for topic in others:
            if topic.type != EVENTS:
                self._leave_out("topics that convert did not write", topic.name)
        self._doubts += [cut_off(self.name)] * storage.damaged
        properties = msgspec.json.decode(self._topic.definition, type=_SampleSchema).properties
        self._keys = [key for key in properties if key != "time"]
        names = self._selectable(self._keys)
        stated = (printable(properties[key].description) for key in self._keys)
        units = {name: unit for name, unit in zip(names, stated, strict=True) if unit}
        counts = {name: filled[key] for name, key in zip(names, self._keys, strict=True)}
        takes_turns = any(0 < count < USUAL * rows for count in counts.values())
        sparse = tuple(name for name, count in counts.items() if takes_turns and count < rows)
        return self._listed(
            [Group(names, units, rows, stamped=True, sparse=sparse)] if rows and names else []
        )

    def _pieces(self, groups: Sequence[Group]) -> Iterator[Piece]:
        yield from self._warnings(groups)
        batch, keys = RowBatch(), ["time", *self._keys]
        samples = msgspec.json.Decoder(dict[str, float])
        stored = Storage(self._path).messages(lambda each: each == self._topic or each.type == EVENTS)
        for topic, _, data in stored:
            if data is None:
                raise InputError(
                    f"{self.name} has a row of more than {limits.LOG_MESSAGE_BYTES >> 10} KiB.\n"
                    "Try: convert fewer channels, or convert to CSV"
                )
            if topic.type == SAMPLES:
                row = samples.decode(data)
                if batch.add(groups[0], [row.get(key, math.nan) for key in keys]):
                    yield from batch.take()
            else:
                yield from batch.take()
                yield _event(msgspec.json.decode(data, type=_WrittenEvent))
        yield from batch.take()


def _event(written: _WrittenEvent) -> StreamEvent:
    count = int(written.kind != "gap") if written.count is None else written.count
    message = "\n".join(map(printable, written.message.split("\n")))
    kind: Any = written.kind if written.kind in _EVENT_KINDS else "note"
    return StreamEvent(kind, message, count=min(max(count, 0), 2**31 - 1))
