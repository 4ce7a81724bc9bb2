"""The plots of a whole run, and of the model that it ended with."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from rtid.models.family import FrictionCurve, Surface
from rtid.results import Event, Result, joints
from rtid.results.intervals import widest
from rtid_host.view.axis_units import AS_LOGGED
from rtid_host.view.history import RunRecord, Snapshot
from rtid_host.view.report import drawing, events
from rtid_host.view.report.drawing import BLUE, GREY, INK, LEVELS, Array, Picture, label, panel, picture
from rtid_host.view.report.timeline import RunTimeline, TimeAxis

MOST_PANELS = 24
MOST_BINS = 256  # across a channel's plot
MOST_LINES = 12  # of one kind of event; more would hide the plot
MARKED = (
    "change",
    "mismatch",
    "mark",
    "restart",
    "gap",
    "stuck",
    "jump",
    "reset",
    "freeze",
    "unfreeze",
    "disconnected",
)
SPIKY = ("spike", "out-of-range", "rejected")  # events that say that some values are not the rig's
BEYOND = 0.5  # of a channel's sustained range: a brief value further outside it is a spike


@dataclass(frozen=True)
class Scene:
    """What every plot of a run is drawn from."""

    snapshot: Snapshot
    record: RunRecord
    timeline: RunTimeline
    events: Sequence[Event]

    @property
    def is_spiky(self) -> bool:
        return any(self.record.totals.get(kind) for kind in SPIKY)

    def unit(self, name: str) -> str:
        return self.record.units.get(name, AS_LOGGED)

    def mark(self, axes: Axes, time: TimeAxis) -> None:
        """Events as dotted lines, and each source's start as a solid one with its number."""
        low, high = limits = axes.get_xlim()
        for kind in MARKED:
            alike = [each for each in self.events if each.kind == kind and each.time is not None]
            shown = [each for each in alike if low <= (each.time or 0) + time.shift <= high]
            for each in shown if len(shown) <= MOST_LINES or kind == events.NOTE else shown[:1]:
                axes.axvline(
                    (each.time or 0) + time.shift,
                    color=LEVELS[events.level_of(each)],
                    linestyle=":",
                    linewidth=1.5,
                )
        axes.set_xlim(limits)

    def over_the_run(self, axes: Axes) -> None:
        time, joins = self.timeline.whole(), self.timeline.joins
        if (end := np.nanmax(self.snapshot.highs[:, 0], initial=joins[0])) > joins[0]:
            axes.set_xlim(joins[0] + time.shift, end + time.shift)
        self.mark(axes, time)
        for number, start in enumerate(joins if len(joins) > 1 else (), 1):
            axes.axvline(start, color=INK, linewidth=0.7)
            if len(joins) <= MOST_LINES or number % 5 == 1:
                axes.text(start, 1, f" {number}", transform=axes.get_xaxis_transform(), va="bottom")


def _followed(result: Result) -> dict[str, str]:
    """The parameters to draw, with their captions. Of many, each joint's widest that is identified."""
    if not joints.are_many(result):
        return {name: name for name in list(result.parameters)[:MOST_PANELS]}
    captions = {}
    for title, own in joints.grouped(result):
        if name := widest({name: each for name, each in own.items() if each.verdict == "identified"} or own)[
            0
        ]:
            captions[name] = f"{name}, of joint {title}"
    return captions


def estimates(scene: Scene, result: Result) -> Iterator[Picture]:
    snapshot, time, parameters = scene.snapshot, scene.timeline.whole(), result.parameters
    times, first = snapshot.times, scene.timeline.joins[0]
    for name, caption in _followed(result).items():
        track = snapshot.parameters[name]
        if parameters[name].fixed or not np.isfinite(track[:, 0]).any():
            continue
        axes = panel(time.label, parameters[name].unit or "unit not stated", drawing.THIRD)
        # The first estimates are wild, and would flatten all that follows.
        late = track[times >= first + (times[-1] - first) / 3]
        if np.isfinite(late).any() and (span := np.nanmax(late) - np.nanmin(late)) > 0:
            low, high = axes.set_ylim(np.nanmin(late) - 0.4 * span, np.nanmax(late) + 0.4 * span)
            track = np.clip(track, low - 9 * span, high + 9 * span)
        axes.fill_between(times + time.shift, track[:, 1], track[:, 2], color=BLUE, alpha=0.2, linewidth=0)
        axes.plot(times + time.shift, track[:, 0], color=BLUE)
        scene.over_the_run(axes)
        yield picture(caption, axes)


