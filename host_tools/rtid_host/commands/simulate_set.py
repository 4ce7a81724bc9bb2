"""Writes a set of gimbal runs as CSV, one row a run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from rtid.atomic import Draft
from rtid.errors import InputError
from rtid_host.config.numbers import named_lists, number_list
from rtid_host.plants.gimbal_sets import PLANT, USUAL_DURATION, gimbal_runs
from rtid_host.plants.text import lines
from rtid_host.run.outputs import Output, OutputRule, keep, left_as_it_was
from rtid_host.run.stopping import Interrupted, Stop
from rtid_host.run.table_kinds import simulation
from rtid_host.view.text import say


def simulate_set(
    plant: str,
    flags: Mapping[str, Any],
    fixed: Mapping[str, float],
    out: Path | None,
    duration: float | None,
    seed: int,
    others: Mapping[str, object],
    rule: OutputRule,
    stop: Stop,
) -> None:
    """`flags` are those of a set, and `others` those that only a single run has."""
    if plant != PLANT:
        raise InputError("Only the gimbal runs over a set of parameters.\nTry: rtid simulate gimbal")
    for flag, value in others.items():
        if value:
            raise InputError(f"A set of runs is exact and goes to a file.\nTry: leaving {flag} out")
    if out is None or out.suffix.lower() == ".mat":
        raise InputError("A set of runs goes to a CSV file.\nTry: --out runs.csv")
    rule.check([], Output("--out", out, simulation()))
    columns = gimbal_runs(
        grid=named_lists("--grid", flags["grid"], ",", "A,B,C"),
        ranges=named_lists("--range", flags["ranges"], ":", "LOW:HIGH"),
        fixed=fixed,
        runs=flags["runs"],
        instants=number_list("--instants", flags["instants"]) if flags["instants"] else (),
        duration=USUAL_DURATION if duration is None else duration,
        seed=seed,
        stopped=stop.is_set,
    )
    rows = np.column_stack(list(columns.values()))
    with Draft(out) as draft:
        draft.write((",".join(columns) + "\n").encode() + lines(rows))
        if not keep(draft, cut_short=stop.is_set()):
            raise Interrupted(left_as_it_was(out))
    say(
        f"Wrote {len(rows):,} runs of {', '.join(columns)} to {out}."
        + " Stopped before the end." * stop.is_set()
    )
