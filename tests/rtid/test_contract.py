"""What every model and every learner promises."""

import copy
import gc
import json
import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise

import numpy as np
import pytest

import exact_mechanisms
import exact_rigs
import rtid
from flexible_drives import Drive, excitation
from rigs import gimbal_roles, oscillator_roles, simulated
from rtid._core import dispatch


def gimbal(**changes):
    return gimbal_roles(simulated("gimbal", 3)[0]) | changes


def oscillator(*roles, plant="duffing"):
    return oscillator_roles(
        simulated(plant, 14)[0], roles or ("position", "velocity", "acceleration", "input")
    )


def arm():
    rows = simulated("arm", 70, sines=3)[0]
    return {"output": rows[:, 1:3], "input": rows[:, 3:]}


def one_joint():
    return {role: values[:, 0] for role, values in arm().items()}


def axis_by_velocity():
    roles = gimbal()
    return {"velocity": np.gradient(roles["position"][:, 1]) * 1000, "input": roles["input"][:, 1]}


def drive(loop_hz=0):
    injected = excitation("noise", 4, high=60)
    rows = Drive(zeros=(), poles=()).run(injected, step=1e-7, loop_hz=loop_hz)
    return rows | ({"reference": injected} if loop_hz else {})


SMALL = {"hidden": [6]}
CASES = {
    "gimbal": ("gimbal", gimbal, {"rate": 1000}),
    "gimbal-fixed-band": (
        "gimbal",
        gimbal,
        {"rate": 4000, "bandwidth": 16, "memory": 1, "fixed": {"viscous_1": 2}},
    ),
    "two-link": ("two-link", gimbal, {"rate": 1000}),
    "urdf": (exact_mechanisms.OBLIQUE, exact_mechanisms.oblique, {"rate": 200}),
    "passive": (exact_mechanisms.CART_POLE, exact_mechanisms.cart_pole, {"rate": 200, "passive": [2]}),
    "axis-by-velocity": ("axis", axis_by_velocity, {"rate": 1000}),
    **{
        f"restoring-{learner}": ("restoring-force", oscillator, {"rate": 100, "learner": learner} | SMALL)
        for learner in ("ekf", "sgd", "adam")
    },
    "chebyshev": ("restoring-force", oscillator, {"rate": 100, "learner": "chebyshev"}),
    "hysteresis": ("restoring-force", oscillator, {"rate": 100, "hysteresis": True} | SMALL),
    "by-position": ("restoring-force", lambda: oscillator("position", "input"), {"rate": 100} | SMALL),
    "by-acceleration": (
        "restoring-force",
        lambda: oscillator("acceleration", "input"),
        {"rate": 100} | SMALL,
    ),
    "chain": ("restoring-force", lambda: oscillator(plant="chain"), {"rate": 100, "mass": [1, 1, 1]} | SMALL),
    "narx": ("narx", arm, {"rate": 10, "lags": 2}),
    "narx-polynomial": ("narx", arm, {"rate": 10, "lags": 1, "learner": "polynomial"}),
    "map": ("map", arm, {"learner": "sgd", "replays": 0}),
    "state-space": ("state-space", arm, {"rate": 10}),
    "state-space-linear": ("state-space", one_joint, {"rate": 10, "states": 3, "linear": True}),
    "response": ("response", drive, {"rate": 1000}),
    "response-closed-loop": ("response", lambda: drive(loop_hz=2), {"rate": 1000}),
    "dynamic": ("dynamic", arm, {"rate": 10}),
    "dynamic-distributed": ("dynamic", arm, {"rate": 10, "rule": "distributed", "learner": "sgd"}),
    "dynamic-adam": ("dynamic", arm, {"rate": 10, "learner": "adam"}),
}


class Case:
    """The stream has timestamps with jitter and a gap, a spike and a row that is not finite."""

    def __init__(self, name):
        self.model, make, options = CASES[name]
        self.options = dict(options)
        self.roles = {role: np.array(values).reshape(len(values), -1) for role, values in make().items()}
        self.length = len(self.roles["input"])
        jitter = np.random.default_rng(0).uniform(-0.05, 0.05, self.length)
        ticks = np.arange(self.length) + jitter + 2 * (np.arange(self.length) > 400)
        self.roles["time"] = ticks / self.options.pop("rate", 1)
        self.roles["input"][300], self.roles["input"][500] = 1e4, np.nan

    def new(self, **options):
        make = exact_mechanisms.identifier if self.model.startswith("<") else rtid.Identifier
        return make(self.model, **self.options, **options)

    def feed(self, identifier, start=0, stop=None):
        identifier.update_many(**{role: values[start:stop] for role, values in self.roles.items()})
        return identifier


