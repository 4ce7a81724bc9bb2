"""Writes a kernel's configuration as C constants."""

from rtid.kernels.config import KernelConfig, Member, members
from rtid_host.export import literals


class Configuration:
    """`name` is that of the outermost struct."""

    def __init__(self, config: KernelConfig, name: str = "saved_config") -> None:
        self.definitions: list[str] = []
        self.headers: list[str] = []  # of the kernels that it names
        self.macros: dict[str, str] = {}
        self._define(name, config)

    def _define(self, name: str, config: KernelConfig) -> str:
        self.headers.append(config.HEADER)
        self.definitions.append(f"static const {config.STRUCT} {name} = {self._struct(name, config, 1)};")
        return name

    def _struct(self, path: str, config: KernelConfig, depth: int) -> str:
        self.macros |= config.macros(path)
        lines = []
        for member in members(type(config)):
            if member.form == "kernel":
                lines.append(f".kind = rtid_{getattr(config, member.name).KIND}_kind")
            lines.append(f".{member.name} = {self._value(path, config, member, depth)}")
        body = "".join(f"{'    ' * depth}{line},\n" for line in lines)
        return f"{{\n{body}{'    ' * (depth - 1)}}}"

    def _value(self, path: str, config: KernelConfig, member: Member, depth: int) -> str:
        name, form, c_type = member
        value = getattr(config, name)
        if form == "kernel":
            return "&" + self._define(f"saved_{name}", value)
        if form == "struct":
            return self._struct(f"{path}.{name}", value, depth + 1)
        if form == "array":
            array = f"{path.replace('.', '_')}_{name}"
            self.definitions.append(f"static const {c_type} {array}[] = {literals.array(value, c_type)};")
            return array
        return literals.number(value, c_type)
