"""Writes a frozen model's predictions, one row per input row."""

import csv
import io
from collections import deque
from collections.abc import Iterable, Sequence
from math import isfinite

import numpy as np
from numpy.typing import NDArray

from rtid.atomic import Draft


class PredictionWriter:
    """If the disk refuses, `failure` says why and nothing more is written, so that the scoring goes on."""

    def __init__(self, draft: Draft, names: Sequence[str], factors: NDArray[np.float64], timed: bool) -> None:
        """`factors` took the source's units to the model's, and are undone here.

        Rows that were merged are not the source's own, so they are `timed`: each says when it is.
        """
        self.times: deque[float] | None = deque() if timed else None  # of the rows to come
        self.failure: OSError | None = None
        self._draft = draft
        self._factors = factors
        self._rows = 0
        # Without a second column, an empty prediction would be a line that readers skip or refuse.
        self._add([[*(f"{as_text(name)}_predicted" for name in names), *["time"] * timed, "row"]])

    def write(self, predictions: NDArray[np.float64]) -> None:
        rows = (predictions / self._factors).tolist()
        self._add(
            [*(f"{value:.9g}" if isfinite(value) else "" for value in row), *self._next_time(), at]
            for at, row in enumerate(rows, self._rows)
        )
        self._rows += len(rows)

    def _add(self, rows: Iterable[Sequence[object]]) -> None:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(rows)
        try:
            if not self.failure:
                self._draft.write(text.getvalue().encode())
        except OSError as error:
            self.failure = error

    def _next_time(self) -> list[float]:
        return [] if self.times is None else [self.times.popleft()]


def as_text(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@")) else name
