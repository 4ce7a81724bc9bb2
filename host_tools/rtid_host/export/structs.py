"""Reads the kernels' struct declarations, so that the exporter keeps no second list of them."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from math import prod

from rtid_host.export import kernels

_SIZES = {"float": 4, "double": 8, "int": 4, "unsigned": 4, "int32_t": 4, "uint32_t": 4, "int64_t": 8}


@dataclass(frozen=True)
class Member:
    type: str
    pointer: bool
    lengths: tuple[str, ...] = ()


@cache
def _code() -> str:
    return re.sub(r"/\*.*?\*/", "", "\n".join(map(kernels.text, kernels.sources())), flags=re.DOTALL)


@cache
def _bodies() -> dict[str, str]:
    found = re.findall(r"\bstruct (\w*) ?\{([^{}]*)\}\s*(\w*);", _code())
    return {alias or tag: body for tag, body, alias in found}


@cache
def members(struct: str) -> dict[str, Member]:
    found = {}
    for line in filter(str.strip, re.sub(r"\b(const|struct)\b", "", _bodies()[struct]).split(";")):
        kind, declarators = line.split(maxsplit=1)
        if function := re.search(r"\(\*(\w+)\)", declarators):
            found[function[1]] = Member(kind, True)
            continue
        for declarator in declarators.split(","):
            lengths = tuple(re.findall(r"\[(.*?)\]", declarator))
            pointer = "*" in declarator.partition("[")[0]
            found[re.findall(r"\w+", declarator)[0]] = Member(kind, pointer, lengths)
    return found


def config_with(fields: Collection[str]) -> str:
    """The configuration struct that has exactly these members."""
    return next(
        name for name in _bodies() if name.endswith("_config") and members(name).keys() == set(fields)
    )


def _constant(expression: str) -> int:
    if "+" in expression:
        return sum(map(_constant, expression.split("+")))
    if "*" in expression:
        return prod(map(_constant, expression.split("*")))
    if (name := expression.strip()).isdecimal():
        return int(name)
    if defined := re.search(rf"#define {name} (\d+)", _code()):
        return int(defined[1])
    enums = (re.findall(r"\w+", body) for body in re.findall(r"enum \{([^=}]*)\}", _code()))
    return next(names.index(name) for names in enums if name in names)


def size_and_alignment(kind: str, pointer_bytes: int) -> tuple[int, int]:
    """With every member aligned to its own size, as on all the targets."""
    if kind in _SIZES:
        return _SIZES[kind], _SIZES[kind]
    if kind == "size_t":
        return pointer_bytes, pointer_bytes
    end, widest = 0, 1
    for member in members(kind).values():
        size, alignment = size_and_alignment("size_t" if member.pointer else member.type, pointer_bytes)
        end += -end % alignment + size * prod(map(_constant, member.lengths))
        widest = max(widest, alignment)
    return end + -end % widest, widest
