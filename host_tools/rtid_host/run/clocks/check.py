"""Judges a clock by its first stamps, and mends what can be mended.

Every decision rests on fixed counts of rows, so a live run and its replay agree whatever their blocks.
"""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from rtid.errors import InputError
from rtid.results import Caution
from rtid.streams.blocks import join
from rtid.streams.source import Block
from rtid_host.config.channels import Selection
from rtid_host.run.clocks.bursts import Bursts, least_step
from rtid_host.run.clocks.damage import Damage, in_order
from rtid_host.run.clocks.stamp_unit import EPOCH_UNITS, epoch_unit, likelier_unit, mean_step

# The head is a few rows of a clock that steps evenly, and too slowly for a burst.
EVEN_ROWS, EVEN_STEP, EVEN_SPREAD = 32, 4e-4, 0.1
# Of any other it must hold several bursts: so many seconds, to which no step adds much, or so many rows.
HEAD_SECONDS, LONG_STEP, HEAD_ROWS = 0.5, 0.02, 4096
STILL_ROWS = 1 << 15  # a clock that has not moved by then never will
FEWEST_STAMPS = 8
SHORTEST_STEP = 9e-7  # no mechanism is sampled faster, and a spreadsheet's days often step by less
MOST_ERROR = 0.01  # of a period that is found from bursts
RATE_FIX = "--rate HZ with the rig's sample rate"

# Only learning is refused a useless clock, and a copy keeps its stamps but for their unit.
Purpose = Literal["learn", "copy", "look"]


class ClockCheck:
    def __init__(self, source: str, selection: Selection, remarks: list[Caution], purpose: Purpose) -> None:
        assert selection.clock
        self._clock, self._source, self._remarks = selection.clock, source, remarks
        self._selection, self._mends, self._refuses = selection, purpose != "copy", purpose == "learn"
        self._nothing = Block(np.empty((0, 1 + len(selection.signals))))
        self._head: Block | None = self._nothing
        self._factor = 1.0
        self._mender: Damage | Bursts | None = None
        self._told_spacing = False

    def push(self, block: Block, final: bool = False) -> Block:
        if self._head is not None:
            block = self._head = join([self._head, block])
            if (end := _head_end(block.samples[:, 0])) is None and not final:
                return self._nothing
            self._head = None
            self._judge(block.samples[:end])
        if self._factor != 1:
            block.samples[:, 0] *= self._factor
        if isinstance(self._mender, Bursts):
            return self._spaced(self._mender, block, final)
        return self._mender.push(block, final) if self._mender else block

    def flush(self) -> Block:
        return self.push(self._nothing, final=True)

    def _judge(self, rows: NDArray[np.float64]) -> None:
        rows = rows[np.isfinite(rows[:, 0])]
        steps = np.diff(rows[:, 0])
        if len(rows) < FEWEST_STAMPS:
            return
        rows[:, 0] = stamps = in_order(rows[:, 0])
        if not steps.any():
            return self._refuse(f"never changes in {len(stamps):,} rows: it is always {stamps[0]:g}")
        if 2 * (steps < 0).sum() > (steps > 0).sum():
            return self._refuse("does not rise from row to row")
        if not self._clock.has_unit:
            self._find_unit(stamps)
        period, steps = mean_step(stamps) * self._factor, np.diff(stamps)
        if (least := least_step(rows)) is not None:
            given = 1 / self._selection.rate if self._selection.rate else None
            self._mender = Bursts(least * self._factor, given, rows.shape[1])
        elif self._mends and period > 0:
            resolution = float(np.quantile(steps[steps >= 0], 0.99, method="lower")) * self._factor
            coarse = np.median(steps) * self._factor < period / 2
            self._mender = Damage(period, resolution * bool(coarse), rows.shape[1])

    def _find_unit(self, stamps: NDArray[np.float64]) -> None:
        name = self._clock.name
        if unit := epoch_unit(stamps):
            self._factor = EPOCH_UNITS[unit]
            if unit != "s":
                self._remarks.append(Caution("note", f"{name} is read as {unit} since 1970."))
        elif unit := likelier_unit(stamps):
            step = mean_step(stamps)
            message = (
                f"{name} states no unit and is read as seconds, though it steps by {step:.3g}. "
                f"Try: --unit {name}={unit}, or --unit {name}=s if they are seconds"
            )
            # A black box needs no more of its clock than a count of the samples.
            counts_samples = step == 1 and self._refuses and not self._selection.physical
            self._remarks.append(Caution("note" if counts_samples else "clock-unit", message))
        elif self._refuses and self._selection.physical and 0 < (step := mean_step(stamps)) < SHORTEST_STEP:
            message = (
                f"{name} states no unit and is read as seconds, though it steps by {step:.3g}. "
                f"Try: --scale {name}=86400 if they are days, or --unit {name}=s"
            )
            self._remarks.append(Caution("clock-unit", message))

    def _spaced(self, bursts: Bursts, block: Block, final: bool) -> Block:
        spaced, spacing = bursts.push(block, final), bursts.spacing
        if spaced is None or (spacing and spacing.error > MOST_ERROR):
            self._mender = None
            self._refuse("moves too seldom or too unevenly to give the rate")
            return join([*filter(None, [spaced]), bursts.held]) if self._mends else block
        if spacing and not (self._told_spacing or self._selection.rate):
            self._told_spacing = True
            message = (
                f"{self._clock.name} moves only once in about {spacing.burst:.0f} rows, so they are taken as "
                f"evenly spaced, at {1 / spacing.period:.5g} Hz, and a lost row cannot be seen. "
                f"Try: {RATE_FIX}"
            )
            self._remarks.append(Caution("coarse-clock", message))
        if not self._mends:
            self._mender = None if spacing else bursts
        return spaced if self._mends else block

    def _refuse(self, fault: str) -> None:
        cause, fix = (
            f"The clock {self._clock.name} of {self._source} {fault}.",
            f"Try: {RATE_FIX}, or another --time",
        )
        if self._refuses:
            raise InputError(f"{cause}\n{fix}")
        self._remarks.append(Caution("coarse-clock", f"{cause} {fix}"))


def _head_end(stamps: NDArray[np.float64]) -> int | None:
    stamped = np.flatnonzero(np.isfinite(stamps[:STILL_ROWS]))
    steps = np.abs(np.diff(stamps[stamped]))
    ends = [STILL_ROWS]
    start = steps[: EVEN_ROWS - 1]
    if len(stamped) >= EVEN_ROWS and start.min() >= max(EVEN_STEP, (1 - EVEN_SPREAD) * start.max()):
        ends.append(int(stamped[EVEN_ROWS - 1]) + 1)
    if len(late := stamped[1:][np.cumsum(np.minimum(steps, LONG_STEP)) >= HEAD_SECONDS]):
        ends.append(int(late[0]) + 1)
    if len(moved := stamped[1:][steps > 0]) >= 2:
        ends.append(max(HEAD_ROWS, int(moved[1]) + 1))
    return min(ends) if min(ends) <= len(stamps) else None
