"""Keeps a closed or broken standard output or error from costing a run its files or its exit status."""

import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# Nobody reads any more: a pipe, a terminal, a closed descriptor, a socket, and a pipe on Windows.
_GONE = (errno.EPIPE, errno.EIO, errno.ENXIO, errno.EBADF, errno.ECONNRESET, errno.EINVAL)
_ERRORS = {"stdout": "replace", "stderr": "backslashreplace"}  # a unit's "²" on an old code page


class _Forgiving(io.TextIOWrapper):
    """After its first error, it writes to nowhere."""

    failure: OSError | None = None

    def write(self, text: str) -> int:
        with self._forgiving():
            super().write(text)
        return len(text)

    def flush(self) -> None:
        with self._forgiving():
            super().flush()

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.failure = self.failure or error
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self.fileno())


def _fill_closed_descriptors() -> None:
    """Or the next file to be opened would get the number of standard output, and with it stray text."""
    while (number := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(number, True)
    os.close(number)


def _guard(name: str, number: int) -> None:
    stream: Any = getattr(sys, name)
    if stream is None:
        guarded = _Forgiving(io.FileIO(number, "w", closefd=False), "utf-8", _ERRORS[name])
    elif stream in (sys.__stdout__, sys.__stderr__):
        lines, at_once = stream.line_buffering, stream.write_through
        guarded = _Forgiving(stream.buffer, stream.encoding, _ERRORS[name], None, lines, at_once)
    else:
        return  # the caller's own
    setattr(sys, name, guarded)


def guard_streams() -> None:
    """For the rest of the process."""
    _fill_closed_descriptors()
    _guard("stdout", 1)
    _guard("stderr", 2)


def lost_output() -> OSError | None:
    """Why the result has not reached a reader that is still there, such as a file on a full disk."""
    sys.stdout.flush()
    error = sys.stdout.failure if isinstance(sys.stdout, _Forgiving) else None
    if error is None or error.errno in _GONE:
        return None
    return OSError(f"Cannot write the standard output: {error.strerror}.\nTry: sending it elsewhere")
