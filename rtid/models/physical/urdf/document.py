"""Reads a URDF's XML. Nothing that it names is ever opened."""

from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np

from rtid import checks, limits
from rtid.errors import InputError
from rtid.models.family import Doubles

EXPAND = "xacro robot.urdf.xacro > robot.urdf, and give that file"
# The elements that rtid reads. A placeholder elsewhere, as in a mesh's path, does no harm.
READ = {"robot", "link", "inertial", "mass", "inertia", "origin"}
READ |= {"joint", "parent", "child", "axis", "limit", "dynamics"}
LARGEST = 1e6  # of any number: a length in m, a mass in kg or an inertia in kg·m²


def is_urdf(text: str) -> bool:
    """No TOML starts so."""
    return text.lstrip().startswith("<")


def parse(text: str, source: str) -> Element:
    """The element robot, with its comments."""
    builder, parser, elements = TreeBuilder(insert_comments=True), expat.ParserCreate("utf-8"), 0
    path: list[str] = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal elements
        elements += 1
        path.append(tag)
        if len(path) > limits.NESTING or elements > limits.URDF_ELEMENTS:
            raise InputError(
                f"{source} has over {limits.URDF_ELEMENTS:,} elements, or {limits.NESTING} levels of them.\n"
                "Try: a URDF with only its links and joints"
            )
        is_read = READ.issuperset(path)
        if tag.startswith("xacro:") or (is_read and any("${" in value for value in attributes.values())):
            raise InputError(f"{source} is a xacro file, with macros to expand.\nTry: {EXPAND}")
        builder.start(tag, attributes)

    def end(tag: str) -> None:
        path.pop()
        builder.end(tag)

    def refuse_entities(name: str, system: str | None, public: str | None, has_subset: bool) -> None:
        if has_subset or system:
            raise InputError(
                f"{source} has a DOCTYPE that may declare XML entities, which rtid does not expand.\n"
                "Try: remove it, and write each entity's value in its place"
            )

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = builder.data, refuse_entities
    parser.CommentHandler = builder.comment
    try:
        parser.Parse(text.lstrip().encode(errors="replace"), True)
    except expat.ExpatError as error:
        raise InputError(f"{source} is not valid XML: {error}.\nTry: correct that line") from None
    robot = builder.close()
    if robot.tag != "robot":
        raise InputError(
            f"{source} is not a URDF: it starts with <{checks.brief(robot.tag)}>, and not <robot>.\n"
            "Try: export the mechanism as URDF"
        )
    return robot


def numbers(element: Element | None, attribute: str, usual: tuple[float, ...], where: str) -> Doubles:
    """As many as `usual` has, which stands in for a missing element or attribute."""
    if element is None or (text := element.get(attribute)) is None:
        return np.array(usual)
    try:
        found = np.array([float(word) for word in text.split(None, len(usual))])
    except ValueError:
        found = np.empty(0)
    if len(found) != len(usual) or not (abs(found) <= LARGEST).all():
        if "$(" in text:
            raise InputError(f"{where} has a xacro argument in its {attribute}.\nTry: {EXPAND}")
        raise InputError(
            f"{where} has {attribute}={checks.brief(text)} in its <{element.tag}>.\n"
            f"Try: {len(usual)} plain number{'s, between spaces' * (len(usual) > 1)}, under {LARGEST:g}"
        )
    return found
