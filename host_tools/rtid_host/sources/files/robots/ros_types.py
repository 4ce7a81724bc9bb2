"""A topic's message type, made safe for rosbags, which generates and runs Python code for each type."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from rtid import extras, limits
from rtid_host.sources.files.robots.storage import Topic

BASE, NAME, ARRAY, SEQUENCE = 1, 2, 3, 4  # rosbags.interfaces.Nodetype
Fields = list[tuple[str, Any]]  # each field's name and description, as rosbags has them

_TYPE_NAME = re.compile(r"[A-Za-z]\w*(?:/[A-Za-z]\w*){1,3}", re.ASCII)
_FIELD_NAME = re.compile(r"[A-Za-z]\w*", re.ASCII)
_BASE_NAME = re.compile(r"bool|byte|char|string|float(?:32|64)|u?int(?:8|16|32|64)")
_CONSTANT = re.compile(r"[\w/]+\s+\w+\s*=")
_IDL_PART = re.compile(r"^={80}\nIDL: .*\n", re.MULTILINE)
_IDL_PROSE = re.compile(
    r'"(?:\\.|[^"\\])*+"|\'(?:\\.|[^\'\\])\'|//[^\n]*|/\*.*?(?:\*/|\Z)|#include[^\n]*', re.DOTALL
)
_DEEPEST = 16
_MOST_FIELDS = 8192  # with arrays of strings and messages unrolled, as in the generated code


class UnreadableTopic(Exception):
    """Its text is the reason, as it follows "Left out"."""


def full_name(name: str) -> str:
    package, _, rest = name.partition("/")
    return name if "/" in rest else f"{package}/msg/{rest}"


def load(topic: Topic, user: str) -> tuple[dict[str, Fields], Callable[[bytes], Any]]:
    """The fields of the topic's type and of those within it, and what deserialises a message."""
    typesys = extras.library("rosbags.typesys", "logs", user)
    name, ros1 = full_name(topic.type), topic.encoding == "ros1"
    try:
        _require(_TYPE_NAME.fullmatch(name))
        known = _standard(typesys, ros1) | _parsed(typesys, topic, name)
        types: dict[str, Fields] = {}
        _gather(name, known, types, {}, 0)
        if not ros1:  # rosbags takes a byte as signed, which it is only in ROS 1
            types = {key: [(each, _unsigned(kind)) for each, kind in value] for key, value in types.items()}
        store = typesys.get_typestore(typesys.Stores.EMPTY)
        store.register({key: ([], fields) for key, fields in types.items()})  # without their constants
        store.get_msgdef(name)
    except KeyError:
        raise UnreadableTopic("topics whose type is neither standard nor defined in the bag") from None
    except UnreadableTopic:
        raise
    except Exception:  # the parsers fail with almost any type
        raise UnreadableTopic("topics whose definition cannot be read") from None
    deserialize = store.deserialize_ros1 if ros1 else store.deserialize_cdr
    return types, lambda data: deserialize(data, name)


@cache
def _standard(typesys: Any, ros1: bool) -> dict[str, Any]:
    """Humble's types come first, since later releases write their definitions into the bag."""
    stores = typesys.Stores
    names = [stores.ROS1_NOETIC] if ros1 else [stores.LATEST, stores.ROS2_HUMBLE]
    return {key: value for name in names for key, value in typesys.get_typestore(name).fielddefs.items()}


def _parsed(typesys: Any, topic: Topic, name: str) -> dict[str, Any]:
    text = topic.definition.replace("\r\n", "\n")
    _require(len(text) <= limits.LOG_DEFINITION_BYTES)
    if not text.strip():
        return {}
    if topic.language == "ros2idl":
        parts = [_IDL_PROSE.sub(_without_prose, part) for part in _IDL_PART.split(text) if part.strip()]
        _require(not any("<<" in part or "*" in part for part in parts))  # the parser computes any constant
        return {key: value for part in parts for key, value in typesys.get_types_from_idl(part).items()}
    _require(topic.language in ("ros1msg", "ros2msg"))
    # Comments, constants and defaults take no bytes, and the parser refuses some that ROS allows.
    lines = [line.partition("#")[0].strip() for line in text.split("\n")]
    lines = [" ".join(line.split()[:2]) for line in lines if line and not _CONSTANT.match(line)]
    _require(len(lines) <= _MOST_FIELDS)
    return dict(typesys.get_types_from_msg("\n".join(lines) + "\n", name))


def _without_prose(match: re.Match[str]) -> str:
    return {'"': '"x"', "'": "'x'"}.get(match[0][0], " ")


def _gather(
    name: str, known: dict[str, Any], types: dict[str, Fields], sizes: dict[str, int], depth: int
) -> int:
    """Checks every name and number that will be part of the code. Returns the type's size in fields."""
    if name in sizes:
        return sizes[name]
    _require(_TYPE_NAME.fullmatch(name) and depth <= _DEEPEST)
    size = 1 if known[name][1] else _MOST_FIELDS // 16  # many empty messages would fit in no bytes
    for field, kind in known[name][1]:
        _require(_FIELD_NAME.fullmatch(field))
        count = 1
        if kind[0] in (ARRAY, SEQUENCE):
            fixed, (kind, length) = kind[0] == ARRAY, kind[1]
            _require(type(length) is int and length >= fixed)
            count = length if fixed and (kind[0] == NAME or kind[1][0] == "string") else 1
        if kind[0] == NAME:
            size += max(count, 1) * _gather(kind[1], known, types, sizes, depth + 1)
        else:
            _require(kind[0] == BASE and _BASE_NAME.fullmatch(kind[1][0]) and type(kind[1][1]) is int)
            size += count
        _require(size <= _MOST_FIELDS)
    types[name], sizes[name] = list(known[name][1]), size
    return size


def _unsigned(kind: Any) -> Any:
    if kind[0] in (ARRAY, SEQUENCE):
        return kind[0], (_unsigned(kind[1][0]), kind[1][1])
    return (kind[0], ("uint8", 0)) if kind[0] == BASE and kind[1][0] == "byte" else kind


def _require(condition: object) -> None:
    if not condition:
        raise UnreadableTopic("topics whose definition cannot be read")
