"""The curves, scales and marks of a Bode plot, for every view that draws one."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rtid.results import bands
from rtid.results.fields import Mode, Response

Array = NDArray[np.float64]

TURN = 360.0  # degrees
MIDDLE_START = -60.0  # a phase starts within half a turn of this, so a position's starts near -180°
FIRST_POINTS = 5  # whose median is that start
WIDEST_RADIUS = 0.99  # of the size; a circle around zero has no bounds in decibels or in phase
LEAST_DECIBELS = 10.0  # on the scale
LABEL_WIDTH, LABEL_HEIGHT = 0.2, 0.11  # of a mode's label, as shares of the smallest plot
LABEL_ROWS = 3
MOST_TICKS = 7


class BodeTrace(NamedTuple):
    frequency: Array  # Hz
    values: Array  # (3, points): the magnitude in dB, the phase in degrees, and the coherence
    low: Array  # (2, points): the 95% band of the first two
    high: Array


class BodeCurve(NamedTuple):
    line: BodeTrace  # the supported points, with NaN wherever they must not be joined
    lone: BodeTrace  # supported points that have no such neighbour
    faded: BodeTrace  # the others


class Scale(NamedTuple):
    limits: tuple[float, float]
    ticks: list[float]


class Mark(NamedTuple):
    """A mode. The label of a resonance hangs from the top, and that of an antiresonance stands below."""

    frequency: float
    label: str
    above: bool
    offset: float  # of the label from its edge, as a share of the height
    side: str  # of the label that touches the mode's line


class Bode(NamedTuple):
    input: str
    output: str
    own: bool  # as opposed to the coupling from another axis
    measured: BodeCurve | None  # on this run; None while a frozen model has too little of it
    stored: BodeCurve | None  # of a frozen model
    marks: list[Mark]
    frequency: Scale
    scales: tuple[Scale, Scale, Scale]  # in the order of a trace's values


def plots(
    responses: Sequence[Response],
    modes: Sequence[Mode],
    tried: Sequence[Response] | None = None,
    *,
    most_points: tuple[int, int] | None = None,
) -> list[Bode]:
    """Of each pair that has points, with the own pairs first.

    With `tried`, the responses are a frozen model's, and these are of the samples since.
    `most_points` thins each own pair, and each other one, to about so many.
    """
    own, new = len(bands.own(responses)), {(each.input, each.output): each for each in tried or ()}
    found = []
    for at, each in enumerate(bands.own_first(responses)):
        is_own, most = at < own, most_points[at >= own] if most_points else None
        # The resonances are the whole rig's, but each pair has antiresonances of its own.
        shown = [m for m in modes if m.output == each.output and (is_own or m.kind == "resonance")]
        first = _curve(each, shown, most)
        measured, stored = first, None
        if tried is not None:
            again = new.get((each.input, each.output))
            measured, stored = _curve(again, shown, most, beside=first) if again else None, first
        if curves := [curve for curve in (measured, stored) if curve]:
            across = _frequency_scale(curves)
            marks = _marks(shown if is_own else (), across)
            scales = _magnitude_scale(curves, marks), _phase_scale(curves), Scale((-0.04, 1.06), [0, 0.5, 1])
            found.append(Bode(each.input, each.output, is_own, measured, stored, marks, across, scales))
    return found


def _curve(
    response: Response, modes: Sequence[Mode], most: int | None, beside: BodeCurve | None = None
) -> BodeCurve | None:
    value = np.array(response.real) + 1j * np.array(response.imaginary)
    drawable = np.isfinite(value) & (value != 0)
    if not drawable.any():
        return None
    frequency, value = np.array(response.frequency)[drawable], value[drawable]
    supported = np.array(response.supported, bool)[drawable]
    radius = np.fmin(np.array(response.uncertainty)[drawable], WIDEST_RADIUS)
    magnitude, phase = 20 * np.log10(abs(value)), _phase(frequency, value, supported, modes)
    if beside and supported.any():
        phase += _turns_to(beside, frequency[supported], phase[supported])
    swing = np.degrees(np.arcsin(radius))
    rows = np.array(
        [
            *(frequency, magnitude, phase, np.array(response.coherence)[drawable]),
            *(magnitude + 20 * np.log10(1 - radius), phase - swing),
            *(magnitude + 20 * np.log10(1 + radius), phase + swing),
        ]
    )
    stretch = np.cumsum(~supported | np.append(True, frequency[1:] > bands.WIDEST_STEP * frequency[:-1]))
    kept = _thinned(magnitude, supported, most)
    faded, rows, stretch = rows[:, kept & ~supported], rows[:, kept & supported], stretch[kept & supported]
    lone = np.bincount(stretch)[stretch] == 1
    line = np.insert(rows[:, ~lone], np.flatnonzero(np.diff(stretch[~lone])) + 1, np.nan, axis=1)
    return BodeCurve(
        *(BodeTrace(each[0], each[1:4], each[4:6], each[6:]) for each in (line, rows[:, lone], faded))
    )


def _phase(
    frequency: Array, value: NDArray[np.complex128], supported: NDArray[np.bool_], modes: Sequence[Mode]
) -> Array:
    """Unwrapped over the supported points. The others take the nearest turn, so their noise adds none.

    A sharp mode's half turn may be read either way, so only what the modes leave is unwrapped.
    """
    of_modes = np.zeros(len(frequency))
    for mode in modes:
        ratio = frequency / mode.frequency
        step = np.degrees(np.arctan2(2 * abs(mode.damping) * ratio, 1 - ratio**2))
        of_modes += -step if mode.kind == "resonance" else step
    phase = np.angle(value, deg=True)
    if not supported.any():
        return phase + _whole_turns(MIDDLE_START - phase)
    rest = np.unwrap((phase - of_modes)[supported], period=TURN)
    rest += _whole_turns(MIDDLE_START - np.median(rest[:FIRST_POINTS]))
    return phase + _whole_turns(of_modes + np.interp(frequency, frequency[supported], rest) - phase)


def _whole_turns(degrees: Array | np.floating) -> Array:
    return np.asarray(TURN * np.round(degrees / TURN))


def _turns_to(other: BodeCurve, frequency: Array, phase: Array) -> Array | float:
    known = np.isfinite(other.line.frequency)
    if not known.any():
        return 0.0
    theirs = np.interp(frequency, other.line.frequency[known], other.line.values[1, known])
    return _whole_turns(np.median(theirs - phase))


def _thinned(magnitude: Array, supported: NDArray[np.bool_], most: int | None) -> NDArray[np.bool_]:
    """Keeps the least and the greatest of each few neighbours, so that no peak or notch is lost."""
    if most is None or len(magnitude) <= most:
        return np.ones(len(magnitude), bool)
    kept, width = np.zeros(len(magnitude), bool), math.ceil(2 * len(magnitude) / most)
    for which in (np.flatnonzero(supported), np.flatnonzero(~supported)):
        if len(which):
            groups = np.pad(which, (0, -len(which) % width), "edge").reshape(-1, width)
            for pick in (np.argmin, np.argmax):
                kept[groups[np.arange(len(groups)), pick(magnitude[groups], axis=1)]] = True
            kept[which[[0, -1]]] = True
    return kept


def _extent(curves: Sequence[BodeCurve], quantity: int) -> tuple[float, float]:
    """Of the supported points with their band, or else of all. Noise must not flatten what is known."""
    traces = [trace for curve in curves for trace in (curve.line, curve.lone)]
    values = np.concatenate([edge[quantity] for trace in traces for edge in (trace.low, trace.high)])
    if not len(values):
        values = np.concatenate([curve.faded.values[quantity] for curve in curves])
    return float(np.nanmin(values)), float(np.nanmax(values))


def _multiples(low: float, high: float, steps: Sequence[float], most: int) -> list[float]:
    step = next((each for each in steps if (high - low) / each < most), steps[-1])
    return [step * count for count in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _magnitude_scale(curves: Sequence[BodeCurve], marks: Sequence[Mark]) -> Scale:
    low, high = _extent(curves, 0)
    spare = max(LEAST_DECIBELS - (high - low), 0) / 2
    low, high = low - spare, high + spare
    below, above = (
        max((mark.offset + LABEL_HEIGHT for mark in marks if mark.above == side), default=0) + 0.04
        for side in (False, True)
    )
    span = (high - low) / max(1 - below - above, 0.5)
    low, high = low - below * span, high + above * span
    return Scale((low, high), _multiples(low, high, (2, 5, 10, 20, 40, 100, 200), 6))


def _phase_scale(curves: Sequence[BodeCurve]) -> Scale:
    low, high = _extent(curves, 1)
    low, high = min(low, 45 * round(low / 45) - 45), max(high, 45 * round(high / 45) + 45)
    spare = 0.04 * (high - low)
    steps = (45, 90, 180, *(TURN * 2**power for power in range(12)))
    return Scale((low - spare, high + spare), _multiples(low, high, steps, 5))


def _frequency_scale(curves: Sequence[BodeCurve]) -> Scale:
    frequency = np.concatenate([trace.frequency for curve in curves for trace in curve])
    low, high = float(np.nanmin(frequency)), float(np.nanmax(frequency))
    spare = max(math.sqrt(10 * low / high), 1.12)  # at least a decade, which holds three ticks
    low, high = low / spare, high * spare
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for mantissas in ((1, 2, 5), (1, 3), (1,)):
        ticks = [float(f"{mantissa}e{decade}") for decade in decades for mantissa in mantissas]
        if len(ticks := [each for each in ticks if low <= each <= high]) <= MOST_TICKS:
            break
    return Scale((low, high), ticks)


def _marks(modes: Sequence[Mode], across: Scale) -> list[Mark]:
    """Each label takes the row where the last one is furthest behind, unless an earlier row has room."""
    low, high = across.limits
    ends = {above: [-math.inf] * LABEL_ROWS for above in (False, True)}
    marks = []
    for mode in sorted(modes, key=lambda each: each.frequency):
        place, above = math.log(mode.frequency / low) / math.log(high / low), mode.kind == "resonance"
        side = "right" if place > 1 - LABEL_WIDTH else "left"
        start, rows = place - LABEL_WIDTH * (side == "right"), ends[above]
        row = next((at for at, end in enumerate(rows) if end <= start), rows.index(min(rows)))
        rows[row] = start + LABEL_WIDTH
        label = f"{float(f'{mode.frequency:.3g}'):g} Hz"
        marks.append(Mark(mode.frequency, label, above, row * LABEL_HEIGHT, side))
    return marks
