"""Shows a run as it goes, on standard error: a table in a terminal, and plain lines elsewhere."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from rich.console import Console
from rich.live import Live

from rtid_host.view.tables import overview, summary
from rtid_host.view.text import say

TABLE_PERIOD = 0.2
LINE_PERIOD = 2.0


class _View:
    """Draws in its own thread from snapshots, so that a slow or paused terminal never delays a sample."""

    def __init__(self, truth: Mapping[str, float] | None) -> None:
        self.closed = threading.Event()
        self._truth = truth
        self._wanted = False
        self._latest: tuple[str, Any] | None = None

    def offer(self, source: str, result: Callable[[], Any]) -> None:
        if self._wanted:
            self._wanted = False
            self._latest = source, result()

    def draw(self) -> None:
        console = Console(stderr=True)
        with suppress(OSError):  # the run outlives its terminal
            if console.is_terminal and not console.is_dumb_terminal:
                with Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False) as live:
                    for _, result in self._snapshots(TABLE_PERIOD):
                        live.update(overview(result, self._truth), refresh=True)
            else:
                for source, result in self._snapshots(LINE_PERIOD):
                    say(f"{source}: {summary(result)}")

    def _snapshots(self, period: float) -> Iterator[tuple[str, Any]]:
        while not self.closed.wait(period / 2):
            self._wanted = True
            if not self.closed.wait(period / 2) and self._latest:
                yield self._latest


@contextmanager
def live_view(truth: Mapping[str, float] | None = None) -> Iterator[Callable[[str, Callable[[], Any]], None]]:
    """Yields the function that a run calls after each block."""
    view = _View(truth)
    thread = threading.Thread(target=view.draw, daemon=True)
    thread.start()
    try:
        yield view.offer
    finally:
        view.closed.set()
        thread.join()
