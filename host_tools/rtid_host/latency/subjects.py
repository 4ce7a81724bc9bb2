"""What `rtid bench` times: a model, and made-up samples that keep it learning."""

import copy
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

import rtid
from rtid import models
from rtid.identifier import identifier_of, model_of
from rtid.learners import blueprint_of
from rtid.loading import BareLearner
from rtid.online import OnlineModel
from rtid.samples import ROLES
from rtid_host.plants import stress
from rtid_host.plants.multisine import Multisine

SAMPLES = 20_000
STRESSED = 3000
_SIGNALS = {"input": 1, "output": 1}
DEFAULT_MODELS = {
    "restoring-force": {"position": 1, "velocity": 1, "acceleration": 1, "input": 1},
    "map": {"input": 2, "output": 1},
    "narx": _SIGNALS,
    "dynamic": _SIGNALS,
    "state-space": _SIGNALS,
    "response": {"position": 1, "input": 1},
    "axis": {"position": 1, "input": 1},
}


@dataclass(frozen=True)
class Workload:
    name: str
    rate: float | None  # of the rig, where the model knows it
    rows: NDArray[np.float64]
    update_at: Callable[[int], Callable[[], object]]  # prepares the call that learns one row
    update_many: Callable[[NDArray[np.float64]], object]
    # Prepares a fresh model's calls through start-up, growing motion, jitter and lost rows.
    stressed: Callable[[], Sequence[Callable[[], object]]]
    through_port: bool = False  # that is timed too


def fresh_model(name: str, **options: object) -> OnlineModel:
    """A named model that has learned nothing, at 1 kHz if it has a clock."""
    settings = replace(models.named(name).with_options(options), shape=DEFAULT_MODELS.get(name, {}))
    return OnlineModel(replace(settings, rate=1000 if models.family_type(settings).clocked else None))


def standard() -> Iterator[Workload]:
    yield _subject("sgd 2-15-10-1", rtid.MLP([2, 15, 10, 1]))
    yield _subject("sgd 16-64-64-4", rtid.MLP([16, 64, 64, 4]))
    yield _subject("ekf 2-15-10-1", rtid.MLP([2, 15, 10, 1], optimizer="ekf"))
    yield _subject(
        "dynamic 2-10-10-2", rtid.DynamicNet([2, 10, 10, 2], 0.001, optimizer="sgd", rule="distributed")
    )
    yield _subject("least squares 8", rtid.RLS(8))
    for name in DEFAULT_MODELS:
        yield _subject(name, identifier_of(fresh_model(name)))
    yield dataclasses.replace(_subject("gimbal", rtid.Identifier("gimbal", rate=1000)), through_port=True)


def saved(path: Path) -> Workload:
    model = rtid.load(path)
    if isinstance(model, rtid.Identifier):
        if model_of(model).engine.rate is None:
            raise rtid.InputError(f"{path} has learned nothing yet.\nTry: a file from identify --save")
        model = identifier_of(
            OnlineModel(model_of(model).settings)
        )  # the made-up samples have a scale of their own
    return dataclasses.replace(_subject(path.name, model), through_port=True)


def _signals(channels: int) -> NDArray[np.float64]:
    random, time = np.random.default_rng(0), np.arange(SAMPLES, dtype=np.float64)
    return np.column_stack([Multisine(0.002, 0.02, 0.5, random)(time)[0] for _ in range(channels)])


def _subject(name: str, model: rtid.Identifier | BareLearner) -> Workload:
    if isinstance(model, rtid.Identifier):
        return _identifier(name, model)
    plan = blueprint_of(model)
    rows = _signals(plan.inputs + plan.outputs)
    X, Y = (np.ascontiguousarray(part, np.float32) for part in np.hsplit(rows, [plan.inputs]))
    start = copy.copy(model)

    def stressed() -> list[Callable[[], object]]:
        """A bare learner has no scaling and no clock, so only its start-up differs."""
        fresh = copy.copy(start)
        return [partial(fresh.update, X[row], Y[row]) for row in range(STRESSED)]

    return Workload(
        name,
        None,
        rows,
        lambda row: partial(model.update, X[row], Y[row]),
        lambda block: model.update_many(*np.hsplit(block, [plan.inputs])),
        stressed,
    )


def _identifier(name: str, model: rtid.Identifier) -> Workload:
    settings = model_of(model).settings
    shape = settings.shape
    roles = [role for role in ROLES if role in shape]
    edges = np.cumsum([shape[role] for role in roles])
    rows = _signals(edges[-1])

    def by_role(block: NDArray[np.float64]) -> dict[str, NDArray[np.float64]]:
        return dict(zip(roles, np.split(block, edges[:-1], axis=-1), strict=True))

    def stressed() -> list[Callable[[], object]]:
        fresh, signals = identifier_of(OnlineModel(settings)), stress.signals(shape, STRESSED, settings.rate)
        samples = zip(*(values.tolist() for values in signals.values()), strict=True)
        return [partial(fresh.update, **dict(zip(signals, each, strict=True))) for each in samples]

    return Workload(
        name,
        settings.rate,
        rows,
        lambda row: partial(
            model.update, **{role: each.tolist() for role, each in by_role(rows[row]).items()}
        ),
        lambda block: model.update_many(**by_role(block)),
        stressed,
    )
