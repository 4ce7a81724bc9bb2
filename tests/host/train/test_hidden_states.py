"""`train --model state-space`, and its place in a search."""

import copy

import numpy as np
import pytest

import black_box_sets
from black_box_rigs import coloured, hardening, measured
from rtid import Identifier, InputError, models
from rtid.models.options import Settings
from rtid_host import Trainer, evaluate
from rtid_host.train.examples import gather
from rtid_host.train.hidden_states import HiddenRun
from rtid_host.train.recorded_calls import RecordedCalls


def spring(count, seed, noise=0.0):
    inputs = coloured(count, 0.15, seed)
    return measured(inputs, hardening(inputs), noise, seed + 100)


def unseen_error(model):
    inputs = 0.6 * coloured(2000, 0.15, 9)  # within what a short run has shown
    return evaluate(model, **measured(inputs, hardening(inputs)))[0].errors[0].relative


@pytest.mark.parametrize(("name", "limit"), [("damper", 5.5), ("dryer", 0.13), ("flexible-arm", 0.008)])
def test_a_short_measured_record(shared, name, limit):
    bench = black_box_sets.load(shared, name)
    training = Trainer("state-space", rate=bench.rate).add(**bench.train).fit()
    assert bench.error(evaluate(training.identifier, **bench.test)[1]) < limit


def test_it_gains_on_the_online_model_and_keeps_that_when_resumed():
    online = Identifier("state-space", rate=1000)
    online.update_many(**spring(1500, 0, 0.0002))
    training = Trainer("state-space", rate=1000).add(**spring(1500, 0, 0.0002)).fit(restarts=1, epochs=60)
    model, trained = training.identifier, unseen_error(training.identifier)
    assert trained < 0.5 * unseen_error(online)
    assert model.result().free_run_error == pytest.approx(training.result.errors[0].relative, rel=0.3)
    assert training.result.stream.samples == 1500
    model.new_run()
    for seed in (1, 2, 3):
        model.update_many(**spring(400, seed, 0.0002))
        model.new_run()
        assert unseen_error(model) < 1.5 * trained


def prepared(*runs):
    calls = RecordedCalls()
    for run in runs:
        calls.new_run()
        calls.update_many(**run)
    shape = {role: np.reshape(values, (len(values), -1)).shape[1] for role, values in runs[0].items()}
    family = models.family(Settings("state-space", shape=shape, rate=1000))
    return family, gather(calls, family, 0.15)


def test_the_held_out_targets_teach_nothing():
    family, examples = prepared(spring(1000, 0))
    other = copy.deepcopy(examples)
    other.targets[other.held] *= 0.999
    banks = [family.bank_function(each) for each in (examples, other)]
    first, second = (bank.resume(bank.learn(lambda: True)) for bank in banks)
    np.testing.assert_allclose(
        banks[0].predict(first)[examples.held], banks[1].predict(second)[examples.held], atol=2e-4
    )


def test_the_derivatives_are_those_of_the_free_run():
    run = spring(600, 0, 0.01)
    run = {
        "input": np.c_[run["input"], coloured(600, 0.1, 5)],
        "output": np.c_[run["output"], run["output"] ** 2],
    }
    family, examples = prepared(run)
    bank = family.bank_function(examples)
    weights = bank.resume(bank.learn(lambda: True))
    for network in bank.networks():
        objective = HiddenRun(bank, network, weights, examples)
        slopes = np.vstack([block for block, _ in objective.linearise(objective.unmoved)])
        move = 1e-4 * np.random.default_rng(0).normal(size=len(objective.unmoved))
        change = (objective.residuals(-move) - objective.residuals(move))[examples.taught].ravel() / 2
        assert np.linalg.norm(slopes @ move - change) < 0.05 * np.linalg.norm(change), network.entry


def test_a_search_tries_it_unless_the_user_has_set_the_learner():
    roles = spring(1500, 0, 0.03)
    training = Trainer("narx", rate=1000).add(**roles).fit(search=True, budget=2)
    assert "--model state-space" in [each.flags for each in training.ranking]
    assert unseen_error(training.identifier) < 0.1
    fixed = Trainer("narx", rate=1000, lags=2, learner="polynomial").add(**roles).fit(search=True, epochs=2)
    assert all("polynomial" in each.flags for each in fixed.ranking)


def test_a_search_of_its_own_tries_orders():
    ranking = (
        Trainer("state-space", rate=1000, linear=True)
        .add(**spring(600, 0))
        .fit(search=True, epochs=2)
        .ranking
    )
    assert {each.flags.removeprefix("--model state-space ") for each in ranking} == {
        "--linear",
        *(f"--states {count} --linear" for count in (4, 8, 12)),
    }


@pytest.mark.parametrize(
    ("roles", "words"),
    [(spring(60, 0), "first 50 samples"), (spring(500, 0) | {"input": np.ones(500)}, "inputs never vary")],
)
def test_data_that_cannot_teach_it_is_refused(roles, words):
    with pytest.raises(InputError, match=words):
        Trainer("state-space", rate=1000).add(**roles).fit()
