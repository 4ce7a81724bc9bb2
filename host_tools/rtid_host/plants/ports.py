"""The device's end of a virtual serial port."""

import contextlib
import os
import select
import socket
import struct
import sys
from typing import Protocol


class Port(Protocol):
    name: str  # what a reader opens

    def has_reader(self) -> bool: ...

    def write(self, data: bytes, timeout: float) -> int:
        """Returns how many bytes the port took."""

    def unread(self) -> int:
        """Bytes that closing the port now would destroy."""

    def close(self) -> None: ...


class LoopbackPort:
    """A pyserial URL, for systems without pseudo-terminals."""

    def __init__(self) -> None:
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._reader: socket.socket | None = None
        self.name = f"socket://127.0.0.1:{self._listener.getsockname()[1]}"

    def has_reader(self) -> bool:
        if self._reader is None:
            if select.select([self._listener], [], [], 0)[0]:
                self._reader = self._listener.accept()[0]
                self._reader.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._reader.setblocking(False)
        elif select.select([self._reader], [], [], 0)[0]:
            with contextlib.suppress(ConnectionError):
                if self._reader.recv(4096):
                    return True
            self._hang_up()
        return self._reader is not None

    def write(self, data: bytes, timeout: float) -> int:
        if self._reader and select.select([], [self._reader], [], timeout)[1]:
            with contextlib.suppress(BlockingIOError, ConnectionError):
                return self._reader.send(data)
        return 0

    def unread(self) -> int:
        return 0  # a closed socket still delivers what it was given

    def close(self) -> None:
        self._hang_up()
        self._listener.close()

    def _hang_up(self) -> None:
        if self._reader:
            self._reader.close()
            self._reader = None


if sys.platform == "win32":

    def open_port() -> Port:
        return LoopbackPort()

else:
    import fcntl
    import termios
    import tty

    class TerminalPort:
        """A pseudo-terminal, which programs open like any serial device."""

        def __init__(self) -> None:
            self._device, far_end = os.openpty()
            tty.setraw(far_end)
            self.name = os.ttyname(far_end)
            os.close(far_end)  # so that reading tells whether anyone else has it open
            os.set_blocking(self._device, False)

        def has_reader(self) -> bool:
            try:
                return bool(os.read(self._device, 4096))
            except OSError as error:
                return isinstance(error, BlockingIOError)

        def write(self, data: bytes, timeout: float) -> int:
            if select.select([], [self._device], [], timeout)[1]:
                with contextlib.suppress(OSError):  # full after all, or the reader has just left
                    return os.write(self._device, data)
            return 0

        def unread(self) -> int:
            try:
                far_end = os.open(self.name, os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
            except OSError:  # the reader holds it exclusively
                return 0
            try:
                return int(struct.unpack("i", fcntl.ioctl(far_end, termios.FIONREAD, bytes(4)))[0])
            finally:
                os.close(far_end)

        def close(self) -> None:
            os.close(self._device)

    def open_port() -> Port:
        return TerminalPort()
