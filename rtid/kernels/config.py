"""A kernel's configuration: a dataclass whose fields are those of its C struct, in the same order.

The annotations give the C types, so one description fills the struct here and writes it for an export.
The kernels trust a configuration: it is built from checked settings, and never read from a file.
"""

import ctypes
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from rtid._core.dispatch import kind_address

Double = Annotated[float, "double"]
Bits = Annotated[int, "uint32_t"]

_NUMBERS: dict[Any, str] = {int: "int", bool: "int", float: "float", Double: "double", Bits: "uint32_t"}
_ARRAYS: dict[Any, str] = {Sequence[int]: "int32_t", Sequence[float]: "float"}
_CTYPES: dict[str, Any] = {
    "int": ctypes.c_int,
    "int32_t": ctypes.c_int32,
    "uint32_t": ctypes.c_uint32,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
}
_STRUCTS: dict[type, type[ctypes.Structure]] = {}


@dataclass(frozen=True)
class KernelConfig:
    """A field that is typed as a subclass holds that struct itself.

    One that is typed as KernelConfig takes any model or learner. In C it is two members: `kind`, which
    is that kernel's function rtid_KIND_kind, and a pointer to its configuration.
    """

    STRUCT: ClassVar[str]
    HEADER: ClassVar[str]  # that declares the kernel
    KIND: ClassVar[str]  # of a model or a learner

    def parts(self) -> Iterator[tuple[str, "KernelConfig"]]:
        """The configurations directly within this one, by field."""
        return ((name, value) for name, value in vars(self).items() if isinstance(value, KernelConfig))

    def without_learning(self) -> Self:
        """The configuration that predicts alike, in the least memory."""
        return replace(self, **{name: part.without_learning() for name, part in self.parts()})

    def macros(self, c_name: str) -> dict[str, str]:
        """What an export defines, to leave out the code that this configuration never runs."""
        return {}


class Member(NamedTuple):
    name: str
    form: Literal["number", "array", "struct", "kernel"]
    c_type: str  # of a number, or of an array's items


def members(config: type[KernelConfig]) -> tuple[Member, ...]:
    return tuple(
        Member(each.name, "number", _NUMBERS[each.type])
        if each.type in _NUMBERS
        else Member(each.name, "array", _ARRAYS[each.type])
        if each.type in _ARRAYS
        else Member(each.name, "kernel" if each.type is KernelConfig else "struct", "")
        for each in fields(config)
    )


def c_struct(config: type[KernelConfig]) -> type[ctypes.Structure]:
    if config in _STRUCTS:
        return _STRUCTS[config]
    layout: list[tuple[str, Any]] = []
    for (name, form, c_type), field in zip(members(config), fields(config), strict=True):
        if form == "number":
            layout.append((name, _CTYPES[c_type]))
        elif form == "struct":
            layout.append((name, c_struct(field.type)))  # type: ignore[arg-type]
        else:
            layout += [("kind", ctypes.c_void_p)] * (form == "kernel") + [(name, ctypes.c_void_p)]
    return _STRUCTS.setdefault(config, type(config.STRUCT, (ctypes.Structure,), {"_fields_": layout}))


class Packed:
    """A configuration in C's layout, with all that it points to."""

    def __init__(self, config: KernelConfig) -> None:
        self._kept: list[Any] = []
        self.address = self._keep(self._struct(config))

    def _keep(self, data: Any) -> int:
        self._kept.append(data)
        return ctypes.addressof(data)

    def _struct(self, config: KernelConfig) -> ctypes.Structure:
        values = []
        for name, form, c_type in members(type(config)):
            value = getattr(config, name)
            if form == "array":
                value = self._keep((_CTYPES[c_type] * (len(value) + 1))(*value))
            elif form == "struct":
                value = self._struct(value)
            elif form == "kernel":
                values.append(kind_address(value.KIND))
                value = self._keep(self._struct(value))
            values.append(value)
        return c_struct(type(config))(*values)


@dataclass(frozen=True)
class ClockConfig(KernelConfig):
    STRUCT, HEADER = "rtid_clock_config", "rtid_clock.h"

    channels: int
    angles: Bits
    stepped: int
    rate: Double


@dataclass(frozen=True)
class IdentifierConfig(KernelConfig):
    STRUCT, HEADER = "rtid_identifier_config", "rtid_identifier.h"

    clock: ClockConfig
    outputs: int
    model: KernelConfig
