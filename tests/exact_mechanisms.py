"""Two small URDFs, with samples whose bits are the same on every platform. Never change them."""

from functools import cache

import numpy as np

import exact_rigs
from exact_rigs import cos, sin
from rtid.identifier import identifier_of
from rtid.models.options import Settings
from rtid.online import OnlineModel

# A turntable, a slide on it that is tilted by 3 in 4, and a wrist on an oblique axis.
OBLIQUE = """<robot name="oblique">
<link name="base"/><link name="table"/><link name="carriage"/><link name="tool"/>
<joint name="turn" type="continuous"><parent link="base"/><child link="table"/><axis xyz="0 0 1"/></joint>
<joint name="reach" type="prismatic"><parent link="table"/><child link="carriage"/>
  <origin xyz="0.25 0 0.125"/><axis xyz="0.8 0 0.6"/>
  <limit lower="-1" upper="1" effort="50" velocity="2"/></joint>
<joint name="wrist" type="continuous"><parent link="carriage"/><child link="tool"/>
  <origin xyz="0 0.0625 0" rpy="0.3 0 -0.4"/><axis xyz="0 0.6 0.8"/></joint>
</robot>
"""
CART_POLE = """<robot name="cart">
<link name="rail"/><link name="cart"/><link name="pole"/>
<joint name="slide" type="prismatic"><parent link="rail"/><child link="cart"/><axis xyz="1 0 0"/>
  <limit lower="-1" upper="1" effort="50" velocity="2"/></joint>
<joint name="hinge" type="continuous"><parent link="cart"/><child link="pole"/><axis xyz="0 1 0"/></joint>
</robot>
"""
ROWS, RATE = 2000, 200


@cache
def oblique(seed=0):
    """A carriage of 2 kg whose mass lies at its origin, and a tool that is all rotor."""
    time = np.arange(ROWS) / RATE
    _, dq1, ddq1 = turn = exact_rigs.tones(time, seed, (0.9, 1.3), (0.3, 4.1), (0.06, 9.7))
    q2, dq2, ddq2 = reach = exact_rigs.tones(time, seed, (0.2, 1.7), (0.06, 3.3), (0.01, 11.3))
    _, dq3, ddq3 = wrist = exact_rigs.tones(time, seed, (1.1, 0.9), (0.4, 2.7), (0.1, 7.1))
    radius = 0.25 + 0.8 * q2
    inputs = (
        (0.3 + 2 * radius * radius) * ddq1 + 3.2 * radius * dq2 * dq1 + 0.4 * dq1 + 0.2 * np.sign(dq1),
        2 * (ddq2 - 0.8 * radius * dq1 * dq1 + 0.6 * 9.81) + 3 * dq2 + 0.5 * np.sign(dq2),
        0.1 * ddq3 + 0.2 * dq3 + 0.1 * np.sign(dq3),
    )
    noisy = [each + 0.01 * exact_rigs.noise(ROWS, 3 * seed + at) for at, each in enumerate(inputs)]
    position = np.column_stack([turn[0], reach[0], wrist[0]])
    return {"time": time, "position": position, "input": np.column_stack(noisy)}


@cache
def cart_pole(seed=0):
    """1.5 kg in all. The pole hangs, with 0.025 kg·m² about its hinge and a moment of 0.075 kg·m."""
    steps = 4
    step = 1 / (RATE * steps)
    planned = exact_rigs.tones(np.arange(ROWS * steps) * step, seed, (0.2, 1.3), (0.06, 4.1), (0.02, 7.7))
    angle, speed, rows = 1.0, 0.0, []
    for x, dx, ddx in zip(*planned, strict=True):
        sine, cosine = sin(angle), cos(angle)
        speeding = (0.075 * (cosine * ddx - 9.81 * sine) - 0.004 * speed) / 0.025
        force = 1.5 * ddx - 0.075 * (cosine * speeding - sine * speed * speed) + 2 * dx + 0.5 * np.sign(dx)
        rows.append((x, angle, force))
        speed += speeding * step
        angle += speed * step
    rows = np.array(rows[::steps])
    force = rows[:, 2:] + 0.01 * exact_rigs.noise(ROWS, seed)[:, None]
    return {"time": np.arange(ROWS) / RATE, "position": rows[:, :2], "input": force}


def identifier(text, **options):
    """Of a URDF that is in no file."""
    return identifier_of(OnlineModel(Settings("rig.urdf", text).with_options(options)))
