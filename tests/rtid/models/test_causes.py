"""A frozen model names the true cause of its error. The simulated rig knows which that is."""

import copy
import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.io import loadmat

import exact_rigs
from rigs import MOTION, identified, kinds, oscillator_roles, simulated, validated
from rtid.identifier import model_of
from rtid.validation import Validator
from rtid_host.plants import make_plant

POSITION = ("position", "input")
RATE = 250  # of the physical rigs


@cache
def learned(plant, seed):
    roles = oscillator_roles(simulated(plant, 60, seed)[0])
    return identified("restoring-force", roles, rate=100, mass=1, seed=seed)


def shaken(plant, seed, roles=MOTION, seconds=10, **values):
    return oscillator_roles(simulated(plant, seconds, 20 + seed, **values)[0], roles)


def alarms(result):
    return [each for each in result.events if each.kind in ("change", "mismatch")]


@pytest.mark.parametrize("roles", [MOTION, POSITION])
def test_three_times_the_force_is_outside_the_training_range(roles):
    model, harder = learned("duffing", 0), shaken("duffing", 0, roles, 60, force=30)
    results = [validated(model, harder)[0]]
    if roles == MOTION:
        model = copy.deepcopy(model)
        model.freeze()
        model.new_run()
        model.update_many(**harder)
        results.append(model.result())
    for result in results:
        assert "change" not in kinds(result.events)
        assert "outside the training range" in result.verdict.summary


@pytest.mark.parametrize("seed", [2, 4])
def test_hysteresis_that_was_not_modelled_is_a_poor_fit(seed):
    result, _ = validated(learned("bouc-wen", seed), shaken("bouc-wen", seed))
    assert not alarms(result)
    assert result.verdict.summary.startswith("The fit is poor")


@pytest.mark.parametrize(("roles", "within"), [(MOTION, 1), (POSITION, 3)])
def test_other_channels_are_no_change_and_hide_none(roles, within):
    model = learned("duffing", 0)
    assert validated(model, shaken("duffing", 0, roles, 60))[0].verdict.level == "good"
    (alarm,) = alarms(validated(model, shaken("duffing", 0, roles, damage_at=0))[0])
    assert (alarm.kind, alarm.time < within) == ("change", True)


@pytest.mark.parametrize(
    ("model", "start", "kind"),
    [("narx", 0, "change"), ("narx", 20, "change"), ("dynamic", 0, "mismatch"), ("dynamic", 20, "change")],
)
def test_a_weaker_drive(model, start, kind):
    run = exact_rigs.lowpass(1)
    weaker = run | {"output": run["output"] * np.where(run["time"] >= start, 0.7, 1)[:, None]}
    # One step ahead, a narx with 12 lags barely notices: three seeds in twenty miss it, or cannot tell.
    seeds = range(10 if model == "narx" else 1)
    results = [validated(identified(model, exact_rigs.lowpass(0), seed=seed), weaker)[0] for seed in seeds]
    named = [each for each in results if alarms(each) and alarms(each)[0].kind == kind]
    assert len(named) >= 0.8 * len(seeds)
    for result in named:
        assert start < alarms(result)[0].time < start + 5
        assert ("rig changed" if kind == "change" else "cannot tell") in result.verdict.summary


def test_a_useless_model_is_no_witness():
    train, test = (
        {"input": rows[:, 4], "output": rows[:, 1]}
        for rows, _ in (simulated("duffing", 60, s) for s in (0, 20))
    )
    result, _ = validated(identified("dynamic", train, rate=100, seed=0), test)
    assert "change" not in kinds(result.events)
    assert result.verdict.level != "good"


def test_a_diverged_model_says_so(shared):
    train, test = (
        {"input": data["u"].ravel(), "output": data["y"].ravel()}
        for data in (
            loadmat(shared / f"data/black-box/flexible-arm-{part}.mat") for part in ("train", "test")
        )
    )
    result, _ = validated(identified("narx", train, rate=1, learner="polynomial", lags=3), test)
    assert (result.verdict.level, "diverged" in result.verdict.summary) == ("bad", True)
    assert "change" not in kinds(result.events)


def driven(plant, seed, before, after, **changes):
    rig = make_plant(plant, seed=seed, rate=RATE)
    parts = [rig.advance(before * RATE)] if before else []
    rig.motion.mechanics = replace(rig.motion.mechanics, **changes)
    rows = np.concatenate([*parts, rig.advance(round(after * RATE))])
    return dict(zip(POSITION, np.hsplit(rows[:, 1:], 2), strict=True))


