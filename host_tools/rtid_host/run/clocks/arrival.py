"""Compares a live source's time with the computer's. The time of arrival is never used in its place."""

import numpy as np

from rtid.streams.source import Block
from rtid_host.config.channels import Selection
from rtid_host.run.clocks.stamp_unit import EPOCH_UNITS, epoch_unit

STRETCH = 1.2  # seconds over which the pace is measured
FEWEST_BLOCKS = 4  # in a stretch
TOLERANCE = 0.05  # a crystal is far better, and a resonator within a fifth of this
IN_A_ROW = 2  # stretches that must show the same pace, as a busy computer's do not


class Arrival:
    def __init__(self, selection: Selection) -> None:
        self.warning: str | None = None
        self._selection = selection
        self._points: list[tuple[float, float]] = []  # on the computer's clock and on the source's
        self._paces: list[float] = []
        self._rows = 0
        self._factor = 1.0
        layout = selection.layout
        # A pipe comes as fast as it is read, and a DAQ has its own crystal.
        self._compares = not (layout.can_wait or layout.rate_is_final) and bool(
            selection.timed or selection.rate
        )

    def see(self, block: Block, now: float) -> None:
        if self.warning or not self._compares or (time := self._time_after(block)) is None:
            return
        self._points.append((now, time))
        if now - self._points[0][0] >= STRETCH and len(self._points) >= FEWEST_BLOCKS:
            # The median of slopes ignores a burst at the start, a stall, a restart and a damaged stamp.
            points, half = np.array(self._points), len(self._points) // 2
            spans = points[half : 2 * half] - points[:half]
            self._paces = [*self._paces, float(np.median(spans[:, 1] / np.maximum(spans[:, 0], 1e-9)))][
                -IN_A_ROW:
            ]
            self._points = self._points[-1:]
            low, high = min(self._paces), max(self._paces)
            steady = len(self._paces) == IN_A_ROW and low >= 0 and high <= (1 + 2 * TOLERANCE) * low
            if steady and (high < 1 - TOLERANCE or low > 1 + TOLERANCE):
                self.warning = self._message((low + high) / 2)

    def _time_after(self, block: Block) -> float | None:
        selection, clock = self._selection, self._selection.clock
        if clock and selection.timed:
            stamps = block.samples[:, clock.column] * clock.factor
            if not len(stamps := stamps[np.isfinite(stamps)]):
                return None
            if not (clock.has_unit or self._points):
                self._factor = EPOCH_UNITS[epoch_unit(stamps) or "s"]
            if not (
                stamps[-1] > stamps[0] or not self._points or stamps[-1] * self._factor != self._points[-1][1]
            ):
                return None  # a coarse clock tells the time only as it moves
            return float(stamps[-1] * self._factor)
        base = block.samples[:, selection.signals[0][1]]
        rows = int(np.isfinite(base).sum()) if selection.layout.sparse else len(base)
        self._rows += rows + sum(event.count for event in block.events if event.kind == "gap")
        return self._rows / selection.rate if rows and selection.rate else None

    def _message(self, pace: float) -> str:
        selection, clock = self._selection, self._selection.clock
        if clock and selection.timed:
            return (
                f"{clock.name} advances by {pace:.3g} s in each second of this computer. "
                f"Try: --unit {clock.name}=UNIT if it has another unit, or have the rig print its real time"
            )
        assert selection.rate
        return (
            f"About {pace * selection.rate:.3g} rows arrive a second, not {selection.rate:.6g}. "
            "Try: --rate with the rig's true rate, or have it print its time"
        )
