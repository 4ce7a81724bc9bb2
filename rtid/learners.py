"""The bare kernels, for your own features and targets. They scale nothing and keep no clock."""

import os
import warnings
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rtid import checks, limits
from rtid._core.bare import LeastSquares, Network, Neurons
from rtid._core.state import LASTING, StateError, Stateful
from rtid.atomic import write_atomically
from rtid.errors import InputError
from rtid.models import model_file, networks


class _Stored(Stateful):
    _KIND: ClassVar[str]
    _arguments: dict[str, Any]
    _config: dict[str, Any]

    def save(self, path: str | os.PathLike[str]) -> None:
        write_atomically(path, model_file.encode(self._KIND, self._arguments, self))

    @property
    def weights(self) -> NDArray[np.float32]:
        """A copy, as one vector; assign to set them. docs/formats.md gives their order."""
        return self._dump(lasting_only=True)["weights"][1]

    @weights.setter
    def weights(self, weights: ArrayLike) -> None:
        values, count = np.asarray(weights, np.float32).ravel(), len(self.weights)
        if len(values) != count or not np.isfinite(values).all():
            raise InputError(f"weights takes {count} finite numbers.\nTry: a changed copy of weights")
        self._before_new_weights()
        self._restore(self._dump(lasting_only=True) | {"weights": (LASTING, values)}, lasting_only=True)

    def _before_new_weights(self) -> None:
        pass

    @classmethod
    def _from_file(cls, content: model_file.ModelFile, name: str) -> Self:
        try:
            learner = cls(**content.settings)
        except (TypeError, StateError) as error:
            raise model_file.damaged(name, str(error)) from None
        if not model_file.restore(content, learner, name):
            warnings.warn(model_file.RESTARTED, stacklevel=4)
        return learner


class MLP(Network, _Stored):
    """A feed-forward network that learns one sample at a time.

    `sizes` lists the inputs, each hidden layer and the outputs. A unit is tanh(slope·x), or
    1 / (1 + exp(−slope·x)) for "logistic", or "linear". After n updates the step is
    learning_rate / (1 + decay·n). `bypass` adds a linear path from the inputs to the outputs.
    """

    _KIND = "mlp"

    def __init__(
        self,
        sizes: Sequence[int],
        *,
        optimizer: str = "sgd",
        learning_rate: float | None = None,
        decay: float = 0.0,
        momentum: float = 0.0,
        activation: str = "tanh",
        output: str = "linear",
        slope: float = 1.0,
        bypass: bool = False,
        seed: int = 0,
    ) -> None:
        sizes = networks.layer_sizes("sizes", sizes, 2)
        steps = networks.optimizer_config(optimizer, learning_rate, decay, momentum)
        self._config = networks.network_config(
            sizes, steps, seed, bypass=bypass, activation=activation, output=output, slope=slope
        )
        self._arguments = {
            "sizes": sizes,
            "optimizer": optimizer,
            "learning_rate": steps["step"],
            "decay": steps["decay"],
            "momentum": steps["momentum"],
            "activation": activation,
            "output": output,
            "slope": float(slope),
            "bypass": bool(bypass),
            "seed": int(seed),
        }
        super().__init__(self._config, limits.MODEL_BYTES)

    def __repr__(self) -> str:
        return f"MLP({list(self._arguments['sizes'])}, optimizer={self._arguments['optimizer']!r})"


class RLS(LeastSquares, _Stored):
    """Recursive least squares: y ≈ weights · x, whatever the scale of each term.

    With `memory`, samples older than about that many fade, in those directions that new ones excite.
    """

    _KIND = "rls"

    def __init__(self, terms: int, *, memory: float | None = None) -> None:
        terms = checks.whole("terms", terms, 1, limits.SERIES_TERMS)
        memory = None if memory is None else checks.real("memory", memory, 2, 1e12)
        self._arguments = {"terms": terms, "memory": memory}
        self._config = {"terms": terms, "forgetting": 1 / memory if memory else 0.0}
        super().__init__(self._config, limits.MODEL_BYTES)

    def _before_new_weights(self) -> None:
        self.reset()  # the old samples would outvote them at once

    def __repr__(self) -> str:
        return f"RLS({self._arguments['terms']})"


class DynamicNet(Neurons, _Stored):
    """A network whose neurons each filter their sum with a learned time constant.

    Samples come in time order, `dt` seconds apart. `predict` runs a whole sequence from zero states, and
    leaves the states of the training run alone. The time constants start around 1 / `bandwidth`, which is in
    rad/s and by default a tenth of 1 / dt. `rule` is "exact" or the cheaper "distributed".
    """

    _KIND = "dynamic-net"

    def __init__(
        self,
        sizes: Sequence[int],
        dt: float,
        *,
        optimizer: str = "ekf",
        rule: str = "exact",
        learning_rate: float | None = None,
        bandwidth: float | None = None,
        seed: int = 0,
    ) -> None:
        sizes = networks.layer_sizes("sizes", sizes, 2)
        dt = checks.real("dt", dt, 1e-9, 1e9)
        bandwidth = 0.1 / dt if bandwidth is None else checks.real("bandwidth", bandwidth, 1e-4 / dt, 5 / dt)
        steps = networks.optimizer_config(optimizer, learning_rate)
        self._config = networks.neurons_config(
            sizes, steps, seed, rule, bandwidth * dt / 4, bandwidth * dt * 8
        )
        self._arguments = {
            "sizes": sizes,
            "dt": dt,
            "optimizer": optimizer,
            "rule": rule,
            "learning_rate": steps["step"],
            "bandwidth": bandwidth,
            "seed": int(seed),
        }
        super().__init__(self._config, limits.MODEL_BYTES)

    @property
    def time_constants(self) -> list[NDArray[np.float64]]:
        """Of each layer's neurons, in seconds."""
        weights, end, constants = self.weights.astype(np.float64), 0, []
        for inputs, units in pairwise(self._arguments["sizes"]):
            end += (inputs + 2) * units
            constants.append(self._arguments["dt"] / np.clip(np.exp(weights[end - units : end]), 1e-4, 5))
        return constants

    def __repr__(self) -> str:
        return f"DynamicNet({list(self._arguments['sizes'])}, dt={self._arguments['dt']:g})"
