"""Physical parameters against the simulator's truth and published values."""

import numpy as np
import pytest
from scipy.io import loadmat

import rtid
from rigs import FRICTIONS, INERTIAS, gimbal_roles, identified, kinds, simulated, some, validated, values
from rtid_host.plants import Gimbal, Sampling

PAPER = {"with_groups": ["shared-friction"], "without_groups": ["gravity", "product"]}
PUBLISHED = {
    (): {"inertia": 95.1089, "viscous": 203.5034, "coulomb": 20.3935, "offset": -3.1648},
    ("asymmetric",): {
        "inertia": 95.1540,
        "viscous_forward": 166.7061,
        "coulomb_forward": 20.1440,
        "viscous_backward": 240.4236,
        "coulomb_backward": 20.6277,
    },
}


@pytest.mark.parametrize("groups", PUBLISHED)
def test_the_positioning_stage_gives_the_published_parameters(shared, groups):
    data = loadmat(shared / "data/emps.mat")
    roles = {"time": data["t"], "position": data["qm"], "input": 35.15065 * data["vir"]}
    stage = identified("axis", roles, with_groups=groups)
    assert values(stage, PUBLISHED[groups]) == pytest.approx(PUBLISHED[groups], rel=0.01)
    assert all(parameter.identified for parameter in stage.result().parameters.values())
    assert not stage.result().warnings


def test_the_double_pendulum_gives_its_makers_estimates(shared):
    pendulum = rtid.Identifier("two-link")
    for path in sorted(shared.glob("data/double-pendulum/run-0*.csv")):
        run = np.genfromtxt(path, delimiter=",", names=True)
        angles, torques = (
            np.column_stack([run[f"{kind}_meas{i}"] for i in (1, 2)]) for kind in ("pos", "tau")
        )
        pendulum.update_many(time=run["time"], position=angles, input=torques)
        pendulum.new_run()
    makers = {
        "inertia_1": 0.10315,
        "coupling": 0.03623,
        "inertia_2": 0.05388,
        "gravity_1": 2.3654,
        "gravity_2": 1.7773,
    }
    assert values(pendulum, makers) == pytest.approx(makers, rel=0.08)


@pytest.mark.parametrize(
    ("scale", "bits", "rate", "zero"),
    [
        (0.001, 12, 200, 0.0),
        (0.03, 17, 200, 4.0),
        (6, 12, 1000, -0.7),
        (1, 14, 3000, 2.1),
        (0.2, 12, 10_000, 1.0),
    ],
)
def test_gimbals_of_any_size_resolution_rate_and_zero(scale, bits, rate, zero):
    rig = {name: scale * value for name, value in simulated("gimbal", 3)[1].items() if name != "delay"}
    rows, truth = simulated("gimbal", 30, bits, rate, bits, **rig | {"gravity_cos": scale, "zero_2": zero})
    gimbal = identified("gimbal", gimbal_roles(rows), rate=rate)
    assert values(gimbal, INERTIAS) == pytest.approx(some(truth, INERTIAS), rel=0.015)
    assert values(gimbal, FRICTIONS) == pytest.approx(some(truth, FRICTIONS), rel=0.05)
    assert values(gimbal, ["delay"])["delay"] == pytest.approx(0.5 / rate, abs=1e-4)
    assert not gimbal.result().warnings


def test_intervals_hold_the_truth_and_are_tight():
    held, widths, names = [], [], INERTIAS + FRICTIONS
    for seed in range(100):
        rows, truth = simulated("gimbal", 10, 100 + seed)
        found = identified("gimbal", gimbal_roles(rows), rate=1000).result().parameters
        held.append([found[name].low <= truth[name] <= found[name].high for name in names])
        widths.append([(found[name].high - found[name].low) / 2 / truth[name] for name in names])
    assert np.mean(held, axis=0).min() >= 0.9
    assert np.median(widths, axis=0).max() < 0.02


def test_a_balanced_gimbal_has_negligible_gravity():
    found = identified("gimbal", gimbal_roles(simulated("gimbal", 30)[0]), rate=1000).result().parameters
    assert {name for name, each in found.items() if each.negligible} == {
        "gravity_cos",
        "gravity_sin",
        "inertia_product",
    }
    assert all(each.identified and each.advice is None for each in found.values())
    assert found["gravity_cos"].low <= 0 <= found["gravity_cos"].high


def open_loop(torque, bits, noise):
    rig = Gimbal(Sampling(1000, bits, noise), torques=lambda now: (torque(now),) * 2)
    return gimbal_roles(rig.advance(3000))


@pytest.mark.parametrize(("bits", "noise"), [(0, 0), (14, 0), (17, 0.001), (14, 0.01)])
@pytest.mark.parametrize("model", [{}, PAPER])
def test_constant_torque_identifies_nothing(bits, noise, model):
    found = identified("gimbal", open_loop(lambda _: 3, bits, noise), rate=1000, **model).result().parameters
    assert not any(each.identified for each in found.values())
    assert all(each.advice.endswith(".") for each in found.values())


