"""A term table's tangent at rest. With the derivatives of the terms' sum by each kind of signal,

    K q + C dq + M ddq = (I - F_u) u - F_du du

The right side is the input, delayed. `sign` has no slope, so dry friction drops out, and `abs` has the mean
of its two slopes at zero.
"""

from collections.abc import Callable, Mapping, Sequence
from math import cos, sin, tanh

import numpy as np

from rtid.errors import InputError
from rtid.models.family import Doubles, Names
from rtid.models.linear import Linearisation
from rtid.models.physical.expression import FUNCTIONS, Apply, Node, Signal
from rtid.models.physical.term_table import Term
from rtid.results import Parameter

KINDS = ("q", "dq", "ddq", "u", "du")
Q, DQ, DDQ, U, DU = range(len(KINDS))
NEWTON_STEPS = 20  # to the input that holds the rig; one is enough unless a term reads an input
SETTLED = 1e-10  # a relative step
LEAST_LAG = 1e-9  # seconds; less is rounding
BALANCED = 0.05  # radians or metres from its equilibrium, within which a passive joint counts as at rest
SINGULAR = 1e12  # a condition number
# The second-order Padé approximation of a delay of one second is 1 - 12 s / (s^2 + 6 s + 12).
PADE_A, PADE_B, PADE_C = np.array([[0, 1], [-12, -6]]), np.array([0, 1]), np.array([0, -12])
Known = dict[Node, tuple[float, Doubles]]  # the parts that expressions share
_SLOPES: dict[str, Callable[[float], float]] = {
    "sin": cos,
    "cos": lambda x: -sin(x),
    "tanh": lambda x: 1 - tanh(x) ** 2,
    "abs": FUNCTIONS["sign"],
    "sign": lambda _: 0.0,
}


def linearised(
    terms: Sequence[Term],
    parameters: Mapping[str, Parameter],
    names: Names,
    position: Doubles | None,
    passive: Sequence[int] = (),
) -> Linearisation:
    inputs, lowest = names["input"], Q if "position" in names else DQ
    axes = len(inputs) + len(passive)
    point, identity, driven = (
        _at_rest(axes, position, lowest),
        np.eye(axes),
        np.delete(np.arange(axes), passive),
    )
    values = np.array([parameters[term.name].value or 0.0 for term in terms])
    if not values.any():
        raise InputError("The model has learned nothing yet.\nTry: update it first, or fix every parameter")
    for _ in range(NEWTON_STEPS):
        sizes, slopes = _terms_at(terms, point)
        total = np.einsum("t,teka->kea", values, slopes)
        gain = identity - total[U]
        step = np.linalg.lstsq(gain, values @ sizes - point[U], rcond=None)[0]
        if abs(step).max() <= SETTLED * abs(point[U]).max():
            break
        point[U] += step
    else:
        raise InputError("No steady input holds the model at this position.\nTry: another position")

    doubts = []
    if unknown := [
        t.name
        for t, each in zip(terms, slopes, strict=True)
        if each.any() and not parameters[t.name].identified
    ]:
        doubts.append(f"The linear model rests on values that are not identified: {', '.join(unknown)}.")
    lags = np.linalg.lstsq(gain, total[DU], rcond=None)[0]
    delays = np.where(np.diag(lags) > LEAST_LAG, np.diag(lags), 0)
    if not np.allclose(lags, np.diag(delays), rtol=0, atol=LEAST_LAG):
        doubts.append("The linear model leaves out a term in du that is no delay, such as a negative one.")
    a, b, c, d = _delayed(_motion(total[: DDQ + 1], gain, lowest), delays)
    outputs = names.get("position") or names["velocity"]
    if (abs(point[U]) > BALANCED * abs(total[Q]).max(axis=1))[list(passive)].any():
        doubts.append(
            "A passive joint cannot rest at this position, so the linear model is of no equilibrium."
        )
    return Linearisation(
        inputs, outputs, a, b[:, driven], c, d[:, driven], 0.0, point[U, driven], point[lowest], doubts
    )


