"""Makes or resumes the model of a run, and joins each source to it."""

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from rtid import models
from rtid.errors import InputError
from rtid.models.options import Settings
from rtid.online import OnlineModel
from rtid.streams.source import Layout
from rtid_host.config.channels import Named, Selection, select
from rtid_host.config.settings import RunSettings
from rtid_host.config.stored_channels import beside, select_again, to_store


class Learning:
    """A sink for `feed`. It checks what it can before any source is opened."""

    def __init__(
        self, run: RunSettings, resumed: OnlineModel | None = None, model: Settings | None = None
    ) -> None:
        """`model` stands in for the one that `run` names, whose file may be gone."""
        self.running, self._run, self._resumed = resumed, run, resumed is not None
        self._may_continue = self._resumed
        if resumed:
            self._model = resumed.settings
            _require_unchanged(self._model, run)
            resumed.freeze(False)
        elif model or run.model:
            self._model = (model or models.named(str(run.model))).with_options(run.options)
            if models.family_type(self._model).axes(self._model):  # it is known in full already
                models.family(self._model)
        else:
            raise InputError(f"Which model?\nTry: --model {models.CHOICES}")

    def begin(self, source: Named, layout: Layout) -> Selection:
        """Call it for each source, before its rows."""
        model, running = self._model, self.running
        if running and self._resumed:
            selection = select_again(source, layout, self._run.channels, running)
        else:
            family = models.family_type(model)
            selection = select(
                source,
                layout,
                self._run.channels,
                family,
                family.axes(model),
                family.passive(model),
                family.joints(model),
            )
            selection = beside(selection, running) if running else selection
        if running is None:
            shape = {role: len(names) for role, names in selection.names.items() if role != "time"}
            settings = replace(model, shape=shape, rate=selection.rate, angles=selection.angles)
            self.running = running = OnlineModel(settings)
            for role in selection.unused:
                running.note("unused", f"--{role} is not used: the model derives it.")
        else:
            _require_same_rate(source.name, selection.rate, running.settings.rate)
            if not self._may_continue:
                running.new_run()
        if not selection.timed:
            running.keep_rate()
        running.channels = to_store(selection)
        return selection

    def update_many(self, **signals: NDArray[np.float64]) -> None:
        assert self.running
        if self._may_continue and not self._continues(signals.get("time")):
            self.running.new_run()
        self._may_continue = False
        self.running.update_many(**signals)

    def _continues(self, time: NDArray[np.float64] | None) -> bool:
        """A resumed model goes on without a break if these are the very next rows."""
        assert self.running
        engine = self.running.engine
        if time is None:
            return self._run.stream.start == engine.rows
        return engine.rate is None or bool(0 < (time[0] - engine.last_time) * engine.rate < 2)

    def note_stream(self, kind: str, count: int, message: str) -> None:
        """Takes in a stream's events, and the steps of a run."""
        assert self.running
        if kind in ("freeze", "unfreeze"):
            self.running.freeze(kind == "freeze")
        elif kind == "reset":
            kept = self.running.log.outlasting_reset(self.running.engine.counts().ticks)
            self.running.reset()
            self.running.log = kept
        self.running.note_stream(kind, count, message)

    @property
    def model(self) -> Settings:
        return self._model


def _require_unchanged(stored: Settings, run: RunSettings) -> None:
    asked = stored.with_options(run.options)
    changed = [name for name in run.options if getattr(asked, name) != getattr(stored, name)]
    if run.model and not models.are_same(models.named(run.model), stored):
        changed.append("model")
    if changed:
        raise InputError(
            f"A resumed model keeps its settings, and its {changed[0]} is {getattr(stored, changed[0])}.\n"
            "Try: leaving that flag out, or a new model without --resume"
        )


def _require_same_rate(source: str, rate: float | None, model_rate: float | None) -> None:
    if rate and model_rate and abs(rate / model_rate - 1) > 0.001:
        raise InputError(
            f"{source} is sampled at {rate:g} Hz, and the model at {model_rate:g} Hz.\n"
            f"Try: data sampled at {model_rate:g} Hz, or a model of its own for this rate"
        )
