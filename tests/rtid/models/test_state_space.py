"""`state-space` in one pass. Every score is of frozen weights, running free on unseen data."""

import json

import numpy as np
import pytest
from scipy import signal

import black_box_rigs as rigs
import black_box_sets
import rtid
from black_box_rigs import coloured, hardening, measured
from rigs import identified, kinds, relative_error, simulated, validated

SETTLING = 50


def learned(roles, **options):
    return identified("state-space", roles, **{"rate": 1000} | options)


def error(model, roles):
    predicted = validated(model, roles)[1]
    return relative_error(predicted[SETTLING:], np.reshape(roles["output"], predicted.shape)[SETTLING:]).max()


def run_of(plant, inputs, noise=0.0):
    return measured(inputs, plant(inputs), noise)


UNSEEN = run_of(hardening, coloured(2000, 0.15, seed=1))


@pytest.fixture(scope="module")
def spring():
    return learned(run_of(hardening, coloured(6000, 0.15), 0.003))


@pytest.mark.parametrize(
    ("name", "limit"),
    [
        ("wiener-hammerstein", 0.5),
        ("silverbox", 0.25),
        ("bouc-wen", 0.6),
        ("damper", 7),
        ("dryer", 0.13),
        ("flexible-arm", 0.009),
    ],
)
def test_a_measured_benchmark_and_its_own_account_of_it(shared, name, limit):
    bench = black_box_sets.load(shared, name)
    model = learned(bench.train, rate=bench.rate)
    found = bench.error(validated(model, bench.test)[1])
    assert found < limit
    assert (
        0.6 < model.result().free_run_error / bench.relative(found) < 3
    )  # Bouc-Wen has noise in training alone


@pytest.mark.parametrize(("late", "noise", "limit"), [(8, 0, 0.3), (0, 0.2, 2)])
def test_the_silverbox_with_a_late_input_or_a_noisy_output(shared, late, noise, limit):
    bench = black_box_sets.load(shared, "silverbox")
    train, test = (
        {"input": each["input"][late:], "output": each["output"][: -late or None]} for each in bench[:2]
    )
    model = learned(measured(*train.values(), noise * train["output"].std()), rate=bench.rate)
    assert bench._replace(test=test).error(validated(model, test)[1]) < limit
    (mode,) = model.result().modes
    assert (mode.frequency, mode.damping) == (pytest.approx(69.5, rel=0.01), pytest.approx(0.049, rel=0.05))


def test_a_stage_that_it_cannot_simulate_is_not_good(shared):
    bench = black_box_sets.load(shared, "emps")
    result = learned(bench.train, rate=bench.rate).result()
    assert result.running_error < 0.1 < result.free_run_error
    assert (result.verdict.level, result.modes) == ("caution", ())


def test_two_inputs_and_two_outputs():
    train, test = simulated("arm", 1000)[0], simulated("arm", 200, sines=3)[0]
    model = learned({"output": train[:, 1:3], "input": train[:, 3:]}, rate=10)
    assert error(model, {"output": test[:, 1:3], "input": test[:, 3:]}) < 0.02
    assert len(model.result().modes) <= 2  # it has two joints


@pytest.mark.parametrize("options", [{}, {"linear": True, "states": 6}])
def test_three_modes_under_noise(options):
    inputs = coloured(8000, 0.6)
    outputs = rigs.three_modes(inputs)
    found = learned(measured(inputs, outputs, 0.05 * outputs.std()), **options).result().modes
    assert [each.kind for each in found] == ["resonance"] * 3
    np.testing.assert_allclose([each.frequency for each in found], np.array(rigs.MODES)[:, 0], rtol=0.001)
    np.testing.assert_allclose([each.damping for each in found], np.array(rigs.MODES)[:, 1], rtol=0.03)


def test_an_oversampled_rig_that_cannot_ring_has_no_modes():
    train, test = (np.repeat(np.random.default_rng(seed).normal(size=60), 400) for seed in (0, 1))
    model = learned(run_of(rigs.sluggish, train, 0.015))
    assert error(model, run_of(rigs.sluggish, test)) < 0.08
    assert model.result().modes == ()


@pytest.mark.parametrize("hold", [300, 600])
def test_a_few_held_steps(hold):
    train, test = (np.repeat(np.random.default_rng(seed).normal(size=8), hold) for seed in (0, 1))
    model = learned(run_of(rigs.resonator, train, 0.01))
    result = model.result()
    assert error(model, run_of(rigs.resonator, test)) < 0.01
    assert [(round(each.frequency), round(each.damping, 2)) for each in result.modes] == [(16, 0.1)]


