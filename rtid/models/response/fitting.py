"""Fits a curve to the supported points of a response, with as many factors as they call for.

The size is fitted first, since no delay wraps it: factors are added where it is farthest off, while each pays
for itself. The phase then gives the delay and the signs, and a last fit takes both, as the window sees them.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rtid.models.family import Doubles
from rtid.models.response.curve import BEND, DELAY, DRAG, FACTORS, GAIN, LOSS, SPRING, Curve, CurveFactor
from rtid.models.response.estimate import Points

FEWEST_POINTS = 12
POINTS_PER_FACTOR = 4
MOST_FACTORS = 16
# The least deviation of a point, since no real rig is more linear. It grows with the height of a peak or the
# depth of a dip, where friction and play distort the most.
FLOOR = 0.015
OUTLIER = 3.0  # deviations, beyond which a point's pull fades (Cauchy's loss)
WORTH, WORTH_SHARE = 25.0, 0.08  # of the cost: a factor must save this much, and this share of it
FIRST_DAMPING = 0.04
PARTNER = 2.5  # the ratio of frequencies within which a peak's dip is looked for
TREND_POINTS = 41
STEPS_PER_OCTAVE = 16
SCREENING, SETTLING = 4, 25  # steps of Levenberg-Marquardt
LONGEST_STEP = 0.7  # in any value
CONVERGED = 1e-3
MOST_TURNS = 16  # that a delay may turn the phase by, at the top of the band
MOST_CORRELATION = 0.96
# The deviations of weak priors at zero, which keep a narrow band from trading these for the gain.
PRIORS = {BEND: 0.3, LOSS: 0.2, DRAG: 1.0, SPRING: 0.5}
RISING = 0.4  # the slope of an acceleration's first octave, above which drag or a spring rules there
FALLEN = 0.3  # of the size's logarithm, by which it must drop behind that rise
SCATTER_POINTS = 9  # neighbours, whose differences tell the scatter
FEWEST_SCATTERED = 4 * SCATTER_POINTS  # among fewer, a mode that the curve lacks passes for scatter
SCATTERED = 1.5  # deviations, from which it is worth a second fit
FRICTION_REACH = 3.0  # times the frequency up to which friction or a spring rules
NO_PEAK = 0.5  # a damping; a factor with more is a lag or a lead
NODES, NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(5)
POLE, ZERO, LAG, LEAD = CurveFactor(-1, 2), CurveFactor(1, 2), CurveFactor(-1, 1), CurveFactor(1, 1)


@dataclass(frozen=True)
class CurveFit:
    curve: Curve
    covariance: Doubles  # of its values, widened by the misfit
    misfit: float  # the RMS of the relative error, beyond the points' own noise
    points: Points  # with their scatter
    distortion: float = 0.0  # the relative scatter beyond the noise, that a quarter of the points exceed


class _Try(NamedTuple):
    cost: float
    curve: Curve


class _Problem:
    def __init__(self, points: Points, start: Curve, rigid: bool, biased: bool) -> None:
        self.points, self.rigid = points, rigid
        variance = np.maximum(points.variance, _running_median(points.variance, 5))
        size = np.log(abs(points.value))
        floor = FLOOR * np.exp(abs(size - _octave_median(points.frequency, size)))
        # Noise on a measured input pulls the size down by up to the incoherent share.
        self.deviation = np.sqrt(variance / 2 + floor**2 + biased * ((1 - points.coherence) / 2) ** 2)
        self._priors = np.array([usual + abs(start.values[at]) for at, usual in PRIORS.items()]) ** -2
        self.with_phase = self.windowed = False

    def errors(self, curve: Curve) -> tuple[Doubles, Doubles]:
        """In deviations, and their slopes as (values, errors)."""
        frequency = self.points.frequency
        if self.windowed:
            nodes = np.maximum(
                frequency[:, None] + self.points.spread[:, None] * NODES, frequency[:, None] / 4
            )
            each, slopes = curve.with_slopes(nodes.ravel())
            each = each.reshape(nodes.shape) * (NODE_WEIGHTS / NODE_WEIGHTS.sum())
            value = each.sum(axis=1)
            slopes = np.einsum("vpn,pn->vp", slopes.reshape(-1, *nodes.shape), each) / value
        else:
            value, slopes = curve.with_slopes(frequency)
        ratio, slopes = self.points.value / value, slopes / self.deviation
        errors = np.log(abs(ratio)) / self.deviation
        if not self.with_phase:
            return errors, slopes.real
        return np.append(errors, np.angle(ratio) / self.deviation), np.hstack([slopes.real, slopes.imag])

    def priors(self, curve: Curve) -> Doubles:
        """Each value's information. That of one which must stay as it is, is infinite."""
        information = np.zeros(len(curve.values))
        information[list(PRIORS)] = self._priors
        information[[DELAY, LOSS] * (not self.with_phase) + [LOSS, DRAG, SPRING] * (not self.rigid)] = np.inf
        information[FACTORS + 1 :: 2] = [0.0 if each.order == 2 else np.inf for each in curve.factors]
        return information

    def descend(self, curve: Curve, steps: int) -> _Try:
        information = self.priors(curve)
        free = np.isfinite(information)
        prior = information[free]

        def cost(errors: Doubles, curve: Curve) -> float:
            return float(
                OUTLIER**2 * np.log1p((errors / OUTLIER) ** 2).sum() + prior @ curve.values[free] ** 2
            )

        errors, slopes = self.errors(curve)
        best, restraint = _Try(cost(errors, curve), curve), 1e-3
        for _ in range(steps):
            weighted = slopes[free] / (1 + (errors / OUTLIER) ** 2)
            normal = weighted @ slopes[free].T + np.diag(prior)
            pull = weighted @ errors - prior * best.curve.values[free]
            step = np.zeros(len(free))
            step[free] = np.linalg.solve(normal + restraint * np.diag(np.diag(normal) + 1), pull)
            # A damping that hardly matters asks for a long step, which must not shorten the others.
            step[FACTORS + 1 :: 2] = step[FACTORS + 1 :: 2].clip(-LONGEST_STEP, LONGEST_STEP)
            step /= max(
                1.0, abs(step[FACTORS:]).max(initial=0) / LONGEST_STEP, abs(step[:LOSS]).max() / np.pi
            )
            curve = best.curve.with_values(best.curve.values + step)
            found = self.errors(curve)
            if (saved := best.cost - cost(found[0], curve)) > 0:
                best, (errors, slopes), restraint = _Try(best.cost - saved, curve), found, restraint / 5
                if saved < CONVERGED * (best.cost + 1):
                    break
            else:
                restraint = max(10 * restraint, 0.01)
        return best


