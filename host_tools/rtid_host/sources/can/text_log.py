"""The frames of a log in text. python-can reads each line; this sees to it that none is lost in silence."""

import io
import re
from collections.abc import Iterator
from typing import IO, Any

from rtid.errors import InputError
from rtid.streams.quoting import quote
from rtid.streams.source import StreamEvent

_LONGEST_LINE = 4096
_MOST_QUOTED = 5
_ERROR_FLAG = 0x20000000  # SocketCAN's, in the id
_HEX = "[0-9A-Fa-f]"
_STAMP = r"\((\d+\.\d+)\)\s+(\S+)\s+"
_CANDUMP = re.compile(
    rf"{_STAMP}({_HEX}{{3}}|{_HEX}{{8}})(#(?:#{_HEX})?(?:{_HEX}{{2}})*|#[Rr]\d?)(?:_{_HEX})?(?: [RT])?"
)
_CANDUMP_SCREEN = re.compile(
    rf"{_STAMP}(?:[RT]X \S \S\s+)?({_HEX}{{3}}|{_HEX}{{8}})\s+\[(\d\d?)\]((?:\s+{_HEX}{{2}}\b)*)(.*)"
)
_ASC_STAMP = re.compile(r"\d+\.\d+(?=\s)")
_ASC_FRAME = re.compile(r"\d+\.\d+\s+(?:CANFD|\d+\s+\S+\s+[RT]x)\s")
_TRC_STATUS = re.compile(r";|.*\s(?:ST|EC|EV|Warng|FFFFFFFF)\s")
_TRC_ERROR = re.compile(r"[^;]*\s(?:ER|Error)\s")


class LogLines(io.TextIOBase):
    """A file as python-can's reader `kind` wants it. Iterating over `frames` reads it once."""

    def __init__(self, can: Any, kind: str, file: IO[bytes]) -> None:
        self.unreadable = 0
        self.stamp_sum = 0.0  # of every line so far, for a log whose stamps are steps
        self.may_hold_steps = False
        self._can, self._kind, self._file = can, kind, file
        self._number = 0
        self._owed: str | None = None  # the last line, if it should have given a frame
        self._ahead: list[str] = []
        self._error_frames = 0
        self._in_header = True
        self._events: list[StreamEvent] = []

    def frames(self) -> Iterator[Any]:
        reader = getattr(self._can, self._kind)(self)
        while True:
            try:
                for frame in reader:
                    for _ in range(self._error_frames):
                        yield self._can.Message(is_error_frame=True)
                    self._error_frames = 0
                    if _is_whole(frame):
                        self._owed = None
                        yield frame
                return
            except InputError:
                raise
            except (ValueError, LookupError, OverflowError):
                if self._owed is None and self._in_header:
                    raise
                self._ahead = [""]  # the reader starts again, and takes one line for its header

    def events(self) -> list[StreamEvent]:
        more = self.unreadable - len(self._events)
        return self._events + [StreamEvent("rejected", f"{more:,} more lines hold no frame", count=more)] * (
            more > 0
        )

    def __next__(self) -> str:  # type: ignore[override]
        if self._ahead:
            return self._ahead.pop()
        if self._owed is not None:
            self._reject("holds no frame that can be read", self._owed)
        while raw := self._file.readline(_LONGEST_LINE):
            self._number += 1
            line = raw.removeprefix(b"\xef\xbb\xbf").decode("latin-1").strip()
            if raw.endswith(b"\n"):
                if line and (usable := self._prepare(line)):
                    return usable
            elif len(raw) == _LONGEST_LINE:
                while (raw := self._file.readline(1 << 20)) and not raw.endswith(b"\n"):
                    pass
                self._reject(f"is longer than {_LONGEST_LINE} bytes", line)
            elif line and not line.lower().startswith("end "):
                self._reject("has no line end, so it may be cut off", line)
        raise StopIteration

    def __iter__(self) -> "LogLines":  # type: ignore[override]
        return self

    def _prepare(self, line: str) -> str | None:
        if self._kind == "ASCReader":
            return self._prepare_asc(line)
        if self._kind == "CanutilsLogReader":
            if self._in_header:  # only candump -td starts so, and -tz, whose stamps rise
                self._in_header, self.may_hold_steps = False, line.startswith("(000.000000)")
            if (usable := _as_candump_log(line)) is None:
                self._reject("holds no frame that can be read", line)
                return None
            self.stamp_sum += float(usable[1 : usable.index(")")])
            self._owed = line
            return usable
        if self._kind == "TRCReader" and _TRC_ERROR.match(line):
            self._error_frames += 1
            return None
        if self._kind == "TRCReader" and _TRC_STATUS.match(line):
            return line if self._in_header and line.startswith(";") else None
        if self._kind == "TRCReader" or self._number > 1:
            self._owed, self._in_header = line, False
        return line

    def _prepare_asc(self, line: str) -> str | None:
        stamp = _ASC_STAMP.match(line)
        if not stamp:
            is_base = line.lower().startswith("base ")
            self.may_hold_steps |= is_base and "relative" in line.lower()
            return line if is_base and self._in_header else None
        self.stamp_sum += float(stamp[0])
        if _ASC_FRAME.match(line):
            self._owed = line
        if self._in_header:  # the reader skips the line that ends the header
            self._in_header, self._ahead = False, [line]
            return "internal events logged"
        return line

    def _reject(self, problem: str, line: str) -> None:
        self._owed = None
        self.unreadable += 1
        if len(self._events) < _MOST_QUOTED:
            self._events.append(StreamEvent("rejected", f"line {self._number} {problem}: {quote(line)}"))


def _is_whole(frame: Any) -> bool:
    """A line that lacks some of the bytes that it announces may have lost any of them."""
    return bool(
        frame.is_error_frame
        or frame.is_remote_frame
        or len(frame.data) >= min(frame.dlc, 64 if frame.is_fd else 8)
    )


def _as_candump_log(line: str) -> str | None:
    """From the form of candump's log files, or from that of its screen."""
    if found := _CANDUMP.fullmatch(line):
        stamp, bus, frame_id, data = found.groups()
        data = f"##0{data[3:]}" if data.startswith("##") else data  # python-can takes the flags for decimal
    elif found := _CANDUMP_SCREEN.fullmatch(line):
        stamp, bus, frame_id, length, spaced, rest = found.groups()
        if "remote request" in rest:
            data = "#R"
        elif len(spaced.split()) == int(length):
            data = "#" + "".join(spaced.split())
        else:
            return None
    else:
        return None
    if int(frame_id, 16) & _ERROR_FLAG:  # python-can knows one class of error, and takes the others for data
        frame_id, data = "20000080", "#"
    return f"({stamp}) {bus} {frame_id}{data}"
