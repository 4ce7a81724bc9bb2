"""A run's events as few lines: those of one kind share a line, unless each has something to say."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from rtid.event_log import ACTIONS
from rtid.results import Event, Result, verdicts
from rtid_host.view.history import RunRecord
from rtid_host.view.report.timeline import RunTimeline

FEW = 3  # of one kind; so many get a line each
MOST_TOLD = 12  # likewise, of the kinds below
TELLING = ("change", "mismatch", "note", "unused", "stuck", "freeze", "unfreeze", "reset", "save", "unsaved")
NOTE = "mark"  # the user's own, which are never grouped


class EventLine(NamedTuple):
    when: str
    kind: str
    level: str
    times: int
    message: str


def level_of(event: Event) -> str:
    return verdicts.EVENT_LEVELS.get(event.kind, "plain")


def of_run(result: Result, record: RunRecord) -> list[Event]:
    """The result's, which alone have been judged, after those from before a reset; in the run's time."""
    since = [
        each if each.time is None else replace(each, time=record.reset_at + each.time)
        for each in result.events
    ]
    return [*(each for each in record.before_reset if each.kind not in ACTIONS), *since]  # those outlast it


def lines(events: Sequence[Event], record: RunRecord, timeline: RunTimeline) -> list[EventLine]:
    by_kind: dict[str, list[Event]] = {}
    for each in events:
        by_kind.setdefault(each.kind, []).append(each)
    found: list[tuple[Event, int]] = []
    for kind, alike in by_kind.items():
        if kind == NOTE or len(alike) <= (MOST_TOLD if kind in TELLING else FEW):
            found += [(each, 1) for each in alike]
        else:
            found.append((alike[0], max(len(alike), record.totals.get(kind, 0))))
    return [
        EventLine(
            timeline.moment(each.time) if each.time is not None and timeline.clocked else "",
            each.kind,
            level_of(each),
            times,
            each.message,
        )
        for each, times in sorted(found, key=lambda pair: pair[0].time or 0.0)
    ]
