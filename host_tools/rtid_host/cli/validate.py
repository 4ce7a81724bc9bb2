from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from rtid_host.cli import options as o
from rtid_host.config import rig
from rtid_host.run.file_kinds import PREDICTIONS
from rtid_host.run.outputs import Output, OutputRule


def validate(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from identify --save.")],
    source: Annotated[str, typer.Argument(metavar="SOURCE", help=o.SOURCE_HELP)],
    flags: o.SourceFlags,
    rule: OutputRule,
    one_step: Annotated[
        bool,
        typer.Option(
            "--one-step", help="Feed narx or state-space the measured outputs; it runs free otherwise."
        ),
    ] = False,
    predictions: Annotated[
        Path | None, o.flag("--predictions", "FILE.csv", "Write a prediction for each input row.")
    ] = None,
    web: o.Web = False,
    report: o.Report = None,
    strict: o.Strict = False,
    as_json: o.Json = False,
) -> None:
    """Score a frozen model on new data.

    Channels and scales come from the model file, and flags override them.
    """
    from rtid_host.commands.validate import validate
    from rtid_host.view.presenting import present

    run = rig.settings(flags)
    rule.check([model, source], Output("--predictions", predictions, PREDICTIONS), o.reported(report))
    outcome = present(
        partial(validate, model, source, run, one_step=one_step, predictions=predictions),
        as_json,
        web=web,
        report=report,
    )
    o.conclude(outcome.result.verdict, strict, outcome.failure)
