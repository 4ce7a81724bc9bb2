"""Designs the loops of a saved model, and shows them."""

from pathlib import Path

from rtid.loading import load_model
from rtid.results import Verdict
from rtid_host.run.failures import Failures
from rtid_host.tune.tuning import tune_model
from rtid_host.view.tuning import show_tuning


def tune(
    model_file: Path, phase_margin: float, crossover: float | None, report: Path | None, as_json: bool
) -> tuple[Verdict, Exception | None]:
    """Also returns what kept the report from being written."""
    tuning, failures = tune_model(load_model(model_file), phase_margin, crossover), Failures()
    show_tuning(tuning, as_json)
    if report:
        from rtid_host.view.report.tuning import write_tuning_report  # plotting is slow to load

        with failures.noted():
            write_tuning_report(report, tuning, model_file, phase_margin, crossover)
    return tuning.verdict, failures.error
