"""rtid tune on fifty random flexible drives, each judged on the drive itself. -s shows the figures."""

import time

import numpy as np
import pytest

from flexible_drives import random_drive
from rtid.identifier import model_of
from rtid_host.tune.tuning import tune_model
from tuned_loops import AWKWARD, highest_crossover, identified, on_the_drive

SEEDS = range(1000, 1050)


def tuned(drive, seed=0, **test):
    """The claim, the truth, and the seconds that it took with the curve's fit."""
    model, start = model_of(identified(drive, seed, **test)), time.process_time()
    (loop,) = tune_model(model).to_dict()["loops"]
    seconds = time.process_time() - start
    return loop, on_the_drive(drive, loop), seconds


def test_random_drives(record):
    drives = [random_drive(seed) for seed in SEEDS]
    loops, truths, seconds = zip(*map(tuned, drives, SEEDS), strict=True)
    errors = [
        abs(truth.phase_margin - loop["phase_margin"]) for loop, truth in zip(loops, truths, strict=True)
    ]
    shares = [truth.crossover / highest_crossover(drive) for drive, truth in zip(drives, truths, strict=True)]
    figures = {
        "error of the phase margin": errors,
        "sensitivity peak": [each.sensitivity_peak for each in truths],
        "share of the search's crossover": shares,
        "seconds": seconds,
    }
    for name, values in figures.items():
        print(f"\n{name}: least, median and most", np.quantile(values, [0, 0.5, 1]).round(2), end="")
    record({"median": 1e9 * np.median(seconds), "slowest": 1e9 * max(seconds)})
    assert all(each.stable for each in truths)
    assert min(shares) > 0
    assert max(errors) < 7
    assert max(figures["sensitivity peak"]) < 2.3
    assert np.median(shares) >= 0.6
    assert max(seconds) < 10


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("seed", range(3))
def test_awkward_drives(name, seed):
    drive, test = AWKWARD[name]
    loop, truth, _ = tuned(drive, seed, **test)
    print(f"\n{name}: {loop['phase_margin']:.1f}° claimed, {truth}")
    assert truth.stable
    assert abs(truth.phase_margin - loop["phase_margin"]) < 7
    assert truth.sensitivity_peak < 2.3
