"""The default state-space model with one input and output: its mean update, and its worst."""

import time
from functools import partial

import numpy as np
from peers import Fann, problem

import rtid
from black_box_rigs import coloured, hardening, measured
from rtid.identifier import model_of

SMALL = [2, 15, 10, 1]


def test_mean_update(race):
    inputs, model, fann = coloured(2000, 0.15), rtid.Identifier("state-space", rate=1000), Fann(SMALL)
    roles = measured(inputs, hardening(inputs), 0.003)
    model.update_many(**roles)
    best = race(
        {
            "FANN": (partial(fann.update_many, *problem(SMALL, 20_000)), 20_000),
            "state-space": (lambda: (model.new_run(), model.update_many(**roles)), 2000),
        }
    )
    assert model.result().free_run_error < 0.05
    assert best["state-space"] / best["FANN"] <= 40


def test_worst_update(record):
    """From the first sample, through a dead time, tenfold growth and a new run. Each update does the same
    work in every round, so its quickest time is that without the machine's interruptions."""
    inputs = coloured(12_000, 0.15) * np.r_[np.full(5000, 0.1), np.geomspace(0.1, 1, 2000), np.ones(5000)]
    outputs = measured(inputs, hardening(np.r_[np.zeros(12), inputs[:-12]]), 0.001)["output"]
    best = np.full(len(inputs), np.inf)
    for _ in range(7):
        model, times = rtid.Identifier("state-space", rate=1000), []
        model.update(input=0.0, output=0.0)  # the first one takes the memory
        engine = model_of(model).engine  # without the wording of events, which is Python's
        for row, (u, y) in enumerate(zip(inputs.tolist(), outputs.tolist(), strict=True)):
            if row == 9000:
                model.new_run()
            start = time.perf_counter_ns()
            engine.update(None, (None, None, None, y, u))
            times.append(time.perf_counter_ns() - start)
        best = np.minimum(best, times)
    record({"mean": best.mean(), "worst": best.max()})
    assert best.max() / best.mean() <= 2
