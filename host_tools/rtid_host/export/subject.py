"""A saved model as the exporter sees it, and what it answers on the host."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import rtid
from rtid._core.state import RUNNING
from rtid.errors import InputError
from rtid.loading import Model
from rtid.models.physical import Physical
from rtid.validation import Validator

# A script has a row for each call: one of these, its time or count, and then the channels.
UPDATE, UPDATE_AT, SKIP, NEW_RUN = range(4)
Script = NDArray[np.float64]

_KERNELS = {rtid.MLP: "network", rtid.RLS: "least_squares", rtid.DynamicNet: "neurons"}


@dataclass(frozen=True)
class Answers:
    fingerprint: str | None  # a frozen export learns nothing, and has none
    digest: str  # of every prediction, error or estimate that it gave
    count: int = 0  # of those
    rescaled: bool = False


class Subject:
    """Leaves `model` as it is. The export starts a new run, as a device that is switched on does."""

    def __init__(self, model: Model, frozen: bool) -> None:
        self.model, self.frozen = model, frozen
        self.parameters: dict[str, str | None] = {}  # that it estimates, with their units
        self.channels: list[tuple[str, str]] = []  # the role and name of each
        self.rate: float | None = None
        if isinstance(model, rtid.Identifier):
            self._describe_identifier(model)
        else:
            self.kernel, self.config, self.title = _KERNELS[type(model)], model._config, repr(model)
            sizes = model._arguments.get("sizes") or (model._arguments["terms"], 1)
            self.inputs, self.outputs, self.width = sizes[0], sizes[-1], sizes[0] + sizes[-1]
            self.state = model._dump()
            if frozen:
                self.state = {name: field for name, field in self.state.items() if field[0] != RUNNING}
        self.physical = self.config.get("kind") == "physical"
        self.predicts = frozen or not self.physical
        if frozen:
            self.config = _without_learning(self.config)

    def _describe_identifier(self, model: rtid.Identifier) -> None:
        if not model._shaped and not isinstance(model._family, Physical):
            raise InputError(
                "This model has seen no sample, so its channels are unknown.\nTry: identify a short run first"
            )
        if model._family.clocked and self._restarted(model)._engine.rate is None:
            raise InputError("This model has no sample rate yet.\nTry: identify it with --rate HZ")
        twin = self._identifier()
        family, names, settings = twin._family, twin._names(), twin._settings
        self.kernel, self.config, self.state = "identifier", family.config(), twin._engine._dump()
        self.title = f"{settings.model} ({settings.learner})" if settings.learner else settings.model
        self.channels = [(role, name) for role, group in names.items() for name in group]
        self.width, self.outputs, self.rate = len(self.channels), self.config["outputs"], settings.rate
        self.output_names = list(family.outputs(names))
        if isinstance(family, Physical) and not self.frozen:
            self.parameters = {term.name: term.unit for term in family.free}

    @staticmethod
    def _restarted(model: rtid.Identifier) -> rtid.Identifier:
        twin = model._copy()
        twin.new_run()  # rows that were held for the rate now give it
        twin.freeze(False)
        return twin._copy()

    def _identifier(self) -> rtid.Identifier:
        assert isinstance(self.model, rtid.Identifier)
        twin = self._restarted(self.model)
        return Validator(twin).identifier if self.frozen else twin

    def answer(self, script: Script) -> Answers:
        """What the export must answer, from the kernels that run here."""
        if self.kernel == "identifier":
            return self._identify(script)
        assert not isinstance(self.model, rtid.Identifier)
        twin = type(self.model)(**self.model._arguments)
        twin._restore(self.model._dump())
        inputs, targets = script[:, 2 : 2 + self.inputs], script[:, 2 + self.inputs :]
        if self.frozen:
            predictions = twin.predict(inputs)
            predictions = predictions[~np.isnan(predictions).all(axis=1)]
            return Answers(None, _digest(predictions), len(predictions))
        errors = np.nan_to_num(twin.update_many(inputs, targets), nan=-1)
        return Answers(twin.fingerprint(), _digest(errors), len(errors))

    def _identify(self, script: Script) -> Answers:
        twin = self._identifier()
        engine, given = twin._engine, []
        if self.predicts:
            engine.capture()
        for row in np.ascontiguousarray(script):
            if row[0] == SKIP:
                engine.skip(int(row[1]))
            elif row[0] == NEW_RUN:
                engine.new_run()
            else:
                engine.update_many(row[1:2] if row[0] == UPDATE_AT else None, row[None, 2:])
            if self.predicts and len(examples := engine.take_captured()[1]):
                predictions = examples[:, 3 + self.outputs :]
                given += predictions[~np.isnan(predictions[:, 0])][-1:].tolist()
        if self.parameters:
            given = [[each["value"], each["half_width"]] for each in engine.estimates()["parameters"]]
        twin._take_events()
        rescaled = any(event.kind == "rescale" for event in twin._log.events(None))
        fingerprint = None if self.frozen else engine.fingerprint()
        return Answers(fingerprint, _digest(np.array(given)), len(given), rescaled)


def is_plain(optimizer: Mapping[str, Any]) -> bool:
    return optimizer["kind"] == 0 and not optimizer["momentum"]


def _digest(values: NDArray[Any]) -> str:
    """FNV-1a, as in rtid_state.h."""
    digest = 0x811C9DC5
    for byte in values.astype("<f4").tobytes():
        digest = (digest ^ byte) * 0x01000193 & 0xFFFFFFFF
    return f"{digest:08x}"


def _without_learning(config: Mapping[str, Any]) -> dict[str, Any]:
    """Plain descent and the distributed rule take no memory of their own."""
    lean = {
        name: _without_learning(part) if isinstance(part, dict) else part for name, part in config.items()
    }
    if "optimizer" in lean:
        lean["optimizer"] |= {"kind": 0, "momentum": 0.0}
    return lean | ({"exact": 0} if "exact" in lean else {})
