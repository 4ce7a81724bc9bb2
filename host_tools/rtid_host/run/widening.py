"""Whether a frequency response is still reaching new frequencies, as it does during a sweep."""

import math
from collections import deque
from collections.abc import Sequence

from rtid.results import Response, bands

WIDER = 1.1  # the ratio by which an end of a band must move; a sweep's first octave moves it by 1.19
EARLIER = 0.75  # of the run: the moment that a band is compared with
FEWEST_CYCLES = 40  # in the run; a band reaches below that only because the run is growing longer
REMEMBERED_GROWTH = 1.02  # of the run, from one remembered moment to the next


class Widening:
    def __init__(self) -> None:
        self._past: deque[tuple[float, list[bands.Band | None]]] = deque(maxlen=64)

    def reaches_back(self, seconds: float) -> bool:
        """Until it does, every band counts as widening."""
        return bool(self._past) and self._past[0][0] <= EARLIER * seconds

    def of(self, responses: Sequence[Response], seconds: float) -> Response | None:
        """The first own pair whose band has widened in the last quarter of these `seconds`."""
        own, past = bands.own(responses), self._past
        now = list(map(bands.band, own))
        if not own or (past and seconds < past[-1][0]):  # it has started again
            past.clear()
        if own and (not past or seconds > REMEMBERED_GROWTH * past[-1][0]):
            past.append((seconds, now))
        earlier = next(
            (each for then, each in reversed(past) if then <= EARLIER * seconds), [None] * len(own)
        )
        for response, before, after in zip(own, earlier, now, strict=True):
            if after and (not before or _is_wider(after, before, seconds)):
                return response
        return None


def _is_wider(after: bands.Band, before: bands.Band, seconds: float) -> bool:
    return after.high > WIDER * before.high or FEWEST_CYCLES / seconds < after.low < before.low / WIDER


def least_certain(responses: Sequence[Response]) -> tuple[str, float]:
    """Of the own pairs: its name, and its typical uncertainty in percent."""
    widths = (
        (bands.pair(each), 100 * band.uncertainty if (band := bands.band(each)) else math.inf)
        for each in bands.own(responses)
    )
    return max(widths, key=lambda each: each[1], default=("the response", math.inf))
