"""Identifies a flexible drive, and judges a controller on the drive itself, with none of tune's code."""

from typing import NamedTuple

import numpy as np
from scipy import optimize

import rtid
from flexible_drives import TURN, Drive, excitation

KINDS = ("chirp", "multisine", "noise")

# Drives unlike random_drive's, each with how it is tested.
AWKWARD = {
    "200 Hz": (Drive(zeros=((9, 0.03),), poles=((12, 0.03),), dead_time=0.005, rate=200), {"seconds": 60}),
    "8 kHz": (
        Drive(zeros=((200, 0.02),), poles=((270, 0.02),), dead_time=0.00025, rate=8000),
        {"bits": 23, "low": 8, "seconds": 4},
    ),
    "light damping": (Drive(zeros=((30, 0.003),), poles=((40, 0.003),)), {}),
    "light damping, far side": (Drive(zeros=(), poles=((35, 0.004),)), {}),
    "close modes": (Drive(zeros=((30, 0.01), (37, 0.01)), poles=((34, 0.01), (41, 0.01))), {}),
    "three modes": (
        Drive(zeros=((20, 0.02), (55, 0.02), (120, 0.02)), poles=((26, 0.02), (70, 0.02), (150, 0.02))),
        {},
    ),
    "long delay": (Drive(dead_time=0.015), {}),
    "mode above the band": (Drive(zeros=((95, 0.02),), poles=((120, 0.02),)), {"high": 0.08}),
    "mode above the band, far side": (Drive(zeros=(), poles=((120, 0.02),)), {"high": 0.08}),
    "closed loop, 12 bits": (Drive(), {"bits": 12, "loop_hz": 5}),
    "mostly friction": (Drive(viscous=0.6), {}),
    "zero on the right": (Drive(zeros=((60, -0.3),), poles=((45, 0.03),)), {}),
}


class Truth(NamedTuple):
    stable: bool
    crossover: float
    phase_margin: float
    sensitivity_peak: float


def identified(drive, seed=0, *, bits=16, high=0.3, low=1.0, loop_hz=0.0, seconds=20.0):
    """With an acceleration of 200 rad/s² RMS, and an encoder that has half a count of noise."""
    signal = excitation(KINDS[seed % 3], seconds, low, high * drive.rate, drive.rate, seed)
    injected, step = 200 * drive.inertia * signal, TURN / 2**bits
    roles = drive.run(injected, step=step, noise=step / 2, loop_hz=loop_hz, seed=seed)
    model = rtid.Identifier("response", rate=drive.rate)
    model.update_many(**roles, **({"reference": injected} if loop_hz else {}))
    return model


def is_stable(drive, numerator, denominator):
    """By the eigenvalues of the closed loop."""
    a, b, c = drive.sampled()
    above, below = np.array(numerator) / denominator[0], np.array(denominator) / denominator[0]
    own = np.eye(len(below) - 1, k=-1)
    own[0] = -below[1:]
    into, out = np.eye(len(own))[0], above[1:] - above[0] * below[1:]
    closed = np.block([[a - above[0] * np.outer(b, c), np.outer(b, out)], [-np.outer(into, c), own]])
    return bool(abs(np.linalg.eigvals(closed)).max() < 1)


def on_the_drive(drive, loop):
    frequency = np.geomspace(loop["crossover"] / 20, 0.4999 * drive.rate, 6000)
    z = np.exp(1j * TURN * frequency / drive.rate)
    gain = drive.response(frequency) * np.polyval(loop["numerator"], z) / np.polyval(loop["denominator"], z)
    at = np.flatnonzero(np.diff(abs(gain) > 1))
    share = (1 - abs(gain[at])) / (abs(gain[at + 1]) - abs(gain[at]))
    angles = np.angle(-(gain[at] + share * (gain[at + 1] - gain[at])), deg=True)
    stable = is_stable(drive, loop["numerator"], loop["denominator"])
    return Truth(stable, frequency[at[0]], abs(angles).min(), 1 / abs(1 + gain).min())


def highest_crossover(drive, phase_margin=45.0, peak=2.0):
    """What a search reaches that knows the drive: a PID, its filter, and a free notch for each mode.

    It keeps no reserve, and any shape will do whose integral and proportional gains are not vanishing.
    """
    frequency = np.geomspace(0.02, 0.499 * drive.rate, 1500)
    plant, z = drive.response(frequency), np.exp(1j * TURN * frequency / drive.rate)
    s = 2 * drive.rate * (z - 1) / (z + 1)

    def costs(logs):
        crossover, integral, derivative, corner, *notches = np.exp(logs)[..., None]
        speed = TURN * crossover
        loop = plant * (1 + integral * speed / s + s / (derivative * speed) / (1 + s / (corner * speed)))
        for centre, width, depth in zip(*[iter(notches)] * 3, strict=True):
            x = s / (TURN * centre)
            loop *= (x * x + 2 * width * depth * x + 1) / (x * x + 2 * width * x + 1)
        at = np.searchsorted(frequency, crossover)
        loop /= abs(np.take_along_axis(loop, at, axis=1))
        size = abs(loop)
        crosses = np.diff(size > 1, axis=1)
        angle = abs(np.angle(-loop, deg=True))
        margin = np.where(crosses, (angle[:, 1:] + angle[:, :-1]) / 2, 180).min(axis=1)
        phase = np.unwrap(np.angle(1 + loop), axis=1)
        start = (phase[:, 0] - np.pi / 4) % TURN - 7 * np.pi / 4  # two integrators and a slow pole
        unstable = abs(start + phase[:, -1] - phase[:, 0]) > np.pi
        broken = np.maximum(1 - margin / phase_margin, 0) + np.maximum(
            1 / peak - abs(1 + loop).min(axis=1), 0
        )
        first = frequency[(size <= 1 + 1e-9).argmax(axis=1)]
        return np.where(broken + unstable > 0, broken + unstable, -first)

    bounds = [(1, drive.rate / 8), (0.02, 1), (0.05, 10), (1, 50)]
    bounds += [each for hz, _ in drive.poles for each in ((hz / 2, 2 * hz), (0.03, 1.5), (0.01, 1))]
    options = {"popsize": 8, "maxiter": 300, "tol": 0.002, "polish": False, "seed": 1, "recombination": 0.9}
    found = optimize.differential_evolution(
        costs, np.log(bounds), vectorized=True, updating="deferred", **options
    )
    return -found.fun
