"""A port that may be unplugged and plugged in again."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing

import numpy as np

from rtid.errors import InputError
from rtid.streams.blocks import only_event
from rtid.streams.source import Block, Layout, Source, StreamEvent

RETRY = 0.1


def _numbers(count: int) -> tuple[str, ...]:
    return tuple(str(at + 1) for at in range(count))


def _has_header(layout: Layout) -> bool:
    """A rig that kept its power may not repeat it."""
    return layout.channels != _numbers(len(layout.channels))


class Reconnecting:
    """Each connection is a fresh source from `make`, so boot text and a cut first line are handled alike."""

    def __init__(self, make: Callable[[], Source], seconds: float) -> None:
        self._make, self._seconds = make, seconds
        self._source: Source | None = make()
        self.name = self._source.name
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._search: threading.Thread | None = None
        self._found: Layout | None = None
        self._lost_at = 0.0

    def open(self) -> Layout:
        assert self._source
        self._layout = self._source.open()
        self._headed = self._layout if _has_header(self._layout) else None
        return self._layout

    def read(self) -> Block | None:
        if self._search:
            return self._await_return(self._search)
        if self._source is None:
            return None
        if (block := self._source.read()) is not None:
            return block
        self._source.close()
        self._source, self._found, self._lost_at = None, None, time.monotonic()
        self._search = threading.Thread(target=self._reopen, name="rtid reconnect", daemon=True)
        self._search.start()
        message = f"{self.name} has gone. Waiting {self._seconds:g} s for it to come back."
        return self._event(StreamEvent("disconnected", message))

    def _await_return(self, search: threading.Thread) -> Block:
        search.join(RETRY / 2)
        if search.is_alive():
            return Block(np.empty((0, len(self._layout.channels))))
        self._search = None
        if self._found is None:
            message = f"{self.name} did not come back in {self._seconds:g} s, so the run ends here."
            return self._event(StreamEvent("disconnected", message))
        self._require_same_channels(self._found.channels)
        self._require_same_units(self._found)
        message = f"{self.name} is back after {time.monotonic() - self._lost_at:.1f} s."
        return self._event(StreamEvent("reconnected", message))

    def _require_same_channels(self, found: tuple[str, ...]) -> None:
        known = self._headed.channels if self._headed else self._layout.channels
        if len(found) != len(known) or not (found == known or _numbers(len(known)) in (found, known)):
            raise InputError(
                f"{self.name} came back with the channels {', '.join(found)} in place of "
                f"{', '.join(known)}.\nTry: check that the same rig is on this port"
            )

    def _require_same_units(self, found: Layout) -> None:
        if not _has_header(found):
            return
        known = self._headed = self._headed or found
        changes = [
            f"{name} in {found.units.get(name) or 'no unit'} in place of {known.units.get(name) or 'no unit'}"
            for name in known.channels
            if found.units.get(name, "") != known.units.get(name, "")
        ]
        if changes:
            raise InputError(
                f"{self.name} came back with {', and '.join(changes)}.\n"
                "Try: start a new run after changing the firmware"
            )

    def _reopen(self) -> None:
        while not self._closed.wait(RETRY):
            with ExitStack() as cleanup:
                source = cleanup.enter_context(closing(self._make()))
                try:
                    layout = source.open()
                except (InputError, OSError):
                    if time.monotonic() - self._lost_at >= self._seconds:
                        return
                    continue
                with self._lock:
                    if not self._closed.is_set():
                        self._source, self._found = source, layout
                        cleanup.pop_all()
                return

    def _event(self, event: StreamEvent) -> Block:
        return only_event(len(self._layout.channels), event)

    def close(self) -> None:
        with self._lock:
            self._closed.set()
        if self._source:
            self._source.close()
