"""The plots of a frozen model beside the measurements: of the last rows, or of those around an alarm."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator
from numpy.typing import NDArray
from scipy.ndimage import median_filter
from scipy.signal import welch

from rtid.event_log import ALARMS
from rtid.results import Event
from rtid_host.view.history import SPIKE_ROWS, KeptRows
from rtid_host.view.predicted import Trace, recent_fit
from rtid_host.view.report import drawing
from rtid_host.view.report.drawing import BLUE, GREY, VIOLET, Array, Picture, extremes, label, picture
from rtid_host.view.report.figures import MOST_PANELS, Scene
from rtid_host.view.report.timeline import Stretch

CYCLES = 24  # in view
FEWEST_SHOWN = 64  # rows
MOST_POINTS = 1200  # on a line
FEWEST_FOR_SPECTRUM = 64
LONGEST_SEGMENT = 4096  # rows of one of a spectrum's transforms
SPIKE = 10  # times a signal's usual distance from its running median


class Passage(NamedTuple):
    """Rows of one source, in which its clock was not set."""

    traces: list[Trace]
    stretch: Stretch
    alarm: Event | None  # that lies among them


def passage(scene: Scene) -> Passage:
    snapshot, timeline = scene.snapshot, scene.timeline
    rows, alarm = KeptRows(snapshot.recent_times, snapshot.recent), None
    if (around := scene.record.around_alarm) and len(around.times):
        alarms = [
            each for kind in ALARMS for each in scene.events if each.kind == kind and each.time is not None
        ]
        alarm = next(
            (each for each in alarms if around.times[0] <= (each.time or 0) <= around.times[-1]), None
        )
        rows = around if alarm else rows

    def inside(stretch: Stretch) -> NDArray[np.intp]:
        return np.flatnonzero((rows.times >= stretch.start) & (rows.times < stretch.end))

    stretch = (
        timeline.at(alarm.time or 0)
        if alarm
        else max(timeline.stretches[::-1], key=lambda each: len(inside(each)))
    )
    kept = inside(stretch)
    signals = {role: values[kept] for role, values in rows.signals.items()}
    traces = recent_fit(replace(snapshot, recent_times=rows.times[kept], recent=signals))[:MOST_PANELS]
    if scene.is_spiky:
        traces = [replace(each, measured=_without_spikes(each.measured)) for each in traces]
    return Passage(
        [each for each in traces if np.isfinite(each.measured - each.predicted).any()], stretch, alarm
    )


def _without_spikes(values: Array) -> Array:
    known, cleaned = np.flatnonzero(np.isfinite(values)), values.copy()
    if len(known):
        off = np.abs(values[known] - median_filter(values[known], 2 * SPIKE_ROWS + 1, mode="mirror"))
        cleaned[known[off > SPIKE * np.percentile(off, 90)]] = np.nan
    return cleaned if np.isfinite(cleaned).any() else values


def _in_view(trace: Trace, alarm: Event | None) -> slice:
    """A few dozen cycles: the last ones, or those to either side of the alarm."""
    known = np.flatnonzero(np.isfinite(trace.measured - trace.predicted))
    swing = trace.measured[known] - trace.measured[known].mean()
    sides = np.sign(swing[np.abs(swing) > 0.5 * swing.std()])  # noise about the mean is no cycle
    cycles = max(np.count_nonzero(np.diff(sides)) / 2, 1)
    first, end = known[0], known[-1] + 1
    rows = max(round((end - first) * CYCLES / cycles), FEWEST_SHOWN)
    if alarm:
        end = min(max(np.searchsorted(trace.times, alarm.time or 0) + rows // 2, first + rows), end)
    return slice(max(end - rows, first), end)


def fit(scene: Scene, shown: Passage) -> Iterator[Picture]:
    time = scene.timeline.axis(shown.stretch)
    for trace in shown.traces:
        rows, unit = _in_view(trace, shown.alarm), scene.unit(trace.output)
        times, measured, predicted = (
            trace.times[rows] + time.shift,
            trace.measured[rows],
            trace.predicted[rows],
        )
        ups = [label(trace.output, unit), label("residual", unit)]
        upper, lower = drawing.stack(time.label, ups, (drawing.HALF[0], 3.2), [3, 2])
        upper.plot(
            *extremes(times, measured, MOST_POINTS), color=GREY, alpha=0.6, linewidth=3, label="measured"
        )
        upper.plot(*extremes(times, predicted, MOST_POINTS), color=BLUE, linewidth=1.0, label="predicted")
        lower.plot(*extremes(times, measured - predicted, MOST_POINTS), color=VIOLET, linewidth=0.7)
        drawing.legend(upper)
        for axes in (upper, lower):
            scene.mark(axes, time)
        yield picture(trace.output, lower, wide=True)


def around_alarm(scene: Scene, shown: Passage) -> Iterator[Picture]:
    """An alarm comes some time after its cause, so this shows all the kept rows."""
    time = scene.timeline.axis(shown.stretch)
    for trace in shown.traces if shown.alarm else ():
        axes = drawing.panel(time.label, label("residual", scene.unit(trace.output)))
        residual = extremes(trace.times + time.shift, trace.measured - trace.predicted, MOST_POINTS)
        axes.plot(*residual, color=VIOLET, linewidth=0.7)
        scene.mark(axes, time)
        yield picture(trace.output, axes, wide=True)


def spectrum(scene: Scene, traces: Sequence[Trace], bandwidth: float | None) -> Iterator[Picture]:
    for trace in traces if scene.snapshot.clocked else ():
        known = np.flatnonzero(np.isfinite(trace.measured - trace.predicted))
        if len(known) < FEWEST_FOR_SPECTRUM or not np.ptp(trace.measured[known]):
            continue
        rate = 1 / max(float(np.median(np.diff(trace.times))), 1e-12)
        unit, rows = scene.unit(trace.output), np.arange(known[0], known[-1] + 1)
        axes = drawing.panel(
            "frequency (Hz)", f"density (dB re 1 {unit}/√Hz)" if " " not in unit else "density (dB/Hz)"
        )
        for values, colour, name in (
            (trace.measured, GREY, "measured"),
            (trace.measured - trace.predicted, VIOLET, "residual"),
        ):
            bridged = np.interp(rows, known, values[known])
            hertz, density = welch(bridged, rate, nperseg=min(len(rows) // 3, LONGEST_SEGMENT))
            axes.plot(*_by_log_bands(hertz[1:], density[1:]), color=colour, label=name)
        axes.set_xscale("log")
        decades = np.log10(hertz[-1] / hertz[1])
        axes.xaxis.set_major_locator(
            LogLocator(subs=(1,) if decades > 2.5 else (1, 3) if decades > 1.5 else (1, 2, 5))
        )
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.xaxis.set_minor_locator(NullLocator())
        if bandwidth and bandwidth < hertz[-1]:
            axes.axvspan(
                max(bandwidth, hertz[1]),
                hertz[-1],
                color=GREY,
                alpha=0.18,
                linewidth=0,
                label="above bandwidth",
            )
        drawing.legend(axes)
        yield picture(trace.output, axes)


def _by_log_bands(hertz: Array, density: Array) -> tuple[Array, Array]:
    """In dB, and averaged over bands that are equally wide on the plot."""
    starts = np.unique(np.geomspace(1, len(hertz), 200).astype(int)) - 1
    widths = np.diff(starts, append=len(hertz))
    mean = np.add.reduceat(density, starts) / widths
    return np.add.reduceat(hertz, starts) / widths, 10 * np.log10(np.where(mean > 0, mean, np.nan))