def fit(points: Points, *, rigid: bool, biased: bool) -> CurveFit | None:
    """`rigid` says that it is an acceleration's, and `biased` that the input was its own instrument."""
    if len(points.frequency) < FEWEST_POINTS:
        return None
    with np.errstate(all="ignore"):  # a step that overflows has no lower cost, and is not taken
        start = _start(points, rigid)
        problem = _Problem(points, start, rigid, biased)
        curve = _solved(problem, start)
        if (scattered := _with_scatter(problem, curve)) is not None:
            problem = _Problem(scattered, start, rigid, biased)
            curve = _solved(problem, start)
        found = _with_doubt(problem, curve)
    distortion = float(np.sqrt(np.quantile(problem.points.variance - points.variance, 0.75)))
    return found and replace(found, distortion=distortion)


def _solved(problem: _Problem, start: Curve) -> Curve:
    found = _pruned(problem, _grown(problem, problem.descend(start, SETTLING)))
    problem.with_phase = True
    found = _pruned(problem, _grown(problem, problem.descend(_phased(problem, found.curve), SETTLING)))
    problem.windowed = True
    return problem.descend(found.curve, SETTLING).curve


def _with_scatter(problem: _Problem, curve: Curve) -> Points | None:
    """The points, if they scatter by more than their coherence says, with that as their variance.

    Under a periodic signal, what friction and play distort is the same in each period, so it is coherent. It
    still differs from line to line like noise (Pintelon and Schoukens' stochastic nonlinear distortion).
    """
    if len(problem.deviation) < FEWEST_SCATTERED:
        return None
    size, phase = problem.errors(curve)[0].reshape(2, -1) * problem.deviation
    errors = size + 1j * phase
    steps = np.pad(abs(errors[2:] - errors[:-2]) ** 2 / 2, 1, "edge")  # next neighbours share a window
    scatter = _running_median(steps, SCATTER_POINTS) / np.log(2)  # the mean, if they are normal
    if (scatter > 2 * (SCATTERED * problem.deviation) ** 2).sum() < SCATTER_POINTS / 2:
        return None
    return replace(problem.points, variance=np.maximum(problem.points.variance, scatter))


