"""PX4's logs. Each instance of a topic is a group."""

import io
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from rtid import limits
from rtid_host.sources.files.robots.robot_log import LONG_ARRAYS, RobotLog, cut_off, some
from rtid_host.sources.groups import BLOCK_VALUES, Group, Piece

_CLOCKS = ("timestamp", "timestamp_sample")
_OLDEST_SAMPLE = 1e6  # microseconds before it is published
_MESSAGE_HEADER = 3
_LARGEST_MESSAGE = 1 << 16
_MOST_ENDS = 100  # reads that reach the end of the file


class _WatchedFile:
    """Sees what the library does not report: a cut message, an early stop, and going round in circles."""

    def __init__(self, file: BinaryIO) -> None:
        file.seek(0)
        self._file, self.seek, self.tell = file, file.seek, file.tell
        self._ends = 0
        self.cut = False

    def read(self, count: int) -> bytes:
        data = self._file.read(count)
        if len(data) < count:
            self.cut |= bool(data) or count != _MESSAGE_HEADER
            self._ends += 1
        return data if self._ends <= _MOST_ENDS else b""

    def close(self) -> None:
        self.cut |= bool(self._file.read(1))


class _Subscriptions:
    """Stands in for a list of topics to read. It takes each, and ends a log that has too many fields."""

    def __init__(self, formats: Mapping[str, Any]) -> None:
        self._formats = formats
        self._counts: dict[str, int] = {}
        self._total = 0
        for name in formats:
            self._fields(name)

    def _fields(self, name: str) -> int:
        if name in self._formats and name not in self._counts:
            count = 1 + sum(max(size, 1) * self._fields(kind) for kind, size, _ in self._formats[name].fields)
            if count > _LARGEST_MESSAGE:
                raise ValueError("a format is larger than a message can be")
            self._counts[name] = count
        return self._counts.get(name, 1)

    def __contains__(self, name: str) -> bool:
        self._total += self._fields(name)
        if self._total > 10 * limits.LOG_SIGNALS:  # most topics that PX4 announces are never published
            raise RuntimeError("too many fields")  # the library would swallow a ValueError
        return True


class UlogFile(RobotLog):
    form = "ULog"
    _fix = "download the log from the vehicle again"

    def _list(self, file: BinaryIO) -> list[Group]:
        pyulog = self._library("pyulog")
        self._require_file_size(os.fstat(file.fileno()).st_size)
        with redirect_stdout(io.StringIO()):
            formats = pyulog.ULog(_WatchedFile(file), parse_header_only=True).message_formats
            log = pyulog.ULog(watched := _WatchedFile(file), _Subscriptions(formats))
        if log.file_corruption:
            self._doubts.append(
                f"{self.name} is damaged. What could not be read was left out, and values near it may be "
                f"wrong.\nTry: {self._fix}"
            )
        elif watched.cut:
            self._doubts.append(cut_off(self.name))
        if lost := [dropout.duration for dropout in log.dropouts]:
            self.notes.append(
                f"The logger had dropouts: {len(lost):,}, of {sum(lost):,} ms in all and {max(lost):,} ms at "
                f"most. The first is at {log.dropouts[0].timestamp / 1e6:.3f} s."
            )
        self._columns: dict[Group, tuple[Any, Any, list[Any]]] = {}
        by_sample = []
        for topic in log.data_list:
            name = f"{topic.name}.{topic.multi_id}" if topic.multi_id else topic.name
            if "timestamp" not in topic.data:
                self._leave_out("topics without a timestamp", name)
            elif fields := self._numeric(name, topic):
                published, sampled = topic.data["timestamp"], topic.data.get("timestamp_sample")
                if sampled is not None and _valid(published, sampled).mean() >= 0.99 and _advances(sampled):
                    by_sample.append(name)
                else:
                    sampled = published
                names = self._selectable(f"{name}/{each}" for each in fields)
                group = Group(names, rows=len(published), stamped=True)
                self._columns[group] = published, sampled, [topic.data[each] for each in fields]
        if by_sample:
            self.notes.append(f"The time is timestamp_sample for {some(by_sample)}, and else timestamp.")
        return self._listed(sorted(self._columns, key=lambda group: -(group.rows or 0)))

    def _numeric(self, name: str, topic: Any) -> list[str]:
        past_limit = f"[{limits.LOG_ARRAY}]"
        long = tuple({each.partition(past_limit)[0] + "[" for each in topic.data if past_limit in each})
        fields = []
        for field in topic.field_data:
            each = field.field_name
            if each in _CLOCKS or "_padding" in each:
                continue
            if field.type_str == "char" or each.startswith(long):
                reason = "text" if field.type_str == "char" else LONG_ARRAYS
                self._leave_out(reason, f"{name}/{each.rpartition('[')[0] or each}")
            else:
                fields.append(each)
        return fields

    def _pieces(self, groups: Sequence[Group]) -> Iterator[Piece]:
        yield from self._warnings(groups)
        for group in groups:
            published, sampled, columns = self._columns[group]
            step = max(1, BLOCK_VALUES // (1 + len(columns)))
            for start in range(0, len(published), step):
                rows = slice(start, start + step)
                stamps = np.where(_valid(published[rows], sampled[rows]), sampled[rows], published[rows])
                yield group, np.column_stack([stamps / 1e6, *(column[rows] for column in columns)])

    def close(self) -> None:
        self._columns = {}
        super().close()


def _valid(published: NDArray[Any], sampled: NDArray[Any]) -> NDArray[np.bool_]:
    age = published.astype(np.float64) - sampled
    valid: NDArray[np.bool_] = (sampled > 0) & (age >= 0) & (age < _OLDEST_SAMPLE)
    return valid


def _advances(stamps: NDArray[Any]) -> bool:
    """A topic that is published faster than it is sampled repeats its time of sampling."""
    return bool(np.count_nonzero(stamps[1:] > stamps[:-1]) >= 0.9 * (len(stamps) - 1))
