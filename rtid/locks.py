"""Marks a recording as being written. The system lifts the mark when the process ends, however it ends."""

import errno
import os
import sys
import zlib
from pathlib import Path

_FAR_BYTE = 1 << 40  # a lock on Windows keeps readers out too, so it lies beyond any data


def lock(descriptor: int, *, shared: bool = False) -> bool:
    """Until the file is closed. False if another holds it; True on a file system that has no locks."""
    try:
        if sys.platform == "win32":
            import msvcrt

            position = os.lseek(descriptor, 0, os.SEEK_CUR)
            os.lseek(descriptor, _FAR_BYTE, os.SEEK_SET)
            try:
                msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
            finally:
                os.lseek(descriptor, position, os.SEEK_SET)
        else:
            import fcntl

            fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except OSError as error:
        return error.errno not in (errno.EAGAIN, errno.EACCES)
    return True


def is_locked(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return not lock(file.fileno(), shared=True)
    except OSError:
        return False


def waiting_name(target: Path) -> Path:
    """Where a recording lies until it takes its place. The name is fixed, so that other runs find it."""
    return target.with_name(f".{target.name[:50]}.{zlib.crc32(os.fsencode(target.name)):08x}.new")


def is_being_recorded(path: Path) -> bool:
    target = Path(os.path.realpath(path))
    return is_locked(waiting_name(target)) or is_locked(target)