def _start(points: Points, rigid: bool) -> Curve:
    frequency = points.frequency
    low = slice(max(np.searchsorted(frequency, 2 * frequency[0]), POINTS_PER_FACTOR))
    size, log_speed = np.log(abs(points.value[low])), np.log(2 * np.pi * frequency[low])
    slope = np.cov(size, log_speed)[0, 1] / np.var(log_speed, ddof=1)
    power = 0 if rigid else int(np.clip(np.round(slope), -2, 2))
    values = np.zeros(FACTORS)
    values[GAIN], values[DRAG] = np.median(size - power * log_speed), 0.3 * rigid
    if rigid and slope > RISING:  # the corner is where the rise ends
        sizes = _running_median(np.log(abs(points.value)), 5)
        rise = 2 if slope > 1.5 else 1
        lean = sizes - (rise - 0.5) * np.log(frequency)
        fallen = np.append(lean < np.maximum.accumulate(lean) - FALLEN, True)
        corner = int(lean[: fallen.argmax()].argmax())
        ratio = frequency[corner] / frequency[0]
        values[GAIN] = sizes[0] + rise * np.log(ratio)
        values[DRAG], values[SPRING] = (0.2 * ratio, ratio**2) if rise == 2 else (ratio, 0.0)
    return Curve(float(frequency[0]), float(frequency[-1]), values, power=power)


