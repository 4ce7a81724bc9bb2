"""Chooses the samples of an export's known-answer test."""

from dataclasses import dataclass

import numpy as np

from rtid.errors import InputError
from rtid_host.export.subject import UPDATE, Answers, Script, Subject

LENGTHS = (32, 256, 2048, 16384)
AMPLITUDES = (1.0, 2.0**-4, 2.0**-8, 2.0**4, 2.0**-12, 2.0**8, 2.0**-20)


@dataclass(frozen=True)
class SelfTest:
    centres: list[float]
    amplitude: float
    length: int
    answers: Answers


def _script(centres: list[float], amplitude: float, length: int) -> Script:
    """The samples of rtid_export_wave."""
    channel = np.arange(len(centres))
    phase = (np.arange(length)[:, None] * (5 + 2 * channel) + 97 * channel) % 512
    half = phase % 256
    wave = np.where(phase < 256, half, -half) * (256 - half) / 16384
    return np.column_stack([np.full(length, UPDATE), np.zeros(length), centres + amplitude * wave])


def choose(subject: Subject) -> SelfTest:
    """The shortest signal that the model learns from or predicts: any other would prove nothing.

    One that makes it learn its reservoir again is the last resort, since that is slow on a device.
    """
    last_row = subject.state.get("last_row")
    centres = [0.0] * subject.width if last_row is None else last_row[1].tolist()
    idle = subject.answer(_script(centres, 0, 0))
    for length in LENGTHS:
        slow = None
        for amplitude in AMPLITUDES:
            try:
                answers = subject.answer(_script(centres, amplitude, length))
            except InputError:  # the network diverged
                continue
            if answers.count >= 8 if subject.frozen else answers.fingerprint != idle.fingerprint:
                test = SelfTest(centres, amplitude, length, answers)
                if not answers.rescaled:
                    return test
                slow = slow or test
        if slow:
            return slow
    raise InputError(
        "This model learns nothing from a test signal, so an export of it could not be checked.\n"
        "Try: a model that has been identified from a moving rig, with a smaller learning rate"
    )
