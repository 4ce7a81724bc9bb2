"""The numbers in a WPILog record, by the entry's type: scalars, packed structs and arrays of either."""

import re
import struct
from collections.abc import Mapping
from typing import NamedTuple

from rtid import limits

SCALARS = {"boolean": "?", "int64": "q", "int": "q", "float": "f", "double": "d"}
_MEMBERS = {
    **{"bool": "?", "int8": "b", "int16": "h", "int32": "i", "int64": "q"},
    **{"uint8": "B", "uint16": "H", "uint32": "I", "uint64": "Q"},
    **{"float": "f", "float32": "f", "double": "d", "float64": "d"},
}
_DECLARATION = re.compile(r"(?:(?:enum\s*)?\{[^}]*\}\s*)?([^\s{]+)\s+(\w+)\s*(?:\[\s*(\d{1,9})\s*\])?")
_DEEPEST = 16


class Packing(NamedTuple):
    """Of one element."""

    suffixes: list[str]  # what each number adds to the entry's name
    codes: struct.Struct


def packing(kind: str, schemas: Mapping[str, str]) -> Packing | None:
    """None for a struct without a schema, with bit-fields, or too large."""
    element = kind.removesuffix("[]")
    if element in SCALARS:
        return Packing([""], struct.Struct("<" + SCALARS[element]))
    try:
        suffixes, codes = _members(element.removeprefix("struct:"), schemas, {}, 0)
    except (KeyError, ValueError):
        return None
    return Packing(suffixes, struct.Struct("<" + codes)) if suffixes else None


def _members(
    name: str, schemas: Mapping[str, str], known: dict[str, tuple[list[str], str]], depth: int
) -> tuple[list[str], str]:
    if name in _MEMBERS:
        return [""], _MEMBERS[name]
    if name in known:
        return known[name]
    suffixes: list[str] = []
    codes = ""
    for declaration in filter(None, map(str.strip, schemas[name].split(";"))):
        if depth > _DEEPEST or not (match := _DECLARATION.fullmatch(declaration)):
            raise ValueError(declaration)
        kind, member, count = match[1], match[2], int(match[3] or 1)
        if kind == "char":
            codes += f"{count}x"
            continue
        inner, inner_codes = _members(kind, schemas, known, depth + 1)
        if len(codes) + count * max(len(inner_codes), 1) > limits.LOG_MESSAGE_VALUES:
            raise ValueError(declaration)
        places = [f"[{at}]" for at in range(count)] if match[3] else [""]
        suffixes += [f"/{member}{place}{suffix}" for place in places for suffix in inner]
        codes += inner_codes * count
    known[name] = suffixes, codes
    return suffixes, codes
