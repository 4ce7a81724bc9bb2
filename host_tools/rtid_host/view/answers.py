"""The three questions of a rig test: is the data good, have the estimates settled, and can I stop?"""

import math
import time
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rtid import scores
from rtid.results import Result
from rtid_host.pipeline.progress import Progress
from rtid_host.pipeline.until import percent_open, widest
from rtid_host.view.forecast import Forecast

USUAL_TARGET = 5.0  # percent, without --until
SOME_LOSS, HEAVY_LOSS = 0.001, 0.05  # shares of the samples
SILENCE = 2.0  # seconds
LAGGING = 2.0
LASTING = 2.0  # the first estimates are wild, and so are the warnings that rest on them
STEADY = 1.3  # the largest ratio of a settled error in one quarter of the run to that in the next
TINY_ERROR = 0.001
# Warnings about the samples themselves; the others are about the model.
DATA_WARNINGS = ("reversed-sign", "position-jumps", "coarse-position", "no-motion", "no-rate", "fell-behind")
DATA_EVENTS = ("stuck", "unrecorded")

Totals = NDArray[np.float64]  # a row for each output, as the monitor sums them
Level = Literal["good", "wait", "bad"]


class Answer(NamedTuple):
    question: str
    level: Level
    headline: str
    reason: str


@dataclass(frozen=True)
class Status:
    """A run at one moment, safe to hand to another thread."""

    source: str
    result: Result
    answers: tuple[Answer, ...]
    target: float  # percent
    share: float | None  # of a file that is done
    behind: float
    skipped: int
    frozen: bool
    ended: bool


class Judge:
    """Remembers what a single result cannot show: when rows last came, and how the error has moved."""

    def __init__(self) -> None:
        self._totals: deque[Totals] = deque(maxlen=64)
        self._forecast = Forecast()
        self._warned: dict[str, float] = {}  # since when
        self._rows, self._heard = 0, time.monotonic()

    def status(self, progress: Progress) -> Status:
        result, now = progress.result(), time.monotonic()
        if progress.rows != self._rows:
            self._rows, self._heard = progress.rows, now
        live = progress.layout.live and not progress.ended
        silent = now - self._heard if live else 0.0
        target = progress.until or USUAL_TARGET
        seconds = result.seconds or 0.0
        self._warned = {each.kind: self._warned.get(each.kind, seconds) for each in result.warnings}
        lasting = [
            kind for kind, since in self._warned.items() if progress.ended or seconds - since >= LASTING
        ]
        data = _data(
            result, lasting, silent, progress.behind if live and not progress.layout.can_wait else 0.0
        )
        answers = [data]
        if progress.model() is not None:
            learning = progress.model() is progress.identifier()
            if result.parameters and learning:
                settled = _intervals(result, target)
            else:
                settled = self._trend(np.array(progress.identifier()._engine.scores()))
            answers += [
                settled,
                _stop(result, data, settled, target, learning, self._forecast.of(result, target)),
            ]
        expected = progress.layout.rows
        return Status(
            progress.source,
            result,
            tuple(answers),
            target,
            min(progress.rows / expected, 1.0) if expected else None,
            progress.behind,
            progress.skipped,
            progress.identifier()._engine.frozen,
            progress.ended,
        )

    def _trend(self, totals: Totals) -> Answer:
        question, count = "Has the error settled?", _count(totals)
        if self._totals and count < _count(self._totals[-1]):  # a freeze or a reset has cleared them
            self._totals.clear()
        if not self._totals or count > 1.02 * _count(self._totals[-1]):
            self._totals.append(totals)
        half, three_quarters = (
            next((each for each in reversed(self._totals) if _count(each) <= share * count), totals)
            for share in (0.5, 0.75)
        )
        before, now = _error_between(half, three_quarters), _error_between(three_quarters, totals)
        if before is None or now is None:
            return Answer(question, "wait", "Too early", "Too little motion has been predicted so far.")
        reason = (
            f"{100 * now:.3g}% over the last quarter of the run, and {100 * before:.3g}% in the one before."
        )
        steady = before / STEADY <= now <= before * STEADY or max(before, now) < TINY_ERROR
        return Answer(question, "good" if steady else "wait", "Yes" if steady else "Not yet", reason)


def _count(totals: Totals) -> float:
    return float(totals[0, 0])


def _error_between(first: Totals, last: Totals) -> float | None:
    errors = [scores.score("", output).relative for output in (last - first).tolist()]
    return max((error for error in errors if error is not None), default=None)


