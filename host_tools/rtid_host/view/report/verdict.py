"""What a reader should take from a run, in a sentence or two."""

from typing import NamedTuple

from rtid.display import percent
from rtid.results import Result
from rtid_host.pipeline.until import widest
from rtid_host.view.answers import Level

HEAVY_LOSS = 0.05


class Verdict(NamedTuple):
    level: Level
    headline: str
    detail: str


def verdict(result: Result, trained: bool) -> Verdict:
    found = _of_model(result, trained)
    stream = result.stream
    if (loss := max(stream.rejected, stream.missing) / max(stream.samples + stream.missing, 1)) > HEAVY_LOSS:
        found = Verdict(
            "bad", found.headline, f"{found.detail} But {percent(loss)} of the samples were lost."
        )
    if found.level == "good" and any(each.kind != "many-events" for each in result.warnings):
        return Verdict("wait", f"{found.headline}, with warnings", found.detail)
    return found


def _of_model(result: Result, trained: bool) -> Verdict:
    if changes := [event for event in result.events if event.kind == "change"]:
        return Verdict("bad", f"The rig changed at {changes[0].time or 0:.1f} s", changes[0].message)
    if result.parameters and (trained or not result.errors):
        return _of_parameters(result)
    if scored := [each for each in result.errors if each.relative is not None]:
        worst = max(scored, key=lambda each: each.relative or 0)
        data = "blocks held out of training" if trained else "this data"
        detail = f"That is {worst.output}, frozen, on {data}. A linear model gives {percent(worst.linear)}."
        beats = (worst.relative or 0) < min(worst.linear or 1, worst.trivial or 1)
        headline = f"The model predicts to within {percent(worst.relative)}"
        return Verdict(
            "good" if beats else "wait",
            headline if beats else f"{headline}, no better than a baseline",
            detail,
        )
    if result.running_error is not None:
        detail = (
            f"Its running error is {percent(result.running_error)}, which is no test score. "
            "Run rtid validate on other data."
        )
        return Verdict("wait", "A model was learned, and is not yet tested", detail)
    return Verdict("wait", "Nothing was learned or scored", "The stream's health is below.")


def _of_parameters(result: Result) -> Verdict:
    open_ones = [name for name, each in result.parameters.items() if not each.identified]
    count = len(result.parameters)
    if any(each.kind in ("reversed-sign", "impossible") for each in result.warnings):
        return Verdict("bad", "These parameters cannot be right", "The warning below names the fix.")
    if open_ones:
        known = count - len(open_ones)
        headline = f"{known} of {count} parameters are identified" if known else "No parameter is identified"
        return Verdict("wait" if known else "bad", headline, f"The data cannot tell {', '.join(open_ones)}.")
    name, share = widest(result.parameters)
    detail = (
        f"The widest 95% interval is that of {name}, at ±{share:.2g}%."
        if share
        else "Each is fixed or negligible."
    )
    return Verdict("good", "Every parameter is identified", detail)
