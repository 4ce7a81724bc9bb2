"""Learns from one or more sources, in one causal pass."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from rtid.errors import InputError
from rtid.loading import load_identifier
from rtid_host.pipeline.feed import Outcome, Watcher, feed, opened
from rtid_host.pipeline.learning import Learning
from rtid_host.pipeline.outputs import require_writable
from rtid_host.pipeline.settings import RunSettings
from rtid_host.pipeline.stopping import Interrupted, Stop
from rtid_host.sources import open_source


def identify(
    specs: Sequence[str],
    run: RunSettings,
    stop: Stop,
    watch: Watcher,
    *,
    save: Path | None = None,
    resume: Path | None = None,
) -> Outcome:
    learning = Learning(run, load_identifier(resume) if resume else None)
    if save:
        require_writable("--save", save, specs)
    sources = [open_source(spec, baud=run.stream.baud) for spec in specs]
    failure: Exception | None = None
    live = False
    try:
        for source in sources:
            with opened(source, stop) as layout:
                selection = learning.begin(source.name, layout)
                assert learning.identifier
                live |= layout.live
                show = partial(watch, source.name, learning.identifier.result)
                feed(source, selection, run.stream, learning, stop, show)
    except Interrupted:
        pass
    except (InputError, OSError) as error:
        # Live samples cannot be read again, so what they taught outlives the failure.
        if not (live and learning.identifier and learning.identifier.result().stream.samples):
            raise
        failure = error
    return _finish(learning, stop, save, failure)


def _finish(learning: Learning, stop: Stop, save: Path | None, failure: Exception | None) -> Outcome:
    if (identifier := learning.identifier) is None:
        raise Interrupted
    if identifier._engine.rate is None:
        identifier.new_run()  # the few rows that are held for the rate must give it now
    result = identifier.result()
    if not result.stream.samples:
        if stop.is_set():
            raise Interrupted
        raise InputError(
            f"None of the {result.stream.rejected} rows had an advancing time and a finite number in every "
            "chosen channel.\nTry: other channels, or --rate in place of the clock"
        )
    if save:
        try:
            identifier.save(save)
        except (InputError, OSError) as error:
            failure = error
    return Outcome(result, failure)
