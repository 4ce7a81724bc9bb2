"""URDFs of arms and random trees, and their torques by Pinocchio, which is the oracle."""

import re

import numpy as np
import pinocchio

from rtid.models.physical.urdf.table import mechanism

TURN = 2 * np.pi
RIGHT = np.pi / 2


def _spaced(values):
    return " ".join(repr(float(each)) for each in values)


def link(name, mass=None, centre=(0, 0, 0), inertia=(0, 0, 0), rpy=(0, 0, 0)):
    if mass is None:
        return f'<link name="{name}"/>'
    xx, yy, zz = inertia
    return (
        f'<link name="{name}"><inertial><origin xyz="{_spaced(centre)}" rpy="{_spaced(rpy)}"/>'
        f'<mass value="{mass}"/><inertia ixx="{xx}" iyy="{yy}" izz="{zz}" ixy="0" ixz="0" iyz="0"/>'
        "</inertial></link>"
    )


def joint(name, kind, parent, child, xyz=(0, 0, 0), rpy=(0, 0, 0), axis=(0, 0, 1), more=""):
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{_spaced(xyz)}" rpy="{_spaced(rpy)}"/><axis xyz="{_spaced(axis)}"/>'
        f'<limit lower="-3" upper="3" effort="100" velocity="5"/>{more}</joint>'
    )


def robot(*elements):
    return '<robot name="rig">\n' + "\n".join(elements) + "\n</robot>\n"


def _random_link(name, random, size=0.1, mass=2.0):
    mass, spread = mass * random.uniform(0.5, 1.5), (size * random.uniform(0.3, 1, 3)) ** 2
    return link(
        name, mass, size * random.uniform(-1, 1, 3), mass * (spread.sum() - spread), random.uniform(-3, 3, 3)
    )


def random_tree(seed, joints):
    """With branches, fixed joints and slides, in a shuffled file. Half of the trees are square."""
    random, square = np.random.default_rng(seed), seed % 2
    elements, kinds = [link("l0")], ["revolute", "continuous", "prismatic", "revolute"]
    kinds = [kinds[random.integers(4)] for _ in range(joints)] + ["fixed"] * 2
    for at, kind in enumerate(random.permutation(kinds), 1):
        rpy = RIGHT * random.integers(-2, 3, 3) if square else random.uniform(-3, 3, 3)
        axis = np.eye(3)[random.integers(3)] * random.choice([-1, 1]) if square else random.normal(size=3)
        parent = at - 1 if random.random() < 0.7 else random.integers(at)
        xyz = random.uniform(-0.3, 0.3, 3) * (random.random(3) < 0.5 if square else 1)
        axis = axis / np.linalg.norm(axis)
        elements += [
            _random_link(f"l{at}", random),
            joint(f"j{at}", kind, f"l{parent}", f"l{at}", xyz, rpy, axis),
        ]
    return robot(*random.permutation(elements))


def arm(seed=0):
    """Six joints, with an offset wrist."""
    random, elements = np.random.default_rng(seed), [link("l0")]
    places = [(0, 0, 0.15), (0, 0.12, 0), (0.42, 0, -0.1), (0.39, 0, 0), (0, -0.09, 0.09), (0, 0.08, 0)]
    for at, (xyz, roll, mass) in enumerate(
        zip(places, [0, -1, 0, 0, 1, -1], [4, 8, 3, 1.5, 1.5, 1], strict=True), 1
    ):
        elements.append(_random_link(f"l{at}", random, 0.2 if at in (2, 3) else 0.07, mass))
        elements.append(joint(f"j{at}", "revolute", f"l{at - 1}", f"l{at}", xyz, (roll * RIGHT, 0, 0)))
    return robot(*elements)


def three_axis_gimbal(seed=0):
    random, elements = np.random.default_rng(seed), [link("l0")]
    for at, (xyz, axis) in enumerate(
        [((0, 0, -0.03), (0, 0, 1)), ((-0.06, 0, -0.09), (1, 0, 0)), ((0.06, 0, 0), (0, 1, 0))], 1
    ):
        elements.append(_random_link(f"l{at}", random, 0.04, 0.4))
        elements.append(joint(f"j{at}", "revolute", f"l{at - 1}", f"l{at}", xyz, axis=axis))
    return robot(*elements)


CART_POLE = robot(
    link("rail"),
    link("cart", 1.2, inertia=(0.01, 0.01, 0.01)),
    link("pole", 0.3, (0, 0, -0.25), (0.006, 0.006, 0.0001)),
    joint("slide", "prismatic", "rail", "cart", axis=(1, 0, 0)),
    joint("hinge", "continuous", "cart", "pole", axis=(0, 1, 0)),
)
ROTARY_PENDULUM = robot(
    link("stand"),
    link("arm", 0.25, (0.08, 0, 0), (0.0001, 0.002, 0.002)),
    link("pole", 0.12, (0, 0, -0.16), (0.0012, 0.0012, 0.00001)),
    joint("turn", "continuous", "stand", "arm"),
    joint("hinge", "continuous", "arm", "pole", (0.2, 0, 0), axis=(1, 0, 0)),
)


