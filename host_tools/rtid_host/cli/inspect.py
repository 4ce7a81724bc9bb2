from typing import Annotated

import typer

from rtid_host.cli import options as o
from rtid_host.cli.clock_flags import ClockFlags
from rtid_host.pipeline.stopping import stop_on_signals


def inspect(
    clock_flags: ClockFlags,
    source: Annotated[str | None, typer.Argument(metavar="[SOURCE]", help=o.SOURCE_HELP)] = None,
    duration: Annotated[
        float | None,
        o.flag("--duration", "SECONDS", "How much to look at. [a whole file; 3 s of a live source]"),
    ] = None,
    as_json: o.Json = False,
) -> None:
    """List a source's channels, rate and faults, and suggest the flags of identify.

    With no source, list the serial ports.
    """
    from rtid_host.pipeline.inspection import inspect
    from rtid_host.view.inspection import show_inspection, show_ports
    from rtid_host.view.reading import reading_bar

    if source is None:
        show_ports(as_json)
        return
    with stop_on_signals() as stop, reading_bar() as advance:
        found, failure = inspect(source, o.said(**vars(clock_flags), duration=duration), stop, advance)
    show_inspection(found, as_json)
    if failure:
        raise failure
