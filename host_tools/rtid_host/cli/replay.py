from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from rtid_host.cli import options as o
from rtid_host.run.outputs import OutputRule


def replay(
    recording: Annotated[Path, typer.Argument(metavar="RECORDING", help="A file from identify --record.")],
    flags: o.RunFlags,
    rule: OutputRule,
    speed: Annotated[
        float | None, o.flag("--speed", "FACTOR", "Pace it; 1 is real time. [as fast as possible]")
    ] = None,
    every_row: Annotated[
        bool, o.switch("--every-row", "Ignore the live run's skips, freezes and resets.")
    ] = False,
    save: o.Save = None,
    web: o.Web = False,
    report: o.Report = None,
    strict: o.Strict = False,
    as_json: o.Json = False,
) -> None:
    """Run a recording again, and compare with the live result.

    The settings come from the recording, and flags override them.
    """
    from rtid_host.commands.replay import replay
    from rtid_host.view.presenting import present

    rule.check([recording], o.saved(save), o.reported(report))
    outcome = present(
        partial(replay, recording, flags, speed=speed, every_row=every_row, save=save),
        as_json,
        web=web,
        report=report,
    )
    o.conclude(outcome.result.verdict, strict, outcome.failure)
