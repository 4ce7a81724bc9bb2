"""Signals to add to a controller's output, for a frequency response.

Each is the second difference of a path that fades in from zero and out again. So it has no mean, and a
free mass that it drives ends at rest where it began.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rtid import checks, limits
from rtid.errors import InputError
from rtid_host.excite.design import MOST_VALUES, Waveform, per_axis
from rtid_host.excite.signals import FADE, MARGIN, Array

USUAL_BAND = (1e-3, 0.1)  # of the rate
HIGHEST = 0.4  # of the rate
FEWEST_CYCLES = 4  # of the lowest frequency, in one axis's share of the duration
FEWEST_TONES = 4  # of an axis
PERIOD_CYCLES = 4  # of the lowest tone, for each axis, in a multisine's period
CLIPPINGS, CLIP_LEVEL = 150, 1.3  # rounds that lower a multisine's crest, and where they cut, over its RMS
NOISE_CLIPPINGS, NOISE_LEVEL = 3, 2.5
LAST_CYCLES = 10  # over which a chirp fades out


@dataclass(frozen=True)
class InjectionRequest(Waveform):
    peaks: Sequence[float]  # for all axes or per axis


@dataclass(frozen=True)
class _Plan:
    """Time is in rows, and frequency in cycles a row."""

    rows: int
    axes: int
    low: float
    high: float
    random: np.random.Generator


def injection(request: InjectionRequest) -> tuple[Array, dict[str, Any]]:
    """The signal, as (time, axes), and its summary."""
    rate = checks.real("--rate", request.rate, 1e-3, 1e6)
    axes = checks.whole(
        "--axes", len(request.peaks) if request.axes is None else request.axes, 1, limits.AXES
    )
    peaks = per_axis("--max-input", request.peaks, axes, 1e-9)
    steps = round(checks.real("--duration", request.duration, 100 / rate, MOST_VALUES / axes / rate) * rate)
    low, high = _band(request.band, rate, steps / rate, axes)
    random = np.random.default_rng(checks.whole("--seed", request.seed, 0, 2**32 - 1))
    path = SHAPES[checks.one_of("shape with --max-input", request.shape, SHAPES)]
    # Two rows of rest at each end leave the first and the last difference zero.
    padded = np.pad(path(_Plan(steps - 1, axes, low / rate, high / rate, random)), ((2, 2), (0, 0)))
    signal = np.diff(padded, 2, axis=0)
    signal *= MARGIN * peaks / abs(signal).max(axis=0)
    return signal, {
        "shape": request.shape,
        "duration": steps / rate,
        "band": [low, high],
        "peaks": {"input": abs(signal).max(axis=0).tolist()},
        "rms": np.sqrt(np.mean(signal**2, axis=0)).tolist(),
    }


def _band(asked: Sequence[float] | None, rate: float, duration: float, axes: int) -> tuple[float, float]:
    lowest = FEWEST_CYCLES * axes / duration
    band = asked or (max(USUAL_BAND[0] * rate, lowest), USUAL_BAND[1] * rate)
    if asked and not (len(band) == 2 and 0 < band[0] < band[1] <= HIGHEST * rate):
        raise InputError(
            f"--band takes LOW,HIGH in Hz, rising, and up to {HIGHEST * rate:g} at this rate.\n"
            f"Try: --band {USUAL_BAND[0] * rate:g},{USUAL_BAND[1] * rate:g}"
        )
    low, high = map(float, band)
    if low < lowest or high - low < 2 * FEWEST_TONES * axes / duration:
        raise InputError(
            f"{duration:g} s is too short for a band from {low:.3g} to {high:.3g} Hz.\n"
            "Try: a longer --duration, or a --band that starts higher and is wider"
        )
    return low, high


def _multisine(plan: _Plan) -> Array:
    """Equal tones at the harmonics of one period, which are dealt out to the axes in turn."""
    wanted = plan.axes * max(PERIOD_CYCLES / plan.low, FEWEST_TONES / (plan.high - plan.low))
    period = min(round(wanted), plan.rows // 2)
    harmonics, paths = _harmonics(plan, period), []
    for axis in range(plan.axes):
        own = harmonics[axis :: plan.axes]
        tones = np.exp(2j * np.pi * plan.random.random(len(own)))
        for _ in range(CLIPPINGS):
            tones = np.exp(1j * np.angle(_clipped(tones, own, period, CLIP_LEVEL)))
        paths.append(_path(plan, tones, own, period))
    return np.column_stack(paths)


def _noise(plan: _Plan) -> Array:
    """White within the band, and without its rarest peaks."""
    harmonics, paths = _harmonics(plan, plan.rows), []
    for _ in range(plan.axes):
        tones = plan.random.standard_normal((len(harmonics), 2)) @ np.array([1, 1j])
        for _ in range(NOISE_CLIPPINGS):
            tones = _clipped(tones, harmonics, plan.rows, NOISE_LEVEL)
        paths.append(_path(plan, tones, harmonics, plan.rows))
    return np.column_stack(paths)


def _chirp(plan: _Plan) -> Array:
    """A logarithmic sweep upwards, of one axis after another."""
    rows = plan.rows // plan.axes
    growth = np.log(plan.high / plan.low) / rows
    frequency = plan.low * np.exp(growth * np.arange(rows))
    sweep = np.sin(2 * np.pi * (frequency - plan.low) / growth) / _second_difference(frequency)
    sweep *= _envelope(rows, 1 / plan.low, min(LAST_CYCLES / plan.high, FADE * rows))
    return np.pad(np.kron(np.eye(plan.axes), sweep[:, None]), ((0, plan.rows % plan.axes), (0, 0)))


def _harmonics(plan: _Plan, period: int) -> Any:
    return np.arange(int(np.ceil(plan.low * period)), int(plan.high * period) + 1)


def _wave(tones: Any, harmonics: Any, period: int) -> Array:
    spectrum = np.zeros(period // 2 + 1, complex)
    spectrum[harmonics] = tones
    return np.fft.irfft(spectrum, period)


def _clipped(tones: Any, harmonics: Any, period: int, level: float) -> Any:
    """The same harmonics of the wave, once it is cut at `level` times its RMS."""
    wave = _wave(tones, harmonics, period)
    return np.fft.rfft(wave.clip(-level * wave.std(), level * wave.std()))[harmonics]


def _path(plan: _Plan, tones: Any, harmonics: Any, period: int) -> Array:
    repeated = np.resize(_wave(tones / _second_difference(harmonics / period), harmonics, period), plan.rows)
    return np.asarray(repeated * _envelope(plan.rows, 1 / plan.low, 1 / plan.low))


def _second_difference(frequency: Array) -> Array:
    """Its gain."""
    return np.asarray(-((2 * np.sin(np.pi * frequency)) ** 2))


def _envelope(rows: int, rise: float, fall: float) -> Array:
    row = np.arange(rows, dtype=float)
    x = np.minimum(np.minimum(row / rise, row[::-1] / fall), 1)
    return np.asarray(x**3 * (10 - 15 * x + 6 * x * x))


SHAPES: dict[str, Callable[[_Plan], Array]] = {"multisine": _multisine, "chirp": _chirp, "noise": _noise}
