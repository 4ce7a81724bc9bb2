"""NI's TDMS files, read piece by piece and scaled as the file says."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from rtid.streams.text.header import name_columns
from rtid_host.sources.files.arrays import ArrayFile, Runs
from rtid_host.sources.files.columns import REAL_KINDS, SECONDS, Columns, listed
from rtid_host.sources.files.library_log import captured
from rtid_host.sources.files.timelines import is_time_name, timelines

_SECOND = np.timedelta64(1, "s")
_FIRST_DATE = np.datetime64("1905-01-01")  # LabVIEW counts a time without a date from 1904
_NEARLY_ALL = 0.95


def _x_unit(channel: Any) -> float | None:
    """In seconds. None for a waveform over something else, such as a spectrum."""
    stated = {
        key: str(channel.properties.get(key, "")).strip().lower() for key in ("wf_xunit_string", "wf_xname")
    }
    return None if stated["wf_xname"].startswith("freq") else SECONDS.get(stated["wf_xunit_string"] or "s")


def _rate(channel: Any) -> float | None:
    step, unit = channel.properties.get("wf_increment"), _x_unit(channel)
    return (
        float(f"{1 / (step * unit):.14g}")
        if unit and isinstance(step, float) and 1e-15 < step < 1e15
        else None
    )


def _first_dates(channels: Sequence[Any]) -> list[Any]:
    """When each channel starts, or None."""
    stated = [
        each[0] if each.dtype.kind == "M" else each.properties.get("wf_start_time") for each in channels
    ]
    dates = [date if isinstance(date, np.datetime64) and not np.isnat(date) else None for date in stated]
    dated = [date if date is not None and date >= _FIRST_DATE else None for date in dates]
    return dated if any(date is not None for date in dated) else dates


def _start(channel: Any, date: Any, origin: Any) -> float | None:
    offset = channel.properties.get("wf_start_offset")
    offset = (
        offset * (_x_unit(channel) or 0) if isinstance(offset, float | int) and math.isfinite(offset) else 0
    )
    if not _rate(channel) or (date is None and origin is not None and not offset):
        return None
    return float(offset + (0 if date is None else (date - origin) / _SECOND))


def _reader(channel: Any, origin: Any) -> Callable[[slice], NDArray[np.float64]]:
    def take(rows: slice) -> NDArray[np.float64]:
        with captured("nptdms"):
            values = channel[rows] if rows.start < len(channel) else np.empty(0, channel.dtype)
        padded = np.full(rows.stop - rows.start, np.nan)
        padded[: len(values)] = (values - origin) / _SECOND if channel.dtype.kind == "M" else values
        return padded

    return take


def _lengths(channels: Sequence[Any], starts: Sequence[float | None], status: Any) -> list[int]:
    """A log that was cut off leaves a group's later channels shorter. They stay, with empty cells."""
    keys = [(each.group_name, _rate(each), start) for each, start in zip(channels, starts, strict=True)]
    longest: Counter[tuple[Any, ...]] = Counter()
    for key, channel in zip(keys, channels, strict=True):
        longest[key] = max(longest[key], len(channel))
    timed = {(key, len(each)) for key, each in zip(keys, channels, strict=True) if is_time_name(each.name)}
    lengths = []
    for key, channel in zip(keys, channels, strict=True):
        last = (status.channel_statuses or {}).get(channel.path)
        meant = len(channel) + (last.expected_length - last.read_length if last else 0)
        # Without a rate, a much shorter channel is a slower one.
        belongs = meant >= longest[key] * (0.5 if _rate(channel) else _NEARLY_ALL)
        own_time = {(key, len(channel)), (key, longest[key])} <= timed
        lengths.append(longest[key] if belongs and not own_time else len(channel))
    return lengths


class TdmsFile(ArrayFile):
    form = "TDMS"
    _fix = "save numeric channels or waveforms, or export the data as CSV"

    def _find(self, file: BinaryIO) -> list[Runs]:
        nptdms = self._library("nptdms")
        with captured("nptdms") as logged:
            tdms = nptdms.TdmsFile.open(file)
            filled = [channel for group in tdms.groups() for channel in group.channels() if len(channel)]
            channels = [channel for channel in filled if channel.dtype.kind in REAL_KINDS + "M"]
            columns = self._columns(channels, tdms.file_status)
        if tdms.file_status.incomplete_final_segment or any("Last segment" in line for line in logged):
            self._doubts += (
                f"{self.name} is cut short, and is read up to the cut. "
                "Try: close the file in the logger before you copy it",
            )
        if any("scale type" in line for line in logged):
            self._doubts += (
                f"{self.name} has a kind of scale that cannot be applied, so some values are raw. "
                "Try: log scaled values",
            )
        if left := [channel.name for channel in filled if channel.dtype.kind == "c"]:
            self.notes.append(
                f"Left out {listed(left)}: complex. Save the real and imaginary parts as channels."
            )
        if spectra := [channel.name for channel in channels if not _x_unit(channel)]:
            self.notes.append(f"The x axis of {listed(spectra)} is not time, so it gives no rate.")
        if short := [
            each.names[0] for each, channel in zip(columns, channels, strict=True) if each.rows > len(channel)
        ]:
            self.notes.append(f"The last rows have no value of {listed(short)}.")
        # A waveform has its own time, which says nothing about a plain channel of the same length.
        parts = defaultdict(list)
        for each, channel in zip(columns, channels, strict=True):
            parts[bool(each.rate), bool(_x_unit(channel))].append(each)
        return [[line] for part in parts.values() for line in timelines(part, self.notes)]

    def _columns(self, channels: Sequence[Any], status: Any) -> list[Columns]:
        uses = Counter(channel.name for channel in channels)
        names, units = name_columns(
            {
                index: channel.name if uses[channel.name] == 1 else f"{channel.group_name}.{channel.name}"
                for index, channel in enumerate(channels)
            },
            {
                index: "s" if channel.dtype.kind == "M" else str(channel.properties.get("unit_string", ""))
                for index, channel in enumerate(channels)
            },
        )
        dates = _first_dates(channels)
        origin = min((date for date in dates if date is not None), default=None)
        starts = [_start(channel, date, origin) for channel, date in zip(channels, dates, strict=True)]
        return [
            Columns(
                (name,),
                rows,
                _reader(channel, origin),
                "time" if channel.dtype.kind == "M" else channel.name,
                (channel.group_name,),
                units.get(name, ""),
                _rate(channel),
                start,
            )
            for name, channel, start, rows in zip(
                names, channels, starts, _lengths(channels, starts, status), strict=True
            )
        ]