@pytest.fixture(params=CASES, scope="module")
def case(request):
    case = Case(request.param)
    case.whole = case.feed(case.new()).result()
    assert case.whole.fingerprint != case.feed(case.new(), 0, case.length - 200).result().fingerprint
    return case


def test_a_block_equals_single_steps_and_asking_changes_nothing(case):
    single, blocks = case.new(), case.new()
    for row in range(case.length):
        single.update(**{role: values[row].tolist() for role, values in case.roles.items()})
    for start in range(0, case.length, 97):
        case.feed(blocks, start, start + 97).result()
    assert single.result() == blocks.result() == case.whole
    json.dumps(case.whole.to_dict(), allow_nan=False)


def test_scalar_equals_vector(case):
    if len(dispatch.available()) < 2:
        pytest.skip("this processor has no vector body")
    with dispatch.using("scalar"):
        scalar = case.feed(case.new()).result()
    assert scalar.kernel == "scalar" != case.whole.kernel
    assert scalar.to_dict() | {"kernel": case.whole.kernel} == case.whole.to_dict()


def test_saving_and_loading_equals_never_stopping(case, tmp_path):
    identifier, stops = case.new(), [0, 0, 50, 135, 401, 402, 501, case.length - 33, case.length]
    for start, stop in pairwise(stops):
        case.feed(identifier, start, stop).save(tmp_path / "model.rtid")
        identifier = rtid.load(tmp_path / "model.rtid")
    assert identifier.result() == case.whole


def test_a_rejected_sample_leaves_the_learned_state_untouched(case):
    identifier = case.feed(case.new())
    for bad in (np.nan, np.inf, 1e300):
        row = {role: values[-1] for role, values in case.roles.items()}
        identifier.update(**row | {"input": row["input"] * 0 + bad, "time": row["time"] + 1e-3})
    result = identifier.result()
    assert (result.fingerprint, result.stream.samples) == (case.whole.fingerprint, case.whole.stream.samples)
    assert result.stream.rejected == case.whole.stream.rejected + 3


def test_frozen_it_learns_nothing_and_reset_it_starts_afresh(case, tmp_path):
    identifier = case.feed(case.new())
    identifier.freeze()
    identifier.new_run()
    case.feed(identifier, 0, 600).save(tmp_path / "frozen.rtid")
    frozen = case.feed(identifier, 600).result()
    assert (frozen.fingerprint, frozen.parameters) == (case.whole.fingerprint, case.whole.parameters)
    assert frozen.errors[0].samples > 100
    assert case.feed(rtid.load(tmp_path / "frozen.rtid"), 600).result() == frozen
    identifier.reset()
    assert case.feed(identifier).result() == case.whole


@pytest.mark.parametrize("name", ["restoring-ekf", "narx", "dynamic", "state-space"])
def test_a_seed_fixes_the_result(name):
    case = Case(name)
    first, again, other = (case.feed(case.new(seed=seed)).result().fingerprint for seed in (1, 1, 2))
    assert first == again != other


BARE = {
    **{name: lambda name=name: rtid.MLP([3, 15, 10, 2], optimizer=name) for name in ("sgd", "adam", "ekf")},
    "wide": lambda: rtid.MLP([3, 70, 64, 24, 2], momentum=0.5, bypass=True, activation="logistic"),
    "rls": lambda: rtid.RLS(3, memory=100),
    "exact": lambda: rtid.DynamicNet([3, 10, 10, 2], dt=0.1),
    "distributed": lambda: rtid.DynamicNet([3, 10, 10, 2], dt=0.1, rule="distributed", optimizer="sgd"),
}


@pytest.mark.parametrize("name", BARE)
def test_a_bare_learner_keeps_the_same_promises(name, tmp_path):
    X = np.random.default_rng(0).uniform(-1, 1, (300, 3)).astype(np.float32)
    Y = np.sin(X[:, : 1 if name == "rls" else 2] * 2)
    block = BARE[name]()
    errors = block.update_many(X, Y)
    with dispatch.using("scalar"):
        single = BARE[name]()
    for row, (x, y) in enumerate(zip(X, Y, strict=True)):
        assert single.update(x, y) == errors[row]
        if row == 100:
            assert np.isnan([single.update(x * np.nan, y), single.update(x, y * np.inf)]).all()
            assert single.rejected == 2
        if row == 200:
            single.save(tmp_path / "bare.rtid")
            single = rtid.load(tmp_path / "bare.rtid")
    assert single.fingerprint() == block.fingerprint() != BARE[name]().fingerprint()
    np.testing.assert_array_equal(single.predict(X), block.predict(X))
    single.reset()
    assert single.fingerprint() == BARE[name]().fingerprint()


