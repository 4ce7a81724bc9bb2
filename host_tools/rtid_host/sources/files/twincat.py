"""TwinCAT Scope's CSV export: rows of settings, then a time column before each channel or set of channels."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from operator import itemgetter
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from rtid.errors import InputError
from rtid.streams.quoting import printable, quote
from rtid.streams.source import StreamEvent
from rtid.streams.text.dates import DateColumn, is_stamp
from rtid.streams.text.tags import Row, is_value, split_cells
from rtid_host.sources.files.cells import Numbers
from rtid_host.sources.files.delimited import text_lines
from rtid_host.sources.files.signal_file import SignalFile
from rtid_host.sources.files.tables import left_out, signal_name
from rtid_host.sources.files.tagged import checked, text_rows
from rtid_host.sources.groups import Group, Piece

_START = re.compile(
    rb"""(?:Name|SymbolName)([\t;,])(?: [^\n]*\n (?:File|Start[tT]ime(?:\ of\ export)?)\1
                                       (?:[^\n]*\n){1,12}?(?:Name|SymbolName)\1
                                     | [^\n]+\1(?:Name|SymbolName)\1[^\n]*\n
                                     | (?:[^\n]*\n){1,40}?(?:SampleTime\[ms\]|Data-Type)\1 )""",
    re.VERBOSE,
)
_MOST_HEADING = 5000  # lines; a comment may take many
_SAMPLE = 200
_FILETIME = 10**17  # 100 ns since 1601: any date after 1917 is more


def is_twincat(start: bytes) -> bool:
    return bool(_START.match(start))


@dataclass(frozen=True)
class _Channel:
    clock: int  # columns
    column: int


class TwinCatFile(SignalFile):
    form = "TwinCAT Scope export"
    _fix = "export it again as CSV, with the channels' names and a time for each channel"

    def _read_heading(self) -> tuple[dict[str, Row], list[Row]]:
        """The channels' settings by their key, and the first rows."""
        lines = list(islice(chain.from_iterable(part for part, _ in text_lines(self._path)), _MOST_HEADING))
        self._separator = re.findall(r"[\t;,]", lines[0])[0]
        settings: dict[str, Row] = {}
        for line, row in enumerate(split_cells(lines, self._separator)):
            if settings and len(row) > 1 and is_value(row[0]) and any(map(is_value, row[1:])):
                self._heading = line
                return settings, list(split_cells(lines[line : line + _SAMPLE], self._separator))
            if row[0] == "File" or row[0].lower().startswith(("starttime", "endtime")):
                settings = {key: cells for key, cells in settings.items() if len(settings) > 1}
            elif len(row) > 1:
                settings[row[0]] = row
        raise InputError(f"{self.name} has no rows of numbers under channels' names.\nTry: {self._fix}")

    def _list(self, file: BinaryIO) -> list[Group]:
        settings, sample = self._read_heading()
        title = settings.get("Name") or settings.get("SymbolName") or [""]
        width = max(at + 1 for row in sample for at, cell in enumerate(row) if cell)
        if width > len(title) or not title[0]:
            raise InputError(
                f"{self.name} names {len(title)} columns, but the rows have {width}.\n"
                "Try: export it with tabs between the columns, and with the channels' names"
            )
        clocks = [at for at, cell in enumerate(title) if cell == title[0]]
        channels = [
            _Channel(clock, at)
            for clock, end in pairwise([*clocks, len(title)])
            for at in range(clock + 1, end)
            if title[at] or at < width
        ]
        self._width = channels[-1].column + 1
        self._origin = min(row[at] for row in sample[:1] for at in clocks if at < len(row) and row[at])

        def setting(key: str, channel: _Channel) -> str:
            row = settings.get(key, ())
            return row[channel.column] if channel.column < len(row) else ""

        uses = Counter(title[channel.column] for channel in channels)
        names: dict[_Channel, str] = {}
        for channel in channels:
            name = title[channel.column]
            name = signal_name(name if uses[name] == 1 else setting("SymbolName", channel) or name)
            names[channel] = (
                name if name not in ("", "t", *names.values()) else f"{name}_{channel.column + 1}"
            )
        texts = [channel for channel in channels if "STRING" in setting("Data-Type", channel).upper()]
        self.notes += left_out("as text", map(names.__getitem__, texts))
        units = {}
        for channel in channels:
            unit = setting("Unit", channel).replace("(None)", "").strip()
            scaling = [
                f"{key} {setting(key, channel)}"
                for key in ("ScaleFactor", "Offset", "Unit ScaleFactor", "Unit Offset")
                if Numbers(self.name).read([setting(key, channel) or "nan"])[0] != ("Scale" in key)
                and setting(key, channel)
            ]
            if scaling:  # the file does not say whether the export applied it
                self.notes.append(
                    f"{names[channel]} has {printable(', '.join(scaling))} in the scope. Its values are read "
                    "as they stand, and without a unit."
                )
            elif unit:
                units[names[channel]] = printable(unit)
        self._channels: dict[Group, list[_Channel]] = {}
        for alike, rows in self._by_clock([channel for channel in channels if channel not in texts]):
            own = tuple(names[channel] for channel in alike)
            group = Group(own, {name: units[name] for name in own if name in units}, rows, stamped=True)
            self._channels[group] = alike
        return sorted(self._channels, key=lambda group: -(group.rows or 0) * len(group.names))

    def _by_clock(self, channels: list[_Channel]) -> list[tuple[list[_Channel], int]]:
        """The channels whose times are the same in every row, and how many times they have."""
        marks = dict.fromkeys((channel.clock for channel in channels), 0)
        counts: Counter[int] = Counter()
        for batch in self._rows():
            if not isinstance(batch, StreamEvent):
                for clock in marks:
                    times = tuple(map(itemgetter(clock), batch))
                    marks[clock] = hash((marks[clock], times))
                    counts[clock] += len(set(times) - {""})
        alike = defaultdict(list)
        for channel in channels:
            alike[marks[channel.clock]].append(channel)
        return [(own, counts[own[0].clock]) for own in alike.values()]

    def _rows(self) -> Iterator[Sequence[Row] | StreamEvent]:
        """Slow channels end early, so a row may be short."""
        for batch in text_rows(self._path, self._separator, self._heading):
            if isinstance(batch, StreamEvent):
                if not batch.message.endswith(quote("EOF")):
                    yield batch
                continue
            rows, wide = [], []
            for row in batch:
                if row[0] in ("Name", "SymbolName"):
                    raise InputError(
                        f"{self.name} holds a second export.\nTry: keep each in a file of its own"
                    )
                if len(row) == self._width:
                    rows.append(row)
                elif any(row[self._width :]):
                    wide.append(row)
                elif row[0] != "EOF":
                    rows.append([*row, *[""] * (self._width - len(row))])
            if wide:
                text = quote(self._separator.join(wide[0]))
                yield StreamEvent(
                    "rejected", f"lines have too many fields, the first {text}", count=len(wide)
                )
            yield rows

    def _seconds(self, cells: list[str], numbers: Numbers, dates: DateColumn) -> NDArray[np.float64]:
        if is_stamp(self._origin):
            return np.array(list(map(dates.seconds, cells)), np.float64)
        if self._origin.isdigit() and int(self._origin) > _FILETIME:
            origin = int(self._origin)
            return np.array([(int(cell) - origin) / 1e7 if cell.isdigit() else np.nan for cell in cells])
        return numbers.read(cells) / 1e3

    def _pieces(self, groups: Sequence[Group]) -> Iterator[Piece]:
        numbers, dates = Numbers(self.name), {group: DateColumn(self.name) for group in groups}
        for column in dates.values():
            column.seconds(self._origin)
        last = dict.fromkeys(groups, "")
        for batch in self._rows():
            if isinstance(batch, StreamEvent):
                yield batch
                continue
            for group in groups:
                channels = self._channels[group]
                clock, rows = channels[0].clock, []
                for row in batch:  # a slow channel's sample may be repeated beside a fast one's
                    if row[clock] not in ("", last[group]):
                        rows.append(row)
                        last[group] = row[clock]
                if rows:
                    times = self._seconds([row[clock] for row in rows], numbers, dates[group])
                    values = [numbers.read([row[channel.column] for row in rows]) for channel in channels]
                    yield from checked(group, np.column_stack([times, *values]), rows, self._separator)
