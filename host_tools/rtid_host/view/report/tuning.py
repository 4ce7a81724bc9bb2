"""The report of `rtid tune`."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MultipleLocator, NullLocator

from rtid.atomic import write_atomically
from rtid_host.tune.cautions import NOTES
from rtid_host.tune.controller import DIFFERENCE_EQUATION
from rtid_host.tune.loops import SETTLED, TunedLoop
from rtid_host.tune.tuning import Tuning
from rtid_host.view import tuning as words
from rtid_host.view.report import drawing
from rtid_host.view.report.document import render
from rtid_host.view.report.drawing import BLUE, GREY, GRID, HALF, INK, VIOLET, Picture
from rtid_host.view.report.invocation import Invocation
from rtid_host.view.text import say

BODE = (HALF[0], 3.8)
BELOW = 20.0  # how far below the crossover the plot starts
LOWEST_DB = -70.0
MOST_POINTS = 1500
STEP_SHOWN = (2.0, 1.3, 30.0)  # least cycles of the crossover, times the settling time, and most cycles


class ShownLoop(NamedTuple):
    loop: TunedLoop
    pictures: list[Picture]


def write_tuning_report(
    path: Path, tuning: Tuning, model_file: Path, phase_margin: float, crossover: float | None
) -> None:
    flags = [("--phase-margin", f"{phase_margin:.15g}")]
    flags += [("--crossover", f"{crossover:.15g}")] if crossover else []
    with drawing.styled():
        loops = [
            ShownLoop(each, [_open_loop(each), _step(each), _sensitivity(each)]) for each in tuning.loops
        ]
    html = render(
        "tuning.jinja",
        verdict=tuning.verdict,
        tuning=tuning,
        model_file=str(model_file),
        loops=loops,
        words=words,
        notes=NOTES,
        equation=DIFFERENCE_EQUATION,
        command=str(Invocation("tune", (str(model_file),), tuple(flags))),
    )
    write_atomically(path, html.encode(errors="replace"))
    say(f"Wrote the report {path}.")


def _decibels(values: np.ndarray) -> np.ndarray:
    return np.asarray(20 * np.log10(abs(values)))


def _degrees(values: np.ndarray) -> np.ndarray:
    """From -360 to 0, so that -180 is in the middle."""
    return np.asarray(np.angle(-values, deg=True) - 180)


def _shown_frequencies(loop: TunedLoop) -> np.ndarray:
    frequency = loop.plant.grid.frequency
    frequency = frequency[(frequency >= loop.crossover / BELOW) & (frequency <= 4 * loop.plant.top)]
    if not loop.plant.given.measured:
        frequency = np.geomspace(loop.crossover / BELOW, 0.49 * loop.plant.rate, MOST_POINTS)
    return frequency[:: math.ceil(len(frequency) / MOST_POINTS)]


def _over_frequency(axes: Axes, loop: TunedLoop, frequency: np.ndarray) -> None:
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlim(frequency[0], frequency[-1])
    for span in ((frequency[0], loop.plant.bottom), (loop.plant.top, frequency[-1])):
        if span[0] < span[1]:
            axes.axvspan(*span, color=GRID, alpha=0.6, linewidth=0, zorder=0)


def _open_loop(loop: TunedLoop) -> Picture:
    plant, found, frequency = loop.plant, loop.margins, _shown_frequencies(loop)
    values = loop.at(frequency)
    points = plant.values * plant.lateness(plant.points) * loop.controller.at(plant.points)
    images = []
    for width in (BODE[0], drawing.WIDE):
        gain, phase = drawing.stack("frequency (Hz)", ["gain (dB)", "phase (°)"], (width, BODE[1]))
        angles = _degrees(values)
        angles[1:][abs(np.diff(angles)) > 180] = np.nan
        for axes, line, dots, level in (
            (gain, _decibels(values), _decibels(points), 0),
            (phase, angles, _degrees(points), -180),
        ):
            _over_frequency(axes, loop, frequency)
            axes.axhline(level, color=GREY, linewidth=0.8)
            if len(dots):
                axes.plot(plant.points, dots, ".", color=GREY, markersize=3.5, label="measured")
            axes.plot(frequency, line, color=BLUE, label="open loop")
        gain.set_ylim(bottom=max(gain.get_ylim()[0], LOWEST_DB))
        phase.set_ylim(-360, 0)
        phase.yaxis.set_major_locator(MultipleLocator(90))
        for each in found.crossings:
            gain.plot(each.frequency, 0, "o", color=VIOLET, markersize=4)
        at = found.worst.frequency
        _mark(phase, at, -180, _degrees(loop.at(np.array([at])))[0], f"{found.worst.phase_margin:.0f}°")
        if found.gain_margin and found.gain_margin_at and found.gain_margin_at < frequency[-1]:
            margin = 20 * math.log10(found.gain_margin)
            _mark(gain, found.gain_margin_at, 0, -margin, f"{margin:.1f} dB")
        drawing.legend(gain)
        images.append(drawing.picture("", gain).image)
    return Picture("The open loop, with its margins", *images)


def _mark(axes: Axes, at: float, level: float, value: float, text: str) -> None:
    """A bar from the level to the curve, labelled on the level's other side."""
    axes.plot([at, at], [level, value], color=VIOLET, linewidth=2)
    above = value < level
    axes.annotate(
        text,
        (at, level),
        xytext=(0, 4 if above else -4),
        textcoords="offset points",
        ha="center",
        va="bottom" if above else "top",
        color=VIOLET,
    )


def _step(loop: TunedLoop) -> Picture:
    step, (least, beyond, most) = loop.step, STEP_SHOWN
    end = np.clip(beyond * (step.settling_time or np.inf), least / loop.crossover, most / loop.crossover)
    axes, shown = drawing.panel("time (s)", "position (% of the step)"), step.time <= end
    axes.axhspan(100 * (1 - SETTLED), 100 * (1 + SETTLED), color=GREY, alpha=0.3, linewidth=0)
    axes.plot(*drawing.extremes(step.time[shown], 100 * step.position[shown], MOST_POINTS), color=BLUE)
    return drawing.picture("The predicted step, without feedforward or saturation", axes)


def _sensitivity(loop: TunedLoop) -> Picture:
    frequency = _shown_frequencies(loop)
    values, axes = loop.at(frequency), drawing.panel("frequency (Hz)", "gain (dB)")
    _over_frequency(axes, loop, frequency)
    axes.plot(frequency, _decibels(values / (1 + values)), color=BLUE, label="position / target")
    axes.plot(frequency, _decibels(1 / (1 + values)), color=INK, label="sensitivity")
    axes.set_ylim(-30, 10)
    drawing.legend(axes)
    return drawing.picture("The closed loop", axes)
