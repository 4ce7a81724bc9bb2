"""The motion of passive joints, while the driven ones follow their path.

With M and b their rows of the mass matrix and of all other rigid torques, which the model's program gives,

    M ddq + b + viscous dq + coulomb sign(dq) = 0

Leapfrog steps keep the speeds half a step from the positions. Friction is implicit, so it is stable at any
size, and a joint at rest sticks until the other torques on it exceed its Coulomb friction.
"""

from collections.abc import Callable, Sequence
from math import ceil

import numpy as np

from rtid.errors import InputError
from rtid.models.linkage import JointLimits, StatedDynamics
from rtid_host.plants.joint_paths import Array, half_travel, middle

PUSH = 1024.0  # the acceleration that measures M; a large one loses least to float32
LEAST_INERTIA = 1e-6  # of the largest, for a passive direction to count as having any
SWEEPS = 20  # over several joints' dry friction
LARGEST_TURN = 0.5  # radians in a step, beyond which the steps no longer follow


class Swinging:
    def __init__(
        self,
        joints: Sequence[JointLimits],
        dynamics: StatedDynamics,
        path: Callable[[Array], Array],
        rate: float,
        longest_step: float,
    ) -> None:
        """They start at rest at zero, or in the middle of a travel that does not hold zero."""
        self._own = own = np.flatnonzero([each.passive for each in joints])
        self._torques, self._path = dynamics.torques, path
        self._steps = ceil(1 / (rate * longest_step) - 1e-9)  # in a row
        self._step, self._done = 1 / (rate * self._steps), 0
        self._viscous, self._coulomb = (
            np.array([dynamics.truth[f"{stem}_{at + 1}"] for at in own]) for stem in ("viscous", "coulomb")
        )
        passive = [each for each in joints if each.passive]
        self._turns = np.array([not each.slides for each in passive], bool)
        self._q = np.array([middle(each) * (abs(middle(each)) > half_travel(each)) for each in passive])
        self._dq, self._ddq = np.zeros(len(own)), np.zeros(len(own))
        self._pushes = np.vstack([np.zeros(len(own)), PUSH * np.eye(len(own))])
        self._trial = np.zeros((3, len(own) + 1, len(joints)))
        if len(own):
            roots = np.linalg.eigvalsh(self._balance(path(np.zeros(1))[:, 0], self._dq)[0])
            if not roots[0] > LEAST_INERTIA * abs(roots[-1]):
                raise InputError(
                    "A passive joint moves no inertia, so nothing says how it would swing.\n"
                    "Try: an <inertial> with a mass and an inertia in its link"
                )

    def advance(self, rows: int) -> Array:
        """Of all the joints."""
        steps = self._steps if len(self._own) else 1
        ticks = np.arange(self._done, self._done + rows * steps) * (self._steps // steps)
        self._done += rows * steps
        motion = self._path(ticks.astype(np.float64) * self._step)
        for at in range(len(ticks) if len(self._own) else 0):
            motion[:, at, self._own] = self._moved(motion[:, at])
        if not (abs(motion[1][:, self._own[self._turns]]) * self._step < LARGEST_TURN).all():
            raise InputError(
                "A passive joint spins too fast to simulate.\nTry: friction, with --set viscous_N=VALUE"
            )
        return motion[:, ::steps]

    def _balance(self, planned: Array, speeds: Array) -> tuple[Array, Array]:
        """M and b."""
        trial, own = self._trial, self._own
        trial[:] = planned[:, None]
        trial[0][:, own] = np.where(self._turns, np.fmod(self._q, 2 * np.pi), self._q)
        trial[1][:, own], trial[2][:, own] = speeds, self._pushes
        torques = self._torques(trial)[:, own]
        return (torques[1:] - torques[0]) / PUSH, torques[0]

    def _moved(self, planned: Array) -> tuple[Array, Array, Array]:
        """Takes one step. Returns the state at its start."""
        h, q, before = self._step, self._q, self._dq
        inertia, bias = self._balance(planned, before + h / 2 * self._ddq)
        momentum = inertia @ before - h * (bias + self._viscous / 2 * before)
        inertia.flat[:: len(q) + 1] += h / 2 * self._viscous
        after = _slid(inertia, momentum, h * self._coulomb)
        self._q, self._dq, self._ddq = q + h * after, after, (after - before) / h
        return q, (before + after) / 2, self._ddq


def _slid(inertia: Array, momentum: Array, grip: Array) -> Array:
    """Solves inertia v + grip sign(v) = momentum, where sign(0) may be anything from -1 to 1."""
    if len(grip) == 1:
        return np.copysign(np.maximum(abs(momentum) - grip, 0), momentum) / inertia[0]  # type: ignore[no-any-return]
    mobility = np.linalg.inv(inertia)
    speeds, held = mobility @ momentum, np.zeros(len(grip))
    for _ in range(SWEEPS):
        before = held.tolist()
        for at in np.flatnonzero(grip):
            impulse = min(max(held[at] + speeds[at] / mobility[at, at], -grip[at]), grip[at])
            speeds, held[at] = speeds - mobility[at] * (impulse - held[at]), impulse
        if held.tolist() == before:
            break
    return np.asarray(speeds)
