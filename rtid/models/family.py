"""What a kind of model supplies to the identifier."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import msgspec

from rtid._core.engine import Engine
from rtid._core.state import RUNNING
from rtid.errors import InputError
from rtid.models.settings import Settings
from rtid.results import Caution, Equation, Parameter

Names = Mapping[str, Sequence[str]]  # the channels of each role


@dataclass(frozen=True)
class Findings:
    bandwidth: float | None = None
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    equations: tuple[Equation, ...] = ()
    residual: float | None = None
    warnings: tuple[Caution, ...] = ()


def nothing_learned(engine: Engine) -> Findings:
    message = (
        "Too few samples have shown any motion to learn from. Try: check the channels, then move the rig"
    )
    return Findings(warnings=(Caution("no-motion", message),) if engine.counts()["samples"] else ())


class Family(ABC):
    """Checks its settings, and keeps them with every default filled in."""

    roles: ClassVar[tuple[str, ...]]  # that it can read
    clocked: ClassVar[bool] = True  # its rows are a time series
    bound_to_rate: ClassVar[bool] = False  # it holds only at the rate that it was trained at

    settings: Settings
    features = 0  # of an example

    @abstractmethod
    def __init__(self, settings: Settings) -> None: ...

    @abstractmethod
    def config(self) -> dict[str, Any]:
        """The fields of an rtid_identifier_config."""

    @abstractmethod
    def findings(self, engine: Engine, names: Names) -> Findings: ...

    @abstractmethod
    def outputs(self, names: Names) -> Sequence[str]: ...

    def for_validation(self, trained: Engine) -> Settings:
        """The settings of an identifier that is to run this model frozen."""
        return self.settings

    def transplant(self, trained: Engine, fresh: Engine, free_run: bool) -> None:
        """Freezes what `trained` has learned into `fresh`, which may read other channels."""
        learned = {name: entry for name, entry in trained._dump().items() if entry[0] != RUNNING}
        fresh._restore(fresh._dump() | learned)
        fresh.freeze(True, free_run)

    def restart_from(self, engine: Engine, parameters: Mapping[str, Parameter]) -> None:  # noqa: B027
        """Takes in whatever lasts of a model and is not among its kernel's lasting fields."""

    def _clock(self, angles: Sequence[int] = (), stepped: int = 0) -> dict[str, Any]:
        return {
            "channels": sum(self.settings.shape.values()),
            "angles": sum({1 << (axis - 1) for axis in angles}),
            "stepped": stepped,
            "rate": self.settings.rate or 0.0,
        }

    def _with_shape(self, settings: Settings, usual: dict[str, int]) -> Settings:
        for role in settings.shape:
            if role not in self.roles:
                raise InputError(f"{settings.model} does not read {role}.\nTry: {', '.join(usual)}")
        return msgspec.structs.replace(settings, shape=settings.shape or usual)
