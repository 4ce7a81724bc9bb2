"""A saved model as the exporter sees it, and what it answers on the host."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rtid.errors import InputError
from rtid.kernels import state
from rtid.kernels.config import KernelConfig
from rtid.kernels.feedforward import Feedforward
from rtid.kernels.memory_map import INBOX_ROWS
from rtid.learners import blueprint_of
from rtid.loading import BareLearner
from rtid.models.family import ExportPlan
from rtid.online import OnlineModel
from rtid.results import Joint
from rtid.samples import ROLES
from rtid.validation import Validator

# A script has a row for each call: one of these, its time or count, and then the channels.
UPDATE, UPDATE_F32, UPDATE_AT, SKIP, NEW_RUN = range(5)
Script = NDArray[np.float64]


class _LastRow(NamedTuple):
    last_row: NDArray[np.float64]


@dataclass(frozen=True)
class Answers:
    fingerprint: str | None  # a frozen export learns nothing, and has none
    digest: str  # of every prediction, error or estimate that it gave
    count: int = 0  # of those


def _per_time(role: str, unit: str) -> str:
    return unit and unit + {"velocity": "/s", "acceleration": "/s²"}.get(role, "")


class Subject:
    """Leaves `model` as it is. The export starts a new run, as a device that is switched on does."""

    def __init__(self, model: OnlineModel | BareLearner, frozen: bool) -> None:
        self.model, self.frozen = model, frozen
        self.config: KernelConfig
        self.state: state.State
        self.plan = ExportPlan()
        self.channels: list[tuple[str, str]] = []  # the role and name of each
        self.units: list[str] = []  # of each, where it is known
        self.converted = False  # by a scale or a unit, on their way to the model
        self.rate: float | None = None
        self.feedforward: Feedforward | None = None
        self.joints: Sequence[Joint] = ()
        if isinstance(model, OnlineModel):
            self._describe_identifier(model)
        else:
            bare = blueprint_of(model)
            self.kernel, self.config, self.title = bare.kernel, bare.config, repr(model)
            self.inputs, self.outputs, self.width = bare.inputs, bare.outputs, bare.inputs + bare.outputs
            self.state, self.last_row = state.dump(model), [0.0] * self.width
            if frozen:
                self.state = {
                    name: each for name, each in self.state.items() if each.role != state.Role.RUNNING
                }
        self.parameters, self.predicts = self.plan.parameters, self.plan.predicts
        if frozen:
            self.config = self.config.without_learning()

    def _describe_identifier(self, model: OnlineModel) -> None:
        if not (model.has_shape or model.family.axes(model.settings)):
            raise InputError(
                "This model has seen no sample, so its channels are unknown.\nTry: identify a short run first"
            )
        if model.family.clocked and self._restarted(model).engine.rate is None:
            raise InputError("This model has no sample rate yet.\nTry: identify it with --rate HZ")
        twin = self.identifier()
        family, settings = twin.family, twin.settings
        self.kernel = "identifier"
        self.config, self.state = family.exported(twin.engine)
        self.title = f"{settings.model} ({settings.learner})" if settings.learner else settings.model
        self.title += " --plain" * settings.plain
        self.channels = [(role, name) for role, group in twin.names().items() for name in group]
        self.converted = bool(model.channels.get("scales") or model.channels.get("units"))
        self.width, self.outputs, self.rate = len(self.channels), family.targets, settings.rate
        self.output_names, self.plan = list(twin.outputs()), family.export_plan(self.frozen, twin.names())
        self.feedforward = model.feedforward_model()
        self.units = [_per_time(role, unit) for role, group in model.units().items() for unit in group]
        self.joints = family.joints(settings)
        restated = model.result().parameters
        self.plan = replace(
            self.plan,
            parameters={
                name: restated[name].unit if name in restated else None for name in self.plan.parameters
            },
        )
        self.last_row = state.read(twin.engine, _LastRow).last_row.tolist()

    @staticmethod
    def _restarted(model: OnlineModel) -> OnlineModel:
        twin = model.copy()
        twin.new_run()  # rows that were held for the rate now give it
        twin.freeze(False)
        return twin.copy()

    def identifier(self) -> OnlineModel:
        """As the export starts."""
        assert isinstance(self.model, OnlineModel)
        twin = self._restarted(self.model)
        return Validator(twin).frozen if self.frozen else twin

    def answer(self, script: Script, backlog: int = INBOX_ROWS) -> Answers:
        """What the export must answer, from the kernels that run here, if so many rows can wait in it."""
        if self.kernel == "identifier":
            return self._identify(script, backlog)
        assert not isinstance(self.model, OnlineModel)
        twin = copy.copy(self.model)
        inputs, targets = script[:, 2 : 2 + self.inputs], script[:, 2 + self.inputs :]
        if self.frozen:
            predictions = twin.predict(inputs)
            predictions = predictions[~np.isnan(predictions).all(axis=1)]
            return Answers(None, digest(predictions), len(predictions))
        errors = np.nan_to_num(twin.update_many(inputs, targets), nan=-1)
        return Answers(twin.fingerprint(), digest(errors), len(errors))

    def _identify(self, script: Script, backlog: int) -> Answers:
        twin = self.identifier()
        engine, given = twin.engine, []
        engine.limit_backlog(backlog)
        edges = 2 + np.cumsum([0, *(twin.settings.shape.get(role, 0) for role in ROLES)])
        parts = [slice(start, end) if end > start else None for start, end in pairwise(edges)]
        if self.predicts:
            engine.capture()
        for row in np.ascontiguousarray(script):
            if row[0] == SKIP:
                engine.skip(int(row[1]))
            elif row[0] == NEW_RUN:
                engine.end_run()
            else:
                groups = tuple(row[part] if part else None for part in parts)
                engine.update(row[1] if row[0] == UPDATE_AT else None, groups)
            if self.predicts and len(predictions := engine.take_captured()[1].predictions):
                given += predictions[~np.isnan(predictions[:, 0])][-1:].tolist()
        if self.parameters:
            given = twin.family.estimates(engine)
        fingerprint = None if self.frozen else engine.fingerprint()
        return Answers(fingerprint, digest(np.array(given)), len(given))


def digest(values: NDArray[Any]) -> str:
    """FNV-1a, as in rtid_state.h."""
    digest = 0x811C9DC5
    for byte in values.astype("<f4").tobytes():
        digest = (digest ^ byte) * 0x01000193 & 0xFFFFFFFF
    return f"{digest:08x}"
