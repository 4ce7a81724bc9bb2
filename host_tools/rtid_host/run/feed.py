"""Carries one source's rows and events, in order, to whatever learns from them or scores them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from rtid.errors import InputError
from rtid.results import Caution, Result, verdicts
from rtid.streams.recording import Step
from rtid.streams.source import Block, Layout
from rtid_host.config.channels import Selection
from rtid_host.config.settings import StreamSettings
from rtid_host.run.clocks.check import Purpose
from rtid_host.run.route import Route
from rtid_host.run.stopping import Stop


class Sink(Protocol):
    @property
    def update_many(self) -> Callable[..., object]:
        """Takes `time` and one array per role, by keyword."""

    def note_stream(self, kind: str, count: int, message: str) -> None: ...


class Blocks(Protocol):
    @property
    def name(self) -> str: ...

    def read(self) -> Block | Step | None: ...


class Feedable(Blocks, Protocol):
    """A source, or the replay of one with its steps."""

    def open(self) -> Layout: ...

    def close(self) -> None: ...


class Stoppable(Protocol):
    def is_set(self) -> bool: ...


@dataclass(frozen=True)
class Outcome:
    """A result, and what went wrong after there was one to keep."""

    result: Result
    failure: Exception | None = None
    extra: Mapping[str, Any] = field(default_factory=dict)  # further fields for --json
    remarks: tuple[str, ...] = ()  # lines to show under the result
    saved: Path | None = None  # the file of the last model, which after a reset may not be that of --save


def cut_short(result: Result, failure: Exception | None) -> Result:
    """Adds to a result that its source failed."""
    if failure is None:
        return result
    cause = str(failure).partition("\n")[0]
    return verdicts.warned(result, Caution("source-lost", f"The source failed before the run ended. {cause}"))


@contextmanager
def opened(source: Feedable, stop: Stop) -> Iterator[Layout]:
    with closing(source):
        with stop.at_once():
            layout = source.open()
        yield layout


def feed(
    source: Blocks,
    selection: Selection,
    settings: StreamSettings,
    sink: Sink,
    stop: Stoppable,
    after_block: Callable[[], None],
    purpose: Purpose = "learn",
) -> None:
    """Runs to the end of the source or of the rows asked for, or until stopped."""
    route = Route(source.name, selection, settings, purpose)

    def deliver(block: Block) -> None:
        while route.remarks:
            remark = route.remarks.pop(0)
            sink.note_stream(remark.kind, 0, remark.message)
        _deliver(block, selection, sink)

    while not (route.finished or stop.is_set()):
        try:
            block = source.read()
        except (InputError, OSError):
            deliver(route.flush())  # live samples cannot be read again
            raise
        if block is None:
            break
        if isinstance(block, Step):
            if block.rows:
                deliver(route.flush())
                route.skip(block.rows)
            sink.note_stream(block.kind, block.rows, block.text)
        else:
            deliver(route.push(block))
        after_block()
    deliver(route.flush())
    try:
        route.conclude()
    except InputError:
        if not stop.is_set():
            raise
    deliver(Block(np.empty((0, 0))))
    after_block()


def _deliver(block: Block, selection: Selection, sink: Sink) -> None:
    done = 0
    for event in [*sorted(block.events, key=lambda event: event.row), None]:
        end = len(block.samples) if event is None else event.row
        if end > done:
            sink.update_many(**selection.by_role(block.samples[done:end]))
            done = end
        if event and event.kind == "reconnected" and not selection.timed:
            sink.note_stream("gap", 0, event.message)  # no clock tells how much was lost
        elif event:
            sink.note_stream(event.kind, event.count, event.message)
