"""Runs the training samples past a report's history, which training itself has no use for."""

from typing import Any

from rtid import Identifier
from rtid.streams.source import Layout
from rtid.validation import Validator
from rtid_host.pipeline.progress import Progress, Watched
from rtid_host.train.outcome import Training
from rtid_host.train.tape import Tape
from rtid_host.view.history import History, Snapshot


class _Runs(Watched):
    def new_run(self) -> None:
        self.progress.identifier().new_run()


def look_back(training: Training, tape: Tape, source: str) -> Snapshot | None:
    """A physical model is learned again, to show its estimates settle. Any other runs frozen."""
    model, history = training.identifier, History()
    if training.result.parameters:
        again = Identifier._from_settings(model._settings)
        again._channels = model._channels
        watched = _Runs(again, Progress(again.result, lambda: again, lambda: again), history.watch)
    else:
        validator = Validator(model)
        watched = _Runs(
            validator, Progress(validator.result, lambda: validator.identifier, lambda: model), history.watch
        )
    names: dict[str, Any] = {role: tuple(each) for role, each in model._names().items()}
    watched.begin(source, Layout(()), names | ({"time": ("time",)} if model._channels.get("time") else {}))
    tape.rewind(watched)
    watched.look(ended=True)
    return history.snapshot()
