"""A fit's errors on the held-out blocks, beside its baselines', and what the user should hear of it."""

from collections.abc import Iterator, Sequence

import numpy as np

from rtid.models.offline import Doubles, Examples, Floats, Goal
from rtid.results import Caution, Score
from rtid_host.train.fitting import Fit
from rtid_host.train.judge import Judge

MARGIN = 1.05  # by which the linear model must win, for a warning


def scores(names: Sequence[str], fit: Fit, linear: Fit, examples: Examples) -> tuple[Score, ...]:
    rows, residuals = Judge(fit.candidate, examples, fit.start).residuals(fit.weights)
    held, model = examples.targets[rows], _rms(residuals[rows])
    baseline = _rms(Judge(linear.candidate, examples).residuals(linear.weights)[1][rows])
    trivial = _rms(held - examples.targets[examples.taught].mean(axis=0))
    gains, spreads = examples.gain[-len(names) :], held.std(axis=0, dtype=np.float64)

    def share(error: float, of: float) -> float | None:
        return float(error / of) if of > 1e-9 and np.isfinite(error) else None

    return tuple(
        Score(
            name,
            len(held),
            share(model[o], gains[o]),
            share(model[o], spreads[o]),
            share(baseline[o], spreads[o]),
            share(trivial[o], spreads[o]),
            None,
        )
        for o, name in enumerate(names)
    )


def how_scored(fit: Fit, errors: Sequence[Score], examples: Examples) -> str:
    """For the verdict's sentence."""
    held_out = examples.held is not examples.taught and errors[0].samples == examples.held.sum()
    where = "on the blocks held out of training" if held_out else "on its training data"
    return where if fit.candidate.family.goal is Goal.ROWS else f"in a free run, {where}"


def cautions(fit: Fit, linear: Fit, examples: Examples) -> Iterator[Caution]:
    if examples.held is examples.taught:
        yield Caution("no-holdout", "Nothing was held out, so these errors flatter. Try: rtid validate")
    if wild := int(examples.far.sum()):
        yield Caution(
            "out-of-range", f"{wild:,} rows hold a value far outside the rest, and were left out of training."
        )
    if fit.error > MARGIN * linear.error:
        yield Caution(
            "linear-wins", "A linear model does better on the held-out blocks. Try: --search, or more data"
        )


def _rms(residuals: Floats) -> Doubles:
    return np.asarray(np.sqrt(np.square(residuals, dtype=np.float64).mean(axis=0)))
