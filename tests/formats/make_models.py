"""Writes the small model files of this version. Run it only to add a version: old files never change."""

import json
import sys
from pathlib import Path

import numpy as np

import rtid
from rigs import gimbal_roles, identified, oscillator_roles, simulated, validated
from rtid.models.model_file import VERSION
from rtid_host import Trainer


def examples():
    """Each model, its options, the rows that it learns from and those that it then predicts."""
    gimbal, duffing, arm = (simulated(*run)[0] for run in (("gimbal", 8), ("duffing", 4), ("arm", 30)))
    through = {"output": arm[:, 1:2], "input": arm[:, 3:4]}
    small = {"learner": "sgd", "hidden": [2]}
    yield "gimbal", {"rate": 1000, "bandwidth": 4}, gimbal_roles(gimbal)
    yield "restoring-force", {"rate": 100, "mass": 1, "learner": "chebyshev"}, oscillator_roles(duffing)
    yield "narx", {"rate": 10, "lags": 1} | small, through
    yield "map", {"learner": "anfis", "rules": 2}, through
    yield "dynamic", {"rate": 10} | small, through


def bare_examples():
    yield "mlp", rtid.MLP([2, 3, 1], momentum=0.5)
    yield "rls", rtid.RLS(2)
    yield "dynamic-net", rtid.DynamicNet([2, 2, 1], dt=0.1)


BARE_INPUTS = np.random.default_rng(0).uniform(-1, 1, (20, 2))


def probe(model, roles):
    predictions = validated(model, roles)[1]
    return predictions[len(predictions) // 2 :][:50:10].ravel().tolist()


if __name__ == "__main__":
    folder, expected = Path(sys.argv[1]), {}
    for name, options, roles in examples():
        offline = options.get("learner") == "anfis"
        model = (
            Trainer(name, **options).add(**roles).fit().identifier
            if offline
            else identified(name, roles, **options)
        )
        model.save(folder / f"{name}-{VERSION}.rtid")
        expected[name] = probe(model, roles)
    for name, learner in bare_examples():
        learner.update_many(BARE_INPUTS, BARE_INPUTS.sum(axis=1))
        learner.save(folder / f"{name}-{VERSION}.rtid")
        expected[name] = learner.predict(BARE_INPUTS[:3]).ravel().tolist()
    (folder / f"predictions-{VERSION}.json").write_text(json.dumps(expected) + "\n")
