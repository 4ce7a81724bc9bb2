"""What training minimises. This file has the error of single rows; free_run.py has that of free runs."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from rtid.models.offline import Doubles, Examples, Floats, WeightFunction

CHUNK = 1 << 22  # numbers of a Jacobian that are held at a time


class Errors(NamedTuple):
    """Mean squares in scaled units."""

    taught: float
    held: float


class Objective(Protocol):
    count: int  # of the residuals that teach

    def errors(self, weights: Doubles) -> Errors: ...

    def linearise(self, weights: Doubles) -> Iterator[tuple[Floats, Floats]]:
        """Blocks of the predictions' derivatives, each with its targets less its predictions."""


def mean_square(residuals: Floats) -> float:
    mean = float(np.square(residuals, dtype=np.float64).mean())
    return mean if np.isfinite(mean) else np.inf


def chunks(rows: int, width: int) -> Iterator[slice]:
    step = max(CHUNK // width, 1)
    return (slice(start, start + step) for start in range(0, rows, step))


class OneStep:
    def __init__(self, function: WeightFunction, examples: Examples) -> None:
        self._function = function
        self.features, self.targets = examples.features[examples.taught], examples.targets[examples.taught]
        self._held = examples.features[examples.held], examples.targets[examples.held]
        self.count = self.targets.size

    def held_residuals(self, weights: Doubles) -> Floats:
        self._function.load(weights)
        return self._held[1] - self._function.predict(self._held[0])

    def errors(self, weights: Doubles) -> Errors:
        held = mean_square(self.held_residuals(weights))
        return Errors(mean_square(self.targets - self._function.predict(self.features)), held)

    def linearise(self, weights: Doubles) -> Iterator[tuple[Floats, Floats]]:
        self._function.load(weights)
        for rows in chunks(len(self.targets), len(weights) * self.targets.shape[1]):
            features = self.features[rows]
            residuals = self.targets[rows] - self._function.predict(features)
            yield self._function.jacobian(features).reshape(-1, len(weights)), residuals.ravel()
