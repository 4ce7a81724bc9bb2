"""Turns the C monitor's totals into errors."""

from collections.abc import Sequence
from math import sqrt

from rtid.results import Score


def score(output: str, totals: Sequence[float]) -> Score:
    count, outside, total, squares, error, linear, trivial = totals  # as in rtid_monitor.h
    if count < 1:
        return Score(output, 0, None, None, None, None, None)
    spread = squares - total * (total / count)

    def relative(squared: float) -> float | None:
        return sqrt(abs(squared) / spread) if spread > 1e-9 * squares and spread > 1e-40 else None

    rmse = sqrt(abs(error) / count)
    return Score(
        output, int(count), rmse, relative(error), relative(linear), relative(trivial), outside / count
    )