def error_of(result: Result) -> float | None:
    """The worst relative error: of the frozen model if there is one, or else the running one."""
    frozen = [score.relative for score in result.errors if score.relative is not None]
    return max(frozen) if frozen else result.running_error


def _data(result: Result, lasting: list[str], silent: float, behind: float) -> Answer:
    question, stream = "Is the data good?", result.stream
    if silent > max(SILENCE, 5 / (stream.rate or math.inf)):
        return Answer(question, "bad", "No", f"No row has arrived for {silent:.0f} s.")
    loss = max(stream.rejected, stream.missing) / max(stream.samples + stream.missing, 1)
    counts = (
        f"{stream.rejected:,} rejected and {stream.missing:,} missing, beside {stream.samples:,} samples."
    )
    if loss > HEAVY_LOSS and stream.samples:
        return Answer(question, "bad", "No", counts)
    for warning in result.warnings:
        if warning.kind in ("no-motion", "no-rate"):  # every run starts like this
            return Answer(question, "wait", "Not yet", warning.message)
        if warning.kind in DATA_WARNINGS:
            if warning.kind not in lasting:
                return Answer(question, "wait", "Check", warning.message)
            return Answer(question, "bad", "No", warning.message)
    if faults := [event for event in result.events if event.kind in DATA_EVENTS]:
        return Answer(question, "wait", "Check", faults[-1].message)
    if behind > LAGGING:
        return Answer(question, "wait", "Check", f"Learning is {behind:.0f} s behind the source.")
    if not stream.samples:
        return Answer(question, "wait", "Not yet", "No sample has been accepted.")
    if loss > SOME_LOSS:
        return Answer(question, "good", "Mostly", counts)
    return Answer(question, "good", "Yes", counts if loss else "No sample is rejected or missing.")


def _intervals(result: Result, target: float) -> Answer:
    question = "Have the estimates settled?"
    name, percent = widest(result.parameters)
    tight = sum(percent_open(each) <= target for each in result.parameters.values())
    count = f"{tight} of {len(result.parameters)} are within ±{target:g}% or negligible"
    if percent == math.inf:
        return Answer(question, "wait", "Not yet", f"{count}; {name} is not identified.")
    reason = f"{count}; the widest is {name}, at ±{percent:.2g}%."
    return (
        Answer(question, "good", "Yes", reason)
        if percent <= target
        else Answer(question, "wait", "Not yet", reason)
    )


def _stop(
    result: Result,
    data: Answer,
    settled: Answer,
    target: float,
    learning: bool,
    forecast: Mapping[str, float | None],
) -> Answer:
    question = "Can I stop?"
    if data.level == "bad":
        return Answer(question, "bad", "Fix the data first", "More of the same will not help.")
    physical = learning and bool(result.parameters)
    if settled.level == "good":
        if doubts := [each for each in result.warnings if each.kind != "many-events"]:
            return Answer(question, "wait", "Read the warning first", doubts[0].message)
        if changes := [event for event in result.events if event.kind == "change"]:
            return Answer(question, "wait", "Check the rig", changes[-1].message)
        if physical:
            return Answer(question, "good", "Yes", "Every parameter is as tight as asked.")
        reason = "Check the model on a fresh run with rtid validate." if learning else "The score is steady."
        return Answer(question, "good", "Yes", reason)
    if not physical:
        return Answer(question, "wait", "Not yet", "Keep the rig moving over its whole range.")
    if result.errors:
        return Answer(question, "wait", "Not yet", "Learning is frozen, so the intervals stay as they are.")
    name, percent = widest(result.parameters)
    if percent == math.inf:
        advice = result.parameters[name].advice or "Keep the rig moving."
        return Answer(question, "wait", "Not yet", f"For {name}: {advice}")
    if unknown := [name for name, seconds in forecast.items() if seconds is None]:
        return Answer(question, "wait", "Not yet", f"Keep the rig moving, for {unknown[0]}.")
    if reachable := [(seconds, name) for name, seconds in forecast.items() if seconds and seconds < math.inf]:
        more, name = max(reachable)
        span = f"{math.ceil(more)} s" if more < 120 else f"{more / 60:,.0f} min"
        return Answer(question, "wait", "Not yet", f"Roughly {span} more of this motion, for {name}.")
    reason = f"{name} is levelling off short of ±{target:g}%. Stop, or try other motion."
    return Answer(question, "wait", "More time will not help", reason)
