"""The measured input-output benchmarks, with the skips and units in which their scores are published."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.io import loadmat

SHARED = Path(os.environ.get("RTID_DATA", Path(__file__).parents[2] / "shared"))

# The samples that a score skips, its unit, and how many of those make one of the file's.
SETS = {
    "wiener-hammerstein": (50, "mV", 1e3),
    "silverbox": (50, "mV", 1e3),
    "bouc-wen": (300, "10⁻⁵ m", 1e5),
    "damper": (20, "", 1),
    "dryer": (20, "", 1),
    "flexible-arm": (20, "", 1),
    "emps": (50, "mm", 1e3),
}
SILVERBOX_RATE = 610.35


class Benchmark(NamedTuple):
    """`train` and `test` hold `input` and `output`, as `update_many` takes them."""

    train: dict
    test: dict
    rate: float
    skip: int
    unit: str
    scale: float

    def error(self, predicted):
        """The RMS error of a prediction for each test row, in `unit`. A row without one makes it infinite."""
        with np.errstate(all="ignore"):
            residuals = (np.ravel(predicted) - self.test["output"])[self.skip :]
            error = self.scale * float(np.sqrt(np.mean(residuals**2)))
        return error if np.isfinite(error) else np.inf

    def relative(self, error):
        """That error over the test output's deviation."""
        return error / self.scale / float(self.test["output"][self.skip :].std())


def load(shared, name):
    """`shared` is the folder that holds data/. The EMPS has one file, which is cut in half."""
    data, parts = Path(shared) / "data", ("train", "test")
    if name == "emps":
        time, u, y = columns(data / "emps.mat", "t", "vir", "qm")
        half = len(time) // 2
        runs, rate = [(u[:half], y[:half]), (u[half:], y[half:])], rate_of(time)
    elif name == "silverbox":
        runs, rate = [columns(data / f"silverbox-{part}.mat", "V1", "V2") for part in parts], SILVERBOX_RATE
    else:
        files = [columns(data / f"black-box/{name}-{part}.mat", "t", "u", "y") for part in parts]
        runs, rate = [each[1:] for each in files], rate_of(files[0][0])
    train, test = ({"input": u, "output": y} for u, y in runs)
    return Benchmark(train, test, rate, *SETS[name])


def columns(path, *names):
    found = loadmat(path)
    return [found[name].ravel().astype(np.float64) for name in names]


def rate_of(time):
    return (len(time) - 1) / float(time[-1] - time[0])
