"""The three questions of a rig test: is the data good, have the estimates settled, and can I stop?

The verdict says whether a result is good. These answers add only what a run's history shows.
"""

import math
import time
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rtid.results import Caution, Level, Parameter, Response, Result, bands, display, scores, verdicts
from rtid.results.intervals import percent_open, widest
from rtid.results.scores import Totals
from rtid_host.run.progress import Progress
from rtid_host.run.widening import Widening, least_certain
from rtid_host.view.forecast import Forecast

SILENCE, SILENT_ROWS = 2.0, 5  # seconds and periods without a row; a source is silent after both
LAGGING = 2.0  # seconds that rows wait for the learner
LASTING = 2.0  # seconds; the first estimates are wild, and so are the warnings that rest on them
STEADY = 1.3  # the largest ratio of a settled error in one quarter of the run to that in the next
TINY_ERROR = 0.001
REMEMBERED_GROWTH = 1.02  # of the run, from one remembered error to the next
TREND = "Has the error settled?"
KEEP_MOVING = "Keep the rig moving over its whole range."
KEEP_EXCITING = "Keep the excitation going, over the whole band that matters."
TO_TUNE = "Save the model, and rtid tune gives the gains."
BREAKS = ("gap", "restart", "reconnected")  # events that may have cost an unknown count of samples
STARTING = ("no-motion", "no-rate")  # every run has these warnings at first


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
    free_run: bool  # the model is learning, and its free-run error is the one that counts
    stated_units: Mapping[str, str]  # by channel, as the source has them
    predicts: bool = True  # the model predicts samples, so it has an error and a fit
    tried: tuple[Response, ...] | None = None  # of the samples since a response was frozen


