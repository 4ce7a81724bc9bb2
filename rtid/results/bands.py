"""Where each frequency response is supported, and how tightly."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from rtid.results.fields import Response

RADIUS_95 = 1.73  # a point's uncertainty: the deviations of a complex error, in the circle that holds 95%
WIDEST_STEP = 2.01  # the ratio of two frequencies that still count as neighbours


class Band(NamedTuple):
    low: float  # Hz, of the first supported point
    high: float
    points: int  # that are supported
    uncertainty: float  # their median, as a share
    hole: tuple[float, float] | None  # its widest stretch without support, if that is wide


def band(response: Response) -> Band | None:
    """None where no point is supported."""
    kept = [at for at, supported in enumerate(response.supported) if supported]
    if not kept:
        return None
    usual = median(response.uncertainty[at] for at in kept)
    frequency = [response.frequency[at] for at in kept]
    low, high = max(pairwise(frequency), key=lambda ends: ends[1] / ends[0], default=(1.0, 1.0))
    return Band(
        frequency[0], frequency[-1], len(kept), usual, (low, high) if high > WIDEST_STEP * low else None
    )


def own(responses: Sequence[Response]) -> list[Response]:
    """Of each output, that to the input of its own axis, or else to the last. These show the modes."""
    rows: dict[str, list[Response]] = {}
    for each in responses:
        rows.setdefault(each.output, []).append(each)
    return [row[min(axis, len(row) - 1)] for axis, row in enumerate(rows.values())]


def own_first(responses: Sequence[Response]) -> list[Response]:
    first = own(responses)
    return first + [each for each in responses if not any(each is other for other in first)]


def pair(response: Response) -> str:
    return f"{response.output} / {response.input}"
