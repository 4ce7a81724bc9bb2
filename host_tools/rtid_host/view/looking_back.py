"""Runs the training samples past a report's history, which training itself has no use for."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rtid.online import OnlineModel
from rtid.results import Result
from rtid.streams.source import Layout
from rtid.validation import Validator
from rtid_host.run.progress import Progress, Watched
from rtid_host.train.recorded_calls import RecordedCalls
from rtid_host.view.history import History, Snapshot


class _Runs(Watched):
    """Begins each source at its first row."""

    def expect(self, sources: Sequence[tuple[str, int]], names: dict[str, Any]) -> None:
        self._waiting, self._names = deque(sources), names
        self._begin_next()

    def _begin_next(self) -> None:
        name, self._rows = self._waiting.popleft()
        self.begin(name, Layout(()), self._names)

    def update_many(self, **signals: NDArray[np.float64]) -> None:
        while self._waiting and self.progress.rows >= self._rows:
            self._begin_next()
        super().update_many(**signals)

    def new_run(self) -> None:
        self.progress.running().new_run()


def look_back(
    model: OnlineModel, result: Result, calls: RecordedCalls, sources: Sequence[tuple[str, int]]
) -> Snapshot | None:
    """A model with intervals is learned again, to show its estimates settle. Any other runs frozen.

    `sources` has each one's name and rows.
    """
    history = History()
    if model.family.has_intervals:
        again = OnlineModel(model.settings, model.channels)
        watched = _Runs(again, Progress(again.result, lambda: again, lambda: again), history.watch)
    else:
        validator = Validator(model)
        watched = _Runs(
            validator, Progress(validator.result, lambda: validator.frozen, lambda: model), history.watch
        )
    names: dict[str, Any] = {role: tuple(each) for role, each in model.names().items()}
    watched.expect(sources, names | ({"time": (clock,)} if (clock := model.channels.get("time")) else {}))
    calls.rewind(watched)
    watched.look(ended=True)
    history.conclude(result)
    return history.snapshot()
