"""The kernels as functions of one vector of weights, with their derivatives."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

import rtid
from rtid import limits
from rtid._core.basis import Basis
from rtid._core.state import LASTING
from rtid_host.train.examples import Doubles, Floats


class Surface(ABC):
    size: int  # of the weights

    @abstractmethod
    def fields(self, weights: Doubles) -> dict[str, Floats]:
        """The weights by their names in a model's state."""

    @abstractmethod
    def load(self, weights: Doubles) -> None: ...

    @abstractmethod
    def predict(self, features: Floats) -> Floats: ...

    @abstractmethod
    def jacobian(self, features: Floats) -> Floats:
        """(rows, outputs, weights)"""


class Network(Surface):
    def __init__(self, sizes: Sequence[int]) -> None:
        self._net = rtid.MLP(sizes, bypass=True)
        self.size = len(self._net.weights)

    def fields(self, weights: Doubles) -> dict[str, Floats]:
        return {"weights": weights.astype(np.float32)}

    def load(self, weights: Doubles) -> None:
        self._net.weights = weights

    def predict(self, features: Floats) -> Floats:
        return self._net.predict(features)

    def jacobian(self, features: Floats) -> Floats:
        return self._net._jacobian(features)


class Series(Surface):
    """A weighted sum of fixed terms. The weights are those of one output after another."""

    KIND = "series"

    def __init__(self, config: dict[str, Any]) -> None:
        self._basis = Basis(self.KIND, config, limits.MODEL_BYTES)
        self.outputs: int = config["outputs"]
        self.size = sum(len(values) for _, values in self._basis._dump(lasting_only=True).values())

    def fields(self, weights: Doubles) -> dict[str, Floats]:
        return {"weights": weights.astype(np.float32)}

    def load(self, weights: Doubles) -> None:
        fields = {name: (LASTING, values) for name, values in self.fields(weights).items()}
        self._basis._restore(fields, lasting_only=True)

    def predict(self, features: Floats) -> Floats:
        return self._basis.predict(features)

    def terms(self, features: Floats) -> Floats:
        return self._basis.terms(features)

    def jacobian(self, features: Floats) -> Floats:
        terms = self.terms(features)
        blocks = np.zeros((len(terms), self.outputs, self.outputs, terms.shape[1]), np.float32)
        for output in range(self.outputs):
            blocks[:, output, output] = terms
        return blocks.reshape(len(terms), self.outputs, -1)


class Rules(Series):
    """ANFIS. The weights are the centres, the logarithms of their sharpness, then the consequents."""

    KIND = "anfis"

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__(config)
        self._shape = config["rules"], config["inputs"]
        self.premises: int = 2 * config["rules"] * config["inputs"]

    def fields(self, weights: Doubles) -> dict[str, Floats]:
        centres, logarithms, consequents = np.split(
            weights.astype(np.float32), [self.premises // 2, self.premises]
        )
        sharpness = np.exp(np.clip(logarithms, -10, 6))
        return {"rule_centres": centres, "rule_sharpness": sharpness, "weights": consequents}

    def load(self, weights: Doubles) -> None:
        super().load(weights)
        self._loaded = self.fields(weights)

    def jacobian(self, features: Floats) -> Floats:
        return np.concatenate([self.premise_jacobian(features), super().jacobian(features)], axis=2)

    def premise_jacobian(self, features: Floats) -> Floats:
        rules, inputs = self._shape
        terms = self.terms(features).reshape(-1, rules, inputs + 1)
        parts = np.einsum("nri,ori->nor", terms, self._loaded["weights"].reshape(-1, rules, inputs + 1))
        # By the logarithm of a rule's strength: it pulls the output towards its own consequent.
        pull = parts - terms[:, None, :, 0] * parts.sum(axis=2, keepdims=True)
        offset = features[:, None] - self._loaded["rule_centres"].reshape(self._shape)
        by_centre = offset * self._loaded["rule_sharpness"].reshape(self._shape) ** 2
        slopes = np.stack([by_centre, -by_centre * offset], axis=1)
        by_premise = pull[:, :, None, :, None] * slopes[:, None]
        return np.asarray(by_premise.reshape(len(features), self.outputs, -1), np.float32)
