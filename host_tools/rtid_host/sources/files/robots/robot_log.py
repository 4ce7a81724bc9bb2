"""What the readers of robot logs share: names, notes, limits and the batching of rows."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rtid import limits
from rtid.errors import InputError
from rtid.streams.quoting import printable
from rtid.streams.source import StreamEvent
from rtid_host.sources.files.signal_file import SignalFile
from rtid_host.sources.groups import BLOCK_VALUES, Group

LONG_ARRAYS = f"arrays of more than {limits.LOG_ARRAY} values"
_MOST_NAMED = 6


def some(names: Iterable[str]) -> str:
    """The first few, safe to show."""
    unique = list(dict.fromkeys(names))
    more = f" and {len(unique) - _MOST_NAMED:,} more" if len(unique) > _MOST_NAMED else ""
    return ", ".join(printable(name[:100]) for name in unique[:_MOST_NAMED]) + more


def cut_off(name: str) -> str:
    return (
        f"{name} is cut off or damaged, and only its whole part was read.\n"
        "Try: stop the logger before the power goes, or copy the file again"
    )


class RobotLog(SignalFile):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._left_out: defaultdict[str, dict[str, None]] = defaultdict(dict)  # names, by reason
        self._doubts: list[str] = []  # about the whole file
        self._doubts_of: defaultdict[Group, list[str]] = defaultdict(list)
        self._taken = {"t"}

    def _leave_out(self, reason: str, name: str) -> None:
        self._left_out[reason][name] = None

    def _require_signals(self, count: int) -> None:
        if count > limits.LOG_SIGNALS:
            raise InputError(
                f"{self.name} has more than {limits.LOG_SIGNALS:,} signals.\nTry: log fewer of them"
            )

    def _require_file_size(self, size: int) -> None:
        if size > limits.LOG_FILE_BYTES:
            raise InputError(
                f"{self.name} is larger than {limits.LOG_FILE_BYTES >> 20} MiB.\n"
                "Try: log a shorter run, or export the signals that you need as CSV"
            )

    def _selectable(self, names: Iterable[str]) -> tuple[str, ...]:
        """Names that no other signal has, and that a flag can take."""
        found = []
        for raw in names:
            name = stem = printable(raw).replace(",", ";").strip() or "unnamed"
            count = 1
            while name in self._taken:
                count += 1
                name = f"{stem}#{count}"
            self._taken.add(name)
            found.append(name)
        self._require_signals(len(self._taken) - 1)
        return tuple(found)

    def _listed(self, groups: list[Group]) -> list[Group]:
        """Ends a listing with its notes."""
        self.notes += [f"Left out {reason}: {some(names)}." for reason, names in self._left_out.items()]
        if not groups:
            causes = [doubt.partition("\n")[0] for doubt in self._doubts] + self.notes
            raise InputError(
                " ".join([f"{self.name} holds no signal that rtid can read.", *causes])
                + f"\nTry: {self._fix}"
            )
        return groups

    def _warnings(self, groups: Sequence[Group]) -> Iterator[StreamEvent]:
        doubts = [*self._doubts, *(doubt for group in groups for doubt in self._doubts_of.get(group, ()))]
        return (StreamEvent("warning", doubt) for doubt in dict.fromkeys(doubts))


class RowBatch:
    """The rows of several groups, gathered until they are worth a piece each."""

    def __init__(self) -> None:
        self._values: dict[Group, array[float]] = {}
        self._count = 0

    def add(self, group: Group, row: Sequence[float]) -> bool:
        """`row` starts with its time. Returns whether the batch is full."""
        if (values := self._values.get(group)) is None:
            values = self._values[group] = array("d")
        values.extend(row)
        self._count += len(row)
        return self._count >= BLOCK_VALUES

    def take(self) -> list[tuple[Group, NDArray[np.float64]]]:
        taken, self._values, self._count = self._values, {}, 0
        return [
            (group, np.frombuffer(rows).reshape(-1, 1 + len(group.names))) for group, rows in taken.items()
        ]