@cache
def physical(plant):
    return identified(plant, driven(plant, 0, 0, 20), rate=RATE)


@pytest.mark.parametrize(
    ("plant", "before", "name", "old", "new"),
    [
        ("gimbal", 5, "elevation_inertia", 1.6, 1.9),
        ("gimbal", 5, "viscous_1", 1.9, 2.5),
        ("gimbal", 0, "coulomb_2", 0.2, 0.6),
        ("axis", 0, "inertia", 0.06, 0.012),
    ],
)
def test_a_change_names_its_parameter(plant, before, name, old, new):
    result, _ = validated(physical(plant), driven(plant, 1, before, 10, **{name: new}))
    (alarm,) = alarms(result)
    assert (alarm.kind, result.verdict.level) == ("change", "bad")
    for text in (alarm.message, result.verdict.summary):
        ((named, *values),) = re.findall(r"(\w+) went from (\S+) to (\S+)", text)
        assert (named, list(map(float, values))) == (name, pytest.approx([old, new], rel=0.05))


@pytest.mark.parametrize(("before", "after", "kind"), [(5, 1.5, "change"), (0, 2, "mismatch")])
def test_too_short_a_run_names_nothing(before, after, kind):
    result, _ = validated(physical("axis"), driven("axis", 1, before, after, viscous=0.5))
    assert kinds(alarms(result)) == [kind]
    assert "went from" not in result.verdict.summary
    assert result.verdict.level != "good"


def test_a_force_that_no_term_describes_names_nothing():
    run = driven("axis", 1, 0, 15)
    run["input"][5 * RATE :] += 0.4 * np.sin(7 * run["position"][5 * RATE :])
    result, _ = validated(physical("axis"), run)
    assert re.fullmatch(r"The rig changed at [56]\.\d s\.", result.verdict.summary)


def test_what_is_named_does_not_depend_on_the_blocks():
    run, validator = driven("axis", 1, 5, 35, coulomb=0.5), Validator(model_of(physical("axis")))
    for start in range(0, 40 * RATE, 77):
        validator.update_many(**{role: values[start : start + 77] for role, values in run.items()})
    assert validator.result() == validated(physical("axis"), run)[0]
    assert "coulomb went from" in validator.result().verdict.summary


def tanks(seed, count=2000):
    """The upper tank overflows into the lower, whose noisy sensor clips at 9."""
    random = np.random.default_rng(seed)
    pump = np.repeat(random.uniform(1, 5.5, count // 40), 40) + 0.02 * random.standard_normal(count)
    upper, lower, levels = 4.0, 4.0, []
    for flow in pump.tolist():
        upper += 0.12 * flow - 0.14 * upper**0.5
        spilled, upper = max(upper - 10, 0), min(upper, 10)
        lower = min(lower + 0.14 * upper**0.5 + 0.5 * spilled - 0.15 * lower**0.5, 10.3)
        levels.append(lower)
    return {"input": pump, "output": np.minimum(levels + 0.02 * random.standard_normal(count), 9)}


@pytest.mark.parametrize("model", ["narx", "dynamic"])
def test_a_full_tank_is_learned_and_scored(model):
    test, identifier = tanks(9), identified(model, tanks(0), rate=1)
    result, predictions = validated(identifier, test, one_step=True)
    assert np.mean(test["output"] == 9) > 0.1
    assert "stuck" not in kinds(identifier.result().events + result.events)
    assert result.errors[0].samples > 1950
    assert np.median(predictions[test["output"] == 9]) == pytest.approx(9, abs=0.5)


@pytest.mark.parametrize("fault", ["held", "held as it first rises", "at its rail", "dead"])
def test_a_tank_sensor_that_sticks_is_flagged(fault):
    run = tanks(0)
    level = run["output"]
    at = 1000 + np.argmax(abs(level[1000:] - 6) < 0.5)
    if fault == "held as it first rises":
        at = next(k for k in range(60, 2000) if level[:k].max() < level[k] < 9)
    level[at : at + 100] = {"at its rail": 9, "dead": 0}.get(fault, level[at])
    assert "stuck" in kinds(identified("narx", run, rate=1, learner="polynomial", lags=1).result().events)