def _grown(problem: _Problem, best: _Try) -> _Try:
    most = min(MOST_FACTORS, len(problem.deviation) // POINTS_PER_FACTOR - 2)
    while mimics := _mimics(problem, best.curve):
        best = problem.descend(best.curve.without(*mimics), SETTLING)
    while len(best.curve.factors) < most:
        tries = [problem.descend(each, SCREENING) for each in _additions(problem, best.curve)]
        tries.sort(key=lambda each: each.cost + WORTH * len(each.curve.factors))
        settled = (problem.descend(each.curve, SETTLING) for each in tries[:2])
        plausible = (each for each in settled if not _mimics(problem, each.curve))
        found = min(plausible, key=_priced, default=best)
        added = len(found.curve.factors) - len(best.curve.factors)
        if not best.cost - found.cost > max(WORTH * added, WORTH_SHARE * best.cost):
            break
        best = found
    return best


def _mimics(problem: _Problem, curve: Curve) -> list[int]:
    """The factors that mimic friction. Smooth ones near it can follow any shape, and so can a zero without
    a dip, which no mechanism has. They would leave the gain and the delay no meaning.
    """
    low = curve.frequencies < FRICTION_REACH * max(curve.bottom, curve.mass_line_start)
    zero = np.array([each == ZERO for each in curve.factors], bool) & (curve.frequencies < curve.top)
    return np.flatnonzero((low | zero) & (curve.dampings > NO_PEAK) & problem.rigid).tolist()


def _priced(found: _Try) -> float:
    return found.cost + max(WORTH, WORTH_SHARE / 2 * found.cost) * len(found.curve.factors)


def _additions(problem: _Problem, curve: Curve) -> Iterator[Curve]:
    frequency = problem.points.frequency
    off = _running_median(np.log(abs(problem.points.value / curve.at(frequency))), 3)
    sharp = (off - _running_median(off, TREND_POINTS)) / np.hypot(problem.deviation, 5 * FLOOR)
    places: dict[tuple[int | None, int | None], None] = {}  # of a peak and of its dip
    for shape in (off, sharp):
        peak, dip = int(shape.argmax()), int(shape.argmin())
        places |= dict.fromkeys([(peak, None), (None, dip)])
        for at, way in ((peak, -1), (dip, 1)):
            low, high = np.searchsorted(frequency, [frequency[at] / PARTNER, frequency[at] * PARTNER])
            other = int(low + (way * (off if shape is off else sharp)[low:high]).argmax())
            places[(at, other) if way < 0 else (other, at)] = None
    for at_peak, at_dip in places:
        added = curve if at_peak is None else curve.with_factor(POLE, frequency[at_peak], FIRST_DAMPING)
        yield added if at_dip is None else added.with_factor(ZERO, frequency[at_dip], FIRST_DAMPING)
    yield curve.with_factor(LAG, curve.top, 1.0)
    if sum(each.side * each.order for each in curve.factors) < -1:  # the damper of a spring that it crosses
        yield curve.with_factor(LEAD, curve.top, 1.0)
    if not problem.rigid:
        for corner in np.geomspace(curve.bottom, curve.top, 4)[:-1]:
            yield from (curve.with_factor(each, corner, 1.0) for each in (LAG, LEAD))


def _pruned(problem: _Problem, best: _Try) -> _Try:
    """An early factor may have stood in for later ones. Only those that do little in the band are tried."""
    curve, frequency = best.curve, problem.points.frequency
    order = [int(at) for at in np.argsort(curve.frequencies)]
    groups = [(at,) for at in order] + list(pairwise(order))
    whole = curve.at(frequency)
    for group in sorted(
        groups, key=lambda each: np.std(np.log(abs(curve.without(*each).at(frequency) / whole)))
    )[:2]:
        found = problem.descend(curve.without(*group), SETTLING // 2)
        if _priced(found) < _priced(best):
            return _pruned(problem, found)
    return best


def _phased(problem: _Problem, curve: Curve) -> Curve:
    """The size leaves open the sign, the delay, and on which side each zero lies."""
    frequency, values = problem.points.frequency, curve.values.copy()
    values[DRAG] = abs(values[DRAG])
    delays = np.arange(-np.pi, 2 * np.pi * MOST_TURNS, np.pi / 4)
    turned = (
        np.exp(1j * np.outer(delays, frequency / curve.top)) / np.hypot(problem.deviation, 5 * FLOOR) ** 2
    )

    def aligned(curve: Curve) -> _Try:
        agreement = (turned @ np.exp(1j * np.angle(problem.points.value / curve.at(frequency)))).real
        best, values = int(abs(agreement).argmax()), curve.values.copy()
        values[DELAY] = delays[best]
        return _Try(
            -abs(agreement[best]), replace(curve, values=values, sign=1 if agreement[best] > 0 else -1)
        )

    plain = replace(curve, values=values)
    best = aligned(plain)
    for at, factor in enumerate(curve.factors):
        if factor.side > 0 and curve.bottom < curve.frequencies[at] < curve.top:
            factors = (*plain.factors[:at], factor._replace(hand=-1), *plain.factors[at + 1 :])
            if (found := aligned(replace(plain, factors=factors))).cost < best.cost:
                best, plain = found, replace(plain, factors=factors)
    return best.curve


def _with_doubt(problem: _Problem, curve: Curve) -> CurveFit | None:
    """Errors that run alike from point to point count as fewer, and larger ones than the noise as noise."""
    errors, slopes = problem.errors(curve)
    if not (np.isfinite(errors).all() and np.isfinite(slopes).all()):
        return None
    information = problem.priors(curve)
    free, weights = np.isfinite(information), 1 / (1 + (errors / OUTLIER) ** 2)
    mean_square = float(weights @ errors**2 / max(weights.sum() - free.sum(), 1))
    clipped = errors.clip(-OUTLIER, OUTLIER)
    alike = np.clip(clipped[1:] @ clipped[:-1] / max(clipped @ clipped, 1e-300), 1 / 3, MOST_CORRELATION)
    widening = max(mean_square, 1.0) * (1 + alike) / (1 - alike)
    normal = (slopes[free] * weights) @ slopes[free].T / widening + np.diag(information[free] + 1e-6)
    covariance = np.zeros((len(free), len(free)))
    covariance[np.ix_(free, free)] = np.linalg.pinv(normal, hermitian=True, rcond=1e-15)
    deviation = np.tile(problem.deviation, 2)
    beyond = 2 * np.average((errors**2 - 1) * deviation**2, weights=np.hypot(deviation, 5 * FLOOR) ** -2)
    return CurveFit(curve, covariance, float(np.sqrt(max(beyond, 0.0))), problem.points)


def _running_median(values: Doubles, count: int) -> Doubles:
    return np.asarray(np.median(sliding_window_view(np.pad(values, count // 2, "edge"), count), axis=1))


def _octave_median(frequency: Doubles, values: Doubles) -> Doubles:
    """Over an octave to each side, by equal steps of the frequency's logarithm."""
    octaves = np.log2(frequency)
    grid = np.arange(octaves[0], octaves[-1] + 1 / STEPS_PER_OCTAVE, 1 / STEPS_PER_OCTAVE)
    medians = _running_median(np.interp(grid, octaves, values), 2 * STEPS_PER_OCTAVE + 1)
    return np.asarray(np.interp(octaves, grid, medians))
