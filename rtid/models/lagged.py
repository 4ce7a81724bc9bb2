"""`narx`, from past inputs and outputs to the next output, and `map`, from columns to columns."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from rtid import checks, limits
from rtid.errors import InputError
from rtid.models.family import Names
from rtid.models.regression import Regression
from rtid.models.settings import Settings

SPIKE = 4  # samples in a row that may still be a spike


class Map(Regression):
    roles = ("input", "output")
    clocked = False

    def __init__(self, settings: Settings) -> None:
        self._choose_learner(self._measure(settings, 0), (), (15, 10))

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

    def config(self) -> dict[str, Any]:
        return {
            "clock": self._clock() | ({} if self.clocked else {"rate": 1.0}),
            "outputs": self.targets,
            "kind": "lagged",
            "model": {
                "inputs": self._inputs,
                "outputs": self.targets,
                "lags": self._lags,
                "regression": self._regression_config(SPIKE + 2 * self._lags),
            },
        }

    def outputs(self, names: Names) -> Sequence[str]:
        return names["output"]

    def feature_names(self, names: Names) -> Sequence[str]:
        return names["input"]


class Narx(Map):
    clocked = True
    bound_to_rate = True

    def __init__(self, settings: Settings) -> None:
        lags = checks.whole("lags", 3 if settings.lags is None else settings.lags, 1, limits.LAGS)
        self._choose_learner(self._measure(replace(settings, lags=lags), lags), ("lags",), (8,))

    def feature_names(self, names: Names) -> Sequence[str]:
        return [
            f"{name}[k-{lag}]" if lag else f"{name}[k]"
            for role, first in (("output", 1), ("input", 0))
            for name in names.get(role, ())
            for lag in range(first, self._lags + 1)
        ]
