"""What the models with an exchangeable learner share. A new learner is listed here."""

import dataclasses
from abc import abstractmethod
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from msgspec.structs import replace

from rtid import checks, limits
from rtid._core.constants import LINEAR_PRIOR
from rtid.errors import InputError
from rtid.kernels import Engine, offline, state
from rtid.kernels.config import Bits, KernelConfig
from rtid.kernels.networks import halved
from rtid.models.family import Description, ExportPlan, Findings, Lighter, Names
from rtid.models.learned import common
from rtid.models.learned.anfis import AnfisLearner
from rtid.models.learned.learner import Learner
from rtid.models.learned.networks import NetworkLearner
from rtid.models.learned.series import SeriesLearner
from rtid.models.model_file import ModelFile
from rtid.models.offline import Examples, Solution, Trainable, Views, WeightFunction
from rtid.models.options import OPTIONS, Settings
from rtid.results import Caution

LEARNERS: dict[str, type[Learner]] = {
    name: learner for learner in (NetworkLearner, SeriesLearner, AnfisLearner) for name in learner.names
}


@dataclass(frozen=True)
class RegressionConfig(KernelConfig):
    STRUCT, HEADER = "rtid_regression_config", "rtid_regression.h"

    features: int
    targets: int
    replays: int
    passes: int
    capacity: int
    patience: int
    growth: float
    seed: Bits
    learner: KernelConfig

    def without_learning(self) -> Self:
        return dataclasses.replace(super().without_learning(), passes=0)


class Relearning(NamedTuple):
    relearning: common.Array  # unless it is zero, the model from before the last change of scale answers


class Regression(Trainable):
    learners = tuple(LEARNERS)

    @classmethod
    def accepts(cls) -> Collection[str]:
        """The learner decides, so the rest are refused once that is known."""
        return OPTIONS

    def _choose_learner(self, settings: Settings, usual_hidden: tuple[int, ...]) -> None:
        """Sets `settings`, once `features` and `targets` are known."""
        name = settings.learner or "ekf"
        offline_only = name == "lm" or (name in LEARNERS and not LEARNERS[name].online)
        if offline_only and not any(OPTIONS[each].about.offline for each in settings.given()):
            raise InputError(f"{name} learns offline only.\nTry: rtid train, or --learner ekf")
        kind = LEARNERS[checks.one_of("learner", name, LEARNERS)]
        allowed = (*self.options, "learner", "replays", *kind.options(name))
        settings.refuse_all_but(f"{settings.model} with the learner {name}", allowed)
        checks.whole("The number of features", self.features, 1, limits.UNITS)
        if "hidden" in allowed and settings.hidden is None:
            settings = replace(settings, hidden=usual_hidden)
        self._learner = learner = kind(replace(settings, learner=name), self.features, self.targets)
        learner.is_static = not self.has_memory
        replays = learner.replays if settings.replays is None else settings.replays
        self.settings = replace(learner.settings, replays=replays)

    def _regression_config(self, patience: int) -> RegressionConfig:
        learner = self._learner
        return RegressionConfig(
            features=self.features,
            targets=self.targets,
            replays=self.settings.replays or 0,
            passes=learner.passes,
            capacity=learner.capacity,
            patience=patience,
            growth=learner.growth,
            seed=checks.seed(self.settings.seed),
            learner=learner.config(),
        )

    @abstractmethod
    def feature_names(self, names: Names) -> Sequence[str]: ...

    def findings(self, engine: Engine, names: Names) -> Findings:
        if not common.has_learned(engine):
            return common.nothing_learned(engine)
        equations = self._learner.equations(engine, self.feature_names(names), self.outputs(names))
        if engine.frozen or not state.read(engine, Relearning).relearning[0]:
            return Findings(equations=equations)
        message = (
            "The range has just grown, and the model from before that still answers while a new one learns. "
            "Try: a few hundred samples more, or rtid train"
        )
        return Findings(equations=equations, warnings=(Caution("relearning", message),))

    def _described(self, summary: str, equations: Sequence[str], legend: str = "") -> Description:
        """The equations call the learned function f."""
        legend = f"f is {self._learner.form()}. {legend}".strip()
        return Description(summary, equations, legend, facts={"Weights": f"{self.weight_count:,}"})

    def take_in(self, engine: Engine, content: ModelFile, restarted: bool) -> str:
        return common.carry_reservoir(engine, content) if restarted and common.has_learned(engine) else ""

    def lighter(self, engine: Engine) -> Iterator[list[Lighter]]:
        return common.lighter(self.settings)

    def faster(self, engine: Engine) -> Iterator[list[Lighter]]:
        replays = self.settings.replays or 0
        yield [Lighter(f"--replays {count}", {"replays": count}) for (count,) in halved((replays,))]
        yield from self.lighter(engine)

    def export_plan(self, frozen: bool, names: Names) -> ExportPlan:
        return ExportPlan(features=() if self.has_memory else self.feature_names(names))

    @classmethod
    def baseline(cls, settings: Settings) -> Settings:
        own = settings.without(OPTIONS.keys() - {"rate", "seed", *cls.options})
        return replace(own, learner="polynomial", degree=1)

    def function(self) -> WeightFunction:
        return self._learner.function()

    def install(self, engine: Engine, passed: Engine, examples: Examples, solution: Solution) -> None:
        columns, taught = np.arange(len(examples.gain)), examples.features[examples.taught]
        rows = taught[offline.factor_rows(len(taught), self.features + 1)]
        views: Views = [
            *self._learner.trained_state(examples, solution),
            *common.trained_data(
                examples, solution, columns, columns[: self.features], self._learner.capacity
            ),
            common.Baseline(solution.linear_weights),
            *offline.factor(
                np.insert(rows, 0, 1, axis=1), len(taught), solution.linear_weights, LINEAR_PRIOR
            ),
        ]
        common.install(engine, passed, views)
