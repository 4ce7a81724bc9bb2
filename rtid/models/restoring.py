"""`restoring-force`: g = u − M·a as a function of the positions and velocities."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from rtid import checks, limits
from rtid._core.engine import Engine
from rtid.errors import InputError
from rtid.models.family import Findings, Names
from rtid.models.regression import Regression
from rtid.models.settings import Settings
from rtid.results import Caution

SPIKE = 4  # samples in a row that may still be a spike
STATES = 3  # of hysteresis, for each position


class Restoring(Regression):
    roles = ("position", "velocity", "acceleration", "input")  # in the order of rtid_restoring.h

    def __init__(self, settings: Settings) -> None:
        count = len(settings.mass) if settings.mass else 1
        settings = self._with_shape(settings, dict.fromkeys(self.roles, count))
        shape = settings.shape
        if "position" not in shape and ("velocity" in shape or "acceleration" not in shape):
            raise InputError(
                "restoring-force needs a position, or else an acceleration alone.\n"
                "Try: --position, or --acceleration without --velocity"
            )
        if len(set(shape.values())) > 1:
            counts = ", ".join(f"{count} of {role}" for role, count in shape.items())
            raise InputError(
                f"Each degree of freedom needs one channel of each kind, and there are {counts}.\n"
                "Try: as many of each, with a column of zeros for a mass that no force acts on"
            )
        self.targets = checks.whole("The degrees of freedom", max(shape.values()), 1, limits.AXES)
        self.features = self.targets * (2 + STATES * settings.hysteresis)
        self._mass = _mass_matrix(settings.mass, self.targets)
        for axis in settings.angles:
            checks.whole("Each of angles", axis, 1, self.targets)
        self._choose_learner(settings, ("mass", "hysteresis"), (15, 10))

    def config(self) -> dict[str, Any]:
        shape = self.settings.shape
        positions = shape.get("position", 0)
        return {
            "clock": self._clock(self.settings.angles if positions else (), stepped=positions),
            "outputs": self.targets,
            "kind": "restoring",
            "model": {
                "freedoms": self.targets,
                "measured": sum(1 << bit for bit, role in enumerate(self.roles) if role in shape),
                "hysteresis": int(self.settings.hysteresis),
                "mass": self._mass,
                "regression": self._regression_config(SPIKE),
            },
        }

    def outputs(self, names: Names) -> Sequence[str]:
        return self._numbered("force")

    def feature_names(self, names: Names) -> Sequence[str]:
        states = [f"{name}_{k + 1}" for name in self._numbered("z") for k in range(STATES)]
        return [
            *names.get("position", self._numbered("position")),
            *names.get("velocity", self._numbered("velocity")),
            *(states if self.settings.hysteresis else ()),
        ]

    def findings(self, engine: Engine, names: Names) -> Findings:
        found = super().findings(engine, names)
        if "input" not in self.settings.shape:
            assumed = Caution(
                "assumed-free", "No input was given, so the rig is taken to swing freely. Try: --input"
            )
        elif self.settings.mass is None:
            assumed = Caution("assumed-mass", "No mass was given, so it is taken as 1. Try: --mass M")
        else:
            return found
        return dataclasses.replace(found, warnings=(*found.warnings, assumed))

    def _numbered(self, stem: str) -> list[str]:
        return [stem] if self.targets == 1 else [f"{stem}_{i + 1}" for i in range(self.targets)]


def _mass_matrix(rows: tuple[tuple[float, ...], ...] | None, count: int) -> list[float]:
    rows = ((1.0,),) if rows is None else rows
    if len(rows) not in (1, count) or any(len(row) != len(rows) for row in rows):
        raise InputError(
            f"The mass does not fit {count} degrees of freedom.\n"
            f"Try: one mass for all, {count} masses, or a {count} by {count} matrix in the rig file"
        )
    mass = np.array(rows) * (np.eye(count) if len(rows) == 1 else 1)
    if not (np.all(np.abs(mass) < 1e12) and np.linalg.eigvalsh(mass + mass.T).min() > 0):
        raise InputError("A mass must be above zero, and a matrix positive definite.\nTry: --mass 2.5")
    return [float(value) for value in mass.ravel()]
