"""`dynamic`: from inputs to outputs, with the memory inside the neurons."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from rtid import checks, limits
from rtid._core.bare import Neurons
from rtid._core.constants import DYNAMIC_KEPT, DYNAMIC_LAGS, LINEAR_PRIOR
from rtid.errors import InputError
from rtid.kernels import Engine, networks, offline, state
from rtid.kernels.config import IdentifierConfig, Packed
from rtid.models.family import Description, Findings, Lighter, Names
from rtid.models.learned import common
from rtid.models.learned.lagged import Narx
from rtid.models.learned.networks import NetworkLearner, layers, primed, priming_rows
from rtid.models.model_file import ModelFile
from rtid.models.offline import Examples, Floats, Goal, Solution, Trainable, Views, Weights
from rtid.models.options import Settings
from rtid.results import verdicts

USUAL_HIDDEN = (10, 10)


@dataclass(frozen=True)
class DynamicConfig(networks.NeuronsConfig):
    HEADER, KIND = "rtid_dynamic.h", "dynamic"


@dataclass(frozen=True)
class TriedDynamicConfig(DynamicConfig):
    KIND = "tried_dynamic"


class Age(NamedTuple):
    """At zero, the neurons' states start again from the next sample."""

    age: int = 0


class NeuronVariance(NamedTuple):
    variance: Floats


class Dynamic(Trainable):
    options = ("rule",)
    learners = tuple(networks.OPTIMIZERS)
    goal = Goal.RECURRENT_RUN
    bound_to_rate = True
    has_memory = True

    @classmethod
    def accepts(cls) -> Collection[str]:
        return *cls.options, "learner", "replays", *NetworkLearner.options("adam")

    def __init__(self, settings: Settings) -> None:
        settings = self._with_shape(settings, {"input": 1, "output": 1})
        if len(settings.shape) < 2:
            raise InputError("dynamic maps inputs to outputs.\nTry: both input and output")
        if settings.replays == 0:  # which is all that it ever does
            settings = replace(settings, replays=None)
        learner = checks.one_of("learner for dynamic", settings.learner or "ekf", self.learners)
        allowed = (*self.options, "learner", *NetworkLearner.options(learner))
        settings.refuse_all_but(f"dynamic with the learner {learner}", allowed)
        hidden = USUAL_HIDDEN if settings.hidden is None else settings.hidden
        settings = replace(settings, learner=learner, hidden=hidden, rule=settings.rule or "exact")
        if "learning_rate" in allowed and settings.learning_rate is None:
            settings = replace(settings, learning_rate=networks.LEARNING_RATES[learner])
        self.settings = settings
        self.features, self.targets = settings.shape["input"], settings.shape["output"]

    @property
    def weight_count(self) -> int:
        return networks.weight_count(self.sizes)

    def model_config(self) -> DynamicConfig:
        return TriedDynamicConfig(**vars(self._neurons(str(self.settings.rule))))

    def exported(self, engine: Engine) -> tuple[IdentifierConfig, state.State]:
        return common.exported(self.config(), DynamicConfig(**vars(self.model_config())), engine)

    def _neurons(self, rule: str) -> networks.NeuronsConfig:
        settings = self.settings
        optimizer = networks.optimizer_config(str(settings.learner), settings.learning_rate)
        return networks.neurons_config(self.sizes, optimizer, settings.seed, rule, *networks.NEURON_RATES)

    def findings(self, engine: Engine, names: Names) -> Findings:
        if not common.has_learned(engine):
            return common.nothing_learned(engine)
        error = common.free_run_error(engine)
        doubts = common.forgotten_motion(engine) if error is not None and error <= verdicts.POOR else ()
        return Findings(warnings=doubts, free_run_error=error)

    def describe(self, engine: Engine, names: Names) -> Description:
        return Description(
            f"A network of dynamic neurons, with {layers(self.settings.hidden)}. It simulates "
            f"{', '.join(names['output'])} from {', '.join(names['input'])} alone.",
            ["dx/dt = a·(w·v + b − x)", "output = tanh(x), or x in the last layer"],
            "Each neuron has a state x, and takes in the layer before it, v. It learns its weights w, "
            "its bias b and its rate a. The model holds only at this sample rate.",
            facts={"Weights": f"{self.weight_count:,}"},
        )

    def take_in(self, engine: Engine, content: ModelFile, restarted: bool) -> str:
        return common.carry_reservoir(engine, content) if restarted and common.has_learned(engine) else ""

    def lighter(self, engine: Engine) -> Iterator[list[Lighter]]:
        return common.lighter(self.settings)

    @classmethod
    def baseline(cls, settings: Settings) -> Settings:
        return Narx.baseline(replace(settings, model="narx", lags=DYNAMIC_LAGS))

    @classmethod
    def cheapest(cls, settings: Settings) -> Settings:
        return Settings(settings.model, shape=settings.shape, rate=settings.rate, learner="sgd", hidden=())

    def install(self, engine: Engine, passed: Engine, examples: Examples, solution: Solution) -> None:
        columns, taught = np.arange(len(examples.gain)), examples.features[examples.taught]
        inputs, outputs = columns[examples.inputs], columns[-self.targets :]
        # Here the constant is the baseline's last term, and in a series its first.
        linear = np.roll(solution.linear_weights.reshape(self.targets, -1), -1, axis=1)
        rows = taught[offline.factor_rows(len(taught), linear.shape[1])]
        views: Views = [
            *self._trained_neurons(examples, solution),
            *common.trained_data(examples, solution, np.append(outputs, inputs), inputs, DYNAMIC_KEPT),
            common.Baseline(linear),
            *offline.factor(np.insert(rows, rows.shape[1], 1, axis=1), len(taught), linear, LINEAR_PRIOR),
            Age(),
        ]
        common.install(engine, passed, views)

    def _trained_neurons(self, examples: Examples, solution: Solution) -> Views:
        if self.settings.learner != "ekf":
            return [Weights(solution.weights)]
        kernel = Neurons(Packed(self._neurons("exact")), self.features, self.targets, limits.MODEL_BYTES)
        driven = examples.held_inputs[: priming_rows(solution)]
        return primed(kernel, solution, driven, NeuronVariance(solution.variance.astype(np.float32)))
