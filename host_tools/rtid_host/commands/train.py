"""From stored sources to a trained and saved model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from rtid import InputError, models
from rtid.identifier import model_of
from rtid.results import Verdict
from rtid_host.commands.replay import flags_for_training
from rtid_host.config import rig
from rtid_host.config.settings import RunSettings
from rtid_host.run.failures import Failures
from rtid_host.run.feed import feed, opened
from rtid_host.run.learning import Learning
from rtid_host.run.stopping import Interrupted, Stop, stop_on_signals
from rtid_host.sources import is_live, open_source
from rtid_host.train.plan import Corpus, Plan, train_on
from rtid_host.train.recorded_calls import RecordedCalls
from rtid_host.view.looking_back import look_back
from rtid_host.view.report import write_report
from rtid_host.view.training import progress_bar, show


def train(
    specs: Sequence[str], flags: rig.Layer, plan: Plan, save: Path | None, report: Path | None, as_json: bool
) -> tuple[Verdict, Exception | None]:
    """Also returns why an output could not be written."""
    run = rig.settings(flags_for_training(specs[0], flags))
    failures = Failures()
    with stop_on_signals() as stop:
        with progress_bar() as progress:
            corpus, sources = _read(specs, run, stop)
            training = train_on(corpus, plan, stop.is_set, progress)
        stopped = stop.is_set()
        if save:
            with failures.noted():
                training.identifier.save(save)
        show(training, as_json)
        if report:
            with failures.noted():
                seen = look_back(model_of(training.identifier), training.result, corpus.calls, sources)
                write_report(
                    report,
                    training.result,
                    seen,
                    training.ranking,
                    stopped=stopped,
                    repeatable=training.repeatable,
                )
    return training.result.verdict, failures.error


def _read(specs: Sequence[str], run: RunSettings, stop: Stop) -> tuple[Corpus, list[tuple[str, int]]]:
    """Also returns each source's name and rows."""
    if not run.model:
        raise InputError(f"Which model?\nTry: --model {models.CHOICES}")
    asked = models.named(run.model).with_options(run.options)
    family = models.trainable(asked)
    # It only finds the channels, as it would for `identify`.
    learning = Learning(replace(run, options={}), model=family.cheapest(asked) if family else asked)
    calls, sources = RecordedCalls(), list[tuple[str, int]]()
    for source in [open_source(spec, run.stream, rate=run.channels.rate) for spec in specs]:
        if is_live(source):
            raise InputError(
                f"{source.name} is live, and training needs stored samples.\n"
                "Try: rtid identify with --record run.mcap, then rtid train run.mcap"
            )
        with opened(source, stop) as layout:
            selection = learning.begin(source, layout)
            calls.new_run()
            feed(source, selection, run.stream, calls, stop, lambda: None)
        sources.append((source.name, calls.rows - sum(rows for _, rows in sources)))
    if stop.is_set() or learning.running is None:
        raise Interrupted
    for note in learning.running.log.entries:
        calls.note_stream(note.kind, 0, note.message)
    found = learning.running.asked
    asked = msgspec.structs.replace(asked, shape=found.shape, rate=found.rate, angles=found.angles)
    return Corpus(asked, calls, learning.running.channels), sources
