"""One of every model and learner, part trained, with samples that it has not seen."""

import shutil
from functools import cache

import numpy as np
import pytest

import exact_mechanisms
import rtid
from rtid.identifier import model_of
from rtid.models.options import Settings
from rtid.online import OnlineModel
from rtid_host.export import folder
from rtid_host.export.project import Project
from rtid_host.export.script import ScriptWriter
from rtid_host.export.subject import Subject
from rtid_host.plants.gimbal import Gimbal
from rtid_host.plants.plant import Sampling

TRAINED, UPDATES = 1000, 2000
STATE = ("position", "velocity", "acceleration", "input")
SIGNALS = ("input", "output")

# The model, the roles that it reads, and its options.
IDENTIFIERS = {
    "axis": ("axis", ("position", "input"), {"memory": 5}),
    "axis-plain": ("axis", ("position", "input"), {"memory": 5, "plain": True}),
    "gimbal": ("gimbal", ("position", "input"), {"bandwidth": 4}),
    "two-link": ("two-link", ("position", "input"), {}),
    "restoring-ekf": ("restoring-force", STATE, {"learner": "ekf", "hidden": [3], "replays": 1}),
    "restoring-sgd": (
        "restoring-force",
        ("position", "input"),
        {"learner": "sgd", "hidden": [9, 3], "replays": 1, "hysteresis": True},
    ),
    "restoring-chebyshev": ("restoring-force", ("acceleration", "input"), {"learner": "chebyshev"}),
    "narx-adam": ("narx", SIGNALS, {"learner": "adam", "hidden": [4], "replays": 1, "lags": 2}),
    "map-polynomial": ("map", SIGNALS, {"learner": "polynomial"}),
    "map-anfis": ("map", SIGNALS, {"learner": "anfis", "rules": 3}),
    "state-space": ("state-space", SIGNALS, {"states": 2}),
    "response": ("response", ("position", "input"), {}),
    "dynamic-ekf": ("dynamic", SIGNALS, {"hidden": [3]}),
    "dynamic-sgd": ("dynamic", SIGNALS, {"learner": "sgd", "hidden": [3, 3], "rule": "distributed"}),
}
# The URDF, its samples and its options.
MECHANISMS = {
    "urdf": (exact_mechanisms.OBLIQUE, exact_mechanisms.oblique, {"bandwidth": 4}),
    "passive": (exact_mechanisms.CART_POLE, exact_mechanisms.cart_pole, {"passive": [2], "bandwidth": 4}),
}
BARE = {
    "mlp": lambda: rtid.MLP([2, 15, 10, 1]),
    "mlp-momentum": lambda: rtid.MLP([2, 70, 1], momentum=0.5, activation="logistic", decay=1e-3),
    "rls": lambda: rtid.RLS(2, memory=500),
    "dynamic-net": lambda: rtid.DynamicNet([2, 3, 1], dt=0.001, optimizer="adam"),
}
NAMES = [*IDENTIFIERS, *MECHANISMS, *BARE]


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed; .ci/run lists the packages")


@cache
def _signals(axes):
    rows = Gimbal(Sampling(rate=1000)).advance(TRAINED + UPDATES)
    time, position, torque = rows[:, 0], rows[:, 1 : 1 + axes], rows[:, 3 : 3 + axes]
    if axes == 1:  # a swing quick enough to give its period within these few rows
        position = 0.01 * np.sin(2 * np.pi * 12 * time[:, None]) * (1 + position)
        torque = torque + 100 * position
    velocity = np.gradient(position, time, axis=0)
    acceleration = np.gradient(velocity, time, axis=0)
    roles = {"position": position, "velocity": velocity, "acceleration": acceleration}
    return roles | {"input": torque, "output": position, "time": time}


def trained(name, **changes):
    """The model, and the keywords of `update_many` for the rows that follow."""
    if name in BARE:
        inputs = np.random.default_rng(0).uniform(-1, 1, (TRAINED + UPDATES, 2))
        targets = np.sin(2 * inputs[:, :1]) * inputs[:, 1:]
        model = BARE[name]()
        model.update_many(inputs[:TRAINED], targets[:TRAINED])
        return model, {"input": inputs[TRAINED:], "output": targets[TRAINED:]}
    if name in MECHANISMS:
        text, rig, options = MECHANISMS[name]
        model = model_of(exact_mechanisms.identifier(text, **options | changes))
        model.update_many(**rig(0))
        return model, {role: values.copy() for role, values in rig(1).items()}
    kind, roles, options = IDENTIFIERS[name]
    signals = _signals(2 if kind in ("gimbal", "two-link") else 1)
    if "rules" in options:  # only training sets them
        model = OnlineModel(Settings(kind, **options))
    else:
        model = model_of(rtid.Identifier(kind, **options | changes))
    model.update_many(**{role: signals[role][:TRAINED] for role in ("time", *roles)})
    return model, {role: signals[role][TRAINED:].copy() for role in ("time", *roles)}


def exported(name, to, frozen=False, dirty=False):
    """The project, and the calls to make on it."""
    model, rows = trained(name)
    if dirty:
        rows["input"][[300, 900]] = [[np.nan], [1e3]] if name in IDENTIFIERS else np.nan
        if "time" in rows:
            rows["time"][500:] += 0.0043
            rows["time"][1200:] += 5
    project = Project(Subject(model, frozen))
    folder.write(to, project.files())
    writer = ScriptWriter(project.subject)
    writer.update_many(**rows)
    if dirty:
        writer.note_stream("restart", 0, "")
        writer.update_many(**{role: rows[role][:200] for role in rows.keys() - {"time"}})
        writer.note_stream("gap", 3, "")
        writer.update_many(**{role: rows[role][203:400] for role in rows.keys() - {"time"}})
    return project, writer.script()