def _at_rest(axes: int, position: Doubles | None, lowest: int) -> Doubles:
    """The signals, as (kinds, axes)."""
    point = np.zeros((len(KINDS), axes))
    if position is not None:
        if lowest != Q:
            raise InputError("This model reads only velocities.\nTry: leaving out position")
        if position.size != axes or not np.isfinite(position).all():
            raise InputError(f"position takes a finite number for each axis.\nTry: position={[0.5] * axes}")
        point[Q] = position.ravel()
    return point


def _terms_at(terms: Sequence[Term], point: Doubles) -> tuple[Doubles, Doubles]:
    """The values, as (terms, equations), and their slopes, as (terms, equations, kinds, axes)."""
    found = []
    known: Known = {}
    for term in terms:
        try:
            with np.errstate(divide="raise", over="raise", invalid="raise"):
                found.append([_with_slopes(node, point, known) for node in term.expressions])
        except ArithmeticError:
            raise InputError(
                f'The term "{term.name}" has no finite slope at rest at this position.\n'
                "Try: another position, or a model without that term"
            ) from None
    sizes, slopes = (np.array([[each[part] for each in row] for row in found]) for part in (0, 1))
    return sizes, slopes


def _with_slopes(node: Node, point: Doubles, known: Known) -> tuple[float, Doubles]:
    """Its value, and its derivative by each signal."""
    if node not in known:
        known[node] = _differentiated(node, point, known)
    return known[node]


def _differentiated(node: Node, point: Doubles, known: Known) -> tuple[float, Doubles]:
    if not isinstance(node, Apply):
        slopes = np.zeros_like(point)
        if not isinstance(node, Signal):
            return node, slopes
        place = KINDS.index(node.name), node.axis
        slopes[place] = 1
        return float(point[place]), slopes
    (x, dx), *others = (_with_slopes(operand, point, known) for operand in node.operands)
    if node.operation in FUNCTIONS:
        return FUNCTIONS[node.operation](x), _SLOPES[node.operation](x) * dx
    ((y, dy),) = others
    match node.operation:
        case "+":
            return x + y, dx + dy
        case "-":
            return x - y, dx - dy
        case "*":
            return x * y, dx * y + x * dy
        case "/":
            return x / y, (dx - x / y * dy) / y
        case _:
            return x**y, y * x ** (y - 1) * dx


def _motion(slopes: Doubles, gain: Doubles, lowest: int) -> tuple[Doubles, ...]:
    """A, B, C and D. An axis has a state for each derivative from `lowest` up to below its highest."""
    axes = range(len(gain))
    highest = [max((k for k in (Q, DQ, DDQ) if slopes[k, :, axis].any()), default=lowest) for axis in axes]
    leading = np.column_stack([slopes[highest[axis], :, axis] for axis in axes])
    if not leading.any(axis=0).all() or np.linalg.cond(leading / abs(leading).max(axis=0)) > SINGULAR:
        raise InputError(
            "At rest at this position, the model's inputs do not determine its motion.\n"
            "Try: a test that moves every axis, another position, or fixed values for the inertias"
        )
    states = [(kind, axis) for kind in range(lowest, DDQ) for axis in axes if kind < highest[axis]]
    # Each signal is a row over the states and the inputs.
    width = len(states) + len(gain)
    rows = dict(zip(states, np.eye(width), strict=False))
    solved = np.linalg.solve(leading, np.column_stack([*(-slopes[k, :, axis] for k, axis in states), gain]))
    rows |= {(highest[axis], axis): solved[axis] for axis in axes}
    changes = np.reshape([rows[kind + 1, axis] for kind, axis in states], (-1, width))
    outputs = np.array([rows[lowest, axis] for axis in axes])
    return *np.hsplit(changes, [len(states)]), *np.hsplit(outputs, [len(states)])


def _delayed(system: tuple[Doubles, ...], delays: Doubles) -> tuple[Doubles, ...]:
    """Two more states for each input that has a delay."""
    a, b, c, d = system
    for axis in np.flatnonzero(delays):
        own = np.hstack([np.zeros((len(PADE_A), len(a))), PADE_A / delays[axis]])
        a = np.vstack([np.hstack([a, np.outer(b[:, axis], PADE_C)]), own])
        b = np.vstack([b, np.outer(PADE_B / delays[axis], np.eye(len(delays))[axis])])
        c = np.hstack([c, np.outer(d[:, axis], PADE_C)])
    return a, b, c, d
