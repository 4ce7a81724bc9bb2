"""Learns from one or more sources, in one causal pass, and records them."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from rtid.errors import InputError
from rtid.loading import load_identifier
from rtid.models.model_file import ARITHMETIC
from rtid.streams.recorder import Recorder, already_exists
from rtid.streams.recording import Setup
from rtid_host.pipeline import rig
from rtid_host.pipeline.feed import Outcome
from rtid_host.pipeline.learning import Learning
from rtid_host.pipeline.outputs import require_writable
from rtid_host.pipeline.run import Audience, Run
from rtid_host.pipeline.stopping import Stop
from rtid_host.pipeline.tally import Tally
from rtid_host.sources import open_source


def identify(
    specs: Sequence[str],
    said: rig.Layer,
    stop: Stop,
    audience: Audience,
    *,
    save: Path | None = None,
    resume: Path | None = None,
    record: Path | None = None,
    force: bool = False,
) -> Outcome:
    settings = rig.settings(said)
    resumed = load_identifier(resume) if resume else None
    only_records = record and not (settings.model or resume or save or settings.options)
    learner = Tally(settings) if only_records else Learning(settings, resumed)
    if save:
        require_writable("--save", save, specs)
    recorder = None
    if record:
        if save and os.path.realpath(save) == os.path.realpath(record):
            raise InputError(f"--save and --record both name {record}.\nTry: a file for each")
        require_writable("--record", record, [*specs, *([resume] if resume else [])])
        recorder = _recorder(record, said, learner, force)
    stream, rate = settings.stream, settings.channels.rate or (resumed._settings.rate if resumed else None)
    sources = [open_source(spec, baud=stream.baud, rate=rate, reconnect=stream.reconnect) for spec in specs]
    return Run(learner, settings, stop, audience, save=save, record=recorder).over(sources)


def _recorder(path: Path, said: rig.Layer, learner: Learning | Tally, force: bool) -> Callable[[], Recorder]:
    if os.path.lexists(path) and not force:
        raise already_exists(path)
    if isinstance(learner, Tally):
        return partial(Recorder, path, Setup(ARITHMETIC, said), None, force=force)
    setup = Setup(ARITHMETIC, said, learner.model.model, learner.model.table)
    return partial(
        Recorder, path, setup, learner.identifier._encode() if learner.identifier else None, force=force
    )
