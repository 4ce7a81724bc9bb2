"""Gathers what the report of a run says, for report.jinja."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rtid.event_log import ALARMS
from rtid.models.family import Description
from rtid.results import Result, display, joints, verdicts
from rtid_host.train.outcome import Ranked
from rtid_host.view.axis_units import AS_LOGGED
from rtid_host.view.history import Snapshot
from rtid_host.view.predicted import friction_curves, surfaces
from rtid_host.view.report import (
    drawing,
    events,
    figures,
    fit_figures,
    provenance,
    reproduction,
    response_figures,
)
from rtid_host.view.report.document import render
from rtid_host.view.report.figures import Scene
from rtid_host.view.report.invocation import Invocation
from rtid_host.view.report.timeline import RunTimeline
from rtid_host.view.tables import summary

COUNTED = "many-events"  # the table of events has these counts


def page(
    asked: Invocation,
    result: Result,
    snapshot: Snapshot | None,
    ranking: Sequence[Ranked] | None,
    *,
    stopped: bool,
    repeatable: bool,
) -> str:
    record, model = (snapshot.record, snapshot.model) if snapshot else (None, None)
    if ranking is None:
        again = reproduction.of_run(asked, result, record, stopped)
    else:
        again = reproduction.of_training(asked, ranking, repeatable)
    advice = {text: names for text, names in display.advice(result).items() if text != result.verdict.advice}
    return render(
        "report.jinja",
        verdict=result.verdict,
        result=result,
        summary=summary(result),
        asked=asked,
        stored=asked.verb == "validate",
        saved=provenance.model_file(asked, result),
        stopped=stopped,
        warnings=[(each, verdicts.level_of(each)) for each in result.warnings if each.kind != COUNTED],
        advice=advice,
        description=model.family.describe(model.engine, model.names()) if model else Description(),
        settings=provenance.settings(model) if model else [],
        predicts=model.family.predicts_samples if model else True,
        tunable=bool(model and result.responses and model.family.loop_plants(model.engine, model.names())),
        ranking=ranking,
        again=again,
        folder=_folder(),
        run=_of_run(asked, result, snapshot, ranking) if snapshot and record else None,
        display=display,
        joints=joints,
        quote=shlex.quote,
    )


def _folder() -> str | None:
    try:
        return os.getcwd()
    except OSError:  # it has been deleted
        return None


def _of_run(
    asked: Invocation, result: Result, snapshot: Snapshot, ranking: Sequence[Ranked] | None
) -> dict[str, Any]:
    record = snapshot.record
    assert record
    names = provenance.source_names(asked, record)
    timeline = RunTimeline(record, names, snapshot.status.result.stream.rate if snapshot.clocked else None)
    happened = events.of_run(result, record)
    if ranking and any(each.kind == "rows-left-out" for each in result.warnings):
        happened = [replace(each, time=None) for each in happened]  # they count only the rows that were used
    scene = Scene(snapshot, record, timeline, happened)
    lines, shown = events.lines(happened, record, timeline), fit_figures.passage(scene)
    return {
        "sources": names,
        "units": {name: unit for name, unit in record.units.items() if unit != AS_LOGGED},
        "files": list(provenance.files(asked, result, record, names)),
        "channels": list(provenance.channels(record, snapshot.model is not None)),
        "notes": [each for each in lines if each.kind == events.NOTE],
        "events": [each for each in lines if each.kind != events.NOTE],
        "alarms": [
            (each, timeline.in_source(record.reset_at + each.time))
            for kind in ALARMS
            for each in result.events
            if each.kind == kind and each.time is not None and timeline.differs(record.reset_at + each.time)
        ][:1],
        "learning": snapshot.learning,
        "free_run": snapshot.status.free_run,
        "restarted": _ran_free_on_a_part(snapshot, shown),
        "spiky": scene.is_spiky,
        "joined": timeline.is_joined,
        "was_reset": bool(record.totals.get("reset")),
        "alarm": shown.alarm,
        "fitted_source": names[shown.stretch.source],
        "figures": _figures(scene, result, shown),
    }


def _ran_free_on_a_part(snapshot: Snapshot, shown: fit_figures.Passage) -> bool:
    runs_free = snapshot.model and snapshot.model.family.has_memory and not snapshot.one_step
    return bool(runs_free and any(each.times[0] > shown.stretch.start for each in shown.traces))


def _figures(scene: Scene, result: Result, shown: fit_figures.Passage) -> dict[str, list[drawing.Picture]]:
    snapshot = scene.snapshot
    settling = snapshot.learning and snapshot.parameters and len(snapshot.times)
    with drawing.styled():
        return {
            "estimates": list(figures.estimates(scene, result)) if settling else [],
            "responses": list(response_figures.responses(scene, result)),
            "error": [] if settling or not snapshot.status.predicts else list(figures.error(scene)),
            "alarm": list(fit_figures.around_alarm(scene, shown)),
            "fit": list(fit_figures.fit(scene, shown)),
            "spectrum": list(fit_figures.spectrum(scene, shown.traces, result.bandwidth)),
            "surface": list(figures.surface(scene, surfaces(snapshot.model))),
            "friction": list(figures.friction(scene, friction_curves(snapshot.model))),
            "channels": list(figures.channels(scene)),
        }
