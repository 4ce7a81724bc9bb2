"""Makes the plant of `rtid simulate FILE.urdf`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rtid import models
from rtid.errors import InputError
from rtid_host.excite.tables import read_motion
from rtid_host.plants import Sampling
from rtid_host.plants.urdf_rig import DURATION, UrdfRig


def urdf_rig(
    path: Path, passive: Sequence[int], follow: Path | None, values: Mapping[str, float], **sampling: Any
) -> tuple[UrdfRig, float]:
    """With the usual duration of a file. `sampling` has the fields of Sampling, or None for the usual."""
    measured = Sampling(**{name: value for name, value in sampling.items() if value is not None})
    if not (linkage := models.family(models.named(path).with_options({"passive": passive})).linkage()):
        raise InputError(f"{path} is not a URDF, and only that says what its values are.\nTry: FILE.urdf")
    planned = read_motion(follow, measured.rate) if follow else None
    duration = DURATION if planned is None else planned.shape[1] / measured.rate
    return UrdfRig(linkage, measured, values, planned), duration
