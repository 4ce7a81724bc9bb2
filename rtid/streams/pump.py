"""Reads in a thread of its own, so that a device's small buffer never waits for the consumer."""

import threading
from collections.abc import Callable

CHUNK = 1 << 18
WAIT = 0.05
_MOST_QUEUED = 16 << 20


class Pump:
    """Calls `receive` until it returns None. With a full queue it waits, so memory stays bounded."""

    def __init__(self, receive: Callable[[], bytes | None]) -> None:
        self._receive = receive
        self._queued = bytearray()
        self._changed = threading.Condition()
        self._ended = False
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._run, name="rtid reader", daemon=True)
        self._thread.start()

    def take(self) -> bytes | None:
        """What has come, nothing after a short wait, or None once all is taken."""
        with self._changed:
            self._changed.wait_for(lambda: self._queued or self._ended, WAIT)
            if self._ended and not self._queued:
                if self._error:
                    raise self._error
                return None
            data = bytes(self._queued[:CHUNK])
            del self._queued[:CHUNK]
            self._changed.notify_all()
            return data

    def stop(self, timeout: float) -> None:
        self._end()
        self._thread.join(timeout)

    def _end(self) -> None:
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def _run(self) -> None:
        try:
            while not self._ended and (data := self._receive()) is not None:
                with self._changed:
                    self._queued += data
                    self._changed.notify_all()
                    self._changed.wait_for(lambda: len(self._queued) < _MOST_QUEUED or self._ended)
        except Exception as error:  # raised again in the consumer, after the bytes that came before it
            self._error = error
        finally:
            self._end()
