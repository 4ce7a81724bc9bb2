"""Stands between a source and its learner: records each block, and each step that a replay must repeat."""

import time
from collections.abc import Callable
from pathlib import Path
from queue import SimpleQueue

import numpy as np

from rtid.streams.backlog import Backlog, Skipped
from rtid.streams.recorder import Recorder
from rtid.streams.recording import Action, Step
from rtid.streams.serial_port import SerialSource
from rtid.streams.silence import LastRows
from rtid.streams.source import Block, Layout
from rtid_host.config.channels import Selection
from rtid_host.run.clocks.arrival import Arrival
from rtid_host.run.feed import Feedable
from rtid_host.run.stopping import Stop

LAST_ROWS = 1.0  # seconds that the learner gets, after Ctrl-C, for the rows that have arrived

# What the user asks of a run from another thread, with the label of a mark.
Requests = SimpleQueue[tuple[Action, str]]

_WORDS = {
    "freeze": "Learning was frozen at sample {row:,}.",
    "unfreeze": "Learning went on at sample {row:,}.",
    "reset": "The model and its counts were reset at sample {row:,}.",
    "mark": "Marked at sample {row:,}.",
}


class Intake:
    """Serves `feed` as its source and as its signal to stop."""

    def __init__(
        self,
        source: Feedable,
        layout: Layout,
        selection: Selection,
        stop: Stop,
        *,
        requests: Requests | None = None,
        recorder: Recorder | None = None,
        save: Callable[[int], Path] | None = None,
        lossless: bool = False,
    ) -> None:
        """`save` writes the model as it is at a row. With `lossless`, a live source waits for the learner."""
        self.name = source.name
        self.acted = False  # on what is learned
        self._source, self._stop, self._requests = source, stop, requests
        self._recorder, self._save = recorder, save
        self._nothing = Block(np.empty((0, len(layout.channels))))
        self._blocks = self._rows = 0
        self._deadline: float | None = None
        self._told_of_failure = self._told_of_pace = False
        self._ends_unsaid = isinstance(source, SerialSource)  # a port that is awaited says that it has gone
        self._arrival, self._last_rows = Arrival(selection), LastRows()
        if recorder:
            recorder.begin(source.name, layout)
        self._backlog = None
        if layout.live:
            self._backlog = Backlog(source, self._arrived, lossless=lossless or layout.can_wait)  # type: ignore[arg-type]

    @property
    def behind(self) -> float:
        return self._backlog.behind if self._backlog else 0.0

    def is_set(self) -> bool:
        return self._stop.is_set() and (self._backlog is None or self._backlog.finished)

    def read(self) -> Block | Step | None:
        if self._recorder and self._recorder.failure and not self._told_of_failure:
            self._told_of_failure = True
            return self._step(Step("unrecorded", str(self._recorder.failure).splitlines()[0], *self._place))
        if self._arrival.warning and not self._told_of_pace:
            self._told_of_pace = True
            return self._step(Step("clock-rate", self._arrival.warning, *self._place))
        if self._backlog and self._stop.is_set() and (silent := self._stop_reading(self._backlog)):
            text = f"{self.name} sent no row in the last {silent:.0f} s of the run."
            return self._step(Step("disconnected", text, *self._place))
        if self._requests and not self._requests.empty():
            return self._act(*self._requests.get())
        item = self._take(self._backlog) if self._backlog else self._source.read()
        if item is None and self._ends_unsaid and not self._stop.is_set():
            self._ends_unsaid = False
            return self._step(
                Step("disconnected", f"{self.name} has gone, so the run ends here.", *self._place)
            )
        if isinstance(item, Skipped):
            text = f"Learning fell behind, and left out {item.rows:,} rows from row {self._rows:,}."
            return self._step(Step("skipped", text, *self._place, *item))
        if isinstance(item, Step):
            return self._step(item)
        if item is not None and item is not self._nothing:
            if not self._backlog:
                self._record(item)
            self._blocks += 1
            self._rows += len(item.samples)
        return item

    def close(self) -> None:
        if self._backlog:
            self._backlog.stop()

    @property
    def _place(self) -> tuple[int, int]:
        return self._blocks, self._rows

    def _stop_reading(self, backlog: Backlog) -> float:
        """The first time, returns the seconds for which the source has been silent unnoticed."""
        if self._deadline is not None:
            return 0.0
        expected = backlog.listening or self._ends_unsaid  # a pipe may have ended, or wait for the learner
        backlog.stop()
        self._deadline = time.monotonic() + LAST_ROWS
        return self._last_rows.unreported_silence() if expected else 0.0

    def _take(self, backlog: Backlog) -> Block | Skipped | None:
        if self._deadline is not None and time.monotonic() > self._deadline:
            backlog.drop()
        return backlog.take() or (None if backlog.finished else self._nothing)

    def _act(self, action: Action, label: str) -> Step:
        self.acted |= action in ("freeze", "reset")
        if action != "save":
            text = f"{label} (sample {self._rows:,})" if label else _WORDS[action].format(row=self._rows)
            return self._step(Step(action, text, *self._place))
        assert self._save
        try:
            text = f"The model at sample {self._rows:,} was saved as {self._save(self._rows)}."
        except (ValueError, OSError) as error:
            cause = getattr(error, "strerror", None) or str(error).splitlines()[0]
            named = f" as {name}" if (name := getattr(error, "filename", None)) else ""
            return self._step(Step("unsaved", f"The model was not saved{named}: {cause}", *self._place))
        return self._step(Step(action, text, *self._place))

    def _step(self, step: Step) -> Step:
        if self._recorder:
            self._recorder.step(step)
        self._blocks += step.blocks
        self._rows += step.rows
        return step

    def _arrived(self, block: Block) -> None:
        self._arrival.see(block, time.monotonic())
        self._last_rows.see(block)
        self._record(block)

    def _record(self, block: Block) -> None:
        if self._recorder:
            self._recorder.block(block)
