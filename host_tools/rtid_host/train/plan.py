"""Trains a model on a corpus: one candidate or a search, then the model file and its result."""

import dataclasses
import math
from collections.abc import Callable
from time import monotonic
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from rtid import InputError, checks, limits, models
from rtid.identifier import identifier_of
from rtid.models.offline import Examples, Goal, Solution
from rtid.models.options import Settings
from rtid.online import OnlineModel
from rtid.results import Caution, verdicts
from rtid_host.train import fitting, scoring, search
from rtid_host.train.candidate import Candidate, Effort, candidate
from rtid_host.train.descent import Allowance
from rtid_host.train.examples import gather
from rtid_host.train.excerpt import affordable_rows, excerpt
from rtid_host.train.fitting import DONE, Fit
from rtid_host.train.judge import Judge, relative
from rtid_host.train.objectives import OneStep
from rtid_host.train.outcome import Ranked, Training
from rtid_host.train.recorded_calls import RecordedCalls
from rtid_host.train.threads import one_blas_thread

__all__ = ["Corpus", "Effort", "Plan", "Tell", "train_on"]

Tell = Callable[[float, str], None]  # the share of the budget that is spent, and a line of news

BASELINE = Effort(epochs=15)
CLOSING = 0.2  # of the budget: what the baseline and the model file take, on as many rows as it has room for
VARIANCES = (1e-12, 1e3)  # scaled; the kernels expect an error's variance between these
ABOUT_ONLINE_LEARNING = ("rescale", "out-of-range")  # events
STOPPED = Caution("stopped", "Training was stopped. This is the best model so far.")


class Corpus(NamedTuple):
    asked: Settings
    calls: RecordedCalls
    channels: dict[str, Any]

    def passed(self, settings: Settings) -> OnlineModel:
        return self.calls.play(OnlineModel(settings, self.channels))


@dataclasses.dataclass(frozen=True)
class Plan:
    effort: Effort
    search: bool = False
    budget: float = 120.0  # seconds
    dask: str | None = None


@one_blas_thread()
def train_on(corpus: Corpus, plan: Plan, stopped: Callable[[], bool], progress: Tell | None) -> Training:
    asked = corpus.asked
    _check(asked, plan)
    if not asked.shape:
        raise InputError("There is nothing to train on.\nTry: add(input=..., output=...) first")
    allowance = Allowance(monotonic() + plan.budget, stopped)
    if not models.trainable(asked):
        return _one_pass(corpus, allowance)
    field, given = search.candidates(asked) if plan.search else [candidate(asked)], corpus.calls.rows
    if given > (most := affordable_rows(field, plan.budget)):
        corpus = Corpus(asked, excerpt(corpus.calls, most, field[0].family.clocked), corpus.channels)
        allowance = allowance.share(1 - CLOSING)
    gathered: dict[tuple[str, int | None], Examples] = {}

    def examples(of: Candidate) -> Examples:
        if (key := (of.settings.model, of.settings.lags)) not in gathered:
            gathered[key] = gather(corpus.calls, of.family, plan.effort.holdout)
        return gathered[key]

    def tell(news: str) -> None:
        if progress:
            progress(1 - allowance.left / plan.budget, news)

    if plan.search:
        fits, notes = _search(field, examples, plan.effort, allowance, plan.dask, tell)
    else:
        fits, notes = _single(asked, examples, plan.effort, allowance, tell)
    if stopped():
        notes = [STOPPED]
    notes += _left_out(corpus.calls.rows, given)
    best, rows = fits[0], examples(fits[0].candidate)
    linear = candidate(best.candidate.family.baseline(best.candidate.settings))
    baseline = fitting.fit(linear, rows, BASELINE, Allowance(math.inf, stopped))
    final = fitting.completed(best, rows, plan.effort, Allowance(math.inf, stopped))
    model = _assembled(corpus, best, final, baseline, rows)
    result = model.result()
    result = dataclasses.replace(
        result,
        free_run_error=None,  # the scores take its place
        errors=scoring.scores(model.outputs(), best, baseline, rows),
        warnings=(*result.warnings, *scoring.cautions(best, baseline, rows), *notes),
    )
    how = scoring.how_scored(best, result.errors, rows)
    result = verdicts.judged(
        result, verdicts.of_scores(result, how, "more data" if plan.search else "--search")
    )
    # Alone, a search's winner would have room for other rows.
    repeatable = best.repeatable and not stopped() and not (plan.search and corpus.calls.rows < given)
    return Training(identifier_of(model), result, tuple(map(_ranked, fits)), repeatable)


