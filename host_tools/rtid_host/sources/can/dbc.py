"""A DBC file: the messages of a bus, and the signals in each."""

import copy
import logging
import re
from collections import Counter
from contextlib import suppress
from functools import cached_property
from typing import Any

from rtid import extras, limits
from rtid.bounded import read_bounded
from rtid.errors import InputError
from rtid.streams.quoting import decode, printable

FrameId = tuple[int, bool]  # with whether it has 29 bits
LONGEST_FRAME = 64
_CLOCK_NAMES = ("t", "time")
_SIGNAL = re.compile(rb"\n[ \t]*SG_ ")
_FIX = "the bus's DBC file"


def library(module: str, user: str) -> Any:
    """Without a handler, both libraries would log to the terminal."""
    logger = logging.getLogger(module)
    if not logger.handlers:
        logger.addHandler(logging.NullHandler())
    return extras.library(module, "can", user)


def require_dbc(source: str, what: str, dbc: str | None) -> str:
    if not dbc:
        raise InputError(
            f"{source} is {what}, whose frames mean nothing without their description.\nTry: --dbc FILE.dbc"
        )
    return dbc


def shown_id(frame_id: FrameId) -> str:
    return f"0x{frame_id[0]:0{8 if frame_id[1] else 3}X}"


class DbcMessage:
    def __init__(self, cantools: Any, message: Any, uses: Counter[str]) -> None:
        """`uses` counts the signals of each name in the whole file."""
        self._cantools, self._message = cantools, message
        self.name, self.length = printable(message.name), int(message.length)
        self.channels: dict[str, str] = {}  # by signal
        self.units: dict[str, str] = {}  # likewise
        for signal in message.signals:
            shared = uses[signal.name] > 1 or signal.name.lower() in _CLOCK_NAMES
            self.channels[signal.name] = f"{self.name}." * shared + printable(signal.name)
            self.units[signal.name] = printable((signal.unit or "").strip())

    def decode(self, data: bytes) -> dict[str, float]:
        """The signals that the frame holds."""
        if self._is_regular:
            try:
                return dict(self._message.decode(data, decode_choices=False, allow_truncated=True))
            except self._cantools.database.DecodeError:  # a multiplexer's value that selects no signal
                pass
        values: dict[str, float] = {}
        for alone in self._alone:
            values |= alone.decode(data, decode_choices=False, allow_truncated=True)
        held = [signal for signal in self._message.signals if signal.name in values]
        return {signal.name: values[signal.name] for signal in held if self._is_selected(signal, values)}

    @cached_property
    def _is_regular(self) -> bool:
        """cantools shifts the signals of a message in which some overlap, or pass its end."""
        try:
            self._message.refresh(strict=True)
        except self._cantools.database.Error:
            return False
        return True

    @cached_property
    def _alone(self) -> list[Any]:
        """A message for each signal."""
        messages = []
        for signal in map(copy.copy, self._message.signals):
            signal.is_multiplexer, signal.multiplexer_ids, signal.multiplexer_signal = False, None, None
            with suppress(self._cantools.database.Error):  # no frame can hold it
                messages.append(self._cantools.database.Message(0, self.name, LONGEST_FRAME, [signal]))
        return messages

    def _is_selected(self, signal: Any, values: dict[str, float]) -> bool:
        for _ in self.channels:  # multiplexers can nest
            if signal.multiplexer_signal is None:
                return True
            if values.get(signal.multiplexer_signal) not in (signal.multiplexer_ids or ()):
                return False
            signal = self._message.get_signal_by_name(signal.multiplexer_signal)
        return False


class Dbc:
    def __init__(self, path: str) -> None:
        self.name = printable(path)
        cantools = library("cantools", "--dbc")
        data = read_bounded(path, limits.DBC_BYTES, _FIX)
        if len(data) > limits.DBC_BYTES or len(_SIGNAL.findall(data)) > limits.DBC_SIGNALS:
            raise InputError(
                f"{self.name} is over {limits.DBC_BYTES >> 20} MiB or {limits.DBC_SIGNALS:,} signals.\n"
                "Try: a DBC file with only the rig's messages"
            )
        try:
            text = decode(data.removeprefix(b"\xef\xbb\xbf"))
            found = cantools.database.load_string(text, "dbc", strict=False).messages
        except Exception as error:  # the parser reports a damaged file with almost any type
            raise InputError(
                f"{self.name} is damaged or no DBC file ({printable(str(error)[:200])}).\nTry: {_FIX}"
            ) from error
        found = [message for message in found if message.signals]
        if not found:
            raise InputError(f"{self.name} describes no signal.\nTry: {_FIX}")
        uses = Counter(signal.name for message in found for signal in message.signals)
        ids = Counter((message.frame_id, message.is_extended_frame) for message in found)
        described = [(message, DbcMessage(cantools, message, uses)) for message in found]
        names = Counter(name for _, each in described for name in each.channels.values())
        self.messages: dict[FrameId, DbcMessage] = {}
        self.ambiguous: set[FrameId] = set()  # described twice, or with two signals under one full name
        for message, each in described:
            frame_id = (message.frame_id, message.is_extended_frame)
            if ids[frame_id] == 1 and sum(names[name] == 1 for name in each.channels.values()) == len(
                message.signals
            ):
                self.messages[frame_id] = each
            else:
                self.ambiguous.add(frame_id)
        self.signals = uses.total()
