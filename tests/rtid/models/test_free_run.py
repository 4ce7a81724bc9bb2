"""The free-run error that a learning model reports is the one that a test on other data then finds."""

import numpy as np
import pytest
from scipy.io import loadmat
from scipy.signal import lfilter

import rtid
from exact_rigs import lowpass
from rtid.identifier import model_of
from rtid_host import Trainer, evaluate

LINEAR = {"learner": "polynomial", "degree": 1}


def filtered(poles, seed=0, rows=6000, noise=0.0, delay=1, gain=1.0):
    """A linear rig under smoothed random input. `noise` is a share of the output."""
    random = np.random.default_rng(seed)
    inputs = lfilter([1], [1, -0.7], random.normal(size=rows))
    outputs = gain * lfilter([0] * delay + [1], np.poly(poles), inputs)
    return {"input": inputs, "output": outputs + noise * outputs.std() * random.normal(size=rows)}


def ringing(seed=0, **options):
    return filtered(0.95 * np.exp([0.25j, -0.25j]), seed, **options)


def learned(roles, model="narx", **options):
    identifier = rtid.Identifier(model, rate=50, **options)
    identifier.update_many(**roles)
    return identifier


def true_error(identifier, roles):
    return evaluate(identifier, **roles)[0].errors[0].relative


@pytest.mark.parametrize(
    ("model", "options", "level"),
    [
        ("narx", {"hidden": [3]}, "good"),
        ("narx", {"lags": 2}, "caution"),
        ("narx", {"learner": "polynomial", "lags": 2}, "caution"),
        ("narx", LINEAR, "good"),
        ("dynamic", {"hidden": [4]}, "caution"),
    ],
)
def test_it_is_near_the_test_error(model, options, level):
    identifier = learned(ringing(noise=0.05), model, **options)
    result = identifier.result()
    assert result.free_run_error == pytest.approx(true_error(identifier, ringing(1, noise=0.05)), rel=0.25)
    assert result.verdict.level == level
    assert "Free-run error" in result._repr_html_()


def test_a_drift_is_bad_however_well_single_steps_go_and_a_rest_does_not_clear_it():
    roles = filtered([1, 0.99], noise=0.001)
    identifier = learned(roles, lags=2, **LINEAR)
    assert identifier.result().running_error < 0.01
    assert true_error(identifier, filtered([1, 0.99], 1, noise=0.001)) > 0.5
    assert identifier.result().verdict.level == "bad"
    still = roles["output"][-1] + 1e-3 * roles["output"].std() * np.random.default_rng(0).normal(size=40000)
    identifier.update_many(input=np.zeros(len(still)), output=still)
    assert identifier.result().verdict.level != "good"


@pytest.mark.parametrize("model", ["narx", "dynamic"])
def test_spikes_gaps_and_separate_runs_do_not_count_against_a_model(model):
    clean, dirty = (rtid.Identifier(model, rate=50, hidden=[4]) for _ in range(2))
    for seed in range(3):
        roles = {role: lowpass(seed)[role].copy() for role in ("input", "output")}
        clean.update_many(**roles)
        roles["input"][1000], roles["output"][[2000, 2500], 0] = 1e4, (-1e4, np.nan)
        dirty.update_many(**roles)
        clean.new_run()
        dirty.new_run()
    assert dirty.result().free_run_error == pytest.approx(clean.result().free_run_error, rel=0.25)
    assert dirty.result().verdict.level == "good"


def test_weights_that_have_moved_since_the_last_snapshot_are_tried_too(shared):
    emps = loadmat(shared / "data/emps.mat")
    roles = {"input": emps["vir"], "output": emps["qm"]}
    identifier = learned(roles, seed=1)
    assert identifier.result().free_run_error > 0.5 * true_error(identifier, roles) > 0.25


def test_it_is_unknown_at_first_while_frozen_and_without_memory():
    assert learned(ringing(rows=30)).result().free_run_error is None
    short = learned(ringing(rows=400), **LINEAR)
    assert short.result().free_run_error < 0.01
    assert short.result().verdict.level == "caution"
    short.freeze()
    assert short.result().free_run_error is None
    static = rtid.Identifier("map", **LINEAR)
    static.update_many(**ringing())
    assert static.result().free_run_error is None


def test_trained_weights_give_way_when_the_rig_has_changed():
    trainer = Trainer("narx", rate=50, lags=4, **LINEAR).add(**ringing(rows=2000, noise=0.01))
    identifier = trainer.fit(epochs=5, restarts=1).identifier
    assert identifier.result().free_run_error is None
    assert true_error(identifier, ringing(2, gain=0.6)) > 0.6
    identifier.new_run()
    identifier.update_many(**ringing(1, rows=30000, noise=0.01, gain=0.6))
    assert true_error(identifier, ringing(2, gain=0.6)) < 0.15


@pytest.mark.parametrize(
    ("channels", "options", "lags"),
    [
        (1, {}, 12),
        (2, {}, 5),
        (6, {"hidden": [2]}, 3),
        (1, {"hidden": [40, 20]}, 3),
        (1, {"learner": "sgd"}, 3),
        (1, {"learner": "polynomial"}, 3),
        (1, {"learner": "polynomial", "degree": 6}, 3),
        (1, {"learner": "polynomial", "separable": True}, 12),
    ],
)
def test_the_lags_follow_the_learner_and_the_channels(channels, options, lags):
    identifier = learned(dict.fromkeys(("input", "output"), np.zeros((1, channels))), **options)
    assert model_of(identifier).settings.lags == lags


def test_the_default_spans_a_dead_time():
    assert true_error(learned(ringing(rows=2000, delay=8)), ringing(1, delay=8)) < 0.01


@pytest.mark.parametrize(
    ("model", "options", "size", "level"),
    [
        ("narx", LINEAR, 1, "good"),
        ("narx", LINEAR, 0.1, "caution"),
        ("dynamic", {"hidden": [3]}, 1, "caution"),
    ],
)
def test_it_does_not_vouch_for_motion_that_it_no_longer_tries(model, options, size, level):
    inputs = filtered([0.8], rows=22_000)["input"] * np.where(np.arange(22_000) < 4000, 1, size)
    result = learned(
        {"input": inputs, "output": lfilter([0.2], [1, -0.8], inputs)}, model, **options
    ).result()
    assert result.free_run_error < 0.1
    assert (result.verdict.level, "forgotten" in result.verdict.summary) == (level, level == "caution")
