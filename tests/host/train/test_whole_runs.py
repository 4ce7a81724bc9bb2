"""What training reports and ranks by is what a validation finds."""

import numpy as np
import pytest
from scipy import signal

import black_box_sets
from rtid_host import Trainer, evaluate
from rtid_host.train import free_run
from rtid_host.train.candidate import candidate
from rtid_host.train.examples import gather
from rtid_host.train.judge import Judge

LINEAR = {"learner": "polynomial", "degree": 1, "lags": 1}


def prepared(trainer):
    chosen = candidate(trainer._asked)
    return chosen, gather(trainer._calls, chosen.family, 0.15)


def drifting(seed):
    """It remembers for thousands of samples, and does not start at rest."""
    u, noise = np.random.default_rng(seed).standard_normal((2, 3000))
    return {"input": u, "output": signal.lfilter([0.02], [1, -0.9995], u + 0.5 * noise) + 0.3}


@pytest.mark.parametrize(("model", "options"), [("narx", {"hidden": [2]}), ("dynamic", {"hidden": [2]})])
def test_the_errors_are_those_of_a_validation_on_the_held_out_rows(model, options, monkeypatch):
    monkeypatch.setattr(free_run, "PIECE", 1024)
    monkeypatch.setattr(free_run, "LEAD", 128)
    runs = [drifting(0), drifting(1)]
    trainer = Trainer(model, rate=1, **options).add(**runs[0]).add(**runs[1])
    training, held = trainer.fit(epochs=5, restarts=1), prepared(trainer)[1].held
    predicted = np.vstack([evaluate(training.identifier, **run)[1] for run in runs])[held, 0]
    measured = np.concatenate([run["output"] for run in runs])[held]
    expected = np.sqrt(np.mean((predicted - measured) ** 2)) / measured.std()
    assert training.result.errors[0].relative == pytest.approx(expected, rel=1e-3)
    assert training.ranking[0].error == pytest.approx(expected, rel=1e-3)
    assert "in a free run, on the blocks held out" in training.result.verdict.summary


def test_a_divergence_counts_where_no_row_is_held_out():
    """y[k] = 0.5 y[k-1] + u[k], and a model with a cubic term that one large push at the end sets off."""
    u = np.random.default_rng(0).uniform(-1, 1, 4000)
    u[-100:-90] = 2.5
    options = LINEAR | {"degree": 3, "separable": True}
    trainer = Trainer("narx", rate=1, **options).add(input=u, output=signal.lfilter([1], [1, -0.5], u))
    chosen, examples = prepared(trainer)
    function, rows = chosen.family.function(), examples.usable
    features = examples.features[rows]
    flawed = examples.targets[rows, 0] + 0.05 * features[:, 0] ** 3
    weights = np.linalg.lstsq(function.terms(features), flawed, rcond=None)[0]
    judge = Judge(chosen, examples)
    scored, residuals = judge.residuals(weights)
    assert residuals[examples.held].std() < 0.06 * examples.targets.std()
    assert np.array_equal(scored, rows)
    assert judge.error(weights) > 3


def test_wild_outputs_do_not_restart_the_run():
    clean = drifting(0)
    wild = clean | {"output": np.where(np.arange(3000) % 500 == 250, 1e3, clean["output"])}
    trainer = Trainer("narx", rate=1, **LINEAR).add(**wild)
    training, held = trainer.fit(epochs=3), prepared(trainer)[1].held
    residuals = (evaluate(training.identifier, **clean)[1][:, 0] - clean["output"])[held]
    assert training.result.errors[0].rmse == pytest.approx(np.sqrt(np.mean(residuals**2)), rel=1e-3)


def test_a_search_on_an_integrating_rig_holds_on_another_run(shared):
    emps = black_box_sets.load(shared, "emps")
    trainer = Trainer("narx", rate=emps.rate, learner="polynomial", lags=2).add(**emps.test)
    training = trainer.fit(search=True, epochs=6)
    own, other = (
        evaluate(training.identifier, **run)[0].errors[0].relative for run in (emps.test, emps.train)
    )
    assert own < 2.5 * training.ranking[0].error
    assert other < 0.06
