"""The tree of moving bodies that a URDF describes. Links that are fixed to each other are one body."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from rtid import checks, limits
from rtid.errors import InputError
from rtid.models.family import Doubles
from rtid.models.physical.urdf.document import numbers

MOVING = ("revolute", "continuous", "prismatic")
BASE = -1  # the parent of a body that hangs on the fixed base
SQUARE = 1e-5  # a direction within this of an axis is that axis: 1.5708 means a right angle
DIGITS = 12  # that are kept, so that every platform's sine gives the same geometry


class Pose(NamedTuple):
    """Of one frame within another."""

    rotation: Doubles
    position: Doubles

    def then(self, inner: "Pose") -> "Pose":
        return Pose(self.rotation @ inner.rotation, self.position + self.rotation @ inner.position)

    @property
    def matrix(self) -> Doubles:
        return np.block([[self.rotation, self.position[:, None]], [np.array([0.0, 0.0, 0.0, 1.0])]])


SAME = Pose(np.eye(3), np.zeros(3))


class PlacedLink(NamedTuple):
    """A link within its body. `moments` sum [[x x', x], [x', 1]] over its mass, in its own frame."""

    name: str
    pose: Pose
    moments: Doubles | None  # None without <inertial>


@dataclass
class Body:
    """Its frame is that of its joint's child link."""

    joint: str
    slides: bool
    parent: int
    pose: Pose  # in its parent, where the joint is at zero
    axis: Doubles
    travel: tuple[float, float] | None
    top_speed: float | None
    effort: float | None
    damping: float
    friction: float
    parts: list[PlacedLink] = field(default_factory=list)

    @property
    def moments(self) -> Doubles:
        placed = (
            each.pose.matrix @ each.moments @ each.pose.matrix.T
            for each in self.parts
            if each.moments is not None
        )
        return sum(placed, np.zeros((4, 4)))


def read(robot: Element, source: str) -> list[Body]:
    """In the file's order of movable joints."""
    links, joints = _by_name(robot, "link", source), _by_name(robot, "joint", source)
    children: dict[str, list[Element]] = {name: [] for name in links}
    hangs_on: dict[str, str] = {}
    for name, joint in joints.items():
        where = f"{source}: the joint {checks.brief(name)}"
        _require_kind(joint, where)
        parent, child = (_link_of(joint, end, links, where) for end in ("parent", "child"))
        if child in hangs_on:
            raise _loop(source, child)
        hangs_on[child] = name
        children[parent].append(joint)
    moving = [name for name, joint in joints.items() if joint.get("type") in MOVING]
    if not 1 <= len(moving) <= limits.AXES:
        raise InputError(
            f"{source} has {len(moving)} movable joints, and rtid takes 1 to {limits.AXES}.\n"
            'Try: type="fixed" for those that do not move in the test'
        )
    roots = [name for name in links if name not in hangs_on]
    if len(roots) > 1:
        raise InputError(
            f"{source} has no joint between {checks.brief(roots[0])} and {checks.brief(roots[1])}.\n"
            "Try: a fixed one"
        )
    bodies: dict[int, Body] = {}
    reached, waiting = set(), [(root, BASE, SAME) for root in roots]
    while waiting:
        link, body, pose = waiting.pop()
        reached.add(link)
        if body != BASE:
            bodies[body].parts.append(
                PlacedLink(link, pose, _moments(links[link], f"{source}: the link {checks.brief(link)}"))
            )
        for joint in children[link]:
            name, child = joint.attrib["name"], _link_of(joint, "child", links, source)
            where = f"{source}: the joint {checks.brief(name)}"
            placed = pose.then(_pose(joint.find("origin"), where))
            if name in moving:
                bodies[at := moving.index(name)] = _body(joint, body, placed, where)
            waiting.append((child, at, SAME) if name in moving else (child, body, placed))
    if len(reached) < len(links):
        raise _loop(source, next(name for name in links if name not in reached))
    return [bodies[at] for at in range(len(moving))]


def lineage(bodies: list[Body], at: int) -> Iterator[int]:
    """A body, then its parent, and so on to the base."""
    while at != BASE:
        yield at
        at = bodies[at].parent


