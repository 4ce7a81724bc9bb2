"""What a snapshot's model predicts: on the latest rows, and over a grid of positions and velocities."""

from dataclasses import dataclass

import numpy as np

import rtid
from rtid.models.physical import Physical
from rtid.models.restoring import Restoring
from rtid.validation import Validator
from rtid_host.view.history import Array, Snapshot

GRID = 41
MARGIN = 0.12  # of the visited range, to each side
MOST_SURFACES = 4
FEWEST_VISITS = 16


@dataclass(frozen=True)
class Fit:
    output: str
    times: Array
    measured: Array
    predicted: Array  # NaN where there is no prediction


@dataclass(frozen=True)
class Surface:
    """One force over its own position and velocity, with any others at the middle of their range."""

    names: tuple[str, str, str]  # of the position, the velocity and the force
    positions: Array
    velocities: Array
    force: Array  # (velocities, positions)
    visited: Array  # (samples, 2): a fair sample of what it learned from


def recent_fit(snapshot: Snapshot) -> list[Fit]:
    """The model as it is now, frozen, on the latest rows. While learning, it has seen most of them."""
    model, times = snapshot.model, snapshot.recent_times
    if model is None or model._engine.rate is None or not len(times):
        return []
    validator = Validator(
        model, rate=snapshot.status.result.stream.rate, one_step=snapshot.one_step, predictions=True
    )
    validator.update_many(**snapshot.recent)
    outputs = model._family.outputs(model._names())
    if isinstance(model._family, Restoring):  # no channel holds the force: the model works it out
        ticks, examples = validator.identifier._engine.take_captured()
        rows = np.interp(examples[:, 0], np.arange(len(ticks)), ticks[:, 0]) if len(ticks) else ticks[:, 0]
        times = np.interp(rows, np.arange(len(times)), times)
        measured, predicted = np.split(examples[:, 3:], 2, axis=1)
    else:
        measured = snapshot.recent["input" if isinstance(model._family, Physical) else "output"]
        predicted = validator.take_predictions(final=True)
    return [Fit(name, times, measured[:, at], predicted[:, at]) for at, name in enumerate(outputs)]


def surfaces(model: rtid.Identifier | None) -> list[Surface]:
    """Empty but for a restoring force that has seen motion."""
    if model is None or not isinstance(family := model._family, Restoring):
        return []
    state, count = model._engine._dump(), family.targets
    kept = state["reservoir"][1].reshape(-1, family.features + count)[: int(state["kept"][1][0]), : 2 * count]
    if len(kept) < FEWEST_VISITS:
        return []
    low, high = (state[name][1][: 2 * count].astype(np.float64) for name in ("low", "high"))
    low, high = np.minimum(low, kept.min(axis=0)), np.maximum(high, kept.max(axis=0))
    grids = np.linspace(low - MARGIN * (high - low), high + MARGIN * (high - low), GRID)
    features, outputs = family.feature_names(model._names()), family.outputs(model._names())
    return [
        Surface(
            (features[axis], features[count + axis], outputs[axis]),
            grids[:, axis],
            grids[:, count + axis],
            _force_on_grid(model, grids, axis, count),
            kept[:, [axis, count + axis]].astype(np.float64),
        )
        for axis in range(min(count, MOST_SURFACES))
        if high[axis] > low[axis] and high[count + axis] > low[count + axis]
    ]


def _force_on_grid(model: rtid.Identifier, grids: Array, axis: int, count: int) -> Array:
    """The grid is fed as motion: at each velocity a sweep out and back, which also loads any hysteresis."""
    out_and_back = np.concatenate([grids[:, axis], grids[::-1, axis]])
    states = np.tile(grids[GRID // 2], (2 * GRID * GRID, 1))
    states[:, axis] = np.tile(out_and_back, GRID)
    states[:, count + axis] = np.repeat(grids[:, count + axis], 2 * GRID)
    validator = Validator(model, predictions=True)
    nothing = np.zeros((len(states), count))
    validator.update_many(
        position=states[:, :count], velocity=states[:, count:], acceleration=nothing, input=nothing
    )
    force = validator.take_predictions(final=True)[:, axis].reshape(GRID, 2, GRID)
    return np.where(grids[:, count + axis, None] >= 0, force[:, 0], force[:, 1, ::-1])
