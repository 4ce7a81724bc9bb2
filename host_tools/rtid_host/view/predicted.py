"""What a snapshot's model predicts: on the latest rows, and over a grid of positions and velocities."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rtid.models.family import FrictionCurve, Surface
from rtid.online import OnlineModel
from rtid.validation import Validator
from rtid_host.view.history import Array, Snapshot


@dataclass(frozen=True)
class Trace:
    output: str
    times: Array
    measured: Array
    predicted: Array  # NaN where there is no prediction


def recent_fit(snapshot: Snapshot) -> list[Trace]:
    """The model as it is now, frozen, on the latest rows. While learning, it has seen most of them."""
    model, times = snapshot.model, snapshot.recent_times
    if model is None or model.engine.rate is None or not (len(times) and model.family.predicts_samples):
        return []
    validator = Validator(
        model, rate=snapshot.status.result.stream.rate, one_step=snapshot.one_step, predictions=True
    )
    validator.update_many(**snapshot.recent)
    if role := model.family.target_role:
        measured, predicted = snapshot.recent[role], validator.take_predictions(final=True)
    else:  # no channel holds the target: the model works it out
        ticks, shown = validator.frozen.engine.take_captured()
        rows = (
            np.interp(shown.ticks, np.arange(len(ticks.rows)), ticks.rows) if len(ticks.rows) else ticks.rows
        )
        times = np.interp(rows, np.arange(len(times)), times)
        measured, predicted = shown.targets, shown.predictions
    return [Trace(name, times, measured[:, at], predicted[:, at]) for at, name in enumerate(model.outputs())]


def friction_curves(model: OnlineModel | None) -> list[FrictionCurve]:
    return model.family.friction_curves(model.engine, model.names()) if model else []


def surfaces(model: OnlineModel | None) -> list[Surface]:
    if model is None:
        return []

    def predict(signals: Mapping[str, Array]) -> Array:
        validator = Validator(model, predictions=True)
        validator.update_many(**signals)
        return validator.take_predictions(final=True)

    return model.family.surfaces(model.engine, model.names(), predict)
