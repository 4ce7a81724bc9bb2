"""Signals to inject, the simulated rigs under them, and the way on to MATLAB."""

import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.io import loadmat, savemat

from rtid import Identifier, load
from rtid.identifier import model_of
from rtid_host.plants import make_plant

SHAPES = ["multisine", "chirp", "noise"]
FLAWS = ["flex_hz=20", "dead_time=0.001", "encoder_loop=1", "encoder_noise=0.0002"]


def table(path):
    return np.loadtxt(path, delimiter=",", skiprows=1)


@pytest.mark.parametrize(("shape", "crest"), [("multisine", 1.65), ("chirp", 2.2), ("noise", 3.1)])
def test_a_signal_keeps_to_its_peak_and_band_and_leaves_a_free_mass_in_place(rtid, shape, crest):
    command = [
        "excite",
        "--max-input",
        "2,0.5",
        "--band",
        "2,60",
        "--shape",
        shape,
        "--out",
        "r.csv",
        "--json",
    ]
    rtid(*command, "--seed", 1)
    summary, signal = rtid(*command, "--model", "response"), table("r.csv")[:, 1:]
    assert Path("r.csv").read_text().startswith("time,r1,r2\n")
    peaks = abs(signal).max(axis=0)
    assert (peaks <= [2, 0.5]).all()
    assert peaks == pytest.approx([2, 0.5], rel=0.002)
    assert peaks == pytest.approx(summary["peaks"]["input"])
    assert (peaks / signal.std(axis=0) < crest).all()
    assert (abs(signal[[*range(5), -2, -1]]) < 0.05 * peaks).all()
    power, hertz = abs(np.fft.rfft(signal, axis=0)) ** 2, np.fft.rfftfreq(len(signal), 1e-3)
    assert (power[(hertz > 1.8) & (hertz < 61)].sum(axis=0) > 0.995 * power.sum(axis=0)).all()
    assert abs(np.corrcoef(signal.T)[0, 1]) < 0.05
    path = signal.cumsum(axis=0).cumsum(axis=0) / 1000**2
    assert (abs(path).max(axis=0) < 1.1 * peaks / (2 * np.pi * 2) ** 2).all()
    assert (abs(path[-1]) < 1e-4 * abs(path).max(axis=0)).all()


def test_a_multisine_repeats_and_its_c_table_holds_the_same_numbers(rtid):
    for name in ("r.csv", "r.h"):
        rtid("excite", "--max-input", 1, "--band", "4,60", "--duration", 4, "--out", name)
    signal = table("r.csv")[:, 1]
    assert signal[500:2500] == pytest.approx(signal[1500:3500], abs=1e-8)
    Path("main.c").write_text(
        '#include <stdio.h>\n#include "r.h"\n'
        'int main(void) { for (int i = 0; i < EXCITE_ROWS; i++) printf("%.9g ", excite_input[i][0]); }'
    )
    subprocess.run(["cc", "-Wall", "-Werror", "main.c", "-o", "main"], check=True)
    printed = subprocess.run(["./main"], capture_output=True, text=True, check=True).stdout
    assert np.array(printed.split(), float) == pytest.approx(signal, abs=1e-7)


@pytest.mark.parametrize("shape", SHAPES)
def test_each_signal_finds_a_flexible_axis_through_its_noisy_loop(rtid, shape):
    rtid("excite", "--max-input", 2, "--band", "2,80", "--shape", shape, "--duration", 15, "--out", "r.csv")
    rtid("simulate", "axis", "--inject", "r.csv", *(f"--set={each}" for each in FLAWS), "--out", "run.csv")
    assert np.array_equal(table("run.csv")[:, 3], table("r.csv")[:, 1])
    result = rtid("identify", "run.csv", "--model", "response", "--reference", "r", "--json")
    assert [each["frequency"] for each in result["modes"]] == pytest.approx([20, 20 / 0.7**0.5], rel=0.01)
    for name, truth in {"inertia": 0.06, "delay": 0.0015}.items():
        assert result["parameters"][name]["low"] < truth < result["parameters"][name]["high"]


def test_the_manuals_test_of_the_flexible_gimbal_finds_the_truth(rtid):
    page = (Path(__file__).parents[2] / "docs/first-test.md").read_text("utf-8").replace("\\\n", "")
    excite, simulate, identify = (
        shlex.split(line)[1:] for line in page[page.index("rtid excite --max-input") :].splitlines()[:3]
    )
    rtid(*excite)
    rtid(*simulate)
    result = rtid(*identify, "--json")
    assert result["verdict"]["level"] == "good"
    # The azimuth's inertia changes with the elevation, and a response averages its inverse.
    # Its load is a share of the least.
    inertias = 1 / np.mean(1 / (1.3 + np.sin(table("flexible.csv")[:, 2]) ** 2)), 1.6
    expected = [15, 15 / np.sqrt(1 - 0.3 * 1.3 / inertias[0]), 15, 15 / np.sqrt(0.7)]
    assert [each["frequency"] for each in result["modes"]] == pytest.approx(expected, rel=0.01)
    truths = {"inertia_1": inertias[0], "inertia_2": inertias[1], "delay_1": 0.0015, "delay_2": 0.0015}
    for name, truth in truths.items():
        found = result["parameters"][name]
        assert found["low"] < truth < found["high"]
        assert found["value"] == pytest.approx(truth, rel=0.04)


