from pathlib import Path
from typing import Annotated

import typer

from rtid_host.cli import options as o
from rtid_host.pipeline import rig
from rtid_host.pipeline.stopping import stop_on_signals


def identify(
    sources: Annotated[list[str], typer.Argument(metavar="SOURCE...", help=o.SOURCE_HELP)],
    model_flags: o.ModelFlags,
    source_flags: o.SourceFlags,
    save: o.Save = None,
    resume: Annotated[Path | None, o.flag("--resume", "FILE.rtid", "Go on learning a saved model.")] = None,
    as_json: o.Json = False,
) -> None:
    """Learn a model online, in one causal pass.

    Several sources are separate runs of one rig. Ctrl-C ends with the result.
    """
    from rtid_host.pipeline.identify import identify
    from rtid_host.view.live import live_view
    from rtid_host.view.tables import show

    run = rig.settings(o.said(model_flags, source_flags))
    with stop_on_signals() as stop:
        with live_view() as watch:
            outcome = identify(sources, run, stop, watch, save=save, resume=resume)
        show(outcome.result, as_json)
    outcome.raise_failure()
