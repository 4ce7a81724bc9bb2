"""`restoring-force`: g = u − M·a as a function of the positions and velocities."""

import dataclasses
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rtid import checks, limits
from rtid._core.constants import DAHL_STATES, LONGEST_SPIKE, Measured
from rtid.errors import InputError
from rtid.kernels import Engine, state
from rtid.kernels.config import ClockConfig, KernelConfig
from rtid.models.family import Description, Doubles, Findings, Names, Predict, Surface
from rtid.models.learned.common import Reservoir, TrainingRange
from rtid.models.learned.regression import Regression, RegressionConfig
from rtid.models.offline import Floats, Views
from rtid.models.options import Settings
from rtid.results import Caution
from rtid.samples import MOTION

USUAL_HIDDEN = (15, 10)
# The Kalman filter's cost grows with the square of the weights, and one force of one motion needs few.
SMALL_HIDDEN, SMALL_FEATURES = (8, 6), 2

# Of the surfaces that views draw.
GRID = 41
MARGIN = 0.12  # of the visited range, to each side
MOST_SURFACES = 4
FEWEST_VISITS = 16


@dataclasses.dataclass(frozen=True)
class RestoringConfig(KernelConfig):
    STRUCT, HEADER, KIND = "rtid_restoring_config", "rtid_restoring.h", "restoring"

    freedoms: int
    measured: int
    hysteresis: bool
    mass: Sequence[float]
    regression: RegressionConfig


class HysteresisRange(NamedTuple):
    hysteresis_range: Floats


class Restoring(Regression):
    options = ("angles", "mass", "hysteresis")
    roles = (*MOTION, "input")
    target_role = None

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
        self.features = self.targets * (2 + DAHL_STATES * settings.hysteresis)
        self._mass = _mass_matrix(settings.mass, self.targets)
        for axis in settings.angles:
            checks.whole("Each of angles", axis, 1, self.targets)
        is_small = self.features <= SMALL_FEATURES and settings.learner in (None, "ekf")
        self._choose_learner(settings, SMALL_HIDDEN if is_small else USUAL_HIDDEN)

    @classmethod
    def earlier_defaults(cls, arithmetic: int, settings: Settings) -> Mapping[str, Any]:
        return {"hidden": USUAL_HIDDEN} if arithmetic < 4 and settings.learner in (None, "ekf") else {}

    @classmethod
    def choose_roles(cls, named: Collection[str], present: Callable[[str], bool]) -> list[str]:
        motion = [role for role in MOTION if role in named]
        if motion == ["velocity"] and present("position"):
            motion = ["position", "velocity"]
        motion = motion or [role for role in MOTION if present(role)] or ["position"]
        return motion + ["input"] * ("input" in named or present("input"))

    def clock_config(self) -> ClockConfig:
        positions = self.settings.shape.get("position", 0)
        return self._clock(self.settings.angles if positions else (), stepped=positions)

    def model_config(self) -> RestoringConfig:
        measured = sum(Measured[role.upper()] for role in self.settings.shape)
        regression = self._regression_config(LONGEST_SPIKE)
        return RestoringConfig(self.targets, measured, self.settings.hysteresis, self._mass, regression)

    def outputs(self, names: Names) -> Sequence[str]:
        return self._numbered("force")

    def feature_names(self, names: Names) -> Sequence[str]:
        states = [f"{name}_{k + 1}" for name in self._numbered("z") for k in range(DAHL_STATES)]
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

    def describe(self, engine: Engine, names: Names) -> Description:
        def listed(each: Sequence[str]) -> str:
            return each[0] if len(each) == 1 else f"[{', '.join(each)}]"

        accelerations = names.get("acceleration", self._numbered("acceleration"))
        load = f"{listed(names['input'])} − " if "input" in names else "−"
        forces = listed(self.outputs(names))
        rows = np.reshape(self._mass, (self.targets, -1))
        mass = listed([listed([f"{each:g}" for each in row]) for row in rows])
        legend = [f"The mass M is {mass}{', since none was given' * (self.settings.mass is None)}."]
        if derived := [role for role in MOTION if role not in names]:
            legend.append(f"It works out the {' and the '.join(derived)} from the motion that was measured.")
        if self.settings.hysteresis:
            legend.append("Each z is a state of the Dahl model, which remembers the last reversals.")
        return self._described(
            "The restoring force, which is what the input leaves after inertia, as a function of the motion.",
            [
                f"{forces} = {load}M·{listed(accelerations)}",
                f"{forces} = f({', '.join(self.feature_names(names))})",
            ],
            " ".join(legend),
        )

    def validation_warnings(self) -> tuple[Caution, ...]:
        if self.settings.shape.keys() - {"input"} != {"acceleration"}:
            return ()
        message = (
            "From acceleration alone, the score and the predictions are those of the high-passed force, "
            "which leads the true one. Try: --position too, where it was measured"
        )
        return (Caution("high-passed", message),)

    def context(self, engine: Engine) -> Views:
        """Hysteresis states find their reach during a pass."""
        return [state.read(engine, HysteresisRange)] if self.settings.hysteresis else []

    def surfaces(self, engine: Engine, names: Names, predict: Predict) -> list[Surface]:
        count, seen = self.targets, state.read(engine, TrainingRange)
        kept = state.read(engine, Reservoir).reservoir.reshape(-1, self.features + count)[:, : 2 * count]
        if len(kept) < FEWEST_VISITS:
            return []
        low = np.minimum(seen.low[: 2 * count], kept.min(axis=0), dtype=np.float64)
        high = np.maximum(seen.high[: 2 * count], kept.max(axis=0), dtype=np.float64)
        grids = np.linspace(low - MARGIN * (high - low), high + MARGIN * (high - low), GRID)
        features, outputs = self.feature_names(names), self.outputs(names)
        return [
            Surface(
                (features[axis], features[count + axis], outputs[axis]),
                grids[:, axis],
                grids[:, count + axis],
                _force_on_grid(predict, grids, axis, count),
                kept[:, [axis, count + axis]].astype(np.float64),
            )
            for axis in range(min(count, MOST_SURFACES))
            if high[axis] > low[axis] and high[count + axis] > low[count + axis]
        ]

    def _numbered(self, stem: str) -> list[str]:
        return [stem] if self.targets == 1 else [f"{stem}_{i + 1}" for i in range(self.targets)]


def _force_on_grid(predict: Predict, grids: Doubles, axis: int, count: int) -> Doubles:
    """The grid is fed as motion: at each velocity a sweep out and back, which also loads any hysteresis."""
    out_and_back = np.concatenate([grids[:, axis], grids[::-1, axis]])
    states = np.tile(grids[GRID // 2], (2 * GRID * GRID, 1))
    states[:, axis] = np.tile(out_and_back, GRID)
    states[:, count + axis] = np.repeat(grids[:, count + axis], 2 * GRID)
    nothing = np.zeros((len(states), count))
    motion = {"position": states[:, :count], "velocity": states[:, count:], "acceleration": nothing}
    force = predict(motion | {"input": nothing})[:, axis].reshape(GRID, 2, GRID)
    return np.where(grids[:, count + axis, None] >= 0, force[:, 0], force[:, 1, ::-1])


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
