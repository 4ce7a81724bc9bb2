"""Scores a frozen model on new data."""

from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import msgspec
from rtid.validation import Validator

import rtid
from rtid import models
from rtid.errors import InputError
from rtid.streams.source import Layout
from rtid_host.pipeline.channels import Selection, matches, select
from rtid_host.pipeline.feed import Outcome, Watcher, feed, opened, require_same_rate
from rtid_host.pipeline.outputs import require_writable
from rtid_host.pipeline.predictions import PredictionWriter
from rtid_host.pipeline.settings import ChannelSettings, StreamSettings
from rtid_host.pipeline.stopping import Interrupted, Stop
from rtid_host.sources import open_source


def validate(
    model_file: Path,
    spec: str,
    channels: ChannelSettings,
    stream: StreamSettings,
    one_step: bool,
    predictions: Path | None,
    stop: Stop,
    watch: Watcher,
) -> Outcome:
    identifier = rtid.load(model_file)
    if predictions:
        require_writable("--predictions", predictions, [model_file, spec])
    source = open_source(spec, baud=stream.baud)
    with opened(source, stop) as layout, ExitStack() as files:
        selection = _select(source.name, layout, channels, identifier, model_file)
        target = "output" if "output" in selection.names else "input"
        validator = Validator(identifier, one_step=one_step, output_names=list(selection.names[target]))
        writer = None
        if predictions:
            file = files.enter_context(predictions.open("w", encoding="utf-8", newline=""))
            writer = PredictionWriter(file, selection.names[target], selection.factors[target])

        def after_block(final: bool = False) -> None:
            rows = validator.take_predictions(final)
            if writer:
                writer.write(rows)
            watch(source.name, validator.result)

        failure = None
        try:
            with suppress(Interrupted):
                feed(source, selection, stream, validator, stop, after_block)
        except (InputError, OSError) as error:
            if not (layout.live and validator.result().stream.samples):
                raise
            failure = error
        after_block(final=True)
    return Outcome(validator.result(), failure)


def _select(
    source: str, layout: Layout, flags: ChannelSettings, identifier: rtid.Identifier, model_file: Path
) -> Selection:
    """The channels that the model was identified from, with the flags laid over them."""
    try:
        stored = msgspec.convert(identifier.channels, ChannelSettings)
    except msgspec.ValidationError as error:
        raise InputError(
            f"{model_file} has a damaged list of channels: {error}.\nTry: identify it again"
        ) from None
    learned = identifier.result()
    settings = ChannelSettings({**stored.roles, **flags.roles}, flags.time, flags.rate)
    if flags.time is None and flags.rate is None:
        if stored.time is None:
            settings = replace(settings, rate=layout.rate or stored.rate)
        elif matches(layout.channels, stored.time):
            settings = replace(settings, time=stored.time)

    # A stored scale belongs to its channel, so it goes when a flag replaces that channel.
    names = [name for group in settings.roles.values() for name in group] + [settings.time or ""]
    used = {at for name in names for at in matches(layout.channels, name)}
    kept = {name: by for name, by in stored.scales.items() if used & set(matches(layout.channels, name))}
    settings = replace(settings, scales={**kept, **flags.scales})

    selection = select(source, layout, settings, models.roles(learned.model), models.axes(learned.model))
    require_same_rate(source, selection.rate, learned.stream.rate)
    return selection
