"""Says when a link that has no connection to lose falls silent, and when it speaks again."""

import time

from rtid.streams.source import Block, StreamEvent

SILENT_AFTER = 3.0  # seconds
USUAL_PAUSES = 5  # a slow or bursty source is silent only after so many of its mean pause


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


class LastRows:
    """For any live source: a cable may come off behind an adapter that stays connected."""

    def __init__(self) -> None:
        self._first = self._last = time.monotonic()
        self._blocks = 0
        self._reported = False

    def see(self, block: Block) -> None:
        if len(block.samples):
            self._last, self._blocks, self._reported = time.monotonic(), self._blocks + 1, False
        self._reported |= any(event.kind == "disconnected" for event in block.events)

    def unreported_silence(self) -> float:
        """Its seconds, once; or else zero."""
        seconds, pause = time.monotonic() - self._last, (self._last - self._first) / max(self._blocks, 1)
        if self._reported or seconds <= max(SILENT_AFTER, USUAL_PAUSES * pause):
            return 0.0
        self._reported = True
        return seconds
