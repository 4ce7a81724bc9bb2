"""The one rule for replacing files, which is checked before the run."""

import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from rtid import locks
from rtid.atomic import BEING_RECORDED, Draft, is_stream
from rtid.errors import InputError
from rtid_host.run.file_kinds import REPORT, OutputKind, head_of

_OF_A_BAG = (".db3", ".mcap", ".zstd", ".yaml")
_BAG_METADATA = "metadata.yaml"
_STANDARD_INPUT = 0

Input = str | Path | None  # a file, or a SOURCE


class Output(NamedTuple):
    flag: str
    path: Path | None  # None where it was not asked for
    kind: OutputKind
    renews: Path | None = None  # a file that the run reads, and that this output may replace all the same


@dataclass(frozen=True)
class OutputRule:
    force: bool = False
    settings: tuple[Input, ...] = ()  # the files that the flags name: the rig file, a term table, a DBC

    def check(self, inputs: Iterable[Input], *outputs: Output) -> None:
        """Raises unless each output can be written, and costs no file but one of its kind."""
        inputs = list(inputs)
        asked: list[tuple[str, Path]] = []
        for flag, path, kind, renews in outputs:
            if path is None:
                continue
            for other_flag, other in asked:
                if _same(path, other) and not _same(path, Path(os.devnull)):
                    raise InputError(f"{other_flag} and {flag} both name {path}.\nTry: a file for each")
            asked.append((flag, path))
            if kind is REPORT and path.suffix.lower() not in (".html", ".htm") and not is_stream(path):
                raise InputError(f"A report is an HTML file.\nTry: {flag} {path.stem or 'report'}.html")
            self.require_unread(flag, path, [each for each in inputs if each is not renews])
            try:
                if cause := _obstacle(path):
                    raise _refusal(flag, path, cause)
                self._require_kind(flag, path, kind)
            except OSError as error:
                raise _refusal(flag, path, error.strerror or str(error)) from None

    def require_unread(self, flag: str, path: Path, inputs: Iterable[Input]) -> None:
        if not os.path.exists(path):
            return
        for each in (*inputs, *self.settings):
            if each and any(os.path.samestat(path.stat(), read) for read in _files_read(each)):
                raise _refusal(flag, path, "this run reads it")

    def _require_kind(self, flag: str, path: Path, kind: OutputKind) -> None:
        if self.force or is_stream(path) or not path.exists() or not (head := head_of(path)):
            return
        if kind.matches is None:
            cause = f"{kind.name} replaces no file"
        elif kind.matches(head):
            return
        else:
            cause = f"it is not {kind.name}"
        raise InputError(f"{path} exists, and {cause}.\nTry: {flag} with another file name, or --force")


def keep(draft: Draft, *, cut_short: bool) -> bool:
    """Commits it, unless the part of a stopped run would replace an older file."""
    if cut_short and draft.replaces:
        return False
    draft.commit()
    return True


def left_as_it_was(path: Path) -> str:
    return f"Stopped before the end, so {path} is left as it was."


def _refusal(flag: str, path: Path, cause: str) -> InputError:
    return InputError(f"Cannot write {path}: {cause}.\nTry: {flag} with another file name")


def _same(path: Path, other: Path) -> bool:
    if os.path.exists(path) and os.path.exists(other):
        return path.samefile(other)
    names = [os.path.normcase(os.path.realpath(each)) for each in (path, other)]
    if sys.platform == "darwin":  # whose disks mostly ignore the case, though normcase does not
        names = [name.casefold() for name in names]
    return names[0] == names[1]


def _obstacle(path: Path) -> str | None:
    target = Path(os.path.realpath(path))
    if path.is_dir():
        return "it is a folder"
    if path.exists() and not os.access(path, os.W_OK):
        return "it is read-only"
    if is_stream(path):
        return None
    if not target.parent.is_dir():
        return f"there is no folder {target.parent if path.is_symlink() else path.parent}"
    tempfile.TemporaryFile(dir=target.parent).close()
    return BEING_RECORDED if locks.is_being_recorded(target) else None


def _files_read(source: str | Path) -> Iterator[os.stat_result]:
    name = os.fspath(source)
    if name.startswith("python:"):
        name = name.removeprefix("python:").rpartition(":")[0]
    path = Path(os.path.expanduser(name))
    with suppress(OSError, ValueError):  # its reader will say what is wrong with it
        if source in ("-", "/dev/stdin"):
            if not os.isatty(_STANDARD_INPUT):  # a terminal is standard output too
                yield os.fstat(_STANDARD_INPUT)
            return
        yield path.stat()
        if path.is_dir() or path.name == _BAG_METADATA:
            folder = path if path.is_dir() else path.parent
            yield from (each.stat() for each in folder.iterdir() if each.suffix in _OF_A_BAG)