def test_it_remembers_earlier_operating_points():
    def bent(inputs):
        return rigs.resonator(np.sin(1.5 * inputs))

    train, test = (
        np.repeat([-1.5, -0.5, 0.5, 1.5], 4000) + 0.3 * coloured(16000, 0.1, seed) for seed in (0, 1)
    )
    assert error(learned(run_of(bent, train, 0.005)), run_of(bent, test)) < 0.06


SWEEP = signal.chirp(np.arange(20000), 0.1, 20000, 0.002, "logarithmic")


def test_a_sweep_is_remembered_and_its_own_resonance_is_no_change():
    roles = run_of(lambda inputs: rigs.resonator(inputs, 0.03), SWEEP, 0.03)
    model = learned(roles, rate=100)
    assert error(model, roles) < 0.03
    assert not validated(model, roles)[0].events


def test_a_sweep_that_it_could_not_keep_is_not_good():
    roles = run_of(rigs.three_modes, SWEEP, 0.03)
    model = learned(roles)
    assert error(model, roles) < 0.1 or model.result().verdict.level != "good"


def test_gentle_motion_does_not_erase_the_record_of_a_poor_fit():
    """So hard a drive makes the spring jump between swings, and no free run can follow that for long."""
    size = np.where(np.arange(30000) < 5000, 5, 0.5)
    model = learned(run_of(lambda inputs: hardening(inputs, 0.08), size * coloured(30000, 0.15), 0.003))
    assert error(model, run_of(lambda inputs: hardening(inputs, 0.08), 5 * coloured(4000, 0.15, 1))) > 0.2
    assert model.result().verdict.level == "caution"


def test_an_output_that_integrates():
    model = learned(run_of(rigs.stage, coloured(12000, 0.05), 1e-4))
    result, _ = validated(model, test := run_of(rigs.stage, coloured(3000, 0.05, seed=1)))
    assert error(model, test) < 0.005
    assert result.verdict.level == "good"


def test_a_drift_that_its_trial_is_too_short_for_is_a_caution():
    inputs = coloured(30000, 0.05)
    result = learned(
        measured(inputs, rigs.stage(inputs + 0.03 * coloured(30000, 0.002, seed=5))), linear=True
    ).result()
    assert result.verdict.level != "good"


@pytest.mark.parametrize("delay", [12, 30])
def test_a_dead_time(delay):
    train, test = (
        {"input": each["input"][delay:], "output": each["output"][:-delay]}
        for each in (run_of(hardening, coloured(6000, 0.15), 0.003), UNSEEN)
    )
    assert error(learned(train), test) < 0.015


SHAPES = {
    "rests before and after": np.r_[np.zeros(3000), np.ones(6000), np.zeros(50_000)],
    "a rest between": np.r_[np.ones(3000), np.zeros(20_000), np.ones(3000)],
    "thirtyfold growth": np.r_[np.geomspace(0.03, 1, 5000), np.ones(6000)],
    "a tenfold step": np.r_[np.full(4000, 0.1), np.ones(6000)],
}


@pytest.mark.parametrize("name", SHAPES)
def test_it_survives(name):
    inputs = SHAPES[name] * coloured(len(SHAPES[name]), 0.15) + 1e-4 * coloured(
        len(SHAPES[name]), 0.9, seed=7
    )
    model = learned(run_of(hardening, inputs, 0.003))
    assert error(model, UNSEEN) < 0.02
    assert model.result().verdict.level == "good"


def test_glitches_do_not_spoil_the_model_and_are_not_hidden():
    roles, random = run_of(hardening, coloured(6000, 0.15), 0.003), np.random.default_rng(3)
    roles["output"][random.integers(100, 6000, 30)] += random.uniform(2, 5, 30) * random.choice([-1, 1], 30)
    roles["input"][[1000, 4000]], roles["output"][2000] = 1e4, np.nan
    model = learned(roles)
    assert error(model, UNSEEN) < 0.015
    assert model.result().free_run_error > 0.2
    assert "out-of-range" in kinds(model.result().events)


@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (1e6, 0), (1, 300)])
def test_any_scale(scale, offset):
    train, test = (
        {role: scale * values + offset for role, values in each.items()}
        for each in (run_of(hardening, coloured(6000, 0.15), 0.003), UNSEEN)
    )
    assert error(learned(train), test) < 0.01


