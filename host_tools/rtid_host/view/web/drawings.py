"""The points of the page's plots, with the unit of each axis."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rtid.models.family import FrictionCurve, Surface
from rtid.results import joints
from rtid_host.view.axis_units import AS_LOGGED, axis_units
from rtid_host.view.history import Array, Envelope, Snapshot
from rtid_host.view.predicted import friction_curves, recent_fit, surfaces

LINE_BINS = 512
MOST_LANES = 24
BRIEF_BINS, BRIEF_POINTS = 128, 48  # of a line and of an estimate, where a mechanism has many
DIGITS = 7  # that are sent of a value
NO_PREDICTIONS: Mapping[str, Any] = {"fits": [], "surfaces": [], "friction": []}


def units_of(snapshot: Snapshot) -> dict[str, str]:
    """By name, of the channels and the outputs."""
    if snapshot.model is None:
        awaits_model = snapshot.learning or snapshot.status.frozen  # its copy comes with the next snapshot
        stated = snapshot.status.stated_units
        return {} if awaits_model else {name: stated.get(name) or AS_LOGGED for name in snapshot.channels}
    units = dict.fromkeys(snapshot.channels, AS_LOGGED) | axis_units(snapshot.model)
    names = snapshot.model.names()
    # A source may have other names than those that the model was learned from.
    own = [name for role in snapshot.recent for name in names.get(role, ())]
    if len(own) == len(snapshot.channels):
        units |= {channel: units[name] for channel, name in zip(snapshot.channels, own, strict=True)}
    return units


def _limits(snapshot: Snapshot) -> tuple[int, int | None]:
    """The bins of a line, and the most lanes. A page shows a large mechanism joint by joint."""
    return (BRIEF_BINS, None) if joints.are_many(snapshot.status.result) else (LINE_BINS, MOST_LANES)


def channels(snapshot: Snapshot, units: Mapping[str, str]) -> list[dict[str, Any]]:
    recent = np.column_stack([rows for role, rows in snapshot.recent.items() if role != "time"])
    (bins, lanes), lows, highs = _limits(snapshot), snapshot.lows, snapshot.highs
    if len(lows) > 2 * bins:
        starts = np.arange(0, len(lows), -(-len(lows) // (2 * bins)))
        lows, highs = np.fmin.reduceat(lows, starts), np.fmax.reduceat(highs, starts)
    return [
        {
            "name": name,
            "unit": units.get(name, ""),
            "recent": _line(snapshot.recent_times, recent[:, at], bins),
            "whole": _zigzag(lows[:, [0, 1 + at]], highs[:, [0, 1 + at]]),
        }
        for at, name in enumerate(snapshot.channels[:lanes])
    ]


def tracks(snapshot: Snapshot) -> tuple[Array, dict[str, Array]]:
    """Their times, and each parameter's values, lows and highs."""
    count = len(snapshot.times)
    most = BRIEF_POINTS if joints.are_many(snapshot.status.result) else count
    kept = np.linspace(0, count - 1, min(count, most)).round().astype(int)
    return snapshot.times[kept], {name: _rounded(each[kept].T) for name, each in snapshot.parameters.items()}


def predictions(snapshot: Snapshot, units: Mapping[str, str]) -> Mapping[str, Any]:
    """What takes the model some work."""
    bins, lanes = _limits(snapshot)
    return {
        "fits": [
            {
                "name": fit.output,
                "unit": units.get(fit.output, AS_LOGGED),
                "measured": _line(fit.times, fit.measured, bins),
                "predicted": _line(fit.times, fit.predicted, bins),
            }
            for fit in recent_fit(snapshot)[:lanes]
        ],
        "surfaces": [_surface(each, units) for each in surfaces(snapshot.model)],
        "friction": [_friction(each, snapshot, units) for each in friction_curves(snapshot.model)],
    }


def _rounded(values: Array, digits: int = DIGITS) -> Array:
    """To so many significant digits, which halves their length in JSON."""
    with np.errstate(all="ignore"):
        decimals = np.nan_to_num(digits - 1 - np.floor(np.log10(np.abs(values))))
    scale = 10.0 ** np.clip(decimals, 0, 22)  # larger powers of ten are not exact
    return np.asarray(np.round(values * scale) / scale)


def _per_second(unit: str) -> str:
    return " or ".join(f"{each}/s" for each in unit.split(" or "))


def _friction(curve: FrictionCurve, snapshot: Snapshot, units: Mapping[str, str]) -> dict[str, Any]:
    motion, load = curve.names
    is_position = snapshot.model and motion in snapshot.model.names().get("position", ())
    return {
        "names": [f"speed of {motion}" if is_position else motion, load],
        "units": [_per_second(units[motion]) if is_position else units[motion], units[load]],
        "x": _rounded(curve.speeds),
        "y": _rounded(curve.friction),
        "half_widths": _rounded(curve.half_widths),
    }


def _line(times: Array, values: Array, bins: int) -> dict[str, Array]:
    """Few enough points to draw, with every spike among them."""
    if len(times) <= 2 * bins:
        return _points(times, values)
    envelope = Envelope(2, bins)
    envelope.add(np.column_stack([times, values]))
    return _zigzag(*envelope.bounds())


def _zigzag(lows: Array, highs: Array) -> dict[str, Array]:
    """Visits each bin's two extremes, in the order that the signal is heading."""
    middle = lows[:, 1] + highs[:, 1]
    falling = np.gradient(middle) < 0 if len(middle) > 1 else np.zeros(len(middle), bool)
    first, second = np.where(falling, highs[:, 1], lows[:, 1]), np.where(falling, lows[:, 1], highs[:, 1])
    return _points(
        np.column_stack([lows[:, 0], highs[:, 0]]).ravel(), np.column_stack([first, second]).ravel()
    )


def _points(times: Array, values: Array) -> dict[str, Array]:
    """A slow drift on a large value needs more digits than an estimate does."""
    return {"x": times.round(DIGITS), "y": _rounded(values, DIGITS + 3)}


def _surface(surface: Surface, units: Mapping[str, str]) -> dict[str, Any]:
    from scipy.spatial import ConvexHull

    (position, velocity, force), visited = surface.names, surface.visited
    place = units.get(position, AS_LOGGED)
    scaled = (visited - visited.mean(axis=0)) / (np.ptp(surface.positions), np.ptp(surface.velocities))
    outline = visited[ConvexHull(scaled, qhull_options="QJ").vertices]
    return {
        "names": surface.names,
        "units": [place, units.get(velocity, _per_second(place)), units.get(force, AS_LOGGED)],
        "x": surface.positions,
        "y": surface.velocities,
        "z": surface.force,
        "visited": visited.T,
        "outline": outline,
    }
