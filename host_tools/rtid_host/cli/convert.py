from pathlib import Path
from typing import Annotated

import typer

from rtid_host.cli import options as o
from rtid_host.cli.clock_flags import ClockFlags
from rtid_host.pipeline.stopping import stop_on_signals
from rtid_host.view.text import say


def convert(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help=o.SOURCE_HELP)],
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A .csv or .mcap file.")],
    clock_flags: ClockFlags,
    duration: Annotated[
        float | None, o.flag("--duration", "SECONDS", "Stop after this much stream time.")
    ] = None,
    force: Annotated[bool, o.switch("--force", "Overwrite an MCAP file.")] = False,
) -> None:
    """Write any source as CSV, or as MCAP for PlotJuggler and Foxglove.

    The first column is the time, in seconds. The other channels keep their values and units.
    """
    from rtid_host.pipeline.convert import convert
    from rtid_host.view.reading import reading_bar

    with stop_on_signals() as stop, reading_bar() as advance:
        summary, failure = convert(
            source, out, o.said(**vars(clock_flags), duration=duration), force, stop, advance
        )
    say(summary)
    if failure:
        raise failure
