"""Scores a frozen model on new data."""

import math
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import numpy as np

from rtid.atomic import Draft
from rtid.errors import InputError
from rtid.event_log import ALARMS
from rtid.loading import load_model
from rtid.results import Result
from rtid.validation import Validator
from rtid_host.config.settings import RunSettings
from rtid_host.config.stored_channels import readings, select_again, to_store
from rtid_host.run.cutoff import with_cutoff
from rtid_host.run.failures import Failures
from rtid_host.run.feed import Outcome, cut_short, feed, opened
from rtid_host.run.intake import Intake
from rtid_host.run.loop import Audience
from rtid_host.run.outputs import keep, left_as_it_was
from rtid_host.run.predictions import PredictionWriter
from rtid_host.run.progress import Parts, Progress, Watched
from rtid_host.run.route import merges
from rtid_host.run.stopping import Interrupted, Stop
from rtid_host.sources import open_source


def validate(
    model_file: Path,
    spec: str,
    run: RunSettings,
    stop: Stop,
    audience: Audience,
    *,
    one_step: bool = False,
    predictions: Path | None = None,
) -> Outcome:
    model, audience = load_model(model_file), with_cutoff(audience, stop)
    if predictions and not model.family.predicts_samples:
        raise InputError(f"{model.settings.model} predicts no samples.\nTry: leaving out --predictions")
    rate = run.channels.rate or model.settings.rate
    source = open_source(spec, run.stream, rate=rate)
    with opened(source, stop) as layout, ExitStack() as files:
        selection = select_again(source, layout, run.channels, model)
        validator = Validator(
            model,
            rate=selection.rate,
            one_step=one_step,
            predictions=predictions is not None,
            channels=to_store(selection),
            readings=readings(selection),
        )
        writer = draft = None
        if predictions:
            names = tuple(model.family.outputs(selection.names))
            role = model.family.target_role
            draft = files.enter_context(Draft(predictions))
            factors = selection.factors[role] if role else np.ones(len(names))
            writer = PredictionWriter(draft, names, factors, selection.timed and merges(selection))

        start = None if selection.timed else run.stream.start / (selection.rate or math.inf)

        def watch(progress: Progress) -> None:
            nonlocal start
            if start is None:
                start = next(filter(math.isfinite, progress.signals.get("time", ())), None)
            if writer and writer.times is not None and progress.signals:
                writer.times.extend(progress.signals["time"].tolist())
            audience.watch(progress)

        def copier() -> Callable[[], Parts]:
            make = validator.copier()
            return lambda: ((twin := make()).result, twin.frozen, model)

        progress = Progress(
            validator.result, lambda: validator.frozen, lambda: model, one_step=one_step, copier=copier
        )
        watched = Watched(validator, progress, watch)
        watched.begin(source.name, layout, selection.names)
        # Row k of the predictions must belong to row k of the source, so none may be skipped.
        intake = Intake(
            source, layout, selection, stop, requests=audience.requests, lossless=writer is not None
        )

        def after_block(final: bool = False) -> None:
            rows = validator.take_predictions(final)
            if writer:
                writer.write(rows)
            watched.look(intake.behind, ended=final)

        failure = None
        try:
            with suppress(Interrupted), closing(intake):
                feed(intake, selection, run.stream, watched, intake, after_block)
        except (InputError, OSError) as error:
            if not (layout.live and validator.result().stream.samples):
                raise
            failure = error
        after_block(final=True)
        result = cut_short(progress.result(), failure)
        failures, remarks = (
            Failures(failure, writer.failure if writer else None),
            _origin_of_times(result, start),
        )
        if draft and writer and not writer.failure:
            with failures.noted():
                if not keep(draft, cut_short=stop.is_set() and not (layout.live and result.stream.samples)):
                    remarks.append(left_as_it_was(draft.path))
    return Outcome(result, failures.error, remarks=tuple(remarks))


def _origin_of_times(result: Result, start: float | None) -> list[str]:
    """`start` is the source's own time at the first row used."""
    if not start or not round(start, 1) or not any(each.kind in ALARMS for each in result.events):
        return []
    return [f"These times count from the first row used, which is at {start:.3f} s in the source."]
