from pathlib import Path
from typing import Annotated

import typer

from rtid_host.cli import options as o
from rtid_host.run.outputs import OutputRule


def tune(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="A response or a physical model, from identify --save.")
    ],
    rule: OutputRule,
    phase_margin: Annotated[
        float, o.flag("--phase-margin", "DEG", "The least, at any frequency where the gain is 1.")
    ] = 45.0,
    crossover: Annotated[
        float | None,
        o.flag("--crossover", "HZ", "Where the gain first falls to 1. [the highest that is safe]"),
    ] = None,
    report: o.Report = None,
    strict: o.Strict = False,
    as_json: o.Json = False,
) -> None:
    """Design a position loop for each axis of a model.

    It gives a PID, notches where they help, feedforward gains and the margins. It only reads the file, and
    never drives a motor.
    """
    from rtid_host.commands.tune import tune

    rule.check([model], o.reported(report))
    verdict, failure = tune(model, phase_margin, crossover, report, as_json)
    o.conclude(verdict, strict, failure)
