"""The one figure by which fits are kept, ranked and reported: the error that `rtid validate` would find.

A model with memory runs free through each recorded run, from its start to its end, and is scored on the
held-out rows. Short stretches would hide a drift or a slow instability.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from rtid.kernels.offline import FAR
from rtid.kernels.state import State
from rtid.models.offline import Doubles, Examples, Floats, Goal, Mask, WeightFunction
from rtid_host.train.candidate import Candidate
from rtid_host.train.examples import stretches
from rtid_host.train.free_run import NeuronRun
from rtid_host.train.objectives import mean_square

USUAL_WIDTH = 2.0  # of a scaled channel's range
STRESSES = (
    1.25,
    -1.1,
)  # times the inputs, about their middle: about what another run of the same test brings


class Judge:
    def __init__(self, candidate: Candidate, examples: Examples, start: State | None = None) -> None:
        """`start` is that of the fit."""
        self._examples, self._predict = examples, _predictor(candidate, examples, start or {})
        measured = examples.targets[examples.usable]
        low, high = measured.min(axis=0), measured.max(axis=0)
        width = np.maximum(high - low, USUAL_WIDTH)
        self._low, self._high = low - width, high + width
        self._whole_spread = float(measured.var(axis=0, dtype=np.float64).mean())

    def error(self, weights: Doubles) -> float:
        """The RMS error over the targets' deviation."""
        return self._score(self._predict(weights))[1]

    def mean_square(self, weights: Doubles) -> float:
        """The same figure, in the units of an objective's."""
        return self.error(weights) ** 2 * self._examples.spread

    def residuals(self, weights: Doubles) -> tuple[Mask, Floats]:
        """The rows that `error` is of, and every row's residuals."""
        predicted = self._predict(weights)
        return self._score(predicted)[0], self._examples.targets - predicted

    def _score(self, predicted: Floats) -> tuple[Mask, float]:
        """A run that leaves the measured range by its whole width has diverged. Then every row counts."""
        examples = self._examples
        choices = [(examples.held, examples.spread)]
        if not ((self._low < predicted) & (predicted < self._high))[examples.usable].all():
            choices.append((examples.usable, self._whole_spread))
        residuals = examples.targets - predicted
        scores = [(rows, relative(mean_square(residuals[rows]), spread)) for rows, spread in choices]
        return max(scores, key=lambda score: score[1])


def is_fragile(candidate: Candidate, examples: Examples, weights: Doubles) -> bool:
    """Whether it diverges under other inputs. The states of the models without lags are bounded."""
    if candidate.family.goal is not Goal.LAGGED_RUN:
        return False
    function, runs = candidate.family.function(), _lagged_runs(examples)
    most = max(FAR, 2 * float(np.abs(examples.targets[examples.usable]).max()))
    for stress in STRESSES:
        features = examples.features.copy()
        features[:, examples.inputs.start :] *= stress
        if not (
            np.abs(_run_lagged(function, replace(examples, features=features), runs, weights)) < most
        ).all():
            return True
    return False


def relative(mean_square: float, spread: float) -> float:
    return float(np.sqrt(mean_square / max(spread, 1e-30)))


def _predictor(candidate: Candidate, examples: Examples, start: State) -> Callable[[Doubles], Floats]:
    """From weights to a prediction for every row. Only those of the usable rows mean anything."""
    family = candidate.family
    if family.goal is Goal.HIDDEN_RUN:
        bank = family.bank_function(examples)
        bank.resume(start)
        return bank.predict
    if family.goal is Goal.RECURRENT_RUN:
        return NeuronRun(family.sizes, examples).run_whole
    if family.goal is Goal.LAGGED_RUN:
        return partial(_run_lagged, family.function(), examples, _lagged_runs(examples))
    return partial(_predict_rows, family.function(), examples)


def _predict_rows(function: WeightFunction, examples: Examples, weights: Doubles) -> Floats:
    function.load(weights)
    return function.predict(examples.features)


def _lagged_runs(examples: Examples) -> list[slice]:
    """They bridge lost samples and wild outputs. After a wild input, the model has to start again."""
    driven = (np.abs(examples.features[:, examples.inputs.start :]) < FAR).all(axis=1) | examples.usable
    return [
        slice(start + int(examples.usable[start:end].argmax()), end)
        for start, end in stretches(driven, examples.starts)
    ]


def _run_lagged(function: WeightFunction, examples: Examples, runs: list[slice], weights: Doubles) -> Floats:
    function.load(weights)
    predicted = np.zeros_like(examples.targets)
    for rows in runs:
        predicted[rows] = function.run_free(examples.features[None, rows].copy(), examples.lags)[0]
    return predicted
