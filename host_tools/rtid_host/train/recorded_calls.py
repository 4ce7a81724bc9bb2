"""Keeps what would have been fed to a model, so that several can see the same samples."""

from collections.abc import Callable, Iterator, Sequence
from operator import methodcaller

import numpy as np
from numpy.typing import NDArray

from rtid.online import OnlineModel

Signals = dict[str, NDArray[np.float64]]
Call = Signals | Callable[[object], object]

BLOCK = 4096  # rows at most in one call, so that a pass can end on time


class RecordedCalls:
    """A sink for `feed`."""

    def __init__(self) -> None:
        self._calls: list[Call] = []
        self.rows = 0

    def update_many(self, **signals: NDArray[np.float64]) -> None:
        for start in range(0, _length(signals), BLOCK):
            self._calls.append(
                {role: np.array(rows[start : start + BLOCK]) for role, rows in signals.items()}
            )
        self.rows += _length(signals)

    def new_run(self) -> None:
        if self._calls:
            self._calls.append(methodcaller("new_run"))

    def note_stream(self, kind: str, count: int, message: str) -> None:
        self._calls.append(methodcaller("note_stream", kind, count, message))

    def rewind(self, sink: object, go_on: Callable[[], object] = lambda: True) -> int:
        """Makes the calls again, on anything that has the three methods above. Returns the rows fed."""
        fed = 0
        for call in self._calls:
            if not isinstance(call, dict):
                call(sink)
            elif fed and not go_on():
                break
            else:
                methodcaller("update_many", **call)(sink)
                fed += _length(call)
        return fed

    def play(self, model: OnlineModel) -> OnlineModel:
        self.rewind(model)
        model.settle_rate()
        return model

    def channels(self) -> Iterator[NDArray[np.float64]]:
        """Every channel but the time, through all the runs."""
        blocks = [call for call in self._calls if isinstance(call, dict)]
        for role in sorted(blocks[0].keys() - {"time"}):
            yield from np.concatenate([each[role].reshape(_length(each), -1) for each in blocks]).T

    def only(self, stretches: Sequence[range]) -> "RecordedCalls":
        """These rows, with a new run at each cut. The notes within them stay, and those at either end."""
        kept, row, next_row = RecordedCalls(), 0, 0
        for call in self._calls:
            if not isinstance(call, dict):
                if row in (0, self.rows) or any(row in each for each in stretches):
                    call(kept)
                continue
            end = row + _length(call)
            for each in stretches:
                if (first := max(each.start, row)) < (last := min(each.stop, end)):
                    if first != next_row:
                        kept.new_run()
                    kept.update_many(**{role: rows[first - row : last - row] for role, rows in call.items()})
                    next_row = last
            row = end
        return kept


def _length(signals: Signals) -> int:
    return len(next(iter(signals.values())))
