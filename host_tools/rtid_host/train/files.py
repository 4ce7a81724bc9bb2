"""`rtid train`: from stored sources to a saved model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from rtid import InputError, models
from rtid.models.options import with_options
from rtid.streams.ni import NiSource
from rtid.streams.serial_port import SerialSource
from rtid_host.pipeline.feed import feed, opened
from rtid_host.pipeline.learning import Learning
from rtid_host.pipeline.outputs import require_writable
from rtid_host.pipeline.settings import RunSettings
from rtid_host.pipeline.stopping import Interrupted, Stop
from rtid_host.sources import open_source
from rtid_host.train.examples import scout
from rtid_host.train.looking_back import look_back
from rtid_host.train.outcome import Training
from rtid_host.train.tape import Tape
from rtid_host.train.trainer import Trainer
from rtid_host.view.report import require_report_path, write_report


def train(
    specs: Sequence[str],
    run: RunSettings,
    stop: Stop,
    fit: Callable[[Trainer], Training],
    *,
    rules: int | None = None,
    save: Path | None = None,
    report: Path | None = None,
) -> Training:
    """`fit` calls Trainer.fit with the flags."""
    if save:
        require_writable("--save", save, specs)
    if report:
        require_report_path(report)
    trainer = _read(specs, run, stop, rules)
    training = fit(trainer)
    if save:
        training.identifier.save(save)
    if report:
        write_report(report, training.result, look_back(training, trainer._tape, specs[-1]), training.ranking)
    return training


def _read(specs: Sequence[str], run: RunSettings, stop: Stop, rules: int | None) -> Trainer:
    if not run.model:
        raise InputError(f"Which model?\nTry: --model {', '.join(models.NAMES)} or FILE.toml")
    asked = with_options(models.named(run.model), {**run.options, "rules": rules})
    # It only finds the channels, as it would for `identify`.
    learning = Learning(replace(run, options={}), model=asked if asked.table else scout(asked))
    tape = Tape()
    for source in [open_source(spec, rate=run.channels.rate) for spec in specs]:
        if isinstance(source, SerialSource | NiSource):
            raise InputError(
                f"{source.name} is live, and training needs stored samples.\n"
                "Try: rtid identify with --record run.mcap, then rtid train run.mcap"
            )
        with opened(source, stop) as layout:
            selection = learning.begin(source.name, layout)
            tape.new_run()
            feed(source, selection, run.stream, tape, stop, lambda: None)
    if stop.is_set() or learning.identifier is None:
        raise Interrupted
    for note in learning.identifier._log.entries:
        tape._note_stream(note.kind, 0, note.message)
    found = learning.identifier._asked
    asked = msgspec.structs.replace(asked, shape=found.shape, rate=found.rate, angles=found.angles)
    return Trainer._from_tape(asked, tape, learning.identifier._channels)
