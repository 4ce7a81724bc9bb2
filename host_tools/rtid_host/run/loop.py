"""One causal pass over sources that are live, stored or replayed."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from rtid import models
from rtid.errors import InputError
from rtid.online import OnlineModel
from rtid.results import Caution, Result, verdicts
from rtid.streams.recorder import Recorder
from rtid_host.config.settings import RunSettings
from rtid_host.run.clocks.check import Purpose
from rtid_host.run.failures import Failures
from rtid_host.run.feed import Feedable, Outcome, cut_short, feed, opened
from rtid_host.run.intake import Intake, Requests
from rtid_host.run.learning import Learning
from rtid_host.run.progress import Parts, Progress, Watched, Watcher
from rtid_host.run.saving import Saving
from rtid_host.run.stopping import Interrupted, Stop
from rtid_host.run.tally import Tally
from rtid_host.run.until import Settled, Until, furthest


@dataclass(frozen=True)
class Audience:
    """Who watches a run, and what they ask of it."""

    watch: Watcher = lambda progress: None
    requests: Requests | None = None


class Run:
    def __init__(
        self,
        learner: Learning | Tally,
        settings: RunSettings,
        stop: Stop,
        audience: Audience,
        *,
        save: Path | None = None,
        record: Callable[[], Recorder] | None = None,
    ) -> None:
        """`record` is called once the first source has proved usable, so a mistyped flag leaves no file."""
        self.acted = False  # the user changed what was learned
        self._learner, self._settings, self._stop = learner, settings, stop
        self._saving = Saving(save, learner.running if audience.requests else None)
        self._requests, self._record = audience.requests, record
        self._recorder: Recorder | None = None
        self._learns = isinstance(learner, Learning)
        self._live = self._torn = self._settled = False
        if settings.until and not (
            isinstance(learner, Learning) and models.family_type(learner.model).has_intervals
        ):
            raise InputError(
                "--until needs a physical model or a response, which have intervals.\nTry: --duration SECONDS"
            )
        progress = Progress(
            learner.result if isinstance(learner, Tally) else lambda: self._running().result(),
            self._running,
            lambda: learner.running if self._learns else None,
            settings.until,
            copier=self._copier,
        )
        until = Until(settings.until) if settings.until else None
        self._watched = Watched(learner, progress, audience.watch, until)

    def over(self, sources: Sequence[Feedable]) -> Outcome:
        try:
            outcome = self._finish(self._learn(sources))
            if self._recorder and not self._torn:
                self._recorder.end(outcome.result.fingerprint or None)
        finally:
            if self._recorder:
                self._recorder.close()
        if not self._recorder:
            return outcome
        remark = f"Recorded {self._recorder.rows:,} rows in {self._recorder.path}."
        extra = {} if self._learns else dict.fromkeys(("model", "kernel", "fingerprint"))
        # A run that only records has failed for the same cause.
        failure = (
            Failures(outcome.failure if self._learns else None, self._recorder.failure).error
            or outcome.failure
        )
        return replace(outcome, failure=failure, extra=extra, remarks=(*outcome.remarks, remark))

    def _running(self) -> OnlineModel:
        assert self._learner.running
        return self._learner.running

    def _copier(self) -> Callable[[], Parts]:
        make, learner = self._running().copier(), self._learner

        def parts() -> Parts:
            twin = make()
            if isinstance(learner, Tally):
                return lambda: learner.result(twin), twin, None
            return twin.result, twin, twin

        return parts

    def _learn(self, sources: Sequence[Feedable]) -> Exception | None:
        try:
            for source in sources:
                self._learn_from(source)
        except Settled:
            self._settled = True
        except Interrupted:
            pass
        except (InputError, OSError) as error:
            if self._recorder and self._recorder.failure and not self._watched.progress.rows:
                raise self._recorder.failure from None
            # Live samples cannot be read again, so what they taught outlives the failure.
            if not (self._live and self._learner.running and self._running().result().stream.samples):
                raise
            return error
        return None

    def _learn_from(self, source: Feedable) -> None:
        with opened(source, self._stop) as layout:
            selection = self._learner.begin(source, layout)
            layout = selection.layout if self._learns else layout
            self._live |= layout.live
            if self._record and not self._recorder:
                self._recorder = self._record()
            self._watched.begin(source.name, layout, selection.names)
            intake = Intake(
                source,
                layout,
                selection,
                self._stop,
                requests=self._requests,
                recorder=self._recorder,
                save=self._save_now,
            )
            with closing(intake):
                try:
                    watched, stream = self._watched, self._settings.stream
                    purpose: Purpose = "learn" if self._learns else "look"
                    feed(
                        intake,
                        selection,
                        stream,
                        watched,
                        intake,
                        lambda: watched.look(intake.behind),
                        purpose,
                    )
                except Interrupted:
                    self._torn = True  # in mid-block, where no replay could stop
                    raise
                finally:
                    self.acted |= intake.acted

    def _save_now(self, row: int) -> Path:
        return self._saving.save(self._running(), row)

    def _finish(self, failure: Exception | None) -> Outcome:
        if (model := self._learner.running) is None:
            raise Interrupted
        model.settle_rate()
        result = cut_short(self._watched.progress.result(), failure)
        if self._learns and not (result.stream.samples or any(e.kind == "reset" for e in result.events)):
            if self._stop.is_set():
                raise Interrupted
            raise InputError(
                f"None of the {result.stream.rejected} rows had an advancing time and a finite number in "
                "every chosen channel.\nTry: other channels, or --rate in place of the clock"
            )
        failures, saved = Failures(failure), None
        if self._saving.asked:
            with failures.noted():
                saved = self._save_now(self._watched.progress.rows)
        self._watched.look(ended=True)
        return Outcome(
            self._with_shortfall(result), failures.error, remarks=self._saving.remarks(), saved=saved
        )

    def _with_shortfall(self, result: Result) -> Result:
        if not self._settings.until or self._settled:
            return result
        name, percent = furthest(result)
        if percent <= self._settings.until:
            return result
        state = f"is at ±{percent:.2g}%" if percent < float("inf") else "is not identified"
        message = (
            f"The run ended before every interval was within {self._settings.until:g}%: {name} {state}. "
            "Try: a longer run, or livelier motion"
        )
        return verdicts.warned(result, Caution("not-settled", message))
