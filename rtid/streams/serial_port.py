"""A serial port, or anything that a pyserial URL names."""

import contextlib
import errno
import select
import sys
import time
from dataclasses import replace

import serial
from serial.tools import list_ports

from rtid.errors import InputError
from rtid.streams import port_sharing
from rtid.streams.byte_source import ByteSource, is_garbled
from rtid.streams.pump import CHUNK, WAIT, Pump
from rtid.streams.quoting import printable, quote
from rtid.streams.source import Block, StreamEvent

_GARBAGE_PATIENCE = 2.5  # boot loaders print briefly at a rate of their own
_SILENCE_PATIENCE = 20.0  # boards restart and calibrate when the port opens
_LONGEST_FIRST_LINE = 2048
_DRIVER_BUFFER = 1 << 20  # pyserial asks Windows for 4,096 bytes, which is 44 ms at 921600 baud
_MOST_EMPTY_READS = 1000  # in a row, of a port that says that it has bytes
_BUSY_FIX = "close the program that has it open, such as a serial monitor or plotter"


def existing_ports() -> str:
    names = sorted(printable(port.device) for port in list_ports.comports())
    return f"Ports on this machine: {', '.join(names)}." if names else "This machine lists no serial ports."


def _diagnose(error: Exception) -> tuple[str, str]:
    """The cause and the fix. On Windows pyserial keeps the cause only in its message."""
    code, text = getattr(error, "errno", None), str(error)
    if code in (errno.ENOENT, errno.ENODEV, errno.ENXIO) or "FileNotFoundError" in text:
        return "does not exist", "plug the rig in, or name a port that exists"
    if code in (errno.EBUSY, errno.EAGAIN) or "PermissionError" in text:
        return "is busy", _BUSY_FIX
    if code in (errno.EACCES, errno.EPERM):
        fix = "sudo usermod -aG dialout $USER (uucp on Arch), then log in again"
        return "may not be opened by this user", fix if sys.platform == "linux" else "check its permissions"
    return f"cannot be opened ({printable(text)})", "check the name of the port and --baud"


class SerialSource(ByteSource):
    _port = True
    _live = True

    def __init__(
        self,
        port: str,
        *,
        baud: int = 115200,
        dtr: bool | None = None,
        rts: bool | None = None,
        patience: float = _SILENCE_PATIENCE,
    ) -> None:
        self.name = printable(port)
        self._url = port
        self._baud = baud
        self._dtr, self._rts = dtr, rts
        self._patience = patience
        self._empty_reads = 0
        self._shared = self._told_shared = False  # another program has taken bytes
        self._pump: Pump | None = None

    def _connect(self) -> None:
        if self._baud <= 0:
            raise InputError(f"{self._baud} is not a baud rate.\nTry: --baud 115200")
        if other := port_sharing.other_reader(self._url):
            raise InputError(
                f"the port {self.name} is busy: {other} has it open, and would take some of the rows.\n"
                f"Try: {_BUSY_FIX}"
            )
        try:
            self._serial = self._open_port()
        except (
            OSError,
            ValueError,
            OverflowError,
            TypeError,
            KeyError,
        ) as error:  # URL handlers raise all five
            cause, fix = _diagnose(error)
            raise InputError(f"the port {self.name} {cause}. {existing_ports()}\nTry: {fix}") from error
        # USB adapters otherwise hold bytes back for 16 ms. Only some Linux drivers offer this.
        with contextlib.suppress(AttributeError, ValueError, NotImplementedError, OSError):
            self._serial.set_low_latency_mode(True)
        if hasattr(self._serial, "set_buffer_size"):  # Windows
            self._serial.set_buffer_size(rx_size=_DRIVER_BUFFER, tx_size=4096)
        try:
            self._descriptor: int | None = self._serial.fileno()
        except OSError:
            self._descriptor = None
            self._serial.timeout = WAIT
        port_sharing.keep_others_out(self._descriptor, True)
        self._opened = time.monotonic()
        self._pump = Pump(self._read)

    def _open_port(self) -> serial.Serial:
        port = serial.serial_for_url(self._url, self._baud, timeout=0, exclusive=True, do_not_open=True)
        if self._dtr is not None:
            port.dtr = self._dtr
        if self._rts is not None:
            port.rts = self._rts
        if self._url.lower().startswith("socket://"):
            # A new connection holds nothing stale, and pyserial's flush would take the header.
            port.reset_input_buffer = lambda: None  # type: ignore[method-assign]
        port.open()
        return port

    def _read(self) -> bytes | None:
        # Each read takes only what is there: pyserial drops the bytes of a read that fails halfway.
        try:
            if self._descriptor is None:
                return self._serial.read(max(1, self._serial.in_waiting))
            return self._read_ready() if select.select([self._descriptor], [], [], WAIT)[0] else b""
        except OSError:  # unplugged, or closed at the far end; SerialException is an OSError
            return None

    def _read_ready(self) -> bytes | None:
        """A port that had bytes and gives none is gone, or else another program was quicker."""
        try:
            data = self._serial.read(CHUNK)
        except serial.SerialException:
            if not port_sharing.is_connected(self._descriptor):
                raise
            data = b""
        self._shared |= bool(data and self._empty_reads)
        self._empty_reads = 0 if data else self._empty_reads + 1
        return data if self._empty_reads < _MOST_EMPTY_READS else None

    def read(self) -> Block | None:
        block = super().read()
        if block is None or not self._shared or self._told_shared:
            return block
        self._told_shared = True
        message = f"Another program is reading {self.name}, and takes some of the rows. Try: {_BUSY_FIX}"
        return replace(block, events=(StreamEvent("warning", message), *block.events))

    def _receive(self) -> bytes | None:
        return self._pump.take() if self._pump else None

    def _check_progress(self, held: bytearray, waited: float, arriving: bool) -> None:
        hopeless = arriving and waited > _GARBAGE_PATIENCE and self._looks_like_wrong_baud(held)
        if hopeless or time.monotonic() - self._opened > self._patience:
            raise self._no_table(held)

    @staticmethod
    def _looks_like_wrong_baud(held: bytearray) -> bool:
        recent = held[-_LONGEST_FIRST_LINE:]
        unbroken = len(recent) >= 256 and b"\n" not in recent and b"\r" not in recent
        last_line = recent.rstrip().rpartition(b"\n")[2]
        return unbroken or (is_garbled(recent[-256:]) and is_garbled(last_line))

    def _no_table(self, held: bytearray) -> InputError:
        if not held:
            when = "before it closed" if self._ended else f"in {self._patience:g} s"
            return InputError(
                f"{self.name} sent nothing {when}. {existing_ports()}\n"
                "Try: check that this is the rig's port, and that the rig prints without being asked; "
                + self._other_lines()
            )
        if self._looks_like_wrong_baud(held) or is_garbled(held[-4096:]):
            return InputError(
                f"{self.name} sends no readable lines at {self._baud} baud: {quote(bytes(held[-20:]))}.\n"
                "Try: --baud with the rig's rate, such as 9600, 57600, 115200, 230400, 250000, 500000, "
                "921600 or 1000000 (a 16 MHz AVR that is asked for 921600 sends at 1000000); "
                "end each row with a newline"
            )
        return super()._no_table(held)

    def _other_lines(self) -> str:
        if self._dtr is False:
            return "--dtr on, which a board with its own USB waits for"
        return "--dtr off --rts off, if those lines hold the board in reset"

    def close(self) -> None:
        if self._pump:
            self._pump.stop(1.0)
            self._pump = None
            port_sharing.keep_others_out(self._descriptor, False)
            with contextlib.suppress(OSError):
                self._serial.close()
