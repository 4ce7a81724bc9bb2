"""Stored vectors, and the names under which they are listed."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from rtid.streams.quoting import printable
from rtid_host.sources.groups import BLOCK_VALUES

REAL_KINDS = "fiub"
SECONDS = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9, "min": 60.0}
_MOST_LISTED = 8


@dataclass(frozen=True, eq=False)
class Columns:
    """Channels that are stored together."""

    names: tuple[str, ...]
    rows: int
    take: Callable[[slice], NDArray[Any]]  # a vector, or one column per name
    key: str = ""  # its own name, without its place. "time" where the file says that it is a time.
    place: tuple[str, ...] = ()  # the structs or groups that it lies in
    unit: str = ""
    rate: float | None = None
    start: float | None = None
    trailing: bool = False  # it is no plain variable, so it is numbered after those and ranks no group


def row_ranges(rows: int, width: int) -> Iterator[slice]:
    block = max(1, BLOCK_VALUES // width)
    return (slice(first, min(first + block, rows)) for first in range(0, rows, block))


def tidy(text: str) -> str:
    """A name that can be shown, and given in a flag's list."""
    return printable(" ".join(text.split())).replace(",", "_")


def distinct(choices: Iterable[Sequence[str]], taken: Collection[str] = ()) -> list[str]:
    """For each signal, the first of its names that no other could have, or else its last with a number."""
    options = [[tidy(name) for name in names if name.strip()] for names in choices]
    uses = Counter(name for names in options for name in set(names))
    used, chosen = set(taken), []
    numbers: Counter[str] = Counter()
    for names in options:
        name = next((name for name in names if uses[name] == 1 and name not in used), "")
        while not name or name in used or (uses[name] and name not in names):
            numbers[names[-1]] += 1
            name = f"{names[-1]}_{numbers[names[-1]]}"
        used.add(name)
        chosen.append(name)
    return chosen


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(printable(name[:80]) for name in names[:_MOST_LISTED]) + more