def test_many_short_runs():
    model = rtid.Identifier("state-space", rate=1000)
    for seed in range(2, 22):
        model.new_run()
        model.update_many(
            **{role: each[200:] for role, each in run_of(hardening, coloured(500, 0.15, seed), 0.003).items()}
        )
    assert error(model, UNSEEN) < 0.015


def test_an_output_that_the_input_does_not_drive_is_bad():
    result = learned(measured(coloured(4000, 0.15), coloured(4000, 0.15, seed=9))).result()
    assert result.free_run_error == pytest.approx(1, abs=0.1)
    assert result.verdict.level == "bad"


@pytest.mark.parametrize("role", ["input", "output"])
def test_a_constant_channel_is_not_good(role):
    model = learned(UNSEEN | {role: np.full(2000, 3.0)})
    assert model.result().verdict.level != "good"
    assert validated(model, UNSEEN)[0].verdict.level == "bad"


def test_frozen_it_reads_no_output_after_the_first_fifty(spring):
    blind = UNSEEN | {"output": np.r_[UNSEEN["output"][:SETTLING], -UNSEEN["output"][SETTLING:]]}
    result, predicted = validated(spring, UNSEEN)
    np.testing.assert_array_equal(validated(spring, blind)[1], predicted)
    assert result.errors[0].samples == 2000 - SETTLING
    assert result.errors[0].relative == pytest.approx(error(spring, UNSEEN), rel=1e-4)
    assert result.errors[0].relative < 0.01 < 0.1 < result.errors[0].linear
    assert validated(spring, UNSEEN, one_step=True)[0].verdict.level == "caution"


def test_it_notices_a_change(spring):
    weaker = UNSEEN["input"] * np.where(np.arange(2000) < 1000, 1, 0.7)
    events = validated(spring, UNSEEN | {"output": hardening(weaker)})[0].events
    assert [(each.kind, 1 < each.time < 1.9) for each in events] == [("change", True)]
    assert not validated(spring, UNSEEN)[0].events
    assert (
        "changed"
        in validated(spring, UNSEEN | {"output": hardening(0.7 * UNSEEN["input"])})[0].verdict.summary
    )


@pytest.mark.parametrize(("size", "band"), [(4, 0.15), (1.5, 0.01), (0.8, 0.9)])
def test_other_motion_is_no_change(spring, size, band):
    result = validated(spring, run_of(hardening, size * coloured(6000, band, seed=2)))[0]
    assert "change" not in kinds(result.events)


def test_the_stored_weights_are_those_of_the_documented_equations(tmp_path):
    """A NumPy twin runs the file's lasting part from rest, until the unknown starting state has faded."""
    model = learned(run_of(hardening, coloured(3000, 0.15), 0.003), states=2)
    model.save(tmp_path / "rig.rtid")
    lasting = {
        name: np.array(each)
        for name, each in json.loads((tmp_path / "rig.rtid").read_text())["lasting"].items()
    }
    total, start = np.zeros(2000), 0
    for at, hidden in enumerate((4, 10, 0)):
        weights = lasting["weights"][start : (start := start + 4 * hidden + 3 * (4 + hidden))]
        v, m = weights[: 4 * hidden].reshape(4, hidden).T, weights[4 * hidden :].reshape(-1, 3).T
        centre, scale, x = lasting["centre"][2 * at :], lasting["scale"][2 * at :], np.zeros(2)
        for k, u in enumerate((UNSEEN["input"] - centre[1]) / scale[1]):
            z = np.r_[x, u, 1]
            rows = m @ np.r_[z, np.tanh(v @ z)]
            x = x + lasting["pace"][at] * rows[:2]
            total[k] += lasting["shares"][at] * (centre[0] + scale[0] * rows[2])
    np.testing.assert_allclose(validated(model, UNSEEN)[1][1000:, 0], total[1000:], atol=1e-4)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"lags": 3}, "--lags does not apply"),
        ({"learner": "sgd"}, "--learner does not"),
        ({"states": 0}, "states"),
    ],
)
def test_a_wrong_option_is_refused(options, words):
    with pytest.raises(rtid.InputError, match=words):
        rtid.Identifier("state-space", **options)


def test_too_many_channels_are_refused_with_the_fix():
    with pytest.raises(rtid.InputError, match="fewer channels"):
        learned({"input": np.ones((9, 30)), "output": np.ones((9, 30))})
