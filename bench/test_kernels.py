"""The update of each kernel beside its peers. Every contender must also learn."""

from functools import partial

import numpy as np
import padasip
import pytest
from peers import ByHand, Fann, Numba, ScikitLearn, problem, require_learned

import rtid
from rtid._core import dispatch

SMALL, LARGE = [2, 15, 10, 1], [16, 64, 64, 4]


def in_blocks(race, learners, X, Y):
    best = race({name: (partial(learner.update_many, X, Y), len(X)) for name, learner in learners.items()})
    for learner in learners.values():
        require_learned(learner, X, Y)
    return best


def one_by_one(update, X, Y):
    # A rig's loop has its latest sample in the cache; thousands of array objects would not be.
    rows = list(zip(X[:100], Y[:100], strict=True)) * (len(X) // 100)

    def run():
        for x, y in rows:
            update(x, y)

    return run, len(rows)


@pytest.mark.parametrize(
    ("sizes", "fann", "numba"),
    [
        (SMALL, 7, 2.5),
        ([3, 13, 11, 1], 7, 2.5),
        pytest.param([2, 17, 9, 1], 7, 2.5, marks=pytest.mark.xfail(reason="17 units take a third vector")),
        ([8, 30, 30, 1], 7, 1.5),
        (LARGE, 14, 1.5),
    ],
    ids=lambda value: "-".join(map(str, value)) if isinstance(value, list) else "",
)
def test_sgd(race, sizes, fann, numba):
    with dispatch.using("scalar"):
        scalar = rtid.MLP(sizes)
    learners = {"rtid": rtid.MLP(sizes), "scalar": scalar, "Numba": Numba(sizes), "FANN": Fann(sizes)}
    best = in_blocks(race, learners, *problem(sizes, 4000))
    assert scalar.fingerprint() == learners["rtid"].fingerprint()
    assert best["FANN"] / best["rtid"] >= fann
    assert best["Numba"] / best["rtid"] >= numba
    assert best["FANN"] / best["scalar"] >= 1.5


def test_sgd_from_python(race):
    X, Y = problem(SMALL, 4000)
    learners = {
        "rtid": (rtid.MLP(SMALL), 4000),
        "NumPy": (ByHand(SMALL), 300),
        "scikit-learn": (ScikitLearn(SMALL), 100),
    }
    best = race({name: one_by_one(each.update, X[:n], Y[:n]) for name, (each, n) in learners.items()})
    for learner, _ in learners.values():
        require_learned(learner, X, Y)
    assert best["NumPy"] / best["rtid"] >= 100


def test_least_squares_from_python(race):
    X, _ = problem([8, 1], 4000)
    weights = np.arange(8.0)
    y, ours, theirs = (X @ weights).tolist(), rtid.RLS(8), padasip.filters.FilterRLS(8, mu=1)
    best = race(
        {
            "rtid": one_by_one(ours.update, X, y),
            "padasip": one_by_one(theirs.adapt, y[:300], X[:300].astype(float)),
        }
    )
    np.testing.assert_allclose([ours.weights, theirs.w], [weights] * 2, atol=0.01)
    assert best["padasip"] / best["rtid"] >= 80


def test_kalman_filter_of_216_weights(race):
    net = rtid.MLP(SMALL, optimizer="ekf")
    assert len(net.weights) == 216
    best = in_blocks(race, {"rtid": net, "FANN": Fann(SMALL)}, *problem(SMALL, 2000))
    assert best["rtid"] / best["FANN"] <= 5


def test_dynamic_neurons(race):
    sizes = [2, 10, 10, 2]
    X, Y = problem(sizes, 200)
    X, Y = np.repeat(X, 20, axis=0), np.repeat(Y, 20, axis=0)
    rules = {
        rule: rtid.DynamicNet(sizes, 1, optimizer="sgd", rule=rule, bandwidth=1)
        for rule in ("distributed", "exact")
    }
    best = in_blocks(race, rules | {"FANN": Fann(sizes)}, X, Y)
    assert best["FANN"] / best["distributed"] >= 2


LEARNERS = {
    "sgd": lambda: rtid.MLP(SMALL),
    "momentum": lambda: rtid.MLP(SMALL, momentum=0.9),
    "adam": lambda: rtid.MLP(SMALL, optimizer="adam"),
    "ekf": lambda: rtid.MLP([2, 8, 1], optimizer="ekf"),
    "rls": lambda: rtid.RLS(2, memory=100),
    "dynamic": lambda: rtid.DynamicNet(SMALL, 1, optimizer="sgd"),
}


@pytest.mark.parametrize("name", LEARNERS)
def test_after_a_million_zeros(race, name):
    """Decaying states turn subnormal unless they are flushed, and are then up to a hundred times slower."""
    X, Y = problem(SMALL, 4000)
    busy, idle = LEARNERS[name](), LEARNERS[name]()
    idle.update_many(X, Y)
    idle.update_many(np.zeros((10**6, 2), np.float32), np.zeros(10**6, np.float32))
    best = race(
        {
            "normal": (partial(busy.update_many, X, Y), 4000),
            "zeros": (partial(idle.update_many, 0 * X, 0 * Y), 4000),
        }
    )
    assert best["zeros"] / best["normal"] <= 1.2


@pytest.mark.parametrize(
    ("optimizer", "widths"), [("sgd", (8, 16, 32, 64, 128, 256)), ("ekf", (4, 8, 16, 32))]
)
def test_growth_with_two_hidden_layers_of(race, optimizer, widths):
    nets = {f"{n} units": rtid.MLP([2, n, n, 1], optimizer=optimizer) for n in widths}
    in_blocks(race, nets, *problem(SMALL, 500))


def test_growth_of_least_squares(race):
    contenders = {}
    for terms in (4, 8, 16, 32, 64):
        contenders[f"{terms} terms"] = partial(rtid.RLS(terms).update_many, *problem([terms, 1], 2000)), 2000
    race(contenders)
