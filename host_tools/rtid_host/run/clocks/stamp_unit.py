"""What timestamps without a unit count."""

import numpy as np
from numpy.typing import NDArray

EPOCH_SECONDS = (946_684_800, 4_102_444_800)  # the years 2000 to 2099
EPOCH_UNITS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
LONGEST_EPOCH_STEP = 0.5  # seconds; with longer ones, a finer count since the boot is as likely
# Rigs are seldom sampled more slowly, and a count of milliseconds seldom steps by less.
LONGEST_STEP, LONGEST_WHOLE_STEP = 0.19, 0.019


def mean_step(stamps: NDArray[np.float64]) -> float:
    """Without restarts, pauses and damaged stamps."""
    steps = np.diff(stamps)
    if not (steps > 0).any():
        return 0.0
    longest = 10 * np.quantile(steps[steps > 0], 0.9, method="lower")
    return float(steps[(steps >= 0) & (steps <= longest)].mean())


def epoch_unit(stamps: NDArray[np.float64]) -> str | None:
    """The unit in which they are a date of this century, if there is one."""
    middle, step = np.median(stamps), mean_step(stamps)
    for unit, factor in EPOCH_UNITS.items():
        if EPOCH_SECONDS[0] <= middle * factor < EPOCH_SECONDS[1] and step * factor <= LONGEST_EPOCH_STEP:
            return unit
    return None


def likelier_unit(stamps: NDArray[np.float64]) -> str | None:
    """None where seconds are plausible."""
    step = mean_step(stamps)
    if step <= (LONGEST_STEP if (stamps % 1).any() else LONGEST_WHOLE_STEP):
        return None
    return "ms" if step < 100 else "us" if step < 100_000 else "ns"
