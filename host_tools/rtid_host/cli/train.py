from typing import Annotated

import typer

from rtid_host.cli import options as o
from rtid_host.pipeline import rig
from rtid_host.pipeline.stopping import stop_on_signals


def train(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Data files or recordings of one rig.")
    ],
    model_flags: o.ModelFlags,
    source_flags: o.SourceFlags,
    rules: Annotated[int | None, o.flag("--rules", "N", "The fuzzy rules of anfis. [16]")] = None,
    start: Annotated[str, o.flag("--start", "NAME", "Where they start: fcm, subtractive or grid.")] = "fcm",
    holdout: Annotated[float, o.flag("--holdout", "SHARE", "Of the data, kept to validate on.")] = 0.15,
    epochs: Annotated[int, o.flag("--epochs", "N", "The most in each stage.")] = 500,
    restarts: Annotated[int, o.flag("--restarts", "N", "Random starts, of which the best is kept.")] = 3,
    search: Annotated[bool, o.switch("--search", "Choose the learner, its size and the lags.")] = False,
    budget: Annotated[float, o.flag("--budget", "SECONDS", "The time to train for, at most.")] = 120,
    dask: Annotated[str | None, o.flag("--dask", "ADDRESS", "Search on this Dask cluster.")] = None,
    save: o.Save = None,
    report: o.Report = None,
    as_json: o.Json = False,
) -> None:
    """Learn a model offline, from stored data.

    Here --learner may also be lm (Levenberg-Marquardt, the default) or anfis.
    Ctrl-C ends with the best model so far.
    """
    from rtid_host.replay import flags_for_training
    from rtid_host.train.files import train
    from rtid_host.train.view import progress_bar, show

    run = rig.settings(flags_for_training(files[0], o.said(model_flags, source_flags)))
    with stop_on_signals() as stop:
        with progress_bar() as progress:
            training = train(
                files,
                run,
                stop,
                lambda trainer: trainer.fit(
                    search=search,
                    budget=budget,
                    dask=dask,
                    holdout=holdout,
                    epochs=epochs,
                    restarts=restarts,
                    start=start,
                    stopped=stop.is_set,
                    progress=progress,
                ),
                rules=rules,
                save=save,
                report=report,
            )
        show(training, as_json)
