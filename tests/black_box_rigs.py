"""Simulated rigs of which only the input and the output are known. None of them is a state-space network."""

import numpy as np
from scipy import signal

MODES = ((12.0, 0.02), (47.0, 0.03), (120.0, 0.015))  # Hz at 1 kHz, and damping


def coloured(count, band, seed=0):
    """Noise of unit deviation, up to this share of the Nyquist frequency."""
    values = signal.lfilter(*signal.butter(2, band), np.random.default_rng(seed).normal(size=count))
    return values / values.std()


def measured(inputs, outputs, noise=0.0, seed=100):
    return {
        "input": inputs,
        "output": outputs + noise * np.random.default_rng(seed).normal(size=outputs.shape),
    }


def three_modes(inputs):
    total = np.zeros(len(inputs))
    for hertz, damping in MODES:
        speed = 2 * np.pi * hertz
        above, below, _ = signal.cont2discrete(([speed**2], [1, 2 * damping * speed, speed**2]), 1e-3)
        total += signal.lfilter(above.ravel(), below, inputs)
    return total


def resonator(inputs, damping=0.1):
    """16 Hz at 1 kHz."""
    above, below, _ = signal.cont2discrete(([0.01], [1, 0.2 * damping, 0.01]), 1)
    return signal.lfilter(above.ravel(), below, inputs)


def hardening(inputs, damping=0.2):
    """A spring that stiffens, with a period of some 30 samples."""
    position, speed, positions = 0.0, 0.0, []
    for force in inputs.tolist():
        speed += 0.2 * (0.4 * force - damping * speed - position - 0.3 * position**3)
        position += 0.2 * speed
        positions.append(position)
    return np.array(positions)


def stage(inputs):
    """A mass with friction and no spring, so its position integrates."""
    position, speed, positions = 0.0, 0.0, []
    for force in inputs.tolist():
        speed += 0.05 * (force - speed - 0.3 * np.tanh(3 * speed))
        position += 0.01 * speed
        positions.append(position)
    return np.array(positions)


def sluggish(inputs):
    """Sampled a thousand times in each period, and saturating."""
    return np.tanh(2 * signal.lfilter(*signal.butter(2, 0.002), inputs))
