"""rtid tune: each loop is closed around the true plant, by code that is not tune's."""

import shlex
from dataclasses import replace

import control
import numpy as np
import pytest
from scipy import signal

from flexible_drives import TURN, Drive, excitation, random_drive
from reports import read_report
from rtid import Identifier, load
from rtid.identifier import model_of
from rtid_host.tune import cautions
from rtid_host.tune.controller import Controller, Notch
from rtid_host.tune.margins import unstable_poles
from rtid_host.tune.tuning import tune_model
from tuned_loops import AWKWARD, highest_crossover, identified, is_stable, on_the_drive

DRIVE = Drive()
ARM = {"inertia": 0.05, "viscous": 0.2, "coulomb": 0.1, "gravity": 0.4, "angle": 0.5}


class Sprung(Drive):
    """With a spring to the ground, which pushes the rig away if it is negative."""

    def __init__(self, stiffness, **others):
        super().__init__(**others)
        self.stiffness = stiffness

    def system(self):
        zeros, poles, gain = super().system()
        return zeros, np.append(poles[:-2], np.roots([self.inertia, self.viscous, self.stiffness])), gain


def tuned(model, **asked):
    return tune_model(model_of(model), **asked).to_dict()


def kinds(found):
    return [each["kind"] for each in found["warnings"]]


def assert_holds(drive, loop, degrees=1.0, peak=2.1):
    truth = on_the_drive(drive, loop)
    assert truth.stable
    assert truth.phase_margin == pytest.approx(loop["phase_margin"], abs=degrees)
    assert truth.crossover == pytest.approx(loop["crossover"], rel=0.03)
    assert truth.sensitivity_peak < peak


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("tune") / "drive.rtid"
    identified(DRIVE).save(path)
    return path


@pytest.mark.parametrize("seed", [0, 1, 3])
def test_a_random_drive_has_the_margins_that_are_claimed(seed):
    drive = random_drive(seed)
    found = tuned(identified(drive, seed))
    assert found["verdict"]["level"] == "good"
    assert_holds(drive, found["loops"][0])


def test_the_crossover_is_near_that_of_a_search_on_the_true_drive():
    drive = random_drive(8)
    assert 0.75 < tuned(identified(drive, 8))["loops"][0]["crossover"] / highest_crossover(drive) < 1


@pytest.mark.parametrize(
    "name", ["light damping, far side", "mode above the band", "closed loop, 12 bits", "8 kHz"]
)
def test_an_awkward_drive_has_them_too(name):
    drive, test = AWKWARD[name]
    assert_holds(drive, tuned(identified(drive, 1, **test))["loops"][0])


@pytest.mark.parametrize(("hz", "kind"), [(4, None), (60, "spring"), (-2.5, "unstable-plant")])
def test_a_rig_on_a_spring_or_one_that_falls(hz, kind):
    drive = Sprung(0.02 * TURN**2 * hz * abs(hz), viscous=0.02 * abs(hz), zeros=(), poles=())
    found = tuned(identified(drive, 1, bits=20, loop_hz=10 * (hz < 0)), crossover=5 if hz > 30 else None)
    (loop,) = found["loops"]
    assert_holds(drive, loop)
    assert kinds(found) == [kind] * bool(kind)
    assert loop["feedforward"]["stiffness"] == pytest.approx(drive.stiffness, rel=0.05)


def test_nyquists_count_is_that_of_the_eigenvalues():
    random, frequency, counts = np.random.default_rng(0), np.geomspace(1e-3, 499, 4000), []
    for drive in (DRIVE, Sprung(-3.0, zeros=()), Sprung(30.0)):
        response = drive.response(frequency)
        rigid = np.polyval([drive.inertia, drive.viscous, getattr(drive, "stiffness", 0)], 1j * TURN * 1e-3)
        for kp, ki, kd in np.exp(random.uniform([0, 0, -4], [7, 9, 2], (30, 3))):
            controller = Controller(drive.rate, kp, ki, kd, 100.0)
            count = unstable_poles((controller.at(frequency) * response)[None], np.angle([rigid]))[0]
            assert (count == 0) == is_stable(drive, *controller.polynomials())
            counts.append(count)
    assert 20 < np.count_nonzero(counts) < 70


