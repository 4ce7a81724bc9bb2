"""The arithmetic that offline training takes from the kernels, so that it exists once."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rtid import limits
from rtid._core.bare import Neurons
from rtid._core.constants import CONSTANT_GAIN, DYNAMIC_RESTING, FAR, LONGEST_SPIKE
from rtid._core.offline import Descent, Factor, fit_scaling, scale
from rtid.kernels import state
from rtid.kernels.config import Packed
from rtid.kernels.networks import optimizer_config

__all__ = ["CONSTANT_GAIN", "DYNAMIC_RESTING", "FAR", "LONGEST_SPIKE", "fit_scaling", "scale"]

Floats = NDArray[np.float32]

FACTOR_WORK = 1e10  # at most, in rows times terms squared: a second or two
MOST_FACTOR_ROWS = 200_000  # beyond so many, float32 adds a row inexactly
ROWS_PER_TERM = 4  # at least, or the factor would leave some directions free


def adam(weights: int, step: float) -> Descent:
    return Descent(Packed(optimizer_config("adam", step)), weights, limits.MODEL_BYTES)


def sensitivities(net: Neurons, inputs: Floats, steady: Floats) -> tuple[Floats, Floats]:
    """Runs from the steady state of one input. Returns the outputs, and their derivatives by the weights."""
    return net._jacobian(inputs, steady)


class NeuronStates(NamedTuple):
    states: Floats


def run_neurons(net: Neurons, inputs: Floats, steady: Floats, first: Floats) -> Floats:
    """Runs as the model `dynamic` does: from the steady state of one input, and from the `first` outputs."""
    net._jacobian(inputs[:0], steady)
    hidden = state.read(net, NeuronStates).states[: -len(first)]
    state.write(net, NeuronStates(np.append(hidden, first)))
    return net._run_on(inputs)


class FactorState(NamedTuple):
    information: NDArray[Any]
    factor: NDArray[Any]


class Begun(NamedTuple):
    """The factor already agrees with the weights."""

    begun: int = 1


def factor_rows(count: int, terms: int) -> slice:
    """Which of `count` rows stand for them all in `factor`."""
    wanted = max(min(FACTOR_WORK / terms**2, MOST_FACTOR_ROWS), ROWS_PER_TERM * terms)
    return slice(None, None, int(np.ceil(count / wanted)))


def factor(terms: Floats, count: int, weights: NDArray[Any], prior: float) -> list[NamedTuple]:
    """The state of recursive least squares, had it reached these weights on `count` rows like `terms`."""
    size = terms.shape[1]
    by_output = np.reshape(weights, (-1, size)).T
    kernel = Factor(size, by_output.shape[1], limits.MODEL_BYTES)
    for rows, weight in ((np.eye(size), prior), (terms, count / len(terms))):
        kernel.add(np.hstack([rows, rows @ by_output], dtype=np.float32), weight)
    return [Begun(), state.read(kernel, FactorState)]
