"""Runs a frozen model on new data: its errors beside the baselines', change events, and predictions."""

import dataclasses
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike, NDArray

from rtid import samples
from rtid.alignment import Aligner
from rtid.errors import InputError
from rtid.identifier import Identifier
from rtid.models.settings import ROLES
from rtid.results import Caution, Result

RATE_TOLERANCE = 0.02
MOSTLY_INSIDE = 0.2
FIT_WARNINGS = ("no-motion", "assumed-mass")  # these are about training


class Validator:
    """Takes samples like an Identifier, and leaves `model` as it is.

    A restoring force may be checked on other channels than it was learned from, and any model but
    narx and dynamic at another rate. `rate` is that of samples without timestamps.
    """

    def __init__(
        self,
        model: Identifier,
        *,
        rate: float | None = None,
        one_step: bool = False,
        predictions: bool = False,
        channels: dict[str, Any] | None = None,
    ) -> None:
        self._trained, self._learned = model._copy(), model.result()
        self._rate, self._one_step, self._wants_predictions = rate, one_step, predictions
        self._channels = model._channels if channels is None else channels
        self._started = False
        self._check_rate(rate, 0.001)
        self._build(model._settings.shape, timed=False)

    def _build(self, shape: dict[str, int], timed: bool) -> None:
        family = self._trained._family
        settings = family.for_validation(self._trained._engine)
        if not shape.get("position"):
            settings = replace(settings, angles=())
        trained_rate = self._learned.stream.rate
        rate = trained_rate if family.bound_to_rate else self._rate or (None if timed else trained_rate)
        self.identifier = frozen = Identifier._from_settings(replace(settings, shape=shape, rate=rate))
        outputs = len(frozen._engine.scores())
        if (frozen._family.features, outputs) != (family.features, len(self._trained._engine.scores())):
            known = " and ".join(f"{count} of {role}" for role, count in settings.shape.items())
            raise InputError(f"The model was learned from {known}.\nTry: as many channels here")
        family.transplant(self._trained._engine, frozen._engine, free_run=not self._one_step)
        frozen._channels = self._channels
        self._aligner = Aligner(outputs)
        if self._wants_predictions:
            frozen._engine.capture()

    def _check_rate(self, rate: float | None, tolerance: float) -> None:
        trained = self._learned.stream.rate
        if self._trained._family.bound_to_rate and rate and trained and abs(rate / trained - 1) > tolerance:
            raise InputError(
                f"The data is sampled at {rate:.5g} Hz, and the model at {trained:.5g} Hz.\n"
                f"Try: data sampled at {trained:.5g} Hz, or a model of its own for this rate"
            )

    def update_many(self, *, time: ArrayLike | None = None, **roles: ArrayLike) -> None:
        if not self._started:
            stamps, rows, shape = samples.as_rows(time, [roles.get(role) for role in ROLES])
            if not len(rows):
                return
            steps = np.empty(0) if stamps is None else np.diff(stamps[np.isfinite(stamps)][:1000])
            if len(steps) >= 8 and np.ptp(usual := np.percentile(steps, [25, 75])) < 0.2 * usual[0]:
                self._check_rate(1 / float(np.median(steps)), RATE_TOLERANCE)
            log = self.identifier._log
            self._build(shape, timed=time is not None)
            self.identifier._log, self._started = log, True
        self.identifier.update_many(time=time, **roles)

    def _note_stream(self, kind: str, count: int, message: str) -> None:
        self.identifier._note_stream(kind, count, message)

    def take_predictions(self, final: bool = False) -> NDArray[np.float64]:
        """A row for each row fed, in order, as soon as it is known; NaN where there is no prediction."""
        engine = self.identifier._engine
        if final:
            self.identifier.new_run()
        if not self._wants_predictions:
            return np.empty((0, 0))
        if self._learned.bandwidth and engine.rate:
            self._aligner.cutoff = min(2 * self._learned.bandwidth / engine.rate, 0.45)
        self._aligner.add(*engine.take_captured())
        return self._aligner.take(engine.rows if final else None)

    def result(self) -> Result:
        result = self.identifier.result()
        warnings = [warning for warning in result.warnings if warning.kind not in FIT_WARNINGS]
        if (outside := max(error.outside or 0 for error in result.errors)) > MOSTLY_INSIDE:
            message = (
                f"{outside:.0%} of the samples lie outside the training range. Try: training on larger motion"
            )
            warnings.append(Caution("extrapolation", message))
        if self.identifier._settings.shape.keys() - {"input"} == {"acceleration"}:
            message = (
                "From acceleration alone, the score and the predictions are those of the high-passed force, "
                "which leads the true one. Try: --position too, where it was measured"
            )
            warnings.append(Caution("high-passed", message))
        if result.stream.samples and not any(error.samples for error in result.errors):
            warnings.append(Caution("no-motion", "No sample could be scored. Try: a longer run, with motion"))
        return dataclasses.replace(
            result,
            fingerprint=self._learned.fingerprint,
            bandwidth=self._learned.bandwidth,
            parameters=self._learned.parameters,
            warnings=tuple(warnings),
        )