def test_python_control_finds_the_same_margins_and_step(rtid, saved):
    (loop,) = rtid("tune", saved, "--phase-margin", 55, "--json")["loops"]
    a, b, c = DRIVE.sampled()
    period = 1 / DRIVE.rate
    whole = control.ss(a, b, c, 0, period) * control.tf(loop["numerator"], loop["denominator"], period)
    gains, phases, distances, *_ = control.stability_margins(
        control.frd(whole, TURN * np.geomspace(1, 499, 1500), smooth=True), returnall=True
    )
    assert 55 <= loop["phase_margin"] == pytest.approx(abs(phases).min(), abs=0.5)
    assert len(loop["crossings"]) == len(phases)
    assert loop["gain_margin"] == pytest.approx(gains[gains > 1].min(), rel=0.03)
    assert loop["sensitivity_peak"] == pytest.approx(1 / distances.min(), rel=0.02)
    time, position = control.step_response(control.feedback(whole), np.arange(3000) * period)
    assert loop["overshoot"] == pytest.approx(position.max() - 1, abs=0.01)
    assert loop["settling_time"] == pytest.approx(time[abs(position - 1) > 0.02][-1], rel=0.25)


def test_the_gains_the_polynomials_and_the_sections_are_one_controller(rtid, saved):
    (loop,) = rtid("tune", saved, "--json")["loops"]
    s, period = control.tf("s"), 1 / DRIVE.rate
    pid = loop["kp"] + loop["ki"] / s + loop["kd"] * s / (1 + s / (TURN * loop["filter"]))
    parts = [control.c2d(pid, period, "tustin")]
    for notch in loop["notches"]:
        w, width = TURN * notch["frequency"], notch["width"]
        form = (s**2 + 2 * notch["depth"] * width * w * s + w**2) / (s**2 + 2 * width * w * s + w**2)
        parts.append(control.c2d(form, period, "tustin", prewarp_frequency=w))
    z = np.exp(1j * np.geomspace(0.01, 3, 50))
    whole = np.polyval(loop["numerator"], z) / np.polyval(loop["denominator"], z)
    assert len(parts) > 1
    assert whole == pytest.approx(np.prod([each(z) for each in parts], axis=0), rel=1e-6)
    sections = [
        np.polyval([each["n0"], each["n1"], each["n2"]], z - 1)
        / np.polyval([1, each["d1"], each["d2"]], z - 1)
        for each in loop["delta_sections"]
    ]
    assert whole == pytest.approx(np.prod(sections, axis=0), rel=1e-6)


def test_the_sections_run_in_float32_at_a_rate_far_above_the_loop():
    rate, (kp, ki, kd, corner) = 20_000.0, (3.0, 6.0, 0.3, 20.0)
    errors = 1 + np.sin(TURN * 8 * np.arange(20_000) / rate)
    x = errors.astype(np.float32)
    for section in Controller(rate, kp, ki, kd, corner, (Notch(10.0, 0.5, 0.1),)).sections():
        (n0, n1, n2, d1, d2), s1, s2 = np.float32(section), np.float32(0), np.float32(0)
        for at, each in enumerate(x):
            x[at] = y = n0 * each + s1
            s1 += n1 * each - d1 * y + s2
            s2 += n2 * each - d2 * y
    w, wf = TURN * 10, TURN * corner
    notched = signal.lfilter(*signal.bilinear([1, 0.1 * w, w**2], [1, w, w**2], rate), errors)
    exact = signal.lfilter(*signal.bilinear([kp + kd * wf, kp * wf + ki, ki * wf], [1, wf, 0], rate), notched)
    assert abs(x - exact).max() < 1e-4 * abs(exact).max()


@pytest.mark.parametrize(("asked", "cause"), [(45, "cannot keep"), (400, "above what the data supports")])
def test_a_crossover_that_is_too_high_is_refused_with_one_that_works(rtid, saved, asked, cause):
    message = rtid("tune", saved, "--crossover", asked, status=2)
    assert cause in message
    safe = float(message.partition("Try: --crossover ")[2].split()[0].rstrip(","))
    (loop,) = rtid("tune", saved, "--crossover", safe, "--json")["loops"]
    assert loop["crossover"] == pytest.approx(safe, rel=1e-3)
    assert_holds(DRIVE, loop)


@pytest.mark.parametrize(
    "flags", [("--phase-margin", 0), ("--phase-margin", "nan"), ("--crossover", 0), ("--crossover", "inf")]
)
def test_a_senseless_request_is_refused(rtid, saved, flags):
    assert f"{flags[0]} must be" in rtid("tune", saved, *flags, status=2)


def test_a_model_that_cannot_be_trusted_is_refused(rtid):
    push = excitation("noise", 10)
    roles = DRIVE.run(push)
    closed = DRIVE.run(0.05 * push, step=TURN / 4096, noise=1e-3, loop_hz=5)
    cases = {
        "--reference": ("response", closed),
        "reversed": ("response", roles | {"input": -push}),
        "inertia is not identified": ("response", Drive(viscous=6.0).run(push)),
        "need not be a motion": ("response", {"input": push, "output": roles["position"]}),
        "needs a response or a physical model": ("map", {"input": push[:99], "output": push[:99]}),
        "No loop can be tuned": ("axis", {"input": push[:99] * 0, "position": push[:99] * 0}),
    }
    for words, (name, samples) in cases.items():
        model = Identifier(name, **({} if name == "map" else {"rate": DRIVE.rate}))
        model.update_many(**samples)
        model.save("model.rtid")
        assert words in rtid("tune", "model.rtid", status=2)