class Observer:
    """Remembers what a single result cannot show: when rows last came, and how the error has moved."""

    def __init__(self) -> None:
        self._totals: deque[Sequence[Totals]] = deque(maxlen=64)
        self._free_runs: deque[tuple[int, float]] = deque(maxlen=64)  # the samples so far, and the error
        self._forecast = Forecast()
        self._widening = {frozen: Widening() for frozen in (False, True)}
        self._faulty_since = 0.0  # stream time
        self._rows, self._heard = 0, time.monotonic()

    def status(self, progress: Progress, final: Result | None = None) -> Status:
        result = final or verdicts.warned(progress.result(), *self._live_warnings(progress))
        target = progress.until or verdicts.SETTLED
        answers = [self._data(result, progress.ended)]
        running = progress.running()
        free_run = running.family.has_memory and not running.engine.frozen
        predicts, tried = running.family.predicts_samples, None
        if model := progress.model():
            learning = model is running
            wanted = result.parameters if progress.until else model.family.decisive(result.parameters)
            wanted = wanted if learning else {}
            if not predicts:
                if running.engine.frozen:
                    tried = running.family.tried_responses(running.engine, running.names())
                settled, wanted = self._response(result, tried, wanted, target, progress.ended)
            elif free_run:
                settled = self._free_run_trend(result)
            else:
                settled = _intervals(wanted, target) if wanted else self._trend(running.engine.scores())
            settled = _beside_verdict(settled, result, free_run)
            forecast = self._forecast.of(wanted, result.seconds or 0.0, target)
            go_on = KEEP_MOVING if predicts else KEEP_EXCITING
            stop = _stop(result, answers[0], settled, wanted, target, forecast, progress.ended, go_on)
            if stop.level == "good" and learning and result.responses and result.parameters:
                stop = stop._replace(reason=f"{stop.reason} {TO_TUNE}")
            answers += [settled, stop]
        expected = progress.layout.rows
        return Status(
            progress.source,
            result,
            tuple(answers),
            target,
            min(progress.rows / expected, 1.0) if expected else None,
            progress.behind,
            progress.skipped,
            running.engine.frozen,
            progress.ended,
            free_run,
            progress.layout.units,
            predicts,
            tried,
        )

    def _live_warnings(self, progress: Progress) -> list[Caution]:
        now, layout = time.monotonic(), progress.layout
        if progress.rows != self._rows:
            self._rows, self._heard = progress.rows, now
        if progress.ended or progress.lost or not layout.live:
            return []
        silent, rate = now - self._heard, progress.running().engine.rate or math.inf
        if silent > max(SILENCE, SILENT_ROWS / rate):
            return [Caution("silent-source", f"No row has arrived for {silent:.0f} s.")]
        if progress.behind > LAGGING and not layout.can_wait:
            return [Caution("fell-behind", f"Learning is {progress.behind:.0f} s behind the source.")]
        return []

    def _data(self, result: Result, ended: bool) -> Answer:
        question, stream, seconds = "Is the data good?", result.stream, result.seconds or 0.0
        faults = list(verdicts.of_data(result))
        starting = not ended and all(each.kind in STARTING for each in result.warnings)
        if not faults or starting:
            self._faulty_since = seconds
        if faults:
            fault = verdicts.worst(*faults)
            reason = f"{fault.summary} {fault.advice or ''}".strip()
            if fault.level == "bad" and (ended or seconds - self._faulty_since >= LASTING):
                return Answer(question, "bad", "No", reason)
            return Answer(question, "caution", "Not yet" if starting and result.warnings else "Check", reason)
        if not stream.samples:
            return Answer(question, "caution", "Not yet", "No sample has been accepted.")
        if not verdicts.lost_share(stream):
            if any(event.kind in BREAKS for event in result.events):
                return Answer(
                    question, "good", "Mostly", "The stream broke off, and went on; see the events."
                )
            return Answer(question, "good", "Yes", "No sample is rejected or missing.")
        counts = f"{stream.rejected:,} rejected and {stream.missing:,} missing"
        return Answer(question, "good", "Mostly", f"{counts}, beside {stream.samples:,} samples.")

    def _response(
        self,
        result: Result,
        tried: Sequence[Response] | None,
        wanted: Mapping[str, Parameter],
        target: float,
        ended: bool,
    ) -> tuple[Answer, Mapping[str, Parameter]]:
        """Also the parameters that the answer rests on. An inertia is tight long before a sweep is over."""
        frozen = tried is not None
        responses, wanted = (result.responses, wanted) if tried is None else (tried, {})
        question = "Has the new response settled?" if frozen else "Has the response settled?"
        seconds = result.seconds or 0.0
        if frozen:  # only those since the freeze count
            seconds -= max((each.time or 0 for each in result.events if each.kind == "freeze"), default=0)
        sweeping = self._widening[frozen].of(responses, seconds)
        if not responses:
            return Answer(question, "caution", "Too early", "Too few samples have come without a break."), {}
        if sweeping and not ended and (band := bands.band(sweeping)):
            how = "is still" if self._widening[frozen].reaches_back(seconds) else "may still be"
            reason = f"The band of {bands.pair(sweeping)} {how} widening: {display.hertz(band)} so far."
            return Answer(question, "caution", "Not yet", reason), {}
        if wanted:
            return _intervals(wanted, target)._replace(question=question), wanted
        name, percent = least_certain(responses)
        if percent == math.inf:
            return Answer(question, "caution", "Not yet", f"No point of {name} is supported."), {}
        reason = f"{name} is typically within ±{percent:.2g}%, and the aim is ±{target:g}%."
        level: Level = "good" if percent <= target else "caution"
        return Answer(question, level, "Yes" if percent <= target else "Not yet", reason), {}

    def remember(self, totals: Sequence[Totals]) -> None:
        """Takes the scores of a moment that got no status."""
        count = _count(totals)
        if self._totals and count < _count(self._totals[-1]):  # a freeze or a reset has cleared them
            self._totals.clear()
        if not self._totals or count > REMEMBERED_GROWTH * _count(self._totals[-1]):
            self._totals.append(totals)

    def _trend(self, totals: Sequence[Totals]) -> Answer:
        self.remember(totals)
        count = _count(totals)
        half, three_quarters = (
            next((each for each in reversed(self._totals) if _count(each) <= share * count), totals)
            for share in (0.5, 0.75)
        )
        before, now = _error_between(half, three_quarters), _error_between(three_quarters, totals)
        if before is None or now is None:
            return Answer(TREND, "caution", "Too early", "Too little motion has been predicted so far.")
        late, early = display.percent(now), display.percent(before)
        reason = f"{late} over the last quarter of the run, and {early} in the one before."
        return _steadiness(before, now, reason)

    def _free_run_trend(self, result: Result) -> Answer:
        count, now, past = result.stream.samples, result.free_run_error, self._free_runs
        if now is None or (past and count < past[-1][0]):  # the model has started again
            past.clear()
        if now is not None and (not past or count > REMEMBERED_GROWTH * past[-1][0]):
            past.append((count, now))
        then, before = next((each for each in reversed(past) if each[0] <= 0.75 * count), (0, None))
        if before is None or now is None:
            return Answer(TREND, "caution", "Too early", "Too few free runs have been seen so far.")
        reason = (
            f"{display.percent(now)} in a free run now, and {display.percent(before)} after {then:,} samples."
        )
        return _steadiness(before, now, reason)


