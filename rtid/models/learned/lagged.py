"""`narx`, from past inputs and outputs to the next output, and `map`, from columns to columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from rtid._core.constants import LONGEST_SPIKE
from rtid.errors import InputError
from rtid.kernels.config import KernelConfig
from rtid.models.family import Names
from rtid.models.learned.regression import Regression, RegressionConfig
from rtid.models.offline import Goal
from rtid.models.options import Settings
from rtid.results import Result, Verdict, verdicts

USUAL_LAGS = 3  # enough for a resonance and a lag


@dataclass(frozen=True)
class LaggedConfig(KernelConfig):
    STRUCT, HEADER, KIND = "rtid_lagged_config", "rtid_lagged.h", "lagged"

    inputs: int
    outputs: int
    lags: int
    regression: RegressionConfig


class Map(Regression):
    clocked = False

    def __init__(self, settings: Settings) -> None:
        self._choose_learner(self._measure(settings, 0), (15, 10))

    def _measure(self, settings: Settings, lags: int) -> Settings:
        settings = self._with_shape(settings, {"input": 1, "output": 1})
        if "output" not in settings.shape or not (lags or "input" in settings.shape):
            raise InputError(f"{settings.model} maps inputs to outputs.\nTry: both input and output")
        self._lags, self._inputs, self.targets = (
            lags,
            settings.shape.get("input", 0),
            settings.shape["output"],
        )
        self.features = self.targets * lags + self._inputs * (lags + 1)
        return settings

    def model_config(self) -> LaggedConfig:
        # A spike stays among the features for as long as the lags of its input and of its output.
        regression = self._regression_config(LONGEST_SPIKE + 2 * self._lags)
        return LaggedConfig(self._inputs, self.targets, self._lags, regression)

    def feature_names(self, names: Names) -> Sequence[str]:
        return names["input"]


class Narx(Map):
    options = ("lags",)
    goal = Goal.LAGGED_RUN
    clocked = True
    bound_to_rate = True
    has_memory = True

    def __init__(self, settings: Settings) -> None:
        lags = settings.lags or USUAL_LAGS
        self._choose_learner(self._measure(replace(settings, lags=lags), lags), (8,))

    @classmethod
    def earlier_defaults(cls, arithmetic: int) -> Mapping[str, Any]:
        return {"lags": 3} if arithmetic < 3 else {}

    def of_scores(self, result: Result, free_run: bool) -> Verdict:
        if free_run:
            return verdicts.of_scores(result, "in a free run", self.remedy)
        found = verdicts.of_scores(result, "one step ahead", self.remedy)
        return verdicts.worst(found, verdicts.ONE_STEP_ONLY)

    def feature_names(self, names: Names) -> Sequence[str]:
        return [
            f"{name}[k-{lag}]" if lag else f"{name}[k]"
            for role, first in (("output", 1), ("input", 0))
            for name in names.get(role, ())
            for lag in range(first, self._lags + 1)
        ]