@pytest.mark.parametrize(("name", "axes"), [("axis", 1), ("gimbal", 2)])
def test_the_loop_answers_the_encoders_noise_only_if_it_reads_them(name, axes):
    def run(pieces, **values):
        plant = make_plant(name, values, np.arange(3.0 * axes).reshape(3, axes), noise=0)
        return np.vstack([plant.advance(rows) for rows in pieces])

    exact, noisy = run([300]), run([300], encoder_noise=0.002)
    closed = run([300], encoder_noise=0.002, encoder_loop=1)
    assert np.array_equal(closed, run([1, 199, 100], encoder_noise=0.002, encoder_loop=1))
    assert np.std(noisy[:, 1] - exact[:, 1]) == pytest.approx(0.002, rel=0.1)
    assert np.array_equal(noisy[:, 1 + axes :], exact[:, 1 + axes :])
    angle, command = np.diff(closed[:, 1], 2), np.diff(closed[:, 1 + axes] - closed[:, -axes], 2)
    assert np.corrcoef(angle, command)[0, 1] < -0.95


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("excite --max-angle 1", "needs --max-rate, --max-acceleration"),
        ("excite --max-input 1 --max-angle 1", "only a motion has --max-angle"),
        ("excite --max-input 0", "--max-input"),
        ("excite --max-input 1 --shape sine", "noise"),
        ("excite --max-input 1 --band 1,450", "up to 400"),
        ("excite --max-input 1 --band 0.01,50", "too short"),
        ("excite --max-input 1 --model gimbal", "leaving --model out"),
        ("simulate gimbal --inject r.csv", "--axes 2"),
        ("simulate axis --inject r.csv --rate 500", "same --rate"),
        ("simulate arm --inject r.csv", "no loop"),
        ("simulate axis --inject bad.csv", "not a table"),
        ("simulate axis --set encoder_loop=2", "0 or 1"),
        ("simulate gimbal --grid viscous=1,2 --set encoder_loop=1", "encoder_loop"),
        ("simulate axis --inject r.csv --force --out r.csv", "reads it"),
    ],
)
def test_a_bad_request_names_its_fix(rtid, command, cause):
    Path("r.csv").write_text("time,r\n0,0\n0.001,1\n")
    Path("bad.csv").write_text("time,r\n0,0\n0.001,nan\n")
    out = [] if "--out" in command else ["--out", "out.csv"]
    assert cause in rtid(*command.split(), *out, status=2)
    assert not Path("out.csv").exists()


def test_a_response_goes_to_matlab_without_python_control(rtid, monkeypatch):
    force = np.random.default_rng(0).normal(size=10_000)
    model = Identifier("response", rate=1000)
    model.update_many(input=force, acceleration=np.roll(force, 2) / 4 + 0.01 * force[::-1])
    model_of(model).channels = {"roles": {"input": ["1 τ/N·m"], "acceleration": ["a'; x"]}}
    model.save("a.rtid")
    data, result = load("a.rtid").to_control(), model.result()
    monkeypatch.setitem(sys.modules, "control", None)
    assert "frd(response, omega, Ts)" in rtid("convert", "a.rtid", "a.mat", said=True)
    assert loadmat("a.mat")["response"].shape == (1, 1, len(data.omega))
    found = loadmat("a.mat", simplify_cells=True)
    assert np.array_equal(found["omega"], data.omega)
    assert found["response"] == pytest.approx(np.exp(-0.002j * found["omega"]) / 4, rel=0.06)
    assert (found["Ts"], found["InputName"], found["OutputName"]) == (0.001, "1 τ/N·m", "a'; x")
    assert found["coherence"].min() > 0.9 > found["uncertainty"].max() > 0
    inertia = found["parameters"][0]
    assert (inertia["name"], inertia["unit"]) == ("inertia", "kg or kg*m^2")
    assert inertia["low"] == result.parameters["inertia"].low < 4 < inertia["high"]
    assert found["verdict"]["level"] == result.verdict.level


def test_a_state_space_replaces_only_a_mat_file_of_rtids(rtid):
    Identifier("axis", fixed={"inertia": 2, "viscous": 0.5, "coulomb": 1, "offset": 3}).save("a.rtid")
    savemat("a.mat", {"measured": [1, 2]})
    assert "--force" in rtid("convert", "a.rtid", "a.mat", status=2)
    Identifier("narx").save("narx.rtid")
    assert "no linear form" in rtid("convert", "narx.rtid", "a.mat", "--force", status=2)
    assert "measured" in loadmat("a.mat")
    rtid("convert", "a.rtid", "a.mat", "--force")
    rtid("convert", "a.rtid", "a.mat")
    found = loadmat("a.mat")
    expected = {
        "A": [[0, 1], [0, -0.25]],
        "B": [[0], [0.5]],
        "C": [[1, 0]],
        "D": [[0]],
        "Ts": [[0]],
        "u0": [[3]],
    }
    assert {name: found[name].tolist() for name in expected} == expected
