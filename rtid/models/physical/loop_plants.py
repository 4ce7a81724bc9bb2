"""Each axis of an equation of motion as a plant for its own loop, at rest in the middle of its travel."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rtid._core.constants import EffectKind, Probe
from rtid._core.physical import estimates
from rtid.kernels import Engine, state
from rtid.models.family import Doubles, Findings, Names
from rtid.models.loop import Loads, LoopPlant
from rtid.models.physical.equations import Equations
from rtid.models.physical.expression import Signal
from rtid.models.physical.term_table import Term
from rtid.results import Parameter

POSES = 256  # over the travel
NUDGE = 0.01  # of a position, for a slope in float32
WIDEST = 0.5  # the half-width of a quantity that is known, as a share
ASSUMED_DELAY, DELAY_DOUBT = 1.5, 1.0  # periods, where the data does not give it
FRICTION_LEFT = 0.5  # the share of the viscous friction that is relied on
REACH = 10.0  # times a motion's own frequency: its RMS acceleration over half its top speed
FASTEST = 3  # the top speed's place among an axis's flaw_scales
EXACT = 1e-4  # a share that is only rounding


class Travelled(NamedTuple):
    """A plain model has neither."""

    flaw_scales: Doubles  # for each axis: its least and its greatest position from the origin, and more
    flaw_origin: Doubles


class _Linear:
    """Each quantity is a row: a weight for each free parameter, then the fixed terms' part."""

    def __init__(self, equations: Equations, parameters: Mapping[str, Parameter]) -> None:
        self._equations = equations
        free = [parameters[name] for name in equations.names]
        counts = [
            not (term.nuisance or each.negligible) for term, each in zip(equations.free, free, strict=True)
        ]
        self.values = np.append(np.multiply([each.value or 0.0 for each in free], counts), 1)
        self._halves = np.append([_half_width(each) for each in free], 0)
        self._doubted = np.append([not each.identified for each in free], False)

    def rows(self, q: Doubles, dq: Doubles | float = 0.0, ddq: Doubles | float = 0.0) -> Doubles:
        """Of the inputs, as (poses, axes, weights)."""
        motion = np.repeat(
            np.array(np.broadcast_arrays(q, dq, ddq), float), 2, axis=1
        )  # it needs two samples
        terms, inputs = self._equations.evaluate(motion, np.sign(motion[1]), self.values[:-1], np.inf)
        terms = terms.transpose(1, 0, 2)
        return np.dstack([terms, inputs - terms @ self.values[:-1]])[::2]

    def half_width(self, row: Doubles) -> float:
        used = abs(row) > EXACT
        return float(abs(row[used]) @ self._halves[used])

    def known(self, row: Doubles) -> float | None:
        used, value = abs(row) > EXACT, float(row @ self.values)
        if not used[:-1].any():
            return value if abs(value) > EXACT * abs(self.values[:-1]).max(initial=0) else None
        return value if not self._doubted[used].any() or self.half_width(row) < WIDEST * abs(value) else None


def loop_plants(
    equations: Equations, terms: Sequence[Term], found: Findings, engine: Engine, names: Names
) -> Iterator[LoopPlant]:
    if not (found.bandwidth and engine.rate):
        return
    linear, (poses, speeds) = _Linear(equations, found.parameters), _travel(engine, equations.axes)
    reaches = _reaches(engine)
    units, rest = np.eye(equations.axes), linear.rows(poses)
    masses = np.stack([linear.rows(poses, ddq=unit) - rest for unit in units], axis=2)
    rows = [masses[0, axis, axis] for axis in range(equations.axes)]
    axes = [axis for axis, row in enumerate(rows) if (linear.known(row) or 0) > 0]
    matrices = (masses @ linear.values)[:, axes][:, :, axes]
    owns = np.diagonal(matrices, axis1=1, axis2=2)
    if not axes or owns.min() <= 0:
        return
    # Loops of like shape each meet their own inertia, times an eigenvalue of this.
    shares = np.linalg.eigvals(matrices / owns[:, :, None]).real.clip(EXACT)
    freed = 1 / np.diagonal(np.linalg.pinv(matrices), axis1=1, axis2=2)
    for at, axis in enumerate(axes):
        nudged = linear.rows(poses + NUDGE * units[axis]) - linear.rows(poses - NUDGE * units[axis])
        springs = nudged[:, axis] @ linear.values / (2 * NUDGE)
        springs[abs(springs) < EXACT / NUDGE * abs(rest[:, axis] @ linear.values)] = 0
        viscous, coulomb = _friction(linear, poses[:1], axis, speeds[axis])
        delay, doubt = _delay(terms, found, engine, axis)
        plant = LoopPlant(
            names["input"][axis],
            (names.get("position") or names["velocity"])[axis],
            float(owns[0, at]),
            viscous=linear.known(viscous) or 0.0,
            stiffness=float(springs[0]),
            delay=ASSUMED_DELAY / engine.rate if delay is None else max(delay, 0.5 / engine.rate),
            band=(0.0, min(found.bandwidth, reaches[axis])),
            knows_delay=delay is not None,
            coupling=float(1 - (freed[:, at] / owns[:, at]).min()),
            loads=_static_loads(linear, poses, axis)._replace(
                viscous=linear.known(viscous), coulomb=linear.known(coulomb)
            ),
        )
        width = min(linear.half_width(rows[axis]) / plant.inertia, WIDEST)
        coupled = owns[:, at, None] * shares
        others = [
            replace(
                plant,
                inertia=float(inertia),
                viscous=plant.viscous * FRICTION_LEFT,
                stiffness=float(stiffness),
                delay=plant.delay + doubt,
            )
            for inertia in (coupled.min() * (1 - width), coupled.max() * (1 + width))
            for stiffness in np.unique([springs.min(), springs.max()])
        ]
        yield replace(plant, others=tuple(others))