def _one_pass(corpus: Corpus, allowance: Allowance) -> Training:
    model = OnlineModel(corpus.asked, corpus.channels)
    fed = corpus.calls.rewind(model, lambda: allowance.left)
    model.settle_rate()
    notes = _left_out(fed, corpus.calls.rows)
    if notes and allowance.stopped():
        notes = [STOPPED]
    return Training(identifier_of(model), verdicts.warned(model.result(), *notes), repeatable=not notes)


def _left_out(used: int, given: int) -> list[Caution]:
    message = f"The budget had room for {used:,} of the {given:,} rows. Try: a larger --budget"
    return [Caution("rows-left-out", message)] if used < given else []


def _assembled(corpus: Corpus, fit: Fit, final: Fit, baseline: Fit, examples: Examples) -> OnlineModel:
    """`fit` gives the errors, and `final` the weights."""
    family = fit.candidate.family
    passed = corpus.passed(family.cheapest(family.settings))
    model = OnlineModel(replace(family.settings, rate=passed.settings.rate), corpus.channels)
    # The kernels keep the error of one step, even where the goal is a free run.
    if family.goal is Goal.LAGGED_RUN:
        residuals = OneStep(family.function(), examples).held_residuals(fit.weights)
    elif family.goal is Goal.HIDDEN_RUN:
        rows, every = Judge(fit.candidate, examples, fit.start).residuals(fit.weights)
        residuals = every[rows]
    else:
        residuals = fitting.objective_of(fit.candidate, examples).held_residuals(fit.weights)
    variance = np.square(residuals, dtype=np.float64).mean(axis=0)
    variance = np.clip(np.nan_to_num(variance, nan=1), *VARIANCES)
    family.install(
        model.engine,
        passed.engine,
        examples,
        Solution(final.weights, variance, baseline.weights, final.start),
    )
    model.rate_found, model.log = passed.rate_was_found, passed.log.without(ABOUT_ONLINE_LEARNING)
    return model


def _check(asked: Settings, plan: Plan) -> None:
    checks.real("budget", plan.budget, 0.001, 1e9)
    if plan.dask is not None and not plan.search:
        raise InputError("Only a search runs on a cluster.\nTry: --search with --dask")
    if not models.trainable(asked):
        if plan.search or plan.effort != Effort() or asked.memory is not None:
            raise InputError(
                f"{asked.model} has one solution on all its samples, with nothing to search, hold out "
                "or forget.\nTry: leaving out --search, --holdout, --epochs, --restarts, --start and --memory"
            )
    elif plan.search and not plan.effort.holdout:
        raise InputError("A search ranks its candidates on held-out data.\nTry: a --holdout above 0")
    elif plan.effort.start != Effort.start and not (asked.learner and candidate(asked).has_rules):
        raise InputError("--start places the rules of anfis.\nTry: --learner anfis, or leaving it out")


def _single(
    asked: Settings,
    examples: Callable[[Candidate], Examples],
    effort: Effort,
    allowance: Allowance,
    tell: Callable[[str], None],
) -> tuple[list[Fit], list[Caution]]:
    chosen = candidate(asked)
    rows = examples(chosen)

    def hear(epoch: int, error: float) -> None:
        tell(f"epoch {epoch}, held-out error {100 * relative(error, rows.spread):.3g}%")

    fit = fitting.fit(chosen, rows, effort, dataclasses.replace(allowance, tell=hear))
    notes = []
    if chosen.method != (asked.learner or "lm"):
        notes.append(Caution("adam", f"Over {limits.LM_WEIGHTS:,} weights, Adam takes the place of lm."))
    if fit.cut_short:
        notes.append(Caution("out-of-time", "Time ran out before training ended. Try: a larger --budget"))
    return [fit], notes


def _search(
    field: list[Candidate],
    examples: Callable[[Candidate], Examples],
    effort: Effort,
    allowance: Allowance,
    dask: str | None,
    tell: Callable[[str], None],
) -> tuple[list[Fit], list[Caution]]:
    examples(field[0])  # bad data is refused here, and not inside a worker

    def hear(fits: list[Fit]) -> None:
        tell(f"{len(fits)} of {len(field)} tried, best {100 * fits[0].error:.3g}%")

    fits = search.search(field, examples, effort, allowance, dask, hear)
    message = f"Only {len(fits)} of {len(field)} candidates had a turn. Try: a larger --budget"
    return fits, [Caution("out-of-time", message)] if len(fits) < len(field) else []


def _ranked(fit: Fit) -> Ranked:
    error = fit.error if np.isfinite(fit.error) else None
    size = fit.candidate.size if fit.start else len(fit.weights)
    return Ranked(fit.candidate.flags, size, error, fit.stage == DONE and not fit.cut_short, not fit.fragile)
