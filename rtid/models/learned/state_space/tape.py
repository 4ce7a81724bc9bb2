"""The samples that a state-space model keeps, and its present weights' free run through them."""

from typing import NamedTuple

import numpy as np

from rtid._core.constants import SCHOOL_TAPE
from rtid._core.state_space import teach
from rtid.kernels import Engine, state
from rtid.models.learned.state_space.bank import Array


class _Tape(NamedTuple):
    tape: Array
    tape_counts: Array  # where the next row goes, and how many there are
    deviation: Array  # of each output


class TapeRows(NamedTuple):
    channels: Array  # outputs, then inputs
    starts: Array  # of a run
    measured: Array


def read(engine: Engine) -> TapeRows:
    """From the oldest on."""
    tape, (following, count), _ = state.read(engine, _Tape)
    rows = tape.reshape(SCHOOL_TAPE, -1).take(np.arange(following - count, following), axis=0, mode="wrap")
    channels, ages, qualities = rows[:, :-2], rows[:, -2], rows[:, -1]
    return TapeRows(
        channels.astype(np.float64), (ages == 0).astype(np.uint8), (qualities != 0).astype(np.uint8)
    )


def present_error(engine: Engine, blank: Engine, rows: TapeRows) -> float:
    """Of the worst output. `blank` is a fresh kernel of the same bank, which need not be able to learn."""
    state.copy_lasting(engine, blank)
    blank.freeze(True, free_run=True)
    teach(blank, rows.channels, rows.measured, rows.starts)
    squares = np.array([each.error / max(each.samples, 1) for each in blank.scores()])
    deviations = np.maximum(state.read(engine, _Tape).deviation, np.finfo(np.float32).tiny)
    return float(np.nan_to_num(np.sqrt(squares) / deviations, nan=np.inf).max())
