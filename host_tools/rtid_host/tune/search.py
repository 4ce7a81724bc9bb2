"""Finds the controller with the highest crossover that keeps its margins on every plant that it may meet.

Each choice of notches gets a seeded differential evolution over the controller's shape. The gain follows from
the crossover, which is the lowest frequency at which the open loop's gain falls to 1.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import differential_evolution

from rtid.models.family import Doubles
from rtid_host.tune.controller import TURN, Controller, Notch, controller_at, warped
from rtid_host.tune.margins import margins, unstable_poles, zeros_of
from rtid_host.tune.plant import UncertainPlant

PEAK, PEAK_OF_OTHERS = 2.0, 2.2  # of the sensitivity, on the likeliest plant and on the others
OTHERS_SLACK = np.radians(5)  # of the phase margin, that the others may lose
LEADING_EXTRA = np.radians(10)  # for a crossing that a shorter delay would bring nearer to -180 degrees
LEAST_SLOPE = 0.3  # of the log gain, over the log frequency below the crossover
BAND_SHARE, RATE_SHARE = 0.5, 0.1  # the highest crossover, over the band's top and over the rate
RANGE = 150.0  # from the lowest crossover that is tried to the highest
FAR = 100.0  # the ratio of a corner to the crossover, at which its term has no effect
FILTERS = (1.0, 20.0)  # over the crossover
INTEGRAL_SHARE = 0.4  # the integral's lowest corner, over the derivative's
NOTCH_PLACES, NOTCH_WIDTHS, NOTCH_DEPTHS = (0.75, 1.3), (0.08, 1.0), (0.02, 0.7)
MOST_NOTCHES = 4
# What these are worth, in the crossover's logarithm: that of ki, that of the gain for noise, and a notch.
INTEGRAL_WORTH, NOISE_PRICE, NOTCH_PRICE = 0.05, 0.07, 0.06
# The closed loop's peak sets the overshoot. Its logarithm has this price, beyond so many times what the phase
# margin alone gives. It is no limit, since an unstable plant may need more.
OVERSHOOT_PRICE, OVERSHOOT_FREE = 1.5, 1.1
MOST_KI_KD = 0.5  # over kp^2; with more, the PID's own zeros ring
PENALTY = 8.0  # for each unit by which a limit is broken
POPULATION, GENERATIONS, GENERATIONS_PER_NOTCH = 40, 50, 35


class SafeLoop(NamedTuple):
    cost: float
    resonances: tuple[float, ...]  # that its notches belong to
    shape: Doubles  # the logs of the crossover, of three corners over it, and of each notch's three values
    controller: Controller

    @property
    def crossover(self) -> float:
        return float(np.exp(self.shape[0]))


def supported_crossovers(plant: UncertainPlant) -> tuple[float, float]:
    """Points above the crossover must show how the loop rolls off; a rigid model only assumes that."""
    highest = min(plant.top * (BAND_SHARE if plant.given.measured else 1), RATE_SHARE * plant.rate)
    return highest / RANGE, highest


def search(
    plant: UncertainPlant, phase_margin: float, crossover: float | None = None, start: SafeLoop | None = None
) -> SafeLoop | None:
    """The best that is safe, at this crossover or else at any. `phase_margin` is in degrees."""
    peaks = tuple(plant.resonances()[:MOST_NOTCHES])
    choices = [peaks[:count] for count in range(len(peaks) + 1)] + [(each,) for each in peaks[1:2]]
    span = (crossover, crossover) if crossover else supported_crossovers(plant)
    found = [
        _ShapeSearch(plant, phase_margin, each).run(span, start.shape if start else None)
        for each in ([start.resonances] if start else choices)
    ]
    return min(filter(None, found), key=lambda each: each.cost, default=None)


class _ShapeSearch:
    def __init__(self, plant: UncertainPlant, phase_margin: float, resonances: Sequence[float]) -> None:
        self._plant, self._margin, self._resonances = plant, np.radians(phase_margin), tuple(resonances)
        self._grid = grid = plant.grid.coarse()
        self._speeds = warped(grid.frequency, plant.rate).astype(np.float32)
        self._logs = np.log(grid.frequency).astype(np.float32)
        self._sizes = np.log(abs(plant.grid.responses[0]))
        others = np.arange(len(grid.responses)) > 0
        self._distances = 1 / np.where(others, PEAK_OF_OTHERS, PEAK)
        self._angles = self._margin - OTHERS_SLACK * others
        self._safe: list[tuple[float, Doubles]] = []  # each better than the one before

    def run(self, crossovers: tuple[float, float], start: Doubles | None) -> SafeLoop | None:
        # A wider margin needs the derivative to begin sooner.
        derivative = np.tan((np.pi / 2 - self._margin) / 4)
        corners = [(INTEGRAL_SHARE * derivative, FAR), (derivative, FAR), FILTERS]
        notches = [NOTCH_PLACES, NOTCH_WIDTHS, NOTCH_DEPTHS] * len(self._resonances)
        low, high = np.log([crossovers, *corners, *notches]).T
        random = np.random.default_rng(0)
        # Most start as the loop of a mass does, with both corners below the crossover.
        usual = np.where(np.isin(np.arange(len(low)), (1, 2)), low + 1, high)
        tops = np.where(np.arange(POPULATION)[:, None] % 4, usual, high)
        first = random.uniform(low, tops)
        if start is not None:
            first[0] = start.clip(low, high)
        differential_evolution(
            self._costs,
            list(zip(low, high, strict=True)),
            strategy="randtobest1bin",
            maxiter=GENERATIONS + GENERATIONS_PER_NOTCH * len(self._resonances),
            recombination=0.9,
            mutation=(0.5, 0.9),
            tol=0,
            seed=0,
            polish=False,
            init=first,
            updating="deferred",
            vectorized=True,
        )
        for cost, shape in reversed(self._safe):
            if self._holds(controller := self._controller(shape), float(np.exp(shape[0]))):
                return SafeLoop(cost, self._resonances, shape, controller)
        return None

    def _parts(self, shapes: Doubles) -> tuple[Any, list[Any]]:
        """kp, ki, kd and the filter's speed; then each notch's speed, width and depth."""
        rate, (crossover, integral, derivative, corner, *rest) = self._plant.rate, np.exp(shapes)
        speed = warped(crossover, rate)
        corner = np.minimum(corner * speed, 2 * rate)  # where the discrete pole reaches 0
        notches = [
            (warped(np.minimum(each * rest[3 * at], 0.47 * rate), rate), *rest[3 * at + 1 : 3 * at + 3])
            for at, each in enumerate(self._resonances)
        ]
        ki, kd = integral * speed, 1 / (derivative * speed)
        size = np.exp(np.interp(crossover, self._plant.grid.frequency, self._sizes))
        kp = 1 / (size * abs(controller_at(speed, (1, ki, kd, corner), notches)))
        return (kp, kp * ki, kp * kd, corner), notches

    def _controller(self, shape: Doubles) -> Controller:
        rate, ((kp, ki, kd, corner), notches) = self._plant.rate, self._parts(shape)
        found = [
            Notch(float(np.arctan(speed / (2 * rate)) * rate / np.pi), float(width), float(depth))
            for speed, width, depth in notches
        ]
        return Controller(rate, float(kp), float(ki), float(kd), float(corner / TURN), tuple(sorted(found)))

    def _costs(self, shapes: Doubles) -> Doubles:
        pid, notches = self._parts(shapes)
        kp, ki, kd, corner = pid
        columns = [np.array(each, np.float32)[..., None] for each in (pid, *notches)]
        controllers = controller_at(self._speeds, columns[0], columns[1:])
        broken = self._broken(controllers, shapes[0]) + np.log(np.maximum(ki * kd / kp**2 / MOST_KI_KD, 1))
        costs = NOISE_PRICE * np.log(kp + kd * corner) - INTEGRAL_WORTH * np.log(ki) - shapes[0]
        loops = controllers * self._grid.responses[0]
        peaks = (abs(loops) / abs(1 + loops)).max(axis=1) * min(2 * np.sin(self._margin / 2), 1)
        costs += NOTCH_PRICE * len(notches) + OVERSHOOT_PRICE * np.log(np.maximum(peaks / OVERSHOOT_FREE, 1))
        safe = np.where(broken == 0, costs, np.inf)
        if safe.min() < (self._safe[-1][0] if self._safe else np.inf):
            self._safe.append((float(safe.min()), shapes[:, safe.argmin()].copy()))
        return np.asarray(costs + PENALTY * broken)

    def _broken(self, controllers: Any, crossovers: Doubles) -> Doubles:
        """By how much each controller breaks the limits. `crossovers` are logarithms."""
        grid, loops = self._grid, controllers[:, None] * self._grid.responses
        sizes = abs(loops)
        doubts, logs = grid.radius * sizes, np.log(sizes)
        peak = (self._distances - (abs(1 + loops) - doubts).min(axis=2)).max(axis=1)

        # The phase counts at each crossing, and wherever the doubt allows one.
        near = np.unravel_index(np.flatnonzero(abs(logs) < grid.radius), logs.shape)
        before, after, share = zeros_of(logs)
        values = np.append(loops[near], loops[before] + share * (loops[after] - loops[before]))
        which, plants, at = (np.append(*pair) for pair in zip(near, before, strict=True))
        angles, radius = np.angle(-values), grid.radius[at]
        lacking = self._angles[plants] + radius + LEADING_EXTRA * (angles < 0) - abs(angles)
        inside = np.append(radius[: len(near[0])] - abs(logs[near]), np.full(len(share), np.inf))
        phase = np.zeros(len(controllers))
        np.maximum.at(phase, which, np.minimum(lacking, inside))

        below = crossovers[:, None].astype(np.float32) - self._logs
        sag = np.where(below > 0, LEAST_SLOPE * np.minimum(below, 1) - logs[:, 0], 0).max(axis=1)
        unseen = (abs(controllers) * grid.ceiling * (below < 0)).max(axis=1)
        excess = [2 * peak, phase, sag, np.log(np.maximum(unseen, 1))]
        unstable = unstable_poles(loops, grid.rigid_phases).any(axis=1)
        return np.asarray(np.maximum(excess, 0).sum(axis=0) + unstable)

    def _holds(self, controller: Controller, crossover: float) -> bool:
        """On the dense grid, in double precision."""
        grid = self._plant.grid
        loops = controller.at(grid.frequency) * grid.responses
        found = margins(grid.frequency, loops[0])
        return bool(
            not unstable_poles(loops, grid.rigid_phases).any()
            and found.crossings
            and abs(found.crossings[0].frequency / crossover - 1) < 0.01
            and found.worst.phase_margin >= np.degrees(self._margin)
            and found.sensitivity_peak <= PEAK
        )
