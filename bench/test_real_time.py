"""What the default models cost beside their usual update: their worst one, a freeze, and a view's look."""

import time
from functools import partial

import numpy as np
import pytest

import exact_rigs
import rtid
from rigs import oscillator_roles, simulated
from rtid.identifier import model_of
from rtid_host.latency import subjects
from rtid_host.latency.measure import measure

ROUNDS = 9


def timed(call):
    start = time.perf_counter_ns()
    call()
    return time.perf_counter_ns() - start


@pytest.mark.parametrize("name", exact_rigs.OF_MODEL)
def test_a_freeze_or_a_look_delays_no_sample(name, record):
    """The freeze is timed with the update after it. A view's look is a copy of the state."""
    roles, model = exact_rigs.OF_MODEL[name](0), rtid.Identifier(name)
    model.update_many(**{role: rows[:-500] for role, rows in roles.items()})
    samples = zip(*(rows[-500:].tolist() for rows in roles.values()), strict=True)
    calls = [partial(model.update, **dict(zip(roles, each, strict=True))) for each in samples]
    times = {"update": np.mean([timed(call) for call in calls[:-ROUNDS]]), "freeze": np.inf, "look": np.inf}
    for call in calls[-ROUNDS:]:
        times["look"] = min(times["look"], timed(model_of(model).copier))
        times["freeze"] = min(times["freeze"], timed(model.freeze) + timed(call))
        model.freeze(False)
    record(times)
    assert max(times["freeze"], times["look"]) <= 100 * times["update"]


@pytest.mark.parametrize("name", [*subjects.DEFAULT_MODELS, "gimbal"])
def test_the_worst_update(name, record):
    """From Python, so the first one also makes its buffers."""
    (subject,) = (each for each in subjects.standard() if each.name == name)
    found = measure(subject, 0.5, None).stressed
    record({"mean": found.mean, "99.9%": found.p99_9, "worst": found.worst})
    assert found.p99_9 <= (7 if name == "narx" else 4) * found.mean  # its quantiles gain nothing from vectors


def test_the_default_restoring_force_beside_the_larger_network(race):
    roles = oscillator_roles(simulated("duffing", 60)[0])

    def learn(**options):
        rtid.Identifier("restoring-force", rate=100, mass=1, **options).update_many(**roles)

    best = race({"default": (learn, 6000), "15, 10": (partial(learn, hidden=[15, 10]), 6000)})
    assert best["15, 10"] / best["default"] >= 3


def test_a_response_of_four_channels(record):
    """The share of one core that it takes at 20 kHz, in single updates from Python."""
    model, rows = (
        rtid.Identifier("response", rate=20_000),
        np.random.default_rng(0).normal(size=(40_000, 2, 2)),
    )
    calls = [partial(model.update, position=position, input=input) for position, input in rows.tolist()]
    mean = np.mean([timed(call) for call in calls])
    record({"update": mean})
    assert mean * 20_000 / 1e9 < 0.1
