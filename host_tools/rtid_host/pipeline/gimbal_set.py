"""Writes a set of gimbal runs as CSV, one row a run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from rtid.atomic import write_atomically
from rtid.errors import InputError
from rtid_host.pipeline import rig
from rtid_host.pipeline.outputs import require_writable
from rtid_host.pipeline.stopping import Stop
from rtid_host.plants.gimbal_sets import USUAL_DURATION, gimbal_runs
from rtid_host.plants.text import lines
from rtid_host.view.text import say


def simulate_set(
    plant: str,
    flags: Mapping[str, Any],
    fixed: Mapping[str, float],
    out: Path | None,
    duration: float | None,
    seed: int,
    others: Mapping[str, object],
    stop: Stop,
) -> None:
    """`flags` are those of a set, and `others` those that only a single run has."""
    if plant != "gimbal":
        raise InputError("Only the gimbal runs over a set of parameters.\nTry: rtid simulate gimbal")
    for flag, value in others.items():
        if value:
            raise InputError(f"A set of runs is exact and goes to a file.\nTry: leaving {flag} out")
    if out is None or out.suffix.lower() == ".mat":
        raise InputError("A set of runs goes to a CSV file.\nTry: --out runs.csv")
    require_writable("--out", out)
    instants = flags["instants"].split(",") if flags["instants"] else ()
    columns = gimbal_runs(
        grid=_lists("--grid", flags["grid"], ",", "A,B,C"),
        ranges=_lists("--range", flags["ranges"], ":", "LOW:HIGH"),
        fixed=fixed,
        runs=flags["runs"],
        instants=[rig._number("--instants", each) for each in instants],
        duration=USUAL_DURATION if duration is None else duration,
        seed=seed,
        stopped=stop.is_set,
    )
    rows = np.column_stack(list(columns.values()))
    write_atomically(out, (",".join(columns) + "\n").encode() + lines(rows))
    say(f"Wrote {len(rows):,} runs of {', '.join(columns)} to {out}.")


def _lists(flag: str, pairs: list[str] | None, separator: str, form: str) -> dict[str, list[float]]:
    return {
        name: [rig._number(f"{flag} {name}", each) for each in text.split(separator)]
        for name, text in rig._pairs(flag, pairs, form).items()
    }
