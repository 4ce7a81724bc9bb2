"""Jang's hybrid learning: least squares for the consequents, then a gradient step for the premises."""

from itertools import count

import numpy as np

from rtid_host.train.descent import Steps
from rtid_host.train.examples import Doubles
from rtid_host.train.least_squares import NormalEquations
from rtid_host.train.objectives import OneStep, chunks, mean_square
from rtid_host.train.surfaces import Rules

RIDGES = (1e-6, 1e-4, 1e-3, 1e-2, 1e-1, 1.0)
RIDGE_EVERY = 25  # epochs
STEP, MOMENTUM, MEMORY = 0.02, 0.8, 0.99  # of Adam, which gives centres and widths each a fitting step


def hybrid(rules: Rules, objective: OneStep, weights: Doubles) -> Steps:
    features, targets, premises = objective.features, objective.targets, weights[: rules.premises]
    mean, energy = np.zeros((2, rules.premises))

    def judge(consequents: Doubles) -> float:
        return mean_square(objective.held_residuals(np.append(premises, consequents)))

    for epoch in count(1):
        rules.load(np.append(premises, weights[rules.premises :]))
        equations = NormalEquations(rules, features, targets)
        if epoch % RIDGE_EVERY == 1:
            ridge = equations.best_ridge(RIDGES, judge)
        consequents = equations.solve(ridge)
        yield np.append(premises, consequents), judge(consequents)
        gradient = np.zeros(rules.premises)
        for rows in chunks(len(features), rules.premises * targets.shape[1]):
            residuals = (targets[rows] - rules.predict(features[rows])).ravel()
            gradient += residuals @ rules.premise_jacobian(features[rows]).reshape(len(residuals), -1)
        mean += (1 - MOMENTUM) * (gradient - mean)
        energy += (1 - MEMORY) * (gradient**2 - energy)
        scale = np.sqrt(energy / (1 - MEMORY**epoch)) * (1 - MOMENTUM**epoch)
        premises = premises + STEP * mean / (scale + 1e-20)
