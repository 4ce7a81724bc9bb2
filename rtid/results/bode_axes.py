"""Draws a Bode plot on matplotlib's axes, for notebooks and reports."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from rtid.results.bode import Bode, BodeCurve

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ACROSS = "frequency (Hz)"
UPS = ["magnitude (dB)", "phase (°)", "coherence (0–1)"]
HEIGHTS = [5.0, 3.0, 2.0]


class Colours(NamedTuple):
    measured: str
    stored: str
    faded: str
    marks: str
    paper: str


def draw(panels: Sequence["Axes"], bode: Bode, colours: Colours) -> None:
    """On three panels that share their frequency."""
    for quantity, (axes, scale) in enumerate(zip(panels, bode.scales, strict=True)):
        axes.set(xscale="log", xlim=bode.frequency.limits, ylim=scale.limits)
        axes.set_xticks(bode.frequency.ticks, [f"{each:g}" for each in bode.frequency.ticks])
        axes.set_yticks(scale.ticks)
        axes.minorticks_off()
        if bode.measured:
            faded = bode.measured.faded
            axes.plot(faded.frequency, faded.values[quantity], ".", color=colours.faded, ms=2.5, alpha=0.55)
            _supported(axes, bode.measured, quantity, colours.measured, "this run", 1.4)
        if bode.stored:
            _supported(axes, bode.stored, quantity, colours.stored, "stored", 0.9)
        for mark in bode.marks:
            axes.axvline(mark.frequency, color=colours.marks, lw=0.7, ls="--" if mark.above else ":")
    for mark in bode.marks:
        panels[0].annotate(
            mark.label,
            (mark.frequency, 1 - mark.offset if mark.above else mark.offset),
            (3 if mark.side == "left" else -3, -1 if mark.above else 1),
            xycoords=("data", "axes fraction"),
            textcoords="offset points",
            ha=mark.side,
            va="top" if mark.above else "bottom",
            color=colours.marks,
            bbox={"facecolor": colours.paper, "linewidth": 0, "pad": 0.5},
        )


def _supported(axes: "Axes", curve: BodeCurve, quantity: int, colour: str, label: str, width: float) -> None:
    line, lone = curve.line, curve.lone
    if quantity < len(line.low):
        axes.fill_between(
            line.frequency, line.low[quantity], line.high[quantity], color=colour, alpha=0.25, lw=0
        )
        axes.vlines(lone.frequency, lone.low[quantity], lone.high[quantity], color=colour, alpha=0.25)
    axes.plot(line.frequency, line.values[quantity], color=colour, linewidth=width, label=label)
    axes.plot(lone.frequency, lone.values[quantity], ".", color=colour, markersize=3)
