"""Any mechanism with inertial values. Driven joints follow their path exactly, and passive ones swing."""

from collections.abc import Callable, Mapping

import numpy as np

from rtid.errors import InputError
from rtid.models.linkage import Linkage, StatedDynamics
from rtid_host.plants.joint_paths import WIDEST, Array, LivelyPath, PlannedPath, half_travel, middle
from rtid_host.plants.plant import Sampling, with_defaults
from rtid_host.plants.swinging import Swinging

DURATION = 30.0  # of a file, and of the preview that sizes the noise
LONGEST_STEP = 1e-3  # seconds
PREVIEW_RATE = 250.0
PACES = (1.0, 0.8, 0.6, 0.45, 0.3)  # that are tried, until the torques keep to the joints' effort


class UrdfRig:
    def __init__(
        self, linkage: Linkage, sampling: Sampling, values: Mapping[str, float], planned: Array | None = None
    ) -> None:
        settings = with_defaults(values, linkage.joint_values())
        for name, value in settings.items():
            if value < 0 and not name.startswith("offset"):
                raise InputError(
                    f"Friction and rotors cannot be negative, and {name} is.\nTry: --set {name}=0"
                )
        self._joints = joints = linkage.joints
        self._dynamics: StatedDynamics = linkage.dynamics(settings)
        self._driven = [at for at, each in enumerate(joints) if not each.passive]
        self._turns = np.array([not each.slides for each in joints])
        self.rate, self.truth = sampling.rate, self._dynamics.truth
        self.channels = (
            "t",
            *(f"q{at + 1}" for at in range(len(joints))),
            *(f"tau{at + 1}" for at in self._driven),
        )
        path, preview = self._path(sampling, planned)
        self._motion = Swinging(joints, self._dynamics, path, self.rate, LONGEST_STEP)
        self._noise = sampling.noise * np.sqrt(np.mean(preview**2, axis=0))
        # A slide's encoder has its bits over the stroke.
        strokes = [2 * (half_travel(each) if each.travel else WIDEST[True]) for each in joints]
        self._per_turn = np.where(self._turns, 1.0, np.array(strokes) / (2 * np.pi))
        self._sampling, self._random, self._row = sampling, np.random.default_rng(sampling.seed), 0
        self._strayed = np.zeros(len(joints), bool)

    def advance(self, rows: int) -> Array:
        time = np.arange(self._row, self._row + rows) / self.rate
        self._row += rows
        motion = self._motion.advance(rows)
        self._strayed |= [
            abs(q - middle(joint)).max() > half_travel(joint)
            for joint, q in zip(self._joints, motion[0].T, strict=True)
        ]
        positions = self._sampling.encoded(motion[0] / self._per_turn) * self._per_turn
        noise = self._noise * self._random.standard_normal((rows, len(self._driven)))
        return np.column_stack([time, positions, self._torques(motion) + noise]) + 0.0

    @property
    def remarks(self) -> list[str]:
        return [
            f"The passive joint {at + 1} swung beyond its limits, since it has no end stops here."
            for at in np.flatnonzero(self._strayed)
        ]

    def _torques(self, motion: Array) -> Array:
        """Of the driven joints."""
        positions = np.where(self._turns, np.fmod(motion[0], 2 * np.pi), motion[0])
        return self._dynamics.torques(np.array([positions, motion[1], motion[2]]))[:, self._driven]

    def _path(self, sampling: Sampling, planned: Array | None) -> tuple[Callable[[Array], Array], Array]:
        """With a preview of its torques."""
        if planned is not None:
            return PlannedPath(self._joints, planned, self.rate), self._torques(planned)
        efforts = np.array([self._joints[at].effort or np.inf for at in self._driven])
        for pace in PACES:
            path = LivelyPath(self._joints, sampling.seed, pace)
            rough = Swinging(self._joints, self._dynamics, path, PREVIEW_RATE, 1 / PREVIEW_RATE)
            motion = rough.advance(round(DURATION * PREVIEW_RATE))
            torques = self._torques(motion)
            # No pace helps a joint that cannot even hold these poses.
            hopeless = abs(self._torques(motion * np.reshape([1, 0, 0], (3, 1, 1)))).max(axis=0) > efforts
            if ((abs(torques).max(axis=0) <= efforts) | hopeless).all():
                break
        return path, torques
