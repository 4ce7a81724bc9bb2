"""What the learned families share: the reservoir and ranges of their kernels, and their advice."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from rtid._core.constants import MOST_COUNTED
from rtid.kernels import Engine, state
from rtid.kernels.config import IdentifierConfig, KernelConfig
from rtid.kernels.networks import halved
from rtid.models.family import Findings, Lighter
from rtid.models.model_file import ModelFile
from rtid.models.offline import Examples, Solution, Views
from rtid.models.options import Settings
from rtid.results import Caution, verdicts

Array = NDArray[Any]

ROUNDING = 1e-6  # scaled units: what scaling there and back can move a sample by
COVERED = 0.5  # of the training range: a trial over so much of it has met the same kind of motion
TRIAL = "trial"  # starts the name of each field of the snapshots
# Running fields that are not of the samples.
OF_THE_LEARNER = ("score", "states", "effects", "inherited", "relearn", TRIAL)


class Scaling(NamedTuple):
    centre: Array
    gain: Array
    scaled: Any = 1
    settled: Any = 1


class Reservoir(NamedTuple):
    reservoir: Array
    kept: Any
    seen: Any
    unchecked: Any = 0
    far_run: Any = 0
    unmeasured: Any = 0
    unsifted: Any = 0


class TrainingRange(NamedTuple):
    low: Array
    high: Array
    mean: Array
    learned: Any  # how many samples
    variance: Array  # of the error


class Baseline(NamedTuple):
    linear_weights: Array


class Trial(NamedTuple):
    trial_stored: Array  # how many samples


def free_run_error(engine: Engine) -> float | None:
    """Unknown while the snapshots have met only the last few samples of a longer run, as after training."""
    stored = state.read(engine, Trial).trial_stored[0]
    if engine.frozen or stored < min(verdicts.FEWEST_TRIED, engine.counts().samples / 2):
        return None
    return error if (error := engine.snapshot_error()) >= 0 else None


class StoredRows(NamedTuple):
    trial_stored: Array
    trial_ring: Array  # each row holds the outputs, the inputs, and a mark that is 0 if it is missing


def forgotten_motion(engine: Engine, ranges: Array | None = None) -> tuple[Caution, ...]:
    """A trial cannot vouch for motion that its ring no longer holds.

    A model that replays old samples gives each channel's training range, and is doubted only if the ring's
    is much narrower. Any other forgets whatever it no longer sees.
    """
    (stored,), ring = state.read(engine, StoredRows)
    rows = ring.reshape(-1, engine.channels + 1)
    if engine.frozen or len(rows) <= stored:
        return ()
    held = rows[rows[:, -1] != 0, :-1]
    if ranges is not None and len(held) and (np.ptp(held, axis=0) >= COVERED * ranges).all():
        return ()
    message = (
        f"The model is tested only on the last {len(rows):,} samples, and may have forgotten earlier motion. "
        "Try: rtid validate, or --model state-space"
    )
    return (Caution("short-trial", message),)


def exported(
    config: IdentifierConfig, model: KernelConfig, engine: Engine, without: str = TRIAL
) -> tuple[IdentifierConfig, state.State]:
    """An export reports no free-run error. It runs `model`, whose fields never start with `without`."""
    fields = {name: each for name, each in state.dump(engine).items() if not name.startswith(without)}
    return replace(config, model=model), fields


def has_learned(engine: Engine) -> bool:
    return bool(state.read(engine, TrainingRange).learned[0] and state.read(engine, Scaling).scaled[0])


def nothing_learned(engine: Engine) -> Findings:
    message = (
        "Too few samples have shown any motion to learn from. Try: check the channels, then move the rig"
    )
    return Findings(warnings=(Caution("no-motion", message),) if engine.counts().samples else ())


def trained_data(
    examples: Examples, solution: Solution, channels: Array, ranged: Array, capacity: int
) -> Views:
    """`channels` are the columns that the model scales, and `ranged` those whose range it keeps."""
    raw, kept = examples.raw(examples.usable), examples.representative(capacity)
    slack = ROUNDING / examples.gain[ranged]
    return [
        Scaling(examples.centre[channels], examples.gain[channels]),
        Reservoir(examples.raw(kept)[:, channels], kept=len(kept), seen=2 * len(kept)),
        TrainingRange(
            low=raw[:, ranged].min(axis=0) - slack,
            high=raw[:, ranged].max(axis=0) + slack,
            mean=raw[:, examples.features.shape[1] :].mean(axis=0, dtype=np.float64),
            learned=min(len(raw), MOST_COUNTED),
            variance=solution.variance,
        ),
        *examples.context,
    ]


def install(engine: Engine, passed: Engine, views: Views) -> None:
    running = {
        name: each
        for name, each in state.dump(passed).items()
        if each.role == state.Role.RUNNING and not name.startswith(OF_THE_LEARNER)
    }
    state.restore(engine, state.changed(state.dump(engine) | running, *views))


def carry_reservoir(engine: Engine, content: ModelFile) -> str:
    """The kept samples mean the same in every arithmetic. Returns what their loss costs, if they are lost."""
    fresh = state.dump(engine)
    try:
        fields = content.continuation_fields()
        state.write(engine, Reservoir(*(fields[name].values for name in ("reservoir", "kept", "seen"))))
    except (ValueError, LookupError, msgspec.DecodeError):
        state.restore(engine, fresh)
        return (
            "Its kept samples were not readable, so it may miss a change until it has learned from new ones."
        )
    return ""


def lighter(settings: Settings) -> Iterator[list[Lighter]]:
    if settings.hidden is not None:
        yield [Lighter(f"--learner {name}", {"learner": name}) for name in ("adam", "sgd")]
        yield [
            Lighter(f"--hidden {','.join(map(str, hidden))}", {"hidden": hidden})
            for hidden in halved(settings.hidden)
        ]
    for option in ("degree", "lags"):
        fewer = range((getattr(settings, option) or 0) - 1, 0, -1)
        yield [Lighter(f"--{option} {count}", {option: count}) for count in fewer]
