"""Runs a job in front of its views, and shows how it came out."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from rtid_host.run.failures import Failures
from rtid_host.run.feed import Outcome
from rtid_host.run.loop import Audience
from rtid_host.run.progress import Progress
from rtid_host.run.stopping import Stop, stop_on_signals
from rtid_host.view.browser import browser_view
from rtid_host.view.history import History
from rtid_host.view.live import live_view
from rtid_host.view.report import write_report
from rtid_host.view.tables import show


def present(
    job: Callable[[Stop, Audience], Outcome],
    as_json: bool,
    *,
    web: bool = False,
    report: Path | None = None,
    truth: Mapping[str, float] | None = None,
) -> Outcome:
    history = History() if web or report else None
    with stop_on_signals() as stop, ExitStack() as views:
        requests = views.enter_context(browser_view(history, truth, stop)) if history and web else None
        with live_view(truth) as terminal:

            def watch(progress: Progress) -> None:
                terminal(progress)
                if history:
                    history.watch(progress)

            outcome = job(stop, Audience(watch, requests))
        stopped = stop.is_set()
        if history:
            history.conclude(outcome.result)
        show(outcome.result, as_json, truth, extra=outcome.extra, remarks=outcome.remarks)
        failures = Failures(outcome.failure)
        if report and history:
            with failures.noted():
                write_report(report, outcome.result, history.snapshot(), stopped=stopped, saved=outcome.saved)
        if history:
            history.failure = failures.error
    return replace(outcome, failure=failures.error)
