from pathlib import Path
from typing import Annotated

import typer

from rtid_host.cli import options as o
from rtid_host.config import rig
from rtid_host.run.outputs import OutputRule


def export(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A saved model.")],
    to: Annotated[Path, o.flag("--to", "DIR", "The folder to write.")],
    *,
    name: Annotated[str, o.flag("--name", "PREFIX", "Starts the C names and the file names.")] = "model",
    frozen: Annotated[bool, o.switch("--frozen", "Predict only, with the weights in flash.")] = False,
    arduino: Annotated[bool, o.switch("--arduino", "Lay it out as an Arduino library.")] = False,
    ram: Annotated[int | None, o.flag("--ram", "BYTES", "Refuse a model that needs more.")] = None,
    budget: Annotated[
        int | None,
        o.flag("--budget", "INSTRUCTIONS", "Refuse a model whose worst update on --target takes more."),
    ] = None,
    verify: Annotated[
        str | None, o.flag("--verify", "FILE", "Run these samples on the target, and compare.")
    ] = None,
    target: Annotated[
        str | None, o.flag("--target", "T", "host, cortex-m0, cortex-m4f, cortex-m7 or rv32. [host]")
    ] = None,
    rule: OutputRule,
    flags: o.SourceFlags,
    as_json: o.Json = False,
) -> None:
    """Write a model as C that goes on learning on a microcontroller.

    The channel flags apply to the file of --verify, and override those in the model file.
    """
    from rtid_host.commands.export import ExportRequest, export

    request = ExportRequest(model, to, name, frozen, arduino, ram, target, verify, rule, budget)
    if not export(request, rig.settings(flags), as_json):
        raise typer.Exit(1)
