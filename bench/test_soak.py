"""More than a day of samples, with rests, gaps and clock wraps. Run it by name: it takes minutes."""

import json
import os

import numpy as np
import psutil
import pytest

import rtid
from rigs import FRICTIONS, INERTIAS, oscillator_roles, relative_error, simulated, validated, values
from rtid.identifier import model_of

pytestmark = pytest.mark.skipif(not os.environ.get("RTID_SOAK"), reason="set RTID_SOAK=1")

WRAP = 2**32 / 1e6  # of a microsecond counter


def soak(identifier, samples, rate, minute, roles, check):
    """`minute(n)` gives the n-th run, from rest. Between runs come a gap and, now and then, a long rest."""
    random, process = np.random.default_rng(0), psutil.Process()
    tick, fed, checks, memory = 0, 0, [], []
    for n in range(10**9):
        rows = minute(n, random)
        if n % 10 == 9:
            rest = np.tile(rows[0], (5 * len(rows), 1))
            rest[:, 1:] += (
                1e-4 * rows[:, 1:].std(axis=0) * random.standard_normal((len(rest), rows.shape[1] - 1))
            )
            rows = np.concatenate([rest, rows])
        rows[:, 0] = (tick + np.arange(len(rows))) / rate % WRAP
        tick += len(rows) + rate
        rows = rows[random.random(len(rows)) > 1e-3]
        identifier.update_many(time=rows[:, 0], **roles(rows))
        fed += len(rows)
        if n % 100 == 0 or fed >= samples:
            json.dumps(identifier.result().to_dict(), allow_nan=False)
            model_of(identifier).encode()  # which refuses a state that is not finite
            checks.append(check(identifier))
            memory.append(process.memory_info().rss / 2**20)
        if fed >= samples:
            break
    print(f"\n{fed:,} samples, {tick / rate / 3600:.1f} h, {int(tick / rate // WRAP)} wraps")
    print("error:", *(f"{100 * each:.2f}%" for each in checks), "\nMB:", *(f"{each:.0f}" for each in memory))
    assert max(memory[2:]) < 1.1 * memory[1]
    return checks


def test_a_hundred_million_samples_through_the_gimbal():
    runs = [simulated("gimbal", 60, seed, noise=0) for seed in range(8)]
    truth = runs[0][1]

    def minute(n, random):
        rows = runs[n % 8][0].copy()
        rows[:, 3:] += 0.01 * rows[:, 3:].std(axis=0) * random.standard_normal((len(rows), 2))
        return rows

    def worst(gimbal):
        return max(
            abs(value / truth[name] - 1) for name, value in values(gimbal, INERTIAS + FRICTIONS).items()
        )

    errors = soak(
        rtid.Identifier("gimbal", plain=True),
        10**8,
        1000,
        minute,
        lambda rows: {"position": rows[:, 1:3], "input": rows[:, 3:]},
        worst,
    )
    assert errors[-1] <= errors[0]


def test_ten_million_samples_through_the_default_network():
    runs = [simulated("duffing", 60, seed, noise=0)[0] for seed in range(20)]
    test = simulated("duffing", 30, 99, noise=0)[0]

    def minute(n, random):
        return runs[n % 20] + 0.01 * runs[0].std(axis=0) * random.standard_normal(runs[0].shape)

    def error(model):
        return relative_error(validated(model, oscillator_roles(test))[1], test[:, -1:]).item()

    errors = soak(rtid.Identifier("restoring-force", mass=1), 10**7, 100, minute, oscillator_roles, error)
    assert errors[-1] <= errors[0]
