"""A wrong unit, a reversed sign or swapped channels are named, and a real change is not taken for one."""

import numpy as np
import pytest

import exact_rigs
from rigs import identified, oscillator_roles, simulated
from rtid.identifier import model_of
from rtid.validation import Validator

GIMBAL, LOWPASS = exact_rigs.gimbal(1), exact_rigs.lowpass(1)
DUFFING = oscillator_roles(simulated("duffing", 30)[0])
SLIPS = ("wrong-unit", "reversed-sign", "swapped-channels")


@pytest.fixture(scope="module")
def models():
    return {
        "gimbal": (identified("gimbal", exact_rigs.gimbal(0)), GIMBAL),
        "state-space": (identified("state-space", exact_rigs.lowpass(0)), LOWPASS),
        "restoring-force": (identified("restoring-force", DUFFING, rate=100, learner="chebyshev"), DUFFING),
    }


def validated(model, roles, block=1 << 20):
    validator = Validator(model_of(model))
    for start in range(0, len(roles["input"]), block):
        validator.update_many(**{role: values[start : start + block] for role, values in roles.items()})
    return validator.result()


@pytest.mark.parametrize(
    ("name", "factors", "words"),
    [
        ("gimbal", {"position": 1 / (2 * np.pi)}, "--unit position_1=rev --unit position_2=rev"),
        ("gimbal", {"position": [1, 180 / np.pi]}, "Try: --unit position_2=deg"),
        ("gimbal", {"input": [1000, 1]}, "Try: --scale input_1=0.001"),
        ("gimbal", {"input": [-1, 1]}, "may as well be in input_1"),
        ("state-space", {"output": -1}, "sign of output"),
        ("state-space", {"output": 1000}, "Try: --scale output=0.001"),
        ("restoring-force", {"velocity": 30 / np.pi}, "rpm"),
        ("restoring-force", dict.fromkeys(("position", "velocity", "acceleration"), 1000), "mm"),
    ],
)
def test_a_slip_is_named_in_place_of_a_change(models, name, factors, words):
    model, roles = models[name]
    roles = roles | {role: roles[role] * factor for role, factor in factors.items()}
    result = validated(model, roles)
    assert result.verdict.level == "bad"
    assert words in f"{result.verdict.summary} {result.verdict.advice}"
    assert not {"change", "mismatch"} & {event.kind for event in result.events}
    assert validated(model, roles, block=77).verdict == result.verdict


@pytest.mark.parametrize("factor", [2, 0.4, 12, np.where(GIMBAL["time"] > 2.1, -1, 1)[:, None]])
def test_another_rig_is_no_slip(models, factor):
    result = validated(models["gimbal"][0], GIMBAL | {"input": GIMBAL["input"] * factor})
    assert result.verdict.level != "good"
    assert not [each for each in result.warnings if each.kind in SLIPS]
