"""The update of each kernel beside its peers. Every contender must also learn."""

import os
import random
from functools import partial

import numpy as np
import padasip
import pytest
from compiled_peers import OpenBlasFilter, RtidFilter, aligned, eigen_builds, gcc_vectors, native_has
from peers import ByHand, Fann, Numba, ScikitLearn, problem, require_learned

import rtid
from rtid._core import dispatch

SMALL, LARGE = [2, 15, 10, 1], [16, 64, 64, 4]
# Catches a lost fast path. The aim is 1; docs/performance.md lists the shapes that miss it.
FIXED_SHAPE_FLOOR = 0.7


def in_blocks(race, learners, X, Y, rounds=15):
    best = race({name: (partial(each.update_many, X, Y), len(X)) for name, each in learners.items()}, rounds)
    for learner in learners.values():
        require_learned(learner, X, Y)
    return best


def require_same_change(theirs, ours):
    np.testing.assert_allclose(theirs, ours, rtol=0, atol=1e-4 * np.abs(ours).max())


def one_by_one(update, X, Y):
    # A rig's loop has its latest sample in the cache; thousands of array objects would not be.
    rows = list(zip(X[:100], Y[:100], strict=True)) * (len(X) // 100)

    def run():
        for x, y in rows:
            update(x, y)

    return run, len(rows)


def shape_name(value):
    return "-".join(map(str, value)) if isinstance(value, list) else ""


def random_shapes(count, seed):
    draw = random.Random(seed).randint
    return [[draw(1, 32), *(draw(3, 128) for _ in range(draw(1, 3))), draw(1, 8)] for _ in range(count)]


@pytest.mark.parametrize(
    ("sizes", "fann", "numba"),
    [
        (SMALL, 7, 2.5),
        ([3, 13, 11, 1], 7, 2.5),
        ([2, 17, 9, 1], 7, 2.5),
        ([8, 30, 30, 1], 7, 1.5),
        (LARGE, 14, 1.5),
    ],
    ids=shape_name,
)
def test_sgd(race, sizes, fann, numba):
    with dispatch.using("scalar"):
        scalar = rtid.MLP(sizes)
    learners = {"rtid": rtid.MLP(sizes), "scalar": scalar, "Numba": Numba(sizes), "FANN": Fann(sizes)}
    best = in_blocks(race, learners, *problem(sizes, 4000), rounds=100)
    assert scalar.fingerprint() == learners["rtid"].fingerprint()
    assert best["FANN"] / best["rtid"] >= fann
    assert best["Numba"] / best["rtid"] >= numba
    assert best["FANN"] / best["scalar"] >= 1.5


CHOSEN = [SMALL, [3, 13, 11, 1], [2, 17, 9, 1], [8, 30, 30, 1], [6, 48, 32, 2], LARGE]
DRAWN = random_shapes(12, int(os.environ.get("RTID_SHAPES_SEED", "0")))


@pytest.mark.parametrize("sizes", CHOSEN + DRAWN, ids=shape_name)
def test_sgd_beside_fixed_shapes(race, sizes):
    if not native_has("AVX2"):
        pytest.skip("the peer on GCC's vectors uses AVX2's shuffles")
    net, (X, Y) = rtid.MLP(sizes), problem(sizes, 2000)
    first, eigens = net.weights, eigen_builds(sizes, net.weights)
    learners = {"rtid": net, "GCC vectors": gcc_vectors(sizes, first), **eigens}
    for learner in learners.values():
        learner.update_many(X[:200], Y[:200])
        require_same_change(learner.weights - first, net.weights - first)
    best = race(
        {name: (partial(each.update_many, X, Y), len(X)) for name, each in learners.items()}, rounds=200
    )
    require_learned(net, X, Y)
    assert min(best[name] for name in eigens) / best["rtid"] >= FIXED_SHAPE_FLOOR
    assert best["GCC vectors"] / best["rtid"] >= FIXED_SHAPE_FLOOR


@pytest.mark.parametrize("weights", [87, 216, 500])
def test_kalman_sweep(race, weights):
    filters = {"rtid": RtidFilter(weights), "OpenBLAS": OpenBlasFilter(weights)}
    X, Y = problem([weights, 1], 300)
    rows = aligned(len(X) * filters["rtid"].stride).reshape(len(X), -1)
    rows[:, :weights] = X
    best = race({name: (partial(each.update_many, rows, Y), len(X)) for name, each in filters.items()})
    require_same_change(filters["OpenBLAS"].weights, filters["rtid"].weights)
    assert best["OpenBLAS"] / best["rtid"] >= 1.5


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