def error(scene: Scene) -> Iterator[Picture]:
    snapshot, time = scene.snapshot, scene.timeline.whole()
    if np.isfinite(snapshot.error).any():
        axes = panel(time.label, "error (%)")
        axes.plot(snapshot.times + time.shift, 100 * snapshot.error, color=BLUE)
        known = snapshot.error[np.isfinite(snapshot.error)]
        axes.set_ylim(0, 100 * max(min(3 * known[len(known) // 2 :].max(), 1.1 * known.max()), 1e-9))
        scene.over_the_run(axes)
        yield picture("", axes, wide=True)


def channels(scene: Scene) -> Iterator[Picture]:
    snapshot, time = scene.snapshot, scene.timeline.whole()
    starts = np.arange(0, len(snapshot.lows), len(snapshot.lows) // MOST_BINS + 1)
    for at, name in enumerate(snapshot.channels[:MOST_PANELS] if len(starts) else ()):
        axes = panel(time.label, label(name, scene.unit(name)), (drawing.HALF[0], 1.7))
        times, bounds = (
            snapshot.lows[:, 0] + time.shift,
            [snapshot.lows[:, 1 + at], snapshot.highs[:, 1 + at]],
        )
        low, high = scene.record.sustained[:, at]
        if scene.is_spiky and high > low:
            far = np.abs(np.array(bounds) - (low + high) / 2) > (0.5 + BEYOND) * (high - low)
            bounds = list(np.where(far, np.where(far[::-1], np.nan, bounds[::-1]), bounds))
            spikes = times[far.any(axis=0)]
            axes.plot(spikes, np.ones(len(spikes)), "|", color=GREY, transform=axes.get_xaxis_transform())
            axes.margins(y=0.12)
        lows, highs = np.fmin.reduceat(bounds[0], starts), np.fmax.reduceat(bounds[1], starts)
        axes.fill_between(times[starts], lows, highs, facecolor=(BLUE, 0.4), edgecolor=BLUE, linewidth=0.9)
        scene.over_the_run(axes)
        yield picture(name, axes)


def friction(scene: Scene, curves: Sequence[FrictionCurve]) -> Iterator[Picture]:
    for curve in curves[:MOST_PANELS]:
        motion, load = curve.names
        unit = scene.unit(motion)
        speed = unit if motion in scene.record.names.get("velocity", ()) else _per_second(unit)
        axes = panel(f"speed ({speed})", label(load, scene.unit(load)))
        for way in (curve.speeds < 0, curve.speeds > 0):
            speeds, values, halves = curve.speeds[way], curve.friction[way], curve.half_widths[way]
            axes.fill_between(speeds, values - halves, values + halves, color=BLUE, alpha=0.2, linewidth=0)
            axes.plot(speeds, values, color=BLUE)
        yield picture(f"{load} against the speed of {motion}", axes)


def surface(scene: Scene, surfaces: Sequence[Surface]) -> Iterator[Picture]:
    for each in surfaces:
        position, velocity, force = each.names
        if not np.isfinite(each.force).any():
            continue
        unit = scene.record.units.get(position, "rad or m")
        speed = scene.record.units.get(velocity, _per_second(unit))
        axes = panel(label(position, unit), label(velocity, speed), (drawing.HALF[0], 3.0))
        levels = axes.contourf(each.positions, each.velocities, each.force, 16, cmap="viridis")
        visited: Array = each.visited[:: len(each.visited) // MOST_BINS + 1]
        axes.plot(
            *visited.T, ".", color="#fefefe", markeredgecolor="#010101", markeredgewidth=0.3, markersize=4
        )
        bar = axes.inset_axes((1.03, 0, 0.04, 1))
        axes.figure.colorbar(levels, cax=bar, label=label(force, scene.unit(force)))
        yield picture(f"{force} over {position} and {velocity}", axes)


def _per_second(unit: str) -> str:
    return f"{unit}, per s" if unit == AS_LOGGED else " or ".join(f"{each}/s" for each in unit.split(" or "))
