"""The simulated oscillators and the arm against SciPy's integrator."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicSpline

from rtid_host.plants import make_plant


def bouc_wen(x, u):
    y, v, z = x
    return [v, u[0] - 0.3 * v - 15 * y - z, 35 * v - 3 * abs(v) * z - v * abs(z)]


def chain(x, u):
    stretch, speed = np.diff(x[:3], prepend=0), np.diff(x[3:], prepend=0)
    return [*x[3:], *(u + np.diff(40 * stretch + 10 * stretch**3 + 1.5 * speed, append=0))]


def arm(x, u):
    (_, q2), (dq1, dq2), c = x[:2], x[2:], np.sin(x[1]) / 2
    mass = [[5 / 3 + np.cos(q2), 1 / 3 + np.cos(q2) / 2], [1 / 3 + np.cos(q2) / 2, 1 / 3]]
    return [
        dq1,
        dq2,
        *np.linalg.solve(mass, u + c * np.array([2 * dq1 * dq2 + dq2**2, -(dq1**2)]) - 3 * x[2:] - x[:2]),
    ]


@pytest.mark.parametrize(
    ("name", "start", "slope"),
    [
        ("van-der-pol", [0.25, 0], lambda x, _: [x[1], (1 - x[0] ** 2) * x[1] - x[0]]),
        ("duffing", [0, 0], lambda x, u: [x[1], u[0] - x[1] - 40 * x[0] - 20 * x[0] ** 3]),
        ("bouc-wen", [0, 0, 0], bouc_wen),
        ("chain", [0] * 6, chain),
        ("arm", [0] * 4, arm),
    ],
)
def test_a_plant_follows_its_equations_however_it_is_read(name, start, slope):
    plant, twin = make_plant(name, noise=0), make_plant(name, noise=0)
    rows = plant.advance(500)
    np.testing.assert_array_equal(np.concatenate([twin.advance(n) for n in (1, 0, 99, 400)]), rows)
    time, named = rows[:, 0], lambda stem: rows[:, [each.startswith(stem) for each in plant.channels]]
    inputs = CubicSpline(time, named("tau"))
    solved = solve_ivp(
        lambda t, x: slope(x, inputs(t)), (0, time[-1]), start, t_eval=time, rtol=1e-8, atol=1e-10
    )
    np.testing.assert_allclose(named("q"), solved.y.T[:, : named("q").shape[1]], atol=2e-3)
    if name != "arm":
        np.testing.assert_allclose(named("g"), named("tau") - named("ddq"), atol=1e-9)
