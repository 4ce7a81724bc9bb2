"""The one judge of a result. Every view shows its verdict, and none forms another.

Each check gives a verdict of its own, and the worst one stands. Among equals the first does, so the checks
that name a cause come before those that see only its effect.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

from rtid.results.display import few, percent
from rtid.results.fields import Caution, Event, Level, Parameter, Score, Stream, Verdict
from rtid.results.intervals import widest
from rtid.results.result import Result

SETTLED = 10.0  # percent; a parameter with a wider interval is not settled
LOSSY = 0.01  # of the samples; the clock bridges fewer without harm
POOR = 0.1  # a relative error that leaves a hundredth of the variance unexplained
USELESS = 0.95  # a relative error that is hardly below the mean's
DIVERGED = 3.0  # a relative error that no bounded prediction has
BEATEN = 1.5  # times the linear model's error; closer than that, they are equally good
EXACT = 0.01  # a relative error so small that no baseline matters
MOSTLY_INSIDE = 0.2  # of the samples; with more outside the training range, the test is of other motion
STRAYING = 0.05  # of the samples; a run like the training one has fewer outside its range
FEWEST_SCORED = 30  # samples; the error of fewer is uncertain by over a quarter of itself
FEWEST_TRIED = 500  # samples; in fewer, a snapshot's free runs are too short to vouch for it

# The level of each kind of warning or event that has one. Any other warning is a caution.
WARNING_LEVELS: dict[str, Level] = {
    **dict.fromkeys(
        ("reversed-sign", "position-jumps", "velocity-wraps", "impossible", "no-motion", "no-rate"), "bad"
    ),
    **dict.fromkeys(("wrong-unit", "swapped-channels"), "bad"),
    **dict.fromkeys(("many-events", "adam", "other-arithmetic", "linear-wins"), "good"),
}
WEAK_EVENTS = ("stuck", "unrecorded")
# The colour of each kind of event that has one. The others are plain.
EVENT_LEVELS: dict[str, Level] = {
    "change": "bad",
    **dict.fromkeys(("mismatch", *WEAK_EVENTS, "disconnected", "unsaved"), "caution"),
}
# Warnings about how a source was read. A model keeps them, since it has learned from those samples.
DOUBTS = ("unit", "clock-unit", "clock-rate", "coarse-clock", "lacking-signal", "source")
# Warnings about the samples themselves; the others are about the model.
DATA_WARNINGS = (
    *("reversed-sign", "position-jumps", "coarse-position", "no-motion", "no-rate"),
    *("velocity-wraps", "repeated-position", "fell-behind", "source-lost", "silent-source"),
    *("wrong-unit", "swapped-channels", "feedback", "correlated-inputs"),
    *DOUBTS,
)
# Warnings of a training run that no score on other data can lift.
LASTING_WARNINGS = ("reversed-sign", "impossible", "feedback")

LOSS_ADVICE = (
    "Try: check the cable, and send fewer bytes a second than the link carries; "
    "rtid inspect lists the faults of a source"
)

_RANKS = {"good": 0, "caution": 1, "bad": 2}


def worst(*verdicts: Verdict) -> Verdict:
    return max(verdicts, key=lambda verdict: _RANKS[verdict.level])


def judged(result: Result, *of_model: Verdict) -> Result:
    """`of_model` is what its family makes of the model itself."""
    changes = [_of_change(event) for event in result.events if event.kind == "change"]
    mismatch = [_of_message("caution", each.message) for each in result.events if each.kind == "mismatch"][:1]
    others = [_of_warning(each) for each in result.warnings if each.kind not in DATA_WARNINGS]
    faults = [each for each in (*of_data(result), *changes, *others) if each.level != "good"]
    strayed = any((each.outside or 0) > MOSTLY_INSIDE for each in result.errors)
    verdict = worst(*faults, *([*of_model, *mismatch] if strayed else [*mismatch, *of_model]))
    if verdict in mismatch and (fit := worst(*of_model)).level != "good":
        verdict = replace(verdict, advice=f"{fit.summary} {verdict.advice}")
    elif mismatch and verdict not in (*mismatch, *changes):
        verdict = replace(verdict, advice=f"{mismatch[0].summary} {verdict.advice or ''}".strip())
    return replace(result, verdict=verdict)


def warned(result: Result, *warnings: Caution) -> Result:
    """Adds what only its caller knows to a judged result."""
    faults = [each for each in map(_of_warning, warnings) if each.level != "good"]
    return replace(result, warnings=(*result.warnings, *warnings), verdict=worst(*faults, result.verdict))


def of_data(result: Result) -> Iterator[Verdict]:
    """The faults of the samples, whatever was learned from them."""
    yield from (_of_warning(each) for each in result.warnings if each.kind in DATA_WARNINGS)
    yield from (_of_message("caution", each.message) for each in result.events if each.kind in WEAK_EVENTS)
    if (share := lost_share(result.stream)) > LOSSY:
        summary = f"{percent(share)} of the samples were lost or refused."
        yield Verdict("caution", summary, LOSS_ADVICE)


def lost_share(stream: Stream) -> float:
    lost = max(stream.rejected, stream.missing)
    return lost / max(stream.samples + lost, 1)


def of_parameters(result: Result, decisive: Mapping[str, Parameter]) -> Verdict:
    """Only the `decisive` parameters can hold it back."""
    free = {name: each for name, each in decisive.items() if not each.fixed}
    name, width = widest(free)
    if width == math.inf:
        if not any(each.identified and not each.negligible for each in free.values()):
            return Verdict("bad", "No parameter is identified.", free[name].advice)
        unknown = few([name for name, each in free.items() if not each.identified])
        return Verdict("caution", f"The data cannot tell {unknown}.", free[name].advice)
    if width > SETTLED:
        summary = f"{name} is known only to ±{width:.2g}%."
        return Verdict("caution", summary, "Try: a longer run, or livelier motion")
    if not width:
        return Verdict("good", "Every parameter is fixed or negligible.")
    others = [other for other, each in result.parameters.items() if not each.identified]
    which = f"Every parameter but {few(others)}" if others else "Every parameter"
    return Verdict("good", f"{which} is identified, and the widest that matters is {name}, at ±{width:.2g}%.")


def of_scores(result: Result, how: str, remedy: str) -> Verdict:
    """Of a frozen model. `how` says on what it was scored, and `remedy` what may give a better one."""
    scored = sorted((each for each in result.errors if each.samples), key=lambda each: -(each.relative or 0))
    if not scored:
        return Verdict("caution", "No sample has been scored.", "Try: a longer run, with motion")
    found = [_of_score(each, how, f"Try: check the channels, or {remedy}") for each in scored]
    if (fewest := min(each.samples for each in scored)) < FEWEST_SCORED:
        found.append(Verdict("caution", f"Only {fewest} samples were scored.", "Try: a longer run"))
    return worst(*found)


def _of_score(score: Score, how: str, fix: str) -> Verdict:
    output, error, linear, trivial = score.output, score.relative, score.linear, score.trivial
    if score.rmse is None or not math.isfinite(score.rmse):
        return Verdict("bad", f"The model diverged: the error of {output} is not finite {how}.", fix)
    if error is None:
        summary = f"{output} does not vary, so its error says nothing."
        return Verdict("caution", summary, "Try: check that channel, then move the rig")
    size = f"the error of {output} is {percent(error)} {how}"
    outside = score.outside or 0.0
    strayed = f"{outside:.0%} of the samples lie outside the training range"
    failure = f"{size}, and {strayed}" if outside > STRAYING else size
    if error > POOR and outside > MOSTLY_INSIDE:
        fix = "Try: training on larger motion"
    if error >= USELESS:
        fault = "diverged" if error > DIVERGED else "is no better than the mean"
        return Verdict("bad", f"The model {fault}: {failure}.", fix)
    if error > POOR:
        summary = f"{strayed}: {size}." if outside > MOSTLY_INSIDE else f"The fit is poor: {failure}."
        return Verdict("caution", summary, fix)
    if error > EXACT and linear is not None and error > BEATEN * linear:
        return Verdict("caution", f"A linear model does better, at {percent(linear)}: {size}.", fix)
    if trivial is not None and error > trivial:
        return Verdict("caution", f"A trivial predictor does better, at {percent(trivial)}: {size}.", fix)
    return Verdict("good", f"The frozen model predicts well: {size}.")


def of_run(result: Result, free_run: bool, remedy: str) -> Verdict:
    """Of a frozen model that may be fed the measured outputs."""
    if free_run:
        return of_scores(result, "in a free run", remedy)
    return worst(of_scores(result, "one step ahead", remedy), ONE_STEP_ONLY)


def of_running_error(error: float | None) -> Verdict:
    """Of a model that is learning. That error flatters, so it can condemn a model but not vouch for one."""
    if error is not None and error >= USELESS:
        summary = f"The model is no better than the mean: its running error is {percent(error)}."
        return Verdict("bad", summary, "Try: check the channels, or another model")
    if error is not None and error > POOR:
        summary = f"The fit is poor: the running error is {percent(error)}."
        return Verdict("caution", summary, "Try: a longer run, or another model")
    return UNTESTED


def of_free_run(result: Result, remedy: str) -> Verdict:
    """Of a model with memory that is learning. One step ahead, even an unstable one looks excellent."""
    error, samples = result.free_run_error, result.stream.samples
    if error is None:
        return Verdict("caution", "The model has not yet run free.", "Try: a longer run, with motion")
    size, fix = f"its free-run error is {percent(error)}", f"Try: check the channels, or {remedy}"
    if error >= USELESS:
        fault = "diverges" if error > DIVERGED else "is no better than the mean"
        return Verdict("bad", f"The model {fault}: {size}.", fix)
    if error > POOR:
        return Verdict("caution", f"The fit is poor: {size}.", f"Try: a longer run, or {remedy}")
    if samples < FEWEST_TRIED:
        return Verdict("caution", f"The model has seen only {samples} samples.", "Try: a longer run")
    return Verdict("good", f"The model predicts well: {size}.")


ONE_STEP_ONLY = Verdict(
    "caution",
    "The model is tested only one step ahead, which flatters it.",
    "Try: rtid validate without --one-step, for a free run",
)
UNTESTED = Verdict(
    "caution", "The model is not yet tested with frozen weights.", "Try: rtid validate, on another run"
)


def _of_change(event: Event) -> Verdict:
    """Its message may name what changed, in a second sentence."""
    named = event.message.partition("changed. ")[2]
    summary = f"The rig changed{_when(event.time)}" + (f": {named}" if named else ".")
    return Verdict("bad", summary, "Check the rig, then identify it again.")


def level_of(warning: Caution) -> Level:
    return WARNING_LEVELS.get(warning.kind, "caution")


def _of_warning(warning: Caution) -> Verdict:
    return _of_message(level_of(warning), warning.message)


def _of_message(level: Level, message: str) -> Verdict:
    """A message states its cause in the first sentence."""
    cause, stop, rest = message.partition(". ")
    return Verdict(level, cause + stop.strip(), rest or None)


def _when(seconds: float | None) -> str:
    return "" if seconds is None else f" at {seconds:.1f} s"
