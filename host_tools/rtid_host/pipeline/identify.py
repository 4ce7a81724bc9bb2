"""Learns from one or more sources, in one causal pass."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

import rtid
from rtid import models
from rtid.errors import InputError
from rtid_host.pipeline.channels import Selection, select
from rtid_host.pipeline.feed import Outcome, Watcher, feed, opened, require_same_rate
from rtid_host.pipeline.outputs import require_writable
from rtid_host.pipeline.settings import ChannelSettings, ModelSettings, StreamSettings
from rtid_host.pipeline.stopping import Interrupted, Stop
from rtid_host.sources import open_source


def identify(
    specs: Sequence[str],
    model: ModelSettings,
    channels: ChannelSettings,
    stream: StreamSettings,
    save: Path | None,
    stop: Stop,
    watch: Watcher,
) -> Outcome:
    roles, axes = models.roles(model.model), models.axes(model.model)
    if save:
        require_writable("--save", save, specs)
    sources = [open_source(spec, baud=stream.baud) for spec in specs]
    identifier: rtid.Identifier | None = None
    failure: Exception | None = None
    live = False
    try:
        for source in sources:
            with opened(source, stop) as layout:
                selection = select(source.name, layout, channels, roles, axes)
                if identifier is None:
                    identifier = _identifier(model, selection)
                else:
                    require_same_rate(source.name, selection.rate, identifier.result().stream.rate)
                    identifier.new_run()
                live |= layout.live
                feed(
                    source,
                    selection,
                    stream,
                    identifier,
                    stop,
                    partial(watch, source.name, identifier.result),
                )
    except Interrupted:
        pass
    except (InputError, OSError) as error:
        # Live samples cannot be read again, so what they taught outlives the failure.
        if not (live and identifier and identifier.result().stream.samples):
            raise
        failure = error
    if identifier is None:
        raise Interrupted

    result = identifier.result()
    if not result.stream.samples:
        if stop.is_set():
            raise Interrupted
        raise InputError(
            f"None of the {result.stream.rejected} rows had a finite number in every chosen channel.\n"
            "Try: other channels, or check the source"
        )
    if save:
        try:
            identifier.save(save)
        except (InputError, OSError) as error:
            failure = error
    return Outcome(result, failure)


def _identifier(model: ModelSettings, selection: Selection) -> rtid.Identifier:
    shape = {}
    if "output" in selection.names:
        shape = {"inputs": len(selection.names["input"]), "outputs": len(selection.names["output"])}
    arguments = asdict(model) | shape
    identifier = rtid.Identifier(rate=selection.rate, **arguments)
    identifier.channels = asdict(selection.as_settings())
    return identifier