def test_a_loop_without_its_reference_is_tuned_on_the_rigs_points_and_says_so():
    model = Identifier("response", rate=DRIVE.rate)
    model.update_many(**DRIVE.run(excitation("multisine", 10, high=120), step=5e-5, noise=5e-5, loop_hz=6))
    found = tuned(model)
    assert kinds(found).count("feedback") == 1
    assert found["verdict"]["level"] == "caution"
    assert_holds(DRIVE, found["loops"][0])


def test_a_margin_that_friction_gives_is_warned_of(saved):
    drive = Drive(viscous=1.0)
    found = tuned(identified(drive), crossover=5)
    assert "friction" in kinds(found)
    assert_holds(drive, found["loops"][0])
    assert "friction" not in kinds(tuned(load(saved), crossover=5))


def test_a_loop_does_not_rest_on_the_damping_that_friction_gives_a_mode():
    (loop,) = tuned(identified(Drive(viscous=0.5, zeros=(), poles=((20.0, 0.12),))))["loops"]
    assert on_the_drive(Drive(viscous=0.25, zeros=(), poles=((20.0, 0.04),)), loop).sensitivity_peak < 2.3


def test_a_crossover_below_the_data_is_warned_of():
    model = Identifier("response", rate=DRIVE.rate)
    model.update_many(**DRIVE.run(excitation("multisine", 10, low=8)))
    found = tuned(model, crossover=5)
    assert "below-band" in kinds(found)
    assert_holds(DRIVE, found["loops"][0], degrees=5)


def test_polynomials_that_rounding_spoils_are_warned_of(saved):
    (loop,) = tune_model(model_of(load(saved)), crossover=5).loops
    notches = tuple(Notch(hz, 0.3, 0.1) for hz in (20, 30, 45, 70))
    for rate, spoiled in ((1000, False), (50_000, True)):
        faster = replace(loop, controller=replace(loop.controller, rate=rate, notches=notches))
        faster.plant.rate = rate
        assert ("rounding" in [each.kind for each in cautions.of_loop(faster)]) == spoiled


def test_a_velocity_gives_a_position_loop():
    roles, model = DRIVE.run(excitation("noise", 10)), Identifier("response", rate=DRIVE.rate)
    model.update_many(input=roles["input"], velocity=np.gradient(roles["position"]) * DRIVE.rate)
    found = tuned(model)
    assert "integrated" in kinds(found)
    assert_holds(DRIVE, found["loops"][0])


def test_an_input_that_was_logged_late_gets_the_holds_delay():
    drive = Drive(dead_time=0.0)
    roles, model = drive.run(excitation("noise", 10)), Identifier("response", rate=drive.rate)
    late = roles["input"][:-1]
    model.update_many(input=late, reference=late, position=roles["position"][1:])
    found = tuned(model)
    assert "no-hold" in kinds(found)
    assert_holds(drive, found["loops"][0])


@pytest.mark.parametrize(("share", "level"), [(0.02, "good"), (0.5, "caution"), (0.95, "bad")])
def test_coupled_axes_are_warned_of(share, level):
    drive, model = Drive(zeros=(), poles=()), Identifier("response", rate=DRIVE.rate)
    inputs = np.column_stack([excitation("noise", 10, seed=seed) for seed in (0, 1)])
    alone = np.column_stack([drive.run(each)["position"] for each in inputs.T])
    model.update_many(input=inputs, position=alone @ [[1, share], [share, 1]])
    found = tuned(model)
    assert len(found["loops"]) == 2
    assert found["verdict"]["level"] == level
    assert ("coupling" in kinds(found)) == (level != "good")


def test_an_axis_with_a_dead_sensor_is_left_out_by_name():
    inputs = np.column_stack([excitation("noise", 10, seed=seed) for seed in range(3)])
    model = Identifier("response", rate=DRIVE.rate)
    positions = np.column_stack([1e-4 * inputs[:, 2], DRIVE.run(inputs[:, 1])["position"]])
    model.update_many(input=inputs[:, :2], position=positions)
    found = tuned(model)
    (loop,) = found["loops"]
    assert loop["input"] == "input_2"
    assert "no loop for input_1" in found["verdict"]["summary"]
    assert_holds(DRIVE, loop)


