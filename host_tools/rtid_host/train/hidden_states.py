"""Refines the networks of a bank, from where one online pass has left them, and blends them again."""

from collections.abc import Iterator

import numpy as np

from rtid.models.offline import BankFunction, Doubles, Examples, Floats, Network
from rtid_host.train import levenberg
from rtid_host.train.descent import Allowance, descend
from rtid_host.train.objectives import Errors, mean_square

PATIENCE = 8  # epochs
HOPELESS = 3.0  # times the best network's RMS error; refining does not gain as much
MOST_CORRELATION = 0.98  # of neighbouring residuals; with more, the prior would let nothing move
LEAST_SHARE = 0.1  # of the best network's, below which one is left out of the blend


class HiddenRun:
    """One network's error in whole free runs. Its variables are each weight's move, in prior deviations."""

    def __init__(self, bank: BankFunction, network: Network, weights: Doubles, examples: Examples) -> None:
        self._bank, self._network, self._start, self._examples = bank, network, weights, examples
        self._free = np.flatnonzero(network.priors)
        self._deviations = np.sqrt(network.priors[self._free])
        self.count = int(examples.taught.sum()) * examples.targets.shape[1]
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

    def linearise(self, moves: Doubles) -> Iterator[tuple[Floats, Floats]]:
        for rows, predicted, slopes in self._bank.run(self._network, self.weights(moves), derive=True):
            taught = self._examples.taught[rows]
            scaled = slopes[taught].reshape(-1, slopes.shape[2])[:, self._free] * self._deviations
            yield scaled, (self._examples.targets[rows] - predicted)[taught].ravel()

    def decay(self) -> float:
        """Correlated residuals count as fewer, so the prior counts for more."""
        residuals = self.residuals(self.unmoved)[self._examples.taught].astype(np.float64)
        correlation = (residuals[1:] * residuals[:-1]).sum() / max(np.square(residuals).sum(), 1e-30)
        correlation = float(np.clip(np.nan_to_num(correlation), 0, MOST_CORRELATION))
        return (1 + correlation) / (1 - correlation)


def refine(
    bank: BankFunction, weights: Doubles, examples: Examples, epochs: int, allowance: Allowance
) -> tuple[Doubles, bool]:
    """Returns the weights, and whether there was time to finish. The cheapest networks go first."""
    networks = sorted(bank.networks(), key=lambda each: len(each.priors))
    errors = _errors(bank, networks, weights, examples)
    hopeful = [
        each
        for each, row in zip(networks, errors, strict=True)
        if (row <= HOPELESS**2 * errors.min(axis=0)).any()
    ]
    finished = True
    for at, network in enumerate(hopeful):
        run = HiddenRun(bank, network, weights, examples)
        steps = levenberg.levenberg_marquardt(run, run.unmoved, levenberg.NEAR, run.decay())
        share = len(network.priors) / sum(len(each.priors) for each in hopeful[at:])
        best = descend(steps, epochs, PATIENCE, allowance.share(share))
        weights, finished = run.weights(best.weights), finished and best.finished
    return blended(bank, weights, examples), finished


def blended(bank: BankFunction, weights: Doubles, examples: Examples) -> Doubles:
    """Shares each output by the networks' errors in whole runs, which the online pass could not take."""
    networks, weights = bank.networks(), weights.copy()
    errors = _errors(bank, networks, weights, examples)
    shares = (errors.min(axis=0) / errors) ** 2
    shares[shares < LEAST_SHARE] = 0
    for network, row in zip(networks, shares / shares.sum(axis=0), strict=True):
        weights[network.shares] = row
    return weights


def _errors(bank: BankFunction, networks: list[Network], weights: Doubles, examples: Examples) -> Doubles:
    """The mean squares, as (networks, outputs). The worse of the taught and the held-out rows counts."""
    found = []
    for network in networks:
        run = HiddenRun(bank, network, weights, examples)
        squares = np.square(run.residuals(run.unmoved), dtype=np.float64)
        found.append(np.maximum(squares[examples.taught].mean(axis=0), squares[examples.held].mean(axis=0)))
    return np.asarray(np.clip(np.nan_to_num(found, nan=np.inf), 1e-30, 1e30))
