"""`narx`, from past inputs and outputs to the next output, and `map`, from columns to columns."""

import dataclasses
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from rtid import limits
from rtid._core.constants import LONGEST_SPIKE
from rtid.errors import InputError
from rtid.kernels import Engine, state
from rtid.kernels.config import IdentifierConfig, KernelConfig, Packed
from rtid.models.family import Description, Findings, Names
from rtid.models.learned import common
from rtid.models.learned.regression import Regression, RegressionConfig
from rtid.models.offline import Examples, Goal, Solution
from rtid.models.options import Settings
from rtid.results import Result, Verdict, verdicts

# Without --lags, it takes the most that stay within the features and that the learner can afford.
FEWEST_LAGS = 3  # enough for a resonance and a lag
MOST_LAGS = 12  # they also span a dead time, and average out the noise of the outputs
MOST_FEATURES = 2 * MOST_LAGS + 1


@dataclass(frozen=True)
class LaggedConfig(KernelConfig):
    STRUCT, HEADER, KIND = "rtid_lagged_config", "rtid_lagged.h", "lagged"

    inputs: int
    outputs: int
    lags: int
    regression: RegressionConfig


@dataclass(frozen=True)
class TriedLaggedConfig(LaggedConfig):
    KIND = "tried_lagged"


@dataclass(frozen=True)
class GuardedLaggedConfig(LaggedConfig):
    KIND = "guarded_lagged"


class Guard(NamedTuple):
    """Unless it is zero, the weights answer until a snapshot of those that go on learning beats them."""

    trial_guard: Any = 1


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

    def describe(self, engine: Engine, names: Names) -> Description:
        equation = f"{', '.join(names['output'])} = f({', '.join(names['input'])})"
        return self._described("A static map from each row's inputs to its outputs.", [equation])


class Narx(Map):
    options = ("lags",)
    goal = Goal.LAGGED_RUN
    clocked = True
    bound_to_rate = True
    has_memory = True

    def __init__(self, settings: Settings) -> None:
        for lags in () if settings.lags else range(MOST_LAGS, FEWEST_LAGS, -1):
            with suppress(InputError):  # too large; any other fault is raised below
                self._take_lags(settings, lags)
                if self.features <= MOST_FEATURES and self._learner.is_affordable():
                    return
        self._take_lags(settings, settings.lags or FEWEST_LAGS)

    def _take_lags(self, settings: Settings, lags: int) -> None:
        self._choose_learner(self._measure(replace(settings, lags=lags), lags), (8,))

    @classmethod
    def earlier_defaults(cls, arithmetic: int, settings: Settings) -> Mapping[str, Any]:
        return {"lags": 3} if arithmetic < 3 else {}

    def model_config(self) -> LaggedConfig:
        return TriedLaggedConfig(**vars(super().model_config()))

    def exported(self, engine: Engine) -> tuple[IdentifierConfig, state.State]:
        plain = super().model_config()
        if state.read(engine, Guard).trial_guard[0]:
            return common.exported(self.config(), GuardedLaggedConfig(**vars(plain)), engine, "trial_ring")
        return common.exported(self.config(), plain, engine)

    def bring_back(self, fresh: Engine, fields: state.State) -> None:
        """A guarded export counts the stored rows, and keeps none. They come back as missing."""
        if "trial_stored" in fields and (stored := int(fields["trial_stored"].values[0])):
            most = state.most_values(
                Engine(Packed(self.config()), (fresh.channels,), limits.MODEL_BYTES), "trial_ring"
            )
            width = fresh.channels + 1
            ring = np.zeros(most if (stored + 1) * width >= most else stored * width, np.float32)
            fields = {**fields, "trial_ring": state.StateField(state.Role.RUNNING, ring)}
        super().bring_back(fresh, fields)

    def findings(self, engine: Engine, names: Names) -> Findings:
        found, error = super().findings(engine, names), common.free_run_error(engine)
        if error is None or error > verdicts.POOR:
            return dataclasses.replace(found, free_run_error=error)
        trained, lagged = state.read(engine, common.TrainingRange), self.targets * self._lags
        newest = [*range(0, lagged, self._lags), *range(lagged, self.features, self._lags + 1)]
        doubts = common.forgotten_motion(engine, (trained.high - trained.low)[newest])
        return dataclasses.replace(found, warnings=(*found.warnings, *doubts), free_run_error=error)

    def install(self, engine: Engine, passed: Engine, examples: Examples, solution: Solution) -> None:
        super().install(engine, passed, examples, solution)
        state.write(engine, Guard())

    def describe(self, engine: Engine, names: Names) -> Description:
        def span(name: str, first: int) -> str:
            ends = dict.fromkeys(f"{name}[k−{lag}]" if lag else f"{name}[k]" for lag in (first, self._lags))
            return (", …, " if self._lags > first + 1 else ", ").join(ends)

        past = [span(name, 1) for name in names["output"]] + [
            span(name, 0) for name in names.get("input", ())
        ]
        return self._described(
            "A NARX model: each output from the past. In a free run, the past outputs are its own.",
            [f"{', '.join(f'{name}[k]' for name in names['output'])} = f({', '.join(past)})"],
            "k counts samples, so the model holds only at this rate.",
        )

    def of_scores(self, result: Result, free_run: bool) -> Verdict:
        return verdicts.of_run(result, free_run, self.remedy)

    def feature_names(self, names: Names) -> Sequence[str]:
        return [
            f"{name}[k-{lag}]" if lag else f"{name}[k]"
            for role, first in (("output", 1), ("input", 0))
            for name in names.get(role, ())
            for lag in range(first, self._lags + 1)
        ]
