"""Flexible drives with a delay, simulated exactly, and the signals that excite them."""

from dataclasses import dataclass

import numpy as np
from scipy import signal

TURN = 2 * np.pi
SUBSTEPS = 8  # of a sample; the delay is a whole number of them


@dataclass
class Drive:
    """position / torque = e^(-s dead_time) / (lag s + 1) / (inertia s^2 + viscous s) * its modes."""

    inertia: float = 0.02
    viscous: float = 0.05
    zeros: tuple = ((30.0, 0.03),)  # Hz, and damping
    poles: tuple = ((40.0, 0.03),)
    dead_time: float = 0.001
    lag: float = 0.0
    rate: float = 1000.0

    @property
    def delay(self):
        return self.dead_time + self.lag + 0.5 / self.rate

    def system(self):
        def roots(modes):
            return np.array([r for f, z in modes for r in np.roots([1, 2 * z * TURN * f, (TURN * f) ** 2])])

        zeros, poles = roots(self.zeros), np.append(roots(self.poles), [-1 / self.lag] if self.lag else [])
        gain = (np.prod(-poles) / np.prod(-zeros)).real / self.inertia
        return zeros, np.append(poles, [0, -self.viscous / self.inertia]), gain

    def sampled(self):
        """A, B, C of the held input, with its delay, as the samples see it."""
        zeros, poles, gain = self.system()
        scale = self.rate * SUBSTEPS
        a, b, c, _ = signal.zpk2ss(
            zeros / self.rate, poles / self.rate, gain * self.rate ** (len(zeros) - len(poles))
        )
        a, b, *_ = signal.cont2discrete((a, b, c, 0), 1 / SUBSTEPS)
        whole, part = divmod(round(self.dead_time * scale), SUBSTEPS)
        pushes = [np.linalg.matrix_power(a, SUBSTEPS - 1 - k) @ b for k in range(SUBSTEPS)]
        n, held = len(a), whole + 1  # past inputs are states too
        full = np.zeros((n + held, n + held + 1))  # the last column is the input's
        full[:n, :n] = np.linalg.matrix_power(a, SUBSTEPS)
        ages = [n + held, *range(n, n + held)]
        full[:n, [ages[whole + 1]]] += sum(pushes[:part], 0 * b)
        full[:n, [ages[whole]]] += sum(pushes[part:])
        full[range(n, n + held), ages[:-1]] = 1
        return full[:, :-1], full[:, -1], np.append(c[0], np.zeros(held))

    def response(self, frequency):
        a, b, c = self.sampled()
        z = np.exp(1j * TURN * np.asarray(frequency) / self.rate)
        return np.linalg.solve(z[:, None, None] * np.eye(len(a)) - a, b[:, None] + 0j)[..., 0] @ c

    def run(self, injected, *, step=0.0, noise=0.0, loop_hz=0.0, seed=0):
        """The encoder and the torque. With `loop_hz`, a PD loop on that encoder adds to what is injected."""
        a, b, c = self.sampled()
        errors = noise * np.random.default_rng([seed, 1]).normal(size=len(injected))
        speed = TURN * loop_hz
        kp, kd, blend = self.inertia * speed**2 / 3, self.inertia * speed, 1 - np.exp(-8 * speed / self.rate)
        state, last, slope, rows = np.zeros(len(a)), 0.0, 0.0, []
        for push, error in zip(injected, errors, strict=True):
            read = c @ state + error
            read = step * round(read / step) if step else read
            slope, last = slope + blend * ((read - last) * self.rate - slope), read
            torque = push - kp * read - kd * slope
            rows.append((read, torque))
            state = a @ state + b * torque
        return dict(zip(("position", "input"), np.transpose(rows), strict=True))


def random_drive(seed, rate=1000.0):
    """One or two modes, a third of them on the far side of the spring."""
    random = np.random.default_rng(seed)

    def between(low, high):
        return float(np.exp(random.uniform(np.log(low), np.log(high))))

    inertia, zeros, poles = between(1e-3, 1), [], []
    first = between(12, 60)
    for frequency in [first, first * between(2.2, 4)][: 1 + (random.random() < 0.4)]:
        poles.append((frequency, between(0.015, 0.08)))
        zeros.append((frequency / between(1.1, 1.6), between(0.015, 0.08)))
    dead_time = random.integers(0, 3 * SUBSTEPS) / (SUBSTEPS * rate)
    lag = between(2e-4, 1.5e-3) * (random.random() < 0.5)
    far = random.random() < 1 / 3
    return Drive(inertia, inertia * between(0.3, 6), tuple(zeros[far:]), tuple(poles), dead_time, lag, rate)


def excitation(kind, seconds=20.0, low=1.0, high=300.0, rate=1000.0, seed=0):
    """With an RMS of 1."""
    time, random = np.arange(round(seconds * rate)) / rate, np.random.default_rng(seed)
    if kind == "chirp":
        values = signal.chirp(time, low, seconds, high, "logarithmic", phi=-90)
    elif kind == "multisine":
        tones = np.unique(np.round(4 * np.geomspace(low, high, 120))) / 4
        values = sum(np.sin(TURN * (tone * time + random.random())) for tone in tones)
    else:
        band = signal.butter(4, [low, high], "bandpass", fs=rate, output="sos")
        values = signal.sosfilt(band, random.normal(size=len(time)))
    return values / values.std()
