"""The command line that asked for the report, in parts."""

import os
import shlex
import subprocess
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from rtid.errors import InputError
from rtid_host.config import rig

# The flags that take no value.
SWITCHES = {
    *(f"--{flag}" for flag, each in rig.FLAGS.items() if not each.about.metavar),
    *("--json", "--strict", "--web", "--force", "--search", "--one-step", "--every-row"),
}


@dataclass(frozen=True)
class Invocation:
    verb: str
    arguments: tuple[str, ...] = ()
    flags: tuple[tuple[str, ...], ...] = ()  # each with its value, if it takes one

    @classmethod
    def parse(cls, words: Sequence[str]) -> Self:
        """From the words after `rtid`, which the command line has already accepted."""
        arguments: list[str] = []
        flags: list[tuple[str, ...]] = []
        rest = iter(words)
        verb = next((word for word in rest if word != "--"), "")
        for word in rest:
            if word == "--":
                arguments += rest
            elif not word.startswith("--"):
                arguments.append(word)
            elif "=" in word:
                flags.append(tuple(word.split("=", 1)))
            else:
                flags.append((word,) if word in SWITCHES else (word, next(rest, "")))
        return cls(verb, tuple(arguments), tuple(flags))

    def has(self, flag: str) -> bool:
        return any(each[0] == flag for each in self.flags)

    def value(self, flag: str) -> str | None:
        """The last one counts."""
        return next((each[-1] for each in reversed(self.flags) if each[0] == flag), None)

    def without(self, flags: Collection[str]) -> Self:
        return replace(self, flags=tuple(each for each in self.flags if each[0] not in flags))

    def having(self, *words: str) -> Self:
        """With these flags in place of any by the same names."""
        added = self.parse([self.verb, *words]).flags
        return replace(self, flags=self.without([each[0] for each in added]).flags + added)

    @property
    def sources(self) -> tuple[str, ...]:
        return self.arguments[1:] if self.verb == "validate" else self.arguments

    @property
    def stored_model(self) -> str | None:
        """The model file that it reads."""
        return self.arguments[0] if self.verb == "validate" else self.value("--resume")

    def rig_file(self) -> rig.Layer:
        try:
            return rig.read(Path(name)) if (name := self.value("--rig")) else {}
        except InputError:  # it has gone since the run began
            return {}

    def __str__(self) -> str:
        arguments = [f"./{each}" if each.startswith("-") and each != "-" else each for each in self.arguments]
        words = ["rtid", self.verb, *arguments, *(word for flag in self.flags for word in flag)]
        return subprocess.list2cmdline(words) if os.name == "nt" else " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    if word.isprintable():
        return shlex.quote(word)
    spelled = (
        chr(byte) if chr(byte).isascii() and chr(byte).isalnum() else f"\\x{byte:02x}"
        for byte in os.fsencode(word)
    )
    return f"$'{''.join(spelled)}'"


def stored_path(spec: str) -> Path | None:
    """Of a file or a bag's folder that can be read again by this name."""
    path = Path(os.path.expanduser(spec))
    is_stream = spec in ("-", "/dev/stdin") or spec.startswith(("/dev/fd/", "/proc/"))
    return path if not is_stream and (os.path.isfile(path) or os.path.isdir(path)) else None
