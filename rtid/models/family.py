"""The interface between a family of models and everything else. Only a family knows its model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from rtid.errors import InputError
from rtid.kernels import Engine, state
from rtid.kernels.config import ClockConfig, IdentifierConfig, KernelConfig
from rtid.kernels.feedforward import Feedforward
from rtid.models.linear import LinearSystem
from rtid.models.linkage import Linkage
from rtid.models.loop import LoopPlant
from rtid.models.model_file import ModelFile
from rtid.models.options import Settings
from rtid.results import (
    Caution,
    Effect,
    Equation,
    Joint,
    Mode,
    Parameter,
    Response,
    Result,
    Score,
    Verdict,
    scores,
    verdicts,
)

Doubles = NDArray[np.float64]
Units = Mapping[str, Sequence[str]]  # by role, as the model gets them; empty where nothing says
Names = Mapping[str, Sequence[str]]  # the channels of each role
Predict = Callable[[Mapping[str, Doubles]], Doubles]  # from signals by role to the frozen model's outputs


@dataclass(frozen=True)
class Findings:
    """A family's part of a result."""

    bandwidth: float | None = None
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    equations: tuple[Equation, ...] = ()
    residual: float | None = None
    warnings: tuple[Caution, ...] = ()
    effects: tuple[Effect, ...] = ()
    free_run_error: float | None = None  # of the worst output
    modes: tuple[Mode, ...] = ()
    responses: tuple[Response, ...] = ()


@dataclass(frozen=True)
class FrictionCurve:
    """The input that it takes to hold each speed of one axis."""

    names: tuple[str, str]  # of the position or velocity, and of the input
    speeds: Doubles
    friction: Doubles
    half_widths: Doubles  # of its 95% band


@dataclass(frozen=True)
class Surface:
    """One force over its own position and velocity, with any others at the middle of their range."""

    names: tuple[str, str, str]  # of the position, the velocity and the force
    positions: Doubles
    velocities: Doubles
    force: Doubles  # (velocities, positions)
    visited: Doubles  # (samples, 2): a fair sample of what it learned from


@dataclass(frozen=True)
class Description:
    """A model in words, for a reader who has never met it."""

    summary: str = ""
    equations: Sequence[str] = ()  # in the channels' names
    legend: str = ""  # for the symbols that are neither channels nor parameters
    meanings: Mapping[str, str] = field(default_factory=dict)  # of the parameters
    facts: Mapping[str, str] = field(default_factory=dict)  # such as its learner and its size, by heading


class Scratch(NamedTuple):
    """The C names by which an export lends a model its stack."""

    struct: str
    place_for_update: str
    place_for_result: str


@dataclass(frozen=True)
class ExportPlan:
    predicts: bool = True
    parameters: Mapping[str, str | None] = field(default_factory=dict)  # that it estimates, with their units
    headers: tuple[str, ...] = ()  # beyond those of its configuration
    scratch: Scratch | None = None
    runs_free: bool = False  # once it is frozen in mid-run
    features: Sequence[str] = ()  # of a function without memory, whose model starts with an rtid_regression
    passive: Mapping[int, str] = field(default_factory=dict)  # axes from 1, with what their ratios are to


class Lighter(NamedTuple):
    """A way to a model that takes less memory or time."""

    flags: str
    options: Mapping[str, Any]

    def beside(self, other: "Lighter") -> "Lighter":
        return Lighter(f"{self.flags} {other.flags}", {**self.options, **other.options})


class Regressor(Protocol):
    """An equation of motion that is linear in its parameters, for the design of test signals."""

    axes: int
    names: Sequence[str]  # of the free parameters
    directed: NDArray[np.bool_]  # (parameters, axes): whose term takes the sign of a velocity

    def evaluate(
        self, motion: Doubles, direction: Doubles, values: Doubles, period: float
    ) -> tuple[Doubles, Doubles]:
        """The terms, as (axes, time, parameters), and the inputs that the motion needs, as (time, axes).

        `motion` holds the positions, the velocities and the accelerations, each as (time, axes).
        """


