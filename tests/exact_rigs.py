"""Rigs simulated with + − × ÷ alone, so that their samples have the same bits on every platform.

Stored fingerprints and scores rest on these samples. Add a rig if you need another; never change one.
"""

from functools import cache

import numpy as np

TURN = 6.283185307179586


def sin(angle):
    angle = angle - TURN * np.rint(angle / TURN)
    term = total = angle
    for order in range(3, 27, 2):
        term = -term * angle * angle / (order * (order - 1))
        total = total + term
    return total


def cos(angle):
    return sin(angle + TURN / 4)


def noise(count, seed):
    """Uniform, with unit variance, from Park and Miller's generator."""
    state, values = 12345 + 7919 * seed, []
    for _ in range(count):
        state = state * 48271 % 2147483647
        values.append((state / 2147483647 - 0.5) * 3.4641)
    return np.array(values)


def tones(time, seed, *sizes_and_speeds):
    """A sum of sines, with its first and second derivatives."""
    q = dq = ddq = 0
    for number, (size, speed) in enumerate(sizes_and_speeds):
        phase = speed * (1 + 0.03 * seed) * time + 1.7 * (number + 1) * (seed + 1)
        q, dq = q + size * sin(phase), dq + size * speed * (1 + 0.03 * seed) * cos(phase)
        ddq = ddq - size * (speed * (1 + 0.03 * seed)) * (speed * (1 + 0.03 * seed)) * sin(phase)
    return q, dq, ddq


def _two_axes(seed, torques):
    """Ten seconds at 500 Hz, through 14-bit encoders."""
    time, count = np.arange(5000) / 500, TURN / 16384
    first = tones(time, seed, (0.9, 1.3), (0.3, 4.1), (0.06, 9.7))
    second = tones(time, seed, (0.8, 1.7), (0.25, 3.3), (0.05, 11.3))
    inputs = [
        each + 0.03 * noise(len(time), 2 * seed + at) for at, each in enumerate(torques(*first, *second))
    ]
    positions = [count * np.rint(each[0] / count) for each in (first, second)]
    return {"time": time, "position": np.column_stack(positions), "input": np.column_stack(inputs)}


@cache
def gimbal(seed=0):
    def torques(q1, dq1, ddq1, q2, dq2, ddq2):
        slope = sin(2 * q2)
        yield (1.3 + sin(q2) * sin(q2)) * ddq1 + slope * dq1 * dq2 + 1.9 * dq1 + 0.2 * np.sign(dq1)
        yield 1.6 * ddq2 - slope * dq1 * dq1 / 2 + 1.5 * dq2 + 0.3 * np.sign(dq2) + 0.8 * cos(q2)

    return _two_axes(seed, torques)


@cache
def two_link(seed=0):
    def torques(q1, dq1, ddq1, q2, dq2, ddq2):
        coupling = cos(q2) * (2 * ddq1 + ddq2) - sin(q2) * (2 * dq1 * dq2 + dq2 * dq2)
        weight = 1.8 * sin(q1 + q2)
        yield ddq1 + 0.5 * ddq2 + 0.3 * coupling + 2.4 * sin(q1) + weight + 0.6 * dq1 + 0.3 * np.sign(dq1)
        coupling = cos(q2) * ddq1 + sin(q2) * dq1 * dq1
        yield 0.5 * ddq1 + 0.7 * ddq2 + 0.3 * coupling + weight + 0.4 * dq2 + 0.2 * np.sign(dq2)

    return _two_axes(seed, torques)


@cache
def axis(seed=0):
    def torques(q, dq, ddq, *_):
        yield 2 * ddq + 0.7 * dq + 0.4 * np.sign(dq) - 0.3

    roles = _two_axes(seed, torques)
    return roles | {"position": roles["position"][:, :1]}


@cache
def duffing(seed=0):
    """Forty seconds at 50 Hz of ddq + 0.6 dq + 9 q + 20 q³ = u."""
    rows, steps = 2000, 10
    forces = tones(np.arange(rows * steps) / (50 * steps), seed, (2, 1.1), (1.5, 2.9), (1.5, 4.3), (1, 7.1))[
        0
    ]
    q, dq, states = 0.0, 0.0, []
    for force in forces.tolist():
        ddq = force - 0.6 * dq - 9 * q - 20 * q * q * q
        states.append((q, dq + ddq / (100 * steps), ddq, force))
        dq += ddq / (50 * steps)
        q += dq / (50 * steps)
    columns = np.array(states[::steps]).T
    roles = ("position", "velocity", "acceleration", "input")
    return {"time": np.arange(rows) / 50} | {
        role: (column + 0.0003 * noise(rows, 4 * seed + at))[:, None]
        for at, (role, column) in enumerate(zip(roles, columns, strict=True))
    }


@cache
def lowpass(seed=0):
    """Sixty seconds at 50 Hz of a saturating drive behind two lags."""
    time = np.arange(3000) / 50
    inputs = tones(time, seed, (0.6, 0.7), (0.5, 2.3), (0.4, 5.9))[0] + 0.2 * noise(len(time), seed)
    inner, output, outputs = 0.0, 0.0, []
    for value in inputs.tolist():
        inner += 0.3 * (value / (1 + 0.3 * value * value) - inner)
        output += 0.2 * (inner - output)
        outputs.append(output)
    measured = np.array(outputs) + 0.001 * noise(len(time), seed + 50)
    return {"time": time, "input": inputs[:, None], "output": measured[:, None]}


@cache
def curve(seed=0):
    """A static map of two inputs."""
    first, second = noise(1500, 2 * seed), noise(1500, 2 * seed + 1)
    output = sin(first) + 0.3 * first * second + 0.003 * noise(1500, seed + 50)
    return {"input": np.column_stack([first, second]), "output": output[:, None]}


OF_MODEL = {
    "axis": axis,
    "gimbal": gimbal,
    "two-link": two_link,
    "restoring-force": duffing,
    "narx": lowpass,
    "dynamic": lowpass,
    "state-space": lowpass,
    "map": curve,
}
STEMS = {"position": "q", "velocity": "dq", "acceleration": "ddq", "output": "q", "input": "tau"}


def write_csv(path, roles):
    """Under the names that need no flag."""
    names = [
        name
        for role, values in roles.items()
        for name in (["t"] if role == "time" else [f"{STEMS[role]}{i + 1}" for i in range(values.shape[1])])
    ]
    rows = np.column_stack(list(roles.values())).tolist()
    path.write_text("\n".join([",".join(names), *(",".join(map(repr, row)) for row in rows), ""]))
    return path
