"""Chooses learner, size and lags on held-out data: all get a short turn, and the leaders the rest."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from time import monotonic
from typing import Any

import joblib
import msgspec

from rtid import InputError, models
from rtid.models.offline import Examples, Goal
from rtid.models.options import Settings
from rtid_host.run.stopping import Interrupted
from rtid_host.train import fitting
from rtid_host.train.candidate import Candidate, Effort, candidate
from rtid_host.train.descent import Allowance
from rtid_host.train.fitting import DONE, FITTING, REFINING, Fit
from rtid_host.train.judge import is_fragile
from rtid_host.train.threads import one_blas_thread

LAGS = (2, 3, 5, 8, 12, 20)
ORDERS = (4, 8, 12)  # of hidden states, beside the usual bank
SHAPES: tuple[dict[str, Any], ...] = (
    {"learner": "polynomial", "degree": 1},
    *({"learner": "polynomial", "degree": degree, "separable": True} for degree in (3, 5)),
    *({"learner": "polynomial", "degree": degree} for degree in (2, 3, 5, 7)),
    *({"learner": "lm", "hidden": hidden} for hidden in ((4,), (8,), (16,), (10, 10), (15, 10), (20, 20))),
    *({"learner": "anfis", "rules": rules} for rules in (4, 9, 16)),
)
MOST_WEIGHTS = 600  # of a candidate that the user has not asked for
TRIAL_SHARE = 0.45  # of the time, for every candidate's first turn
LAST_SHARE = (
    0.3  # of the time; from there on, a lagged model is refined on free runs whether or not it is ready
)
LEADERS, LONGEST_TURN = 6, 10.0
REPEAT_SHARE = 0.3  # of the time left, to train a leader whose turns were cut again in one go
SAME_ERROR = 1.02  # times an error; held-out rows cannot tell closer fits apart
CONNECTING = 10  # seconds


def candidates(asked: Settings) -> list[Candidate]:
    """What the user has set stays as it is. Hidden states come first, and then the cheapest."""
    if (family := models.trainable(asked)) and family.goal is Goal.HIDDEN_RUN:
        return _orders(asked)
    unset = asked.given().keys() <= {"rate", "seed"}
    if unset and models.family_type(asked).has_memory:
        with suppress(InputError):  # too many channels, or no input
            return [candidate(msgspec.structs.replace(asked, model=models.HIDDEN_STATES)), *_learners(asked)]
    return _learners(asked)


def _orders(asked: Settings) -> list[Candidate]:
    found = [candidate(asked)]
    for states in () if asked.states else ORDERS:
        with suppress(InputError):  # too many weights
            found.append(candidate(msgspec.structs.replace(asked, states=states)))
    return found


def _learners(asked: Settings) -> list[Candidate]:
    given = {name: getattr(asked, name) for name in ("hidden", "degree", "rules")}
    given = {name: value for name, value in given.items() if value is not None}
    learner = asked.learner
    kin = {"chebyshev": "polynomial", "ekf": "lm", "sgd": "lm", "adam": "lm"}.get(learner or "", learner)
    found: dict[str, tuple[int, Candidate]] = {}
    for lags in LAGS if "lags" in models.family_type(asked).options and asked.lags is None else (asked.lags,):
        for shape in SHAPES:
            if kin in (None, shape["learner"]) and given.keys() <= shape.keys():
                options = shape | given | {"lags": lags, "learner": learner or shape["learner"]}
                with suppress(InputError):  # too many terms, or not a learner of this model
                    each = candidate(msgspec.structs.replace(asked, **options))
                    size = each.size
                    if size <= MOST_WEIGHTS or given or not found:
                        found[each.flags] = size * (1 if each.settings.degree else 10), each
    return [each for _, each in sorted(found.values(), key=lambda pair: pair[0])] or [candidate(asked)]


def search(
    field: list[Candidate],
    examples: Callable[[Candidate], Examples],
    effort: Effort,
    allowance: Allowance,
    dask: str | None,
    tell: Callable[[list[Fit]], None],
) -> list[Fit]:
    """The best fit of each candidate that had a turn, best first."""
    best: dict[int, Fit] = {}
    latest: dict[int, Fit] = {}
    repeated: set[int] = set()
    with _workers(dask) as workers, suppress(Interrupted):
        budget = allowance.left
        stopped = bool if dask else allowance.stopped  # a cluster finishes its turn

        def play(turns: Iterable[tuple[int, Fit | Candidate, float]]) -> None:
            jobs = (
                joblib.delayed(_turn)(index, state, examples(field[index]), effort, seconds, stopped)
                for index, state, seconds in turns
            )
            parallel = joblib.Parallel(
                workers, batch_size=1, pre_dispatch="n_jobs", return_as="generator_unordered"
            )
            for index, fit in parallel(jobs):
                latest[index] = fit
                if index not in best or _rank(fit) <= _rank(best[index]):
                    best[index] = fit
                tell(_ranked(best))

        def try_the_untried() -> None:
            trials, first = allowance.share(TRIAL_SHARE), len(best)
            play(
                (index, field[index], trials.left * min(workers / (len(field) - index), 1))
                for index in range(first, len(field))
                if trials.left or index == first
            )

        def make_the_leader_repeatable() -> None:
            while allowance.left and not dask:
                index = min(best, key=lambda index: (_rank(best[index]), index))
                if best[index].repeatable or best[index].stage != DONE or index in repeated:
                    return
                repeated.add(index)
                best[index] = _in_one_go(
                    best[index], examples(field[index]), effort, allowance.share(REPEAT_SHARE)
                )

        try_the_untried()
        leaders = LEADERS
        while allowance.left:
            make_the_leader_repeatable()
            order = sorted(best, key=lambda index: _rank(best[index]))
            chosen = [index for index in order[: 2 * LEADERS] if latest[index].stage != DONE]
            if not (chosen := chosen[: max(leaders, workers)]):
                if len(best) == len(field):
                    break
                try_the_untried()
                continue
            late = allowance.left < LAST_SHARE * budget
            seconds = min(LONGEST_TURN, budget * 0.15 * min(workers / len(chosen), 1))
            play(
                (index, _hurried(latest[index]) if late else latest[index], min(seconds, allowance.left))
                for index in chosen
                if allowance.left
            )
            leaders = max(leaders - 1, 2)
    if not best:
        raise Interrupted
    # A cluster's workers may round otherwise.
    return [
        replace(fit, repeatable=fit.repeatable and fit.stage == DONE and not dask) for fit in _ranked(best)
    ]


def _rank(fit: Fit) -> tuple[bool, float]:
    return fit.fragile, fit.error


def _ranked(fits: dict[int, Fit]) -> list[Fit]:
    return [fits[index] for index in sorted(fits, key=lambda index: (_rank(fits[index]), index))]


def _hurried(fit: Fit) -> Fit:
    return replace(fit, stage=REFINING) if fit.stage == FITTING and fit.candidate.settings.lags else fit


@one_blas_thread()  # on a cluster's workers too
def _turn(
    index: int,
    state: Fit | Candidate,
    examples: Examples,
    effort: Effort,
    seconds: float,
    stopped: Callable[[], bool],
) -> tuple[int, Fit]:
    allowance = Allowance(monotonic() + seconds, stopped)
    if isinstance(state, Candidate):
        fit = fitting.begin(state, examples, effort, allowance)
        repeatable = fit.candidate == state  # clustering may settle on another number of rules
    else:
        fit, repeatable = fitting.advance(state, examples, effort, allowance), state.repeatable
    fragile = is_fragile(fit.candidate, examples, fit.weights)
    return index, replace(fit, fragile=fragile, repeatable=repeatable and not allowance.ran_out.is_set())


def _in_one_go(cut: Fit, examples: Examples, effort: Effort, allowance: Allowance) -> Fit:
    """Trains a candidate as its flags would. Returns `cut` if that takes too long, or costs accuracy."""
    alone = Allowance(allowance.deadline, allowance.stopped)
    again = fitting.fit(cut.candidate, examples, replace(effort, restarts=1), alone)
    again = replace(again, fragile=is_fragile(again.candidate, examples, again.weights))
    as_good = _rank(again) <= (cut.fragile, SAME_ERROR * cut.error)
    return again if as_good and again.repeatable and again.candidate == cut.candidate else cut


@contextmanager
def _workers(dask: str | None) -> Iterator[int]:
    """Threads serve locally: the kernels and BLAS give up the GIL, and all of them hear a Ctrl-C."""
    with ExitStack() as stack:
        if dask is None:
            stack.enter_context(joblib.parallel_config(backend="threading"))
            yield joblib.cpu_count()
            return
        try:
            from distributed import Client
        except ImportError:
            raise InputError(
                "A search on a cluster needs Dask.\nTry: pip install '.[dask]' in the rtid folder"
            ) from None
        try:
            client = stack.enter_context(Client(dask, timeout=CONNECTING))
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {dask}: {error}.\nTry: the address that dask scheduler prints"
            ) from None
        if not (threads := sum(client.nthreads().values())):
            raise InputError(f"The Dask cluster at {dask} has no workers.\nTry: dask worker {dask}")
        stack.enter_context(joblib.parallel_config(backend="dask"))
        yield threads
