"""Tuned loops in words, for the terminal and the report."""

import json
import math
from collections.abc import Iterator

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table

from rtid_host.tune.controller import DIFFERENCE_EQUATION
from rtid_host.tune.loops import SETTLED, TunedLoop
from rtid_host.tune.tuning import Tuning
from rtid_host.view.tables import plain, verdict_text

Row = tuple[str, str]
FORM = "input = (kp + ki / s + kd s / (1 + s / (2π filter))) · notches · (target - position)"
HOW_TO_RUN = "Each sample, pass the position error x through the sections in turn; s1 and s2 start at 0:"


def gain_rows(loop: TunedLoop) -> Iterator[Row]:
    controller = loop.controller
    for name, unit in loop.units.gains.items():
        yield name, f"{getattr(controller, name):.5g} {unit}"
    yield "filter", f"{controller.filter:.4g} Hz, on the derivative"
    for each in controller.notches:
        depth = f"{each.depth:.3g} ({20 * math.log10(each.depth):.0f} dB)"
        yield "notch", f"{each.frequency:.4g} Hz, width {each.width:.3g}, depth {depth}"


def margin_rows(loop: TunedLoop) -> Iterator[Row]:
    found, step = loop.margins, loop.step
    again = ", ".join(f"{each.frequency:.3g}" for each in found.crossings[1:])
    yield "crossover", f"{loop.crossover:.3g} Hz" + f"; the gain is 1 again at {again} Hz" * bool(again)
    least = f"{loop.least_phase_margin:.0f}° on the worst plant allowed for"
    yield "phase margin", f"{found.worst.phase_margin:.1f}° at {found.worst.frequency:.3g} Hz; {least}"
    upper, lower = found.gain_margin, found.lower_gain_margin
    rise = (
        f"{upper:.3g} ({20 * math.log10(upper):.1f} dB) at {found.gain_margin_at:.3g} Hz" if upper else "any"
    )
    yield "gain margin", rise + (f"; the gain may fall to {lower:.2g} of itself" if lower else "")
    yield "sensitivity peak", f"{found.sensitivity_peak:.2f}"
    settles = f"within {SETTLED:.0%} after {step.settling_time:.3g} s" if step.settling_time else "rings on"
    yield "step", f"{step.overshoot:.0%} overshoot, {settles}"


def feedforward_rows(loop: TunedLoop) -> Iterator[Row]:
    for name, alias, value, unit in loop.feedforward:
        if alias or value is not None:
            label = name.replace("_", " ") + f" ({alias})" * bool(alias)
            yield label, "unknown" if value is None else f"{value:.5g} {unit}"


def section_lines(loop: TunedLoop) -> list[str]:
    """As the rows of a C array."""
    rows = ["{" + ", ".join(f"{value:#.9g}f" for value in each) + "}," for each in loop.controller.sections()]
    return [f"/* n0, n1, n2, d1, d2, at {loop.controller.rate:.6g} Hz */", *rows]


def show_tuning(tuning: Tuning, as_json: bool) -> None:
    if as_json:
        print(json.dumps(tuning.to_dict(), indent=2, allow_nan=False), flush=True)
        return
    console = Console()
    if not console.is_terminal:
        console.width = 200  # a file has no edge to fold at
    for loop in tuning.loops:
        console.print(plain(f"Position loop: {loop.name}", "bold"))
        for rows in (gain_rows, margin_rows):
            console.print(_listed(rows(loop)))
        console.print(plain("Feedforward", "bold"))
        console.print(_listed(feedforward_rows(loop)))
        console.print(plain("Sections, safe in float32", "bold"))
        for line in (*section_lines(loop), ""):
            console.print(plain(f"  {line}".rstrip()), soft_wrap=True)
    console.print(plain(f"{FORM}\n{HOW_TO_RUN}\n  {' '.join(DIFFERENCE_EQUATION)}\n", "dim"))
    for each in tuning.warnings:
        if not each.message.startswith(tuning.verdict.summary):
            console.print(plain(f"{each.kind}: {each.message}"))
    console.print(verdict_text(tuning.verdict))


def _listed(rows: Iterator[Row]) -> RenderableType:
    table = Table.grid(padding=(0, 2))
    table.add_column(min_width=16)
    for row in rows:
        table.add_row(*map(plain, row))
    return Group(Padding(table, (0, 0, 0, 2), expand=False), "")
