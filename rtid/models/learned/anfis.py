"""The learner that is a fuzzy rule base, ANFIS. Only offline training places its rules."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rtid import checks, limits
from rtid._core.constants import ANFIS_PRIOR
from rtid.kernels.config import Bits, KernelConfig
from rtid.models.learned.learner import Learner
from rtid.models.learned.series import SumOfTerms
from rtid.models.offline import Doubles, Examples, Floats, RuleFunction, Solution, Views

LOG_SHARPNESS = (-10, 6)  # from a rule that is flat over any data, to one that is a point


@dataclass(frozen=True)
class AnfisConfig(KernelConfig):
    STRUCT, HEADER, KIND = "rtid_anfis_config", "rtid_anfis.h", "anfis"

    inputs: int
    outputs: int
    rules: int
    seed: Bits


class RuleWeights(NamedTuple):
    rule_centres: Floats
    rule_sharpness: Floats
    weights: Floats  # of the consequents


class AnfisLearner(Learner):
    names = ("anfis",)
    online = False

    @classmethod
    def options(cls, name: str) -> tuple[str, ...]:
        return ("rules",)

    def form(self) -> str:
        return f"a blend of {self.settings.rules} linear models, each weighted by a Gaussian rule (ANFIS)"

    def config(self) -> AnfisConfig:
        most = max(limits.SERIES_TERMS // (self.features + 1), 1)
        rules = checks.whole(f"The number of rules on {self.features} inputs", self.settings.rules, 1, most)
        return AnfisConfig(self.features, self.targets, rules, checks.seed(self.settings.seed))

    def function(self) -> "Rules":
        return Rules(self.config())

    def trained_state(self, examples: Examples, solution: Solution) -> Views:
        return self.function().trained_state(examples, solution.weights, ANFIS_PRIOR)


class Rules(SumOfTerms, RuleFunction):
    """The weights are the centres, the logarithms of their sharpness, then the consequents."""

    def __init__(self, config: AnfisConfig) -> None:
        super().__init__(config, config.inputs, config.outputs)
        self._shape = config.rules, config.inputs
        self.premises = 2 * config.rules * config.inputs

    def state(self, weights: Doubles) -> RuleWeights:
        centres, logarithms, consequents = np.split(
            weights.astype(np.float32), [self.premises // 2, self.premises]
        )
        return RuleWeights(centres, np.exp(np.clip(logarithms, *LOG_SHARPNESS)), consequents)

    def load(self, weights: Doubles) -> None:
        super().load(weights)
        self._loaded = self.state(weights)

    def jacobian(self, features: Floats) -> Floats:
        return np.concatenate([self.premise_jacobian(features), super().jacobian(features)], axis=2)

    def premise_jacobian(self, features: Floats) -> Floats:
        rules, inputs = self._shape
        terms = self.terms(features).reshape(-1, rules, inputs + 1)
        parts = np.einsum("nri,ori->nor", terms, self._loaded.weights.reshape(-1, rules, inputs + 1))
        # By the logarithm of a rule's strength: it pulls the output towards its own consequent.
        pull = parts - terms[:, None, :, 0] * parts.sum(axis=2, keepdims=True)
        offset = features[:, None] - self._loaded.rule_centres.reshape(self._shape)
        by_centre = offset * self._loaded.rule_sharpness.reshape(self._shape) ** 2
        slopes = np.stack([by_centre, -by_centre * offset], axis=1)
        by_premise = pull[:, :, None, :, None] * slopes[:, None]
        return np.asarray(by_premise.reshape(len(features), self.outputs, -1), np.float32)
