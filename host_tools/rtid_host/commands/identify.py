"""Learns from one or more sources, in one causal pass, and records them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rtid.loading import load_model
from rtid.models.model_file import ARITHMETIC
from rtid.streams.recorder import Recorder
from rtid.streams.recording import Setup
from rtid_host.config import rig
from rtid_host.run.cutoff import with_cutoff
from rtid_host.run.feed import Outcome
from rtid_host.run.learning import Learning
from rtid_host.run.loop import Audience, Run
from rtid_host.run.stopping import Stop
from rtid_host.run.tally import Tally
from rtid_host.sources import open_source


def identify(
    specs: Sequence[str],
    flags: rig.Layer,
    stop: Stop,
    audience: Audience,
    *,
    save: Path | None = None,
    resume: Path | None = None,
    record: Path | None = None,
    force: bool = False,
) -> Outcome:
    flags = rig.online(flags)
    settings = rig.settings(flags)
    resumed = load_model(resume) if resume else None
    only_records = record and not (settings.model or resume or save or settings.options)
    learner = Tally(settings) if only_records else Learning(settings, resumed)
    stream, rate = settings.stream, settings.channels.rate or (resumed.settings.rate if resumed else None)
    sources = [open_source(spec, stream, rate=rate) for spec in specs]
    if not record:
        return Run(learner, settings, stop, with_cutoff(audience, stop), save=save).over(sources)
    with _recorder(record, flags, learner, force) as recorder:
        audience = with_cutoff(audience, stop, recorder=recorder)
        outcome = Run(learner, settings, stop, audience, save=save, record=lambda: recorder).over(sources)
        recorder.keep()
    return replace(outcome, failure=outcome.failure or recorder.failure)


def _recorder(path: Path, flags: rig.Layer, learner: Learning | Tally, force: bool) -> Recorder:
    if isinstance(learner, Tally):
        return Recorder(path, Setup(ARITHMETIC, flags), None, force=force)
    setup = Setup(ARITHMETIC, flags, learner.model.model, learner.model.table)
    return Recorder(path, setup, learner.running.encode() if learner.running else None, force=force)
