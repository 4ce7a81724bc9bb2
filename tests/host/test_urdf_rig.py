"""`rtid simulate` and `rtid excite` with a URDF, against Pinocchio."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicSpline

import mechanisms as m
from rtid_host.commands.simulate_urdf import urdf_rig

EXAMPLE = Path(__file__).parents[2] / "docs/examples/camera_gimbal.urdf"
EXACT = ("--bits", 0, "--noise", 0)
NARROW = m.robot(
    m.link("rail"),
    m.link("cart", 2, inertia=(0.01, 0.01, 0.01)),
    m.link("arm", 0.5, (0.2, 0, 0.02), (0.001, 0.01, 0.01)),
    m.joint("slide", "prismatic", "rail", "cart", axis=(1, 0, 0)).replace(
        '"-3" upper="3"', '"0.1" upper="0.5"'
    ),
    m.joint("hinge", "revolute", "cart", "arm", axis=(0, 1, 0)).replace(
        '"-3" upper="3"', '"-2" upper="-0.4"'
    ),
).replace('velocity="5"', 'velocity="0.6"')
DOUBLE_PENDULUM = m.CART_POLE.replace(
    "</robot>",
    m.link("tip", 0.2, (0, 0, -0.15), (0.002, 0.002, 0.0001))
    + m.joint("elbow", "continuous", "pole", "tip", (0, 0, -0.5), axis=(0, 1, 0))
    + "</robot>",
)


def table(path):
    return np.loadtxt(path, delimiter=",", skiprows=1)


@pytest.fixture
def simulate(rtid):
    def run(text, *flags, status=0):
        Path("rig.urdf").write_text(text, "utf-8")
        said = rtid("simulate", "rig.urdf", "--out", "run.csv", *flags, status=status)
        return said if status else table("run.csv")

    return run


@pytest.mark.parametrize("text", [m.random_tree(2, 4), m.arm(), EXAMPLE.read_text("utf-8")], ids="123")
def test_the_torques_are_pinocchios(simulate, text):
    flags = ["--set", "rotor_1=0.02", "--set", "rotor_3=0.01", "--set", "offset_2=-0.3"]
    rows, oracle = simulate(text, *EXACT, *flags, "--duration", 5), m.Oracle(text)
    q, tau = np.hsplit(rows[:, 1:], 2)
    path, time = CubicSpline(rows[:, 0], q), rows[100:-100:20, 0]
    dq, ddq = path(time, 1), path(time, 2)
    expected = oracle.torques(path(time), dq, ddq)
    expected += oracle.model.damping[oracle.order] * dq + oracle.model.friction[oracle.order] * np.sign(dq)
    expected[:, :3] += [0.02, 0, 0.01] * ddq[:, :3] + [0, -0.3, 0]
    assert abs(tau[100:-100:20] - expected).max() < 1e-4 * abs(expected).max()


def test_the_motion_is_lively_within_the_limits_and_the_sensors_are_as_stated(simulate):
    exact, rows = (simulate(NARROW, "--rate", 100, "--duration", 60, *flags) for flags in (EXACT, ()))
    used = abs(exact[:, 1:3] - [0.3, -1.2]).max(axis=0) / [0.2, 0.8]
    speeds = abs(np.diff(exact[:, 1:3], axis=0)).max(axis=0) * 100 / 0.6
    assert ((used > 0.4) & (used < 1) & (speeds > 0.5) & (speeds < 1)).all()
    counts = rows[:, 1:3] / [0.4, 2 * np.pi] * 2**14
    assert abs(counts - counts.round()).max() < 1e-6
    noise = (rows - exact)[:, 3:].std(axis=0) / np.sqrt(np.mean(exact[:, 3:] ** 2, axis=0))
    assert noise == pytest.approx([0.01, 0.01], rel=0.1)
    other = simulate(NARROW, "--rate", 100, "--duration", 60, "--seed", 1)
    assert (other - rows)[:, 1].std() > 0.05


@pytest.mark.parametrize(
    ("text", "passive", "grip"), [(m.CART_POLE, "2", 0.02), (DOUBLE_PENDULUM, "2,3", 0.002)], ids="12"
)
def test_passive_joints_swing_as_pinocchio_says(simulate, text, passive, grip):
    flags = ["--passive", passive, "--set", "viscous_2=0.01", "--set", f"coulomb_2={grip}"]
    rows, oracle = simulate(text, *EXACT, *flags, "--duration", 3), m.Oracle(text)
    assert Path("run.csv").read_text().partition("\n")[0].endswith(f"q{passive[-1]},tau1")
    force, joints = CubicSpline(rows[:, 0], rows[:, -1]), len(oracle.order)

    def slopes(time, state):
        q, dq = np.split(state, 2)
        inputs = [force(time), -0.01 * dq[1] - grip * np.tanh(dq[1] / 1e-4), 0][:joints]
        return np.concatenate([dq, oracle.accelerations(q, dq, inputs)])

    true = solve_ivp(slopes, (0, 3), np.zeros(2 * joints), "LSODA", rows[::50, 0], rtol=1e-6, atol=1e-8)
    moved = rows[::50, 1:-1] - rows[0, 1:-1]
    assert abs(moved - true.y[:joints].T).max() < 0.003 * abs(moved).max()


def test_rows_do_not_depend_on_how_many_are_taken():
    whole, pieces = (urdf_rig(EXAMPLE, [3], None, {}, rate=300)[0] for _ in range(2))
    assert np.array_equal(whole.advance(600), np.vstack([pieces.advance(rows) for rows in (1, 7, 592)]))


def test_refusals(rtid, simulate):
    empty = m.CART_POLE.replace('value="0.3"', 'value="0"').replace("0.006", "0").replace("0.0001", "0")
    for text, flags, cause in [
        (re.sub("<inertial>.*?</inertial>", "", NARROW), [], "no inertial values"),
        (NARROW, ["--set", "mass_1=3"], "no parameter"),
        (NARROW, ["--set", "coulomb_1=-1"], "negative"),
        (NARROW, ["--passive", 3], "--passive"),
        (NARROW, ["--inject", "rig.urdf"], "no loop"),
        (NARROW, ["--out", "rig.urdf", "--force"], "reads it"),
        (empty, ["--passive", 2], "no inertia"),
    ]:
        assert cause in simulate(text, *flags, status=2)
    assert "Only a URDF" in rtid("simulate", "gimbal", "--passive", 2, "--out", "run.csv", status=2)


def test_a_signal_keeps_the_urdfs_limits_and_a_rig_follows_it(rtid, simulate):
    Path("bare.urdf").write_text(re.sub("<inertial>.*?</inertial>", "", NARROW))
    flags = ["excite", "--model", "bare.urdf", "--rate", 100, "--out", "motion.csv"]
    rtid(*flags, "--unit", "deg", "--max-angle", "5,20", "--centre", "0.2,-60")
    assert (abs(table("motion.csv")[:, 1:3] - [0.2, -60]).max(axis=0) / [0.09, 20]).round(1).tolist() == [
        1,
        1,
    ]
    assert "exceeds the limits" in simulate(NARROW, "--follow", "motion.csv", "--rate", 100, status=2)
    assert "not within its travel" in rtid(*flags, "--centre", 0, status=2)
    assert "inputs that this motion needs are not known" in rtid(*flags)
    motion = table("motion.csv")
    used = abs(motion[:, 1:5] - [0.3, -1.2, 0, 0]).max(axis=0) / [0.2, 0.8, 0.6, 0.6]
    assert ((used > 0.5) & (used <= 0.9)).all()
    rows = simulate(NARROW, "--follow", "motion.csv", "--rate", 100, *EXACT)
    assert rows[:, 3:] == pytest.approx(m.Oracle(NARROW).torques(*np.hsplit(motion[:, 1:], 3)), abs=1e-5)


def test_the_design_tells_more_than_plain_tones(rtid):
    """By Pinocchio's regressor: the variance of torques that are predicted for other motion."""
    Path("arm.urdf").write_text(re.sub("<inertial>.*?</inertial>", "", text := m.arm()))
    oracle, flags = m.Oracle(text), ["--rate", 50, "--duration", 10, "--out", "motion.csv"]

    def regressor(*motion):
        each = m.pinocchio.computeJointTorqueRegressor
        return np.array([each(oracle.model, oracle.data, *row).copy() for row in zip(*motion, strict=True)])

    other = m.motion(6, 30, 10, 3)[1:]
    loads = oracle.torques(*other).std(axis=0)[:, None]

    def doubt(*more):
        rtid("excite", *flags, *more)
        rows = (regressor(*np.hsplit(table("motion.csv")[:, 1:], 3)) / loads).reshape(-1, 60)
        return np.sum(((regressor(*other) / loads).reshape(-1, 60) @ np.linalg.pinv(rows, 1e-9)) ** 2)

    plain = ["--axes", 6, "--max-angle", 2.7, "--max-rate", 4.5, "--max-acceleration", 9]
    ratio = doubt("--model", "arm.urdf") / min(doubt(*plain, "--seed", seed) for seed in range(3))
    assert ratio < 0.4


def test_a_saved_model_is_designed_for_in_few_lines_unless_it_is_passive(rtid, simulate):
    for passive in ([], ["--passive", 3]):
        simulate(EXAMPLE.read_text("utf-8"), "--rate", 200, "--duration", 15, *passive)
        rtid("identify", "run.csv", "--model", "rig.urdf", "--save", "rig.rtid", *passive)
        flags = ["--model", "rig.rtid", "--rate", 200, "--max-acceleration", 300, "--out", "motion.csv"]
        said = rtid("excite", *flags, status=2 * bool(passive))
        assert ("passive joint" if passive else "effort at joint 1") in said
        assert len(said.splitlines()) < 20
