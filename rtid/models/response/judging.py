"""What is wrong with a response, how far it is from another run's, and its verdict."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from rtid._core.constants import OCTAVE_SEGMENT
from rtid.models.response import reading
from rtid.models.response.analysis import Analysis
from rtid.models.response.estimate import Points
from rtid.models.response.fitting import FEWEST_POINTS, FLOOR
from rtid.results import Caution, Parameter, Response, Result, Score, Verdict, bands, verdicts

EXCITE = "Drive the input with a sweep, a multisine or noise over a wide band, for longer or harder."
INJECT = "Log the signal that is injected into the loop, and name it with --reference."
NARROWEST = 2.0  # the ratio of the ends of a band that says something of a rig
NEAR = 1.1  # the ratio of frequencies between two points, for a third to be read between them
DISTORTED = 0.1  # a scatter, as a share of the response
ALIKE = 0.9  # a coherence of two inputs, above which their effects are hard to tell apart


def warnings(
    found: Analysis,
    parameters: Mapping[str, Parameter],
    peaks: Sequence[reading.Peak],
    inputs: Sequence[str],
    outputs: Sequence[str],
) -> Iterator[Caution]:
    for i in found.following:
        effect = (
            "the response may be the controller's and not the rig's"
            if i in found.misled
            else "only the points far above the sensor's noise are used, and a disturbance may bias them"
        )
        yield Caution(
            "feedback",
            f"{inputs[i]} seems to follow {' or '.join(outputs)}, as in a closed loop, so {effect}. {INJECT}",
        )
    if found.points and found.is_coarse:
        yield Caution(
            "short-run",
            "The run is too short to resolve a mode, so the response is smeared and nothing is read off it. "
            "Try: some thousands of samples without a break",
        )
    if _are_alike(found):
        yield Caution(
            "correlated-inputs",
            f"{' and '.join(inputs)} move alike, so their effects are hard to tell apart. "
            "Try: an independent signal for each, or one run for each",
        )
    inertias = list(parameters.values())[::2]
    for axis, (fit, inertia) in enumerate(zip(found.fits, inertias, strict=False)):
        if fit and inertia.advice == reading.NEGATIVE:
            yield Caution(
                "reversed-sign",
                f"{outputs[axis]} accelerates against {inputs[axis]}, so one of them is reversed. "
                f"Try: --scale {outputs[axis]}=-1, or negate the scale that it has",
            )
    for (o, i), fit in zip(found.own_pairs, found.fits, strict=True):
        if fit and fit.misfit > reading.POOR_FIT and i not in found.misled:
            yield Caution(
                "unexplained",
                f"No curve of modes and a delay comes within {fit.misfit:.0%} of the response of "
                f"{outputs[o]}, so none is listed. Try: driving the rig well beyond its friction and short "
                "of saturation; in a closed loop, --reference",
            )
        elif fit and fit.distortion > DISTORTED and i not in found.misled:
            yield Caution(
                "distortion",
                f"The response of {outputs[o]} scatters by {fit.distortion:.0%} more than its noise, as "
                "under friction or play, so its modes hold only for this size of motion. "
                "Try: a test at another amplitude, to see how far they move",
            )
    if sharp := [f"{each.frequency:.3g}" for each in peaks if not each.resolved]:
        yield Caution(
            "unresolved-mode",
            f"The damping at {', '.join(sharp)} Hz is only a guess, since the mode is narrower than this run "
            "resolves. Try: a run several times as long",
        )


def _are_alike(found: Analysis) -> bool:
    """Over most of the power of the instruments."""
    which = found.channels.instrument
    if found.channels.inputs < 2 or not found.stages or found.stages[0].averages.min() < FEWEST_POINTS:
        return False
    cross, power = found.stages[0].cross[:, which, which], found.stages[0].power(which)
    both = power[:, :, None] * power[:, None, :]
    weights = np.sqrt(both)
    coherence = (abs(cross) ** 2 / np.maximum(weights, 1e-300)).sum(axis=0) / np.maximum(
        weights.sum(axis=0), 1e-300
    )
    return bool((np.triu(coherence, 1) > ALIKE).any()) and not all(
        found.points[pair].supported.sum() >= FEWEST_POINTS for pair in found.own_pairs
    )


def scores(learned: Analysis, tried: Analysis, outputs: Sequence[str]) -> Iterator[Score]:
    """The relative difference of each own pair's two responses, beyond what their noise explains."""
    for pair, output in zip(learned.own_pairs, outputs, strict=True):
        score = Score(output, 0, None, None, None, None, None)
        if learned.points and tried.points:
            old, new = (each.points[pair].where(each.points[pair].supported) for each in (learned, tried))
            if len(old.frequency) > 1 and len(new.frequency):
                samples = int((tried.stages[0].segments.max() + 3) * OCTAVE_SEGMENT / 4)
                score = _score(old, new, output, samples) or score
        yield score


