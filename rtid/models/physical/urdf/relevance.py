"""Which of a mechanism's many parameters a verdict should wait for.

A small product of inertia may never be known to a tenth of itself, and need not be: what counts is how much
of a torque its doubt leaves open, over the whole travel.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from rtid.models.family import Doubles
from rtid.models.physical.equations import Equations
from rtid.models.physical.term_table import Term
from rtid.models.physical.urdf.base_parameters import STATES, reach
from rtid.models.physical.urdf.table import Mechanism
from rtid.results import Parameter, verdicts
from rtid.results.intervals import percent_open

SPEED, ACCELERATION = 1.5, 6.0  # the RMS of a lively motion, in radians or in reaches
MINOR = 0.02  # of a joint's torque on that motion


def decisive(
    mechanism: Mechanism, terms: Sequence[Term], parameters: Mapping[str, Parameter]
) -> dict[str, Parameter]:
    sizes, found = _sizes(mechanism, tuple(terms)), [parameters[term.name] for term in terms]
    torques = np.linalg.norm(sizes * [(each.value or 0.0) * each.identified for each in found], axis=1)

    def is_minor(parameter: Parameter, size: Doubles) -> bool:
        if parameter.high is None or parameter.value is None or percent_open(parameter) <= verdicts.SETTLED:
            return False
        return bool(((parameter.high - parameter.value) * size <= MINOR * torques).all())

    return {
        term.name: each
        for term, each, size in zip(terms, found, sizes.T, strict=True)
        if not is_minor(each, size)
    }


def lively(mechanism: Mechanism, terms: Sequence[Term]) -> list[float]:
    """For each joint, each term's RMS and then its acceleration's. Rounded, so that platforms agree."""
    sizes = _sizes(mechanism, tuple(terms)) if terms else np.zeros((len(mechanism.bodies), 0))
    table = np.column_stack([sizes, ACCELERATION * _units(mechanism)])
    return [float(f"{size:.2g}") for size in table.flat]


def _units(mechanism: Mechanism) -> Doubles:
    return np.array([reach(mechanism.bodies) if each.slides else 1.0 for each in mechanism.bodies])


@lru_cache(maxsize=4)
def _sizes(mechanism: Mechanism, terms: tuple[Term, ...]) -> Doubles:
    """Each term's RMS, as (joints, terms)."""
    bodies, random = mechanism.bodies, np.random.default_rng(0)
    units = _units(mechanism)
    low, high = np.transpose(
        [each.travel or (-np.pi * unit, np.pi * unit) for each, unit in zip(bodies, units, strict=True)]
    )
    shape = (STATES, len(bodies))
    motion = np.array(
        [
            random.uniform(low, high, shape),
            *(size * units * random.normal(size=shape) for size in (SPEED, ACCELERATION)),
        ]
    )
    columns, _ = Equations(len(bodies), terms, {}).evaluate(
        motion, np.sign(motion[1]), np.zeros(len(terms)), 1.0
    )
    return np.asarray(np.sqrt((columns**2).mean(axis=1)))
