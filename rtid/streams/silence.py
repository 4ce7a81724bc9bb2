"""Says when a link that has no connection to lose falls silent, and when it speaks again."""

import time

from rtid.streams.source import StreamEvent

SILENT_AFTER = 3.0  # seconds


class SilenceWatch:
    def __init__(self, source: str) -> None:
        self._source = source
        self._heard_at = time.monotonic()
        self._silent = False

    def events(self, heard: bool) -> tuple[StreamEvent, ...]:
        """Call it after each read. The events belong before that read's rows."""
        now = time.monotonic()
        seconds, was_silent = now - self._heard_at, self._silent
        self._silent = not heard and seconds > SILENT_AFTER
        if heard:
            self._heard_at = now
        if self._silent and not was_silent:
            message = f"{self._source} has been silent for {SILENT_AFTER:g} s. rtid goes on listening."
            return (StreamEvent("disconnected", message),)
        if was_silent and heard:
            return (StreamEvent("reconnected", f"{self._source} is back after {seconds:.1f} s."),)
        return ()