def _half_width(parameter: Parameter) -> float:
    if parameter.fixed:
        return 0.0
    return np.inf if parameter.low is None or parameter.high is None else (parameter.high - parameter.low) / 2


def _travel(engine: Engine, axes: int) -> tuple[Doubles, Doubles]:
    """Poses, the middle one first, and a brisk speed for each axis. Without a record, it is a whole turn."""
    scales, origin = state.read(engine, Travelled)
    low, high, speeds = np.full(axes, -np.pi), np.full(axes, np.pi), np.ones(axes)
    if len(origin):
        least, greatest, speed = scales.reshape(axes, -1).T[:3]
        moved = greatest > least
        low, high = np.where(moved, origin + least, low), np.where(moved, origin + greatest, high)
        speeds = np.where(speed > 0, speed, speeds)
    # A position that has kept turning is brought back to where float32 resolves it.
    turns = np.where(high - low > 2 * np.pi, (low + high) / 2, 0)
    shares = np.vstack([np.full(axes, 0.5), np.random.default_rng(0).random((POSES, axes))])
    return low - turns + shares * (high - low), speeds


def _reaches(engine: Engine) -> Doubles:
    """The Hz up to which each axis's motion says something. A clean run's filter can be far wider."""
    accelerations = np.array([each.acceleration for each in estimates(engine, probed=False).axes])
    scales = state.read(engine, Travelled).flaw_scales.reshape(len(accelerations), -1)
    fastest = scales[:, FASTEST] if scales.size else np.zeros(len(accelerations))
    known = (fastest > 0) & (accelerations > 0)
    reaches = np.full(len(known), np.inf)
    reaches[known] = REACH * accelerations[known] / (np.pi * fastest[known])
    return reaches


def _friction(linear: _Linear, pose: Doubles, axis: int, speed: float) -> tuple[Doubles, Doubles]:
    """The slope and the intercept of a line through two speeds, as the mean of both directions."""
    way = np.eye(pose.shape[1])[axis]
    slow, fast = (
        (linear.rows(pose, each * way) - linear.rows(pose, -each * way))[0, axis] / 2
        for each in (speed / 2, speed)
    )
    return (fast - slow) / (speed / 2), 2 * slow - fast


def _static_loads(linear: _Linear, poses: Doubles, axis: int) -> Loads:
    """If the input at rest is an offset, a spring and a weight, of this axis's position alone."""
    poses = poses.copy()
    q = poses[:, axis] = np.linspace(-np.pi, np.pi, len(poses))
    shapes, loads = np.column_stack([q**0, q, np.cos(q), np.sin(q)]), linear.rows(poses)[:, axis]
    rows = np.linalg.lstsq(shapes, loads, rcond=None)[0]
    if abs((shapes @ rows - loads) @ linear.values).max() > EXACT * abs(loads @ linear.values).max():
        return Loads()
    offset, stiffness, cosine, sine = map(linear.known, rows)
    present = (abs(rows[2:, :-1]) > EXACT).any(axis=1) | [cosine is not None, sine is not None]
    if not present.any() or any(
        part is None and has for part, has in zip((cosine, sine), present, strict=True)
    ):
        return Loads(stiffness=stiffness, offset=offset)
    weight = complex(cosine or 0, sine or 0)
    return Loads(
        gravity=abs(weight), gravity_angle=float(np.angle(weight)), stiffness=stiffness, offset=offset
    )


def _delay(terms: Sequence[Term], found: Findings, engine: Engine, axis: int) -> tuple[float | None, float]:
    """From a term or a probe, and how much longer it may be."""
    period = 1 / (engine.rate or np.inf)
    doubt = DELAY_DOUBT * period
    for term in terms:
        each = found.parameters[term.name]
        if term.expressions[axis] == Signal("du", axis) and each.identified:
            if not each.negligible:
                return each.value, _half_width(each)
            doubt = max(doubt, (each.high or 0.0) - ASSUMED_DELAY * period)
    for probed in estimates(engine).effects[axis : axis + 1]:
        if probed.shares[EffectKind.DELAY] and probed.weights[Probe.DELAY] > probed.delay_half_width:
            return probed.weights[Probe.DELAY], probed.delay_half_width
    return None, doubt
