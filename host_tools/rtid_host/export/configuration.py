"""Writes a kernel's configuration, nested dicts that mirror its structs, as C constants."""

from collections.abc import Mapping
from typing import Any

from rtid_host.export import literals, structs


class Configuration:
    """The outermost struct is named `saved_config`."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        self.definitions: list[str] = []
        self.kinds: list[str] = []  # the functions that it names
        self.parts: dict[str, tuple[str, Mapping[str, Any]]] = {}  # by struct: its C name and its fields
        self._define("saved_config", fields)

    def _define(self, name: str, fields: Mapping[str, Any]) -> str:
        struct = structs.config_with(fields)
        self.definitions.append(f"static const {struct} {name} = {self._struct(struct, name, fields, 1)};")
        return name

    def _struct(self, struct: str, path: str, fields: Mapping[str, Any], depth: int) -> str:
        self.parts[struct] = path, fields
        lines = [
            f"{'    ' * depth}.{name} = {self._value(member, path, name, fields[name], depth)},\n"
            for name, member in structs.members(struct).items()
        ]
        return f"{{\n{''.join(lines)}{'    ' * (depth - 1)}}}"

    def _value(self, member: structs.Member, path: str, name: str, value: Any, depth: int) -> str:
        if isinstance(value, str):
            self.kinds.append(f"rtid_{value}_kind")
            return self.kinds[-1]
        if isinstance(value, Mapping):
            if member.pointer:
                return "&" + self._define(f"saved_{name}", value)
            return self._struct(member.type, f"{path}.{name}", value, depth + 1)
        if member.pointer:
            array = f"{path.replace('.', '_')}_{name}"
            self.definitions.append(
                f"static const {member.type} {array}[] = {literals.array(value, member.type)};"
            )
            return array
        return literals.array(value, member.type) if member.lengths else literals.number(value, member.type)
