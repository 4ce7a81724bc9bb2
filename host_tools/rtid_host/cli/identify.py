from typing import Annotated

import typer

from rtid_host.cli import options as o
from rtid_host.pipeline.settings import ModelSettings, StreamSettings
from rtid_host.pipeline.stopping import stop_on_signals


def identify(
    sources: Annotated[list[str], typer.Argument(metavar="SOURCE...", help=o.SOURCE_HELP)],
    model: o.Model,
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
    bandwidth: o.Bandwidth = None,
    with_groups: o.With = None,
    without_groups: o.Without = None,
    learner: o.Learner = None,
    hidden: o.Hidden = None,
    lags: o.Lags = None,
    seed: o.Seed = 0,
    save: o.Save = None,
    as_json: o.Json = False,
) -> None:
    """Learn a model online, in one causal pass.

    Several sources are separate runs of one rig. Ctrl-C ends with the result.
    """
    from rtid_host.pipeline.identify import identify
    from rtid_host.view.live import live_view
    from rtid_host.view.tables import show

    settings = ModelSettings(
        model=model,
        bandwidth=bandwidth,
        with_groups=o.names("--with", with_groups),
        without_groups=o.names("--without", without_groups),
        learner=learner,
        hidden=o.layers(hidden),
        lags=lags,
        seed=seed,
    )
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
            outcome = identify(sources, settings, channels, stream, save, stop, watch)
        show(outcome.result, as_json)
    outcome.raise_failure()