def test_importing_loads_nothing_heavy_and_the_environment_picks_the_kernel(monkeypatch):
    monkeypatch.setenv("RTID_KERNEL", "scalar")
    heavy = "{'scipy', 'rich', 'serial', 'typer', 'matplotlib', 'mcap', 'rtid_host'}"
    code = f"import sys, rtid; print(rtid.RLS(1).kernel, *{heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["scalar"]


COPIES = {
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "pickle": lambda each: pickle.loads(pickle.dumps(each)),
}


@pytest.mark.parametrize("how", COPIES)
def test_a_copy_is_independent_and_goes_on_as_the_original_would(case, how):
    original = case.feed(COPIES[how](case.new()), 0, 450)
    original.label, before = "left rig", original.result()
    twin = COPIES[how](original)
    assert case.feed(twin, 450).result() == case.whole
    assert original.result() == before
    assert twin.label == "left rig"


class Labelled(rtid.MLP):
    def __init__(self, label):
        super().__init__([3, 4, 2])
        self.label = label


@pytest.mark.parametrize("how", COPIES)
@pytest.mark.parametrize("make", [*BARE.values(), lambda: Labelled("left")])
def test_a_bare_learners_copy_is_independent_too(make, how):
    original = make()
    X = np.random.default_rng(0).uniform(-1, 1, (200, 3))
    Y, X[5] = X[:, : 1 if isinstance(original, rtid.RLS) else 2] ** 2, np.nan
    original.update_many(X[:100], Y[:100])
    twin, before = COPIES[how](original), original.fingerprint()
    twin.update_many(X[100:], Y[100:])
    assert original.fingerprint() == before != twin.fingerprint()
    original.update_many(X[100:], Y[100:])
    assert (type(twin), twin.fingerprint(), twin.rejected) == (type(original), original.fingerprint(), 1)
    assert getattr(twin, "label", None) == getattr(original, "label", None)


def test_models_cross_to_another_process():
    case = Case("gimbal")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        identifier, net = pool.map(copy.copy, [case.feed(case.new(), 0, 450), rtid.MLP([2, 3, 1], seed=4)])
    assert case.feed(identifier, 450).result() == case.feed(case.new()).result()
    assert net.fingerprint() == rtid.MLP([2, 3, 1], seed=4).fingerprint()


@pytest.mark.parametrize(
    ("kind", "first", "second"),
    [
        (rtid.MLP, [[2, 3, 1]], [[9, 40, 1]]),
        (rtid.RLS, [2], [30]),
        (rtid.DynamicNet, [[2, 3, 1], 1], [[9, 1], 1]),
    ],
)
def test_initialising_again_is_refused_and_harms_nothing(kind, first, second, tmp_path):
    learner, untouched = kind(*first), kind(*first)
    with pytest.raises(RuntimeError, match="already initialised"):
        learner.__init__(*second)
    gc.collect()
    assert learner.update([0.5, 0.1], 1.0) == untouched.update([0.5, 0.1], 1.0)
    learner.save(tmp_path / "bare.rtid")
    assert rtid.load(tmp_path / "bare.rtid").fingerprint() == untouched.fingerprint()


@pytest.mark.parametrize("given", [{}, {"rate": 500}])
def test_a_reset_forgets_a_rate_that_was_found_whether_or_not_the_model_was_saved(given, tmp_path):
    never_saved, roles = rtid.Identifier("gimbal", **given), exact_rigs.gimbal()
    never_saved.update_many(**roles)
    never_saved.save(tmp_path / "rig.rtid")
    rtid.load(tmp_path / "rig.rtid").save(tmp_path / "rig.rtid")
    models = never_saved, rtid.load(tmp_path / "rig.rtid"), copy.copy(never_saved)
    for model in models:
        model.reset()
        model.update_many(**roles | {"time": 2 * roles["time"]})
    assert models[0].result() == models[1].result() == models[2].result()
    assert models[1].result().stream.rate == given.get("rate", 250)
