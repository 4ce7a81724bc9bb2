"""Everything that the page shows, as one JSON object."""

import threading
import time
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from rtid.errors import InputError
from rtid.models.family import Surface
from rtid.results import Parameter
from rtid.results.intervals import percent_open
from rtid_host.view.history import Array, Envelope, History, Snapshot
from rtid_host.view.predicted import recent_fit, surfaces
from rtid_host.view.tables import summary

LINE_BINS = 512
MOST_LANES = 24
FRESH_FOR = 0.2  # seconds; pages that ask within it share an answer
PREDICTING_SHARE = 0.1  # of a core, at most


class PageState:
    """Works on the server's threads, from snapshots."""

    def __init__(self, history: History, truth: Mapping[str, float] | None) -> None:
        self._history, self._truth = history, truth or {}
        self._lock = threading.Lock()
        self._encoded, self._due = b"", 0.0
        self._predicted: dict[str, Any] = {"fits": [], "surfaces": []}
        self._predicted_by: object = None
        self._predicting_due = 0.0

    def encoded(self) -> bytes:
        with self._lock:
            if time.monotonic() >= self._due:
                snapshot = self._history.snapshot()
                state = snapshot and self._describe(snapshot)
                self._encoded = msgspec.json.encode(state, enc_hook=lambda array: array.tolist())
                self._due = time.monotonic() + FRESH_FOR
            return self._encoded

    def _describe(self, snapshot: Snapshot) -> dict[str, Any]:
        status, result = snapshot.status, snapshot.status.result
        self._predict(snapshot)
        recent = np.column_stack([rows for role, rows in snapshot.recent.items() if role != "time"])
        return {
            "source": status.source,
            "summary": summary(result),
            "clocked": snapshot.clocked,
            "learning": snapshot.learning,
            "frozen": status.frozen,
            "free_run": status.free_run,
            "ended": status.ended,
            "share": status.share,
            "verdict": result.verdict,
            "answers": [answer._asdict() for answer in status.answers],
            "stream": result.stream,
            "behind": status.behind,
            "skipped": status.skipped,
            "warnings": result.warnings,
            "equations": [equation.text for equation in result.equations],
            "events": snapshot.events,
            "channels": [
                {
                    "name": name,
                    "recent": _line(snapshot.recent_times, recent[:, at]),
                    "whole": _zigzag(snapshot.lows[:, [0, 1 + at]], snapshot.highs[:, [0, 1 + at]]),
                }
                for at, name in enumerate(snapshot.channels[:MOST_LANES])
            ],
            "times": snapshot.times,
            "error": snapshot.error,
            "update_time": snapshot.update_time,
            "lost": snapshot.lost,
            "parameters": [
                self._parameter(name, result.parameters[name], track, status.target)
                for name, track in snapshot.parameters.items()
            ],
            **self._predicted,
        }

    def _parameter(self, name: str, parameter: Parameter, track: Array, target: float) -> dict[str, Any]:
        percent = percent_open(parameter)
        if parameter.fixed or parameter.negligible:
            verdict, level = "fixed" if parameter.fixed else "negligible", "plain"
        elif np.isfinite(percent):
            verdict, level = f"±{percent:.2g}%", "good" if percent <= target else "caution"
        else:
            verdict, level = "not identified", "caution"
        return {
            "name": name,
            "now": parameter,
            "verdict": verdict,
            "level": level,
            "truth": self._truth.get(name),
            "track": track.T,
        }

    def _predict(self, snapshot: Snapshot) -> None:
        began = time.monotonic()
        if snapshot.model is self._predicted_by or (
            began < self._predicting_due and not snapshot.status.ended
        ):
            return
        try:
            fits, drawn = recent_fit(snapshot), surfaces(snapshot.model)
        except InputError:  # such as a window with too few good timestamps; the next one may do
            fits, drawn = [], []
        self._predicted = {
            "fits": [
                {
                    "name": fit.output,
                    "measured": _line(fit.times, fit.measured),
                    "predicted": _line(fit.times, fit.predicted),
                }
                for fit in fits[:MOST_LANES]
            ],
            "surfaces": list(map(_surface, drawn)),
        }
        self._predicted_by = snapshot.model
        self._predicting_due = began + (time.monotonic() - began) / PREDICTING_SHARE


def _line(times: Array, values: Array) -> dict[str, Array]:
    """Few enough points to draw, with every spike among them."""
    if len(times) <= 2 * LINE_BINS:
        return {"x": times, "y": values}
    envelope = Envelope(2, LINE_BINS)
    envelope.add(np.column_stack([times, values]))
    return _zigzag(*envelope.bounds())


def _zigzag(lows: Array, highs: Array) -> dict[str, Array]:
    """Visits each bin's two extremes, in the order that the signal is heading."""
    middle = lows[:, 1] + highs[:, 1]
    falling = np.gradient(middle) < 0 if len(middle) > 1 else np.zeros(len(middle), bool)
    first, second = np.where(falling, highs[:, 1], lows[:, 1]), np.where(falling, lows[:, 1], highs[:, 1])
    return {
        "x": np.column_stack([lows[:, 0], highs[:, 0]]).ravel(),
        "y": np.column_stack([first, second]).ravel(),
    }


def _surface(surface: Surface) -> dict[str, Any]:
    from scipy.spatial import ConvexHull

    visited = surface.visited
    scaled = (visited - visited.mean(axis=0)) / (np.ptp(surface.positions), np.ptp(surface.velocities))
    outline = visited[ConvexHull(scaled, qhull_options="QJ").vertices]
    return {
        "names": surface.names,
        "x": surface.positions,
        "y": surface.velocities,
        "z": surface.force,
        "visited": visited.T,
        "outline": outline,
    }
