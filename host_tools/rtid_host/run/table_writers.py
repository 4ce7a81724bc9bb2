"""Tables for other programs: CSV, and MCAP that plotters can read."""

import csv
import io
from collections.abc import Callable
from math import isfinite
from typing import Protocol

import msgspec
import numpy as np
from mcap.writer import Writer
from numpy.typing import NDArray

from rtid.atomic import Draft
from rtid_host.run.predictions import as_text

Channels = list[tuple[str, str]]  # name and unit


class TableWriter(Protocol):
    def write(self, time: NDArray[np.float64], rows: NDArray[np.float64]) -> None: ...

    def note(self, kind: str, count: int, message: str) -> None: ...

    def close(self) -> None: ...


def csv_header(channels: Channels) -> bytes:
    names = [as_text(f"{name} ({unit})" if unit else name) for name, unit in channels]
    header = io.StringIO()
    # A header of bare numbers would read back as a row.
    csv.writer(header, lineterminator="\n").writerow(
        ["time", *(f"ch{n}" if n.isdigit() else n for n in names)]
    )
    return header.getvalue().encode()


def csv_rows(time: NDArray[np.float64], rows: NDArray[np.float64]) -> bytes:
    # JSON's numbers are the shortest that give back the same bits, and many times quicker than repr.
    text = msgspec.json.encode(np.column_stack([time, rows]).tolist())
    return text[2:-2].replace(b"],[", b"\n").replace(b"null", b"") + b"\n"


class CsvWriter:
    def __init__(self, file: Draft, channels: Channels) -> None:
        self._file = file
        file.write(csv_header(channels))

    def write(self, time: NDArray[np.float64], rows: NDArray[np.float64]) -> None:
        self._file.write(csv_rows(time, rows))

    def note(self, kind: str, count: int, message: str) -> None:
        pass

    def close(self) -> None:
        pass


class _LogTimes:
    """MCAP's unsigned nanoseconds. They follow the rows' times, and rise on where those start again."""

    def __init__(self) -> None:
        self.last = 0
        self.new_run = False
        self._shift: int | None = None
        self._step = 1

    def advance(self, time: float) -> None:
        if not abs(time) < 4e9:
            self.last += 1
            return
        stamp = round(time * 1e9)
        if self._shift is None:
            self._shift = max(self.last - stamp, 0)
            self.last = stamp + self._shift
        else:
            step = stamp + self._shift - self.last
            # A smaller step back is jitter, which must not move the rows after it.
            if step < -10 * self._step or (step <= 0 and self.new_run):
                self._shift += self._step - step
            elif 0 < step < 1e9:
                self._step = step
            stamp += self._shift
            self.last = stamp if self.last < stamp < 2**63 else self.last + 1
        self.new_run = False


class McapWriter:
    """One JSON message a row. Each topic has a schema, without which PlotJuggler skips it."""

    def __init__(self, file: Draft, channels: Channels) -> None:
        self._writer = Writer(file)  # type: ignore[arg-type]
        self._writer.start()
        self._names = ["time", *(name for name, _ in channels)]
        numbers = {name: {"type": "number", "description": unit} for name, unit in [("time", "s"), *channels]}
        self._samples = self._topic("samples", numbers)
        text = {"type": "string"}
        self._events = self._topic("events", {"kind": text, "count": {"type": "integer"}, "message": text})
        self._times = _LogTimes()

    def _topic(self, name: str, fields: dict[str, dict[str, str]]) -> int:
        schema = msgspec.json.encode({"type": "object", "properties": fields})
        return self._writer.register_channel(
            f"/{name}", "json", self._writer.register_schema(f"rtid.{name}", "jsonschema", schema)
        )

    def write(self, time: NDArray[np.float64], rows: NDArray[np.float64]) -> None:
        for row in np.column_stack([time, rows]).tolist():
            self._times.advance(row[0])
            self._add(
                self._samples, {name: x for name, x in zip(self._names, row, strict=True) if isfinite(x)}
            )

    def note(self, kind: str, count: int, message: str) -> None:
        self._times.new_run |= kind == "restart" or (kind == "gap" and not count)
        self._add(self._events, {"kind": kind, "count": count, "message": message})

    def _add(self, topic: int, fields: object) -> None:
        self._writer.add_message(topic, self._times.last, msgspec.json.encode(fields), self._times.last)

    def close(self) -> None:
        self._writer.finish()  # type: ignore[no-untyped-call]


WRITERS: dict[str, Callable[[Draft, Channels], TableWriter]] = {".csv": CsvWriter, ".mcap": McapWriter}
