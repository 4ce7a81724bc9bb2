"""One axis with known parameters, at any times, and the check that a result holds them."""

from pathlib import Path

import numpy as np
import pytest

TRUTH = {"inertia": 0.02, "viscous": 0.05, "coulomb": 0.03}
SPEEDS = 2 * np.pi * np.array([[0.31], [0.83], [1.7]])


def position(time):
    return (np.sin(SPEEDS * time + SPEEDS) / SPEEDS).sum(axis=0)


def velocity(time):
    return np.cos(SPEEDS * time + SPEEDS).sum(axis=0)


def torque(time):
    acceleration = -(SPEEDS * np.sin(SPEEDS * time + SPEEDS)).sum(axis=0)
    return 0.02 * acceleration + 0.05 * velocity(time) + 0.03 * np.sign(velocity(time))


def write(header, *columns, name="run.csv"):
    """NaN becomes an empty cell."""
    rows = (",".join("" if cell != cell else str(cell) for cell in row) for row in zip(*columns, strict=True))
    Path(name).write_text("\n".join([header, *rows, ""]), "utf-8")
    return name


def sparse(*signals):
    """The rows of signals that are each (times, values), in order of time."""
    parts = []
    for column, (times, values) in enumerate(signals, 1):
        parts.append(np.full((len(times), 1 + len(signals)), np.nan))
        parts[-1][:, 0], parts[-1][:, column] = times, values
    rows = np.concatenate(parts)
    return rows[np.argsort(rows[:, 0], kind="stable")]


def assert_truth(result, within=0.02):
    assert {name: result["parameters"][name]["value"] for name in TRUTH} == pytest.approx(TRUTH, rel=within)


def warnings(result):
    return {each["kind"]: each["message"] for each in result["warnings"]}


def notes(result):
    return "\n".join(each["message"] for each in result["events"] if each["kind"] == "note")
