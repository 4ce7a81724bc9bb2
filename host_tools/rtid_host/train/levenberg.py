"""Levenberg-Marquardt.

With `decay`, it minimises n/2 · ln(mean square) + decay/2 · |weights|²: a unit Gaussian prior on the weights,
under noise as large as the error that remains. The prior so fades on clean data and holds on noisy data.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from rtid.models.offline import Doubles
from rtid_host.train.descent import Steps
from rtid_host.train.objectives import Objective

PullBack = Callable[[Doubles], Doubles | None]

ROUGH, NEAR = 1e-2, 1e-7  # the first damping, as a share of the mean curvature
LEAST_DAMPING, MOST_DAMPING = 1e-14, 1e4
EASE, STIFFEN = 4.0, 5.0
BENDS = 3  # corrections of one step


def levenberg_marquardt(
    objective: Objective,
    weights: Doubles,
    damping: float = ROUGH,
    decay: float = 1.0,
    pull_back: PullBack | None = None,
    stopped: Callable[[], bool] = bool,
) -> Steps:
    """Ends where no step lowers the cost. Once `stopped`, it gives up the step that it is working on.

    `pull_back` multiplies the residuals at other weights by the last Jacobian. With it, a step bends along
    a curved valley, as in geodesic acceleration, and can be many times as long.
    """
    errors = objective.errors(weights)
    while True:
        yield weights, errors.held
        if not 0 < errors.taught < np.inf:
            return
        pull = decay * errors.taught
        cost = objective.count * errors.taught + pull * weights @ weights
        with np.errstate(all="ignore"):  # an unstable model's derivatives overflow
            curvature, step = _linearised(objective, weights, pull, pull_back, stopped)
        while True:
            if stopped() or damping > MOST_DAMPING or not 0 < curvature < np.inf:
                return
            try:
                trial = weights + step(pull + damping * curvature)
            except LinAlgError:
                trial = weights * np.nan
            if np.abs(trial).max() < 1e9:
                errors = objective.errors(trial)
                if objective.count * errors.taught + pull * trial @ trial < cost:
                    break
            damping *= STIFFEN
        weights, damping = trial, max(damping / EASE, LEAST_DAMPING)


def solve(gram: Doubles, ridge: float, right: Doubles) -> Doubles:
    shifted = gram.copy()
    shifted.flat[:: len(gram) + 1] += ridge
    factor = cho_factor(shifted.T, overwrite_a=True, check_finite=False)
    return np.asarray(cho_solve(factor, right, check_finite=False))


def _linearised(
    objective: Objective,
    weights: Doubles,
    pull: float,
    pull_back: PullBack | None = None,
    stopped: Callable[[], bool] = bool,
) -> tuple[float, Callable[[float], Doubles]]:
    """The mean curvature, and the step for a given ridge."""
    size = len(weights)
    if objective.count < size:  # the same step, from the smaller system
        blocks = list(objective.linearise(weights))
        slopes, residuals = (np.concatenate(part, dtype=np.float64) for part in zip(*blocks, strict=True))
        outer, along = slopes @ slopes.T, slopes @ weights
        return (
            np.trace(outer) / size,
            lambda ridge: (
                solve(outer, ridge, residuals + pull / ridge * along) @ slopes - pull / ridge * weights
            ),
        )
    gram, gradient = np.zeros((size, size)), -pull * weights
    for block, errors in objective.linearise(weights):
        if stopped():
            break
        slopes = block.astype(np.float64)
        gram += slopes.T @ slopes
        gradient += errors.astype(np.float64) @ slopes

    def step(ridge: float) -> Doubles:
        move = solve(gram, ridge, gradient)
        for _ in range(BENDS):
            if not pull_back or (there := pull_back(weights + move)) is None:
                break
            bend = solve(gram, ridge, there - pull * weights - ridge * move)
            if not np.linalg.norm(bend) < np.linalg.norm(move):
                break
            move = move + bend
        return move

    return np.trace(gram) / size, step