class Oracle:
    """Joints are in the file's order."""

    def __init__(self, text):
        self.model = pinocchio.buildModelFromXML(text.replace('"continuous"', '"revolute"'))
        self.data = self.model.createData()
        names = [
            name for name, kind in re.findall(r'<joint name="(\w+)" type="(\w+)"', text) if kind != "fixed"
        ]
        self.order = np.array([self.model.joints[self.model.getJointId(name)].idx_v for name in names])
        self._back = np.argsort(self.order)

    def _each(self, function, *columns):
        rows = zip(*(np.atleast_2d(each)[:, self._back] for each in columns), strict=True)
        return np.array([function(self.model, self.data, *row).copy() for row in rows])[:, self.order]

    def torques(self, q, dq, ddq):
        return self._each(pinocchio.rnea, q, dq, ddq)

    def accelerations(self, q, dq, torques):
        return self._each(pinocchio.aba, q, dq, torques)[0]


def motion(joints, seconds, rate, seed, size=1.0):
    """Time, and the positions, velocities and accelerations of sines from 0.08 to 1.2 Hz."""
    random, time = np.random.default_rng(seed), np.arange(round(seconds * rate)) / rate
    speeds = TURN * np.geomspace(0.08, 1.2, 7) * random.uniform(0.85, 1.15, (joints, 7))
    sizes = 0.75 * np.reshape(size, (-1, 1)) / np.maximum(speeds, 1)
    turning = sizes * np.exp(1j * (speeds * time[:, None, None] + TURN * random.random((joints, 7))))
    return time, *((turning * (1j * speeds) ** order).imag.sum(axis=2) for order in range(3))


def driven(text, seconds=30, rate=500, seed=0, noise=0.01, bits=17, size=1.0):
    """The roles of a run, and the joints' true friction, offset and rotor, each in scale with its load."""
    oracle = Oracle(text)
    joints, random = len(oracle.order), np.random.default_rng([seed, 7])
    load = oracle.torques(*(each[::10] for each in motion(joints, 30, 100, 0)[1:])).std(axis=0)
    own = {"viscous": 0.25 * load, "coulomb": 0.15 * load, "offset": 0.03 * load, "rotor": 0.04 * load}
    time, q, dq, ddq = motion(joints, seconds, rate, seed, size)
    torque = oracle.torques(q, dq, ddq) + own["viscous"] * dq + own["coulomb"] * np.sign(dq)
    torque += own["offset"] + own["rotor"] * ddq
    torque += noise * torque.std(axis=0) * random.normal(size=torque.shape)
    count = TURN / 2**bits
    truth = {f"{stem}_{at + 1}": value for stem, values in own.items() for at, value in enumerate(values)}
    return {"time": time, "position": count * np.round(q / count), "input": torque}, truth


def swung(text, viscous, coulomb, seconds=20, rate=200, seed=0, size=0.2):
    """The first joint follows sines, and the second is passive. Its dry friction is smoothed a little."""
    oracle, steps = Oracle(text), 4
    time, *planned = motion(1, seconds, 2 * steps * rate, seed, size)
    planned = np.column_stack(planned)

    def slopes(at, state):
        (q, dq, ddq), (angle, speed) = planned[at], state
        idle, unit = oracle.torques([[q, angle]] * 2, [[dq, speed]] * 2, [[ddq, 0], [ddq, 1]])
        friction = viscous[1] * speed + coulomb[1] * np.tanh(speed / 0.02)
        speeding = -(idle[1] + friction) / (unit[1] - idle[1])
        force = idle[0] + speeding * (unit[0] - idle[0]) + viscous[0] * dq + coulomb[0] * np.sign(dq)
        return np.array([speed, speeding]), force

    state, rows, step = np.array([1.0, 0.0]), [], 1 / (steps * rate)
    for at in range(0, len(time) - 2, 2):
        first, force = slopes(at, state)
        rows.append((time[at], planned[at, 0], state[0], force))
        state = state + step * slopes(at + 1, state + step / 2 * first)[0]
    rows, count = np.array(rows[::steps]), TURN / 2**16
    noise = 0.01 * rows[:, 3].std() * np.random.default_rng(seed).normal(size=len(rows))
    position = count * np.round(rows[:, 1:3] / count)
    return {"time": rows[:, 0], "position": position, "input": rows[:, 3] + noise}


def truth_of(text, of_joints):
    """The URDF's own base parameters, which a test holds to Pinocchio's torques, with the rotors."""
    found = mechanism(text, "rig.urdf")
    rotors = [of_joints[f"rotor_{each + 1}"] if isinstance(each, int) else 0 for each in found.standard]
    stated = {term.name: term.nominal for term in found.table.select((), ())}
    return of_joints | {name: stated[name] + shares @ rotors for name, shares in found.lumping.items()}
