"""The way from a source's blocks to the rows of one clock: merged, cut to the rows asked for, and checked."""

from dataclasses import replace

import numpy as np

from rtid.errors import InputError
from rtid.results import Caution
from rtid.streams.blocks import join
from rtid.streams.source import Block
from rtid_host.config.channels import Selection
from rtid_host.config.settings import StreamSettings
from rtid_host.run.clocks.check import ClockCheck, Purpose
from rtid_host.run.clocks.given_rate import GivenRate
from rtid_host.run.merging.merger import Merger
from rtid_host.run.pairing import Windows, mixed_devices, other_times, own_clocks
from rtid_host.run.window import Window


class Route:
    """Its blocks hold gathered rows. It may keep some back, until `flush`."""

    def __init__(self, source: str, selection: Selection, settings: StreamSettings, purpose: Purpose) -> None:
        if settings.duration is not None and not selection.timed and selection.rate is None:
            raise InputError("--duration needs a clock.\nTry: --samples START:STOP, or --rate")
        self.remarks: list[Caution] = list(selection.remarks)
        self._source, self._selection, self._start, self._purpose = source, selection, settings.start, purpose
        timed, layout = selection.timed, selection.layout
        self._rows = Window(replace(settings, duration=None) if timed else settings, selection.rate)
        self._seconds = Window(StreamSettings(duration=settings.duration if timed else None), None)
        self._seen = self._arrived = 0
        self._empty = np.ones(1 + len(selection.signals), bool)  # the columns without a value so far
        self._nothing = Block(np.empty((0, len(self._empty))))
        self._merger: Merger | None = None
        self._check: ClockCheck | GivenRate | None = None
        self._own_rows = Windows() if purpose == "learn" and own_clocks(selection) else None
        self._merged_rows = Windows() if purpose == "learn" and selection.physical else None
        if merges(selection):
            self._merger = Merger(source, selection, self.remarks, copying=purpose != "learn")
        if timed:
            self._check = ClockCheck(source, selection, self.remarks, purpose)
        elif selection.clock and selection.rate and not layout.rate_is_final:
            self._check = GivenRate(selection.clock, selection.rate, self.remarks)

    @property
    def finished(self) -> bool:
        return self._rows.finished or self._seconds.finished

    def push(self, block: Block) -> Block:
        for rows in self._own_rows.add(block.samples) if self._own_rows else ():
            if self._own_rows and (doubt := other_times(rows, self._selection)):
                self.remarks.append(doubt)
                self._own_rows = None
        block = Block(self._selection.gather(block.samples), block.events)
        self._arrived += len(block.samples)
        if self._empty[1:].any() or (self._selection.timed and self._empty[0]):
            self._empty &= np.isnan(block.samples).all(axis=0)
        return self._checked(self._merger.push(block) if self._merger else block)

    def flush(self) -> Block:
        if self._seconds.finished:
            return self._nothing
        parts = [self._checked(self._merger.flush())] if self._merger and not self.finished else []
        if self._check and len((last := self._check.flush()).samples) + len(last.events):
            parts.append(self._in_time(last))
        return join([self._nothing, *parts])

    def skip(self, rows: int) -> None:
        """So many rows went by unseen."""
        self._rows.skip(rows)
        self._seconds.skip(rows)
        self._seen += rows

    def conclude(self) -> None:
        """Raises if the source has ended with nothing to use."""
        selection, source = self._selection, self._source
        columns = [selection.columns.get("time", [None])[0], *(at for _, at in selection.signals)]
        empty = [at for at, is_empty in zip(columns, self._empty, strict=True) if is_empty and at is not None]
        if empty and self._arrived and self._purpose == "learn":
            raise InputError(
                f"{selection.layout.channels[empty[0]]} has no value in any of the {self._arrived:,} rows of "
                f"{source}.\nTry: another channel; rtid inspect lists them"
            )
        if self._merger:
            self._merger.report()
        if self._start and self._seen <= self._start:
            raise InputError(
                f"--samples starts past the {self._seen} rows of {source}.\nTry: --samples 0:{self._seen}"
            )
        if not (self._seen or self._arrived):
            raise InputError(f"{source} has no rows of numbers.\nTry: check what the rig or the export wrote")

    def _checked(self, block: Block) -> Block:
        early = self._start - self._seen
        self._seen += len(block.samples)
        block = _cut(block, self._rows.cut(len(block.samples), None), early, self._rows.finished)
        for rows in self._merged_rows.add(block.samples) if self._merged_rows else ():
            if self._merged_rows and (doubt := mixed_devices(rows, self._selection)):
                self.remarks.append(doubt)
                self._merged_rows = None
        return self._in_time(self._check.push(block) if self._check else block)

    def _in_time(self, block: Block) -> Block:
        if self._seconds.finished:
            return self._nothing
        used = self._seconds.cut(len(block.samples), block.samples[:, 0])
        return _cut(block, used, 0, self._seconds.finished)


def merges(selection: Selection) -> bool:
    layout = selection.layout
    return any(layout.channels[at] in layout.sparse for _, at in selection.signals)


def _cut(block: Block, used: range, early: int, finished: bool) -> Block:
    """Events before the row `early` go with their rows, but a remark on the whole source stays."""
    events = (
        replace(event, row=min(max(event.row - used.start, 0), len(used)))
        for event in block.events
        if (event.row >= early or event.kind in ("note", "warning"))
        and not (finished and event.row >= used.stop)
    )
    return Block(block.samples[used.start : used.stop], tuple(events))
