"""Checks a network's shape and optimizer, and writes them as the kernel's configuration."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from rtid import checks, limits

# Both in the order of the C enums.
UNITS = ("tanh", "logistic", "linear")
OPTIMIZERS = ("sgd", "adam", "ekf")

RULES = ("exact", "distributed")
LEARNING_RATES = {"sgd": 0.01, "adam": 0.001, "ekf": 0.0}
SCALED_LEARNING_RATES = {"sgd": 0.05, "adam": 0.002}  # for data that is known to be scaled to ±1


def layer_sizes(name: str, sizes: Any, fewest: int) -> tuple[int, ...]:
    listed = checks.sequence(name, sizes, "[2, 15, 10, 1]")
    checks.whole(f"The number of layers in {name}", len(listed), fewest, limits.LAYERS - 2 + fewest)
    return tuple(checks.whole(f"Each of {name}", size, 1, limits.UNITS) for size in listed)


def check_weights(sizes: Sequence[int], optimizer: str) -> None:
    weights = sum((before + 1) * after for before, after in pairwise(sizes))
    if optimizer == "ekf":
        checks.whole("The number of weights for ekf (adam takes more)", weights, 1, limits.EKF_WEIGHTS)
    checks.whole("The number of weights", weights, 1, limits.WEIGHTS)


def optimizer_config(
    optimizer: str, learning_rate: float | None, decay: float = 0.0, momentum: float = 0.0
) -> dict[str, Any]:
    checks.one_of("optimizer", optimizer, OPTIMIZERS)
    rate = LEARNING_RATES[optimizer] if learning_rate is None else learning_rate
    return {
        "kind": OPTIMIZERS.index(optimizer),
        "step": checks.real("learning_rate", rate, 0, 1e6),
        "decay": checks.real("decay", decay, 0, 1e6),
        "momentum": checks.real("momentum", momentum, 0, 0.9999),
        "prior": 3.0,
        "caution": 10.0,
        "drift": 1e-4,
    }


def network_config(
    sizes: Sequence[int],
    optimizer: dict[str, Any],
    seed: int,
    *,
    bypass: bool,
    activation: str = "tanh",
    output: str = "linear",
    slope: float = 1.0,
) -> dict[str, Any]:
    check_weights(sizes, OPTIMIZERS[optimizer["kind"]])
    return {
        "shape": {
            "layers": len(sizes),
            "sizes": list(sizes),
            "hidden_unit": UNITS.index(checks.one_of("activation", activation, UNITS)),
            "output_unit": UNITS.index(checks.one_of("output unit", output, UNITS)),
            "slope": checks.real("slope", slope, 1e-6, 1e6),
            "bypass": int(bool(bypass)),
        },
        "optimizer": optimizer,
        "seed": checks.whole("seed", seed, 0, 2**32 - 1),
    }


def neurons_config(
    sizes: Sequence[int], optimizer: dict[str, Any], seed: int, rule: str, slowest: float, fastest: float
) -> dict[str, Any]:
    check_weights(sizes, OPTIMIZERS[optimizer["kind"]])
    return {
        "layers": len(sizes),
        "sizes": list(sizes),
        "exact": int(checks.one_of("rule", rule, RULES) == "exact"),
        "slowest": slowest,
        "fastest": fastest,
        # Without replays, one error follows from the last, and says far less than its size suggests.
        "optimizer": optimizer | {"prior": 0.1, "caution": 200.0, "drift": 1e-5},
        "seed": checks.whole("seed", seed, 0, 2**32 - 1),
    }
