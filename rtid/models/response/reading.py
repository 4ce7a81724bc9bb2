"""Reads the modes, the inertia and the delay off a fitted curve, only where its points support them."""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from rtid.models.family import Doubles
from rtid.models.response.curve import BEND, DELAY, DRAG, FACTORS, GAIN, LOSS, SPRING
from rtid.models.response.fitting import NO_PEAK, CurveFit
from rtid.results import Parameter

DEVIATIONS = 2.0  # in the half-width of a 95% interval
FLANK, FLANK_POINTS = 1.35, 2  # a mode has so many supported points on each side, within this ratio
WIDEST_FLANK = 2.0  # the same for a mode that shapes the response far around it
WIDEST_MODE = 0.05  # the half-width of its frequency, as a share
LEAST_EFFECT = 0.25  # of a pole beside a zero that nearly cancels it, as a share of the response
MASS_LINE = 1.3  # the ratio of frequencies over which the inertia must dominate
LEAST_INERTIA_DOUBT = 0.01  # a deviation, as a share
DISTORTION_BIAS = 0.2  # the share of the points' scatter that does not average out of the inertia
LEAST_DELAY_DOUBT = 0.03  # a deviation, as a share
BEYOND = 0.2  # the share of what stands for the rig above the band, that may be a lag or not
WIDEST_PARAMETER = 0.5  # a half-width, as a share
POOR_FIT = 0.15  # a curve with a larger misfit is not the rig's
NEGATIVE = "It cannot be negative, so check the channels' signs."


class Peak(NamedTuple):
    kind: Literal["resonance", "antiresonance"]
    frequency: float
    damping: float
    resolved: bool  # it is wider than the window, so its damping is the rig's


def modes(fit: CurveFit) -> list[Peak]:
    return sorted(_modes(fit), key=lambda each: each.frequency) if fit.misfit <= POOR_FIT else []


def _modes(fit: CurveFit) -> Iterator[Peak]:
    curve, doubts = fit.curve, DEVIATIONS * np.sqrt(np.diagonal(fit.covariance))
    if (spring := curve.values[SPRING]) > doubts[SPRING] / (2 * WIDEST_MODE):  # the rig hangs on a spring
        root = float(np.sqrt(spring))
        yield from _peak(fit, "resonance", curve.bottom * root, abs(curve.values[DRAG]) / (2 * root))
    places, sides = np.log(curve.frequencies) + 1j * curve.dampings, [each.side for each in curve.factors]
    for at, factor in enumerate(curve.factors):
        nearest = abs(places - places[at])[np.not_equal(sides, factor.side)].min(initial=np.inf)
        distinct = nearest > LEAST_EFFECT * curve.dampings[at] and doubts[FACTORS + 2 * at] < WIDEST_MODE
        if factor.order == 2 and distinct:
            kind: Literal["resonance", "antiresonance"] = "antiresonance" if factor.side > 0 else "resonance"
            flank = float(np.exp(np.clip(2 * nearest, np.log(FLANK), np.log(WIDEST_FLANK))))
            yield from _peak(fit, kind, curve.frequencies[at], curve.dampings[at], flank)


def _peak(
    fit: CurveFit,
    kind: Literal["resonance", "antiresonance"],
    at: float,
    damping: float,
    flank: float = FLANK,
) -> Iterator[Peak]:
    below, middle, above = np.searchsorted(fit.points.frequency, [at / flank, at, at * flank])
    if damping < NO_PEAK and min(middle - below, above - middle) >= FLANK_POINTS:
        window = float(np.median(fit.points.spread[below:above]))
        yield Peak(kind, float(at), float(damping), bool(damping * at > window / 2))


def inertia(fit: CurveFit) -> Parameter:
    """Below every mode, and above where friction or a spring takes over."""
    curve, frequency = fit.curve, fit.points.frequency
    value = curve.inertia
    on_line = (frequency >= curve.mass_line_start) & (frequency < curve.frequencies.min(initial=np.inf))
    # What even the better points lack in coherence may be noise on the input, or a sensor that was dead.
    incoherent = 1 - np.quantile(fit.points.coherence, 0.75)
    doubts = np.sqrt(fit.covariance[GAIN, GAIN]), LEAST_INERTIA_DOUBT, fit.misfit / 2, incoherent / 2
    share, line = DEVIATIONS * math.hypot(*doubts, DISTORTION_BIAS * fit.distortion), frequency[on_line]
    advice = None
    if fit.misfit > POOR_FIT:
        advice = (
            "No inertia with modes and a delay fits this response. Drive the rig harder than its friction."
        )
    elif len(line) < 2 or line[-1] < MASS_LINE * line[0] or share > WIDEST_PARAMETER:
        advice = "Excite a wider band below the first mode, where the rig moves as one mass."
    elif value < 0:
        advice = NEGATIVE
    half = float(min(share, 1e3)) * abs(value)
    return Parameter(value, value - half, value + half, not advice, advice=advice)


def delay(fit: CurveFit, period: float) -> Parameter:
    """The dead time, and the lag of every factor that is no mode. Half a period of it is the hold's."""
    curve = fit.curve
    slopes: Doubles = np.zeros(len(curve.values))
    slopes[DELAY], value = 1 / (2 * np.pi * curve.top), curve.dead_time
    unseen = LEAST_DELAY_DOUBT * abs(value) + BEYOND * abs(curve.values[BEND]) * slopes[DELAY]
    unseen += abs(curve.values[LOSS]) / 2 * slopes[DELAY]  # dry friction's lead need not stay as it is
    parts = zip(curve.factors, curve.frequencies, curve.dampings, strict=True)
    for at, (factor, frequency, damping) in enumerate(parts):
        if factor.order == 1 or damping >= NO_PEAK or frequency > curve.top:
            lag = (
                -factor.side
                * factor.hand
                * (2 * damping if factor.order == 2 else 1)
                / (2 * np.pi * frequency)
            )
            slopes[FACTORS + 2 * at : FACTORS + 2 * at + 2] = -lag, lag
            value += float(lag)
            unseen += BEYOND * abs(lag) * (frequency > curve.top)
    half = DEVIATIONS * float(np.sqrt(slopes @ fit.covariance @ slopes + unseen**2))
    fits = fit.misfit <= POOR_FIT
    negligible = fits and abs(value) <= half <= period / 2
    leads = value + half < 0
    known = negligible or (fits and half <= WIDEST_PARAMETER * abs(value) and not leads)
    advice = "Excite higher frequencies, where a delay turns the phase."
    advice += " The output seems to lead the input, as under strong friction or late logging." * leads
    return Parameter(
        value, value - half, value + half, known, negligible, unit="s", advice=None if known else advice
    )
