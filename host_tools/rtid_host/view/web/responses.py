"""The page's Bode plots. Every pair is sent, so that a page can show any after rtid has gone."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rtid.results import bands, bode, display
from rtid_host.view.answers import Status
from rtid_host.view.axis_units import decibels

POINTS = 1500  # for all the own pairs, and again for all the others
FEWEST_POINTS = 64  # of a pair


def responses(status: Status, units: Mapping[str, str]) -> list[dict[str, Any]]:
    result = status.result
    own = len(bands.own(result.responses))
    of_own, of_others = (max(POINTS // max(n, 1), FEWEST_POINTS) for n in (own, len(result.responses) - own))
    shown = result.responses if status.tried is None else status.tried
    lines = {(each.output, each.input): display.band_line(each) for each in shown}
    return [
        {
            "name": f"{each.output} / {each.input}",
            "unit": decibels(each.output, each.input, units),
            "band": lines.get((each.output, each.input), "Nothing new has been measured yet."),
            "measured": _curve(each.measured),
            "stored": _curve(each.stored),
            "marks": [mark._asdict() for mark in each.marks],
            "frequency": each.frequency._asdict(),
            "scales": [scale._asdict() for scale in each.scales],
        }
        for each in bode.plots(result.responses, result.modes, status.tried, most_points=(of_own, of_others))
    ]


def _curve(curve: bode.BodeCurve | None) -> dict[str, Any] | None:
    if curve is None:
        return None
    return {"line": _banded(curve.line), "lone": _banded(curve.lone), "faded": _points(curve.faded)}


def _points(trace: bode.BodeTrace) -> dict[str, Any]:
    return {"x": [float(f"{each:.5g}") for each in trace.frequency], "y": np.round(trace.values, 2)}


def _banded(trace: bode.BodeTrace) -> dict[str, Any]:
    return _points(trace) | {"low": np.round(trace.low, 2), "high": np.round(trace.high, 2)}
