"""Reads and writes a kernel's state.

A view is a NamedTuple of arrays, each named as the field that the kernel shows to a visitor.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np

from rtid._core.constants import Role
from rtid._core.records import StateField
from rtid._core.state import Stateful

__all__ = ["Role", "State", "StateField", "dump", "read", "restore", "write"]

State = Mapping[str, StateField]
View = TypeVar("View", bound=NamedTuple)

_EMPTY = StateField(Role.LEARNED, np.empty(0, np.float32))  # a kernel does not show a field with no values


def dump(kernel: Stateful) -> dict[str, StateField]:
    return kernel._dump()


def restore(kernel: Stateful, state: State) -> None:
    """`state` has every field. Raises StateError, and the kernel is then of no use."""
    kernel._restore(state)


def restore_packed(kernel: Stateful, data: bytes) -> None:
    """The same from the values alone, as a device saves them."""
    kernel._restore_packed(data)


def copier(source: Stateful) -> Callable[[Stateful], None]:
    """Quickly notes the state as it is now. The function gives it to a kernel with the same settings."""
    image = source._image()
    return lambda target: target._take_image(image)


def most_bytes(spare: Stateful) -> int:
    """That a packed state can take. It spoils the kernel."""
    return spare._most_bytes()


def most_values(spare: Stateful, name: str) -> int:
    """That a field can hold. It spoils the kernel."""
    spare._most_bytes()
    return len(spare._dump(names=[name])[name].values)


def read(kernel: Stateful, view: type[View]) -> View:
    found = kernel._dump(names=view._fields)
    return view._make(found.get(name, _EMPTY).values for name in view._fields)


def changed(state: State, *views: NamedTuple) -> dict[str, StateField]:
    """Values that several views give for one name are joined in order, as the kernel shows them."""
    given: dict[str, list[Any]] = {}
    for view in views:
        for name, values in view._asdict().items():
            given.setdefault(name, []).append(np.ravel(values))
    new = dict(state)
    for name, parts in given.items():
        role, old = new.pop(name, _EMPTY)
        if len(values := np.concatenate(parts).astype(old.dtype)):
            new[name] = StateField(role, values)
    return new


def write(kernel: Stateful, *views: NamedTuple) -> None:
    """Changes these fields alone."""
    kernel._restore(changed(kernel._dump(), *views))


def copy_lasting(source: Stateful, target: Stateful) -> None:
    target._restore(source._dump(lasting_only=True), lasting_only=True)


def write_lasting(kernel: Stateful, *views: NamedTuple) -> None:
    """The same for lasting fields, without the cost of the others."""
    kernel._restore(changed(kernel._dump(lasting_only=True), *views), lasting_only=True)
