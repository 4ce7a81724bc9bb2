"""A trained model is an ordinary one, and training copes with what users give it."""

import numpy as np
import pytest

import rtid
from rigs import kinds, oscillator_roles, simulated
from rtid import limits
from rtid.identifier import model_of
from rtid.kernels.state import dump
from rtid_host import Trainer, evaluate


def oscillator(seed, plant="duffing", roles=("position", "velocity", "acceleration", "input")):
    return oscillator_roles(simulated(plant, 30, seed)[0], roles)


def arm(seed):
    rows = simulated("arm", 300, seed, noise=0.002, sines=6)[0]
    return {"output": rows[:, 1:3], "input": rows[:, 3:]}


def bouc_wen(seed):
    return oscillator(seed, "bouc-wen")


def without_acceleration(seed):
    return oscillator(seed, roles=("position", "velocity", "input"))


FORCE = {"rate": 100, "mass": 1}
CASES = {
    "lm": ("restoring-force", oscillator, FORCE | {"hidden": [6]}, 0.033),
    "ekf": ("restoring-force", oscillator, FORCE | {"hidden": [6], "learner": "ekf"}, 0.032),
    "adam": ("restoring-force", oscillator, FORCE | {"hidden": [6], "learner": "adam"}, 0.033),
    "chebyshev": ("restoring-force", oscillator, FORCE | {"learner": "chebyshev"}, 0.032),
    "anfis": ("restoring-force", oscillator, FORCE | {"learner": "anfis", "rules": 4}, 0.032),
    "hysteresis": ("restoring-force", bouc_wen, FORCE | {"hidden": [8], "hysteresis": True}, 0.05),
    "derived": ("restoring-force", without_acceleration, FORCE | {"learner": "chebyshev"}, 0.145),
    "narx": ("narx", arm, {"rate": 10, "hidden": [4], "lags": 2}, 0.08),
    "dynamic": ("dynamic", arm, {"rate": 10, "hidden": [6]}, 0.08),
    "dynamic-ekf": ("dynamic", arm, {"rate": 10, "hidden": [6], "learner": "ekf"}, 0.15),
}


def worst(model, roles):
    return max(score.relative for score in evaluate(model, **roles)[0].errors)


@pytest.mark.parametrize("case", CASES)
def test_a_trained_model_validates_saves_and_resumes(case, tmp_path):
    model, data, options, within = CASES[case]
    training = Trainer(model, **options).add(**data(0)).add(**data(1)).fit(epochs=25, restarts=1)
    training.identifier.save(tmp_path / "model.rtid")
    loaded = rtid.load(tmp_path / "model.rtid")
    assert loaded.result().fingerprint == training.result.fingerprint
    assert loaded.result().stream.samples == 6000
    result = evaluate(loaded, **data(2))[0]
    before = worst(loaded, data(2))
    assert before < within
    assert max(score.relative for score in training.result.errors) == pytest.approx(before, rel=0.56)
    assert "change" not in kinds(result.events)

    loaded.new_run()
    loaded.update_many(**{role: rows[:300] for role, rows in data(3).items()})
    assert loaded.result().fingerprint != training.result.fingerprint
    if case == "narx":  # online it learns single steps, which must not undo what free runs have gained
        for seed in (4, 5):
            loaded.new_run()
            loaded.update_many(**data(seed))
        assert worst(loaded, data(2)) < 1.02 * before
        assert "change" not in kinds(evaluate(loaded, **data(2))[0].events)
        assert loaded.result().free_run_error == pytest.approx(before, rel=0.3)
    elif case == "adam":  # online steps give back some of what training had gained
        assert worst(loaded, data(2)) < 0.06
    else:
        assert worst(loaded, data(2)) < max(1.5 * before, within)


def test_trained_rules_outlive_a_change_of_scale():
    random = np.random.default_rng(0)
    small, large, unseen = random.uniform(-1, 1, (3, 2000, 2)) * np.array([1, 5, 5])[:, None, None]
    model = Trainer("map", learner="anfis", rules=9).add(input=small, output=small.prod(axis=1))
    model = model.fit(epochs=5, restarts=1).identifier
    centres = dump(model_of(model).engine)["rule_centres"][1]
    model.update_many(input=large, output=large.prod(axis=1))
    assert "rescale" in kinds(model.result().events)
    assert np.array_equal(dump(model_of(model).engine)["rule_centres"][1], centres)
    assert worst(model, {"input": unseen, "output": unseen.prod(axis=1)}) < 0.025


