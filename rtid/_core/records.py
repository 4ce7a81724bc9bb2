"""What the kernels hand to Python, under typed names."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]


class Addressed(Protocol):
    """A configuration as a C struct. A kernel keeps it alive, and trusts it."""

    address: int


class StateField(NamedTuple):
    role: int
    values: NDArray[Any]


class Counts(NamedTuple):
    samples: int
    rejected: int
    missing: int
    restarts: int
    ticks: int  # stream time, gaps included


class Totals(NamedTuple):
    """The sums over one output's scored samples. The last three are of squared errors."""

    samples: float
    outside: float
    target: float  # less the first one
    target_squared: float
    error: float
    linear_error: float
    trivial_error: float


class KernelEvent(NamedTuple):
    kind: int
    value: float
    ticks: float


class Ticks(NamedTuple):
    rows: Doubles  # where each lies among the rows that were fed
    starts_run: NDArray[np.bool_]


class Shown(NamedTuple):
    """The examples that a model was shown, a row each. What it did not have is NaN."""

    ticks: Doubles
    spacing: Doubles  # in ticks, from one example to the next
    trusted: NDArray[np.bool_]
    targets: Doubles
    predictions: Doubles
    features: Doubles


class Estimate(NamedTuple):
    value: float
    half_width: float
    standing: int


class AxisFit(NamedTuple):
    """As in rtid_estimate.h, with the smallest step of the position."""

    rows: float
    input: float
    acceleration: float
    residual: float
    inertia: float
    noise: float
    coarseness: float
    step: float


class AxisEffects(NamedTuple):
    """As in rtid_probed.h."""

    level: int
    misfit: float
    varied: float
    inertia: float
    inertia_half_width: float
    repeats: float
    top_speed: float
    shares: list[float]  # by EffectKind
    weights: list[float]  # by Probe
    delay_half_width: float


class Estimates(NamedTuple):
    bandwidth: float | None
    parameters: list[Estimate]
    plain: list[Estimate]
    axes: list[AxisFit]  # in the plain fit
    effects: list[AxisEffects]  # empty without probes
    undefined: int  # rows on which a term was not finite


class TakenBlock(NamedTuple):
    """A block of memory that a kernel takes."""

    type: str
    size: int  # of one item, here
    size_32: int  # and on a 32-bit processor
    length: int
    use: int
    offset: int
    unpadded: int  # its length on a processor without vectors


class Visit(NamedTuple):
    """One field, as a visitor meets it."""

    role: int
    offset: int  # in the kernel's memory
    is_float: bool
    data: bytes
