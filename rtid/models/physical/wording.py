"""A term table as equations in the channels' names, and what each of its parameters means."""

from collections.abc import Sequence

from rtid.models.family import Description, Names
from rtid.models.physical import term_table
from rtid.models.physical.expression import FUNCTIONS, Node, Signal
from rtid.models.physical.term_table import Term

SUM, PRODUCT, POWER, ATOM = range(4)  # how tightly each binds
_OPERATORS = {"+": (" + ", SUM), "-": (" − ", SUM), "*": ("·", PRODUCT), "/": ("/", PRODUCT)}
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_PRIMES = ("", "′", "″")
_DERIVATIVES = {"q": 0, "dq": 1, "ddq": 2, "u": 0, "du": 1}

# Of the built-in tables, whose own text is stored in model files and so stays as it is.
# {0} and {1} are the axes' motions, and {own} those in whose equations the term stands.
_BY_STEM = {
    "viscous": "Friction that grows with the speed of {own}",
    "coulomb": "Dry friction of {own}, the same at any speed",
    "offset": "A constant load on {own}, or a bias of its input",
    "stiffness": "A spring or a cable that pulls {own} towards zero",
}
_BY_NAME = {
    "inertia": "The mass, or moment of inertia, that moves with {0}",
    "viscous_forward": "Friction that grows with speed, while {0} moves forwards",
    "viscous_backward": "Friction that grows with speed, while {0} moves backwards",
    "coulomb_forward": "Dry friction while {0} moves forwards, with any constant load",
    "coulomb_backward": "Dry friction while {0} moves backwards, less any constant load",
    "gravity_cos": "The torque that holds the unbalanced weight where {own} is zero",
    "gravity_sin": "The torque that holds the unbalanced weight where {own} is a quarter turn",
    "delay": "How much later the input acts than it is logged",
    "azimuth_inertia": "Moment of inertia about the vertical, where {1} is zero",
    "inertia_difference": "How much larger the inertia about the vertical is where {1} is a quarter turn",
    "elevation_inertia": "Moment of inertia about the elevation axis, {1}",
    "inertia_product": "Product of inertia; zero if the zero of {1} lies on a principal axis",
    "inertia_1": "Moment of inertia of both links about joint 1, while they are at right angles",
    "inertia_2": "Moment of inertia of link 2 about joint 2",
    "coupling": "Link 2's mass, times link 1's length, times the distance from joint 2 to link 2's centre",
    "rotor_2": "Inertia that only {1} accelerates, such as its motor's rotor",
    "gravity_1": "The torque that holds link 1 level while link 2 hangs down",
    "gravity_2": "The torque that holds link 2 level",
}


def describe(model: str, terms: Sequence[Term], names: Names) -> Description:
    equations = [
        f"{load} = {' + '.join(_product(term, axis, names) for term in terms if axis in term.axes) or '0'}"
        for axis, load in enumerate(names["input"])
    ]
    known = _built_in_terms(model)
    return Description(
        "An equation of motion: each input is a sum of known terms, each times a parameter.",
        equations,
        "A prime (′) is a derivative by time.",
        {term.name: (term in known and _meaning(term, names)) or _place(term, names) for term in terms},
    )


def _built_in_terms(model: str) -> list[Term]:
    if model not in term_table.BUILT_IN:
        return []
    table = term_table.parse(term_table.built_in_text(model), model)
    return [*table.terms, *(term for group in table.groups.values() for term in group.terms)]


def _meaning(term: Term, names: Names) -> str:
    motions = names.get("position") or names["velocity"]
    words = _BY_NAME.get(term.name) or _BY_STEM.get(term.name.rstrip("_12"), "")
    return words.format(*motions, own=" and ".join(motions[axis] for axis in term.axes))


def _place(term: Term, names: Names) -> str:
    places = (f"{_text(term.expressions[axis], names)} in {names['input'][axis]}" for axis in term.axes)
    return f"The coefficient of {', and of '.join(places)}"


def _product(term: Term, axis: int, names: Names) -> str:
    node = term.expressions[axis]
    return term.name if node == 1.0 else f"{term.name}·{_text(node, names, PRODUCT)}"


def _text(node: Node, names: Names, least: int = SUM) -> str:
    """In brackets, unless it binds at least so tightly."""
    text, binding = _bare(node, names)
    return text if binding >= least and (least == SUM or not text.startswith("−")) else f"({text})"


def _bare(node: Node, names: Names) -> tuple[str, int]:
    if isinstance(node, float):
        return f"{node:.7g}".replace("-", "−"), ATOM
    if isinstance(node, Signal):
        role = "input" if "u" in node.name else "position" if "position" in names else "velocity"
        name, primes = names[role][node.axis], _PRIMES[_DERIVATIVES[node.name] - (role == "velocity")]
        return (name if name.isidentifier() else f"[{name}]") + primes, POWER if primes else ATOM
    first, last = node.operands[0], node.operands[-1]
    if node.operation in FUNCTIONS:
        return f"{node.operation}({_text(first, names)})", ATOM
    if node.operation == "**":
        return _text(first, names, ATOM) + f"{last:g}".translate(_SUPERSCRIPTS), POWER
    if (node.operation, first) in (("-", 0.0), ("*", -1.0)):
        return f"−{_text(last, names, PRODUCT)}", PRODUCT
    sign, binding = _OPERATORS[node.operation]
    left, left_binding = _bare(first, names)
    right = _text(last, names, binding + (node.operation != "*"))
    return f"{left if left_binding >= binding else f'({left})'}{sign}{right}", binding
