"""A URDF's model in words: its equation, and what each base parameter is made of."""

from collections.abc import Sequence

from rtid.models.family import Description, Names
from rtid.models.physical.term_table import Term
from rtid.models.physical.urdf.newton_euler import GRAVITY, MASS, Inertial
from rtid.models.physical.urdf.table import AXES, Mechanism, name_of

MOST_LUMPED = 4  # parts that are spelled out
SMALLEST_SHARE = 1e-6
OF_JOINT = {
    "rotor": "Inertia that only {0} accelerates, such as its motor's rotor times the gear ratio squared",
    "viscous": "Friction that grows with the speed of {0}",
    "coulomb": "Dry friction of {0}, the same at any speed",
    "offset": "A constant load on {0}, or a bias of its input",
}


def describe(mechanism: Mechanism, terms: Sequence[Term], names: Names) -> Description:
    joints = ", ".join(
        f"{at + 1}: {body.joint} ({channel})"
        for at, (body, channel) in enumerate(
            zip(mechanism.bodies, names.get("position") or names["velocity"], strict=True)
        )
    )
    stems = {term.name.partition("_")[0] for term in terms}
    added = {"rotor": "rotor·q″", "viscous": "viscous·q′", "coulomb": "coulomb·sign(q′)", "offset": "offset"}
    return Description(
        "The rigid bodies of a URDF. Its geometry is taken as exact, and their inertias are identified.",
        [
            " + ".join(
                [
                    "tau = M(q)·q″ + C(q, q′)·q′ + g(q)",
                    *(text for stem, text in added.items() if stem in stems),
                ]
            )
        ],
        f"A prime (′) is a derivative by time, and gravity is {GRAVITY} m/s² down the base's z. A number "
        "names a joint and the link that it moves. Inertias and first moments are about that link's own "
        "frame. No motion can tell some of them apart, so those are lumped into sums.",
        {term.name: _meaning(mechanism, term.name) for term in terms},
        {"Joints": joints},
    )


def joint_of(name: str) -> int:
    """The joint, from 1, that a parameter is named after."""
    return int(name.rpartition("_")[2])


def _meaning(mechanism: Mechanism, name: str) -> str:
    stem, number = name.partition("_")[0], joint_of(name)
    if stem in OF_JOINT:
        return OF_JOINT[stem].format(mechanism.bodies[number - 1].joint)
    shares = dict(zip(mechanism.standard, mechanism.lumping[name], strict=True))
    own = next(each for each in shares if isinstance(each, Inertial) and name_of(each) == name)
    link, first, second = mechanism.bodies[own.body].parts[0].name, own.first, own.second
    if second == MASS:
        text = f"The mass of {link}" + ("" if first == MASS else f" times the {AXES[first]} of its centre")
    else:
        text = (
            f"The inertia of {link} about {AXES[first]}"
            if first == second
            else f"A product of inertia of {link}"
        )
    others = [
        f"{'+' if share > 0 else '−'} {f'{abs(share):.3g}·'.removeprefix('1·')}{name_of(each)}"
        for each, share in shares.items()
        if each != own and abs(share) > SMALLEST_SHARE
    ]
    more = f" and {len(others) - MOST_LUMPED} more" * (len(others) > MOST_LUMPED)
    lumped = " ".join(others[:MOST_LUMPED]).removeprefix("+ ")
    return f"{text}, lumped with {lumped}{more}" if others else text
