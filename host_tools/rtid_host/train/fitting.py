"""Trains one candidate: first on single rows, then, where it feeds on its own outputs, on free runs."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import msgspec
import numpy as np

import rtid
from rtid import limits
from rtid.kernels.networks import NEURON_RATES
from rtid.kernels.state import State
from rtid.models.offline import Doubles, Examples, Goal, LinearFunction, RuleFunction
from rtid_host.train import clustering, epochs, hidden_states, levenberg
from rtid_host.train.candidate import NETWORKS, Candidate, Effort
from rtid_host.train.descent import Allowance, Best, Steps, descend
from rtid_host.train.free_run import LaggedRun, NeuronRun
from rtid_host.train.hybrid import hybrid
from rtid_host.train.judge import Judge
from rtid_host.train.least_squares import NormalEquations
from rtid_host.train.levenberg import levenberg_marquardt
from rtid_host.train.objectives import OneStep

RIDGES = (1e-7, 1e-5, 1e-3, 1e-1, 10.0)
PATIENCE, REFINING_PATIENCE = 50, 8  # epochs
CLUSTERED = 2000  # rows at most
POLISHED = 500  # the most weights of a rule base that Levenberg-Marquardt goes over afterwards
FIRST_SHARE = 0.6  # of the time, where a refinement follows
SHORT, BRIEF = 5000, 10  # rows, and epochs
AS_GOOD = 1.25  # times an error; closer than that, two fits of a short record cannot be told apart

FITTING, REFINING, DONE = range(3)


@dataclass(frozen=True)
class Fit:
    candidate: Candidate
    weights: Doubles
    error: float  # Judge.error: the relative RMS error of whole free runs, on the held-out rows
    stage: int
    cut_short: bool = False
    fragile: bool = False  # a search has found that slightly other inputs make it diverge
    start: State = field(default_factory=dict)  # what an online pass has left, if it began with one
    repeatable: bool = True  # its candidate's flags give these weights again


def objective_of(candidate: Candidate, examples: Examples) -> OneStep | LaggedRun | NeuronRun:
    """What the last stage minimises: as near to the judge's error as derivatives can follow."""
    family = candidate.family
    if family.goal is Goal.RECURRENT_RUN:
        return NeuronRun(family.sizes, examples)
    return (LaggedRun if family.goal is Goal.LAGGED_RUN else OneStep)(family.function(), examples)


def fit(candidate: Candidate, examples: Examples, effort: Effort, allowance: Allowance) -> Fit:
    """The best of the restarts, refined."""
    refined = candidate.family.goal in (Goal.LAGGED_RUN, Goal.HIDDEN_RUN)
    first = allowance.share(FIRST_SHARE if refined else 1)
    random = candidate.method in NETWORKS or (candidate.has_rules and effort.start == "fcm")
    restarts, fits = effort.restarts if random else 1, list[Fit]()
    while not fits or (len(fits) < restarts and first.left):
        fits.append(begin(candidate, examples, effort, first, len(fits)))
    cut_short = len(fits) < restarts or any(each.stage == FITTING for each in fits)
    best = min(fits, key=lambda each: each.error)
    if refined:
        best = advance(replace(best, stage=REFINING), examples, effort, allowance)
    return replace(best, cut_short=cut_short or best.stage != DONE, repeatable=not allowance.ran_out.is_set())


def begin(
    candidate: Candidate, examples: Examples, effort: Effort, allowance: Allowance, restart: int = 0
) -> Fit:
    seed = (candidate.settings.seed + 7919 * restart) % 2**32
    if candidate.family.goal is Goal.HIDDEN_RUN:
        return _online(candidate, examples, seed, allowance)
    if candidate.has_rules:
        candidate, weights = _first_rules(candidate, examples, effort.start, seed)
    elif candidate.method not in NETWORKS:
        return _series(candidate, examples)
    elif candidate.family.goal is Goal.RECURRENT_RUN:
        weights = _first_neurons(candidate, examples, seed)
    else:
        weights = rtid.MLP(candidate.family.sizes, bypass=True, seed=seed).weights.astype(np.float64)
    return advance(Fit(candidate, weights, np.inf, FITTING), examples, effort, allowance)


def advance(before: Fit, examples: Examples, effort: Effort, allowance: Allowance) -> Fit:
    """Goes on with the stage that `before` is in, until that ends or time does."""
    candidate, weights = before.candidate, before.weights
    if before.stage == REFINING and len(weights) > limits.LM_WEIGHTS:
        return replace(before, stage=DONE)
    if before.start:
        return _refined_bank(before, examples, effort, allowance)
    judge, goal, following = Judge(candidate, examples), candidate.family.goal, DONE
    if before.stage == REFINING:
        objective = objective_of(candidate, examples)
        steps = levenberg_marquardt(objective, weights, levenberg.NEAR, stopped=allowance.stopped)
        best = descend(steps, effort.epochs, REFINING_PATIENCE, allowance, judge.mean_square)
    elif goal is Goal.RECURRENT_RUN:
        steps = _neuron_steps(candidate, examples, weights, allowance)
        best = descend(steps, effort.epochs, PATIENCE, allowance, judge.mean_square)
    else:
        best = _on_rows(candidate, examples, weights, effort, allowance)
        following = REFINING if goal is Goal.LAGGED_RUN else DONE
    return Fit(
        candidate, best.weights, judge.error(best.weights), following if best.finished else before.stage
    )


