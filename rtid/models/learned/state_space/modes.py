"""The resonances of a bank's best linear model.

Its spare poles stand for delay, distortion and noise. So a pair counts only if it carries a part of an
output, makes a peak in the response, and has rung for several cycles.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rtid._core.constants import SCHOOL_TAPE
from rtid.kernels import Engine
from rtid.models.learned.state_space import bank
from rtid.models.learned.state_space.bank import Array, BankEntry, Form
from rtid.results import Mode

WORST_ERROR = 0.33  # of a linear model whose poles are still the rig's
LEAST_SHARE = 0.01  # of an output's RMS, that a mode must carry
ERROR_SHARE = 0.25  # of the model's error, noise included; a weaker mode may only be fitting that
MOST_DAMPING = 0.45  # with more, a peak is under a quarter above its surroundings
PEAK = 1.1  # by which the response must rise above both flanks
FLANK = 2.5  # how far off those are, in damping ratios of the frequency
PAST_PEAK = 0.5  # of a mode's RMS lies within two damping ratios above its frequency
CANCELLED = 1.5  # times the whole output there; another mode then undoes this one
FEWEST_CYCLES = 10  # in the whole test


class _Peak(NamedTuple):
    share: float
    angle: float  # radians a sample
    damping: float

    def hides(self, other: "_Peak") -> bool:
        """Two peaks within each other's width are one, which spare poles have split."""
        width = self.damping * self.angle + other.damping * other.angle
        return self.share > other.share and abs(self.angle - other.angle) < width / 2


class Modal:
    """A linear entry as a sum over its poles. Angles are in radians a sample."""

    def __init__(self, entry: BankEntry, weights: Array) -> None:
        states, inputs = entry.form.states, slice(entry.form.states, entry.form.direct - 1)
        matrix = weights.astype(np.float64).reshape(entry.form.direct, -1).T
        self.poles, shapes = np.linalg.eig(np.eye(states) + entry.pace * matrix[:states, :states])
        self._driven = np.linalg.solve(shapes, entry.pace * matrix[:states, inputs])
        self._seen, self._through = matrix[states:, :states] @ shapes, matrix[states:, inputs]

    def response(self, angles: Array, pair: int | None = None) -> Array:
        """(angles, outputs, inputs): of the whole model, or of this pole and its conjugate."""
        part = slice(None) if pair is None else slice(pair, pair + 2)
        motion = self._seen[:, part] / (np.exp(1j * angles)[:, None, None] - self.poles[part])
        return np.asarray(motion @ self._driven[part] + (self._through if pair is None else 0))


def modes(engine: Engine, forms: Sequence[Form], channels: Array) -> tuple[Mode, ...]:
    """`channels` are the samples on the tape."""
    held = bank.read(engine)
    tried = [
        each
        for each in bank.entries(forms, held).values()
        if each.form.is_linear and 0 <= each.errors.min() < WORST_ERROR
    ]
    if not (tried and engine.rate):
        return ()
    best = min(tried, key=lambda each: each.errors.mean())
    samples = engine.counts().ticks or SCHOOL_TAPE  # a migrated model has lost its count
    with np.errstate(all="ignore"):  # a loaded file may hold any weights
        try:
            modal = Modal(best, held.weights[best.place])
            found = list(
                _resonances(modal, _least_shares(best, held), _scaled_inputs(channels, best), samples)
            )
        except np.linalg.LinAlgError:
            return ()
    shown = sorted(each[1:] for each in found if not any(other.hides(each) for other in found))
    return tuple(Mode("resonance", angle * engine.rate / (2 * np.pi), damping) for angle, damping in shown)


def _least_shares(entry: BankEntry, held: bank.Entries) -> Array:
    """Of each output. A mode must also outweigh the distortion: what only another entry explains."""
    errors = held.entry_errors.reshape(len(held.pace), -1)
    distortion = np.sqrt(entry.errors**2 - np.where(errors >= 0, errors, np.inf).min(axis=0) ** 2)
    least = np.maximum(np.maximum(LEAST_SHARE, ERROR_SHARE * entry.errors), distortion)
    return np.where(entry.errors < WORST_ERROR, least, np.inf)


def _scaled_inputs(channels: Array, entry: BankEntry) -> Array:
    """Without any samples, they are impulses, which favour no frequency."""
    if len(channels) < 2:
        return np.eye(SCHOOL_TAPE, entry.form.inputs, -SCHOOL_TAPE // 2)
    return np.asarray((channels / entry.scale)[:, entry.form.outputs :])


def _resonances(modal: Modal, least: Array, inputs: Array, samples: int) -> Iterator[_Peak]:
    spectra = np.fft.rfft(inputs - inputs.mean(axis=0), 2 * SCHOOL_TAPE, axis=0)[:, :, None]
    angles = np.linspace(0, np.pi, len(spectra))
    outputs = modal.response(angles) @ spectra
    whole = np.linalg.norm(outputs, axis=(0, 2))
    for pair in np.flatnonzero(modal.poles.imag > 0).tolist():
        rate = np.log(modal.poles[pair])
        angle, damping = float(abs(rate)), float(-rate.real / abs(rate))
        if not (0 < damping < MOST_DAMPING and angle * samples > 2 * np.pi * FEWEST_CYCLES):
            continue
        # Past its peak, so that the test has crossed it. Poles that cancel carry far more than the whole.
        past = np.flatnonzero((angles > angle - angles[1]) & (angles < angle * (1 + 2 * damping) + angles[2]))
        own = np.linalg.norm(modal.response(angles[past], pair) @ spectra[past], axis=(0, 2))
        there = np.linalg.norm(outputs[past], axis=(0, 2))
        carried = (np.minimum(own, there) > PAST_PEAK * least * whole) & (own < CANCELLED * there)
        around = angle * np.exp(FLANK * damping * np.linspace(-1, 1, 11))
        sizes = np.abs(modal.response(np.minimum(around, np.pi)))[:, carried]
        if (sizes.max(axis=0) > PEAK * sizes[[0, -1]].max(axis=0)).any():
            yield _Peak(float((own / whole).max()), angle, damping)
