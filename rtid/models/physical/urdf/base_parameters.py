"""Reduces the bodies' parameters to those that any motion could tell apart.

The columns of the regressor are taken in order, on random states. One that the earlier ones already explain
is dropped, and its parameter is lumped into theirs.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rtid.models.family import Doubles
from rtid.models.physical import expression
from rtid.models.physical.expression import Node, Signal
from rtid.models.physical.urdf.bodies import Body
from rtid.models.physical.urdf.newton_euler import GRAVITY

STATES = 200
# Of a column's natural size. Axes that are parallel within about this angle count as parallel, since 3.14 is
# often written for half a turn, and no test could tell the parameters that so small an angle sets free.
INDEPENDENT = 3e-3
ROUNDING = 1e-9  # a part of a column that is no larger is zero, but for rounding


class Reduction(NamedTuple):
    kept: list[int]
    lumping: Doubles  # (kept, all): each base parameter as a sum of the bodies'
    acts: Any  # (all, joints): whether a column is anything but zero there


def reach(bodies: Sequence[Body]) -> float:
    """A length that is typical of the mechanism, in metres."""
    lengths = [np.linalg.norm(each.pose.position) for each in bodies if each.parent >= 0]
    return (
        float(max([*lengths, *(np.ptp(each.travel) for each in bodies if each.slides and each.travel), 0]))
        or 1.0
    )


def reduce(bodies: Sequence[Body], columns: Sequence[Sequence[Node]], lengths: Doubles) -> Reduction:
    """The unit of each column's parameter is kg times metres to the power of its `lengths`."""
    length, random = reach(bodies), np.random.default_rng(0)
    travel = np.array([length if each.slides else 1.0 for each in bodies])
    sizes = {"q": np.pi, "dq": np.sqrt(GRAVITY / length), "ddq": GRAVITY / length}
    values: dict[Node, Any] = {
        Signal(name, axis): size * travel[axis] * random.uniform(-1, 1, STATES)
        for name, size in sizes.items()
        for axis in range(len(bodies))
    }
    table = np.array(
        [[expression.evaluate(node, values) + np.zeros(STATES) for node in each] for each in columns]
    )
    natural = GRAVITY * length ** (1.0 - lengths) * np.sqrt(STATES)
    table *= travel[:, None] / natural[:, None, None]
    acts, table = np.linalg.norm(table, axis=2) > ROUNDING, table.reshape(len(columns), -1)
    kept, left = [], table.copy()
    for at, column in enumerate(left):
        if (size := np.linalg.norm(column)) > INDEPENDENT:
            kept.append(at)
            left[at + 1 :] -= np.outer(left[at + 1 :] @ column, column / size**2)
    shares = np.linalg.lstsq(table[kept].T, table.T, rcond=None)[0]
    return Reduction(kept, np.where(abs(shares) > ROUNDING, shares, 0) * natural / natural[kept, None], acts)
