"""Reruns a paper's experiment in front of a progress bar."""

from pathlib import Path

from rtid_host.run.failures import Failures
from rtid_host.run.outputs import Output, OutputRule
from rtid_host.run.stopping import stop_on_signals
from rtid_host.studies import figure_path, made_folder, require_study, run_study, write_figure
from rtid_host.studies.findings import FIGURE, Session
from rtid_host.view.study import show
from rtid_host.view.training import progress_bar


def study(name: str, out: Path, quick: bool, seed: int, rule: OutputRule, as_json: bool) -> None:
    require_study(name, seed)
    rule.check([], Output("--out", figure_path(made_folder(out), name), FIGURE))
    failures = Failures()

    def keep(figure: str, picture: bytes) -> Path | None:
        with failures.noted():
            return write_figure(out, figure, picture)
        return None

    with stop_on_signals() as stop, stop.at_once(), progress_bar() as progress:
        found = run_study(name, Session(quick, seed, keep, progress))
    show(found, as_json)
    failures.raise_any()
