"""From identified base parameters to links that could be built, and the rotors beside them.

A departure from the estimates counts twice over: against each one's own interval, and by what it does to the
torques of the motion that was learned from. The second holds the sums that the data knows, however little it
knows of their parts.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rtid._core.physical import estimates
from rtid.kernels import Engine, state
from rtid.models.family import Doubles
from rtid.models.physical.equations import Equations
from rtid.models.physical.term_table import Term
from rtid.models.physical.urdf import feasible, plausible
from rtid.models.physical.urdf.newton_euler import MASS, Inertial
from rtid.models.physical.urdf.table import Mechanism, name_of
from rtid.results import Parameter

# Departures that each cost as much as moving a link's value by its own size.
OF_IDENTIFIED, OF_UNIDENTIFIED = 0.025, 0.5  # half-widths
OF_FIXED = 1e-5  # of the value, or of the largest in its unit for a zero
OF_RESIDUAL = 0.05  # of the torque that the model leaves unexplained
LEAST_RESIDUAL = 1e-4  # of the torque; float32 knows no better
LEAST_ROTOR = 0.05  # of its half-width, as the prior of one that was estimated at zero or less
LUMPED_ROTOR = 0.1  # of the inertia that holds it, as the prior of one that the links cannot stand in for
OF_MASS, OF_CENTRE = 0.03, 0.1  # of a stated mass and of its RMS extent: a file knows these best
RELIEF = 0.25  # a freer fit is taken only if it cuts the misfit to this share


class TorqueEvidence(NamedTuple):
    """Of a driven joint, on the motion that was learned from."""

    axis: int
    root: Doubles  # |root . change of the terms' parameters| is the torque's RMS change, over its RMS
    residual: float


class Realised(NamedTuple):
    links: list[dict[str, Doubles]]  # of each body, the moments of its links in the body's frame
    rotors: dict[str, float]
    values: dict[str, float]  # of the model's parameters, with those rotors


def evidence(
    engine: Engine, equations: Equations, terms: Sequence[Term], driven: Sequence[int]
) -> list[TorqueEvidence]:
    """From the kernel's factors, in the band that it has chosen."""
    fields, names, found = state.dump(engine), [term.name for term in terms], []
    counts = fields["count"].values.reshape(equations.axes, -1)
    widths = np.repeat([len(each.parameters) + 2 for each in equations.each], counts.shape[1])
    diagonals = np.split(fields["information"].values, np.cumsum(widths)[:-1])
    factors = np.split(fields["factor"].values, np.cumsum(widths * (widths - 1) // 2 - 1)[:-1])
    for axis, fit in enumerate(estimates(engine, probed=False).axes):
        if axis in driven and fit.rows > 0 and fit.input > 0:
            at = axis * counts.shape[1] + int(abs(counts[axis] - fit.rows).argmin())
            count, unit = widths[at] - 2, np.eye(widths[at])
            unit[np.triu_indices(count, 1, widths[at])] = factors[at]
            root = np.zeros((count, len(terms)))
            columns = [names.index(equations.names[each]) for each in equations.each[axis].parameters]
            root[:, columns] = np.sqrt(diagonals[at][:count, None] / fit.rows) * unit[:count, :count]
            found.append(TorqueEvidence(axis, root / fit.input, fit.residual))
    return found


def half_width(parameter: Parameter) -> float:
    return np.inf if parameter.high is None or parameter.value is None else parameter.high - parameter.value


def realise(
    mechanism: Mechanism,
    terms: Sequence[Term],
    parameters: Mapping[str, Parameter],
    seen: Sequence[TorqueEvidence],
    of_joints: Mapping[str, float],
    has_rotors: bool,
) -> Realised:
    """`of_joints` are the frictions and offsets that go with the links."""
    found = [parameters[term.name] for term in terms]
    values = np.array([each.value or 0.0 for each in found])
    sizes = {
        t.name: v
        for t, v, p in zip(terms, values, found, strict=True)
        if t.positive and p.identified and v > 0
    }
    priors = plausible.links(mechanism, sizes)
    lumping = np.array([mechanism.lumping.get(t.name, np.zeros(len(mechanism.standard))) for t in terms])
    given = np.array([of_joints.get(term.name, 0.0) for term in terms])
    own = np.diag([1 / _tolerance(each, found) for each in found])[lumping.any(axis=1)]
    weights = np.vstack(
        [own, *(each.root / (OF_RESIDUAL * max(each.residual, LEAST_RESIDUAL)) for each in seen)]
    )
    slopes = weights @ lumping
    forms = [np.zeros((len(weights), 4, 4)) for _ in priors]
    places: dict[str, int] = {}  # of the rotors, among the standard parameters
    for at, each in enumerate(mechanism.standard):
        if not isinstance(each, int):
            forms[each.body] += slopes[:, at, None, None] * each.selector
        elif has_rotors:
            places[name_of(each)] = at

    wholes = [np.sum(list(each.values()), axis=0) for each in priors]

    def fitted(rotors: Mapping[str, float], anchored: bool) -> tuple[float, Realised]:
        anchors, held = _anchors(mechanism, wholes, anchored)
        solved = feasible.nearest(
            [*wholes, *(np.array([[size]]) for size in rotors.values())],
            [
                *map(np.concatenate, zip(forms, anchors, strict=True)),
                *(np.pad(slopes[:, places[name]], (0, len(held)))[:, None, None] for name in rotors),
            ],
            np.concatenate([weights @ (values - given), held]),
        )
        sized = {name: each.item() for name, each in zip(rotors, solved[len(priors) :], strict=True)}
        standard = plausible.standard_values(mechanism, solved)
        standard[[places[name] for name in sized]] = list(sized.values())
        links = [
            dict(zip(parts, feasible.shared_out(list(parts.values()), whole), strict=True))
            for parts, whole in zip(priors, solved, strict=False)
        ]
        reached = lumping @ standard + given
        named = {term.name: float(value) for term, value in zip(terms, reached, strict=True)}
        return float(np.sum((weights @ (reached - values)) ** 2)), Realised(links, sized, named)

    # A rotor that the data cannot tell from the links stays in them, so that the URDF alone gives its torque.
    told = {
        name: max(each.value or 0.0, LEAST_ROTOR * half_width(each))
        for name, each in parameters.items()
        if name in places and half_width(each) < np.inf
    }
    lumped = {
        name: LUMPED_ROTOR * abs(values[lumping[:, at] > 0]).max(initial=0) for name, at in places.items()
    }
    misfit, best = np.inf, None
    for rotors, anchored in ((told, True), (told, False), (lumped | told, True), (lumped | told, False)):
        relieved, other = fitted({name: size for name, size in rotors.items() if size > 0}, anchored)
        if best is None or relieved < RELIEF * misfit:
            misfit, best = relieved, other
        if not any(
            each.identified and is_outside(each, best.values[name]) for name, each in parameters.items()
        ):
            break
    assert best
    return best


def _anchors(mechanism: Mechanism, priors: Sequence[Doubles], wanted: bool) -> tuple[Doubles, Doubles]:
    """Rows that hold the stated bodies' masses and centres: their forms for each body, and their targets."""
    stated = [at for at, body in enumerate(mechanism.bodies) if wanted and body.moments[MASS, MASS] > 0]
    forms = np.zeros((len(priors), len(stated), 4, 4, 4))
    for row, at in enumerate(stated):
        mass, centre, spread = plausible.centred(priors[at])
        own = np.array([Inertial(at, axis, MASS).selector for axis in range(4)])
        own[:MASS] = (own[:MASS] - centre[:, None, None] * own[MASS]) / (
            OF_CENTRE * np.sqrt(np.trace(spread))
        )
        own[MASS] /= OF_MASS
        forms[at, row] = own / mass
    rows = forms.reshape(len(priors), 4 * len(stated), 4, 4)
    return rows, np.einsum("brij,bij->r", rows, np.array(priors))


def is_outside(parameter: Parameter, value: float) -> bool:
    """Of its interval. A fixed one has the room that rounding needs."""
    wanted = parameter.value or 0.0
    room = max(1e-3 * abs(wanted), 1e-7) if parameter.fixed else half_width(parameter)
    return abs(value - wanted) > room


def _tolerance(parameter: Parameter, others: Sequence[Parameter]) -> float:
    size = abs(parameter.value or 0.0)
    if half := half_width(parameter):
        return half * (
            OF_IDENTIFIED if parameter.identified and not parameter.negligible else OF_UNIDENTIFIED
        )
    alike = [abs(each.value or 0.0) for each in others if each.unit == parameter.unit and each.identified]
    return OF_FIXED * (size or OF_RESIDUAL * max(alike, default=0.0) or OF_FIXED)
