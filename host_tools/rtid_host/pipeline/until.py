"""Ends a run once every parameter is known well enough, at the same row whatever the block size."""

import math
from collections.abc import Mapping

import rtid
from rtid.results import Parameter

CHECKS_PER_SECOND = 4
FEWEST_ROWS = 10  # between two checks
CHECKS_IN_A_ROW = 5  # an interval may be narrow for a moment by chance


class Settled(Exception):
    """The run has what it was asked for."""


def percent_open(parameter: Parameter) -> float:
    """Half the interval, as a percentage of the value. Zero for one that is fixed or negligible."""
    if parameter.fixed or parameter.negligible:
        return 0.0
    if not (parameter.identified and parameter.value) or parameter.low is None or parameter.high is None:
        return math.inf
    return 50 * (parameter.high - parameter.low) / abs(parameter.value)


def widest(parameters: Mapping[str, Parameter]) -> tuple[str, float]:
    return max(((name, percent_open(each)) for name, each in parameters.items()), key=lambda pair: pair[1])


class Until:
    def __init__(self, percent: float) -> None:
        self.rows_to_check = FEWEST_ROWS
        self._percent = percent
        self._passed = 0

    def count(self, rows: int, identifier: rtid.Identifier) -> None:
        """Raises Settled."""
        self.rows_to_check -= rows
        if self.rows_to_check > 0:
            return
        result = identifier.result()
        self.rows_to_check = max(round((result.stream.rate or 0) / CHECKS_PER_SECOND), FEWEST_ROWS)
        self._passed = self._passed + 1 if widest(result.parameters)[1] <= self._percent else 0
        if self._passed >= CHECKS_IN_A_ROW:
            identifier._note("settled", f"Every interval is within {self._percent:g}%, so the run ends here.")
            raise Settled
