"""Shows a run as it goes, on standard error: a table in a terminal, and plain lines elsewhere."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress

from rich.console import Console
from rich.live import Live

from rtid.results import Result
from rtid_host.view.tables import describe, overview, summary
from rtid_host.view.text import printable, say

TABLE_PERIOD = 0.2
LINE_PERIOD = 2.0
URGENT = ("change", "restart", "gap", "stuck")


class _View:
    """Draws in its own thread from snapshots, so that a slow or paused terminal never delays a sample."""

    def __init__(self, truth: Mapping[str, float] | None) -> None:
        self.closed = threading.Event()
        self._truth = truth
        self._wanted = False
        self._told = 0
        self._latest: tuple[str, Result] | None = None

    def offer(self, source: str, result: Callable[[], Result]) -> None:
        if self._wanted:
            self._wanted = False
            self._latest = source, result()

    def draw(self) -> None:
        console = Console(stderr=True)
        with suppress(OSError):  # the run outlives its terminal
            if console.is_terminal and not console.is_dumb_terminal:
                with Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False) as live:
                    for _, result in self._snapshots(TABLE_PERIOD):
                        for line in self._news(result):
                            live.console.print(printable(line), markup=False, highlight=False, emoji=False)
                        live.update(overview(result, self._truth), refresh=True)
            else:
                for source, result in self._snapshots(LINE_PERIOD):
                    say("\n".join([*self._news(result), f"{source}: {summary(result)}"]))

    def _news(self, result: Result) -> list[str]:
        """The events that should not wait for the end of the run."""
        fresh, self._told = result.events[self._told :], len(result.events)
        return [describe(event) for event in fresh if event.kind in URGENT]

    def _snapshots(self, period: float) -> Iterator[tuple[str, Result]]:
        while not self.closed.wait(period / 2):
            self._wanted = True
            if not self.closed.wait(period / 2) and self._latest:
                yield self._latest


@contextmanager
def live_view(
    truth: Mapping[str, float] | None = None,
) -> Iterator[Callable[[str, Callable[[], Result]], None]]:
    """Yields the function that a run calls after each block."""
    view = _View(truth)
    thread = threading.Thread(target=view.draw, daemon=True)
    thread.start()
    try:
        yield view.offer
    finally:
        view.closed.set()
        thread.join()
