"""One self-contained HTML file about a run, to send to a colleague."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rtid.atomic import write_atomically
from rtid.results import Result
from rtid_host.view.history import Snapshot
from rtid_host.view.report.invocation import Invocation
from rtid_host.view.text import say

if TYPE_CHECKING:
    from rtid_host.train.outcome import Ranked


def write_report(
    path: Path,
    result: Result,
    snapshot: Snapshot | None,
    ranking: "Sequence[Ranked] | None" = None,
    *,
    stopped: bool = False,
    repeatable: bool = True,
    saved: Path | None = None,
) -> None:
    """`ranking` says that the model was trained offline, and `repeatable` is that training's."""
    from rtid_host.view.report.page import page  # plotting is slow to load

    asked = Invocation.parse(sys.argv[1:])
    asked = asked.having("--save", str(saved)) if saved else asked
    html = page(asked, result, snapshot, ranking, stopped=stopped, repeatable=repeatable)
    write_atomically(path, html.encode(errors="replace"))
    say(f"Wrote the report {path}.")
