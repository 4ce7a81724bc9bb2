"""Runs a frozen model on new data: its errors beside the baselines', change events, and predictions."""

import copy
import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike, NDArray

from rtid import samples
from rtid.alignment import Aligner
from rtid.errors import InputError
from rtid.event_log import ALARMS, restated
from rtid.inquiry import Inquiry
from rtid.models.options import Settings
from rtid.online import OnlineModel
from rtid.results import Caution, Event, Result, verdicts
from rtid.slips import SUSPECT, Reading, Slips

RATE_TOLERANCE = 0.02
EARLY_SECONDS, EARLY_SAMPLES = 5.0, 500  # a change within either may date from the start of the run
FIT_WARNINGS = ("no-motion", "assumed-mass")  # these are about training


class Validator:
    """Takes samples as a model does, and leaves `model` as it is.

    A restoring force may be checked on other channels than it was learned from, and a model that is
    not bound to its rate at another one. `rate` is that of samples without timestamps. `readings`
    say how a row's columns came from their source.
    """

    def __init__(
        self,
        model: OnlineModel,
        *,
        rate: float | None = None,
        one_step: bool = False,
        predictions: bool = False,
        channels: dict[str, Any] | None = None,
        readings: Sequence[Reading] = (),
    ) -> None:
        self._readings = readings
        self._trained, self._learned = model.copy(), model.result()
        self._rate, self._one_step, self._wants_predictions = rate, one_step, predictions
        self._channels = model.channels if channels is None else channels
        self._started = False
        self._check_rate(rate, 0.001)
        self._build(model.settings.shape, timed=False)

    def _build(self, shape: dict[str, int], timed: bool) -> None:
        family = self._trained.family
        settings = family.for_validation(self._trained.engine)
        if not shape.get("position"):
            settings = replace(settings, angles=())
        trained_rate = self._learned.stream.rate
        rate = trained_rate if family.bound_to_rate else self._rate or (None if timed else trained_rate)
        settings = replace(settings, shape=shape, rate=rate)
        self.frozen = frozen = OnlineModel(settings)
        if (frozen.family.features, frozen.family.targets) != (family.features, family.targets):
            known = samples.describe_shape(family.settings.shape)
            raise InputError(f"The model was learned from {known}.\nTry: as many channels here")
        family.transplant(self._trained.engine, frozen.engine, free_run=not self._one_step)
        frozen.channels = self._channels
        self._inquiry = Inquiry(frozen, self._trained, self._learned) if family.has_intervals else None
        self._aligner = Aligner(family.targets)
        if self._wants_predictions:
            frozen.engine.capture()
        learned, trained = self._learned, self._trained
        own_error = learned.free_run_error or learned.residual or learned.running_error or 0.0
        self._slips = Slips(lambda: _running_free(trained, settings), shape, rate or trained_rate, own_error)

    def _check_rate(self, rate: float | None, tolerance: float) -> None:
        trained = self._learned.stream.rate
        if self._trained.family.bound_to_rate and rate and trained and abs(rate / trained - 1) > tolerance:
            raise InputError(
                f"The data is sampled at {rate:.5g} Hz, and the model at {trained:.5g} Hz.\n"
                f"Try: data sampled at {trained:.5g} Hz, or a model of its own for this rate"
            )

    def update_many(self, *, time: ArrayLike | None = None, **roles: ArrayLike) -> None:
        stamps, rows, shape = samples.as_rows(time, samples.in_order(roles))
        if not len(rows):
            return
        if not self._started:
            steps = np.empty(0) if stamps is None else np.diff(stamps[np.isfinite(stamps)][:1000])
            if len(steps) >= 8 and np.ptp(usual := np.percentile(steps, [25, 75])) < 0.2 * usual[0]:
                self._check_rate(1 / float(np.median(steps)), RATE_TOLERANCE)
            log = self.frozen.log
            self._build(shape, timed=time is not None)
            self.frozen.log, self._started = log, True
        (self._inquiry or self.frozen).update_many(time=time, **roles)
        self._slips.add(stamps, rows)

    def note_stream(self, kind: str, count: int, message: str) -> None:
        (self._inquiry or self.frozen).note_stream(kind, count, message)

    def take_predictions(self, final: bool = False) -> NDArray[np.float64]:
        """A row for each row fed, in order, as soon as it is known; NaN where there is no prediction."""
        engine = self.frozen.engine
        if final:
            self.frozen.new_run()
        if not self._wants_predictions:
            return np.empty((0, 0))
        if self._learned.bandwidth and engine.rate:
            self._aligner.cutoff = min(2 * self._learned.bandwidth / engine.rate, 0.45)
        self._aligner.add(*engine.take_captured())
        return self._aligner.take(engine.rows if final else None)

    def copier(self) -> Callable[[], "Validator"]:
        """As OnlineModel.copier, but the copy can only give its result."""
        twin, frozen = copy.copy(self), self.frozen.copier()
        inquiry = self._inquiry.copier() if self._inquiry else None
        twin._slips = self._slips.copy()

        def made() -> Validator:
            twin.frozen, twin._inquiry = frozen(), inquiry() if inquiry else None
            return twin

        return made

    def _events(self, result: Result) -> tuple[Event, ...]:
        """Weighs each alarm again, with what the whole run shows and the kernel could not yet know."""
        runs_free = self.frozen.family.bound_to_rate and not self._one_step
        error = max(each.relative or 0 for each in result.errors) if runs_free else 0
        doubted = 0.0  # seconds
        # Another pose may need those parameters, so a larger error proves no change.
        partly_known = self._trained.family.is_partly_known(self._learned.parameters)
        ran_poorly = runs_free and (self._learned.free_run_error or 0) > verdicts.POOR
        if error > verdicts.DIVERGED or ran_poorly or partly_known:
            doubted = math.inf
        elif error >= verdicts.USELESS:
            doubted = max(EARLY_SECONDS, EARLY_SAMPLES / result.stream.rate) if result.stream.rate else 0
        events = tuple(
            restated(each, "mismatch") if each.kind == "change" and (each.time or 0) < doubted else each
            for each in result.events
        )
        return self._inquiry.explained(events) if self._inquiry else events

    def _slip(self, result: Result) -> Caution | None:
        if all((each.relative or 0) < SUSPECT for each in result.errors):
            return None
        names = (name for each in self.frozen.names().values() for name in each)
        return self._slips.find(self._readings or [Reading(name) for name in names])

    def result(self) -> Result:
        result = self.frozen.result()
        warnings = [each for each in self._learned.warnings if each.kind in verdicts.LASTING_WARNINGS]
        warnings += [each for each in result.warnings if each.kind not in FIT_WARNINGS]
        events = self._events(result)
        if slip := self._slip(result):
            warnings.insert(0, slip)
            events = tuple(each for each in events if each.kind not in ALARMS)
        elif (outside := max(error.outside or 0 for error in result.errors)) > verdicts.MOSTLY_INSIDE:
            message = (
                f"{outside:.0%} of the samples lie outside the training range. Try: training on larger motion"
            )
            warnings.append(Caution("extrapolation", message))
        warnings += self.frozen.family.validation_warnings()
        if result.stream.samples and not any(error.samples for error in result.errors):
            warnings.append(Caution("no-motion", "No sample could be scored. Try: a longer run, with motion"))
        result = dataclasses.replace(
            result,
            fingerprint=self._learned.fingerprint,
            bandwidth=self._learned.bandwidth,
            parameters=self._learned.parameters,
            events=events,
            warnings=tuple(warnings),
            effects=self._learned.effects,
            modes=self._learned.modes,
        )
        return verdicts.judged(result, self.frozen.family.of_scores(result, free_run=not self._one_step))


def _running_free(trained: OnlineModel, settings: Settings) -> OnlineModel:
    frozen = OnlineModel(settings)
    trained.family.transplant(trained.copy().engine, frozen.engine, free_run=True)
    return frozen
