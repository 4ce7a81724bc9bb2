"""What `rtid bench` times: a model, and made-up samples that keep it learning."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import rtid
from rtid.loading import Model
from rtid.models.settings import ROLES
from rtid_host.plants.multisine import Multisine

SAMPLES = 20_000


@dataclass(frozen=True)
class Subject:
    name: str
    rate: float | None  # of the rig, where the model knows it
    rows: NDArray[np.float64]
    update_at: Callable[[int], Callable[[], object]]  # prepares the call that learns one row
    update_many: Callable[[NDArray[np.float64]], object]


def standard() -> Iterator[Subject]:
    yield _subject("sgd 2-15-10-1", rtid.MLP([2, 15, 10, 1]))
    yield _subject("sgd 16-64-64-4", rtid.MLP([16, 64, 64, 4]))
    yield _subject("ekf 2-15-10-1", rtid.MLP([2, 15, 10, 1], optimizer="ekf"))
    yield _subject(
        "dynamic 2-10-10-2", rtid.DynamicNet([2, 10, 10, 2], 0.001, optimizer="sgd", rule="distributed")
    )
    yield _subject("least squares 8", rtid.RLS(8))
    yield _subject("gimbal", rtid.Identifier("gimbal", rate=1000))


def saved(path: Path) -> Subject:
    model = rtid.load(path)
    if isinstance(model, rtid.Identifier):
        if model._engine.rate is None:
            raise rtid.InputError(f"{path} has learned nothing yet.\nTry: a file from identify --save")
        model.reset()  # the made-up samples have a scale of their own
    return _subject(path.name, model)


def _signals(channels: int) -> NDArray[np.float64]:
    random, time = np.random.default_rng(0), np.arange(SAMPLES, dtype=np.float64)
    return np.column_stack([Multisine(0.002, 0.02, 0.5, random)(time)[0] for _ in range(channels)])


def _subject(name: str, model: Model) -> Subject:
    if isinstance(model, rtid.Identifier):
        return _identifier(name, model)
    sizes = model._arguments.get("sizes") or (model._arguments["terms"], 1)
    rows = _signals(sizes[0] + sizes[-1])
    X, Y = (np.ascontiguousarray(part, np.float32) for part in np.hsplit(rows, [sizes[0]]))
    return Subject(
        name,
        None,
        rows,
        lambda row: partial(model.update, X[row], Y[row]),
        lambda block: model.update_many(*np.hsplit(block, [sizes[0]])),
    )


def _identifier(name: str, model: rtid.Identifier) -> Subject:
    shape = model._settings.shape
    roles = [role for role in ROLES if role in shape]
    edges = np.cumsum([shape[role] for role in roles])
    rows = _signals(edges[-1])

    def by_role(block: NDArray[np.float64]) -> dict[str, NDArray[np.float64]]:
        return dict(zip(roles, np.split(block, edges[:-1], axis=-1), strict=True))

    return Subject(
        name,
        model._settings.rate,
        rows,
        lambda row: partial(
            model.update, **{role: each.tolist() for role, each in by_role(rows[row]).items()}
        ),
        lambda block: model.update_many(**by_role(block)),
    )
