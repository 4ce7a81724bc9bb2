"""Ends a run once every parameter is known well enough, at the same row whatever the block size."""

from rtid.online import OnlineModel
from rtid.results import Result, bands
from rtid.results.intervals import widest
from rtid_host.run.widening import Widening, least_certain

CHECKS_PER_SECOND = 4
FEWEST_ROWS = 10  # between two checks
CHECKS_IN_A_ROW = 5  # an interval may be narrow for a moment by chance
# A response is slow to work out, and its checks cannot be spaced by a clock, which a replay would not repeat.
SECONDS_PER_OUTPUT = 0.5  # between two checks, at least
SHARE_OF_RUN = 0.05  # likewise


def furthest(result: Result) -> tuple[str, float]:
    """The widest parameter and its percentage; of a response without any, the least certain pair."""
    return widest(result.parameters) if result.parameters else least_certain(result.responses)


class Settled(Exception):
    """The run has what it was asked for."""


class Until:
    def __init__(self, percent: float) -> None:
        self.rows_to_check = FEWEST_ROWS
        self._percent = percent
        self._passed = 0
        self._widening = Widening()

    def count(self, rows: int, model: OnlineModel) -> None:
        """Raises Settled."""
        self.rows_to_check -= rows
        if self.rows_to_check > 0:
            return
        result = model.result()
        rate, seconds = result.stream.rate or 0, result.seconds or 0
        pause = 1 / CHECKS_PER_SECOND
        if outputs := len(bands.own(result.responses)):
            pause = max(SECONDS_PER_OUTPUT * outputs, SHARE_OF_RUN * seconds)
        self.rows_to_check = max(round(rate * pause), FEWEST_ROWS)
        sweeping = self._widening.of(result.responses, seconds)
        self._passed = self._passed + 1 if furthest(result)[1] <= self._percent and not sweeping else 0
        if self._passed >= CHECKS_IN_A_ROW:
            what = "Every interval" if result.parameters else "The typical uncertainty"
            model.note("settled", f"{what} is within {self._percent:g}%, so the run ends here.")
            raise Settled
