"""Text or frames in UDP datagrams."""

import errno
import re
import select
import socket
import sys
import time
from collections import deque
from contextlib import suppress
from dataclasses import replace
from typing import Literal

from rtid.errors import InputError
from rtid.streams.byte_source import ByteSource, is_garbled
from rtid.streams.datagrams import Address, OneSender, WholeLines
from rtid.streams.frames import FrameDecoder
from rtid.streams.pump import WAIT, Pump
from rtid.streams.quoting import printable, quote
from rtid.streams.silence import SilenceWatch
from rtid.streams.source import Block, Layout, StreamEvent

PATIENCE = 20.0  # seconds to wait for the first rows
RECEIVE_BUFFER = 8 << 20
_LARGEST = 1 << 16
_MOST_AT_ONCE = 256  # datagrams
_SO_RXQ_OVFL = 40  # Linux: each datagram tells how many the socket has dropped so far
_SPEC = re.compile(
    r"udp:(?://)?(?:(?:\[(?P<six>[^\]]+)\]|(?P<host>[^:/]*)):)?(?P<port>[0-9]{1,5})/?", re.IGNORECASE
)


def enlarge_buffer(receiver: socket.socket) -> None:
    """Linux grants what it may of a large request, and macOS refuses it."""
    for size in (RECEIVE_BUFFER, RECEIVE_BUFFER // 4, RECEIVE_BUFFER // 16):
        with suppress(OSError):
            receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, size)
            return


