"""Each joint's torque as a linear function of each body's ten inertial parameters.

With w, dw and a the angular velocity, angular acceleration and acceleration less gravity of a body's frame,
and m, h and I its mass, first moment and inertia about that frame, the body needs the force and the moment

    f = m a + (dw x + w x w x) h,     n = I dw + w x I w + h x a

A joint between it and the base, whose unit motion gives that frame the turn t and the velocity v, bears
t . n + v . f of that.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rtid.models.family import Doubles
from rtid.models.physical.expression import Node, Signal, apply
from rtid.models.physical.urdf import algebra as al
from rtid.models.physical.urdf.algebra import NOTHING, Scalar, Vector
from rtid.models.physical.urdf.bodies import BASE, Body, lineage

GRAVITY = 9.81  # m/s², down the root link's z
MASS = 3  # the index of a mass among x, y and z, as in a body's moments


class Inertial(NamedTuple):
    """A parameter of a body: an inertia for two axes, a first moment for an axis and MASS, or the mass."""

    body: int
    first: int
    second: int

    @property
    def lengths(self) -> int:
        """Its unit is kg times metres to this power."""
        return (self.first != MASS) + (self.second != MASS)

    @property
    def selector(self) -> Doubles:
        """The sum of this times a body's moments is the parameter."""
        chosen = np.zeros((4, 4))
        chosen[self.first, self.second] += 0.5
        chosen[self.second, self.first] += 0.5
        return (
            np.diag([1.0, 1.0, 1.0, 0.0]) * (self.first == self.second) - chosen
            if self.lengths == 2
            else chosen
        )


class _Motion(NamedTuple):
    spin: Vector  # w
    spin_rate: Vector
    acceleration: Vector
    twists: dict[int, tuple[Vector, Vector]]  # t and v, of each joint from the base on


def regressor(bodies: list[Body]) -> dict[Inertial, tuple[Node, ...]]:
    """Each parameter's expression on each joint: from the base outwards, and by merit within a body."""
    motions = {BASE: _Motion(NOTHING, NOTHING, al.constant(np.array([0, 0, GRAVITY])), {})}
    columns = {}
    for at in sorted(range(len(bodies)), key=lambda at: len(list(lineage(bodies, at)))):
        motion = motions[at] = _moved(motions[bodies[at].parent], bodies[at], at)
        for parameter in _by_merit(bodies[at], at):
            columns[parameter] = tuple(
                _borne(parameter, motion, *motion.twists[joint]).whole if joint in motion.twists else 0.0
                for joint in range(len(bodies))
            )
    return columns


def _by_merit(body: Body, at: int) -> Iterator[Inertial]:
    """Those that come first are kept where several act alike: the ones that its own joint feels."""
    along = int(abs(body.axis).argmax())
    b, c = (axis for axis in range(3) if axis != along)
    pairs = [
        (along, along),
        (b, MASS),
        (c, MASS),
        (b, b),
        (b, c),
        (b, along),
        (c, along),
        (c, c),
        (along, MASS),
    ]
    pairs.insert(0 if body.slides else len(pairs), (MASS, MASS))
    return (Inertial(at, *sorted(pair)) for pair in pairs)


def _moved(parent: _Motion, body: Body, at: int) -> _Motion:
    q, dq, ddq = (Scalar(1.0, Signal(name, at)) for name in ("q", "dq", "ddq"))
    axis, offset = al.constant(body.axis), al.constant(body.pose.position)
    along = np.outer(body.axis, body.axis)
    if body.slides:
        offset = al.add(offset, al.stretched(q, al.constant(body.pose.rotation @ body.axis)))

    def own(vector: Vector) -> Vector:
        """From the parent's frame to the body's."""
        unturned = al.mapped(body.pose.rotation.T, vector)
        if body.slides:
            return unturned
        cos, sin = (Scalar(1.0, apply(name, q.node)) for name in ("cos", "sin"))
        across = al.stretched(cos, al.mapped(np.eye(3) - along, unturned))
        return al.add(al.mapped(along, unturned), across, al.stretched(sin, al.cross(unturned, axis)))

    spin, spin_rate = own(parent.spin), own(parent.spin_rate)
    acceleration = own(al.add(parent.acceleration, _carried(parent, offset)))
    twists = {joint: (own(t), own(al.add(v, al.cross(t, offset)))) for joint, (t, v) in parent.twists.items()}
    speed, speeding = al.stretched(dq, axis), al.stretched(ddq, axis)
    if body.slides:
        coriolis = al.stretched(Scalar(2.0), al.cross(spin, speed))
        return _Motion(
            spin, spin_rate, al.add(acceleration, coriolis, speeding), twists | {at: (NOTHING, axis)}
        )
    spin_rate = al.add(spin_rate, al.cross(spin, speed), speeding)
    return _Motion(al.add(spin, speed), spin_rate, acceleration, twists | {at: (axis, NOTHING)})


def _carried(motion: _Motion, offset: Vector) -> Vector:
    """The acceleration of a point of the body, beyond that of its frame."""
    return al.add(al.cross(motion.spin_rate, offset), al.cross(motion.spin, al.cross(motion.spin, offset)))


def _borne(parameter: Inertial, motion: _Motion, turn: Vector, velocity: Vector) -> Scalar:
    _, first, second = parameter
    if first == MASS:
        return al.dot(velocity, motion.acceleration)
    if second == MASS:
        force = _carried(motion, al.constant(np.eye(3)[first]))
        return al.total([al.dot(velocity, force), al.cross(motion.acceleration, turn)[first]])
    across = al.cross(turn, motion.spin)
    return al.total(
        al.times(a[k], b[other])
        for k, other in dict.fromkeys([(first, second), (second, first)])
        for a, b in ((turn, motion.spin_rate), (across, motion.spin))
    )
