"""Each training method against an independent solution."""

import numpy as np
import pytest
from scipy import optimize, signal

import rtid
from rigs import simulated
from rtid.identifier import model_of
from rtid.kernels.state import dump
from rtid.models.learned.anfis import AnfisConfig, Rules
from rtid_host import Trainer, evaluate
from rtid_host.train import levenberg
from rtid_host.train.candidate import candidate
from rtid_host.train.examples import gather, stretches
from rtid_host.train.fitting import objective_of
from rtid_host.train.objectives import OneStep


def prepared(model, roles, holdout=0.0, **options):
    trainer = Trainer(model, rate=1, **options).add(**roles)
    chosen = candidate(trainer._asked)
    return chosen, gather(trainer._calls, chosen.family, holdout)


def network(weights, x):
    """1-2-1 with a bypass."""
    return np.tanh(x * weights[:2] + weights[2:4]) @ weights[4:6] + weights[6] * x[:, 0] + weights[7]


def test_levenberg_marquardt_agrees_with_scipy():
    random = np.random.default_rng(0)
    x, start = random.uniform(-1, 1, (200, 1)), np.array([4.0, 4, 2, -2, 0.5, -0.5, 0, 0])
    y = network(start * 1.3 + 0.1, x) + 0.02 * random.standard_normal(200)
    chosen, examples = prepared("map", {"input": x, "output": y}, hidden=[2])
    x, y = examples.features.astype(float), examples.targets[:, 0].astype(float)
    reference = optimize.least_squares(
        lambda weights: network(weights, x) - y, start, method="lm", xtol=1e-14
    )
    *_, (weights, error) = levenberg.levenberg_marquardt(
        OneStep(chosen.family.function(), examples), start, decay=0
    )
    assert error == pytest.approx(2 * reference.cost / 200, rel=1e-4)
    assert weights == pytest.approx(reference.x, abs=0.02)


def test_fewer_rows_than_weights_take_the_same_step():
    random = np.random.default_rng(0)
    chosen, examples = prepared("map", {"input": random.random(30), "output": random.random(30)}, hidden=[20])
    objective = OneStep(chosen.family.function(), examples)
    weights = random.standard_normal(62)
    ((slopes, residuals),) = objective.linearise(weights)
    slopes = slopes.astype(float)
    expected = np.linalg.solve(slopes.T @ slopes + 0.3 * np.eye(62), slopes.T @ residuals - 0.1 * weights)
    assert levenberg._linearised(objective, weights, 0.1)[1](0.3) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("narx", {"hidden": [3], "lags": 2}),
        ("narx", {"learner": "polynomial", "degree": 2, "lags": 1}),
        ("narx", {"learner": "anfis", "rules": 3, "lags": 2}),
        ("dynamic", {"hidden": [3]}),
    ],
)
def test_free_run_derivatives_match_differences(model, options):
    rows = simulated("arm", 30, sines=3)[0]
    chosen, examples = prepared(model, {"output": rows[:, 1:3], "input": rows[:, 3:]}, **options)
    objective, random = objective_of(chosen, examples), np.random.default_rng(0)
    size = (
        len(rtid.DynamicNet(chosen.family.sizes, 1).weights)
        if model == "dynamic"
        else chosen.family.function().size
    )
    weights, direction = random.uniform(-0.3, 0.3, (2, size))
    slopes = np.vstack([block for block, _ in objective.linearise(weights)])
    above, below = (objective.held_residuals(weights + step * direction).ravel() for step in (0.003, -0.003))
    expected = (below - above) / 0.006
    assert np.linalg.norm(slopes @ direction - expected) < 0.01 * np.linalg.norm(expected)


CENTRES = np.array([[-0.5, -0.4], [0.5, -0.3], [0.0, 0.6]])
WIDTHS = np.array([[0.4, 0.5], [0.5, 0.3], [0.6, 0.4]])
CONSEQUENTS = np.array([[0.5, 1.0, -1.0], [-1.0, 0.3, 2.0], [0.2, -2.0, 0.5]])


def sugeno(x):
    strengths = np.exp(-0.5 * (((x[:, None] - CENTRES) / WIDTHS) ** 2).sum(axis=2))
    return (strengths * (CONSEQUENTS[:, 0] + x @ CONSEQUENTS[:, 1:].T)).sum(axis=1) / strengths.sum(axis=1)


