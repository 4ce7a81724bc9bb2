"""The files of an export."""

import re
from functools import cache, cached_property
from typing import Any

import jinja2

from rtid.errors import InputError
from rtid.kernels.memory_map import EventKind
from rtid_host.export import kernels, literals, saved_state, self_test
from rtid_host.export.configuration import Configuration
from rtid_host.export.memory import Memory
from rtid_host.export.subject import Subject

_CALLS = (
    "init update update_at update_f32 skip new_run estimate estimates predict prediction fingerprint "
    "self_test save restore feedforward feedforward_with evaluate freeze resume events"
)
# A header of one of these names would hide the system's, and a target of one would clash in CMake.
_TAKEN = (
    "all arduino assert board clean complex ctype endian errno example features fenv float help install "
    "inttypes kernels limits locale main math memory package rtid saved signal stdarg stdbool stddef stdint "
    "stdio stdlib string strings test time unistd verify wchar"
)


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rtid_host.export"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(array=literals.array, comment=literals.comment, number=literals.number)
    return environment


class Project:
    def __init__(
        self, subject: Subject, name: str = "model", arduino: bool = False, room: int | None = None
    ) -> None:
        self.subject, self.name, self.arduino = subject, name, arduino
        self.memory, self._config = Memory(subject, room), Configuration(subject.config)
        self._headers = [*self._config.headers, "rtid_export.h", *subject.plan.headers]
        self._headers += ["rtid_saved.h"] * (not subject.frozen) + ["rtid_inbox.h"] * (
            subject.kernel == "identifier"
        )
        self._definitions = self._config.definitions
        if subject.feedforward:
            planned = Configuration(subject.feedforward.config, "saved_equations")
            self._headers += planned.headers
            self._definitions += planned.definitions
        self._kernels = kernels.needed_by(self._headers)
        self.source = f"src/{name}.c" if arduino else f"{name}.c"
        self._check_name()

    def _check_name(self) -> None:
        name = self.name
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*", name) or len(name) > 40:
            raise InputError(
                "--name starts C names and file names, so it takes up to 40 letters, digits and single "
                "underscores, with a letter first.\nTry: --name left_arm"
            )
        if (
            name.lower() in _TAKEN.split()
            or name.lower().startswith("rtid_")
            or kernels.words(self._kernels) & {f"{name}_{call}" for call in _CALLS.split()}
        ):
            raise InputError(f"The name {name} is taken, by C or by the kernels.\nTry: --name my_{name}")

    @property
    def calls(self) -> list[str]:
        """What a device that uses the model links."""
        subject = self.subject
        if subject.kernel == "identifier":
            read = ["prediction"] if subject.predicts else ["estimates"] if subject.parameters else []
            return [f"{self.name}_{call}" for call in ("init", "update", *read)]
        return [
            f"{self.name}_{call}"
            for call in ("init", "update", "predict")
            if call != "update" or not subject.frozen
        ]

    def _macros(self) -> dict[str, str]:
        """They leave out of the unchanged kernels what this model never runs."""
        macros = {"RTID_API": "RTID_PRIVATE", "RTID_GIVEN_BLOCKS": "1"}
        return macros | ({"RTID_PREDICT_ONLY": "1"} if self.subject.frozen else {}) | self._config.macros

    def _installed(self, kernel: str) -> str:
        # The Arduino IDE would compile every .c file on its own as well.
        return f"kernels/{kernel}" + ".inc" * (self.arduino and kernel.endswith(".c"))

    @cached_property
    def _context(self) -> dict[str, Any]:
        subject = self.subject
        names = [name for _, name in subject.channels]
        return {
            "name": self.name,
            "NAME": self.name.upper(),
            "s": subject,
            "bare": subject.kernel != "identifier",
            "arduino": self.arduino,
            "calls": self.calls,
            "channels": list(zip(literals.constants(names), subject.channels, strict=True)),
            "converted": subject.converted,
            "parameters": list(
                zip(literals.constants(subject.parameters), subject.parameters.items(), strict=True)
            ),
            "macros": self._macros(),
            "headers": [self._installed(header) for header in dict.fromkeys(self._headers)],
            "sources": [self._installed(file) for file in self._kernels if file.endswith(".c")],
            "definitions": self._definitions,
            "memory": self.memory,
            "test": self_test.choose(subject),
            "planned": self_test.PLANNED,
            "saved": None if subject.frozen else saved_state.form(subject),
            "features": list(
                zip(literals.constants(subject.plan.features), subject.plan.features, strict=True)
            ),
            "events": list(EventKind),
        }

    def render(self, template: str) -> bytes:
        return _templates().get_template(f"{template}.jinja").render(self._context).encode()

    def files(self) -> dict[str, bytes]:
        """By path within the folder."""
        root = "src/" * self.arduino
        templates = {self.source: "model.c", f"{root}{self.name}.h": "model.h", "README.md": "README.md"}
        if self.arduino:
            templates["library.properties"] = "library.properties"
            templates[f"examples/{self.name}_example/{self.name}_example.ino"] = "example.c"
        else:
            templates |= {"examples/example.c": "example.c", "CMakeLists.txt": "CMakeLists.txt"}
        return {path: self.render(template) for path, template in templates.items()} | {
            root + self._installed(file): kernels.sources()[file] for file in self._kernels
        }
