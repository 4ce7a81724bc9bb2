"""Collects runs of one rig, and trains a model on them."""

import dataclasses
import math
import os
from collections.abc import Callable
from time import monotonic
from typing import Any, Self

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike

from rtid import Identifier, InputError, checks, limits, models, samples
from rtid.models.options import with_options
from rtid.models.settings import ROLES, Settings
from rtid.results import Caution
from rtid_host.train import fitting, scoring, search
from rtid_host.train.assembly import assemble
from rtid_host.train.candidate import Candidate, Effort, candidate
from rtid_host.train.descent import Allowance
from rtid_host.train.examples import Examples, gather, scout
from rtid_host.train.fitting import DONE, Fit
from rtid_host.train.outcome import Ranked, Training
from rtid_host.train.tape import Tape

Progress = Callable[[float, str], None]  # the share of the budget that is spent, and a line of news

BUDGET = 120.0
BASELINE = Effort(epochs=15)


class Trainer:
    """Takes the arguments of `rtid.Identifier`. `learner` may also be "lm", or "anfis" with `rules`."""

    def __init__(self, model: str | os.PathLike[str], **options: Any) -> None:
        self._begin(with_options(models.named(model), options), Tape(), {})

    def _begin(self, asked: Settings, tape: Tape, channels: dict[str, Any]) -> None:
        self._asked, self._tape, self._channels = asked, tape, channels

    @classmethod
    def _from_tape(cls, asked: Settings, tape: Tape, channels: dict[str, Any]) -> Self:
        trainer = cls.__new__(cls)
        trainer._begin(asked, tape, channels)
        return trainer

    def add(self, *, time: ArrayLike | None = None, **roles: ArrayLike) -> Self:
        """One run, as `Identifier.update_many` takes it. Nothing is filtered or lagged across two runs."""
        for role in roles:
            checks.one_of("role", role, ROLES)
        stamps, _, shape = samples.as_rows(time, [roles.get(role) for role in ROLES])
        if self._asked.shape not in ({}, shape):
            raise InputError("This run has other channels than the first.\nTry: the same channels throughout")
        self._asked = replace(self._asked, shape=shape)
        signals = {role: samples.as_numbers(role, rows) for role, rows in roles.items() if role in shape}
        self._tape.new_run()
        self._tape.update_many(**signals, **({} if stamps is None else {"time": stamps}))
        return self

    def fit(
        self,
        *,
        search: bool = False,
        budget: float = BUDGET,
        dask: str | None = None,
        holdout: float = Effort.holdout,
        epochs: int = Effort.epochs,
        restarts: int = Effort.restarts,
        start: str = Effort.start,
        stopped: Callable[[], bool] = bool,
        progress: Progress | None = None,
    ) -> Training:
        """The arguments are the flags of `rtid train`. Once `stopped()` is true, it ends with its best."""
        effort = Effort(holdout, epochs, restarts, start)
        _check_plan(self._asked, effort, search, budget, dask)
        if not self._asked.shape:
            raise InputError("There is nothing to train on.\nTry: add(input=..., output=...) first")
        if self._asked.table is not None:
            identifier = self._seen(self._asked)
            return Training(identifier, identifier.result())
        allowance = Allowance(monotonic() + budget, stopped)
        gathered: dict[int | None, Examples] = {}

        def examples(of: Candidate) -> Examples:
            if of.settings.lags not in gathered:
                gathered[of.settings.lags] = gather(self._tape, of.settings, holdout)
            return gathered[of.settings.lags]

        def tell(news: str) -> None:
            if progress:
                progress(1 - allowance.left / budget, news)

        if search:
            fits, notes = _search(self._asked, examples, effort, allowance, dask, tell)
        else:
            fits, notes = _single(self._asked, examples, effort, allowance, tell)
        if stopped():
            notes = [Caution("stopped", "Training was stopped. This is the best model so far.")]
        return self._finish(fits, examples(fits[0].candidate), notes, stopped)

    def _seen(self, settings: Settings) -> Identifier:
        identifier = Identifier._from_settings(settings)
        identifier._channels = self._channels
        self._tape.play(identifier)
        return identifier

    def _finish(
        self, fits: list[Fit], examples: Examples, notes: list[Caution], stopped: Callable[[], bool]
    ) -> Training:
        best, plain = fits[0], scout(fits[0].candidate.settings)
        linear = plain
        if plain.model == "dynamic":
            linear = scout(Settings("narx", shape=plain.shape, lags=examples.lags))
        baseline = fitting.fit(candidate(linear), examples, BASELINE, Allowance(math.inf, stopped))
        identifier = assemble(self._seen(plain), best, baseline, examples)
        result, names = identifier.result(), identifier._family.outputs(identifier._names())
        result = dataclasses.replace(
            result,
            errors=scoring.scores(names, best, baseline, examples),
            warnings=(*result.warnings, *scoring.cautions(best, baseline, examples), *notes),
        )
        return Training(identifier, result, tuple(map(_ranked, fits)))


def _check_plan(asked: Settings, effort: Effort, searching: bool, budget: float, dask: str | None) -> None:
    checks.real("budget", budget, 0.001, 1e9)
    if dask is not None and not searching:
        raise InputError("Only a search runs on a cluster.\nTry: --search with --dask")
    if asked.table is not None:
        if searching or effort != Effort() or asked.memory is not None:
            raise InputError(
                "A physical model has one solution on all its samples, with nothing to search, hold out "
                "or forget.\nTry: leaving out --search, --holdout, --epochs, --restarts, --start and --memory"
            )
    elif searching and not effort.holdout:
        raise InputError("A search ranks its candidates on held-out data.\nTry: a --holdout above 0")
    elif effort.start != Effort.start and asked.learner != "anfis":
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
        tell(f"epoch {epoch}, held-out error {100 * fitting.relative(error, rows):.3g}%")

    fit = fitting.fit(chosen, rows, effort, dataclasses.replace(allowance, tell=hear))
    notes = []
    if chosen.method != (asked.learner or "lm"):
        notes.append(Caution("adam", f"Over {limits.LM_WEIGHTS:,} weights, Adam takes the place of lm."))
    if fit.cut_short:
        notes.append(Caution("out-of-time", "Time ran out before training ended. Try: a larger --budget"))
    return [fit], notes


def _search(
    asked: Settings,
    examples: Callable[[Candidate], Examples],
    effort: Effort,
    allowance: Allowance,
    dask: str | None,
    tell: Callable[[str], None],
) -> tuple[list[Fit], list[Caution]]:
    field = search.candidates(asked)
    examples(field[0])  # bad data is refused here, and not inside a worker

    def hear(fits: list[Fit]) -> None:
        tell(f"{len(fits)} of {len(field)} tried, best {100 * fits[0].error:.3g}%")

    fits = search.search(field, examples, effort, allowance, dask, hear)
    message = f"Only {len(fits)} of {len(field)} candidates had a turn. Try: a larger --budget"
    return fits, [Caution("out-of-time", message)] if len(fits) < len(field) else []


def _ranked(fit: Fit) -> Ranked:
    error = fit.error if np.isfinite(fit.error) else None
    return Ranked(fit.candidate.flags, len(fit.weights), error, fit.stage == DONE and not fit.cut_short)
