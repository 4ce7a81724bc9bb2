from pathlib import Path
from typing import Annotated

import typer

from rtid_host.cli import options as o
from rtid_host.pipeline.settings import StreamSettings
from rtid_host.pipeline.stopping import stop_on_signals


def validate(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from identify --save.")],
    source: Annotated[str, typer.Argument(metavar="SOURCE", help=o.SOURCE_HELP)],
    position: o.Position = None,
    velocity: o.Velocity = None,
    acceleration: o.Acceleration = None,
    input: o.Input = None,
    output: o.Output = None,
    time: o.Time = None,
    rate: o.Rate = None,
    scale: o.Scale = None,
    samples: o.Samples = None,
    duration: o.Duration = None,
    baud: o.Baud = StreamSettings.baud,
    one_step: Annotated[
        bool, typer.Option("--one-step", help="Feed narx the measured outputs; it runs free otherwise.")
    ] = False,
    predictions: Annotated[
        Path | None, o.flag("--predictions", "FILE.csv", "Write a prediction for each input row.")
    ] = None,
    as_json: o.Json = False,
) -> None:
    """Score a frozen model on new data.

    Channels and scales come from the model file, and flags override them.
    """
    from rtid_host.pipeline.validate import validate
    from rtid_host.view.live import live_view
    from rtid_host.view.tables import show

    channels = o.channel_settings(
        time,
        rate,
        scale,
        position=position,
        velocity=velocity,
        acceleration=acceleration,
        input=input,
        output=output,
    )
    stream = o.stream_settings(baud, samples, duration)
    with stop_on_signals() as stop:
        with live_view() as watch:
            outcome = validate(model, source, channels, stream, one_step, predictions, stop, watch)
        show(outcome.result, as_json)
    outcome.raise_failure()
