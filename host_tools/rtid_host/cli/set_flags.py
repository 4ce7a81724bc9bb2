"""The flags of `rtid simulate gimbal` that ask for a set of runs."""

from dataclasses import dataclass
from typing import Annotated

from rtid_host.cli import options as o


@dataclass
class SetFlags:
    grid: Annotated[
        list[str] | None, o.flag("--grid", "NAME=A,B,C", "A gimbal run for each of these values. Repeatable.")
    ] = None
    ranges: Annotated[
        list[str] | None, o.flag("--range", "NAME=LOW:HIGH", "Gimbal runs with random values. Repeatable.")
    ] = None
    runs: Annotated[int | None, o.flag("--runs", "N", "How many. [the grid; with --range, 1000]")] = None
    instants: Annotated[
        str | None, o.flag("--instants", "T,T", "The times that each run's row holds. [one at random]")
    ] = None
