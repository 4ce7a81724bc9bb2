"""A URDF as a term table: its base parameters, and each joint's rotor, friction and offset."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from rtid.models.family import Doubles
from rtid.models.physical.expression import Apply, Node, Signal
from rtid.models.physical.term_table import Term, TermGroup, TermTable
from rtid.models.physical.urdf import base_parameters, bodies, document
from rtid.models.physical.urdf.bodies import Body
from rtid.models.physical.urdf.newton_euler import MASS, Inertial, regressor

AXES = "xyz"
BODY_UNITS = ("kg", "kg·m", "kg·m²")  # by the power of the metre
JOINT_UNITS = {  # of a joint that turns, and of one that slides
    "rotor": ("kg·m²", "kg"),
    "viscous": ("N·m·s", "N·s/m"),
    "coulomb": ("N·m", "N"),
    "offset": ("N·m", "N"),
}
ROUNDING = 1e-13  # of the largest stated value: a smaller sum of them is zero
NEGLIGIBLE = 1e-6  # of the largest eigenvalue, for a sum of parameters that no real body makes negative


@dataclass(frozen=True, eq=False)
class Mechanism:
    bodies: list[Body]
    table: TermTable
    standard: list[Inertial | int]  # each body's parameters, then each joint's rotor, by its index
    lumping: dict[str, Doubles]  # each base parameter as a sum of those


def name_of(parameter: Inertial | int) -> str:
    if isinstance(parameter, int):
        return f"rotor_{parameter + 1}"
    axes = "".join(AXES[each] for each in parameter[1:] if each != MASS)
    return f"{('mass', f'moment_{axes}', f'inertia_{axes}')[parameter.lengths]}_{parameter.body + 1}"


@lru_cache(maxsize=4)
def mechanism(text: str, source: str, passive: tuple[int, ...] = ()) -> Mechanism:
    """The `passive` joints, from 1, have no rotor and no offset."""
    tree = bodies.read(document.parse(text, source), source)
    joints, driven = range(len(tree)), [at for at in range(len(tree)) if at + 1 not in passive]

    def on_joint(at: int, node: Node) -> tuple[Node, ...]:
        return tuple(node if joint == at else 0.0 for joint in joints)

    columns: dict[Inertial | int, tuple[Node, ...]] = {**regressor(tree)}  # type: ignore[dict-item]
    columns |= {at: on_joint(at, Signal("ddq", at)) for at in driven}
    standard = list(columns)
    lengths = [2 * (not tree[each].slides) if isinstance(each, int) else each.lengths for each in standard]
    reduction = base_parameters.reduce(tree, list(columns.values()), np.array(lengths))
    stated = any(each.moments.any() for each in tree)
    values = [
        0.0 if isinstance(each, int) else np.sum(each.selector * tree[each.body].moments) for each in standard
    ]
    terms = {
        standard[at]: Term(
            name_of(standard[at]),
            tuple(
                node if acts else 0.0
                for node, acts in zip(columns[standard[at]], reduction.acts[at], strict=True)
            ),
            BODY_UNITS[lengths[at]],
            _is_positive(standard, shares),
            _summed(shares, values) if stated else None,
        )
        for at, shares in zip(reduction.kept, reduction.lumping, strict=True)
    }

    def of_joint(stem: str, at: int, node: Node, nominal: float) -> Term:
        unit = JOINT_UNITS[stem][tree[at].slides]
        return Term(
            f"{stem}_{at + 1}", on_joint(at, node), unit, stem != "offset", nominal if stated else None
        )

    viscous = [of_joint("viscous", at, Signal("dq", at), tree[at].damping) for at in joints]
    coulomb = [
        of_joint("coulomb", at, Apply("sign", (Signal("dq", at),)), tree[at].friction) for at in joints
    ]
    groups = {
        "rotor": [term for each, term in terms.items() if isinstance(each, int)],
        "friction": [*viscous, *coulomb],
        "offset": [of_joint("offset", at, 1.0, 0.0) for at in driven],
    }
    table = TermTable(
        len(tree),
        tuple(at + 1 for at in joints if not tree[at].slides),
        tuple(term for each, term in terms.items() if not isinstance(each, int)),
        {name: TermGroup(tuple(group), True, ()) for name, group in groups.items()},
    )
    lumping = {term.name: shares for term, shares in zip(terms.values(), reduction.lumping, strict=True)}
    return Mechanism(tree, table, standard, lumping)


def _summed(shares: Doubles, values: list[float]) -> float:
    total = float(shares @ values)
    return total if abs(total) > ROUNDING * np.abs(values).max() else 0.0


def _is_positive(standard: list[Inertial | int], shares: Doubles) -> bool:
    """Whether no real bodies can make this sum negative: a body's moments are a positive definite matrix."""
    forms: dict[int, Doubles] = {}
    least = [0.0]
    for each, share in zip(standard, shares, strict=True):
        if isinstance(each, int):
            least.append(share)
        elif share:
            forms[each.body] = forms.get(each.body, np.zeros((4, 4))) + share * each.selector
    roots = np.concatenate([least, *map(np.linalg.eigvalsh, forms.values())])
    return bool(roots.min() >= -NEGLIGIBLE * roots.max())
