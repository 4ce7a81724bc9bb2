"""Keeps a serial port to one reader. Windows does that itself; elsewhere, readers share out the bytes."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from rtid.streams.quoting import printable

PSEUDO_TERMINAL = re.compile(r"/dev/(?:pts/|ttys)\d+")


def other_reader(port: str) -> str | None:
    """A program that has the port open for reading. Only Linux tells, and only of this user's programs."""
    if sys.platform != "linux" or not os.path.exists(port):
        return None
    device = os.path.realpath(port)
    pseudo = bool(PSEUDO_TERMINAL.fullmatch(device))
    # Whoever makes a pseudo-terminal often keeps both its ends open, and reads only the other one.
    ours = {os.getpid(), os.getppid()} if pseudo else {os.getpid()}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # it has ended, or is another user's
            files = _open_files(process)
            if int(process.name) in ours or (pseudo and any(to.endswith("/ptmx") for to in files.values())):
                continue
            for link, to in files.items():
                # A link is readable if its file was opened for reading. Containers reuse the same names.
                if to == device and os.lstat(link).st_mode & 0o400 and os.path.samefile(link, device):
                    name = (process / "comm").read_text(errors="replace").strip()
                    return f"{printable(name)} (process {process.name})"
    return None


def _open_files(process: Path) -> dict[str, str]:
    files = {}
    for number in os.listdir(process / "fd"):
        with suppress(FileNotFoundError):
            link = f"{process}/fd/{number}"
            files[link] = os.readlink(link)
    return files


def keep_others_out(descriptor: int | None, out: bool) -> None:
    """pyserial's lock binds only programs that ask for it. This one binds all but root's."""
    if sys.platform != "win32" and descriptor is not None:
        import fcntl
        import termios

        with suppress(OSError):
            # A pseudo-terminal would stay locked after a crash.
            if not PSEUDO_TERMINAL.fullmatch(os.ttyname(descriptor)):
                fcntl.ioctl(descriptor, termios.TIOCEXCL if out else termios.TIOCNXCL)


def is_connected(descriptor: int | None) -> bool:
    """A terminal that has hung up no longer answers as one."""
    return descriptor is not None and os.isatty(descriptor)
