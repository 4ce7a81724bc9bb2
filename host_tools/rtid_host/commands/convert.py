"""Copies any source to a file that other programs read."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rtid.atomic import Draft, is_stream
from rtid.errors import InputError
from rtid.results.verdicts import DOUBTS
from rtid_host.config import rig
from rtid_host.config.channels import channel_units, listing, select_all
from rtid_host.run.feed import feed, opened
from rtid_host.run.file_kinds import OutputKind, head_of
from rtid_host.run.outputs import Output, OutputRule, keep, left_as_it_was
from rtid_host.run.stopping import Interrupted, Stop
from rtid_host.run.table_kinds import conversion
from rtid_host.run.table_writers import WRITERS, Channels, TableWriter, csv_header, csv_rows
from rtid_host.run.whole_source import Advance, source_and_settings

MOST_NAMED = 10  # of the signals that are left out
_FAULTS = {
    "rejected": "lines left out",
    "damaged": "rows with empty cells",
    "gap": "samples lost",
    "restart": "restarts",
}


class _Copy:
    def __init__(self, writer: TableWriter, rate: float | None, check: Callable[..., None] | None) -> None:
        """`check` is shown the first rows."""
        self._writer, self._rate, self._check = writer, rate, check
        self._ticks = 0
        self.rows = 0
        self.faults: Counter[str] = Counter()
        self.remarks: list[str] = []

    def update_many(self, *, input: NDArray[np.float64], time: NDArray[np.float64] | None = None) -> None:
        if time is None:
            assert self._rate
            time = (self._ticks + np.arange(len(input))) / self._rate
        if self._check and not self.rows:
            self._check(time, input)
        self._writer.write(time, input)
        self._ticks += len(input)
        self.rows += len(input)

    def note_stream(self, kind: str, count: int, message: str) -> None:
        self.faults[kind] += count
        if kind in ("note", "warning", *DOUBTS) and message not in self.remarks:
            self.remarks.append(message)
        if kind == "gap" and count:
            self._ticks += count
        elif kind in ("gap", "restart"):
            self._ticks = 0  # as a rig's own clock would show a new run
        self._writer.note(kind, count, message)


def _require_same_table(
    spec: str,
    out: Path,
    channels: Channels,
    rule: OutputRule,
    time: NDArray[np.float64],
    rows: NDArray[np.float64],
) -> None:
    """What can be told only at the first rows."""
    path = Path(spec).expanduser()
    source = head_of(path) if path.is_file() else b""
    rule.check([], Output("convert", out, conversion(csv_header(channels), csv_rows(time, rows), source)))


def convert(
    spec: str,
    out: Path,
    wanted: Sequence[str],
    flags: rig.Layer,
    rule: OutputRule,
    stop: Stop,
    advance: Advance,
) -> tuple[str, Exception | None]:
    """Returns what was written, and what ended a live source early. A fault in a file writes nothing."""
    suffix = out.suffix.lower() or ".csv" * is_stream(out)
    if suffix not in WRITERS:
        raise InputError(
            f"convert writes .csv or .mcap, not {out}. Only a .rtid model becomes a .mat or .urdf file.\n"
            f"Try: {out.stem or 'run'}.csv"
        )
    rule.check(
        [spec], Output("convert", out, conversion() if suffix == ".csv" else OutputKind("an MCAP file"))
    )
    source, run = source_and_settings(spec, flags)
    failure = None
    with opened(source, stop) as layout:
        selection = select_all(source, layout, run.channels, wanted)
        left_out = [] if wanted else listing(source, layout).channels[len(layout.channels) :]
        layout = selection.layout
        if not selection.timed and selection.rate is None:
            raise InputError(
                f"{source.name} has no clock. It has: {', '.join(layout.channels)}.\n"
                "Try: --rate HZ with the sample rate, or --time CHANNEL"
            )
        units = channel_units(layout, run.channels)
        names = [layout.channels[at] for at in selection.columns["input"]]
        channels = [
            (name + "_original" * (name.lower() in ("t", "time")), units.get(name, "")) for name in names
        ]
        if layout.live:
            rule.check([], Output("convert", out, OutputKind("the capture of a live source")))
        check = partial(_require_same_table, spec, out, channels, rule) if suffix == ".csv" else None
        with Draft(out) as draft:
            writer = WRITERS[suffix](draft, channels)
            copy = _Copy(writer, selection.rate, check)
            try:
                feed(
                    source, selection, run.stream, copy, stop, lambda: advance(copy.rows, layout.rows), "copy"
                )
            except InputError as error:
                if not (layout.live and copy.rows):
                    raise
                failure = error
            writer.close()
            if not keep(draft, cut_short=stop.is_set() and not (layout.live and copy.rows)):
                raise Interrupted(left_as_it_was(out))
    faults = ", ".join(
        f"{words} {copy.faults[kind]:,}" for kind, words in _FAULTS.items() if copy.faults[kind]
    )
    stopped = " Stopped before the end." if stop.is_set() and not layout.live else ""
    summary = f"Wrote {copy.rows:,} rows of {len(channels) + 1} columns to {out}.{stopped}"
    summary += f" Faults: {faults}; rtid inspect lists them." if faults else ""
    if left_out:
        named = ", ".join(left_out[:MOST_NAMED]) + ", ..." * (len(left_out) > MOST_NAMED)
        copy.remarks.append(f"Left out, since they have other times: {named}. Try: --channels A,B")
    return "\n".join([summary, *copy.remarks]), failure
