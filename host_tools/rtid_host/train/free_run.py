"""The error of a model that runs on its own outputs, and its derivatives."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

import rtid
from rtid.kernels.offline import DYNAMIC_RESTING, run_neurons, sensitivities
from rtid.models.offline import Doubles, Examples, Floats, Mask, WeightFunction
from rtid_host.train.examples import stretches
from rtid_host.train.objectives import Errors, chunks, mean_square

HORIZON = 1000  # the longest stretch that narx runs from one start
SETTLING = 50  # rows at most, while the noise of the starting outputs dies away
NUDGE = 0.01

PIECE, LEAD = 16384, 2048  # a long run of dynamic neurons is cut up, each piece with a lead-in


class LaggedRun:
    """Multiple shooting: stretches start from measured outputs, and go on by themselves."""

    def __init__(self, function: WeightFunction, examples: Examples) -> None:
        self._function, self._examples = function, examples
        taught, held = _pieces(examples, examples.taught), _pieces(examples, examples.held)
        first, last = np.array(taught + held).T[:, :, None]
        steps = np.arange((last - first).max())
        self._rows = np.minimum(first + steps, last - 1)
        settled = steps >= np.minimum((last - first) // 10, SETTLING)
        self._scored: Mask = examples.usable[self._rows] & (first + steps < last) & settled
        self._teaching = len(taught)
        self._targets = examples.targets[self._rows]
        self.count = int(self._scored[: self._teaching].sum()) * examples.targets.shape[1]
        self._last: tuple[Doubles, Floats, Floats] | None = None

    def _run(self, weights: Doubles) -> tuple[Floats, Floats]:
        """The features that the model made for itself, and its residuals: (pieces, steps, columns)."""
        self._function.load(weights)
        if self._last is None or not np.array_equal(self._last[0], weights):
            features = self._examples.features[self._rows]
            predicted = self._function.run_free(features, self._examples.lags)
            self._last = weights.copy(), features, self._targets - predicted
        return self._last[1:]

    def held_residuals(self, weights: Doubles) -> Floats:
        return self._run(weights)[1][self._teaching :][self._scored[self._teaching :]]

    def errors(self, weights: Doubles) -> Errors:
        taught = self._run(weights)[1][: self._teaching][self._scored[: self._teaching]]
        return Errors(mean_square(taught), mean_square(self.held_residuals(weights)))

    def linearise(self, weights: Doubles) -> Iterator[tuple[Floats, Floats]]:
        features, residuals = (values[: self._teaching] for values in self._run(weights))
        lags, (_, steps, outputs) = self._examples.lags, residuals.shape
        for group in chunks(self._teaching, steps * outputs * len(weights) // 2):
            pieces, flat = len(features[group]), features[group].reshape(-1, features.shape[2])
            effects = np.zeros((pieces, lags + steps, outputs, len(weights)), np.float32)
            effects[:, lags:] = self._function.jacobian(flat).reshape(pieces, steps, outputs, -1)
            feedback = self._feedback(flat, outputs).reshape(pieces, steps, outputs, -1)
            history = effects.reshape(pieces, -1, len(weights))
            for step in range(steps):
                effects[:, lags + step] += (
                    feedback[:, step] @ history[:, step * outputs : (step + lags) * outputs]
                )
            scored = self._scored[: self._teaching][group]
            yield effects[:, lags:][scored].reshape(-1, len(weights)), residuals[group][scored].ravel()

    def _feedback(self, features: Floats, outputs: int) -> Floats:
        """How each output follows each past output, oldest first. Differences serve every learner."""
        lags = self._examples.lags
        slopes = np.empty((len(features), outputs, lags, outputs), np.float32)
        moved = features.copy()
        for column in range(outputs * lags):
            moved[:, column] += NUDGE
            above = self._function.predict(moved)
            moved[:, column] -= 2 * NUDGE
            slope = (above - self._function.predict(moved)) / (2 * NUDGE)
            moved[:, column] = features[:, column]
            slopes[:, :, lags - 1 - column % lags, column // lags] = slope
        return slopes


def _pieces(examples: Examples, wanted: Mask) -> list[tuple[int, int]]:
    """They bridge lost samples, but neither a new run, nor a wild sample, nor the other side of the split."""
    pieces = []
    for start, end in stretches((wanted | ~examples.usable) & ~examples.far, examples.starts):
        cuts = np.linspace(start, end, -(-(end - start) // HORIZON) + 1).astype(int)
        for first, last in pairwise(cuts.tolist()):
            if len(valid := np.flatnonzero(wanted[first:last])):
                pieces.append((first + int(valid[0]), first + int(valid[-1]) + 1))
    return pieces


class NeuronRun:
    """Dynamic neurons read no output, so each run goes through whole and the split only picks the errors."""

    def __init__(self, sizes: Sequence[int], examples: Examples) -> None:
        self._net, self._examples = rtid.DynamicNet(sizes, 1.0, optimizer="sgd"), examples
        self.inputs = examples.held_inputs
        self.runs = list(stretches(np.ones(len(self.inputs), bool), examples.starts))
        self._rest = -examples.centre[examples.inputs] * examples.gain[examples.inputs]
        self.count = int(examples.taught.sum()) * sizes[-1]

    def _steady(self, start: int) -> Floats:
        """The input before a run: none, if the rig has been seen without one."""
        return np.where(np.abs(self._rest) < DYNAMIC_RESTING, self._rest, self.inputs[start])

    def run_whole(self, weights: Doubles) -> Floats:
        """As the trained model will run: without cuts, and from the first measured outputs."""
        self._net.weights, targets = weights, self._examples.targets
        return np.vstack(
            [
                run_neurons(self._net, self.inputs[start:end], self._steady(start), targets[start])
                for start, end in self.runs
            ]
        )

    def _sweep(self, weights: Doubles) -> Iterator[tuple[slice, Floats, Floats]]:
        self._net.weights = weights
        # A run starts in a steady state. Holding its input first lets the derivatives reach theirs.
        hold = min(int(4 * max(map(np.max, self._net.time_constants))), LEAD)
        for start, end in self.runs:
            for first in range(start, end, PIECE):
                rows = slice(first, min(first + PIECE, end))
                if first == start:
                    lead = np.tile(self._steady(start), (hold + 1, 1))
                else:
                    lead = self.inputs[first - LEAD : first]
                outputs, slopes = sensitivities(self._net, np.vstack([lead, self.inputs[rows]]), lead[0])
                yield rows, outputs[len(lead) :], slopes[len(lead) :]

    def predict(self, weights: Doubles) -> Floats:
        return np.vstack([outputs for _, outputs, _ in self._sweep(weights)])

    def held_residuals(self, weights: Doubles) -> Floats:
        return (self._examples.targets - self.predict(weights))[self._examples.held]

    def errors(self, weights: Doubles) -> Errors:
        residuals = self._examples.targets - self.predict(weights)
        return Errors(
            mean_square(residuals[self._examples.taught]), mean_square(residuals[self._examples.held])
        )

    def linearise(self, weights: Doubles) -> Iterator[tuple[Floats, Floats]]:
        for rows, outputs, slopes in self._sweep(weights):
            taught = self._examples.taught[rows]
            residuals = (self._examples.targets[rows] - outputs)[taught]
            yield slopes[taught].reshape(-1, len(weights)), residuals.ravel()