@pytest.mark.parametrize(("bits", "noise", "within"), [(0, 0, 0.005), (14, 0, 0.02), (14, 0.01, 0.05)])
def test_a_fixed_friction_or_a_reversal_reveals_the_papers_parameters(bits, noise, within):
    truth = {
        "azimuth_inertia": 1.3,
        "inertia_difference": 1.0,
        "elevation_inertia": 1.6,
        "viscous": 1.9,
        "coulomb": 0.2,
    }
    fixed = identified(
        "gimbal", open_loop(lambda _: 3, bits, noise), rate=1000, fixed={"coulomb": 0.2}, **PAPER
    )
    turned = identified(
        "gimbal", open_loop(lambda now: 3 if now < 1.5 else -3, bits, noise), rate=1000, **PAPER
    )
    for gimbal in (fixed, turned):
        assert values(gimbal, truth) == pytest.approx(truth, rel=within)
        assert all(gimbal.result().parameters[name].identified for name in truth)


def test_offsets_and_springs_are_found_where_they_are_added():
    rows, _ = simulated("gimbal", 30)
    rows[:, 3:] += [0.4, -0.3] + [2.0, 0.0] * rows[:, 1:3]
    gimbal = identified(
        "gimbal", gimbal_roles(rows), rate=1000, with_groups="offset,spring", without_groups=["gravity"]
    )
    added = {"offset_1": 0.4, "offset_2": -0.3, "stiffness_1": 2.0, "stiffness_2": 0.0}
    assert values(gimbal, added) == pytest.approx(added, abs=0.01)


def swinging(seconds=20, rate=1000):
    t = np.arange(seconds * rate) / rate
    omegas, sizes = np.array([1.1, 3.7, 8.3]), np.array([1.0, 0.4, 0.1])
    waves = np.exp(1j * omegas * t[:, None]) * sizes
    return (np.imag(waves @ (1j * omegas) ** order) for order in range(3))


def test_a_users_table_is_learned_like_a_built_in_one(tmp_path):
    (tmp_path / "fan.toml").write_text(
        'axes = 1\n[terms]\ninertia = ["ddq1"]\nviscous = ["dq1"]\nweight = ["9.81 * sin(q1)"]\n'
        'odd = ["-tanh(q / 2) ** 3 + (2 + cos(1.5 * q1)) ** -2"]\n[units]\ninertia = "kg·m²"\n'
        '[groups.drag]\nreplaces = ["viscous"]\nterms.drag = ["dq1 * abs(dq1)"]\n',
        "utf-8-sig",
    )
    q, dq, ddq = swinging()
    u = (
        0.5 * ddq
        + 0.2 * dq * abs(dq)
        + 0.3 * 9.81 * np.sin(q)
        + 4 * (-(np.tanh(q / 2) ** 3) + (2 + np.cos(1.5 * q)) ** -2)
    )
    fan = identified(tmp_path / "fan.toml", {"position": q, "input": u}, rate=1000, with_groups=["drag"])
    truth = {"inertia": 0.5, "weight": 0.3, "odd": 4, "drag": 0.2}
    assert values(fan, fan.result().parameters) == pytest.approx(truth, rel=0.003)
    assert fan.result().parameters["inertia"].unit == "kg·m²"


def test_an_axis_with_every_group_and_one_from_its_velocity():
    q, dq, ddq = swinging()
    plain = 2 * ddq + 0.7 * dq + 0.4 * np.sign(dq) - 0.1
    truth = {"inertia": 2, "viscous": 0.7, "coulomb": 0.4, "offset": -0.1}
    assert values(identified("axis", {"velocity": dq, "input": plain}, rate=1000), truth) == pytest.approx(
        truth, rel=0.01
    )
    u = plain + 1.5 * np.cos(q) - 3 * np.sin(q) + 5 * q
    axis = identified(
        "axis", {"position": q[2:], "input": u[:-2]}, rate=1000, with_groups="gravity,spring,delay"
    )
    truth |= {"gravity_cos": 1.5, "gravity_sin": -3, "stiffness": 5, "delay": -0.002}
    assert values(axis, truth) == pytest.approx(truth, rel=0.02)


def test_a_frozen_model_predicts_another_run_at_another_rate():
    gimbal = identified("gimbal", gimbal_roles(simulated("gimbal", 30)[0]), rate=1000)
    rows, _ = simulated("gimbal", 10, seed=1, rate=500)
    result, torques = validated(gimbal, gimbal_roles(rows) | {"time": rows[:, 0]})
    assert (
        max(error.relative for error in result.errors) < 0.01 < min(error.linear for error in result.errors)
    )
    assert np.isfinite(torques[500:-500]).all()
    assert np.nanstd(torques - rows[:, 3:]) < 0.03 * rows[:, 3:].std()
    assert not result.events


def test_a_frozen_model_notices_a_change_of_friction():
    gimbal = identified("gimbal", gimbal_roles(simulated("gimbal", 30)[0]), rate=1000)
    rig = Gimbal(Sampling(seed=2))
    before = rig.advance(20_000)
    rig.motion.mechanics = type(rig.motion.mechanics)(coulomb_2=1.0)
    result, _ = validated(gimbal, gimbal_roles(np.concatenate([before, rig.advance(5000)])))
    assert kinds(result.events) == ["change"]
    assert 20 < result.events[0].time < 21
    assert "input_2" in result.events[0].message
