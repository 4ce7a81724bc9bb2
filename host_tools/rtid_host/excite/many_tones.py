"""Shapes the tones of a mechanism, whose weights are too many to try one by one.

With Y the regressor over the noise, V = inverse(Y'Y), and g each parameter's goal, the cost is a smooth
maximum of log(V_pp / g_p^2), and a penalty beyond the limits. Its slope by Y has a closed form, and each row
of Y depends on one instant alone. So one more evaluation for each joint's q, dq and ddq gives the gradient.
"""

import numpy as np
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

from rtid_host.excite import signals
from rtid_host.excite.information import CREEP, NEGLIGIBLE, Rig
from rtid_host.excite.signals import Array, Space

POINTS_PER_CYCLE, FEWEST_POINTS, MOST_POINTS = 8, 300, 600
FINER = 4  # points at which the limits are held, for each of those
SHARPNESS = 2  # of the maximum
PENALTY = 3000.0
NUDGE = 2e-3  # of a limit, or of a radian; the program is in float32
RIDGE = 1e-7
LEAST_LOAD = 0.01  # of the largest, for a joint whose link the file leaves empty
MOST_STEPS, FEWEST_STEPS = 80, 10
WORK = 3e8  # entries of the regressor that a design may evaluate


def optimise_many(rig: Rig, space: Space, loads: Array, share: float, start: Array) -> Array:
    """From the weights `start`. `loads` are the inputs' usual RMS, which their noise is a share of."""
    loads = np.maximum(loads, LEAST_LOAD * loads.max())
    points = int(np.clip(POINTS_PER_CYCLE * space.band[1] * space.duration, FEWEST_POINTS, MOST_POINTS))
    time = np.linspace(0, space.duration, FINER * points)
    basis, limits = signals.tones(space, time, space.hertz), space.limits[:, None]
    nudges, softness = (
        NUDGE * np.minimum(space.limits, [[1.0], [np.inf], [np.inf]]),
        CREEP * space.limits[1] / 2,
    )

    def rows_of(motion: Array) -> Array:
        return np.asarray(rig.regressors(motion, time[FINER], softness)[0] / loads[:, None, None])

    start = start / (abs(signals.mixed(basis, start)) / limits).max(axis=(0, 1))[:, None]
    terms, _ = rig.regressors(signals.mixed(basis, start), time[1])
    effects = (np.sqrt(np.mean(terms**2, axis=1)) / loads[:, None]).max(axis=0)
    goals = np.maximum(share * abs(rig.values), NEGLIGIBLE / (effects + 1e-30))

    def cost(weights: Array) -> tuple[float, Array]:
        whole = signals.mixed(basis, weights.reshape(start.shape))
        motion, excess = whole[:, ::FINER], np.maximum(abs(whole) / limits - 1, 0)
        rows = rows_of(motion)
        flat = rows.reshape(-1, len(goals))
        sizes = np.linalg.norm(flat, axis=0) + 1e-30
        scales = np.outer(sizes, sizes)
        covariance = np.linalg.inv(flat.T @ flat / scales + RIDGE * np.eye(len(goals))) / scales
        logs = SHARPNESS * np.log(np.diag(covariance) / goals**2)
        worst = np.logaddexp.reduce(logs)
        by_rows = -2 * rows @ (covariance * np.exp(logs - worst) / np.diag(covariance) @ covariance)
        slopes = 2 * PENALTY * excess * np.sign(whole) / limits / len(time)
        for (order, axis), nudge in np.ndenumerate(nudges):
            nudged = motion.copy()
            nudged[order, :, axis] += nudge
            slopes[order, ::FINER, axis] += np.einsum("atp,atp->t", by_rows, rows_of(nudged) - rows) / nudge
        total = worst / SHARPNESS + PENALTY * np.sum(excess**2) / len(time)
        return float(total), np.einsum("dtak,dta->ak", basis, slopes).ravel()

    steps = int(np.clip(WORK / (nudges.size * space.axes * points * len(goals)), FEWEST_STEPS, MOST_STEPS))
    with threadpool_limits(1):
        found = minimize(cost, start.ravel(), jac=True, method="L-BFGS-B", options={"maxfun": steps})
    return np.asarray(found.x).reshape(start.shape)
