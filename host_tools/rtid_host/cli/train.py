from typing import Annotated

import typer

from rtid_host.cli import options as o
from rtid_host.run.outputs import OutputRule


def train(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Data files or recordings of one rig.")
    ],
    flags: o.TrainingFlags,
    rule: OutputRule,
    start: Annotated[str, o.flag("--start", "NAME", "Where they start: fcm, subtractive or grid.")] = "fcm",
    holdout: Annotated[float, o.flag("--holdout", "SHARE", "Of the data, kept to validate on.")] = 0.15,
    epochs: Annotated[int, o.flag("--epochs", "N", "The most in each stage.")] = 500,
    restarts: Annotated[int, o.flag("--restarts", "N", "Random starts, of which the best is kept.")] = 3,
    search: Annotated[bool, o.switch("--search", "Choose the learner, its size and the lags.")] = False,
    budget: Annotated[float, o.flag("--budget", "SECONDS", "The time to train for, at most.")] = 120,
    dask: Annotated[str | None, o.flag("--dask", "ADDRESS", "Search on this Dask cluster.")] = None,
    save: o.Save = None,
    report: o.Report = None,
    strict: o.Strict = False,
    as_json: o.Json = False,
) -> None:
    """Learn a model offline, from stored data.

    Here --learner may also be lm (Levenberg-Marquardt, the default) or anfis.
    Ctrl-C ends with the best model so far.
    """
    from rtid_host.commands.train import train
    from rtid_host.train.plan import Effort, Plan

    plan = Plan(Effort(holdout, epochs, restarts, start), search, budget, dask)
    rule.check(files, o.saved(save), o.reported(report))
    verdict, failure = train(files, flags, plan, save, report, as_json)
    o.conclude(verdict, strict, failure)