def test_the_anfis_kernel_is_sugeno_inference_even_far_from_every_rule():
    kernel = Rules(AnfisConfig(inputs=2, outputs=1, rules=3, seed=0))
    kernel.load(np.concatenate([CENTRES, -np.log(WIDTHS), CONSEQUENTS], axis=None))
    x = np.random.default_rng(0).uniform(-8, 8, (500, 2))
    assert kernel.predict(x)[:, 0] == pytest.approx(sugeno(x), abs=2e-4)


@pytest.mark.parametrize(("start", "rules"), [("fcm", 3), ("subtractive", 4), ("grid", 4)])
def test_anfis_recovers_a_known_sugeno_system(start, rules):
    x, unseen = np.random.default_rng(0).uniform(-1, 1, (2, 500, 2))
    trainer = Trainer("map", learner="anfis", rules=rules).add(input=x, output=sugeno(x))
    model = trainer.fit(start=start, epochs=150).identifier
    assert evaluate(model, input=unseen, output=sugeno(unseen))[0].errors[0].relative < 2e-3
    if rules == 3:
        state = {name: values for name, (_, values) in dump(model_of(model).engine).items()}
        slopes = state["weights"].reshape(3, 3)[:, 1:] * state["gain"][:2] / state["gain"][2]
        assert slopes[np.argsort(slopes[:, 0])] == pytest.approx(CONSEQUENTS[[2, 1, 0], 1:], abs=0.01)


def test_a_series_is_numpys_least_squares():
    random = np.random.default_rng(0)
    x = random.uniform(1, 3, 400)
    y = 2 - x + 0.5 * x**3 + 0.1 * random.standard_normal(400)
    result = Trainer("map", learner="polynomial").add(input=x, output=y).fit(holdout=0).result
    found = list(result.equations[0].coefficients.values())
    assert found == pytest.approx(np.polynomial.polynomial.polyfit(x, y, 3), abs=1e-3)
    assert [warning.kind for warning in result.warnings] == ["no-holdout"]


def test_a_physical_model_is_numpys_least_squares_on_the_filtered_terms():
    time = np.arange(20_000) / 1000
    omegas = np.array([1.1, 2.9, 6.3])
    q, dq, ddq = ((omegas**k * np.sin(time[:, None] * omegas + k * np.pi / 2)).sum(axis=1) for k in range(3))
    terms = np.column_stack([ddq, dq, np.sign(dq), np.ones_like(q)])
    truth = np.array([2.0, 1.5, 3.0, 0.7])
    force = terms @ truth + 0.05 * dq * np.abs(dq)  # a drag that the model lacks moves the solution
    filtered = signal.sosfilt(signal.butter(4, 10, fs=1000, output="sos"), np.c_[terms, force], axis=0)[200:]
    expected = np.linalg.lstsq(filtered[:, :4], filtered[:, 4], rcond=None)[0]
    assert np.abs(expected / truth - 1).max() > 0.1
    result = Trainer("axis", rate=1000, bandwidth=10).add(position=q, input=force).fit().result
    assert [each.plain for each in result.parameters.values()] == pytest.approx(expected, rel=0.005)


def test_time_series_are_held_out_in_blocks():
    rows = simulated("arm", 400, sines=3)[0]
    _, examples = prepared("narx", {"output": rows[:, 1:3], "input": rows[:, 3:]}, 0.15)
    blocks = list(stretches(examples.held, examples.starts))
    assert [end - start for start, end in blocks] == [200] * 3
    assert not (examples.held & examples.taught).any()


def test_free_run_refinement_undoes_the_bias_of_noisy_outputs():
    random = np.random.default_rng(0)
    u, fresh = random.standard_normal((2, 3000))
    y, clean = (signal.lfilter([0.1], [1, -1.8, 0.9], each) for each in (u, fresh))
    noisy = {"input": u, "output": y + 0.2 * y.std() * random.standard_normal(3000)}
    options = {"rate": 1, "learner": "polynomial", "degree": 1, "lags": 2}
    one_step = rtid.Identifier("narx", **options)
    one_step.update_many(**noisy)
    biased, refined = (
        evaluate(model, input=fresh, output=clean)[0].errors[0].relative
        for model in (one_step, Trainer("narx", **options).add(**noisy).fit().identifier)
    )
    assert refined < 0.03 < 0.3 < biased
