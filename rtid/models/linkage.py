"""What a model that knows its links and joints offers to the tools."""

import hashlib
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from rtid.kernels import Engine
from rtid.results import Result

_Doubles = NDArray[np.float64]
URDF_TITLE = "Written by rtid convert"
_SEAL = re.compile(rb"<!-- rtid checksum [0-9a-f]{16} -->\r?\n?")


class JointLimits(NamedTuple):
    """In SI. None where the model's file gives none."""

    name: str
    slides: bool
    passive: bool
    travel: tuple[float, float] | None
    top_speed: float | None
    effort: float | None


class StatedDynamics(NamedTuple):
    truth: dict[str, float]  # the model's parameters
    # From (3, samples, joints), the positions, velocities and accelerations, to (samples, joints).
    torques: Callable[[_Doubles], _Doubles]  # without the friction of passive joints


class WrittenUrdf(NamedTuple):
    data: bytes
    remarks: list[str]  # how far it is from the model, and what it leaves out


class Linkage(Protocol):
    @property
    def joints(self) -> Sequence[JointLimits]: ...

    @property
    def has_inertias(self) -> bool:
        """Whether its file states any."""

    def joint_values(self) -> dict[str, float]:
        """Each joint's friction, rotor and offset, as its file states them."""

    def rough_values(self) -> dict[str, float]:
        """Of every parameter: the file's, with plausible links where it has none."""

    def dynamics(self, joint_values: Mapping[str, float]) -> StatedDynamics:
        """Of the file's links, with these in place of its own joint values."""

    def written(self, engine: Engine, result: Result, units: Mapping[str, Sequence[str]]) -> WrittenUrdf:
        """Its file, with the values that were identified."""


def sealed(data: bytes) -> bytes:
    """With a last line that shows whether anyone has edited it since."""
    data = _SEAL.sub(b"", data).rstrip() + b"\n"
    return data + b"<!-- rtid checksum %b -->\n" % hashlib.sha256(data).hexdigest()[:16].encode()


def is_sealed(data: bytes) -> bool:
    return sealed(data) == data
