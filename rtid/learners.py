"""The bare kernels, for your own features and targets. They scale nothing and keep no clock."""

import os
import warnings
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rtid import checks, limits
from rtid._core.bare import LeastSquares, Network
from rtid._core.state import LASTING, StateError, Stateful
from rtid.atomic import write_atomically
from rtid.errors import InputError
from rtid.models import model_file, networks


class _Stored(Stateful):
    _KIND: ClassVar[str]
    _arguments: dict[str, Any]
    _config: dict[str, Any]

    @property
    def weights(self) -> NDArray[np.float32]:
        """A copy, as one vector. Assign to set them."""
        return self._dump(lasting_only=True)["weights"][1]

    def save(self, path: str | os.PathLike[str]) -> None:
        write_atomically(path, model_file.encode(self._KIND, self._arguments, self))

    def _set_weights(self, weights: ArrayLike) -> None:
        values, count = np.asarray(weights, np.float32).ravel(), len(self.weights)
        if len(values) != count or not np.isfinite(values).all():
            raise InputError(f"weights takes {count} finite numbers.\nTry: a changed copy of weights")
        self._restore(self._dump(lasting_only=True) | {"weights": (LASTING, values)}, lasting_only=True)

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

    @property
    def weights(self) -> NDArray[np.float32]:
        """A copy, as one vector; assign to set them.

        Each hidden layer is an (inputs + 1, units) matrix with the biases last. Then, for each output,
        come its weights, its bypass weights and its bias.
        """
        return super().weights

    @weights.setter
    def weights(self, weights: ArrayLike) -> None:
        self._set_weights(weights)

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

    def __repr__(self) -> str:
        return f"RLS({self._arguments['terms']})"
