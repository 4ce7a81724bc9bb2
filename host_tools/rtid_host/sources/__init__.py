"""Decides what a SOURCE on the command line is."""

import difflib
import os
import re
import stat
from functools import partial
from pathlib import Path

from rtid.errors import InputError
from rtid.streams.ni import NiSource
from rtid.streams.port_sharing import PSEUDO_TERMINAL
from rtid.streams.quoting import printable
from rtid.streams.reconnecting import Reconnecting
from rtid.streams.serial_port import SerialSource, existing_ports
from rtid.streams.source import Source
from rtid.streams.stdin import StdinSource
from rtid.streams.udp import UdpSource
from rtid_host.link import Link
from rtid_host.sources.can.bus import CanBus
from rtid_host.sources.can.log import as_can_log
from rtid_host.sources.files import open_file
from rtid_host.sources.files.delimited import DelimitedFile
from rtid_host.sources.python_source import PythonSource

_PORT_NAME = re.compile(r"(?:\\\\\.\\)?COM\d+|[a-z][a-z0-9]+://.*", re.IGNORECASE)
_NO_OPTIONS = Link()


def open_source(spec: str, link: Link = _NO_OPTIONS, *, rate: float | None = None) -> Source:
    """The source that `spec` names: a file, "-", a port, a CAN bus or a DAQ. The caller opens it.

    A DAQ is asked for `rate`.
    """
    if spec.startswith("ni:"):
        return NiSource(spec, rate)
    if spec.startswith("python:"):
        return PythonSource(spec)
    if spec.lower().startswith("udp:"):
        return UdpSource(spec)
    if spec.startswith("can:"):
        return CanBus(spec, link.dbc)
    source = _port_or_file(spec, link)
    # A pseudo-terminal never comes back, and its name passes to the next program that asks for one.
    if link.reconnect and isinstance(source, SerialSource) and not PSEUDO_TERMINAL.fullmatch(spec):
        return Reconnecting(partial(_port, os.path.expanduser(spec), link), link.reconnect)
    return source


def is_live(source: Source) -> bool:
    """Whether it is a device, which can be told without opening it."""
    return isinstance(source, SerialSource | Reconnecting | UdpSource | CanBus | NiSource)


def _port(name: str, link: Link) -> Source:
    return SerialSource(name, baud=link.baud, dtr=link.dtr, rts=link.rts)


def _port_or_file(spec: str, link: Link) -> Source:
    if spec in ("-", "/dev/stdin"):
        return StdinSource()
    if _PORT_NAME.fullmatch(spec):
        return _port(spec, link)
    path = Path(os.path.expanduser(spec))
    try:
        mode = path.stat().st_mode
    except (FileNotFoundError, NotADirectoryError, ValueError):
        if spec.startswith("/dev/") and not spec.startswith("/dev/shm/"):
            return _port(spec, link)
        raise _missing(path) from None
    except OSError as error:
        raise InputError(
            f"cannot read {printable(spec)}: {error.strerror}.\n"
            "Try: check the name and its folder's permissions"
        ) from error
    if stat.S_ISCHR(mode):
        return _port(str(path), link)
    if stat.S_ISDIR(mode):
        from rtid_host.sources.files.robots.bag import BagFile  # slow to load
        from rtid_host.sources.files.robots.bag_folder import bag_in

        if bag := bag_in(path):
            return BagFile(bag, path)
        raise InputError(
            f"{printable(str(path))} is a folder.\n"
            f"Try: name the files in it, as in {printable(str(path / '*.csv'))}"
        )
    if stat.S_ISREG(mode) and (log := as_can_log(path, link.dbc)):
        return log
    # A named pipe can be read only once, so its first bytes cannot choose a reader.
    return open_file(path) if stat.S_ISREG(mode) else DelimitedFile(path)


def _missing(path: Path) -> InputError:
    name = printable(str(path))
    try:
        siblings = {entry.lower(): entry for entry in os.listdir(path.parent)}
    except (OSError, ValueError):
        return InputError(f"{name} does not exist, nor does its folder.\nTry: check the path")
    near = difflib.get_close_matches(path.name.lower(), siblings, n=3)
    fix = " or ".join(printable(str(path.parent / siblings[entry])) for entry in near)
    ports = "" if path.suffix else f" {existing_ports()}"
    return InputError(
        f"{name} does not exist.{ports}\nTry: {fix or 'the path of a CSV or MAT file, a serial port, or -'}"
    )
