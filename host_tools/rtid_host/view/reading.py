"""A progress bar for a long file, on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from rtid_host.view.text import say

QUIET = 0.5  # seconds; a short file shows nothing
LINE_PERIOD = 2.0


class _Bar:
    def __init__(self) -> None:
        console = Console(stderr=True)
        columns = (
            BarColumn(),
            TaskProgressColumn(),
            TextColumn("{task.completed:,} rows"),
            TimeRemainingColumn(),
        )
        self._drawn = console.is_terminal and not console.is_dumb_terminal
        self._bar = Progress(*columns, console=console, transient=True, redirect_stdout=False)
        self._task = self._bar.add_task("", total=None)
        self._due = time.monotonic() + (QUIET if self._drawn else LINE_PERIOD)

    def advance(self, rows: int, expected: int | None) -> None:
        if time.monotonic() < self._due:
            return
        total = max(expected, rows + 1) if expected else None  # a text file's length is an estimate
        if self._drawn:
            self._bar.update(self._task, completed=rows, total=total)
            self._bar.start()
        else:
            self._due = time.monotonic() + LINE_PERIOD
            say(f"{rows:,} rows" + (f" ({rows / total:.0%})" if total else ""))

    def close(self) -> None:
        if self._drawn:
            self._bar.stop()


@contextmanager
def reading_bar() -> Iterator[Callable[[int, int | None], None]]:
    """Yields a function that takes the rows so far and the rows expected."""
    with closing(_Bar()) as bar:
        yield bar.advance
