"""Linear forms, against equations by hand and against each model's own runs."""

import subprocess
import sys

import control
import numpy as np
import pytest
from scipy import signal

import rtid
from rtid.identifier import model_of

RATE = 1000
S = 2j * np.pi * np.geomspace(0.1, 30, 12)


def table(folder, axes, **terms):
    lines = (f"{name} = {texts!r}" for name, texts in terms.items())
    (folder / "rig.toml").write_text("\n".join([f"axes = {axes}", "[terms]", *lines]))
    return folder / "rig.toml"


def physical(model, fixed, position=None, **options):
    return rtid.Identifier(model, fixed=fixed, **options).to_control(position)


def test_a_pendulum_has_the_stiffness_of_its_position_and_its_delay():
    known = {"inertia": 2, "viscous": 0.5, "coulomb": 9, "offset": 1, "gravity_cos": 3, "gravity_sin": 4}
    system = physical("axis", known | {"delay": 0.002}, 0.7, with_groups=["gravity", "delay"])
    stiffness = -3 * np.sin(0.7) + 4 * np.cos(0.7)
    assert system(S) == pytest.approx(np.exp(-0.002 * S) / (2 * S**2 + 0.5 * S + stiffness), rel=2e-5)
    assert (system.input_labels, system.output_labels, system.dt) == (["input"], ["position"], 0)


@pytest.mark.parametrize("name", ["gimbal", "two-link"])
def test_coupled_axes_agree_with_the_slopes_of_the_kernels_feedforward(name):
    names = rtid.Identifier(name).result().parameters
    values = {each: 0.3 + 0.1 * at for at, each in enumerate(names)}
    values |= {each: 0 for each in names if each.startswith(("coulomb", "delay"))}
    model, rest, step = rtid.Identifier(name, fixed=values), np.array([[0.4, -0.9], [0, 0], [0, 0]]), 0.01
    nudges = step * np.eye(6).reshape(6, 3, 2)
    slopes = [
        (model.feedforward(*rest + each) - model.feedforward(*rest - each)) / (2 * step) for each in nudges
    ]
    stiffness, damping, mass = np.reshape(slopes, (3, 2, 2)).transpose(0, 2, 1)
    expected = np.stack([np.linalg.inv(mass * s**2 + damping * s + stiffness) for s in S], axis=2)
    assert model.to_control(rest[0])(S) == pytest.approx(expected, rel=1e-3, abs=1e-9)
    assert model_of(model).linear_system(rest[0]).operating_input == pytest.approx(model.feedforward(*rest))


def test_a_table_without_inertia_is_of_first_order_and_may_read_its_input(tmp_path):
    path = table(tmp_path, 1, drag=["tanh(dq1) + abs(dq1) * dq1"], spring=["q1**3 / (1 + q1)"], loss=["u1"])
    system = physical(path, {"drag": 2, "spring": 4, "loss": 0.25}, 1)
    assert system.nstates == 1
    assert system(S) == pytest.approx(0.75 / (2 * S + 4 * 1.25))


def test_velocities_stay_the_outputs_and_a_weak_test_is_warned_of():
    time = np.arange(4000) / RATE
    speed, slope = np.sin(5 * time) + np.sin(13 * time), 5 * np.cos(5 * time) + 13 * np.cos(13 * time)
    model = rtid.Identifier("axis", rate=RATE)
    model.update_many(velocity=speed, input=0.5 * slope + 2 * speed)
    with pytest.warns(UserWarning, match="verdict is caution"):
        system = model.to_control()
    assert (system.nstates, system.output_labels) == (1, ["velocity"])
    assert system(S) == pytest.approx(1 / (0.5 * S + 2), rel=0.01)
    with pytest.raises(rtid.InputError, match="only velocities"):
        model.to_control(1)
    model.reset()
    model.update_many(velocity=speed, input=0.5 * slope + 300 * np.random.default_rng(0).normal(size=4000))
    with pytest.warns(UserWarning, match="not identified: .*viscous|verdict") as caught:
        model.to_control()
    assert "viscous" in str(caught[0].message)
    assert "coulomb" not in str(caught[0].message)


@pytest.mark.parametrize(
    ("model", "position", "cause"),
    [
        ("narx", None, "no linear form"),
        ("axis", None, "learned nothing"),
        ("state-space", None, "learned nothing"),
        ("response", None, "no band"),
        ("response", 1, "leaving out position"),
        ("gimbal", 1, "for each axis"),
        ("axis", np.nan, "finite"),
    ],
)
def test_what_has_no_linear_form_is_refused(model, position, cause):
    with pytest.raises(rtid.InputError, match=cause):
        rtid.Identifier(model).to_control(position)


