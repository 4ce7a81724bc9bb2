from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from rtid_host.cli import options as o
from rtid_host.run.file_kinds import RECORDING
from rtid_host.run.outputs import Output, OutputRule


def identify(
    sources: Annotated[list[str], typer.Argument(metavar="SOURCE...", help=o.SOURCE_HELP)],
    flags: o.RunFlags,
    rule: OutputRule,
    save: o.Save = None,
    resume: Annotated[Path | None, o.flag("--resume", "FILE.rtid", "Go on learning a saved model.")] = None,
    record: Annotated[
        Path | None, o.flag("--record", "FILE.mcap", "Keep all that arrives. Without --model, only that.")
    ] = None,
    web: o.Web = False,
    report: o.Report = None,
    strict: o.Strict = False,
    as_json: o.Json = False,
) -> None:
    """Learn a model online, in one causal pass.

    Several sources are separate runs of one rig. Ctrl-C ends with the result.
    """
    from rtid_host.commands.identify import identify
    from rtid_host.view.presenting import present

    recorded = Output("--record", record, RECORDING)
    rule.check([*sources, resume], o.saved(save, resume), recorded, o.reported(report))
    outcome = present(
        partial(identify, sources, flags, save=save, resume=resume, record=record, force=rule.force),
        as_json,
        web=web,
        report=report,
    )
    o.conclude(outcome.result.verdict, strict, outcome.failure)