class UdpSource(ByteSource):
    """`spec` is udp://HOST:PORT, where HOST is an address of this machine, and loopback if left out."""

    _port = True
    _live = True

    def __init__(self, spec: str) -> None:
        self.name = printable(spec)
        found = _SPEC.fullmatch(spec)
        if not found or not 0 < int(found["port"]) < 1 << 16:
            raise InputError(
                f"{self.name} is not udp://HOST:PORT, with a port from 1 to 65535.\n"
                "Try: udp://:9870 for a sender on this machine, or udp://0.0.0.0:9870 for any"
            )
        self._host, self._number = found["six"] or found["host"] or "127.0.0.1", int(found["port"])
        self._pump: Pump | None = None
        self._senders, self._lines = OneSender(self._say), WholeLines()
        self._frames = self._decided = False
        self._datagrams = self._dropped = self._rows = 0
        self._ready, self._sent = bytearray(), 0
        self._unread = b""
        self._events: deque[tuple[int, int, StreamEvent]] = deque()  # after so many bytes and datagrams

    def _connect(self) -> None:
        try:
            choices = socket.getaddrinfo(self._host, self._number, type=socket.SOCK_DGRAM)
            family, kind, _, _, address = min(choices, key=lambda choice: choice[0] != socket.AF_INET)
            self._socket = socket.socket(family, kind)
        except (OSError, UnicodeError) as error:
            raise self._unusable(error) from error
        try:
            enlarge_buffer(self._socket)
            if sys.platform == "linux":
                with suppress(OSError):
                    self._socket.setsockopt(socket.SOL_SOCKET, _SO_RXQ_OVFL, 1)
            self._socket.bind(address)
        except OSError as error:
            self._socket.close()
            raise self._unusable(error) from error
        self._socket.setblocking(False)
        self._opened = time.monotonic()
        self._pump = Pump(self._read)

    def _unusable(self, error: Exception) -> InputError:
        code = getattr(error, "errno", None)
        if code == errno.EADDRINUSE:
            cause, fix = (
                "is busy",
                "close the program that listens on it, such as a plotter, or use another port",
            )
        elif code == errno.EACCES:
            cause, fix = "may not be opened by this user", "a port from 1024 up"
        else:
            cause = f"is no address of this machine ({printable(str(getattr(error, 'strerror', error)))})"
            fix = f"udp://0.0.0.0:{self._number}; HOST is where rtid listens, not the rig"
        return InputError(f"{self.name} {cause}.\nTry: {fix}")

    # In the reader's thread

    def _read(self) -> bytes:
        select.select([self._socket], [], [], WAIT)
        now = time.monotonic()
        for _ in range(_MOST_AT_ONCE):
            try:
                sender, data = self._next_datagram()
            except BlockingIOError:
                break
            self._pass_on(self._senders.add(sender, data, now) if data else [], now)
        self._pass_on(self._senders.due(now), now)
        self._ready += self._lines.due(now)
        ready, self._ready = bytes(self._ready), bytearray()
        self._sent += len(ready)
        return ready

    def _next_datagram(self) -> tuple[Address, bytes]:
        if sys.platform == "linux":
            data, notes, _, sender = self._socket.recvmsg(_LARGEST, socket.CMSG_SPACE(4))
            for _, kind, value in notes:
                if kind == _SO_RXQ_OVFL:
                    self._count_drops(int.from_bytes(value, sys.byteorder))
        else:
            data, sender = self._socket.recvfrom(_LARGEST)
        return sender[:2], data

    def _count_drops(self, total: int) -> None:
        dropped, self._dropped = (total - self._dropped) % 2**32, total
        if dropped:
            self._ready += self._lines.due(float("inf"))
            message = (
                f"This machine dropped {dropped:,} datagram{'s' * (dropped != 1)}, for want of room. "
                "Try: more rows in each datagram, or a larger sysctl net.core.rmem_max"
            )
            self._report(StreamEvent("gap", message, count=dropped))

    def _pass_on(self, datagrams: list[bytes], now: float) -> None:
        for data in datagrams:
            if not self._datagrams:
                self._ready += b"\n" * (data[0] != 0)  # on a port, the first line is taken for a cut one
            self._datagrams += 1
            self._frames |= data[0] == 0 and not self._decided
            self._ready += data if self._frames else self._lines.add(data, now)

    def _say(self, kind: Literal["note", "warning"], message: str) -> None:
        self._report(StreamEvent(kind, message))

    def _report(self, event: StreamEvent) -> None:
        self._events.append((self._sent + len(self._ready), self._datagrams, event))

    # In the consumer's

    def open(self) -> Layout:
        layout = super().open()
        self._decided, self._frames = True, self.form == FrameDecoder.form
        self._silence = SilenceWatch(self.name)
        return layout

    def _receive(self) -> bytes | None:
        """Stops at the next event, so that a gap falls between the right rows."""
        data = self._unread or (self._pump.take() if self._pump else None)
        if data is None:
            return None
        end = max(self._events[0][0] - self.received, 0) if self._events and self._decided else len(data)
        self._unread = data[end:]
        return data[:end]

    def read(self) -> Block | None:
        before = self.received
        if (block := super().read()) is None:
            return None
        rows = len(block.samples)
        self._rows += rows
        events = [*self._silence.events(self.received > before), *block.events]
        while self._events and self._events[0][0] <= self.received:
            _, datagrams, event = self._events.popleft()
            events.append(replace(self._in_rows(event, datagrams), row=rows))
        return Block(block.samples, tuple(events))

    def _in_rows(self, event: StreamEvent, datagrams: int) -> StreamEvent:
        if event.kind != "gap":
            return event
        if self._frames:  # their sequence numbers give the gap
            return replace(event, kind="note", count=1)
        return replace(event, count=max(1, round(event.count * self._rows / max(datagrams, 1))))

    def _check_progress(self, held: bytearray, waited: float, arriving: bool) -> None:
        if time.monotonic() - self._opened > PATIENCE or (waited > 2 and is_garbled(held[-4096:])):
            raise self._no_table(held)

    def _no_table(self, held: bytearray) -> InputError:
        if not held:
            local = self._host in ("127.0.0.1", "localhost", "::1")
            other = f"udp://0.0.0.0:{self._number} for a rig on the network" if local else "the firewall"
            return InputError(
                f"Nothing came to {self.name} in {PATIENCE:g} s.\n"
                f"Try: check the address and the port that the rig sends to; {other}"
            )
        if is_garbled(held[-4096:]):
            return InputError(
                f"{self.name} receives neither text nor rtid frames: {quote(bytes(held[-20:]))}.\n"
                "Try: send a row of text or a JSON object in each, or use rtid_sender.c"
            )
        return super()._no_table(held)

    def close(self) -> None:
        if self._pump:
            self._pump.stop(1.0)
            self._pump = None
            self._socket.close()
