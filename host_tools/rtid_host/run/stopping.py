"""Turns Ctrl-C, SIGTERM and SIGHUP into a request to finish, so that a run ends with its result."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

INSISTING_AFTER = 2.0  # seconds; sooner than that, a second signal is an echo of the first
_HANG_UP = getattr(signal, "SIGHUP", None)  # Windows has none, but has Ctrl-Break
_BREAK = getattr(signal, "SIGBREAK", None)


class Interrupted(BaseException):
    """The user stopped a wait that had nothing to finish."""


class Stop:
    def __init__(self) -> None:
        self._waiting = False
        self._asked_at: float | None = None

    @contextmanager
    def at_once(self) -> Iterator[None]:
        """Inside, a signal raises Interrupted."""
        self._waiting = True
        try:
            if self.is_set():
                raise Interrupted
            yield
        finally:
            self._waiting = False

    def is_set(self) -> bool:
        return self._asked_at is not None

    @property
    def age(self) -> float:
        """Seconds since it was asked for."""
        return 0.0 if self._asked_at is None else time.monotonic() - self._asked_at

    def on_signal(self, number: int | None = None, *_: object) -> None:
        if self._asked_at is None:
            self._asked_at = time.monotonic()
        # The shell and the system may each hang up, and nobody is there to insist.
        if self._waiting or (self.age > INSISTING_AFTER and number != _HANG_UP):
            raise Interrupted


def _handle(handler: Callable[..., None]) -> dict[int, Any]:
    """Returns the handlers that there were."""
    numbers = [signal.SIGINT, signal.SIGTERM, _BREAK]
    if _HANG_UP and signal.getsignal(_HANG_UP) != signal.SIG_IGN:  # as under nohup
        numbers.append(_HANG_UP)
    return {number: signal.signal(number, handler) for number in numbers if number}


def _interrupt(*_: object) -> None:
    _handle(Stop().on_signal)  # so that an echo does not break into the tidying up
    raise Interrupted


@contextmanager
def interrupt_on_signals() -> Iterator[None]:
    """Around a whole command. Where nothing has asked to finish first, a signal raises Interrupted."""
    before = _handle(_interrupt)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def stop_on_signals() -> Iterator[Stop]:
    stop = Stop()
    before = _handle(stop.on_signal)
    try:
        yield stop
    finally:
        for number, handler in before.items():
            if not (handler is _interrupt and stop.is_set()):  # an echo must not cost the result
                signal.signal(number, handler)
