"""The configurations of the networks and their optimizers, from checked arguments."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

from rtid import checks, limits
from rtid._core.constants import OptimizerKind, Unit
from rtid.kernels.config import Bits, KernelConfig

UNITS = {unit.name.lower(): unit for unit in Unit}
OPTIMIZERS = {kind.name.lower(): kind for kind in OptimizerKind}
RULES = ("exact", "distributed")
LEARNING_RATES = {"sgd": 0.01, "adam": 0.001, "ekf": 0.0}

# The Kalman filter's tuning, for weights of about unit size; rtid_optimizer.h defines each.
PRIOR = 3.0  # a hidden unit's sum may lie anywhere on its bend
CAUTION = 10.0  # errors are correlated, so each says less than its size suggests
DRIFT = 1e-4  # enough to leave the first, poor linearisation
# Dynamic neurons have no replays, so each error follows from the last and says even less.
NEURON_PRIOR, NEURON_CAUTION, NEURON_DRIFT = 0.1, 200.0, 1e-5
NEURON_RATES = (1.0, 30.0)  # the slowest and fastest first rate in a model, in multiples of the outputs' own

# An export unrolls a network up to this size. A larger one would buy its speed with too much flash.
MOST_UNROLLED_UNITS, MOST_UNROLLED_LAYERS = 64, 6


@dataclass(frozen=True)
class OptimizerConfig(KernelConfig):
    STRUCT, HEADER = "rtid_optimizer_config", "rtid_optimizer.h"

    kind: int
    step: float
    decay: float
    momentum: float
    prior: float = PRIOR
    caution: float = CAUTION
    drift: float = DRIFT
    thaw: float = 0.0

    @property
    def is_plain(self) -> bool:
        """Plain descent keeps no state."""
        return self.kind == OptimizerKind.SGD and not self.momentum

    def without_learning(self) -> Self:
        return replace(self, kind=OptimizerKind.SGD, momentum=0.0)

    def macros(self, c_name: str) -> dict[str, str]:
        return {"RTID_ONLY_OPTIMIZER": str(int(self.kind)), "RTID_ONLY_PLAIN": str(int(self.is_plain))}


@dataclass(frozen=True)
class MlpShape(KernelConfig):
    STRUCT, HEADER = "rtid_mlp_shape", "rtid_mlp.h"

    layers: int
    sizes: Sequence[int]
    hidden_unit: int
    output_unit: int
    slope: float
    bypass: bool

    def macros(self, c_name: str) -> dict[str, str]:
        small = sum(self.sizes[1:-1]) <= MOST_UNROLLED_UNITS and self.layers <= MOST_UNROLLED_LAYERS
        return {"RTID_FIXED_SHAPE": c_name} if small else {}


@dataclass(frozen=True)
class NetworkConfig(KernelConfig):
    STRUCT, HEADER, KIND = "rtid_network_config", "rtid_network.h", "network"

    shape: MlpShape
    optimizer: OptimizerConfig
    seed: Bits


@dataclass(frozen=True)
class NeuronsConfig(KernelConfig):
    STRUCT, HEADER = "rtid_neurons_config", "rtid_neurons.h"

    layers: int
    sizes: Sequence[int]
    exact: bool
    slowest: float
    fastest: float
    optimizer: OptimizerConfig
    seed: Bits

    def without_learning(self) -> Self:
        return replace(super().without_learning(), exact=False)


def layer_sizes(name: str, sizes: Any) -> tuple[int, ...]:
    listed = checks.sequence(name, sizes, "[2, 15, 10, 1]")
    checks.whole(f"The number of layers in {name}", len(listed), 2, limits.LAYERS)
    return tuple(checks.whole(f"Each of {name}", size, 1, limits.UNITS) for size in listed)


def halved(sizes: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    """Ever smaller layers."""
    while max(sizes, default=0) > 2:
        yield (sizes := tuple(max(size // 2, 1) for size in sizes))


def weight_count(sizes: Sequence[int]) -> int:
    return sum((before + 1) * after for before, after in pairwise(sizes))


def _check_weights(sizes: Sequence[int], optimizer: OptimizerConfig) -> None:
    weights = weight_count(sizes)
    if optimizer.kind == OptimizerKind.EKF:
        checks.whole("The number of weights for ekf (adam takes more)", weights, 1, limits.EKF_WEIGHTS)
    checks.whole("The number of weights", weights, 1, limits.WEIGHTS)


def optimizer_config(
    optimizer: str, learning_rate: float | None = None, decay: float = 0.0, momentum: float = 0.0
) -> OptimizerConfig:
    kind = OPTIMIZERS[checks.one_of("optimizer", optimizer, OPTIMIZERS)]
    rate = LEARNING_RATES[optimizer] if learning_rate is None else learning_rate
    return OptimizerConfig(
        kind,
        checks.real("learning_rate", rate, 0, 1e6),
        checks.real("decay", decay, 0, 1e6),
        checks.real("momentum", momentum, 0, 0.9999),
    )


def network_config(
    sizes: Sequence[int],
    optimizer: OptimizerConfig,
    seed: int,
    *,
    bypass: bool,
    activation: str = "tanh",
    output: str = "linear",
    slope: float = 1.0,
) -> NetworkConfig:
    _check_weights(sizes, optimizer)
    shape = MlpShape(
        len(sizes),
        sizes,
        UNITS[checks.one_of("activation", activation, UNITS)],
        UNITS[checks.one_of("output unit", output, UNITS)],
        checks.real("slope", slope, 1e-6, 1e6),
        bool(bypass),
    )
    return NetworkConfig(shape, optimizer, checks.seed(seed))


def neurons_config(
    sizes: Sequence[int], optimizer: OptimizerConfig, seed: int, rule: str, slowest: float, fastest: float
) -> NeuronsConfig:
    _check_weights(sizes, optimizer)
    exact = checks.one_of("rule", rule, RULES) == "exact"
    optimizer = replace(optimizer, prior=NEURON_PRIOR, caution=NEURON_CAUTION, drift=NEURON_DRIFT)
    return NeuronsConfig(len(sizes), sizes, exact, slowest, fastest, optimizer, checks.seed(seed))