def test_a_rigid_model_gives_its_feedforward_and_says_what_it_cannot_know(rtid):
    time = np.arange(20_000) / 1000
    q = np.sin(TURN * 0.3 * time) + 0.2 * np.sin(TURN * 1.7 * time) + 0.03 * np.sin(TURN * 4.1 * time)
    dq = np.gradient(q, time)
    tau = ARM["inertia"] * np.gradient(dq, time) + ARM["viscous"] * dq + ARM["coulomb"] * np.sign(dq)
    model = Identifier("axis", rate=1000, with_groups=["gravity"], bandwidth=8)
    model.update_many(position=q, input=tau + ARM["gravity"] * np.cos(q - ARM["angle"]))
    model.save("arm.rtid")
    found = rtid("tune", "arm.rtid", "--json")
    (loop,) = found["loops"]
    gains = [loop["feedforward"][name] for name in ("kA", "kV", "kS", "kG", "gravity_angle")]
    assert gains == pytest.approx(list(ARM.values()), rel=0.02)
    assert found["verdict"]["level"] == "caution"
    assert "resonances" in found["verdict"]["summary"]
    assert "delay" in found["verdict"]["summary"]
    assert loop["crossover"] <= 8.01
    spring = ARM["gravity"] * np.sin(ARM["angle"])
    assert_holds(Sprung(spring, inertia=0.05, viscous=0.2, zeros=(), poles=()), loop)
    assert "above what the data supports" in rtid("tune", "arm.rtid", "--crossover", 20, status=2)
    rtid("tune", "arm.rtid", "--strict", status=3)


def test_a_gimbals_loop_holds_over_its_travel(rtid):
    rtid("simulate", "gimbal", "--duration", 12, "--out", "run.csv")
    rtid("identify", "run.csv", "--model", "gimbal", "--save", "gimbal.rtid")
    found = rtid("tune", "gimbal.rtid", "--json")
    azimuth, elevation = found["loops"]
    assert "varying-inertia" in kinds(found)
    assert azimuth["units"]["kp"] == "N·m/rad"
    assert_holds(Drive(1.6, 1.9, (), ()), elevation)
    for inertia in (1.3, 2.3):
        truth = on_the_drive(Drive(inertia, 1.9, (), ()), azimuth)
        assert truth.stable
        assert truth.phase_margin > azimuth["least_phase_margin"] >= 40


def test_a_slow_motion_supports_no_fast_loop_however_wide_its_filter():
    time = np.arange(20_000) / 1000
    q = sum(np.sin(TURN * hz * time) / hz for hz in (0.23, 0.41, 0.67))
    dq, model = np.gradient(q, time), Identifier("axis", rate=1000, bandwidth=100)
    model.update_many(position=q, input=0.05 * np.gradient(dq, time) + 0.2 * dq)
    assert 2 < tuned(model)["loops"][0]["crossover"] < 8


@pytest.mark.parametrize("position", ["motor", "load"])
def test_the_two_mass_bench(rtid, shared, position):
    """On a model of the bench from its published figures."""
    flags = ("--model", "response", "--input", "current", "--position", position, "--save", "bench.rtid")
    rtid("identify", shared / "data/two-mass.mat", *flags)
    (loop,) = rtid("tune", "bench.rtid", "--json")["loops"]
    zeros = ((54.2, 0.03),) * (position == "motor")
    assert_holds(Drive(0.00977, 0.1, zeros, ((76.1, 0.018),), 0.0004, rate=2500), loop, degrees=3, peak=2.2)
    assert loop["crossover"] > 18


def test_the_terminal_and_the_report_show_the_same_loop(rtid, saved):
    text = rtid("tune", saved, "--crossover", 12, "--report", "report.html")
    page = read_report()
    (loop,) = rtid(*shlex.split(page.command)[1:], "--json")["loops"]
    for shown in (text, page.text):
        assert f"{loop['kp']:.5g} {loop['units']['kp']}" in shown
        assert f"{loop['phase_margin']:.1f}° at 12 Hz" in shown
        assert f"{loop['delta_sections'][-1]['n2']:#.9g}f" in shown
    bode, step, closed = page.images["Loop"]
    assert f"{loop['phase_margin']:.0f}°" in bode.notes
    assert all(label.endswith(")") for plot in (bode, step, closed) for label in plot.labels)
    assert "never drives a motor" in " ".join(rtid("tune", "--help").split())


def test_a_report_replaces_no_other_file(rtid, saved, tmp_path):
    (tmp_path / "notes.html").write_text("mine")
    assert "--force" in rtid("tune", saved, "--report", "notes.html", status=2)
    assert (tmp_path / "notes.html").read_text() == "mine"