@pytest.mark.parametrize(
    ("terms", "cause"),
    [(["ddq1 + 1 / q1", "ddq2"], "no finite slope"), (["ddq1 + ddq2"] * 2, "do not determine")],
)
def test_a_singular_table_is_refused(tmp_path, terms, cause):
    with pytest.raises(rtid.InputError, match=cause):
        rtid.Identifier(table(tmp_path, 2, mass=terms), fixed={"mass": 1}).to_control()


def resonator(hertz, damping):
    omega = 2 * np.pi * hertz
    return control.tf([omega**2], [1, 2 * damping * omega, omega**2]).sample(1 / RATE)


def driven(system, force):
    return signal.lfilter([0, *system.num[0][0]], system.den[0][0], force)


@pytest.mark.parametrize(("linear", "error"), [(True, 1e-5), (False, 0.006)])
def test_a_state_space_follows_its_own_free_run_and_has_its_modes(linear, error):
    random = np.random.default_rng(0)
    force = 3 + 20 * signal.lfilter(*signal.butter(2, 0.2), random.normal(size=(10_000, 2)), axis=0)
    output = 0.01 * np.roll(driven(resonator(20, 0.1), force @ [1, -0.5]), 12) + 5
    output += 1e-4 * random.normal(size=len(output))
    model = rtid.Identifier("state-space", rate=RATE, linear=linear)
    model.update_many(input=force[:8000], output=output[:8000])
    system, about, (mode,) = model.to_control(), model_of(model).linear_system(), model.result().modes
    model.freeze()
    engine = model_of(model).engine
    engine.capture()
    model.update_many(input=force[8000:], output=output[8000:])
    model.result()
    own = engine.take_captured()[1].predictions[-1000:, 0]
    run = control.forced_response(system, U=(force[8000:] - about.operating_input).T).outputs[0, -1000:]
    missed = np.sqrt(np.mean((run + about.operating_output - own) ** 2)) / own.std()
    assert missed < error
    assert system.dt == 1 / RATE
    poles = np.log(system.poles()[system.poles().imag > 0]) * RATE
    pole = poles[abs(poles - 2j * np.pi * 20).argmin()]
    assert abs(pole) / (2 * np.pi) == pytest.approx(mode.frequency, rel=0.002)
    assert -pole.real / abs(pole) == pytest.approx(mode.damping, rel=0.015)


def test_a_response_has_its_supported_points_in_radians_a_second():
    rig, force = resonator(40, 0.1), np.random.default_rng(0).normal(size=20_000)
    model = rtid.Identifier("response", rate=RATE)
    model.update_many(input=force, output=driven(rig, force) + 0.1 * force[::-1])
    data, (found,) = model.to_control(), model.result().responses
    kept = np.array(found.supported)
    assert 0 < kept.sum() < len(kept)
    assert data.omega == pytest.approx(2 * np.pi * np.array(found.frequency)[kept])
    assert data.frdata[0, 0] == pytest.approx((found.real + 1j * np.array(found.imaginary))[kept])
    assert (data * rig).frdata[0, 0] == pytest.approx(data.frdata[0, 0] * rig(np.exp(1j * data.omega / RATE)))


def test_several_inputs_share_one_grid_and_a_coupling_of_mere_noise_is_named():
    random, rigs = np.random.default_rng(0), [resonator(40, 0.2), resonator(90, 0.2)]
    force = random.normal(size=(30_000, 2))
    outputs = [
        driven(rigs[0], force[:, 0]) + 0.5 * driven(rigs[1], force[:, 1]),
        driven(rigs[1], force[:, 1]),
    ]
    model = rtid.Identifier("response", rate=RATE)
    model.update_many(input=force, output=np.transpose(outputs) + 0.01 * random.normal(size=force.shape))
    model_of(model).channels = {"roles": {"input": ["u.a", "u_a"], "output": ["x", "y"]}}
    with pytest.warns(UserWarning, match="u.a to y"):
        data = model.to_control()
    assert (data.input_labels, data.output_labels) == (["u_a", "u_a_"], ["x", "y"])
    first, second = (each(np.exp(1j * data.omega / RATE)) for each in rigs)
    errors = abs(data.frdata - np.array([[first, 0.5 * second], [0 * first, second]]))
    assert len(data.omega) > 50
    assert errors.max() < 0.05


def test_python_control_is_loaded_only_when_it_is_needed(monkeypatch):
    subprocess.run(
        [sys.executable, "-c", "import rtid, sys; assert 'control' not in sys.modules"], check=True
    )
    monkeypatch.setitem(sys.modules, "control", None)
    model = rtid.Identifier("axis", fixed={"inertia": 2, "viscous": 0.5, "coulomb": 1, "offset": 0})
    with pytest.raises(rtid.InputError, match=r"^to_control.* pip install '\.\[control\]'.*$"):
        model.to_control()
