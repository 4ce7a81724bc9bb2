"""What is known of a plant at every frequency up to half the rate, and how well.

In the band, that is the measured points, averaged over their neighbours, with the fitted curve where they are
unsupported or blurred. Below it the rigid body goes on. Above it only a bound on the size is known.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rtid.models.family import Doubles
from rtid.models.loop import Complexes, LoopPlant
from rtid.results.bands import RADIUS_95
from rtid_host.tune.controller import TURN

LEAST_RADIUS, MOST_RADIUS, RADIUS_BELOW = 0.03, 0.4, 0.1  # of the doubt, as a share of the response
NEIGHBOURHOOD = 0.08  # the deviation of the log frequencies over which points are averaged
DRIFT = 0.03  # by which a mode's frequency may be off, or move
DAMPING_LEFT, UNRESOLVED_DAMPING_LEFT = 0.7, 0.3  # the share of a mode's damping that is relied on
FRICTION_LEFT = 0.5  # likewise, of the viscous friction
LEAST_DAMPING = 2e-3  # of a rig on a spring
MODE_DAMPING = 0.3  # a root with more makes no peak
UNSEEN_PEAK = 25.0  # over the mass line, of a resonance that the data could not show: that of 2% damping
UNSEEN_GAP = 1.4  # the ratio of two frequencies, between which such a resonance can hide
RIGID_UP_TO = 0.2  # of the rate; a rigid model's loop must bear such a resonance above it
CEILING_ROOM = 2.0  # times a size that is only roughly known
SPRING_SEEN = 0.6  # of the band's bottom; the fit's spring is noise if it resonates below that
LOWEST = 1e-5  # of the band's top: where the grids start
DENSE_POINTS, POINTS_PER_MODE = 6000, 400
STEP = 0.08  # of the response's logarithm, between the points of the coarse grid


@dataclass(frozen=True)
class PlantGrid:
    frequency: Doubles
    responses: Complexes  # (plants, frequencies): the likeliest plant, then others that it may be
    radius: Doubles
    ceiling: Doubles  # on the size, where the phase is unknown; elsewhere 0
    rigid_phases: Doubles  # of each plant's inertia s^2 + viscous s + stiffness, at the first frequency

    def coarse(self) -> "PlantGrid":
        """With its points where the responses change."""
        steps = abs(np.log(self.responses[:, 1:] / self.responses[:, :-1])).max(axis=0)
        steps = np.maximum(steps, 2 * np.diff(np.log(self.frequency)))
        steps[self.frequency[1:] < 100 * self.frequency[0]] /= 4  # far below any crossover
        kept = np.unique(np.append(0, np.cumsum(steps)) // STEP, return_index=True)[1]
        return PlantGrid(
            self.frequency[kept],
            self.responses[:, kept].astype(np.complex64),
            np.maximum.reduceat(self.radius, kept).astype(np.float32),
            np.maximum.reduceat(self.ceiling, kept).astype(np.float32),
            self.rigid_phases,
        )


class UncertainPlant:
    def __init__(self, given: LoopPlant, rate: float, added_delay: float = 0.0) -> None:
        self.given, self.rate, self._added_delay = given, rate, added_delay
        self.bottom, self.top = given.band
        self.form = _cleaned(given)
        self.points, self.values, self._variances = _supported(given)
        frequency = self._dense()
        self._knots, self._corrections, radius = self._averaged()
        radius = np.interp(np.log(frequency), self._knots, radius, RADIUS_BELOW, 0.0)
        below = frequency < self.bottom
        radius[below] = np.maximum(max(radius[~below][0], RADIUS_BELOW), self._unseen_lead(frequency[below]))
        likeliest, others = self.at(frequency), [_damped(each) for each in self._others()]
        changes = [each.at(frequency) / self.form.at(frequency) for each in others]
        self.grid = PlantGrid(
            frequency,
            likeliest * np.array([np.ones(len(frequency)), *changes]),
            radius if given.measured else np.full(len(frequency), LEAST_RADIUS),
            self._ceiling(frequency, np.abs(likeliest)),
            np.array([abs(np.angle(each.rigid(frequency[0]))) for each in (self.form, *others)]),
        )

    def at(self, frequency: Doubles) -> Complexes:
        """The likeliest response."""
        value = self.form.at(frequency)
        if self.given.fitted:
            inside = np.maximum(frequency, self.bottom)
            correction = np.log(self._fitted(inside) / self.form.at(inside))
            correction += np.interp(np.log(inside), self._knots, self._corrections)
            value = value * np.exp(correction * frequency / inside)
        return value * self.lateness(frequency)

    def lateness(self, frequency: Doubles) -> Complexes:
        """What a loop adds to the delay that was measured."""
        return np.exp(-1j * TURN * frequency * self._added_delay)

    def resonances(self) -> list[float]:
        """In Hz, with the highest peak of the acceleration first."""
        found = np.array([abs(root) / TURN for root in _peaked(self._poles())])
        found = found[(found > self.bottom) & (found < min(2 * self.top, 0.45 * self.rate))]
        return [float(each) for each in found[np.argsort(-abs(self.at(found)) * found)]]

    def antiresonances(self) -> list[float]:
        return sorted(float(abs(root) / TURN) for root in _peaked(self.form.zeros))

    def _unseen_lead(self, frequency: Doubles) -> Doubles:
        """The radians that friction adds below the band, if it is too small to show well within it."""
        corner = self.form.viscous / self.form.inertia / TURN
        unseen = corner < self.bottom and not self.form.stiffness
        return np.minimum(np.arctan(corner * unseen / frequency), MOST_RADIUS)

    def _poles(self) -> Complexes:
        form = self.form
        return np.append(form.poles, np.roots([form.inertia, form.viscous, form.stiffness]))

    def _fitted(self, frequency: Doubles) -> Complexes:
        """With a spring's damping no lower than the form's."""
        assert self.given.fitted
        value = self.given.fitted(frequency)
        if self.form.stiffness <= 0:
            return value
        flexible = self.form.at(frequency) * self.form.rigid(frequency)
        lacking = self.form.viscous - _spring_viscous(self.given)
        return np.asarray(flexible / (flexible / value + 1j * TURN * frequency * lacking))

    def _dense(self) -> Doubles:
        low, high = LOWEST * self.top, 0.4999 * self.rate
        turns = np.tan(np.linspace(-1.53, 1.53, POINTS_PER_MODE))
        near = [
            abs(root) / TURN * (1 + shift) + root.real / TURN * turns * share
            for root in _peaked(np.append(self._poles(), self.form.zeros))
            for shift, share in ((0, 1), (-DRIFT, UNRESOLVED_DAMPING_LEFT), (DRIFT, UNRESOLVED_DAMPING_LEFT))
        ]
        return np.unique(np.concatenate([np.geomspace(low, high, DENSE_POINTS), *near]).clip(low, high))

    def _averaged(self) -> tuple[Doubles, Complexes, Doubles]:
        """At log frequencies through the band: the log of the points over the curve, and its doubt."""
        if not self.given.fitted:
            return np.zeros(1), np.zeros(1, complex), np.zeros(1)
        knots = np.arange(np.log(self.bottom), np.log(self.top) + NEIGHBOURHOOD / 4, NEIGHBOURHOOD / 4)
        curve, spacing = self._fitted(self.points), np.gradient(self.points)
        beside = sum(
            self._fitted(np.maximum(self.points + way * spacing, self.points / 2)) for way in (-1, 1)
        )
        blur = abs(beside / (2 * curve) - 1)
        # Sparse points, as at the bottom of the band, speak for more of it.
        reach = np.maximum(NEIGHBOURHOOD, np.minimum(spacing / self.points, np.log(UNSEEN_GAP)))
        nearness = np.exp(-(((knots[:, None] - np.log(self.points)) / reach) ** 2) / 2)
        weights = nearness / (self._variances + blur**2 + (LEAST_RADIUS / 3) ** 2)
        errors, information = np.log(self.values / curve), weights.sum(axis=1) + MOST_RADIUS**-2
        corrections = weights @ errors / (information + (self.given.misfit + LEAST_RADIUS) ** -2)
        scatter = (weights * (abs(errors - corrections[:, None]) ** 2 - self._variances - blur**2)).sum(
            axis=1
        )
        radius = np.sqrt(LEAST_RADIUS**2 + (RADIUS_95**2 + np.maximum(scatter, 0)) / information)
        return knots, corrections, np.minimum(radius, MOST_RADIUS)

    def _others(self) -> Iterator[LoopPlant]:
        yield from self.given.others
        if not self.given.measured:
            return
        form, spacing = self.form, np.gradient(self.points)
        width = np.interp(abs(form.poles) / TURN, self.points, spacing, right=np.inf)
        left = np.where(abs(form.poles.real) / TURN > width / 2, DAMPING_LEFT, UNRESOLVED_DAMPING_LEFT)
        # Friction damps the modes too, and larger moves lose that if it is dry.
        unaided = 1 - form.viscous / (2 * form.inertia * abs(form.poles.real))
        left = np.minimum(left, np.maximum(unaided, UNRESOLVED_DAMPING_LEFT))
        for factor in (1 - DRIFT, 1 + DRIFT):
            yield replace(
                form,
                viscous=form.viscous * FRICTION_LEFT,
                stiffness=form.stiffness * factor**2,
                zeros=_moved(form.zeros, factor, np.ones(len(form.zeros))),
                poles=_moved(form.poles, factor, left),
            )

    def _ceiling(self, frequency: Doubles, size: Doubles) -> Doubles:
        if not (measured := self.given.measured):
            return np.where(frequency > RIGID_UP_TO * self.rate, UNSEEN_PEAK * size, 0.0)
        last = np.geomspace(self.top / UNSEEN_GAP, self.top, 15)
        line = abs(self.at(last)) * last**2
        above = frequency > self.top
        unseen = UNSEEN_PEAK * np.where(above, max(np.median(line), line[-1]) / frequency**2, size)
        # An incoherent point still bounds the size: a peak would have stood out of the noise.
        excited, sizes = np.array(measured.frequency), np.hypot(measured.real, measured.imaginary)
        bounds = sizes * (1 + np.array(measured.uncertainty))
        after = np.searchsorted(excited, frequency).clip(1, len(excited) - 1)
        hidden = (excited[after] > UNSEEN_GAP * excited[after - 1]) | (frequency > excited[-1])
        seen = np.minimum(unseen, CEILING_ROOM * np.maximum(bounds[after - 1], bounds[after]))
        ceiling = np.maximum(np.where(hidden, unseen, seen), CEILING_ROOM * size)
        return np.where(above | (hidden & (frequency > self.bottom)), ceiling, 0.0)


def _supported(plant: LoopPlant) -> tuple[Doubles, Complexes, Doubles]:
    """The frequencies, the values and their relative variances."""
    if not (measured := plant.measured):
        return np.empty(0), np.empty(0, complex), np.empty(0)
    frequency = np.array(measured.frequency)
    kept = np.array(measured.supported) & (frequency >= plant.band[0]) & (frequency <= plant.band[1])
    values = np.array(measured.real) + 1j * np.array(measured.imaginary)
    return frequency[kept], values[kept], (np.array(measured.uncertainty)[kept] / RADIUS_95) ** 2


def _cleaned(plant: LoopPlant) -> LoopPlant:
    """Without what a fit makes up below its band."""
    if plant.fitted and abs(plant.stiffness) < plant.inertia * (TURN * SPRING_SEEN * plant.band[0]) ** 2:
        plant = replace(plant, stiffness=0.0)
    if plant.fitted and plant.stiffness > 0:
        plant = replace(plant, viscous=_spring_viscous(plant))
    return _damped(plant)


def _damped(plant: LoopPlant) -> LoopPlant:
    least = 2 * LEAST_DAMPING * np.sqrt(max(plant.stiffness, 0) * plant.inertia)
    return replace(plant, viscous=max(plant.viscous, float(least)))


def _spring_viscous(plant: LoopPlant) -> float:
    """With dry friction's share, at the frequency of the spring."""
    assert plant.fitted
    speed = np.sqrt([plant.stiffness / plant.inertia])
    rigid = plant.at(speed / TURN) * plant.rigid(speed / TURN) / plant.fitted(speed / TURN)
    return float(rigid.imag[0] / speed[0])


def _peaked(roots: Complexes) -> Complexes:
    return roots[(roots.imag > 0) & (abs(roots.real) < MODE_DAMPING * abs(roots))]


def _moved(roots: Complexes, factor: float, damping_left: Doubles) -> Complexes:
    peaked = abs(roots.real) < MODE_DAMPING * abs(roots)
    return np.where(peaked, factor * (roots.real * damping_left + 1j * roots.imag), roots)
