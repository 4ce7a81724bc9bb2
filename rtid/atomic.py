"""Writes every output, so that a full disk, an error or a signal leaves the older file whole.

A file is written as a draft beside its place, and renamed when it is complete. A device or a pipe is
written in place. Every OSError names the path as it was given, and has the fix as a note.
"""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Self

from rtid import locks

BEING_RECORDED = "another run is recording to it"
_DESCRIPTORS = "/dev/fd"
_MOST_LINKS = 40
_STANDARD_STREAMS = (1, 2)
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def _descriptor(path: Path) -> int | None:
    """The open file that a name such as /dev/stdout stands for."""
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and os.path.realpath(path.parent) == os.path.realpath(_DESCRIPTORS):
            return int(path.name)
        if not os.path.islink(path):
            break
        path = path.parent / path.readlink()
    return None


def is_stream(path: Path) -> bool:
    """Whether it is written in place: a device, a pipe, or a file that the shell has opened."""
    special = os.path.exists(path) and not (path.is_file() or path.is_dir())
    return special or _descriptor(path) is not None


def open_stream(path: Path) -> BinaryIO:
    number = _descriptor(path)  # opened by its name again, a file behind it would be emptied
    return path.open("wb") if number is None else os.fdopen(os.dup(number), "wb")


def sync(file: BinaryIO) -> None:
    file.flush()
    try:
        os.fsync(file.fileno())
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # not every file system can
            raise


def move_over(draft: Path, target: Path) -> None:
    with suppress(OSError):  # there is no older file, or its file system has no modes
        shutil.copymode(target, draft)
    os.replace(draft, target)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        named = OSError(error.errno, error.strerror or str(error), os.fspath(path))
        fix = "free some space, or another disk" if error.errno in NO_ROOM else "another name"
        named.add_note(f"It was not written.\nTry: {fix}")
        raise named from None


def _hidden_name(target: Path) -> Path:
    return target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}")


def _nameless(folder: Path) -> BinaryIO | None:
    """A file that not even a killed process leaves behind. Only Linux has them."""
    if hasattr(os, "O_TMPFILE") and os.path.isdir(_DESCRIPTORS):
        with suppress(OSError):
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
    return None


class Draft:
    """A file that is written piece by piece. Without `commit`, leaving its context leaves no trace."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.target = Path(os.path.realpath(path))
        self._name: Path | None = None
        self._written = 0
        with _naming(self.path):
            self.in_place = is_stream(self.path)
            if self.in_place:
                self._file = open_stream(self.path)
            elif self.target.is_dir():
                raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
            elif nameless := _nameless(self.target.parent):
                self._file = nameless
            else:
                self._name = _hidden_name(self.target)
                self._file = self._name.open("xb")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # it could only repeat a failure
            self._file.close()
        if self._name:
            self._name.unlink(missing_ok=True)

    @property
    def replaces(self) -> bool:
        """Whether an older file would go."""
        return not self.in_place and self.target.is_file() and self.target.stat().st_size > 0

    def write(self, data: bytes) -> int:
        with self._writing():
            self._file.write(data)
        self._written += len(data)
        return len(data)

    def tell(self) -> int:
        return self._written

    def flush(self) -> None:
        with self._writing():
            self._file.flush()

    def finish(self) -> None:
        """All that needs room on the disk. The older file is still in its place."""
        if self._file.closed:
            return
        with self._writing():
            if not self.in_place:
                sync(self._file)
                self._give_a_name()
            self._file.close()

    def commit(self) -> None:
        self.finish()
        if self._name:
            with _naming(self.path):
                if locks.is_being_recorded(self.target):
                    raise OSError(errno.EBUSY, BEING_RECORDED)
                move_over(self._name, self.target)

    def _give_a_name(self) -> None:
        if self._name is None:
            self._name = _hidden_name(self.target)
            folder = os.open(_DESCRIPTORS, os.O_RDONLY)  # only from a folder's descriptor is a link followed
            try:
                os.link(str(self._file.fileno()), self._name, src_dir_fd=folder)
            finally:
                os.close(folder)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with _naming(self.path):
            try:
                yield
            except BrokenPipeError:
                if _descriptor(self.path) not in _STANDARD_STREAMS:  # whose reader may leave, as `head` does
                    raise


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    with Draft(path) as draft:
        draft.write(data)
        draft.commit()


def write_together(files: Mapping[Path, bytes | None]) -> None:
    """All of the files, or none. It makes their folders, and removes a file whose content is None."""
    with ExitStack() as tidy, ExitStack() as undo, ExitStack() as open_drafts:
        drafts = []
        for path, data in files.items():
            if data is not None:
                _make_folders(path, undo)
                drafts.append(draft := open_drafts.enter_context(Draft(path)))
                draft.write(data)
                draft.finish()
        for draft in drafts:
            if not draft.in_place:
                with _naming(draft.path):
                    _keep_older(draft.target, undo, tidy)
            draft.commit()
        for path in (path for path, data in files.items() if data is None):
            with _naming(path):
                _keep_older(path, undo, tidy)
                path.unlink(missing_ok=True)
        undo.pop_all()


def _make_folders(path: Path, undo: ExitStack) -> None:
    for folder in reversed(path.parents):
        if not folder.exists():
            with _naming(path):
                folder.mkdir()
            undo.callback(folder.rmdir)


def _keep_older(target: Path, undo: ExitStack, tidy: ExitStack) -> None:
    if not target.exists():
        undo.callback(target.unlink, missing_ok=True)
        return
    older = _hidden_name(target)
    tidy.callback(older.unlink, missing_ok=True)
    try:
        os.link(target, older)
    except OSError:  # a file system without links
        shutil.copy2(target, older)
    undo.callback(os.replace, older, target)
