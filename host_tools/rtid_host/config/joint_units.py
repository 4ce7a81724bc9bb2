"""Refuses a channel whose unit is that of the other kind of joint."""

from collections.abc import Mapping, Sequence

from rtid.errors import InputError
from rtid.results import Joint

# Of a joint that turns, and of one that slides. A velocity's is kept without its "/s".
UNITS = {"position": ("rad", "m"), "velocity": ("rad", "m"), "input": ("N·m", "N")}
KINDS = {"rad": "an angle", "m": "a length", "N·m": "a torque", "N": "a force"}


def require_fitting_units(
    joints: Sequence[Joint], names: Mapping[str, Sequence[str]], measured: Mapping[str, str]
) -> None:
    for role, units in UNITS.items():
        numbered = [each for each in enumerate(joints, 1) if role != "input" or not each[1].passive]
        for name, (number, joint) in zip(names.get(role, ()), numbered, strict=False):
            if measured.get(name) == (wrong := units[not joint.slides]):
                right = units[joint.slides].replace("·", "") + "/s" * (role == "velocity")
                raise InputError(
                    f"{name} has the unit of {KINDS[wrong]}, but joint {number} of the URDF, {joint.name}, "
                    f"{'slides' if joint.slides else 'turns'}.\n"
                    f"Try: --{role} in the joints' order; or, behind a screw or a belt, "
                    f"--unit {name}={right} --scale {name}=FACTOR"
                )
