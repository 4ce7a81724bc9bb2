"""A report's plots, each as an SVG image in a data URL."""

import base64
import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from scipy.signal import welch

from rtid.models.family import FrictionCurve, Surface
from rtid.results.display import AMBER, BLUE, GREY
from rtid_host.view.history import Snapshot
from rtid_host.view.predicted import Trace
from rtid_host.view.text import printable

WIDTH = 10.0
MOST_PANELS = 24
FEWEST_FOR_SPECTRUM = 64
ORANGE = "#d9560b"
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,  # a channel's name may hold a dollar sign
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e9ecf0",
    "lines.linewidth": 1.1,
    "legend.frameon": False,
}


@contextmanager
def styled() -> Iterator[None]:
    # The browser draws the text, so a glyph that matplotlib lacks is no loss.
    with matplotlib.rc_context(STYLE), warnings.catch_warnings(action="ignore"):
        yield


def _panels(titles: Sequence[str], columns: int, height: float) -> tuple[Figure, list[Any]]:
    titles = titles[:MOST_PANELS]
    columns = min(columns, len(titles))
    rows = -(-len(titles) // columns)
    figure = Figure((WIDTH, 0.4 + height * rows), layout="constrained")
    panels = [
        figure.add_subplot(rows, columns, at + 1, title=printable(title)) for at, title in enumerate(titles)
    ]
    return figure, panels


def _image(figure: Figure, label: str) -> str:
    figure.supxlabel(label, fontsize=9)
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def _clock(snapshot: Snapshot) -> str:
    return "stream time (s)" if snapshot.clocked else "sample"


def _mark_events(panel: Any, snapshot: Snapshot) -> None:
    for event in snapshot.events:
        if event.kind in ("change", "mismatch", "mark", "restart", "gap", "stuck", "jump", "reset", "freeze"):
            panel.axvline(event.time, color=ORANGE if event.kind == "change" else GREY, linestyle=":")


def convergence(snapshot: Snapshot) -> str | None:
    if not (snapshot.learning and snapshot.parameters):
        if not np.isfinite(snapshot.error).any():
            return None
        error = "Free-run error" if snapshot.status.free_run else "Error over all samples so far"
        figure, (panel,) = _panels([f"{error}, % of the target's deviation"], 1, 2.0)
        panel.plot(snapshot.times, 100 * snapshot.error, color=BLUE)
        panel.set_ylim(0, 300 * np.nanmax(snapshot.error[len(snapshot.error) // 2 :], initial=1e-9))
        _mark_events(panel, snapshot)
        return _image(figure, _clock(snapshot))
    figure, panels = _panels(list(snapshot.parameters), 4, 1.6)
    for panel, track in zip(panels, snapshot.parameters.values(), strict=False):
        panel.fill_between(snapshot.times, track[:, 1], track[:, 2], color=BLUE, alpha=0.18, linewidth=0)
        panel.plot(snapshot.times, track[:, 0], color=BLUE)
        # The first estimates are wild, and would flatten all that follows.
        late = track[snapshot.times >= snapshot.times[-1] / 3]
        if np.isfinite(late).any() and (span := np.nanmax(late) - np.nanmin(late)) > 0:
            panel.set_ylim(np.nanmin(late) - 0.4 * span, np.nanmax(late) + 0.4 * span)
        panel.set_xlim(0, snapshot.times[-1])
        panel.locator_params(nbins=4)
        _mark_events(panel, snapshot)
    return _image(figure, _clock(snapshot))


def fit(fits: Sequence[Trace], snapshot: Snapshot) -> str | None:
    if not fits:
        return None
    figure, panels = _panels([each.output for each in fits], 1, 1.7)
    for panel, each in zip(panels, fits, strict=False):
        shown = slice(None, None, len(each.times) // 4000 + 1)
        for values, colour, width, label in (
            (each.measured, GREY, 2.2, "measured"),
            (each.predicted, BLUE, 1.0, "predicted"),
            (each.measured - each.predicted, ORANGE, 0.7, "residual"),
        ):
            panel.plot(each.times[shown], values[shown], color=colour, linewidth=width, label=label)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=3)
    return _image(figure, _clock(snapshot))


def spectrum(fits: Sequence[Trace], bandwidth: float | None) -> str | None:
    usable = [
        (each, known)
        for each in fits
        if (known := np.isfinite(each.measured - each.predicted)).sum() >= FEWEST_FOR_SPECTRUM
    ]
    if not usable:
        return None
    figure, panels = _panels([each.output for each, _ in usable], 2, 2.4)
    for panel, (each, known) in zip(panels, usable, strict=False):
        rate = 1 / max(float(np.median(np.diff(each.times))), 1e-12)
        for values, colour, label in (
            (each.measured, GREY, "measured"),
            (each.measured - each.predicted, ORANGE, "residual"),
        ):
            hertz, density = welch(values[known], rate, nperseg=known.sum() // 3)
            panel.plot(np.log10(hertz[1:]), 10 * np.log10(density[1:] + 1e-300), color=colour, label=label)
        if bandwidth:
            panel.axvline(np.log10(bandwidth), color=AMBER, linestyle="--", label="bandwidth")
        panel.locator_params(axis="x", integer=True)
        panel.xaxis.set_major_formatter(lambda decade, _: f"{10**decade:.3g}")
        panel.set_ylabel("dB per Hz")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=3)
    return _image(figure, "frequency (Hz)")


def friction(curves: Sequence[FrictionCurve]) -> str | None:
    if not curves:
        return None
    figure, panels = _panels(
        [f"{curve.names[1]} against the speed of {curve.names[0]}" for curve in curves], 2, 3.0
    )
    for panel, curve in zip(panels, curves, strict=False):
        for way in (curve.speeds < 0, curve.speeds > 0):
            speeds, values, halves = curve.speeds[way], curve.friction[way], curve.half_widths[way]
            panel.fill_between(speeds, values - halves, values + halves, color=BLUE, alpha=0.2, linewidth=0)
            panel.plot(speeds, values, color=BLUE)
    return _image(figure, "speed (rad/s or m/s)")


def surface(surfaces: Sequence[Surface]) -> str | None:
    if not surfaces:
        return None
    figure, panels = _panels([each.names[2] for each in surfaces], 2, 3.4)
    for panel, each in zip(panels, surfaces, strict=False):
        levels = panel.contourf(each.positions, each.velocities, each.force, 16, cmap="RdBu_r")
        panel.plot(*each.visited.T, ".", color="black", markersize=2)
        panel.set(xlabel=printable(each.names[0]), ylabel=printable(each.names[1]))
        figure.colorbar(levels)
    return _image(figure, "")


def channels(snapshot: Snapshot) -> str | None:
    if not (snapshot.channels and len(snapshot.lows)):
        return None
    figure, panels = _panels(snapshot.channels, 2, 1.25)
    for at, panel in enumerate(panels, 1):
        panel.fill_between(
            snapshot.lows[:, 0], snapshot.lows[:, at], snapshot.highs[:, at], color=BLUE, linewidth=0.8
        )
        _mark_events(panel, snapshot)
    return _image(figure, _clock(snapshot))
