"""All that one set of sums says: each pair's points, and on demand its fit."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rtid.models.family import Doubles
from rtid.models.response import feedback, spectra
from rtid.models.response.estimate import WIDEST, Points, estimate
from rtid.models.response.fitting import CurveFit, fit

FITTED_TOP = 0.4  # of the rate; above it, the sampling shapes the response more than the rig does
FOLLOWS = 0.1  # the share of what is new in an input that the outputs must explain


@dataclass(frozen=True)
class Analysis:
    sums: Doubles
    channels: spectra.Channels
    differences: int  # that the kernel took of the outputs
    integrals: int | None  # from an acceleration to the outputs, if they are motions
    rate: float

    @cached_property
    def stages(self) -> list[spectra.Bins]:
        return spectra.stages(self.sums, self.channels)

    @cached_property
    def _estimated(self) -> dict[tuple[int, int], Points]:
        if (bins := spectra.on_one_grid(self.stages, self.channels)) is None:
            return {}
        found = estimate(bins, self.channels, self.differences, self.rate)
        return {
            (o, i): feedback.above_the_noise(each, self.stages[0], o, self.differences)
            if i in self._following_noise
            else each
            for o, row in enumerate(found)
            for i, each in enumerate(row)
        }

    @cached_property
    def points(self) -> dict[tuple[int, int], Points]:
        """By output and input, with the scatter that the fits found. Empty until a segment is whole."""
        found = dict(self._estimated)
        for pair, fitted in zip(self.own_pairs, self.fits, strict=True):
            if fitted:
                variance = found[pair].variance.copy()
                variance[self._fitted(found[pair])] = fitted.points.variance
                supported = found[pair].supported & (variance <= WIDEST**2)
                found[pair] = replace(found[pair], variance=variance, supported=supported)
        return found

    @property
    def is_coarse(self) -> bool:
        """Its points are sums of bins, within which a mode can hide."""
        return not (self.stages and spectra.has_enough(self.stages[0], self.channels))

    @property
    def own_pairs(self) -> list[tuple[int, int]]:
        """Each output with the input of its own axis, or with the last."""
        return [(o, min(o, self.channels.inputs - 1)) for o in range(self.channels.outputs)]

    @cached_property
    def _following_noise(self) -> list[int]:
        if self.channels.references or not self.stages:
            return []
        shares = feedback.followed_shares(self.stages[0], self.channels, instant=self.integrals == 2)
        return np.flatnonzero(shares > FOLLOWS).tolist()

    @cached_property
    def following(self) -> list[int]:
        """The inputs that seem to follow the outputs, where no reference makes up for that."""
        if self.channels.references:
            return []
        active = [i for i, fit in self._axes if fit and feedback.is_active(fit)]
        return sorted({*self._following_noise, *active})

    @cached_property
    def misled(self) -> list[int]:
        """Those of them whose supported points may be the controller's, so that nothing is read off them."""
        sound = [i for i, fit in self._axes if fit and feedback.is_a_rigs(fit)]
        return [i for i in self.following if i not in sound]

    @property
    def _axes(self) -> list[tuple[int, CurveFit | None]]:
        """Each input, with the fit of its own motion."""
        return list(enumerate(self.fits[: self.channels.inputs])) if self.integrals is not None else []

    @cached_property
    def fits(self) -> list[CurveFit | None]:
        """Of the own pairs. That of a motion is of its acceleration."""
        return [self._fit(self._estimated[pair]) if not self.is_coarse else None for pair in self.own_pairs]

    def _fitted(self, points: Points) -> NDArray[np.bool_]:
        return points.supported & (points.frequency <= FITTED_TOP * self.rate)

    def _fit(self, points: Points) -> CurveFit | None:
        points = points.where(self._fitted(points))
        points = replace(
            points, value=points.value * (2j * np.pi * points.frequency) ** (self.integrals or 0)
        )
        return fit(points, rigid=self.integrals is not None, biased=not self.channels.references)
