import numpy as np
import pytest
from scipy.integrate import solve_ivp

from rtid.errors import InputError
from rtid_host.plants.gimbal import Gimbal
from rtid_host.plants.plant import Sampling

UNBALANCED = {"inertia_product": 0.2, "gravity_cos": 0.7, "gravity_sin": -0.4, "viscous_2": 1.1}


def exact(rate=1000):
    return Sampling(rate=rate, bits=0, noise=0)


def steady(_):
    return 3, 3


def reversing(time):
    return (3, 3) if time < 1 else (-3, -3) if time < 2 else (0, 0)


@pytest.mark.parametrize("rate", [50, 1000])
@pytest.mark.parametrize(
    ("torques", "seconds", "state"),
    [
        (steady, 1, (0.654790, 0.628690, 0.945350, 1.096552)),
        (steady, 3, (3.212534, 3.176391, 1.764653, 1.175792)),
        (reversing, 2, (0.574292, 0.626102, -0.759004, -0.691020)),
        (reversing, 4, (0.095539, 0.260726, 0, 0)),
    ],
)
def test_reference_values(rate, torques, seconds, state):
    gimbal = Gimbal(exact(rate), torques=torques)
    gimbal.advance(seconds * rate)
    assert gimbal.motion.state == pytest.approx(state, abs=1e-6)


def test_an_axis_sticks_until_its_torque_beats_friction():
    rows = Gimbal(exact(), {"torque_1": 0.199, "torque_2": 0.201}).advance(500)
    assert not rows[:, 1].any()
    assert (np.diff(rows[:, 2]) > 0).all()


def test_sticking_is_the_limit_of_steep_smooth_friction():
    """The azimuth's spin alone breaks the elevation loose, and both come to rest."""

    def slopes(_, state, tau1):
        _, q2, dq1, dq2 = state
        inertia = 1.3 + np.sin(q2) ** 2 + 0.2 * np.sin(2 * q2)
        slope = np.sin(2 * q2) + 0.4 * np.cos(2 * q2)
        friction = 1.9 * state[2:] + 0.2 * np.tanh(state[2:] / 1e-7)
        ddq1 = (tau1 - slope * dq1 * dq2 - friction[0]) / inertia
        return dq1, dq2, ddq1, (slope * dq1**2 / 2 - friction[1]) / 1.6

    gimbal = Gimbal(exact(), {"inertia_product": 0.2}, lambda time: (4 if time < 2 else 0, 0))
    state = np.zeros(4)
    for tau1, seconds in ((4, 2), (0, 5)):
        state = solve_ivp(slopes, (0, seconds), state, "Radau", args=(tau1,), rtol=1e-8, atol=1e-10).y[:, -1]
        gimbal.advance(1000 * seconds)
        assert gimbal.motion.state == pytest.approx(state, abs=1e-5)
    assert state[1] > 0.1
    assert gimbal.motion.state[2:] == (0, 0)


@pytest.mark.parametrize("zero", [0, 0.7])
def test_least_squares_on_the_rows_gives_the_truth(zero):
    gimbal = Gimbal(exact(), UNBALANCED | {"zero_1": 3.0, "zero_2": zero})
    rows = gimbal.advance(10_000)
    q, q2 = rows[:, 1:3], rows[1:-1, 2]
    dq1, dq2 = (q[2:] - q[:-2]).T * 500
    ddq1, ddq2 = np.diff(q, 2, axis=0).T * 1e6
    torques = (rows[1:-1, 3:] + rows[:-2, 3:]) / 2
    none, sin2, cos2 = 0 * q2, np.sin(2 * q2), np.cos(2 * q2)
    terms = {
        "azimuth_inertia": (ddq1, none),
        "inertia_difference": (np.sin(q2) ** 2 * ddq1 + sin2 * dq1 * dq2, -sin2 * dq1**2 / 2),
        "elevation_inertia": (none, ddq2),
        "inertia_product": (sin2 * ddq1 + 2 * cos2 * dq1 * dq2, -cos2 * dq1**2),
        "viscous_1": (dq1, none),
        "viscous_2": (none, dq2),
        "coulomb_1": (np.sign(dq1), none),
        "coulomb_2": (none, np.sign(dq2)),
        "gravity_cos": (none, np.cos(q2)),
        "gravity_sin": (none, np.sin(q2)),
    }
    sliding = np.abs(np.concatenate([dq1, dq2])) > 0.02
    matrix = np.column_stack([np.concatenate(term) for term in terms.values()])
    fitted = np.linalg.lstsq(matrix[sliding], torques.T.ravel()[sliding], rcond=None)[0]
    assert fitted == pytest.approx([gimbal.truth[name] for name in terms], abs=1e-4)


@pytest.mark.parametrize(("scale", "rate"), [(0.001, 200), (1, 50), (8, 10_000)])
def test_the_loop_follows_the_same_path_at_any_scale_and_rate(scale, rate):
    usual = Gimbal(exact(100))
    values = {name: scale * value for name, value in usual.truth.items() if name != "delay"}
    angles = Gimbal(exact(rate), values).advance(5 * rate)[:: rate // 50, 1:3]
    assert np.abs(angles - usual.advance(500)[::2, 1:3]).max() < 0.2
    assert np.ptp(angles, axis=0).min() > 0.5


def test_encoders_count_and_torques_carry_their_share_of_noise():
    clean = Gimbal(exact(200)).advance(6000)
    measured = Gimbal(Sampling(rate=200, bits=12, noise=0.05)).advance(6000)
    counts = measured[:, 1:3] * 4096 / (2 * np.pi)
    assert counts == pytest.approx(np.round(clean[:, 1:3] * 4096 / (2 * np.pi)))
    share = (measured - clean)[:, 3:].std(axis=0) / np.sqrt(np.mean(clean[:, 3:] ** 2, axis=0))
    assert share == pytest.approx(0.05, rel=0.15)


def test_the_seed_fixes_the_rows_whatever_the_block_size():
    whole = Gimbal(Sampling(seed=3)).advance(700)
    gimbal = Gimbal(Sampling(seed=3))
    assert np.array_equal(whole, np.vstack([gimbal.advance(rows) for rows in (1, 0, 299, 400)]))
    assert not np.allclose(whole, Gimbal(Sampling(seed=4)).advance(700))


def test_csv_holds_the_rows(rtid, tmp_path):
    path = tmp_path / "run.csv"
    rtid("simulate", "gimbal", "--out", path, "--duration", 4.2)
    assert path.read_text().startswith("t,q1,q2,tau1,tau2\n")
    expected = Gimbal(Sampling()).advance(4200)
    np.testing.assert_allclose(np.loadtxt(path, delimiter=",", skiprows=1), expected, rtol=1e-11)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"mass": 1}, 'no parameter "mass"'),
        ({"inertia_product": 5}, "zero or less"),
        ({"coulomb_2": -1}, "cannot be negative"),
        ({"viscous_1": float("nan")}, "finite"),
        ({"elevation_inertia": 1e-12}, "too small"),
        ({"torque_1": 1e100, "torque_2": 1e100}, "ran away"),
    ],
)
def test_impossible_values_are_refused(values, message):
    with pytest.raises(InputError, match=message):
        Gimbal(Sampling(), values).advance(100)