def _score(old: Points, new: Points, output: str, samples: int) -> Score | None:
    after = np.searchsorted(old.frequency, new.frequency).clip(1, len(old.frequency) - 1)
    low, high = old.frequency[after - 1], old.frequency[after]
    inside = (new.frequency <= NEAR * low) & (new.frequency >= high / NEAR)
    if not inside.any():
        return None
    new = new.where(inside)
    logarithm = np.log(abs(old.value)) + 1j * np.unwrap(np.angle(old.value))
    expected = np.exp(np.interp(new.frequency, old.frequency, logarithm))
    noise = new.variance + np.interp(new.frequency, old.frequency, old.variance)
    weights, squares = 1 / (noise + (5 * FLOOR) ** 2), abs(expected / new.value - 1) ** 2
    mean_square = np.average(squares, weights=weights)
    relative = float(np.sqrt(max(mean_square - np.average(noise, weights=weights), mean_square / 10)))
    rmse = float(np.sqrt(np.average(abs(expected - new.value) ** 2, weights=weights)))
    return Score(output, samples, rmse, relative, None, None, None)


def of_responses(result: Result, decisive: Mapping[str, Parameter]) -> Verdict:
    if not result.responses:
        return Verdict(
            "bad", f"A response takes over {OCTAVE_SEGMENT * 5 // 4} samples without a break.", EXCITE
        )
    own = bands.own(result.responses)
    found = [_of_response(each) for each in own]
    if all(each.level == "bad" for each in found):
        following = any(each.kind == "feedback" for each in result.warnings)
        return replace(found[0], advice=INJECT) if following else found[0]
    found = [Verdict("caution", each.summary, each.advice) if each.level == "bad" else each for each in found]
    if decisive and (of_inertia := verdicts.of_parameters(result, decisive)).level != "good":
        unknown = f"The data cannot tell {', '.join(decisive)}."  # the response itself can still be used
        found.append(
            Verdict(
                "caution", unknown if of_inertia.level == "bad" else of_inertia.summary, of_inertia.advice
            )
        )
    if len(own) > 1 and all(each.level == "good" for each in found):
        known = [band for each in own if (band := bands.band(each))]
        low, high = max(each.low for each in known), min(each.high for each in known)
        usual = max(each.uncertainty for each in known)
        return (
            Verdict("good", f"Every output's response is known {_span(low, high, usual)}.")
            if low < high
            else found[0]
        )
    return verdicts.worst(*found)


def _span(low: float, high: float, usual: float) -> str:
    return f"from {low:.3g} to {high:.3g} Hz, at most frequencies within ±{100 * usual:.2g}%"


def _of_response(response: Response) -> Verdict:
    pair = f"{response.output} with {response.input}"
    if (band := bands.band(response)) is None:
        return Verdict("bad", f"At no frequency is the coherence of {pair} enough.", EXCITE)
    if band.points < FEWEST_POINTS or band.high < NARROWEST * band.low:
        where = f"{band.points} frequencies, from {band.low:.3g} to {band.high:.3g} Hz"
        return Verdict("caution", f"The coherence of {pair} is enough at only {where}.", EXCITE)
    hole = f", but not from {band.hole[0]:.3g} to {band.hole[1]:.3g} Hz" if band.hole else ""
    return Verdict(
        "good",
        f"The response of {response.output} is known {_span(band.low, band.high, band.uncertainty)}{hole}.",
    )
