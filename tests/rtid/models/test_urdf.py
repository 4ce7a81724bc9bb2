"""Mechanisms from their URDFs, against Pinocchio and a measured arm."""

import warnings
from functools import cache

import numpy as np
import pytest
from scipy import io

import mechanisms as m
import rtid
from rtid_host import evaluate

RIGS = {"gimbal": m.three_axis_gimbal(), "arm": m.arm()}
driven = cache(m.driven)


@pytest.fixture
def model(tmp_path):
    def make(text, roles=None, **options):
        (path := tmp_path / "rig.urdf").write_text(text)
        identifier = rtid.Identifier(path, **options)
        identifier.update_many(**roles) if roles else None
        return identifier

    return make


def nominal(identifier):
    return {name: each.nominal for name, each in identifier.result().parameters.items()}


def coverage(parameters, truth):
    return np.mean(
        [each.low <= truth[name] <= each.high for name, each in parameters.items() if each.low is not None]
    )


@pytest.mark.parametrize("seed", range(16))
def test_random_trees_give_pinocchios_torques(model, seed):
    text = m.random_tree(seed, joints := 1 + seed // 2)
    states = np.random.default_rng(seed).uniform(-2, 2, (3, 100, joints))
    expected = m.Oracle(text).torques(*states)
    torques = model(text, fixed=nominal(model(text))).feedforward(*states)
    assert abs(torques - expected).max() < 1e-6 * abs(expected).max()


@pytest.mark.parametrize("seed", [3, 6, 11])
def test_the_base_parameters_are_as_many_as_pinocchios_regressor_has_directions(model, seed):
    oracle = m.Oracle(text := m.random_tree(seed, 5))
    states = np.random.default_rng(0).uniform(-2, 2, (60, 3, 5))
    rows = [
        m.pinocchio.computeJointTorqueRegressor(oracle.model, oracle.data, *each).copy() for each in states
    ]
    found = model(text, without_groups=["rotor", "friction", "offset"]).result().parameters
    assert len(found) == np.linalg.matrix_rank(np.vstack(rows), 1e-8)


def test_a_rounded_right_angle_sets_no_parameter_free(model):
    rounded = RIGS["arm"].replace(repr(m.RIGHT), "1.57")
    assert list(nominal(model(rounded))) == list(nominal(model(RIGS["arm"])))


@pytest.mark.parametrize("name", RIGS)
def test_unseen_torques_and_the_intervals(model, name):
    roles, of_joints = driven(RIGS[name])
    identifier = model(RIGS[name], roles)
    result, unseen = identifier.result(), evaluate(identifier, **driven(RIGS[name], 10, seed=1)[0])[0]
    assert coverage(result.parameters, m.truth_of(RIGS[name], of_joints)) > 0.96
    assert max(each.relative for each in unseen.errors) < 0.003
    assert min(each.nominal for each in unseen.errors) > 0.2  # a URDF knows no friction
    assert (result.verdict.level, unseen.verdict.level) == ("good", "good")


@pytest.mark.parametrize("still", [(0,), (4, 5)])
def test_joints_that_rest_spoil_no_other(model, still):
    sizes = tuple(float(at not in still) for at in range(6))
    roles, of_joints = driven(RIGS["arm"], size=sizes)
    identifier = model(RIGS["arm"], roles)
    result, truth = identifier.result(), m.truth_of(RIGS["arm"], of_joints)
    known = {name: each for name, each in result.parameters.items() if each.identified}
    assert {"inertia_zz_2", "moment_x_2", "viscous_2", "coulomb_3"} <= known.keys()
    assert f"viscous_{still[0] + 1}" not in known
    assert coverage(known, truth) > 0.96
    assert (result.verdict.level, len(result.verdict.summary) < 160) == ("caution", True)
    unseen = evaluate(identifier, **driven(RIGS["arm"], 10, seed=1, size=sizes)[0])[0]
    assert max(each.relative or 0 for each in unseen.errors) < 0.005


def geared(seed, size):
    """Friction that bends with speed and grows with the load, under noisy torques."""
    roles, of_joints = driven(RIGS["arm"], 15, 125, seed, 0.1, size=size)
    speed = np.gradient(roles["position"], axis=0) * 125
    coulomb = [of_joints[f"coulomb_{k + 1}"] for k in range(6)]
    bent = np.sign(speed) * (np.sqrt(abs(speed)) * coulomb + 0.05 * abs(roles["input"]))
    return roles | {"input": roles["input"] + bent}


@pytest.mark.parametrize("plain", [False, True])
def test_a_wrist_that_hardly_moved_neither_blows_up_predictions_nor_proves_a_change(model, plain):
    identifier = model(RIGS["arm"], geared(0, (1, 1, 1, 0.02, 0.02, 0.002)), plain=plain)
    unseen = evaluate(identifier, **geared(1, 1))[0]
    errors = [each.relative for each in unseen.errors]
    assert max(errors[:3]) < 0.08
    assert max(errors) < 0.6
    assert "change" not in [each.kind for each in unseen.events]
    with pytest.warns(UserWarning, match="not identified"):
        fed = identifier.feedforward(*m.motion(6, 15, 125, 1)[1:])
    needed = geared(1, 1)["input"]
    assert ((fed - needed).std(axis=0) / needed.std(axis=0)).max() < 0.7


@pytest.mark.parametrize(("role", "joint"), [("input", 3), ("position", 1), ("position", 4)])
def test_a_reversed_joint_is_named(model, role, joint):
    roles = driven(RIGS["arm"])[0]
    result = model(RIGS["arm"], roles | {role: roles[role] * np.where(np.arange(6) == joint, -1, 1)}).result()
    (named,) = (each.message for each in result.warnings if each.kind == "reversed-sign")
    assert (named.split()[0], result.verdict.level) == (f"position_{joint + 1}", "bad")


def test_a_reversed_joint_without_friction_sends_the_user_to_the_directions(model):
    time, *motion = m.motion(3, 20, 125, 0)
    torques = m.Oracle(RIGS["gimbal"]).torques(*motion) * [1, -1, 1]
    verdict = model(RIGS["gimbal"], {"time": time, "position": motion[0], "input": torques}).result().verdict
    assert (verdict.level, "direction and unit" in verdict.advice) == ("caution", True)


def test_a_joint_that_gravity_accelerates_against_its_torque_is_not_reversed(model):
    """A pendulum that is moved more slowly than it would swing."""
    text = m.robot(
        m.link("stand"),
        m.link("bob", 1, (0, 0, -0.02), (1e-4, 1e-4, 1e-4)),
        m.joint("hinge", "revolute", "stand", "bob", axis=(0, 1, 0)),
    )
    roles, of_joints = m.driven(text, size=0.5)
    result = model(text, roles).result()
    assert not result.warnings
    assert result.parameters["viscous_1"].identified
    assert coverage(result.parameters, m.truth_of(text, of_joints)) == 1


def test_inertial_tags_change_no_estimate_and_the_file_holds_the_geometry(model, tmp_path):
    roles = driven(RIGS["gimbal"], 10, seed=1)[0]
    whole = model(RIGS["gimbal"], roles).result()
    model(m.re.sub("<inertial>.*?</inertial>", "", RIGS["gimbal"]), roles).save(tmp_path / "rig.rtid")
    (tmp_path / "rig.urdf").unlink()
    bare = rtid.load(tmp_path / "rig.rtid").result()
    assert bare.fingerprint == whole.fingerprint
    assert {each.nominal for each in bare.parameters.values()} == {None}


def test_a_measured_arm(shared):
    """Its owners' values are those of least squares, as `plain` is."""
    data, arm = io.loadmat(shared / "data/tx40/run.mat"), rtid.Identifier(shared / "data/tx40/tx40.urdf")
    arm.update_many(time=data["t"].ravel(), position=data["q"], input=data["tau"])
    result = arm.result()
    viscous, coulomb = (
        [result.parameters[f"{stem}_{k}"].plain for k in (1, 2, 3)] for stem in ("viscous", "coulomb")
    )
    assert viscous == pytest.approx([8.11, 5.60, 1.98], rel=0.01)
    assert coulomb == pytest.approx([6.97, 8.12, 6.31], rel=0.04)
    assert (result.verdict.level, "input_5 unexplained" in result.verdict.summary) == ("caution", True)


@cache
def swung(name):
    if name == "cart":
        return m.CART_POLE, m.swung(m.CART_POLE, (2, 0.004), (0.5, 0.002), size=0.3), 0.004
    return m.ROTARY_PENDULUM, m.swung(m.ROTARY_PENDULUM, (0.01, 8e-4), (0.005, 3e-4), size=1), 8e-4


@pytest.mark.parametrize("name", ["cart", "rotary"])
def test_a_passive_joint(model, tmp_path, name):
    text, roles, viscous = swung(name)
    identifier = model(text, roles, passive=[2])
    result = identifier.result()
    inertial = {name: each for name, each in result.parameters.items() if name[0] in "im"}
    assert coverage(inertial, nominal(identifier)) == 1
    assert result.parameters["viscous_2"].value == pytest.approx(viscous, rel=0.01)
    assert result.verdict.level == "good"
    scored, predictions = evaluate(identifier, **roles)
    assert ([each.relative < 0.004 for each in scored.errors], predictions.shape[1]) == ([True], 1)
    identifier.save(tmp_path / "rig.rtid")
    assert rtid.load(tmp_path / "rig.rtid").result() == result


def test_a_term_table_whose_first_axis_is_passive(tmp_path):
    (table := tmp_path / "cart.toml").write_text(
        """axes = 2
        [terms]
        mass = ["0", "ddq2"]
        moment = ["9.81 * sin(q1) - cos(q1) * ddq2", "sin(q1) * dq1**2 - cos(q1) * ddq1"]
        inertia = ["ddq1", "0"]
        hinge = ["dq1", "0"]
        grip = ["sign(dq1)", "0"]
        viscous = ["0", "dq2"]
        coulomb = ["0", "sign(dq2)"]
        """
    )
    roles, cart = swung("cart")[1], rtid.Identifier(table, passive=[1])
    spiked = roles["input"] + 1e3 * (np.arange(len(roles["input"])) == 2000)
    cart.update_many(time=roles["time"], position=roles["position"][:, ::-1], input=spiked)
    result = cart.result()
    values = [result.parameters[name].value for name in ("mass", "moment", "inertia", "hinge")]
    assert values == pytest.approx([1.5, 0.075, 0.02475, 0.004], rel=0.01)
    assert "spike in input " in result.events[0].message


def test_a_pendulum_on_a_cart_falls_as_its_equations_say(model):
    cart = model(*swung("cart")[:2], passive=[2])
    with warnings.catch_warnings(action="error"):
        upright = cart.to_control(position=[0, np.pi])
    rate = np.sqrt(0.075 * 9.81 / (0.02475 - 0.075**2 / 1.5))
    assert (upright.ninputs, upright.poles().real.max()) == (1, pytest.approx(rate, rel=0.04))


def test_placeholders_in_what_is_not_read_do_no_harm(model):
    looks = '<visual><origin xyz="${x}"/><mesh filename="$(find arm)/${name}.stl"/></visual>'
    text = RIGS["gimbal"].replace("</link>", f"{looks}</link>")
    text = text.replace("</robot>", '<gazebo reference="${prefix}l1"><joint name="${j}"/></gazebo></robot>')
    assert nominal(model(text)) == nominal(model(RIGS["gimbal"]))


def test_a_stated_value_of_zero_is_not_shown_as_its_rounding_error(model):
    text = m.robot(
        m.link("stand"),
        m.link("bob", 1, (0, 0, -0.02), (1e-4, 2e-4, 3e-4)),
        m.link("weight", 1, (0.1, 0, 0), (1e-4, 1e-4, 1e-4)),
        m.joint("hinge", "revolute", "stand", "bob", axis=(0, 1, 0)),
        m.joint("clamp", "fixed", "bob", "weight", rpy=(0, m.RIGHT, 0)),
    )
    assert nominal(model(text))["moment_x_1"] == 0


TWO = (m.link("a"), m.link("b"), m.link("c"), m.joint("j", "revolute", "a", "b"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('<robot name="r"><xacro:arm/></robot>', "xacro robot"),
        (RIGS["gimbal"].replace('xyz="0.0 0.0 1.0"', 'xyz="${axis}"'), "xacro robot"),
        (m.robot(*TWO, m.joint("k", "floating", "b", "c")), "floating"),
        (m.robot(*TWO, m.joint("k", "planar", "b", "c")), "planar"),
        (m.robot(*TWO, m.joint("k", "revolute", "b", "c", more='<mimic joint="j"/>')), "mimic"),
        (m.robot(*TWO, m.joint("k", "fixed", "b", "c"), m.joint("l", "revolute", "a", "c")), "loop"),
        (m.robot(*TWO, m.joint("k", "fixed", "b", "c"), m.joint("l", "revolute", "c", "a")), "loop"),
        (m.robot(*TWO), "no joint between"),
        (m.robot(*TWO, m.joint("k", "revolute", "b", "d")), "no child"),
        (m.robot(*TWO, m.joint("j", "revolute", "b", "c")), "two joints named"),
        (m.robot(*TWO, m.joint("k", "revolute", "b", "c", axis=(0, 0, 0))), "no length"),
        (m.robot(*TWO, m.joint("k", "revolute", "b", "c", xyz=(0, np.nan, 0))), "plain numbers"),
        (m.robot(m.link("a")), "0 movable joints"),
        (m.random_tree(0, 17), "17 movable joints"),
        ('<!DOCTYPE robot [<!ENTITY a "b">]>' + RIGS["gimbal"], "entities"),
        ("<sdf/>", "not a URDF"),
        (RIGS["gimbal"][:-20], "not valid XML"),
        ("<robot>" + "<a>" * 100, "levels"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_refusals(model, text, words):
    with pytest.raises(rtid.InputError, match=f"(?s){words}") as refusal:
        model(text)
    assert "\nTry: " in str(refusal.value)


@pytest.mark.parametrize(
    ("passive", "words"), [([4], "passive"), ([1, 2, 3], "every joint passive"), ([1], "2 of input")]
)
def test_wrong_counts(model, passive, words):
    with pytest.raises(rtid.InputError, match=words):
        model(RIGS["gimbal"], passive=passive).update(time=0, position=[0, 0, 0], input=[0, 0, 0])
