"""The samples that a state-space model keeps, and its present weights' free run through them."""

from typing import NamedTuple

import numpy as np

from rtid._core.constants import SCHOOL_TAPE
from rtid._core.state_space import teach
from rtid.kernels import Engine, state
from rtid.models.learned.state_space.bank import Array

BLOCK = 128  # rows: about as long as an error must last to raise an alarm


class _Tapes(NamedTuple):
    archive: Array
    archive_counts: Array  # where the next row goes, and how many there are
    tape: Array
    tape_counts: Array


class _Deviation(NamedTuple):
    deviation: Array  # of each output


class TapeRows(NamedTuple):
    channels: Array  # outputs, then inputs
    starts: Array  # of a run
    measured: Array


class Present(NamedTuple):
    error: float  # relative, of the worst output
    peaks: Array  # each output's RMS error in its worst block


def read(engine: Engine) -> TapeRows:
    """The archive, and then the tape, each from its oldest row."""
    found = state.read(engine, _Tapes)
    parts = [
        values.reshape(SCHOOL_TAPE, -1).take(np.arange(following - count, following), axis=0, mode="wrap")
        for values, (following, count) in (found[:2], found[2:])
    ]
    parts[1][:1, -2] = 0
    rows = np.vstack(parts)
    channels, ages, qualities = rows[:, :-2], rows[:, -2], rows[:, -1]
    return TapeRows(
        channels.astype(np.float64), (ages == 0).astype(np.uint8), (qualities != 0).astype(np.uint8)
    )


def present(engine: Engine, blank: Engine, rows: TapeRows) -> Present:
    """`blank` is a fresh kernel of the same bank, which need not be able to learn."""
    state.copy_lasting(engine, blank)
    blank.freeze(True, free_run=True)
    totals = [[(0.0, 0.0)] * len(blank.scores())]
    for start in range(0, len(rows.channels), BLOCK):
        block = slice(start, start + BLOCK)
        teach(blank, rows.channels[block], rows.measured[block], rows.starts[block])
        totals.append([(each.error, each.samples) for each in blank.scores()])
    squares, counts = np.nan_to_num(totals).transpose(2, 0, 1)
    deviations = np.maximum(state.read(engine, _Deviation).deviation, np.finfo(np.float32).tiny)
    errors = np.sqrt(squares[-1] / np.maximum(counts[-1], 1)) / deviations
    return Present(float(errors.max()), np.sqrt(np.diff(squares, axis=0).max(axis=0, initial=0) / BLOCK))
