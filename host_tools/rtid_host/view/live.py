"""Shows a run as it goes, on standard error: a table in a terminal, and plain lines elsewhere."""

import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from rtid.results import Event, bands
from rtid.results.display import band_line, mode_lines, verdict_line
from rtid_host.run.progress import Progress, Watcher
from rtid_host.view.answers import Observer, Status
from rtid_host.view.look_cost import LookCost
from rtid_host.view.tables import COLOURS, describe, overview, summary, verdict_text
from rtid_host.view.text import printable, say

TABLE_PERIOD = 0.2
LINE_PERIOD = 2.0
LIVE_PAIRS = 8  # of a response
SWITCH_INTERVAL = 1e-4  # seconds that a sample may wait for a view's thread; Python's own is 5 ms
URGENT = (
    "change",
    "mismatch",
    "restart",
    "gap",
    "stuck",
    "disconnected",
    "reconnected",
    "unrecorded",
    "save",
    "unsaved",
)


class _View:
    """Draws in its own thread from copies, so that no result or slow terminal delays a sample."""

    def __init__(self, truth: Mapping[str, float] | None) -> None:
        self.closed = threading.Event()
        self._truth = truth
        self._observer = Observer()
        self._wanted = False
        self._told: tuple[Event, ...] = ()
        self._latest: Callable[[], Progress] | None = None

    def offer(self, progress: Progress) -> None:
        if self._wanted:
            self._wanted = False
            self._latest = progress.later()

    def draw(self) -> None:
        console = Console(stderr=True)
        with suppress(OSError):  # the run outlives its terminal
            if console.is_terminal and not console.is_dumb_terminal:
                with Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False) as live:
                    for status in self._snapshots(TABLE_PERIOD):
                        for line in self._news(status):
                            live.console.print(printable(line), markup=False, highlight=False, emoji=False)
                        live.update(_screen(status, self._truth), refresh=True)
            else:
                for status in self._snapshots(LINE_PERIOD):
                    say("\n".join([*self._news(status), *_lines(status)]))

    def _news(self, status: Status) -> list[str]:
        """The events that should not wait for the end of the run."""
        told, self._told = set(self._told), status.result.events
        return [describe(event) for event in self._told if event.kind in URGENT and event not in told]

    def _snapshots(self, period: float) -> Iterator[Status]:
        taken = status = None
        cost = LookCost()
        while not self.closed.wait(period - TABLE_PERIOD / 2):
            self._wanted = cost.is_rested
            if self.closed.wait(TABLE_PERIOD / 2):
                return
            if (latest := self._latest) and latest is not taken:
                with cost.measured():
                    taken, status = latest, self._observer.status(latest())
            if status:
                yield status


def _screen(status: Status, truth: Mapping[str, float] | None) -> RenderableType:
    """The verdict and the answers come first, since a short terminal cuts off the rest."""
    answers = Table.grid(padding=(0, 1))
    answers.add_column(no_wrap=True)
    for answer in status.answers:
        headline = (f"{answer.headline}. ", f"bold {COLOURS[answer.level]}")
        answers.add_row(answer.question, Text.assemble(headline, printable(answer.reason)))
    parts: list[RenderableType] = [
        verdict_text(status.result.verdict),
        answers,
        Text(),
        overview(status.result, truth, LIVE_PAIRS, status.target),
    ]
    if status.share is not None:
        bar = Table.grid(padding=(0, 1))
        bar.add_row(ProgressBar(1.0, status.share, 30), f"{status.share:.0%}", Text(printable(status.source)))
        parts.insert(0, bar)
    return Group(*parts)


def _lines(status: Status) -> list[str]:
    share = "" if status.share is None else f" ({status.share:.0%})"
    return [
        f"{status.source}{share}: {summary(status.result)}",
        f"  {verdict_line(status.result.verdict)}",
        *(f"  {answer.question} {answer.headline}. {answer.reason}" for answer in status.answers),
        *(f"  {band_line(each)}" for each in bands.own(status.result.responses)),
        *(f"  {line}" for line in (mode_lines(status.result) if status.result.responses else ())),
    ]


@contextmanager
def live_view(truth: Mapping[str, float] | None = None) -> Iterator[Watcher]:
    view = _View(truth)
    thread = threading.Thread(target=view.draw, daemon=True)
    usual = sys.getswitchinterval()
    sys.setswitchinterval(min(usual, SWITCH_INTERVAL))
    thread.start()
    try:
        yield view.offer
    finally:
        view.closed.set()
        thread.join()
        sys.setswitchinterval(usual)
