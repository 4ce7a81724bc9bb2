from pathlib import Path
from typing import Annotated

import typer

from rtid.errors import InputError
from rtid_host.cli import options as o
from rtid_host.config import rig
from rtid_host.run.outputs import OutputRule
from rtid_host.run.stopping import stop_on_signals
from rtid_host.view.text import say


def convert(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help=o.SOURCE_HELP)],
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A .csv, .mcap, .mat, .urdf or .rtid file.")],
    flags: o.ClockFlags,
    rule: OutputRule,
    duration: Annotated[
        float | None, o.flag("--duration", "SECONDS", "Stop after this much stream time.")
    ] = None,
    channels: Annotated[
        str | None, o.flag("--channels", "A,B", "Write just these, on the times of the fastest.")
    ] = None,
    model: Annotated[
        Path | None, o.flag("--model", "EXPORTED", "SOURCE is the state that this model's export has saved.")
    ] = None,
) -> None:
    """Write a source as CSV or plottable MCAP, or a model as MAT or URDF.

    The first column is the time, in seconds. The other channels keep their values and units.
    From MODEL.rtid to OUT.mat, it writes the model for MATLAB's frd or ss.
    From MODEL.rtid to OUT.urdf, it writes the model's URDF with the identified inertias and friction.
    With --model, it brings what a microcontroller has learned back into a model file.
    """
    if model and out.suffix.lower() == ".urdf":
        raise InputError(
            "A model file holds its own URDF.\nTry: rtid convert MODEL.rtid OUT.urdf, without --model"
        )
    if model or out.suffix.lower() == ".rtid":
        from rtid_host.commands.bring_back import bring_back

        say(bring_back(Path(source), out, model, rule))
        return

    is_urdf = out.suffix.lower() == ".urdf"
    if is_urdf or (Path(source).suffix.lower() == ".rtid" and out.suffix.lower() == ".mat"):
        from rtid_host.commands.to_matlab import to_matlab
        from rtid_host.commands.to_urdf import to_urdf

        if channels or duration is not None:
            raise InputError("A model is converted whole.\nTry: leaving out --channels and --duration")
        say((to_urdf if is_urdf else to_matlab)(Path(source).expanduser(), out, rule))
        return

    from rtid_host.commands.convert import convert
    from rtid_host.view.reading import reading_bar

    with stop_on_signals() as stop, reading_bar() as advance:
        wanted = [name.strip() for name in channels.split(",")] if channels else []
        summary, failure = convert(
            source, out, wanted, flags | rig.layer({"duration": duration}), rule, stop, advance
        )
    say(summary)
    if failure:
        raise failure
