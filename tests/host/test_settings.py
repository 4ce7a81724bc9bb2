"""Rig files, units and resuming, and the learned models through the command line."""

import csv
from pathlib import Path

import numpy as np
import pytest

FORMATS = Path(__file__).parents[1] / "formats"


@pytest.fixture
def turntable(tmp_path):
    """In milliseconds, wrapped degrees and half newton-metres."""
    t = np.arange(10_000) / 500
    q, dq, ddq = (
        4 * w**k * np.sin(w * t + k * np.pi / 2) + 0.3 * 5**k * np.sin(5 * t + k * np.pi / 2)
        for w in [1.1]
        for k in range(3)
    )
    torque = 0.8 * ddq + 0.1 * dq * abs(dq) + 0.25 * np.sign(dq)
    rows = np.column_stack([1000 * t, np.degrees(q) % 360, 2 * torque])
    np.savetxt(tmp_path / "table.csv", rows, "%.9g", ",", header="clock,yaw,drive", comments="")
    return "table.csv"


def estimates(result):
    return {name: each["value"] for name, each in result["parameters"].items()}


def test_a_version_1_rig_file_equals_its_flags_and_flags_win(rtid, turntable):
    result = rtid("identify", turntable, "--rig", FORMATS / "rig-1.toml", "--json")
    assert estimates(result) == pytest.approx({"inertia": 0.8, "drag": 0.1, "coulomb": 0.25}, rel=0.005)
    flags = (
        "--position yaw --input drive --time clock --with drag --bandwidth 5 --unit yaw=deg --unit clock=ms"
    )
    flags += " --scale drive=0.5 --fix coulomb=0.25 --json"
    assert rtid("identify", turntable, "--model", FORMATS / "table-1.toml", *flags.split()) == result
    changed = rtid(
        "identify",
        turntable,
        "--rig",
        FORMATS / "rig-1.toml",
        "--without",
        "drag",
        "--scale",
        "DRIVE=1",
        "--json",
    )
    assert list(estimates(changed)) == ["inertia", "viscous", "coulomb"]
    assert changed["parameters"]["inertia"]["plain"] == pytest.approx(1.6, rel=0.02)


def test_an_angle_unit_makes_an_axis_wrap_and_validate_remembers_it(rtid, turntable):
    flags = ["--model", "axis", "--position", "yaw", "--input", "drive"]
    flags += ["--time", "clock", "--unit", "clock=ms", "--json"]
    result = rtid("identify", turntable, *flags, "--unit", "yaw=deg", "--save", "table.rtid")
    assert result["parameters"]["inertia"]["plain"] == pytest.approx(1.6, rel=0.02)
    assert not result["events"]
    assert rtid("validate", "table.rtid", turntable, "--json")["errors"][0]["relative"] < 0.05
    assert rtid("identify", turntable, *flags)["warnings"][0]["kind"] == "position-jumps"


@pytest.mark.parametrize("clock", [[], ["--rate", 1000]])
def test_resuming_equals_never_stopping_or_a_second_run(rtid, run_csv, clock):
    flags = ["--model", "gimbal", *clock, "--json"]
    rtid("identify", run_csv, *flags, "--samples", ":4321", "--save", "half.rtid")
    rest = rtid(
        "identify", run_csv, "--resume", "half.rtid", "--samples", "4321:", "--save", "whole.rtid", "--json"
    )
    assert rest == rtid("identify", run_csv, *flags)
    assert rtid("identify", run_csv, *flags, "--resume", "whole.rtid") == rtid(
        "identify", run_csv, run_csv, *flags
    )
    assert "keeps its settings" in rtid("identify", run_csv, "--resume", "half.rtid", "--memory", 2, status=2)


def column(path, name):
    with open(path, newline="") as file:
        return np.array([float(row[name] or "nan") for row in csv.DictReader(file)])


@pytest.mark.parametrize(("plant", "force", "true"), [("duffing", "force", "g"), ("chain", "force_2", "g2")])
def test_a_simulated_oscillator_needs_no_channel_flags(rtid, plant, force, true):
    rtid("simulate", plant, "--out", "train.csv")
    rtid("simulate", plant, "--out", "test.csv", "--seed", 1, "--duration", 20)
    shown = rtid(
        "identify",
        "train.csv",
        "--model",
        "restoring-force",
        "--mass",
        1,
        "--learner",
        "chebyshev",
        "--save",
        "g.rtid",
    )
    assert f"{force} = " in shown
    scores = rtid("validate", "g.rtid", "test.csv", "--predictions", "g.csv", "--json")["errors"]
    assert all(score["relative"] < min(score["linear"], 0.06) for score in scores)
    truth = column("test.csv", true)
    assert np.std(column("g.csv", f"{force}_predicted") - truth) < 0.05 * truth.std()


def test_a_short_file_is_predicted_row_for_row(rtid, tmp_path):
    rtid("simulate", "van-der-pol", "--out", "run.csv")
    rtid(
        "identify",
        "run.csv",
        "--model",
        "restoring-force",
        "--position",
        "q",
        "--mass",
        1,
        "--save",
        "g.rtid",
    )
    rtid(
        "validate",
        "g.rtid",
        "run.csv",
        "--velocity",
        "dq",
        "--samples",
        "1000:1040",
        "--predictions",
        "g.csv",
    )
    np.testing.assert_allclose(
        column("g.csv", "force_predicted"), column("run.csv", "g")[1000:1040], atol=0.1
    )


@pytest.mark.parametrize(
    ("rig", "message"),
    [
        ("bandwith = 4", "Try: bandwidth"),
        ('rate = "fast"', "takes a number"),
        ("version = 2", "version 2"),
        ("hysteresis = 1", "true or false"),
        ('unit = {q1 = "wibble"}', "rad, deg, rev, m or mm"),
        ('model = "absent.toml"', "absent.toml"),
        ("axes = 1\n[terms]", "--model"),
        ("model = ", "not valid TOML"),
        ('model = "restoring-force"\nmass = [[1, 0], [0]]', "mass"),
    ],
)
def test_a_bad_rig_file_names_the_cause_and_the_fix(rtid, run_csv, tmp_path, rig, message):
    (tmp_path / "rig.toml").write_text(rig if "model" in rig else f'model = "gimbal"\n{rig}')
    error = rtid("identify", run_csv, "--rig", "rig.toml", status=2)
    assert message in error
    assert "Try" in error.splitlines()[-1]


def test_training_takes_its_channels_and_model_from_a_recording(rtid, turntable):
    live = rtid("identify", turntable, "--rig", FORMATS / "rig-1.toml", "--record", "run.mcap", "--json")
    assert estimates(rtid("train", "run.mcap", "--json")) == estimates(live)
    assert "offset" in estimates(rtid("train", "run.mcap", "--model", "axis", "--json"))
