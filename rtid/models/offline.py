"""The interface between a family that training can improve, and the optimisers that do it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rtid._core.bare import Bare
from rtid._core.constants import FAR, NOVEL_STEP
from rtid._core.offline import run_free
from rtid.kernels import Engine, state
from rtid.models.family import Family
from rtid.models.options import Settings

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Mask = NDArray[np.bool_]
Views = Sequence[NamedTuple]  # parts of a kernel's state


class Goal(Enum):
    """The error that a model is validated on, and so trained for."""

    ROWS = auto()  # of each row on its own
    LAGGED_RUN = auto()  # of a free run, whose outputs come back as features
    RECURRENT_RUN = auto()  # of a run through the model's own states
    HIDDEN_RUN = auto()  # the same, from a state that it finds itself; training starts with an online pass


@dataclass(frozen=True)
class Examples:
    """With `lags`, there is a row for every tick: each output's lags, then each input and its lags."""

    features: Floats
    targets: Floats
    centre: Floats  # these two scale the features, then the targets
    gain: Floats
    lags: int
    starts: Mask  # of a run
    far: Mask
    usable: Mask
    taught: Mask
    held: Mask  # the same as `taught` where nothing is held out
    context: Views  # what the features depend on in the kernel's state

    @cached_property
    def spread(self) -> float:
        """The mean variance of the scaled targets: of those held out, unless they are constant."""
        held, every = (self.targets[rows].var(axis=0, dtype=np.float64) for rows in (self.held, self.usable))
        return float(held.mean() or every.mean())

    @property
    def inputs(self) -> slice:
        """The columns that hold this tick's inputs."""
        return slice(self.targets.shape[1] * self.lags, self.features.shape[1], self.lags + 1)

    @cached_property
    def held_inputs(self) -> Floats:
        """Each tick's inputs, with the last usable ones in place of any that are far."""
        inputs = self.features[:, self.inputs]
        valid = np.where((np.abs(inputs) < FAR).all(axis=1), np.arange(len(inputs)), 0)
        return inputs[np.maximum.accumulate(valid)]

    def raw(self, rows: Mask | NDArray[np.intp]) -> Floats:
        scaled = np.hstack([self.features[rows], self.targets[rows]])
        return np.asarray(scaled / self.gain + self.centre, np.float32)

    def representative(self, most: int) -> NDArray[np.intp]:
        """Rows spread evenly along the path of the features, so that a long rest counts once."""
        rows = np.flatnonzero(self.usable)
        steps = np.linalg.norm(np.diff(self.features[rows], axis=0), axis=1)
        path = np.append(0, np.cumsum(np.minimum(steps, NOVEL_STEP), dtype=np.float64))
        return rows[np.unique(np.searchsorted(path, np.linspace(0, path[-1], most)))]


class Solution(NamedTuple):
    """What training has found."""

    weights: Doubles
    variance: Doubles  # of each output's held-out error, scaled
    linear_weights: Doubles  # of the baseline
    start: state.State  # what an online pass has left, if training began with one


class Weights(NamedTuple):
    weights: NDArray[np.floating]


class WeightFunction(ABC):
    """A learner's kernel as a function of one vector of weights, with its derivatives."""

    def __init__(self, kernel: Bare) -> None:
        self._kernel = kernel
        self.size = sum(len(each.values) for each in kernel._dump(lasting_only=True).values())

    def state(self, weights: Doubles) -> NamedTuple:
        """The weights by their names in the kernel's state."""
        return Weights(weights)

    def load(self, weights: Doubles) -> None:
        state.write_lasting(self._kernel, self.state(weights))

    def predict(self, features: Floats) -> Floats:
        return self._kernel.predict(features)

    def run_free(self, features: Floats, lags: int) -> Floats:
        """Runs each piece of (pieces, steps, features) on its own outputs, which it writes there too."""
        return run_free(self._kernel, features, lags)

    @abstractmethod
    def jacobian(self, features: Floats) -> Floats:
        """(rows, outputs, weights)"""


class LinearFunction(WeightFunction):
    """A weighted sum of terms. The weights are those of one output after another."""

    @abstractmethod
    def terms(self, features: Floats) -> Floats: ...


class RuleFunction(LinearFunction):
    """Its terms depend on `premises` further weights, which come first."""

    premises: int

    @abstractmethod
    def premise_jacobian(self, features: Floats) -> Floats: ...


class BankNetwork(NamedTuple):
    """One of a bank's. The slices are of the bank's weights."""

    entry: int
    weights: slice
    shares: slice  # of each output
    priors: Floats  # each weight's variance; 0 fixes it
    handicap: float  # by which its squared error must be the least, for it to lead


class BankFunction(ABC):
    """A blend of networks with hidden states, on one set of examples. It never sees the held-out targets."""

    @abstractmethod
    def learn(self, go_on: Callable[[], object]) -> state.State:
        """One online pass, for as long as `go_on` allows. Returns what to resume from."""

    @abstractmethod
    def resume(self, start: state.State) -> Doubles:
        """Returns its weights."""

    @abstractmethod
    def networks(self) -> list[BankNetwork]: ...

    @abstractmethod
    def run(
        self, network: BankNetwork, weights: Doubles, derive: bool = False
    ) -> Iterator[tuple[slice, Floats, Floats]]:
        """Blocks of rows, with their free-run predictions and the derivatives: (rows, outputs, weights)."""

    @abstractmethod
    def predict(self, weights: Doubles) -> Floats:
        """The blend's free run."""


class Trainable(Family):
    """Any other family has one solution on its samples, which a single pass finds."""

    goal: ClassVar[Goal] = Goal.ROWS
    learners: ClassVar[tuple[str, ...]]  # online and offline
    settling: ClassVar[int] = 0  # rows of each run that only give it its state
    remedy = "rtid train --search, or another model"

    @property
    def sizes(self) -> tuple[int, ...]:
        """Of a network's layers."""
        return (self.features, *(self.settings.hidden or ()), self.targets)

    @property
    def weight_count(self) -> int:
        return self.function().size

    @classmethod
    @abstractmethod
    def baseline(cls, settings: Settings) -> Settings:
        """The linear model to beat. Its kernel also computes the examples."""

    @classmethod
    def cheapest(cls, settings: Settings) -> Settings:
        """The lightest model that reads the samples as this one does, and has the same running state."""
        return cls.baseline(settings)

    def context(self, engine: Engine) -> Views:
        """What the features depend on and only a pass finds, so that the next pass can start with it."""
        return ()

    def function(self) -> WeightFunction:
        """For the goals that are reached row by row."""
        raise NotImplementedError

    def bank_function(self, examples: Examples) -> BankFunction:
        """For Goal.HIDDEN_RUN."""
        raise NotImplementedError

    @abstractmethod
    def install(self, engine: Engine, passed: Engine, examples: Examples, solution: Solution) -> None:
        """Makes `engine` the trained model, from which learning goes on gently.

        `passed` is the cheapest model after one pass. It gives the clock, the counts and the filters.
        """