class Family(ABC):
    """Checks its settings, and keeps them with every default filled in."""

    options: ClassVar[tuple[str, ...]] = ()  # its own, by keyword
    roles: ClassVar[tuple[str, ...]] = ("input", "output")  # that it can read
    derived_roles: ClassVar[tuple[str, ...]] = ()  # that may be named in vain, since it works them out
    target_role: ClassVar[str | None] = "output"  # that it predicts; None if no channel holds that
    clocked: ClassVar[bool] = True  # its rows are a time series
    bound_to_rate: ClassVar[bool] = False  # it holds only at the rate that it was trained at
    has_intervals: ClassVar[bool] = False
    has_memory: ClassVar[bool] = False  # so while it learns, it is judged by its free-run error
    predicts_samples: ClassVar[bool] = True  # or else it is scored in some other way
    remedy: ClassVar[str] = "another model"  # for a poor fit

    # __init__ sets these.
    settings: Settings
    features = 0  # of an example
    targets: int

    @abstractmethod
    def __init__(self, settings: Settings) -> None: ...

    @classmethod
    def accepts(cls) -> Collection[str]:
        """Every option that may apply, by keyword. The others are refused before __init__ sees them."""
        return cls.options

    # Channels

    @classmethod
    def axes(cls, settings: Settings) -> int | None:
        """How many channels each role has, if the model says so before any sample does."""
        return None

    @classmethod
    def passive(cls, settings: Settings) -> Sequence[int]:
        """The axes, from 1, that have no input."""
        return ()

    @classmethod
    def joints(cls, settings: Settings) -> Sequence[Joint]:
        """Each axis, if the model knows their names and kinds."""
        return ()

    @classmethod
    def choose_roles(cls, named: Collection[str], present: Callable[[str], bool]) -> list[str]:
        """The roles to read, from those that the user named and those that a source has under usual names."""
        return list(cls.roles)

    def outputs(self, names: Names) -> Sequence[str]:
        return names[str(self.target_role)]

    def kernel_channels(self, names: Names) -> Sequence[str]:
        """In the order by which its events number them."""
        return [name for group in names.values() for name in group]

    # The kernel

    @abstractmethod
    def model_config(self) -> KernelConfig: ...

    def clock_config(self) -> ClockConfig:
        return self._clock()

    def config(self) -> IdentifierConfig:
        return IdentifierConfig(self.clock_config(), self.targets, self.model_config())

    # The result and its verdict

    @abstractmethod
    def findings(self, engine: Engine, names: Names) -> Findings: ...

    def in_units(self, found: Findings, units: Units) -> Findings:
        """Restates what it found in the units that follow from the channels'."""
        return found

    def decisive(self, parameters: Mapping[str, Parameter]) -> Mapping[str, Parameter]:
        """The parameters that a run is for. The others are fitted only so that they spoil none of these."""
        return parameters

    def errors(self, engine: Engine, names: Names) -> tuple[Score, ...]:
        """Of each output: since the model was frozen, or else while it has learned."""
        return tuple(map(scores.score, self.outputs(names), engine.scores()))

    def tried_responses(self, engine: Engine, names: Names) -> tuple[Response, ...]:
        """Of the samples since the model was frozen, to set beside those that it has learned."""
        return ()

    def judge(self, result: Result) -> Result:
        """Gives its verdict to the result of a model that learns, or has been frozen in mid-run."""
        if result.errors:
            return verdicts.judged(result, self.of_scores(result, free_run=False))
        if self.has_memory:
            return verdicts.judged(result, verdicts.of_free_run(result, self.remedy))
        return verdicts.judged(result, verdicts.of_running_error(result.running_error))

    def of_scores(self, result: Result, free_run: bool) -> Verdict:
        return verdicts.of_scores(result, "on this data", self.remedy)

    def describe(self, engine: Engine, names: Names) -> Description:
        return Description()

    def surfaces(self, engine: Engine, names: Names, predict: Predict) -> list[Surface]:
        """What views can draw of the learned function."""
        return []

    def friction_curves(self, engine: Engine, names: Names) -> list[FrictionCurve]:
        return []

    def loop_plants(self, engine: Engine, names: Names) -> list[LoopPlant]:
        """Of the axes that a loop can be tuned for."""
        return []

    def linear_system(self, engine: Engine, names: Names, position: Doubles | None) -> LinearSystem | None:
        """For other tools of control design. `position` is where to linearise, if the user has said."""
        return None

    def regressor(self) -> Regressor | None:
        return None

    def linkage(self) -> Linkage | None:
        """Of a model that comes from a URDF."""
        return None

    def is_partly_known(self, parameters: Mapping[str, Parameter]) -> bool:
        """Whether it is a mechanism with a parameter that matters and is not identified."""
        return False

    def feedforward(self, engine: Engine, names: Names, copy: Callable[[], Engine]) -> Feedforward | None:
        return None

    # Freezing and validation

    def freeze(self, engine: Engine) -> None:
        engine.freeze(True)

    def for_validation(self, trained: Engine) -> Settings:
        """The settings of an identifier that is to run this model frozen."""
        return self.settings

    def transplant(self, trained: Engine, fresh: Engine, free_run: bool) -> None:
        """Freezes what `trained` has learned into `fresh`, which may read other channels."""
        learned = {
            name: each for name, each in state.dump(trained).items() if each.role != state.Role.RUNNING
        }
        state.restore(fresh, state.dump(fresh) | learned)
        fresh.freeze(True, free_run)

    def validation_warnings(self) -> tuple[Caution, ...]:
        return ()

    def changes(self, before: Result, after: Result) -> list[str]:
        """What differs between two identifications of one rig, each as a clause. It needs `has_intervals`."""
        return []

    # The model file

    def summary(self, found: Findings, copy: Callable[[], Engine]) -> Any:
        """Whatever must outlast this arithmetic, and is not among the kernel's lasting fields.

        `copy` gives an engine that may be changed.
        """
        return None

    @classmethod
    def migrated(cls, settings: Settings, content: ModelFile) -> tuple[Settings, ModelFile]:
        """For a file of another arithmetic: the settings to go on with, and the file with a summary."""
        return settings, content

    @classmethod
    def earlier_defaults(cls, arithmetic: int, settings: Settings) -> Mapping[str, Any]:
        """The defaults that were different then. A recording holds only the flags that were given."""
        return {}

    def take_in(self, engine: Engine, content: ModelFile, restarted: bool) -> str:
        """Reads a file's summary. Returns what a restart from it costs, as a sentence. Raises ValueError."""
        return ""

    # Export

    def exported(self, engine: Engine) -> tuple[IdentifierConfig, state.State]:
        """What an export runs. It may leave out whatever changes no answer and no fingerprint."""
        return self.config(), state.dump(engine)

    def bring_back(self, fresh: Engine, fields: state.State) -> None:
        """Gives a fresh kernel the state of an export."""
        state.restore(fresh, {**state.dump(fresh), **fields})

    def export_plan(self, frozen: bool, names: Names) -> ExportPlan:
        return ExportPlan()

    def estimates(self, engine: Engine) -> list[tuple[float, float]]:
        """The value and half-width of each parameter of the export plan, as the kernel gives them."""
        return []

    def lighter(self, engine: Engine) -> Iterator[list[Lighter]]:
        """Lists of ways to take less memory, each from the mildest on."""
        return iter(())

    def faster(self, engine: Engine) -> Iterator[list[Lighter]]:
        """Likewise, to a shorter update."""
        return self.lighter(engine)

    def fallback(self) -> Lighter | None:
        """A lighter form that needs no new run, since its state is a part of this one's."""
        return None

    # For subclasses

    def _clock(self, angles: Sequence[int] = (), stepped: int = 0) -> ClockConfig:
        wrapping = sum({1 << (axis - 1) for axis in angles})
        rate = (self.settings.rate or 0.0) if self.clocked else 1.0
        return ClockConfig(sum(self.settings.shape.values()), wrapping, stepped, rate)

    def _with_shape(self, settings: Settings, usual: dict[str, int]) -> Settings:
        for role in settings.shape:
            if role not in self.roles:
                raise InputError(f"{settings.model} does not read {role}.\nTry: {', '.join(usual)}")
        return replace(settings, shape=settings.shape or usual)
