"""Training as the terminal shows it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console

from rtid.results.display import percent
from rtid_host.train.outcome import Training
from rtid_host.train.plan import Tell
from rtid_host.view import tables

RANKS_SHOWN = 15
LONGEST_EQUATION = 600  # characters; --json has them all


@contextmanager
def progress_bar() -> Iterator[Tell]:
    console = Console(stderr=True)
    columns = (
        progress.BarColumn(24),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
    )
    with progress.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("reading", total=1)
        yield lambda share, news: bar.update(task, completed=min(share, 0.999), description=news)


def show(training: Training, as_json: bool) -> None:
    if as_json:
        print(json.dumps(training.to_dict(), indent=2, allow_nan=False), flush=True)
        return
    console, ranking = Console(), training.ranking
    if not console.is_terminal:
        console.width = 200
    if len(ranking) > 1:
        table = tables.new_table("candidate", "weights", "held-out error", "converged")
        for each in ranking[:RANKS_SHOWN]:
            table.add_row(
                each.flags,
                f"{each.weights:,}",
                percent(each.error) + ", unstable" * (not each.stable),
                "yes" if each.converged else "no",
            )
        console.print(table)
        if len(ranking) > RANKS_SHOWN:
            console.print(tables.plain(f"{len(ranking) - RANKS_SHOWN} more candidates; --json lists them."))
    for equation in training.result.equations:
        if len(equation.text) <= LONGEST_EQUATION:
            console.print(tables.plain(equation.text))
    if ranking:
        console.print(tables.plain(f"Trained with {ranking[0].flags}. Its errors:"))
    tables.show(training.result, as_json=False)
