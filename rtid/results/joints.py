"""A mechanism's result by joint, so that sixty parameters stay readable."""

import math
from collections.abc import Mapping, Sequence

from rtid.results.fields import Joint, Parameter, ResultFields
from rtid.results.intervals import percent_open, widest

MANY = 12  # parameters; a view that is short of room sums up more by joint


def are_many(result: ResultFields) -> bool:
    return bool(result.joints) and len(result.parameters) > MANY


def grouped(result: ResultFields) -> list[tuple[str, Mapping[str, Parameter]]]:
    """Each joint's title and parameters. Without joints there is one group, with no title."""
    return [
        (title(at, joint), {name: result.parameters[name] for name in joint.parameters})
        for at, joint in enumerate(result.joints)
    ] or [("", result.parameters)]


def title(at: int, joint: Joint) -> str:
    return f"{at + 1}: {joint.name}" + " (passive)" * joint.passive


def counted(joints: Sequence[Joint]) -> str:
    """For an error about the count of channels."""
    titles = ", ".join(joint.name + " (passive)" * joint.passive for joint in joints)
    return f"The URDF has {len(joints)} movable joint{'s' * (len(joints) > 1)}, in this order: {titles}."


def settled(parameters: Mapping[str, Parameter], target: float) -> int:
    """How many are within so many percent, negligible or fixed."""
    return sum(percent_open(each) <= target for each in parameters.values())


def least_certain(parameters: Mapping[str, Parameter]) -> str:
    name, percent = widest(parameters)
    if percent == math.inf:
        others = sum(percent_open(each) == math.inf for each in parameters.values()) - 1
        return f"{name}{f' and {others} more' * bool(others)}: not identified"
    return f"{name}: ±{percent:.2g}%" if percent else ""
