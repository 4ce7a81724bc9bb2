"""Links that could be built: the file's own, or where it has none, solids that fit between the joints."""

from collections.abc import Mapping, Sequence

import numpy as np

from rtid.models.family import Doubles
from rtid.models.physical.urdf.bodies import BASE, Body
from rtid.models.physical.urdf.newton_euler import MASS
from rtid.models.physical.urdf.table import Mechanism

USUAL_SIZE = 0.1  # m, where all the joints meet in a point
GIRTH = 0.15  # a made-up link's RMS radius, over the longest link
THINNEST = 0.01  # a stated link's least RMS extent, over its largest
UNSTATED_MASS = 0.1  # of the lightest stated body, for one that the file leaves empty


def solid(mass: float, centre: Doubles, spread: Doubles) -> Doubles:
    """The moments of a mass whose points have this mean and covariance."""
    point = np.append(centre, 1.0)
    return np.asarray(mass * (np.outer(point, point) + np.pad(spread, (0, 1))))


def centred(moments: Doubles) -> tuple[float, Doubles, Doubles]:
    """The reverse of `solid`."""
    mass = float(moments[MASS, MASS])
    centre = moments[:MASS, MASS] / mass
    return mass, centre, moments[:MASS, :MASS] / mass - np.outer(centre, centre)


def standard_values(mechanism: Mechanism, moments: Sequence[Doubles]) -> Doubles:
    """Of bodies with these moments, and no rotors."""
    return np.array(
        [0.0 if isinstance(p, int) else np.sum(p.selector * moments[p.body]) for p in mechanism.standard]
    )


def links(mechanism: Mechanism, sizes: Mapping[str, float]) -> list[dict[str, Doubles]]:
    """For each body, the moments of its links that have mass, in the body's frame. All are positive definite.

    `sizes` are positive values of base parameters, which give the masses where the file has none at all.
    """
    bodies = mechanism.bodies
    lengths = [float(np.linalg.norm(each.pose.position)) for each in bodies if each.parent != BASE]
    girth = GIRTH * (max(lengths, default=0.0) or USUAL_SIZE)
    stated = [_stated(body, girth) for body in bodies]
    shapes = [_between_joints(bodies, at, girth) for at in range(len(bodies))]
    if masses := [sum(each[MASS, MASS] for each in own.values()) for own in stated if own]:
        mass = UNSTATED_MASS * min(masses)
    else:
        unit = standard_values(mechanism, shapes)
        sums = {name: shares @ unit for name, shares in mechanism.lumping.items()}
        ratios = [size / sums[name] for name, size in sizes.items() if sums.get(name, 0) > 0]
        mass = float(np.median(ratios)) if ratios else 1.0
    return [
        own or {body.parts[0].name: mass * shape}
        for body, own, shape in zip(bodies, stated, shapes, strict=True)
    ]


def _stated(body: Body, girth: float) -> dict[str, Doubles]:
    found = {}
    for name, pose, moments in body.parts:
        if moments is not None and moments[MASS, MASS] > 0:
            mass, centre, spread = centred(pose.matrix @ moments @ pose.matrix.T)
            squares, axes = np.linalg.eigh(spread)
            least = THINNEST**2 * max(squares.max(), girth**2)
            found[name] = solid(mass, centre, axes * np.maximum(squares, least) @ axes.T)
    return found


def _between_joints(bodies: Sequence[Body], at: int, girth: float) -> Doubles:
    """Of one kilogram, in thick rods from its own joint to each of the next."""
    ends = [each.pose.position for each in bodies if each.parent == at] or [np.zeros(3)]
    rods = [solid(1.0, end / 2, np.outer(end, end) / 12 + girth**2 * np.eye(3)) for end in ends]
    return np.asarray(np.mean(rods, axis=0))
