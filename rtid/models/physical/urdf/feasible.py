"""Least squares over positive definite matrices, which is what real bodies' moments and real rotors are.

It minimises, over the matrices X_b with the priors P_b,

    |sum_b A_b . X_b - y|^2 / 2 + sum_b (trace(inverse(P_b) X_b) - log det X_b)

The second sum is least at X_b = P_b, is the same in any frame and unit, and grows without bound towards an
impossible body. The whole is convex and self-concordant, so damped Newton steps reach its one minimum.
"""

from collections.abc import Sequence

import numpy as np

from rtid.models.family import Doubles

FLOOR = 1e-6  # of the prior, that every matrix keeps: a margin for printing
TIGHTENING = 3.0  # of the data's weight, from one stage to the next
MOST_STEPS = 200  # in a stage
CENTRED, CONVERGED = 0.5, 1e-6  # Newton decrements that end a stage, and the last one


def nearest(priors: Sequence[Doubles], forms: Sequence[Doubles], targets: Doubles) -> list[Doubles]:
    """`forms` are the A_b, each as (rows, n, n)."""
    roots = [np.linalg.cholesky(each) for each in priors]
    scaled = [root.T @ form @ root for root, form in zip(roots, forms, strict=True)]
    traces = sum(np.trace(each, axis1=1, axis2=2) for each in scaled)
    factors = [np.sqrt(1 - FLOOR) * np.eye(len(each)) for each in priors]
    weight = 1 / max(float(np.linalg.norm(traces - targets)), 1.0)
    while True:
        weighted = [weight * each for each in scaled]
        for _ in range(MOST_STEPS):
            factors, decrement = _step(factors, weighted, weight * (targets - FLOOR * traces))
            if decrement < (CENTRED if weight < 1 else CONVERGED):
                break
        if weight == 1:
            return [
                root @ (factor @ factor.T + FLOOR * np.eye(len(root))) @ root.T
                for root, factor in zip(roots, factors, strict=True)
            ]
        weight = min(TIGHTENING * weight, 1.0)


def _step(factors: list[Doubles], forms: Sequence[Doubles], targets: Doubles) -> tuple[list[Doubles], float]:
    """With the priors scaled to I. X = F F' becomes F (I + S) F', in which the barrier's Hessian is I."""
    local = [factor.T @ form @ factor for factor, form in zip(factors, forms, strict=True)]
    residual = sum(np.trace(each, axis1=1, axis2=2) for each in local) - targets
    slopes = np.hstack([each.reshape(len(targets), -1) for each in local])
    pull = np.concatenate([(np.eye(len(each)) - each.T @ each).ravel() for each in factors])
    system = np.vstack([slopes, np.eye(len(pull))])
    basis, triangle = np.linalg.qr(system)
    projected = basis.T @ np.concatenate([-residual, pull])
    decrement = float(np.linalg.norm(projected))
    step = np.linalg.solve(triangle, projected)
    # The damping keeps I + S positive definite.
    parts = np.split(step / (1 + np.linalg.norm(step)), np.cumsum([each.size for each in factors])[:-1])
    changes = [part.reshape(each.shape) for part, each in zip(parts, factors, strict=True)]
    return [
        factor @ np.linalg.cholesky(np.eye(len(factor)) + (change + change.T) / 2)
        for factor, change in zip(factors, changes, strict=True)
    ], decrement


def shared_out(parts: Sequence[Doubles], whole: Doubles) -> list[Doubles]:
    """Stretches all the parts by one map, the nearest to none, so that they sum to `whole`."""
    root = np.linalg.cholesky(np.sum(parts, axis=0))
    inverse = np.linalg.inv(root)
    squares, axes = np.linalg.eigh(inverse @ whole @ inverse.T)
    stretch = root @ (axes * np.sqrt(squares)) @ axes.T @ inverse
    return [stretch @ each @ stretch.T for each in parts]
