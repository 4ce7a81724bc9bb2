"""What a learner supplies to the models that can use any. It knows none of them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from rtid.kernels import Engine
from rtid.kernels.config import KernelConfig
from rtid.models.offline import Examples, Solution, Views, WeightFunction
from rtid.models.options import Settings
from rtid.results import Equation


class Learner(ABC):
    """Keeps its settings with every default filled in."""

    names: ClassVar[tuple[str, ...]]
    online: ClassVar[bool] = True  # it can start without offline training

    replays = 0  # by default
    passes = 1  # over the reservoir, after a change of scale
    capacity = 256  # of the reservoir
    # By how many times the range must widen before a new scale. Least squares fits as well at any scale,
    # and relearning costs it all but the reservoir.
    growth = 3.0
    is_static = False  # its model says so if no prediction is ever fed back

    def __init__(self, settings: Settings, features: int, targets: int) -> None:
        self.settings, self.features, self.targets = settings, features, targets

    @classmethod
    def options(cls, name: str) -> tuple[str, ...]:
        """Its own, by keyword, when it goes by this name."""
        return ()

    def is_affordable(self) -> bool:
        """Whether a model may give it this many features unasked."""
        return False

    @abstractmethod
    def config(self) -> KernelConfig: ...

    def form(self) -> str:
        """What kind of function it learns, and how large."""
        return str(self.settings.learner)

    def equations(
        self, engine: Engine, inputs: Sequence[str], outputs: Sequence[str]
    ) -> tuple[Equation, ...]:
        return ()

    @abstractmethod
    def function(self) -> WeightFunction:
        """For offline training."""

    @abstractmethod
    def trained_state(self, examples: Examples, solution: Solution) -> Views:
        """The trained weights, and what else lets online learning go on from them."""
