"""Files of named arrays, whose vectors form a group wherever they share their times."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import BinaryIO

import numpy as np

from rtid.errors import InputError
from rtid.streams.quoting import printable
from rtid.streams.source import StreamEvent
from rtid_host.sources.files.columns import row_ranges
from rtid_host.sources.files.signal_file import SignalFile
from rtid_host.sources.files.timelines import Timeline
from rtid_host.sources.groups import Group, Piece, new_run

Runs = list[Timeline]  # of the same channels; mostly one
_LEAST_LOG_ROWS = 65


def _size(runs: Runs) -> tuple[int, int, int, float]:
    line = runs[0]
    plain = sum(len(each.names) for each in line.columns if not each.trailing)
    return plain * line.rows, len(line.names) * sum(run.rows for run in runs), line.rows, line.rate or 0


def _could_be_log(runs: Runs) -> bool:
    """It has an input and an output, and more rows than a list of settings."""
    return len(runs[0].names) - bool(runs[0].clock) >= 2 and runs[0].rows >= _LEAST_LOG_ROWS


def _ranked(found: list[Runs]) -> list[Runs]:
    found = sorted(found, key=_size, reverse=True)
    if found and not _could_be_log(found[0]):
        found.sort(key=lambda runs: not (runs[0].clock and _could_be_log(runs)))
    return found


class ArrayFile(SignalFile):
    _extra = "files"
    _doubts: tuple[str, ...] = ()

    @abstractmethod
    def _find(self, file: BinaryIO) -> list[Runs]: ...

    def _list(self, file: BinaryIO) -> list[Group]:
        self._stored: dict[Group, Runs] = {}
        used: set[str] = set()
        for runs in _ranked(self._find(file)):
            line, names = runs[0], []
            for stored in line.names:
                name = printable(stored).replace(",", "_")
                while name in used:
                    name += "_"
                used.add(name)
                names.append(name)
            owners = [each for each in line.columns for _ in each.names]
            group = Group(
                tuple(names),
                {name: printable(each.unit) for name, each in zip(names, owners, strict=True) if each.unit},
                sum(run.rows for run in runs),
                clock=names[owners.index(line.clock)] if line.clock else None,
                rate=line.rate,
                start=line.start,
            )
            self._stored[group] = runs
        if not self._stored and self.notes:
            raise InputError(
                f"{self.name} holds no vector of real numbers. {' '.join(self.notes)}\nTry: {self._fix}"
            )
        return list(self._stored)

    def _pieces(self, groups: Sequence[Group]) -> Iterator[Piece]:
        yield from (StreamEvent("warning", doubt) for doubt in self._doubts)
        for run in range(max((len(self._stored[group]) for group in groups), default=0)):
            if run:
                yield new_run(str(run + 1))
            for group in groups:
                for line in self._stored[group][run : run + 1]:
                    for rows in row_ranges(line.rows, len(group.names)):
                        yield (
                            group,
                            np.column_stack(
                                [np.asarray(each.take(rows), np.float64) for each in line.columns]
                            ),
                        )
