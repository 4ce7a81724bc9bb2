"""A model's features and targets as its own kernel computes them, scaled and split into blocks."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from rtid import InputError
from rtid.kernels import offline, state
from rtid.kernels.offline import CONSTANT_GAIN, FAR, LONGEST_SPIKE
from rtid.models.offline import Examples, Floats, Mask, Trainable, Views
from rtid.online import OnlineModel
from rtid_host.train.recorded_calls import RecordedCalls

USUAL_RANGE = (1, 99)  # percentiles. With all the data at hand, wider ones than online are safe from spikes.
MOST_PASSES = 4  # to find what the features depend on
FEWEST = 20
BLOCKS = 40
FEWEST_BLOCKS, FREE_RUN_BLOCK = 7, 200  # a block that is run free should have that many rows


def stretches(inside: Mask, breaks: Mask) -> Iterator[tuple[int, int]]:
    """The start and end of each unbroken stretch of rows."""
    edges = [0, *(np.flatnonzero((inside[1:] != inside[:-1]) | breaks[1:]) + 1).tolist(), len(inside)]
    return ((start, end) for start, end in pairwise(edges) if inside[start])


def gather(calls: RecordedCalls, family: Trainable, holdout: float) -> Examples:
    model, context = _captured(calls, family)
    ticks, shown = model.engine.take_captured()
    outputs, lags = model.family.targets, model.settings.lags or 0
    raw = np.hstack([shown.features, shown.targets]).astype(np.float32)
    trusted = shown.trusted & np.isfinite(raw).all(axis=1)
    if trusted.sum() < FEWEST:
        raise InputError(
            f"Only {trusted.sum()} of {model.result().stream.samples:,} samples can be learned from, "
            f"and training takes {FEWEST}.\n"
            "Try: a longer run, or check the channels and the clock with rtid identify"
        )
    centre, gain = offline.fit_scaling(*_ranges(np.nan_to_num(raw), trusted, outputs, lags))
    if (gain[-outputs:] >= np.float32(CONSTANT_GAIN)).all():
        raise InputError("What is to be predicted never varies.\nTry: check the channels, then move the rig")
    scaled, far = offline.scale(np.nan_to_num(raw), centre, gain)
    usable = trusted & ~far
    starts = ticks.starts_run if lags else np.zeros(len(raw), bool)
    scored = usable & _settled(starts, family.settling)
    if family.settling and scored.sum() < FEWEST:
        raise InputError(
            f"The first {family.settling} samples of each run only give this model its state, and too few "
            "follow them.\nTry: a longer run"
        )
    held = scored & _held_blocks(len(raw), holdout, lags > 0)
    taught = scored & ~held
    if not (held.any() and taught.any()):
        held = taught = scored
    features, targets = np.ascontiguousarray(scaled[:, :-outputs]), scaled[:, -outputs:]
    return Examples(
        features, targets, centre, gain, lags, starts, far & trusted, usable, taught, held, context
    )


def _settled(starts: Mask, settling: int) -> Mask:
    rows = np.arange(len(starts))
    return np.asarray(rows - np.maximum.accumulate(np.where(starts, rows, 0)) >= settling)


def _captured(calls: RecordedCalls, family: Trainable) -> tuple[OnlineModel, Views]:
    """Each pass starts with what the last one has found of the features' context."""
    context: Views = ()
    for _ in range(MOST_PASSES):
        model = OnlineModel(family.baseline(family.settings))
        state.write(model.engine, *context)
        model.engine.capture(model.family.features)
        before, context = context, family.context(calls.play(model).engine)
        if len(before) == len(context) and all(map(np.array_equal, before, context)):
            break
    return model, context


def _ranges(raw: Floats, trusted: Mask, outputs: int, lags: int) -> tuple[Floats, Floats]:
    """Each column's usual range. A swing far beyond it counts in full, unless it is as short as a spike."""
    low, high = np.percentile(raw[trusted], USUAL_RANGE, axis=0).astype(np.float32)
    for column, values in enumerate(raw.T):
        half = (high[column] - low[column]) / 2
        beyond = trusted & (np.abs(values - (low[column] + half)) > FAR * half)
        for start, end in stretches(beyond, np.zeros_like(beyond)):
            if end - start > LONGEST_SPIKE or not half:
                low[column] = min(low[column], values[start:end].min())
                high[column] = max(high[column], values[start:end].max())
    if lags:  # a channel has one scale at every lag
        width = raw.shape[1] - outputs
        own = np.repeat(np.arange(width, width + outputs), lags)
        driven = np.repeat(np.arange(outputs * lags, width, lags + 1), lags + 1)
        source = np.concatenate([own, driven, np.arange(width, width + outputs)])
        low, high = low[source], high[source]
    return low, high


def _held_blocks(rows: int, share: float, run_free: bool) -> Mask:
    """Whole blocks, spread evenly. Neighbouring rows are near copies, so shuffled rows would flatter."""
    count = min(max(rows // FREE_RUN_BLOCK, FEWEST_BLOCKS), BLOCKS) if run_free else min(BLOCKS, rows)
    held = max(round(share * count), 1) if share else 0
    chosen = ((np.arange(held) + 0.5) * count / max(held, 1)).astype(int)
    return np.isin(np.arange(rows) * count // rows, chosen)