def completed(scored: Fit, examples: Examples, effort: Effort, allowance: Allowance) -> Fit:
    """A short record cannot spare its held-out rows, so a bank learns again from all of it, in a few epochs.

    If that fits its rows worse than the scored model did, noise was not the limit, and the scored one stays.
    """
    every = examples.taught | examples.held
    if not scored.start or examples.held is examples.taught or every.sum() >= SHORT or not allowance.left:
        return scored
    whole, brief = (
        replace(examples, taught=every, held=every),
        replace(effort, epochs=min(effort.epochs, BRIEF)),
    )
    again = advance(begin(scored.candidate, whole, brief, allowance), whole, brief, allowance)
    own = Judge(scored.candidate, replace(examples, held=examples.taught), scored.start).error(scored.weights)
    return again if again.error <= AS_GOOD * own else scored


def _online(candidate: Candidate, examples: Examples, seed: int, allowance: Allowance) -> Fit:
    seeded = replace(candidate, settings=msgspec.structs.replace(candidate.settings, seed=seed))
    bank = seeded.family.bank_function(examples)
    start = bank.learn(lambda: not allowance.stopped())
    weights = bank.resume(start)
    if not bank.networks():
        raise rtid.InputError("The inputs never vary.\nTry: check the channels, then drive the rig")
    weights = hidden_states.blended(bank, weights, examples)
    return Fit(candidate, weights, Judge(candidate, examples, start).error(weights), REFINING, start=start)


def _refined_bank(before: Fit, examples: Examples, effort: Effort, allowance: Allowance) -> Fit:
    bank = before.candidate.family.bank_function(examples)
    bank.resume(before.start)
    weights, finished = hidden_states.refine(bank, before.weights, examples, effort.epochs, allowance)
    error = Judge(before.candidate, examples, before.start).error(weights)
    return replace(before, weights=weights, error=error, stage=DONE if finished else REFINING)


def _series(candidate: Candidate, examples: Examples) -> Fit:
    judge, taught = Judge(candidate, examples), examples.taught
    function = candidate.family.function()
    assert isinstance(function, LinearFunction)
    equations = NormalEquations(function, examples.features[taught], examples.targets[taught])
    weights = equations.solve(equations.best_ridge(RIDGES, judge.error))
    return Fit(candidate, weights, judge.error(weights), REFINING if examples.lags else DONE)


def _first_rules(
    candidate: Candidate, examples: Examples, start: str, seed: int
) -> tuple[Candidate, Doubles]:
    random = np.random.default_rng(seed)
    rows = random.permutation(np.flatnonzero(examples.taught))[:CLUSTERED]
    features, targets = examples.features[rows].astype(np.float64), examples.targets[rows].astype(np.float64)
    centres, widths = clustering.STARTS[start](features, targets, candidate.settings.rules or 1, random)
    consequents = np.zeros(len(centres) * (features.shape[1] + 1) * targets.shape[1])
    found = replace(candidate, settings=msgspec.structs.replace(candidate.settings, rules=len(centres)))
    return found, np.concatenate([centres.ravel(), -np.log(widths).ravel(), consequents])


def _first_neurons(candidate: Candidate, examples: Examples, seed: int) -> Doubles:
    """Their rates start around the outputs' own, as they do online."""
    moves = examples.targets - examples.features[:, : examples.inputs.start : examples.lags]
    pace = float(np.clip(np.abs(moves[examples.usable]).mean(), 1e-4, 0.3))
    middle = pace * float(np.sqrt(np.prod(NEURON_RATES)))
    net = rtid.DynamicNet(candidate.family.sizes, 1.0, optimizer="sgd", bandwidth=middle, seed=seed)
    return net.weights.astype(np.float64)


def _on_rows(
    candidate: Candidate, examples: Examples, weights: Doubles, effort: Effort, allowance: Allowance
) -> Best:
    function = candidate.family.function()
    objective = OneStep(function, examples)
    if isinstance(function, RuleFunction):
        polished = function.size <= POLISHED
        share = allowance.share(0.5 if polished else 1)
        best = descend(hybrid(function, objective, weights), effort.epochs, PATIENCE, share)
        if not polished:
            return best
        steps = levenberg_marquardt(objective, best.weights, stopped=allowance.stopped)
    elif candidate.method == "lm":
        steps = levenberg_marquardt(objective, weights, stopped=allowance.stopped)
    else:
        random, step = np.random.default_rng(candidate.settings.seed), _stepper(candidate)

        def make(share: float) -> rtid.MLP:
            return rtid.MLP(
                candidate.family.sizes, optimizer=candidate.method, learning_rate=step(share), bypass=True
            )

        def teach(net: rtid.MLP) -> None:
            rows = random.integers(len(objective.targets), size=epochs.ROWS)
            net.update_many(objective.features[rows], objective.targets[rows])

        steps = epochs.passes(make, teach, objective, weights)
    return descend(steps, effort.epochs, PATIENCE, allowance)


def _neuron_steps(candidate: Candidate, examples: Examples, weights: Doubles, allowance: Allowance) -> Steps:
    run = NeuronRun(candidate.family.sizes, examples)
    if candidate.method == "lm":
        return levenberg_marquardt(run, weights, stopped=allowance.stopped)
    step, rule = _stepper(candidate), str(candidate.settings.rule)

    def make(share: float) -> rtid.DynamicNet:
        return rtid.DynamicNet(
            candidate.family.sizes, 1.0, optimizer=candidate.method, rule=rule, learning_rate=step(share)
        )

    def teach(net: rtid.DynamicNet) -> None:
        # The neurons must pass through the held-out rows too. There, their innovation is zero.
        own = run.predict(net.weights.astype(np.float64))
        targets = np.where(examples.taught[:, None], examples.targets, own)
        for start, end in run.runs:
            net.new_run()
            net.update_many(run.inputs[start:end], targets[start:end])

    return epochs.passes(make, teach, run, weights)


def _stepper(candidate: Candidate) -> Callable[[float], float | None]:
    rate = candidate.settings.learning_rate
    return lambda share: None if rate is None else rate * share
