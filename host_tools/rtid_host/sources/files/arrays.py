"""Files of named arrays, whose vectors form a group for each place, length and rate."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from rtid.streams.quoting import printable
from rtid_host.sources.files.signal_file import SignalFile
from rtid_host.sources.groups import BLOCK_VALUES, Group, Piece

_MOST_MATRIX_CHANNELS = 64  # a wider matrix is an image or a model, not a log
REAL_KINDS = "fiub"


@dataclass(frozen=True)
class Columns:
    """Channels that are stored together."""

    names: tuple[str, ...]
    rows: int
    take: Callable[[slice], NDArray[Any]]  # a vector, or one column per name
    units: Mapping[str, str] = field(default_factory=dict)
    rate: float | None = None


def columns_of(name: str, array: Any, taken: Collection[str], *, transposed: bool = False) -> list[Columns]:
    """Matrix `q` gives q1, q2, ... along its short side. Only the rows asked for are read from `array`."""
    shape: list[int] = list(array.shape or ())
    if array.dtype.names and len(shape) == 1:
        fields = [key for key in array.dtype.names if array.dtype[key].kind in REAL_KINDS]
        prefix = f"{name}." if len(taken) > 1 else ""
        return [Columns((prefix + key,), shape[0], _field(array, key)) for key in fields]
    if array.dtype.kind not in REAL_KINDS or not 1 <= len(shape) <= 2 or max(shape) < 2:
        return []
    if len(shape) == 1:
        return [Columns((name,), shape[0], array.__getitem__)]
    if not 0 < min(shape) <= _MOST_MATRIX_CHANNELS:
        return []
    names = [f"{name}({n})" if f"{name}{n}" in taken else f"{name}{n}" for n in range(1, min(shape) + 1)]
    tall = shape[0] > shape[1] or (shape[0] == shape[1] and not transposed)
    take = array.__getitem__ if tall else lambda rows: array[:, rows].T
    return [Columns(tuple(names) if len(names) > 1 else (name,), max(shape), take)]


def _field(array: Any, key: str) -> Callable[[slice], NDArray[Any]]:
    return lambda rows: array[rows][key]


class ArrayFile(SignalFile):
    _extra = "files"

    @abstractmethod
    def _find(self, file: BinaryIO) -> list[Columns]: ...

    def _list(self, file: BinaryIO) -> list[Group]:
        alike: defaultdict[tuple[int, float], list[Columns]] = defaultdict(list)
        for each in self._find(file):
            alike[each.rows, each.rate or 0].append(each)
        self._stored: dict[Group, list[Columns]] = {}
        for (rows, rate), columns in sorted(
            alike.items(),
            key=lambda item: (item[0][0] * sum(len(each.names) for each in item[1]), item[0]),
            reverse=True,
        ):
            names = tuple(printable(name) for each in columns for name in each.names)
            units = {printable(name): unit for each in columns for name, unit in each.units.items()}
            if rows:
                self._stored[Group(names, units, rows, rate=rate or None)] = columns
        return list(self._stored)

    def _pieces(self, groups: Sequence[Group]) -> Iterator[Piece]:
        for group in groups:
            total, block = group.rows or 0, max(1, BLOCK_VALUES // len(group.names))
            for first in range(0, total, block):
                rows = slice(first, min(first + block, total))
                yield (
                    group,
                    np.column_stack(
                        [np.asarray(each.take(rows), np.float64) for each in self._stored[group]]
                    ),
                )
