"""The response of each output to each input, with its coherence and its uncertainty.

With r the references, or else the inputs u themselves, and v = y - G u what is left of an output:

    G = S_yr S_ur^-1,     var(G) = S_vv (S_ur^-H S_rr S_ur^-1) / (averages - inputs)

The coherence is |G|^2 / (|G|^2 + (averages - inputs) var(G)): the ordinary one for a single input, and the
partial one for several. In a closed loop it is no higher than that of the input with the references.
"""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from rtid.models.family import Doubles
from rtid.models.response.spectra import FEWEST_BURSTS, Bins, Channels, Complexes

OFF_CENTRE = 0.7  # bins; power that lies farther off has leaked in, and belongs to a neighbour
WIDEST_SPREAD = 1.0  # bins; noise has 0.58, and a bin between two lines, that both leak into, has more
ABOVE_FOLDING = 30.0  # times the power that can have folded into a bin
ABOVE_ROUNDING = 1e-9  # of the strongest bin's power; the kernel's floats leave about a tenth of that
COLLINEAR = 1e-6  # the least singular value of the inputs' correlation that still tells them apart
CHANCE = 1e-3  # that noise alone is as coherent
WIDEST = 0.25  # the deviation of a supported point, over its size
COHERENT = 0.6  # below it, noise on the input may pull a direct estimate down by as much
COHERENT_WITH_REFERENCE = 0.1  # below it, errors that no averaging removes can outweigh the signal
NEIGHBOURS, AGREEING = 5, 3  # so many of the points around a supported one are supported too
SAME_LINE = 0.2  # bins; two points that lie so near each other are one line, seen from both sides
TINY = 1e-300


@dataclass(frozen=True)
class Points:
    """One output's response to one input, by rising frequency."""

    frequency: Doubles  # Hz
    spread: Doubles  # Hz; the deviation of the frequencies that each point averages
    value: Complexes
    coherence: Doubles
    variance: Doubles  # of the complex error, over the squared size
    supported: NDArray[np.bool_]
    density: Doubles  # of the output's power

    def where(self, kept: Any) -> Self:
        return type(self)(*(getattr(self, each.name)[kept] for each in fields(self)))


def estimate(bins: Bins, channels: Channels, differences: int, rate: float) -> list[list[Points]]:
    """By output, then by input."""
    scale = np.sqrt(np.maximum(bins.power(slice(None)), TINY))
    cross = bins.cross / scale[:, :, None] / scale[:, None, :]  # so no channel's unit matters
    y, u, r = channels.output, channels.input, channels.instrument
    solvable = np.linalg.svd(cross[:, u, r], compute_uv=False)[:, -1] > COLLINEAR
    inverse = np.linalg.inv(np.where(solvable[:, None, None], cross[:, u, r], np.eye(channels.inputs)))
    gain = cross[:, y, r] @ inverse
    left = 1 - 2 * _diagonal(gain @ cross[:, u, y]) + _diagonal(gain @ cross[:, u, u] @ _adjoint(gain))
    reach = _diagonal(_adjoint(inverse) @ cross[:, r, r] @ inverse)
    noise = np.maximum(left, 0)[:, :, None] * reach[:, None, :] / np.maximum(abs(gain) ** 2, COLLINEAR**4)
    coherence = 1 / (1 + noise)
    if channels.references:
        coherence = np.minimum(coherence, 1 / np.maximum(reach, 1)[:, None, :])
    spare = np.maximum(bins.averages - channels.inputs, 1e-3)[:, None, None]
    variance = (1 / coherence - 1) / spare
    supported = (variance <= WIDEST**2) & ((1 - coherence) ** spare <= CHANCE)
    supported &= (bins.bursts >= FEWEST_BURSTS)[:, None, :]
    supported &= coherence >= (COHERENT_WITH_REFERENCE if channels.references else COHERENT)

    power = bins.power(r)
    excited = (abs(bins.offset) <= OFF_CENTRE * bins.width[:, None]) & (power > ABOVE_FOLDING * bins.folded)
    excited &= bins.spread <= WIDEST_SPREAD * bins.width[:, None]
    excited &= solvable[:, None] & (power / bins.segments[:, None] > ABOVE_ROUNDING * _strongest(bins, r))
    value = gain * scale[:, y, None] / scale[:, None, u]

    def points(output: int, input: int) -> Points:
        kept = np.flatnonzero(excited[:, input])
        kept = kept[_distinct(bins.centre[kept], bins.offset[kept, input], bins.width[kept])]
        at, share = (kept, output, input), bins.centre[kept] + bins.offset[kept, input]
        difference = (1 - np.exp(-2j * np.pi * share)) ** differences
        return Points(
            share * rate,
            bins.spread[kept, input] * rate,
            value[at] / difference,
            coherence[at],
            variance[at],
            in_company(supported[at]),
            bins.density(y)[kept, output] / abs(difference) ** 2,
        )

    return [[points(o, i) for i in range(channels.inputs)] for o in range(channels.outputs)]


def _distinct(centre: Doubles, offset: Doubles, width: Doubles) -> NDArray[np.intp]:
    """The bins by rising frequency. Of two that hold the same line, the nearer one."""
    order = np.argsort(centre + offset)
    same = np.flatnonzero(np.diff((centre + offset)[order]) <= SAME_LINE * width[order][1:])
    distance = abs(offset / width)[order]
    return np.delete(order, same + (distance[same + 1] >= distance[same]))


def _strongest(bins: Bins, which: slice) -> Doubles:
    return np.asarray((bins.power(which) / bins.segments[:, None]).max(axis=0))


def _adjoint(matrices: NDArray[Any]) -> NDArray[Any]:
    return matrices.conj().transpose(0, 2, 1)


def _diagonal(matrices: Any) -> Doubles:
    return np.asarray(np.diagonal(matrices, axis1=1, axis2=2).real)


def in_company(supported: NDArray[np.bool_]) -> NDArray[np.bool_]:
    if len(supported) < NEIGHBOURS:
        return supported
    around = sliding_window_view(np.pad(supported, NEIGHBOURS // 2, "reflect"), NEIGHBOURS)
    return np.asarray(supported & (around.sum(axis=1) >= AGREEING))