def _by_name(robot: Element, tag: str, source: str) -> dict[str, Element]:
    found: dict[str, Element] = {}
    for element in robot.findall(tag):
        if not (name := element.get("name")) or name in found:
            fault = f"two {tag}s named {checks.brief(name)}" if name else f"a {tag} without a name"
            raise InputError(f"{source} has {fault}.\nTry: a name of its own for each {tag}")
        found[name] = element
    return found


def _require_kind(joint: Element, where: str) -> None:
    if (kind := joint.get("type", "")) not in (*MOVING, "fixed"):
        raise InputError(
            f"{where} is of the type {checks.brief(kind)}, and rtid needs a fixed base and single axes.\n"
            'Try: type="fixed" if it stays still in the test, or a revolute or prismatic joint for each axis'
        )
    if kind != "fixed" and joint.find("mimic") is not None:
        raise InputError(
            f"{where} is a mimic joint, which has no position or motor of its own.\n"
            'Try: type="fixed" for it and the joint that it follows, if they stay still in the test'
        )


def _link_of(joint: Element, end: str, links: dict[str, Element], where: str) -> str:
    name = "" if (element := joint.find(end)) is None else element.get("link", "")
    if name not in links:
        raise InputError(
            f'{where} has no {end} among the links: {checks.brief(name)}.\nTry: <{end} link="NAME"/>'
        )
    return name


def _loop(source: str, link: str) -> InputError:
    return InputError(
        f"{source} closes a loop at the link {checks.brief(link)}, and rtid takes only trees.\n"
        "Try: a term table with the equations of the closed chain"
    )


def _pose(origin: Element | None, where: str) -> Pose:
    rotation = np.eye(3)
    for axis, angle in enumerate(numbers(origin, "rpy", (0, 0, 0), where)):
        turn, after, before = np.eye(3), (axis + 1) % 3, (axis + 2) % 3
        turn[after, after] = turn[before, before] = math.cos(angle)
        turn[before, after], turn[after, before] = math.sin(angle), -math.sin(angle)
        rotation = turn @ rotation
    return Pose(rotation, numbers(origin, "xyz", (0, 0, 0), where).astype(np.float64))


def _squared(directions: Doubles) -> Doubles:
    nearest = np.round(directions)
    return np.where(
        abs(directions - nearest) < np.where(nearest, SQUARE**2, SQUARE), nearest, directions
    ).round(DIGITS)


def _body(joint: Element, parent: int, pose: Pose, where: str) -> Body:
    axis, limit, dynamics = (
        numbers(joint.find("axis"), "xyz", (1, 0, 0), where),
        joint.find("limit"),
        joint.find("dynamics"),
    )
    if not np.linalg.norm(axis) > SQUARE:
        raise InputError(f'{where} has an axis of no length.\nTry: <axis xyz="0 0 1"/>')

    def limited(attribute: str) -> float:
        """Exporters write huge limits for none."""
        try:
            return float(numbers(limit, attribute, (0,), where)[0])
        except InputError:
            return 0.0

    low, high = limited("lower"), limited("upper")
    return Body(
        joint.attrib["name"],
        joint.get("type") == "prismatic",
        parent,
        Pose(_squared(pose.rotation), pose.position.round(DIGITS)),
        _squared(axis / np.linalg.norm(axis)),
        (low, high) if low < high and joint.get("type") != "continuous" else None,
        abs(limited("velocity")) or None,
        abs(limited("effort")) or None,
        float(numbers(dynamics, "damping", (0,), where)[0]),
        float(numbers(dynamics, "friction", (0,), where)[0]),
    )


def _moments(link: Element, where: str) -> Doubles | None:
    if (inertial := link.find("inertial")) is None:
        return None
    inertia = np.array(
        [
            [numbers(inertial.find("inertia"), f"i{min(a, b)}{max(a, b)}", (0,), where)[0] for a in "xyz"]
            for b in "xyz"
        ]
    )
    central = np.zeros((4, 4))
    central[:3, :3] = np.trace(inertia) / 2 * np.eye(3) - inertia
    central[3, 3] = numbers(inertial.find("mass"), "value", (0,), where)[0]
    centre = _pose(inertial.find("origin"), where).matrix
    return np.asarray(centre @ central @ centre.T)