def test_a_seed_fixes_the_model():
    prints = [
        Trainer("restoring-force", hidden=[3], seed=seed, **FORCE).add(**oscillator(0)).fit(epochs=3).result
        for seed in (1, 1, 2)
    ]
    assert prints[0].fingerprint == prints[1].fingerprint != prints[2].fingerprint


@pytest.mark.parametrize("case", ["narx", "dynamic"])
def test_wild_and_missing_samples_are_counted_and_do_no_harm(case):
    model, _, options, within = CASES[case]
    dirty = {role: rows.copy() for role, rows in arm(0).items()}
    dirty["output"][[500, 1700], 0], dirty["input"][900, 1], dirty["input"][100::211, 0] = 1e4, -1e5, np.nan
    training = Trainer(model, **options).add(**dirty).add(**arm(1)).fit(epochs=25, restarts=1)
    assert training.result.stream.rejected == 14
    assert "out-of-range" in kinds(training.result.warnings)
    assert worst(training.identifier, arm(2)) < within


def test_a_large_network_is_trained_by_adam(monkeypatch):
    monkeypatch.setattr(limits, "LM_WEIGHTS", 50)
    training = Trainer("restoring-force", **FORCE).add(**oscillator(0)).fit(epochs=10, restarts=1)
    assert training.ranking[0].flags == "--learner adam --hidden 15,10"
    assert "adam" in kinds(training.result.warnings)
    assert worst(training.identifier, oscillator(2)) < 0.042


@pytest.mark.parametrize("search", [False, True])
def test_a_stop_keeps_the_best_so_far(search):
    news = []
    trainer = Trainer("restoring-force", **FORCE).add(**oscillator(0))
    training = trainer.fit(
        search=search, stopped=lambda: len(news) >= 8, progress=lambda _, line: news.append(line)
    )
    assert kinds(training.result.warnings) == ["stopped"]
    assert len(news) < 8 + 64  # each worker ends its turn
    assert training.ranking[0].error == pytest.approx(float(news[-1].split()[-1][:-1]) / 100, rel=0.01)
    # How far a search gets in eight turns depends on the number of cores.
    assert worst(training.identifier, oscillator(2)) < (0.1 if search else 0.046)


def test_a_search_finds_the_lags_and_the_degree():
    random = np.random.default_rng(0)
    u, y = random.uniform(-1, 1, 1500), np.zeros(1500)
    for k in range(5, 1500):
        y[k] = 0.5 * y[k - 1] + u[k - 5] * u[k - 1]
    trainer = Trainer("narx", rate=1, learner="polynomial")
    training = trainer.add(input=u, output=y + 0.01 * random.standard_normal(1500)).fit(search=True, epochs=2)
    order = [(not each.stable, each.error) for each in training.ranking]
    assert training.ranking[0].flags == "--learner polynomial --degree 2 --lags 5"
    assert order == sorted(order)


@pytest.mark.parametrize(
    ("model", "options", "effort", "cause"),
    [
        ("map", {"degree": 2}, {}, "--degree does not apply to map with the learner lm"),
        ("map", {"rules": 2}, {}, "--rules does not apply"),
        ("map", {"learner": "anfis", "rules": 0}, {}, "number of rules"),
        ("map", {"learner": "anfis", "rules": 1}, {"start": "grid"}, "at least 2 rules"),
        ("map", {}, {"start": "grid"}, "--start places"),
        ("map", {}, {"holdout": 0.9}, "holdout must be"),
        ("map", {}, {"holdout": 0, "search": True}, "held-out"),
        ("map", {}, {"budget": -1}, "budget must be"),
        ("map", {}, {"dask": "tcp://127.0.0.1:1"}, "Only a search"),
        ("map", {"learner": "lmm"}, {"search": True}, "Try: lm"),
        ("dynamic", {"learner": "anfis", "rate": 1}, {}, "no learner for dynamic"),
        ("narx", {"lags": 45, "rate": 1}, {}, "Only 5 of 50"),
        ("narx", {}, {}, "no clock"),
        ("axis", {}, {"search": True}, "nothing to search"),
    ],
)
def test_refusals(model, options, effort, cause):
    x = np.random.default_rng(0).random(50)
    with pytest.raises(rtid.InputError, match=cause):
        Trainer(model, **options).add(input=x, output=x * x).fit(**effort)


def test_a_constant_target_and_no_data_are_refused():
    with pytest.raises(rtid.InputError, match="never varies"):
        Trainer("map").add(input=np.arange(50), output=np.ones(50)).fit()
    with pytest.raises(rtid.InputError, match="nothing to train on"):
        Trainer("map").fit()
