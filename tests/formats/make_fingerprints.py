"""The bits of every model and learner on exact samples.

After raising ARITHMETIC, store the new ones: PYTHONPATH=.:tests python tests/formats/make_fingerprints.py
"""

import hashlib
import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import exact_mechanisms
import exact_rigs
import rtid
import rtid_host
from rtid.models.model_file import ARITHMETIC

FOLDER = Path(__file__).parent
STORED = FOLDER / f"fingerprints-{ARITHMETIC}.json"


def only(rig, *roles):
    return lambda seed: {role: values for role, values in rig(seed).items() if role in ("time", *roles)}


def by_velocity(seed):
    roles = exact_rigs.duffing(seed)
    force = 2 * roles["acceleration"] + 0.5 * roles["velocity"] + 0.3 * np.sign(roles["velocity"])
    return {"time": roles["time"], "velocity": roles["velocity"], "input": force}


def spoiled(rig, seed):
    """With jitter, a short and a long gap, a spike, a stuck sensor, a NaN, and motion that grows tenfold."""
    roles = {role: values.copy() for role, values in rig(seed).items()}
    count = len(roles["input"])
    for role in roles.keys() - {"time"}:
        roles[role][: count // 4] *= 0.1
    sensor = roles["output" if "output" in roles else "position"]
    sensor[900:1000] = sensor[900]
    roles["input"][700], roles["input"][800] = 1e4, np.nan
    if "time" in roles:
        roles["time"] += 0.02 * roles["time"][1] * exact_rigs.noise(count, 99)
    kept = np.r_[:1100, 1103:1200, 1260:count]
    return {role: values[kept] for role, values in roles.items()}


def fuzzy():
    """Only training makes rules, so these are the stored ones, with everything else forgotten."""
    model = rtid.load(FOLDER / "map-1.rtid")
    model.reset()
    return model


def identifiers():
    for model, rig in exact_rigs.OF_MODEL.items():
        yield model, partial(rtid.Identifier, model), rig
        yield f"{model}, spoiled", partial(rtid.Identifier, model), partial(spoiled, rig)
    for model in ("restoring-force", "narx", "map", "dynamic"):
        for learner in ("sgd", "adam", *(() if model == "dynamic" else ("chebyshev", "polynomial"))):
            make = partial(rtid.Identifier, model, learner=learner)
            yield f"{model}, {learner}", make, exact_rigs.OF_MODEL[model]
    yield "map, anfis", fuzzy, only(exact_rigs.lowpass, "input", "output")
    narrow = {"bandwidth": 4, "memory": 3, "fixed": {"viscous_1": 1.9}}
    yield "gimbal, options", partial(rtid.Identifier, "gimbal", **narrow), exact_rigs.gimbal
    yield "gimbal, plain", partial(rtid.Identifier, "gimbal", plain=True), exact_rigs.gimbal
    yield "axis, velocity", partial(rtid.Identifier, "axis"), by_velocity
    force = partial(rtid.Identifier, "restoring-force", hidden=[6])
    yield "restoring-force, hysteresis", partial(force, hysteresis=True), exact_rigs.duffing
    for role in ("position", "acceleration"):
        yield f"restoring-force, {role}", force, only(exact_rigs.duffing, role, "input")
    yield "dynamic, distributed", partial(rtid.Identifier, "dynamic", rule="distributed"), exact_rigs.lowpass
    urdf = exact_mechanisms.identifier
    yield "urdf, oblique", partial(urdf, exact_mechanisms.OBLIQUE), exact_mechanisms.oblique
    yield "urdf, passive", partial(urdf, exact_mechanisms.CART_POLE, passive=[2]), exact_mechanisms.cart_pole


def learners():
    for optimizer in ("sgd", "adam", "ekf"):
        yield f"MLP, {optimizer}", partial(rtid.MLP, [2, 15, 10, 1], optimizer=optimizer)
        for rule in ("exact", "distributed"):
            make = partial(rtid.DynamicNet, [2, 5, 4, 1], 0.1, optimizer=optimizer, rule=rule)
            yield f"DynamicNet, {optimizer}, {rule}", make
    options = {"momentum": 0.5, "decay": 0.01, "bypass": True, "activation": "logistic", "slope": 2}
    yield "MLP, options", partial(rtid.MLP, [2, 40, 9, 1], **options)
    yield "RLS", partial(rtid.RLS, 2)
    yield "RLS, memory", partial(rtid.RLS, 2, memory=100)


def digest(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def saved_state(model):
    """Every field of the kernel by name, the filters and counts too."""
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model.rtid"))
        content = json.loads(Path(folder, "model.rtid").read_text("utf-8"))
    return digest([content["lasting"], content["continuation"]["fields"]])


def identifier_bits(make, rig):
    model = make()
    model.update_many(**rig(0))
    result, frozen = model.result(), rtid_host.evaluate(model, **rig(1))[0]
    answers = [(each.value, each.low, each.high, each.identified) for each in result.parameters.values()]
    answers += [(each.samples, each.rmse, each.linear, each.outside) for each in frozen.errors]
    return {"fingerprint": result.fingerprint, "state": saved_state(model), "answers": digest(answers)}


def response_bits(rig):
    """Its answers come from NumPy's solvers, whose last bits differ between platforms."""
    model = rtid.Identifier("response")
    model.update_many(**rig(0))
    return {"fingerprint": model.result().fingerprint, "state": saved_state(model)}


def injected(seed):
    return exact_rigs.gimbal(seed) | {"reference": exact_rigs.gimbal(seed + 1)["input"]}


def learner_bits(make):
    learner, roles = make(), exact_rigs.curve()
    learner.update_many(roles["input"], roles["output"])
    answers = learner.predict(exact_rigs.curve(1)["input"]).tolist()
    return {"fingerprint": learner.fingerprint(), "state": saved_state(learner), "answers": digest(answers)}


CASES = {name: partial(identifier_bits, make, rig) for name, make, rig in identifiers()}
CASES |= {name: partial(learner_bits, make) for name, make in learners()}
CASES["response, spoiled"] = partial(response_bits, partial(spoiled, exact_rigs.lowpass))
CASES["response, closed loop"] = partial(response_bits, injected)

if __name__ == "__main__":
    # It only adds cases: what an arithmetic has given is never replaced.
    stored = json.loads(STORED.read_text()) if STORED.exists() else {}
    stored |= {name: bits() for name, bits in CASES.items() if name not in stored}
    lines = (f" {json.dumps(name)}: {json.dumps(bits)}" for name, bits in stored.items())
    STORED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
