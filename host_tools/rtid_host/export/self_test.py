"""Chooses the samples of an export's known-answer test."""

from dataclasses import dataclass

import numpy as np

from rtid.errors import InputError
from rtid_host.export.subject import UPDATE, Answers, Script, Subject, digest

# Samples, and the length of an arc. A model that averages a high rate down needs a slow signal, and one
# that integrates an acceleration needs many swings.
SHAPES = ((32, 256), (256, 256), (2048, 256), (2048, 2048), (16384, 2048), (16384, 16384), (131072, 131072))
PLANNED = 8
AMPLITUDES = (1.0, 2.0**-4, 2.0**-8, 2.0**4, 2.0**-12, 2.0**8, 2.0**-20)


@dataclass(frozen=True)
class SelfTest:
    centres: list[float]
    amplitude: float
    length: int
    arc: int
    answers: Answers
    planned: str | None  # the hash of the feedforward for PLANNED motions


def _script(centres: list[float], amplitude: float, length: int, arc: int) -> Script:
    """The samples of rtid_export_wave."""
    channel = np.arange(len(centres))
    phase = np.arange(length)[:, None] * (5 + 2 * channel) + 97 * channel
    share = phase % arc / arc
    wave = np.where(phase & arc, -4, 4) * share * (1 - share)
    return np.column_stack([np.full(length, UPDATE), np.zeros(length), centres + amplitude * wave])


def _planned(subject: Subject) -> str | None:
    if not subject.feedforward:
        return None
    axes = subject.feedforward.config.axes
    motion = _script([0.0] * 3 * axes, 1, PLANNED, 32)[:, 2:].reshape(PLANNED, 3, axes)
    return digest(subject.feedforward.inputs(motion.transpose(1, 0, 2)))


def choose(subject: Subject) -> SelfTest:
    """The shortest signal that the model learns from or predicts: any other would prove nothing."""
    centres = subject.last_row
    idle = subject.answer(_script(centres, 0, 0, 1))
    for length, arc in SHAPES:
        for amplitude in AMPLITUDES:
            try:
                answers = subject.answer(_script(centres, amplitude, length, arc))
            except InputError:  # the network diverged
                continue
            if answers.count >= 8 if subject.frozen else answers.fingerprint != idle.fingerprint:
                return SelfTest(centres, amplitude, length, arc, answers, _planned(subject))
    raise InputError(
        "This model learns nothing from a test signal, so an export of it could not be checked.\n"
        "Try: a model that has been identified from a moving rig, with a smaller learning rate"
    )
