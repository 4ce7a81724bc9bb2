"""A live CAN bus. Nothing here sends a frame."""

import socket
import time
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl

from rtid.errors import InputError
from rtid.streams.pump import WAIT
from rtid.streams.quoting import printable
from rtid.streams.silence import SilenceWatch
from rtid.streams.source import Block, Layout, StreamEvent
from rtid.streams.udp import enlarge_buffer
from rtid_host.sources.can.dbc import Dbc, DbcMessage, library, require_dbc
from rtid_host.sources.can.rows import SMALL_DBC, Census, FrameRows

PATIENCE = 10.0  # seconds to wait for a frame that the DBC describes
# Seconds to listen after that frame, before the channels are fixed. Most messages come every second.
SURVEY, LONG_SURVEY = 0.2, 1.2
_MOST_SURVEYED = 100_000  # frames
_DISORDER = 0.02  # seconds by which an adapter may deliver frames out of order
_OPTIONS = ("bitrate", "data_bitrate", "fd", "tty_baudrate", "app_name", "serial")
_EXAMPLE = 'can:socketcan/can0, or "can:pcan/PCAN_USBBUS1?bitrate=500000"'

# What keeps each interface from even acknowledging frames, in python-can's words.
LISTEN_ONLY: dict[str, dict[str, Any]] = {
    "cantact": {"monitor": True},
    "kvaser": {"driver_mode": False},
    "nixnet": {"listen_only": True},
    "pcan": {"state": "PASSIVE"},
    "seeedstudio": {"operation_mode": "silent"},
    "slcan": {"listen_only": True},
    "systec": {"state": "PASSIVE"},
    "vector": {"listen_only": True},
}


class CanBus:
    """`spec` is can:INTERFACE/CHANNEL, with ?bitrate=N and the like if needed."""

    form = "CAN frames"

    def __init__(self, spec: str, dbc: str | None) -> None:
        self.name = printable(spec)
        place, _, query = spec.removeprefix("can:").partition("?")
        self._interface, _, self._channel = place.partition("/")
        self._options = dict(parse_qsl(query, keep_blank_values=True))
        if not (self._interface and self._channel) or self._options.keys() - set(_OPTIONS):
            raise InputError(
                f"{self.name} is not can:INTERFACE/CHANNEL. Its options are {', '.join(_OPTIONS)}.\n"
                f"Try: {_EXAMPLE}"
            )
        self._dbc = dbc
        self._bus: Any = None

    def open(self) -> Layout:
        can = library("can", self.name)
        self._census = Census(self.name, Dbc(require_dbc(self.name, "a CAN bus", self._dbc)))
        self._connect(can)
        try:
            heard = self._survey()
            self._rows = FrameRows(self._census, _DISORDER)
        except BaseException:
            self.close()
            raise
        for frame, message in heard:
            self._rows.add(frame, message)
        self._notes, self._silence = self._rows.notes, SilenceWatch(self.name)
        self._failure: InputError | None = None
        return self._rows.layout(live=True)

    def _connect(self, can: Any) -> None:
        if self._interface not in can.VALID_INTERFACES:
            raise InputError(
                f"{self.name} names no interface of python-can. It has: "
                f"{', '.join(sorted(can.VALID_INTERFACES))}.\nTry: {_EXAMPLE}"
            )
        options: dict[str, Any] = {"fd": True} if self._interface == "socketcan" else {}
        options |= self._options | LISTEN_ONLY.get(self._interface, {})
        if "state" in options:
            options["state"] = can.BusState[options["state"]]
        try:
            self._bus = can.Bus(self._channel, self._interface, **options)
        except Exception as error:  # each maker's driver has its own
            fix = "check the adapter, its driver and the channel's name; most need ?bitrate=N"
            if self._interface == "socketcan":
                fix = f"sudo ip link set {printable(self._channel)} up type can bitrate 500000"
            raise InputError(f"{self.name} cannot be opened ({_cause(error)}).\nTry: {fix}") from error
        if isinstance(receiver := getattr(self._bus, "socket", None), socket.socket):
            enlarge_buffer(receiver)

    def _survey(self) -> list[tuple[Any, DbcMessage]]:
        heard: list[tuple[Any, DbcMessage]] = []
        seconds = SURVEY if self._census.dbc.signals <= SMALL_DBC else LONG_SURVEY
        end = time.monotonic() + PATIENCE
        while time.monotonic() < end and len(heard) < _MOST_SURVEYED:
            if (frame := self._receive()) is not None and (message := self._census.add(frame)):
                end = end if heard else time.monotonic() + seconds
                heard.append((frame, message))
        if heard:
            return heard
        if self._census.frames:
            raise self._census.nothing_known()
        raise InputError(
            f"{self.name} was silent for {PATIENCE:g} s.\n"
            "Try: check the bit rate and the wiring, that the drives send without being asked, and that "
            "another node acknowledges their frames"
        )

    def _receive(self) -> Any:
        try:
            return self._bus.recv(WAIT)
        except Exception as error:
            raise InputError(
                f"{self.name} failed ({_cause(error)}).\nTry: check the adapter and its cable"
            ) from error

    def read(self) -> Block:
        if self._failure and not self._rows.ready:  # raised late, so that the rows before it are kept
            raise self._failure
        known, end = self._census.known, time.monotonic() + WAIT
        try:
            while not (self._failure or self._rows.full) and time.monotonic() < end:
                if (frame := self._receive()) is not None and (message := self._census.add(frame)):
                    self._rows.add(frame, message)
        except InputError as error:
            self._failure = error
        heard = self._census.known > known or self._rows.full
        if self._failure or not heard:
            self._rows.flush()
        events: list[StreamEvent] = [
            *self._notes,
            *self._census.news(final=False),
            *self._silence.events(heard),
        ]
        self._notes = []
        return self._rows.take(events)

    def close(self) -> None:
        bus, self._bus = self._bus, None
        if bus is not None:
            with suppress(Exception):  # the adapter may be gone
                bus.shutdown()


def _cause(error: Exception) -> str:
    return printable(" ".join(str(error).split())[:200].rstrip(".")) or type(error).__name__
