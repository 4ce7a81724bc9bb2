"""Made-up samples that bring out the longest updates: start-up, growing motion, jitter and lost rows."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from rtid_host.plants.multisine import Multisine

Doubles = NDArray[np.float64]

GROWTH = 6
GROWING = (0.4, 0.7)  # shares of the run
JITTER = 0.1  # periods, to each side
LOST = (1, 5, 18, 100)  # rows at once; at 1 kHz, all but the last are bridged
# Cycles a sample. The slow swing opens a physical model's slow levels, and the tones fill a reservoir.
SWING, TONES = 0.001, (0.004, 0.03)
NOISE = 0.01


def motion(channels: int, samples: int) -> Doubles:
    """(samples, channels), which start at about ±0.5."""
    random, ticks = np.random.default_rng(0), np.arange(samples, dtype=np.float64)
    size = GROWTH ** np.interp(ticks / samples, GROWING, (0, 1))
    tones = [Multisine(*TONES, 0.2, random)(ticks)[0] for _ in range(channels)]
    swings = np.sin(2 * np.pi * (SWING * ticks[:, None] + random.random(channels)))
    return np.asarray(size[:, None] * (np.column_stack(tones) + 0.3 * swings))


def signals(shape: Mapping[str, int], samples: int, rate: float | None) -> dict[str, Doubles]:
    """The keywords of `update_many`, for so many channels of each role. With a rate they have timestamps."""
    random, pace = np.random.default_rng(1), 2 * np.pi * TONES[1]
    position = motion(max(shape.values()), samples)
    speed = np.gradient(position, axis=0)
    bend = np.gradient(speed, axis=0)
    force = bend / pace**2 + 0.3 * speed / pace + 0.05 * np.sign(speed) + 0.2 * position + 0.02 * position**3
    force += NOISE * random.standard_normal(force.shape)
    scale = rate or 1.0
    made = {"position": position, "velocity": speed * scale, "acceleration": bend * scale**2}
    made |= {"input": force, "output": position}
    roles = {role: made[role][:, :count] for role, count in shape.items()}
    if not rate:
        return roles
    roles["time"] = (np.arange(samples) + random.uniform(-JITTER, JITTER, samples)) / rate
    kept = np.ones(samples, bool)
    # Once while the motion grows, and once after.
    for start, count in zip(np.linspace(0.3, 0.95, 2 * len(LOST)) * samples, 2 * LOST, strict=True):
        kept[int(start) : int(start) + count] = False
    return {role: values[kept] for role, values in roles.items()}
