"""Chooses the rows to train on, where the budget is too short for them all.

The cost is estimated and not measured, so the same command always trains on the same rows.
"""

from collections.abc import Sequence

import numpy as np

from rtid.models.offline import Doubles, Goal
from rtid_host.train.candidate import Candidate
from rtid_host.train.recorded_calls import RecordedCalls

# Seconds for a row on one desktop core. The passes are those around the training itself: the examples, the
# linear baseline and the model file.
PASSES, PASSES_PER_FEATURE = 1e-5, 5e-6
EPOCH_PER_WEIGHT, EPOCH_PER_PAIR = 2e-8, 4e-11  # for each output; pairs of weights fill the normal equations
GRADIENT_METHODS = ("sgd", "adam")  # which form no such pairs
EPOCHS = 10  # that the budget must have room for
ONLINE_PASSES = 6  # the epochs that a bank's passes cost, one for each restart
FEWEST_ROWS = 10_000

STRETCHES, SHORTEST = 8, 5000  # at most so many, of at least so many rows, so that free runs stay long
SHORTEST_UNCLOCKED = 16  # rows without a clock may be sorted, so they are taken from all over
MOST_UNCLOCKED = 256
SAMPLED = 500  # rows of a stretch, to tell how lively it is


def affordable_rows(field: Sequence[Candidate], budget: float) -> int:
    """One number for a whole search, since its candidates must be judged on the same rows."""
    return max(int(budget / max(map(_row_cost, field))), FEWEST_ROWS)


def _row_cost(candidate: Candidate) -> float:
    family, size = candidate.family, candidate.size
    pairs = 0 if candidate.method in GRADIENT_METHODS else size**2
    epoch = family.targets * (EPOCH_PER_WEIGHT * size + EPOCH_PER_PAIR * pairs)
    online = ONLINE_PASSES * epoch if family.goal is Goal.HIDDEN_RUN else 0
    return PASSES + PASSES_PER_FEATURE * family.features + EPOCHS * epoch + online


def excerpt(calls: RecordedCalls, rows: int, clocked: bool) -> RecordedCalls:
    """Cuts the record into equal parts, and takes the liveliest stretch of each, so as to pass over rests."""
    most, shortest = (STRETCHES, SHORTEST) if clocked else (MOST_UNCLOCKED, SHORTEST_UNCLOCKED)
    parts = min(max(rows // shortest, 1), most)
    length, part = rows // parts, calls.rows // parts
    starts = np.arange(parts)[:, None] * part + np.arange(part // length) * length
    motion = np.zeros(starts.shape)
    for channel in calls.channels() if clocked else ():
        windows = channel[: parts * part].reshape(parts, part)[:, : starts.shape[1] * length]
        spread = _spread(windows.reshape(*starts.shape, length))
        motion += spread / (spread.max() or 1)
    chosen = starts[np.arange(parts), motion.argmax(axis=1)]
    return calls.only([range(start, start + length) for start in chosen.tolist()])


def _spread(windows: Doubles) -> Doubles:
    """The width of the middle 90% of a sample of each window, which no spike moves."""
    sample = windows[..., :: max(windows.shape[-1] // SAMPLED, 1)]
    low, high = np.percentile(np.nan_to_num(sample, posinf=0, neginf=0), (5, 95), axis=-1)
    return np.asarray(high - low)
