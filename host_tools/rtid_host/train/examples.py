"""A model's features and targets as its own kernel computes them, scaled and split into blocks."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from rtid import Identifier, InputError
from rtid.models.lagged import SPIKE
from rtid.models.settings import Settings
from rtid_host.train.tape import Tape

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Mask = NDArray[np.bool_]

# As in the kernels.
FAR = 8.0
CONSTANT_GAIN = 1e14
BASELINE_LAGS = 3  # of the linear model beside `dynamic`

FEWEST = 20
BLOCKS = 40
FEWEST_BLOCKS, FREE_RUN_BLOCK = 7, 200  # a block that is run free should have that many rows


@dataclass(frozen=True)
class Examples:
    """With `lags`, there is a row for every tick: each output's lags, then each input and its lags."""

    features: Floats
    targets: Floats
    centre: Floats  # these two scale the features, then the targets
    gain: Floats
    lags: int
    starts: Mask  # of a run
    far: Mask
    usable: Mask
    taught: Mask
    held: Mask  # the same as `taught` where nothing is held out
    fields: dict[str, Floats]  # what the features depend on in the kernel's state

    @cached_property
    def spread(self) -> float:
        """The mean variance of the scaled targets: of those held out, unless they are constant."""
        held, every = (self.targets[rows].var(axis=0, dtype=np.float64) for rows in (self.held, self.usable))
        return float(held.mean() or every.mean())

    @property
    def inputs(self) -> slice:
        """The columns that hold this tick's inputs."""
        return slice(self.targets.shape[1] * self.lags, self.features.shape[1], self.lags + 1)

    def raw(self, rows: Mask | NDArray[np.intp]) -> Floats:
        scaled = np.hstack([self.features[rows], self.targets[rows]])
        return np.asarray(scaled / self.gain + self.centre, np.float32)


def stretches(inside: Mask, breaks: Mask) -> Iterator[tuple[int, int]]:
    """The start and end of each unbroken stretch of rows."""
    edges = [0, *(np.flatnonzero((inside[1:] != inside[:-1]) | breaks[1:]) + 1).tolist(), len(inside)]
    return ((start, end) for start, end in pairwise(edges) if inside[start])


def scout(settings: Settings) -> Settings:
    """The cheapest identifier that has the features of `settings`."""
    plain = Settings(settings.model, None, settings.shape, settings.rate, settings.angles, settings.seed)
    if settings.model == "dynamic":
        return replace(plain, learner="sgd", hidden=())
    if settings.model == "narx":
        plain = replace(plain, lags=settings.lags)
    if settings.model == "restoring-force":
        plain = replace(plain, mass=settings.mass, hysteresis=settings.hysteresis)
    return replace(plain, learner="polynomial", degree=1)


def gather(tape: Tape, settings: Settings, holdout: float) -> Examples:
    if settings.model == "dynamic":
        settings = Settings("narx", None, settings.shape, settings.rate, settings.angles, lags=BASELINE_LAGS)
    identifier, fields = _captured(tape, scout(settings))
    ticks, rows = identifier._engine.take_captured()
    outputs, lags = len(identifier._engine.scores()), identifier._settings.lags or 0
    raw = np.hstack([rows[:, 3 + 2 * outputs :], rows[:, 3 : 3 + outputs]]).astype(np.float32)
    trusted = (rows[:, 2] > 0) & np.isfinite(raw).all(axis=1)
    if trusted.sum() < FEWEST:
        raise InputError(
            f"Only {trusted.sum()} of {identifier.result().stream.samples:,} samples can be learned from, "
            f"and training takes {FEWEST}.\n"
            "Try: a longer run, or check the channels and the clock with rtid identify"
        )
    centre, gain = _scaling(np.nan_to_num(raw), trusted, outputs, lags)
    if (gain[-outputs:] >= np.float32(CONSTANT_GAIN)).all():
        raise InputError("What is to be predicted never varies.\nTry: check the channels, then move the rig")
    scaled = (np.nan_to_num(raw) - centre) * gain
    far = (np.abs(scaled) >= FAR).any(axis=1)
    scaled, usable = np.clip(scaled, -FAR, FAR), trusted & ~far
    held = usable & _held_blocks(len(raw), holdout, lags > 0)
    taught = usable & ~held
    if not (held.any() and taught.any()):
        held = taught = usable
    starts = ticks[:, 1] > 0 if lags else np.zeros(len(raw), bool)
    features, targets = np.ascontiguousarray(scaled[:, :-outputs]), scaled[:, -outputs:]
    return Examples(
        features, targets, centre, gain, lags, starts, far & trusted, usable, taught, held, fields
    )


def _captured(tape: Tape, settings: Settings) -> tuple[Identifier, dict[str, Floats]]:
    """Hysteresis states find their reach during a pass, so a second pass starts with it."""
    fields: dict[str, Floats] = {}
    for _ in range(4):
        identifier = Identifier._from_settings(settings)
        engine = identifier._engine
        state = engine._dump()
        engine._restore(state | {name: (state[name][0], values) for name, values in fields.items()})
        engine.capture(identifier._family.features)
        tape.play(identifier)
        if not settings.hysteresis:
            break
        before, fields = fields, {"hysteresis_range": engine._dump()["hysteresis_range"][1]}
        if before and np.array_equal(before["hysteresis_range"], fields["hysteresis_range"]):
            break
    return identifier, fields


def _scaling(raw: Floats, trusted: Mask, outputs: int, lags: int) -> tuple[Floats, Floats]:
    """Maps the middle 98% to ±1. A swing beyond that counts in full unless it is as short as a spike."""
    low, high = np.percentile(raw[trusted], [1, 99], axis=0)
    for column, values in enumerate(raw.T):
        half = (high[column] - low[column]) / 2
        beyond = trusted & (np.abs(values - (low[column] + half)) > FAR * half)
        for start, end in stretches(beyond, np.zeros_like(beyond)):
            if end - start > SPIKE or not half:
                low[column] = min(low[column], values[start:end].min())
                high[column] = max(high[column], values[start:end].max())
    if lags:  # a channel has one scale at every lag
        width = raw.shape[1] - outputs
        own = np.repeat(np.arange(width, width + outputs), lags)
        driven = np.repeat(np.arange(outputs * lags, width, lags + 1), lags + 1)
        source = np.concatenate([own, driven, np.arange(width, width + outputs)])
        low, high = low[source], high[source]
    gain = np.where(high - low > 2 / CONSTANT_GAIN, 2 / np.maximum(high - low, 1e-30), 2 * CONSTANT_GAIN)
    return ((low + high) / 2).astype(np.float32), np.minimum(gain, CONSTANT_GAIN).astype(np.float32)


def _held_blocks(rows: int, share: float, run_free: bool) -> Mask:
    """Whole blocks, spread evenly. Neighbouring rows are near copies, so shuffled rows would flatter."""
    count = min(max(rows // FREE_RUN_BLOCK, FEWEST_BLOCKS), BLOCKS) if run_free else min(BLOCKS, rows)
    held = max(round(share * count), 1) if share else 0
    chosen = ((np.arange(held) + 0.5) * count / max(held, 1)).astype(int)
    return np.isin(np.arange(rows) * count // rows, chosen)
