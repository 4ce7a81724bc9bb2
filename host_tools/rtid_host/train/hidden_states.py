"""Refines the networks of a bank, from where one online pass has left them, and blends them again."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rtid.models.offline import BankFunction, BankNetwork, Doubles, Examples, Floats
from rtid_host.train.descent import Allowance, descend
from rtid_host.train.levenberg import NEAR, levenberg_marquardt
from rtid_host.train.objectives import Errors, mean_square

PATIENCE = 12  # epochs
HOPELESS = 3.0  # times the best network's RMS error; refining does not gain as much
MOST_CORRELATION = 0.98  # of neighbouring residuals; with more, the prior would let nothing move
TURN = 0.8  # of the time that is left, for a network that is not the last
UNCHECKED = 5.0  # times the prior's pull, where no held-out rows can stop an overfit
MOST_KEPT = 1 << 26  # numbers of a Jacobian that are held, for the steps to bend by
LEAST_SQUARE = 1e-14  # scaled; a smaller error is rounding
FLOOR = 0.9  # of the white residual, that is taken as noise
LEAST_SHARE = 0.1  # of the best network's, below which one is left out of the blend


class HiddenRun:
    """One network's error in whole free runs. Its variables are each weight's move, in prior deviations."""

    def __init__(
        self, bank: BankFunction, network: BankNetwork, weights: Doubles, examples: Examples
    ) -> None:
        self._bank, self._network, self._start, self._examples = bank, network, weights, examples
        self._free = np.flatnonzero(network.priors)
        self._deviations = np.sqrt(network.priors[self._free])
        self.count = int(examples.taught.sum()) * examples.targets.shape[1]
        self._kept: list[Floats] = []  # the last Jacobian
        self.unmoved = np.zeros(len(self._free))

    def weights(self, moves: Doubles) -> Doubles:
        weights = self._start.copy()
        weights[self._network.weights][self._free] += self._deviations * moves
        return weights

    def residuals(self, moves: Doubles) -> Floats:
        run = self._bank.run(self._network, self.weights(moves))
        return self._examples.targets - np.vstack([predicted for _, predicted, _ in run])

    def errors(self, moves: Doubles) -> Errors:
        residuals = self.residuals(moves)
        return Errors(
            *(mean_square(residuals[rows]) for rows in (self._examples.taught, self._examples.held))
        )

    def pull_back(self, moves: Doubles) -> Doubles | None:
        if not self._kept:
            return None
        edges = np.cumsum([len(block) for block in self._kept])[:-1]
        parts = np.split(self.residuals(moves)[self._examples.taught].ravel(), edges)
        return np.asarray(
            np.sum([part @ block for part, block in zip(parts, self._kept, strict=True)], 0, np.float64)
        )

    def linearise(self, moves: Doubles) -> Iterator[tuple[Floats, Floats]]:
        self._kept = []
        for rows, predicted, slopes in self._bank.run(self._network, self.weights(moves), derive=True):
            taught = self._examples.taught[rows]
            scaled = slopes[taught].reshape(-1, slopes.shape[2])[:, self._free] * self._deviations
            self._kept += [scaled] * (self.count * len(moves) <= MOST_KEPT)
            yield scaled, (self._examples.targets[rows] - predicted)[taught].ravel()


class Showing(NamedTuple):
    """How one network does on each output."""

    squares: Doubles  # the mean of the taught rows or of the held-out ones, whichever is worse
    correlation: Doubles  # of neighbouring residuals


def refine(
    bank: BankFunction, weights: Doubles, examples: Examples, epochs: int, allowance: Allowance
) -> tuple[Doubles, bool]:
    """Returns the weights, and whether the best network had time to finish. It goes first."""
    showings = [(each, _showing(bank, each, weights, examples)) for each in bank.networks()]
    least = np.min([showing.squares for _, showing in showings], axis=0)
    showings.sort(key=lambda pair: (pair[1].squares / least).prod())
    hopeful = [pair for pair in showings if (pair[1].squares <= HOPELESS**2 * least).any()]
    finished, caution = [], UNCHECKED if examples.held is examples.taught else 1
    for network, showing in hopeful:
        run, correlation = HiddenRun(bank, network, weights, examples), showing.correlation.mean()
        # Correlated residuals count as fewer, so the prior counts for more.
        decay = caution * (1 + correlation) / (1 - correlation)
        steps = levenberg_marquardt(run, run.unmoved, NEAR, decay, run.pull_back, allowance.stopped)
        best = descend(steps, epochs, PATIENCE, allowance.share(1 if network is hopeful[-1][0] else TURN))
        weights = run.weights(best.weights)
        finished.append(best.finished)
    return blended(bank, weights, examples), finished[0]


def blended(bank: BankFunction, weights: Doubles, examples: Examples) -> Doubles:
    """Shares each output out as the kernel does, but by whole runs, which the online pass could not take.

    The floor is the white part of the best network's residuals.
    """
    networks, weights = bank.networks(), weights.copy()
    squares, correlations = np.stack([_showing(bank, each, weights, examples) for each in networks], axis=1)
    best = squares.argmin(axis=0), np.arange(squares.shape[1])
    floor = FLOOR * squares[best] * (1 - correlations[best])
    shares = ((squares[best] - floor) / (squares - floor)) ** 2
    shares[shares < LEAST_SHARE] = 0
    for network, row in zip(networks, shares / shares.sum(axis=0), strict=True):
        weights[network.shares] = row
    return weights


def _showing(bank: BankFunction, network: BankNetwork, weights: Doubles, examples: Examples) -> Showing:
    run = HiddenRun(bank, network, weights, examples)
    residuals = run.residuals(run.unmoved).astype(np.float64)
    taught, held = residuals[examples.taught], residuals[examples.held]
    squares = np.maximum(np.maximum((taught**2).mean(axis=0), (held**2).mean(axis=0)), LEAST_SQUARE)
    correlation = (taught[1:] * taught[:-1]).sum(axis=0) / np.maximum((taught**2).sum(axis=0), LEAST_SQUARE)
    return Showing(network.handicap * squares, np.clip(correlation, 0, MOST_CORRELATION))
