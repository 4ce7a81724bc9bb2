"""The learner that is a feed-forward network with a linear bypass."""

import dataclasses
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from rtid import limits
from rtid._core.bare import Bare, Network
from rtid._core.constants import MOST_KEPT, THAW_UPDATES
from rtid.kernels import networks, state
from rtid.kernels.config import Packed
from rtid.models.learned.learner import Learner
from rtid.models.offline import Examples, Floats, Solution, Views, WeightFunction, Weights
from rtid.models.options import Settings

LEARNING_RATES = {"sgd": 0.05, "adam": 0.002}  # for data that is known to be scaled to ±1
REPLAYS = {"ekf": 4, "sgd": 16, "adam": 16}  # a gradient step learns less from a sample than the filter does
MOST_PASSES = 17  # keeps relearning short, however many the replays
AFFORDABLE_WEIGHTS = 600  # the filter's cost grows with their square
# Few units must each find their place, so the filter leaves them free at first (rtid_optimizer.h).
# With lags, that would follow the noise and spoil the free run.
THAW, FEW_WEIGHTS = 10.0, 128
THAWING_PRIOR = 1.5  # the thaw keeps refilling it, so a wider one would let the units wander
GROWTH = 1.5  # tanh units extrapolate poorly, so the scale follows the data closely

# Zero-innovation updates initialise the Kalman filter's covariance after offline training.
PRIMING_ROWS, PRIMING_BLOCK = 4096, 64
PRIMING_WORK = 2e9  # at most, in rows times weights squared


class Covariance(NamedTuple):
    covariance: Floats
    downdate: Floats


class Updates(NamedTuple):
    updates: int


class ErrorVariance(NamedTuple):
    error_variance: Floats


class NetworkLearner(Learner):
    names = ("ekf", "sgd", "adam")
    growth = GROWTH

    def __init__(self, settings: Settings, features: int, targets: int) -> None:
        name = str(settings.learner)
        if settings.learning_rate is None:
            settings = replace(settings, learning_rate=LEARNING_RATES.get(name))
        super().__init__(settings, features, targets)
        self.replays = REPLAYS[name]
        self.passes = min(1 + (self.replays if settings.replays is None else settings.replays), MOST_PASSES)
        if name == "ekf":  # a surface of more dimensions takes more points to hold
            self.capacity = min(self.capacity * features, MOST_KEPT)

    @classmethod
    def options(cls, name: str) -> tuple[str, ...]:
        return ("hidden",) if name == "ekf" else ("hidden", "learning_rate")

    def is_affordable(self) -> bool:
        """The gradient methods are for small boards, which the reservoir of more features would overfill."""
        sizes = (self.features, *(self.settings.hidden or ()), self.targets)
        return self.settings.learner == "ekf" and networks.weight_count(sizes) <= AFFORDABLE_WEIGHTS

    def form(self) -> str:
        return f"a network with {layers(self.settings.hidden)}, and a linear bypass"

    def config(self, is_trained: bool = False) -> networks.NetworkConfig:
        settings = self.settings
        optimizer = networks.optimizer_config(str(settings.learner), settings.learning_rate)
        sizes = (self.features, *(settings.hidden or ()), self.targets)
        if self.is_static and not is_trained and networks.weight_count(sizes) <= FEW_WEIGHTS:
            optimizer = dataclasses.replace(optimizer, thaw=THAW, prior=THAWING_PRIOR)
        return networks.network_config(sizes, optimizer, settings.seed, bypass=True)

    def function(self) -> WeightFunction:
        return _NetworkFunction(self._kernel(self.config().without_learning()))

    def trained_state(self, examples: Examples, solution: Solution) -> Views:
        if self.settings.learner != "ekf":
            return [Weights(solution.weights)]
        count = min(int(examples.taught.sum()), priming_rows(solution))
        rows = np.random.default_rng(0).choice(examples.representative(count), count)
        noise = ErrorVariance(solution.variance.astype(np.float32))
        return [
            *primed(self._kernel(self.config(is_trained=True)), solution, examples.features[rows], noise),
            Updates(THAW_UPDATES),
        ]

    def _kernel(self, config: networks.NetworkConfig) -> Network:
        return Network(Packed(config), self.features, self.targets, limits.MODEL_BYTES)


class _NetworkFunction(WeightFunction):
    _kernel: Network

    def jacobian(self, features: Floats) -> Floats:
        return self._kernel._jacobian(features)


def layers(hidden: tuple[int, ...] | None) -> str:
    if not hidden:
        return "no hidden layer"
    kind = "hidden layers" if hidden[1:] else "a hidden layer"
    return f"{kind} of {' and '.join(map(str, hidden))} tanh units"


def priming_rows(solution: Solution) -> int:
    return int(np.clip(PRIMING_WORK / len(solution.weights) ** 2, PRIMING_BLOCK, PRIMING_ROWS))


def primed(kernel: Bare, solution: Solution, inputs: Floats, noise: NamedTuple) -> Views:
    """Zero-innovation updates: the filter keeps its weights, and learns how well these rows fix them."""
    weights = Weights(solution.weights)
    state.write(kernel, weights)
    own = kernel.predict(inputs)
    for start in range(0, len(inputs), PRIMING_BLOCK):
        state.write(kernel, noise)
        kernel.update_many(inputs[start : start + PRIMING_BLOCK], own[start : start + PRIMING_BLOCK])
    return [weights, state.read(kernel, Covariance)]
