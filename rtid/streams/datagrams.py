"""Makes one rig's stream of bytes out of the datagrams that reach a socket."""

import re
from collections.abc import Callable
from typing import Literal

HANDOVER = 0.5  # seconds of a sender's silence, after which another takes its place
_MOST_HELD = 8 << 20
_DATAGRAM_BYTES = 256  # what holding one costs, beside its data
_MOST_REFUSED = 1024
_LINE_END = re.compile(rb"[\r\n]")

Address = tuple[str, int]
Say = Callable[[Literal["note", "warning"], str], None]


def _shown(address: Address) -> str:
    return f"{address[0]}:{address[1]}"


class OneSender:
    """Follows the first sender. A rig that restarts comes back from another port, and so does each
    `echo` of a script, so a newcomer's datagrams wait until it is plain whether the first one goes on.
    """

    def __init__(self, say: Say) -> None:
        self._say = say
        self._current: Address | None = None
        self._former: Address | None = None
        self._refused: set[Address] = set()
        self._held: list[tuple[Address, bytes]] = []
        self._held_bytes, self._held_at = 0, 0.0

    def add(self, sender: Address, data: bytes, now: float) -> list[bytes]:
        """The datagrams to read."""
        self._current = self._current or sender
        if sender == self._current:
            for other, _ in self._take_held():
                self._refuse(other)
            return [data]
        if sender == self._former or sender in self._refused:
            self._refuse(sender)
        else:
            self._held_at = self._held_at if self._held else now
            self._held.append((sender, data))
            self._held_bytes += len(data) + _DATAGRAM_BYTES
        return []

    def due(self, now: float) -> list[bytes]:
        """The datagrams that have waited long enough."""
        if not self._held or (now - self._held_at < HANDOVER and self._held_bytes < _MOST_HELD):
            return []
        held = self._take_held()
        first = held[0][0]
        passing = len({sender for sender, _ in held}) == len(held) and len({at[0] for at, _ in held}) == 1
        self._hand_over(held[-1][0] if passing else first)
        if passing:  # a socket for each datagram
            return [data for _, data in held]
        return [each for sender, data in held for each in self.add(sender, data, now)]

    def _take_held(self) -> list[tuple[Address, bytes]]:
        held, self._held, self._held_bytes = self._held, [], 0
        return held

    def _hand_over(self, sender: Address) -> None:
        assert self._current
        change = (
            f"The datagrams now come from a second sender, {_shown(sender)}, after {_shown(self._current)}."
        )
        if sender[0] != self._current[0]:
            self._say("warning", f"{change} Both are read as one rig. Try: a port for each rig")
        elif self._former is None:
            self._say("note", f"{change} Senders that follow each other on one host are read as one rig.")
        self._former, self._current = self._current, sender

    def _refuse(self, sender: Address) -> None:
        assert self._current
        if not self._refused:
            self._say(
                "warning",
                f"A second sender, {_shown(sender)}, is left out, and only {_shown(self._current)} is read. "
                "Try: a port for each sender, and one socket for all of a rig's rows",
            )
        if len(self._refused) < _MOST_REFUSED:
            self._refused.add(sender)


class WholeLines:
    """Ends each datagram's last line, unless the next datagram plainly holds the rest of it."""

    def __init__(self) -> None:
        self._tail = b""  # of a datagram with several lines
        self._tail_at = 0.0
        self._fields = 0  # of the line before it

    def add(self, data: bytes, now: float) -> bytes:
        data = data.rstrip(b"\0")  # C strings are often sent with their end
        if re.match(rb"\{\s*\n", data):  # one JSON object, indented
            data = _LINE_END.sub(b" ", data)
        tail, self._tail = self._tail, b""
        if tail:
            rest = _LINE_END.split(data, 1)[0]
            data = tail + (b"" if _fields(tail + rest) == self._fields > 1 else b"\n") + data
        if not data or data.endswith((b"\n", b"\r")):
            return data
        *whole, last = data.splitlines()
        if not whole or (tail and not _LINE_END.search(data, len(tail) + 1)):
            return data + b"\n"
        self._tail, self._tail_at, self._fields = last, now, _fields(whole[-1]) or self._fields
        return data[: -len(last)]

    def due(self, now: float) -> bytes:
        if not self._tail or now - self._tail_at < HANDOVER:
            return b""
        tail, self._tail = self._tail, b""
        return tail + b"\n"


def _fields(line: bytes) -> int:
    separated = re.split(rb"[,;\t]", line)
    return len(separated if len(separated) > 1 else line.split())
