"""What a motion would tell of a physical model's parameters, given rough values of them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

import rtid
from rtid.models.family import Family
from rtid.online import OnlineModel
from rtid.results.intervals import widest
from rtid_host.excite import signals
from rtid_host.excite.signals import Array, Space

POINTS_PER_CYCLE = 12
SIGN_SPAN = 0.15  # seconds; a step over the travel in that time is what coarseness adds to an interval
CREEP = 0.1  # of the mean speed; the identifier learns nothing from slower motion
NEGLIGIBLE = 0.004  # of the input: an interval this small shows that a term is absent
STARTS, STEPS = 2, 40
MOST_SECONDS, MOST_SECONDS_OF_MECHANISM = 1200, 120
PIECE = 4096  # rows whose terms are held at once


class Rig:
    def __init__(self, model: Family, guesses: Mapping[str, float], centre: Array) -> None:
        equations = model.regressor()
        assert equations
        self.model, self.equations, self.centre = model, equations, centre
        self.values = np.array([guesses.get(name, 0.0) for name in equations.names])

    def regressors(self, motion: Array, period: float, softness: Array | float = 0.0) -> tuple[Array, Array]:
        """The terms, as (axes, time, parameters), and the inputs that the motion needs, as (time, axes)."""
        q, dq, ddq = motion
        direction = np.tanh(dq / softness) if np.all(softness) else np.sign(dq)
        return self.equations.evaluate(np.array([q + self.centre, dq, ddq]), direction, self.values, period)

    def inputs(self, motion: Array, period: float) -> Array:
        """A mechanism's in pieces, since its terms would fill the memory. None of them reads the time."""
        pieces = np.array_split(motion, motion.shape[1] // PIECE + 1 if self.model.linkage() else 1, axis=1)
        return np.concatenate([self.regressors(each, period)[1] for each in pieces])


@dataclass(frozen=True)
class Sensors:
    rate: float
    noise: Array  # of each input. It does not shrink with the signal.
    step: Array  # of each encoder


def optimise(rig: Rig, space: Space, sensors: Sensors, share: float, random: np.random.Generator) -> Array:
    """The tones' weights that bring the least-known parameter closest to `share` of its value."""
    points = int(np.clip(POINTS_PER_CYCLE * space.band[1] * space.duration, 200, 3000))
    time = np.linspace(0, space.duration, points)
    basis = signals.tones(space, time, space.hertz)
    starts = [signals.random_weights(space, random) for _ in range(STARTS)]
    noise = np.maximum(sensors.noise, 1e-20) / np.sqrt(sensors.rate * time[1])

    def cost(weights: Array) -> float:
        motion = space.fitted(signals.mixed(basis, weights.reshape(space.axes, -1)), grow=False)
        speed = np.abs(motion[1]).mean(axis=0) + 1e-30
        terms, inputs = rig.regressors(motion, time[1], CREEP * speed / 2)
        gate = np.tanh((motion[1] / (CREEP * speed)) ** 2)
        rows = (terms * (gate / noise).T[:, :, None]).reshape(-1, len(rig.values))
        size = np.linalg.norm(rows, axis=0) + 1e-30
        variances = (
            np.diag(np.linalg.inv((rows / size).T @ (rows / size) + 1e-7 * np.eye(len(size)))) / size**2
        )
        blur = (rig.equations.directed * sensors.step / (SIGN_SPAN * speed)).max(axis=1) * rig.values
        effects = (terms.std(axis=1) + np.abs(terms.mean(axis=1))) / (inputs.std(axis=0)[:, None] + 1e-30)
        goals = np.where(
            rig.values != 0, share * np.abs(rig.values), NEGLIGIBLE / (effects.max(axis=0) + 1e-30)
        )
        # The worst of them, smoothed enough to have a gradient.
        return float(np.logaddexp.reduce(4 * np.log((4 * variances + blur**2) / goals**2)) / 4)

    options = {"maxiter": STEPS, "maxfun": STEPS * (starts[0].size + 5), "eps": 3e-3}
    found = [minimize(cost, start.ravel(), method="L-BFGS-B", options=options) for start in starts]
    return np.asarray(min(found, key=lambda each: each.fun).x).reshape(space.axes, -1)


def rehearse(
    rig: Rig, motion: Array, sensors: Sensors, share: float, random: np.random.Generator, longest: float
) -> tuple[float | None, rtid.Result]:
    """Identifies a rig that follows the motion exactly, repeating it for up to `longest` seconds.

    Returns when every parameter was settled, if ever, and the result after one run of the signal.
    """
    rate, noise, step = sensors.rate, sensors.noise, sensors.step
    inputs = rig.inputs(motion, 1 / rate)
    position = motion[0] + rig.centre
    position = np.round(position / step) * step if step.all() else position
    identifier = OnlineModel(rig.model.settings.with_options({"plain": True}))
    block, settled, once = max(len(position) // 40, 1), None, None
    for run in range(max(int(longest * rate / len(position)), 1)):
        for start in range(0, len(position), block):
            rows = slice(start, start + block)
            noisy = inputs[rows] + noise * random.standard_normal(inputs[rows].shape)
            identifier.update_many(position=position[rows], input=noisy)
            if settled is None and widest((result := identifier.result()).parameters)[1] <= 100 * share:
                settled = result.seconds
        once = identifier.result() if run == 0 else once
        if settled is not None:
            break
    assert once
    return settled, once
