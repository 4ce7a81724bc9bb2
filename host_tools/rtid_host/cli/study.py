from pathlib import Path
from typing import Annotated

import typer

from rtid_host.cli import options as o
from rtid_host.run.outputs import OutputRule


def study(
    name: Annotated[str, typer.Argument(metavar="NAME", help="van-der-pol, arm or gimbal.")],
    rule: OutputRule,
    out: Annotated[Path, o.flag("--out", "FOLDER", "Where the figure goes, as NAME.png.")] = Path("."),
    quick: Annotated[bool, o.switch("--quick", "A few seconds' run, to check that it works.")] = False,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Rerun a paper's experiment, and show its figures beside ours."""
    from rtid_host.commands.study import study

    study(name, out, quick, seed, rule, as_json)
