"""Puts the responses of all pairs on the frequencies of the first input.

Each input has its power at slightly other frequencies, so the others are interpolated, in the logarithms.
A frequency is kept if every input and every output is in a pair that is supported there. It cannot be asked
of all pairs, since the coupling between two axes may be too weak to measure.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rtid.errors import InputError
from rtid.models.family import Doubles
from rtid.models.linear import FrequencyData
from rtid.results import Response

WIDEST_STEP = 1.3  # the ratio of two frequencies between which a value is still interpolated
SAME = 1e-3  # relative; so near to a point, its neighbour does not matter
FEWEST_POINTS = 2
TINY = 1e-300


def on_common_grid(
    responses: Sequence[Response], inputs: Sequence[str], outputs: Sequence[str]
) -> FrequencyData:
    """`responses` are by output, then by input."""
    if not responses or min(len(each.frequency) for each in responses) < FEWEST_POINTS:
        raise _unsupported()
    grid = np.array(responses[0].frequency)
    value, coherence, uncertainty, supported = (
        np.reshape(part, (len(outputs), len(inputs), -1))
        for part in zip(*(_resampled(each, grid) for each in responses), strict=True)
    )
    kept = supported.any(axis=0).all(axis=0) & supported.any(axis=1).all(axis=0)
    if kept.sum() < FEWEST_POINTS:
        raise _unsupported()
    weak = [
        f"{inputs[i]} to {outputs[o]} at {count}"
        for (o, i), count in np.ndenumerate((~supported[..., kept]).sum(axis=2))
        if count
    ]
    doubt = f"At some of the {kept.sum()} frequencies, a pair is not supported and may be mere noise"
    return FrequencyData(
        inputs,
        outputs,
        grid[kept],
        value[..., kept],
        coherence[..., kept],
        uncertainty[..., kept],
        supported[..., kept],
        [f"{doubt}: {', '.join(weak)}."] * bool(weak),
    )


def _unsupported() -> InputError:
    return InputError(
        "The response has no band in which all of its channels are supported.\n"
        "Try: a longer or stronger test over one band for all inputs, or one axis at a time"
    )


def _resampled(response: Response, grid: Doubles) -> tuple[NDArray[Any], ...]:
    """The value, the coherence, the uncertainty and the support. Between points, the worse one counts."""
    own, wanted = np.log(response.frequency), np.log(grid)
    above = np.searchsorted(own, wanted).clip(1, len(own) - 1)
    below = above - 1
    step = own[above] - own[below]
    share = (wanted - own[below]) / step
    nearest = np.where(share < 0.5, below, above)
    hit = abs(own[nearest] - wanted) < SAME
    between = (share > 0) & (share < 1) & (step < np.log(WIDEST_STEP))
    ends = np.where(hit, nearest, [below, above])
    value = np.array(response.real) + 1j * np.array(response.imaginary)
    first, last = np.where(value == 0, TINY, value)[ends]
    return (
        np.where(hit, first, first * (last / first) ** share.clip(0, 1)),
        np.array(response.coherence)[ends].min(axis=0),
        np.array(response.uncertainty)[ends].max(axis=0),
        np.array(response.supported)[ends].all(axis=0) & (hit | between),
    )