def _steadiness(before: float, now: float, reason: str) -> Answer:
    steady = before / STEADY <= now <= before * STEADY or max(before, now) < TINY_ERROR
    return Answer(TREND, "good" if steady else "caution", "Yes" if steady else "Not yet", reason)


def _beside_verdict(settled: Answer, result: Result, free_run: bool) -> Answer:
    """To have settled on a wrong answer is no good news."""
    if settled.level != "good":
        return settled
    if result.verdict.level == "bad":
        return settled._replace(level="bad", headline="Yes, but do not use it")
    if max(_error(result, free_run) or 0, result.residual or 0) > verdicts.POOR:
        headline = "Yes, and it differs" if result.responses else "Yes, on a poor fit"
        return settled._replace(level=result.verdict.level, headline=headline)
    return settled


def _count(totals: Sequence[Totals]) -> float:
    return totals[0].samples


def _error_between(first: Sequence[Totals], last: Sequence[Totals]) -> float | None:
    errors = [scores.score("", each).relative for each in map(scores.between, first, last)]
    return max((error for error in errors if error is not None), default=None)


def error_of(status: Status) -> float | None:
    return _error(status.result, status.free_run)


def _error(result: Result, free_run: bool) -> float | None:
    """The worst relative error: of the frozen model if there is one, or else the one that counts."""
    if free_run:
        return result.free_run_error
    frozen = [score.relative for score in result.errors if score.relative is not None]
    return max(frozen) if frozen else result.running_error


def _intervals(parameters: Mapping[str, Parameter], target: float) -> Answer:
    question = "Have the estimates settled?"
    name, percent = widest(parameters)
    tight = sum(percent_open(each) <= target for each in parameters.values())
    count = f"{tight} of {len(parameters)} are within ±{target:g}% or negligible"
    if percent == math.inf:
        return Answer(question, "caution", "Not yet", f"{count}; {name} is not identified.")
    reason = f"{count}; the widest is {name}, at ±{percent:.2g}%."
    return (
        Answer(question, "good", "Yes", reason)
        if percent <= target
        else Answer(question, "caution", "Not yet", reason)
    )


def _stop(
    result: Result,
    data: Answer,
    settled: Answer,
    parameters: Mapping[str, Parameter],
    target: float,
    forecast: Mapping[str, float | None],
    ended: bool,
    go_on: str,
) -> Answer:
    question, verdict = "Can I stop?", result.verdict
    if data.level == "bad":
        return Answer(question, "bad", "Fix the data first", "More of the same will not help.")
    if any(event.kind == "change" for event in result.events):
        return Answer(question, "bad", "Yes: the rig has changed", verdict.advice or verdict.summary)
    if any(warning.kind == "source-lost" for warning in result.warnings):
        return Answer(question, verdict.level, "The source was lost", "Nothing more is being learned.")
    condemned = bool(result.errors) and verdict.level == "bad" and (result.seconds or math.inf) >= LASTING
    if settled.headline.startswith("Yes") or condemned or ended:
        if verdict.level == "good":
            reason = "The parameters are as tight as asked." if parameters else "The verdict is good."
            return Answer(question, "good", "Yes", reason)
        headline = "Yes, and test it" if verdict == verdicts.UNTESTED else "Read the verdict first"
        return Answer(question, verdict.level, headline, verdict.advice or verdict.summary)
    if not parameters:
        return Answer(question, "caution", "Not yet", go_on)
    if result.errors:
        return Answer(
            question, "caution", "Not yet", "Learning is frozen, so the intervals stay as they are."
        )
    name, percent = widest(parameters)
    if percent == math.inf:
        advice = parameters[name].advice or "Keep the rig moving."
        return Answer(question, "caution", "Not yet", f"For {name}: {advice}")
    if unknown := [name for name, seconds in forecast.items() if seconds is None]:
        return Answer(question, "caution", "Not yet", f"Keep the rig moving, for {unknown[0]}.")
    if reachable := [(seconds, name) for name, seconds in forecast.items() if seconds and seconds < math.inf]:
        more, name = max(reachable)
        span = f"{math.ceil(more)} s" if more < 120 else f"{more / 60:,.0f} min"
        return Answer(question, "caution", "Not yet", f"Roughly {span} more of this motion, for {name}.")
    reason = f"{name} is levelling off short of ±{target:g}%. Stop, or try other motion."
    return Answer(question, "caution", "More time will not help", reason)
