"""Where a mechanism's signal may lie: within its joints' own limits, and within the user's."""

from collections.abc import Sequence

import numpy as np

from rtid.errors import InputError
from rtid.models.linkage import JointLimits
from rtid_host.excite.signals import Array

USED = 0.9  # of the travel and of the top speed; the rest is for the controller's error
SPEED_UP_TIME = 0.5  # seconds to the highest speed, since a URDF has no limit of acceleration


def centre_of(joints: Sequence[JointLimits]) -> Array:
    return np.array([sum(each.travel) / 2 if each.travel else 0.0 for each in joints])


def bounds(joints: Sequence[JointLimits], centre: Array, asked: Array) -> Array:
    """`asked` and the result have a row each for angle, rate and acceleration. NaN asks for the usual."""
    found = asked.copy()
    for at, joint in enumerate(joints):
        low, high = joint.travel or (-np.inf, np.inf)
        if not low < centre[at] < high:
            raise InputError(
                f"The centre of joint {at + 1} is not within its travel, from {low:g} to {high:g} "
                f"{'m' if joint.slides else 'rad'}.\nTry: another --centre, or none for the middle"
            )
        own = USED * np.array([min(centre[at] - low, high - centre[at]), joint.top_speed or np.inf])
        if np.isnan(asked[0, at]) and not joint.slides:
            own[0] = min(own[0], np.pi)  # more than a turn shows nothing new
        found[:2, at] = np.fmin(asked[:2, at], own)
        for value, flag, what in zip(
            found[:2, at], ("--max-angle", "--max-rate"), ("travel", "speed"), strict=True
        ):
            if value == np.inf:
                raise InputError(
                    f"The URDF has no limit for the {what} of joint {at + 1}.\n"
                    f"Try: {flag}, or a <limit> in that joint"
                )
    found[2] = np.where(np.isnan(asked[2]), found[1] / SPEED_UP_TIME, asked[2])
    return found
