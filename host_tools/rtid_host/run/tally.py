"""Stands in for the learner of a run that only records: it keeps the stream's counts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rtid.online import OnlineModel
from rtid.results import Result, Verdict, verdicts
from rtid.streams.source import Layout
from rtid_host.config.channels import Named, Selection, select_all
from rtid_host.config.settings import RunSettings


def _without_sparse(selection: Selection, layout: Layout) -> Selection:
    """Their empty cells are no fault. Where every signal has times of its own, the rows have no rate."""
    dense = [at for _, at in selection.signals if layout.channels[at] not in layout.sparse]
    columns = {**selection.columns, "input": dense} if dense else {"input": []}
    factors = {**selection.factors, "input": np.ones(len(dense))}
    return replace(selection, columns=columns, factors=factors, clock=selection.clock if dense else None)


class Tally:
    """The clock lives in a model, so the smallest one is fed the timestamps and no motion."""

    def __init__(self, run: RunSettings) -> None:
        self.running: OnlineModel | None = None
        self._run = run
        self._clocked = True

    def begin(self, source: Named, layout: Layout, wanted: Sequence[str] = ()) -> Selection:
        selection = select_all(source, layout, self._run.channels, wanted)
        if layout.sparse and not wanted:
            selection = _without_sparse(selection, layout)
        if self.running:
            self.running.new_run()
        else:
            self._clocked = selection.timed or selection.rate is not None
            self.running = OnlineModel.clock_only(selection.rate if self._clocked else 1.0)
        return selection

    def update_many(self, *, input: NDArray[np.float64], time: NDArray[np.float64] | None = None) -> None:
        assert self.running
        still = np.where(np.isfinite(input).all(axis=1), 0.0, np.nan)
        self.running.update_many(time=time, position=still, input=still)

    def note_stream(self, kind: str, count: int, message: str) -> None:
        assert self.running
        self.running.note_stream(kind, count, message)
        if kind == "unrecorded":
            raise OSError(message)  # nothing is left to do

    def result(self, copy: OnlineModel | None = None) -> Result:
        """Of the run, or of a copy of its model."""
        running = copy or self.running
        assert running
        found = running.result()
        if not self._clocked:
            events = tuple(replace(event, time=None) for event in found.events)
            found = replace(found, stream=replace(found.stream, rate=None), seconds=None, events=events)
        result = Result("recording", "", "", found.stream, found.seconds, events=found.events)
        result = replace(result, warnings=tuple(running.log.doubts()))
        if not found.stream.samples:
            return verdicts.judged(result, Verdict("bad", "No sample has been accepted."))
        return verdicts.judged(result, Verdict("good", "The samples arrived whole; no model was asked for."))
