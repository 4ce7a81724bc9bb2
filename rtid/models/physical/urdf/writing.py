"""A URDF with the identified values in it, and an account of how well it holds them."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from rtid.errors import InputError
from rtid.models.family import Doubles, Units
from rtid.models.linkage import WrittenUrdf, sealed
from rtid.models.physical.term_table import Term
from rtid.models.physical.urdf import plausible
from rtid.models.physical.urdf.bodies import Body
from rtid.models.physical.urdf.editing import Attributes, Editor
from rtid.models.physical.urdf.realising import TorqueEvidence, half_width, is_outside, realise
from rtid.models.physical.urdf.table import AXES, JOINT_UNITS, Mechanism
from rtid.results import Parameter, Result
from rtid.results.display import few

FRICTIONS = {"viscous": "damping", "coulomb": "friction"}  # and their attributes in <dynamics>
SI = (("rad", "N·m"), ("m", "N"))  # the position and input of a joint that turns, and of one that slides
DIGITS = 9
DECIMALS = 12  # of a metre; beyond them is only rounding
SAME_AFTER_PRINTING = 1e-2  # of a link's least extent squared; or else all the digits are written
COMMENT_WIDTH = 100


def require_si(bodies: Sequence[Body], driven: Sequence[int], units: Units) -> None:
    motions = units.get("position") or units["velocity"]
    for column, (axes, found) in enumerate([(range(len(bodies)), motions), (driven, units["input"])]):
        for axis, unit in zip(axes, found, strict=True):
            if unit not in ("", wanted := SI[bodies[axis].slides][column]):
                raise InputError(
                    f"A URDF is in SI, and the {('position', 'input')[column]} of joint {axis + 1} was in "
                    f"{unit}, not {wanted}.\n"
                    f"Try: identify again, with --scale CHANNEL=FACTOR to make it {wanted}"
                )


def write(
    text: str,
    mechanism: Mechanism,
    terms: Sequence[Term],
    result: Result,
    seen: Sequence[TorqueEvidence],
    has_rotors: bool,
) -> WrittenUrdf:
    parameters, editor, of_joints = result.parameters, Editor(text), {}
    for at, body in enumerate(mechanism.bodies, 1):
        changed = {}
        for stem, attribute in FRICTIONS.items():
            of_joints[name := f"{stem}_{at}"] = body.damping if stem == "viscous" else body.friction
            if name in parameters and _is_told(parameters[name]):
                of_joints[name] = max(parameters[name].value or 0.0, 0.0)
                changed[attribute] = _numbers([of_joints[name]])
        if changed:
            editor.set_dynamics(body.joint, changed)
        if (offset := parameters.get(f"offset_{at}")) and _is_told(offset):
            of_joints[f"offset_{at}"] = offset.value or 0.0
    found = realise(mechanism, terms, parameters, seen, of_joints, has_rotors)
    for body, links in zip(mechanism.bodies, found.links, strict=True):
        for name, pose, _ in body.parts:
            back = np.linalg.inv(pose.matrix)
            editor.set_inertial(name, _inertial(back @ links[name] @ back.T) if name in links else {})
    left_out = found.rotors | {name: x for name, x in of_joints.items() if name.startswith("offset") and x}
    remarks = [
        *_distances(parameters, found.values, seen),
        *_omissions(mechanism, result, left_out, has_rotors),
    ]
    comment = [
        line
        for each in remarks
        for line in textwrap.wrap(_in_comment(each), COMMENT_WIDTH, subsequent_indent="  ")
    ]
    return WrittenUrdf(sealed(editor.finished(comment)), remarks)


def _in_comment(remark: str) -> str:
    """Without its advice, and without what XML forbids: a verdict may hold the names of channels."""
    return "".join(each for each in remark.partition(" Try: ")[0] if each.isprintable())


def _is_told(parameter: Parameter) -> bool:
    return half_width(parameter) < np.inf


def _numbers(values: Iterable[float], digits: int = DIGITS) -> str:
    return " ".join(f"{each + 0.0:.{digits}g}" for each in values)


def _inertial(moments: Doubles) -> dict[str, Attributes]:
    mass, centre, spread = plausible.centred(moments)
    inertia, squares = mass * (np.trace(spread) * np.eye(3) - spread), np.linalg.eigvalsh(spread)
    digits = DIGITS if 10.0 ** (1 - DIGITS) * squares.sum() < SAME_AFTER_PRINTING * squares[0] else 17
    inertia[abs(inertia) < 10.0**-digits * inertia.max()] = 0
    return {
        "origin": {"xyz": _numbers(centre.round(DECIMALS)), "rpy": "0 0 0"},
        "mass": {"value": _numbers([mass])},
        "inertia": {
            f"i{AXES[a]}{AXES[b]}": _numbers([inertia[a, b]], digits) for a in range(3) for b in range(a, 3)
        },
    }


def _distances(
    parameters: Mapping[str, Parameter], written: Mapping[str, float], seen: Sequence[TorqueEvidence]
) -> Iterator[str]:
    changes = {name: value - (parameters[name].value or 0.0) for name, value in written.items()}
    told = [name for name in written if _is_told(parameters[name])]
    widths = {name: abs(changes[name]) / (half_width(parameters[name]) or np.inf) for name in told}
    outside = [name for name in told if is_outside(parameters[name], written[name])]
    if name := max(outside or told, key=widths.__getitem__, default=None):
        each = parameters[name]
        wanted = "as fixed" if each.fixed else f"± {half_width(each):.2g}"
        yield (
            f"{len(told) - len(outside)} of {len(told)} parameters are within their 95% intervals. "
            f"The furthest is {name}: {written[name]:.4g}, for {each.value:.4g} {wanted} {each.unit}."
        )
    if outside:
        yield (
            f"No plausible links have the estimates of {few(outside)}, so these are the nearest. "
            "Try: check the URDF's geometry, and the joints' zeros and signs"
        )
    if shifts := {each.axis: float(np.linalg.norm(each.root @ list(changes.values()))) for each in seen}:
        axis = max(shifts, key=shifts.__getitem__)
        yield (
            f"On the motion that was learned from, the torques differ from the estimates' by at most "
            f"{100 * shifts[axis]:.2g}% RMS, at joint {axis + 1}."
        )
    if untold := [name for name in written if name not in told]:
        yield f"The data did not decide {few(untold)}."
    yield "Only sums of the links' values are identified. The rest is near the file's own, or made up."


def _omissions(
    mechanism: Mechanism, result: Result, left_out: Mapping[str, float], has_rotors: bool
) -> Iterator[str]:
    def stated(name: str) -> str:
        stem, number = name.split("_")
        return f"{name} = {left_out[name]:.4g} {JOINT_UNITS[stem][mechanism.bodies[int(number) - 1].slides]}"

    if left_out:
        yield f"Left out, since a URDF has no place for them: {', '.join(map(stated, left_out))}."
    rotors = [f"rotor_{each + 1}" for each in mechanism.standard if isinstance(each, int) and has_rotors]
    if inside := [name for name in rotors if name not in left_out and name not in result.parameters]:
        yield f"The links' inertias already hold {', '.join(inside)}, so do not add those again."
    if not any(name.startswith(tuple(FRICTIONS)) for name in result.parameters):
        yield "The model has no friction, so <dynamics> is as it was."
    if effects := dict.fromkeys(each.name for each in result.effects):
        yield (
            f"These effects are left out: {', '.join(effects)}. "
            "Try: identify with --plain, for the best values without them"
        )
    if result.verdict.level != "good":
        yield f"The model's verdict is {result.verdict.level}: {result.verdict.summary}"
