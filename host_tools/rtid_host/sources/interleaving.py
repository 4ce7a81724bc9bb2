"""Lays the rows of several groups in order of time, as the sparse rows of one table."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from rtid.streams.blocks import only_event
from rtid.streams.source import Block, StreamEvent
from rtid_host.sources.groups import new_run

Rows = NDArray[np.float64]  # the time, and then one group's chosen signals
Stream = Iterator[Rows | StreamEvent]


def _starts_run(item: Rows | StreamEvent | None) -> bool:
    return isinstance(item, StreamEvent) and (
        item.kind == "restart" or (item.kind == "gap" and not item.count)
    )


def in_runs(stream: Stream) -> Stream:
    """Starts a run where the time goes back. A row without a time, or out of order by itself, is left out."""
    last = -np.inf
    for item in stream:
        if isinstance(item, StreamEvent):
            last = -np.inf if _starts_run(item) else last
            yield item
            continue
        rows = item[np.isfinite(item[:, 0])]
        times = np.concatenate([[last], rows[:, 0], [np.inf]])
        before, own, after = times[:-2], times[1:-1], times[2:]
        rows = rows[(before > after) | ((before <= own) & (own <= after))]
        if lost := len(item) - len(rows):
            yield StreamEvent("rejected", f"{lost:,} samples have no time, or one out of order", count=lost)
        back = np.flatnonzero(np.diff(rows[:, 0], prepend=last) < 0)
        for index, part in enumerate(np.split(rows, back)):
            if index:
                yield new_run("after the clock went back")
            if len(part):
                last = part[-1, 0]
                yield part


def within(stream: Stream, spans: Sequence[tuple[float, float]], on_change: bool) -> Stream:
    """Each span is a run. A value that is logged on change carries into it from before."""
    earlier: Rows | None = None
    at, entered = 0, False
    for item in stream:
        if isinstance(item, StreamEvent):
            if not _starts_run(item):
                yield item
            continue
        while len(item) and at < len(spans):
            first, end = np.searchsorted(item[:, 0], spans[at])
            earlier = item[first - 1 : first] if first else earlier
            if first == len(item):
                break
            if not entered and on_change and earlier is not None and item[first, 0] > spans[at][0]:
                yield np.column_stack([[spans[at][0]], earlier[:, 1:]])
            entered = True
            if end > first:
                earlier = item[end - 1 : end]
                yield item[first:end]
            if len(item := item[end:]):
                at, entered = at + 1, False
                if at < len(spans):
                    yield new_run(f"of test {at + 1}")
    for later in range(at, len(spans)):
        if later > at:
            yield new_run(f"of test {later + 1}")
        if on_change and earlier is not None and not (entered and later == at):
            yield np.column_stack([[spans[later][0]], earlier[:, 1:]])


def interleaved(streams: Sequence[Stream], widths: Sequence[int]) -> Iterator[Block]:
    """The streams' runs pair up in order. It holds one piece of each stream."""
    offsets = np.cumsum([1, *widths])
    heads: list[Rows | StreamEvent | None] = [np.empty((0, 1))] * len(streams)
    while True:
        for index, stream in enumerate(streams):
            while (head := heads[index]) is not None and not _starts_run(head):
                if isinstance(head, StreamEvent):
                    yield only_event(offsets[-1], head)
                elif len(head):
                    break
                heads[index] = next(stream, None)
        going = {index: head for index, head in enumerate(heads) if isinstance(head, np.ndarray)}
        if not going:
            if not (breaks := [head for head in heads if isinstance(head, StreamEvent)]):
                return
            yield only_event(offsets[-1], breaks[0])
            heads = [np.empty((0, 1))] * len(streams)
            continue
        until = min(rows[-1, 0] for rows in going.values())
        parts = []
        for index, rows in going.items():
            due, heads[index] = np.split(rows, [np.searchsorted(rows[:, 0], until, "right")])
            part = np.full((len(due), offsets[-1]), np.nan)
            part[:, 0], part[:, offsets[index] : offsets[index + 1]] = due[:, 0], due[:, 1:]
            parts.append(part)
        table = np.concatenate(parts)
        yield Block(table[np.argsort(table[:, 0], kind="stable")])
