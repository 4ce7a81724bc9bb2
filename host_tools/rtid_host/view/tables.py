"""A result as the terminal shows it."""

import json
from collections.abc import Mapping, Sequence
from textwrap import shorten
from typing import Any

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from rtid.results import Event, Parameter, Result, Score, Verdict, display, joints, verdicts
from rtid.results.display import (
    BAND_HEADINGS,
    DIFFERENCE_HEADINGS,
    UNKNOWN,
    band_rows,
    difference_cells,
    effect_line,
    learning_error_line,
    mode_lines,
    number,
    percent,
    verdict_line,
)
from rtid_host.view.text import printable, say

LONGEST_EQUATION = 600
EVENTS_SHOWN = 8
COLOURS = {"good": "green", "caution": "yellow", "bad": "red"}


def show(
    result: Result,
    as_json: bool,
    truth: Mapping[str, float] | None = None,
    *,
    extra: Mapping[str, Any] | None = None,
    remarks: Sequence[str] = (),
) -> None:
    """`extra` adds fields to the JSON. `remarks` end the table, or go beside the JSON to standard error."""
    if as_json:
        fields = result.to_dict() | ({"truth": dict(truth)} if truth else {}) | dict(extra or {})
        print(json.dumps(fields, indent=2, allow_nan=False), flush=True)
        for remark in remarks:
            say(remark)
    else:
        console = Console()
        if not console.is_terminal:
            console.width = 200  # a file has no edge to fold at
        provenance = [plain(_provenance(result), "dim")] if result.fingerprint else []
        console.print(Group(overview(result, truth), *_notes(result), *provenance, *map(plain, remarks)))
        console.print(verdict_text(result.verdict))


def verdict_text(verdict: Verdict) -> Text:
    text = plain(verdict_line(verdict))
    text.stylize(f"bold {COLOURS[verdict.level]}", 0, text.plain.index(".") + 1)
    return text


def overview(
    result: Result,
    truth: Mapping[str, float] | None = None,
    most_pairs: int | None = None,
    aim: float | None = None,
) -> RenderableType:
    """The part that a live view repeats. With its `aim`, in percent, it sums up many parameters by joint."""
    brief = _joints(result, aim) if aim and joints.are_many(result) else None
    parts: list[RenderableType] = [plain(summary(result), "bold")]
    if rows := band_rows(result):
        parts += [plain("The stored response:")] * bool(result.errors)
        parts.append(_table(BAND_HEADINGS, rows[:most_pairs]))
        if most_pairs and len(rows) > most_pairs:
            parts.append(plain(f"{len(rows) - most_pairs} more pairs are listed at the end."))
    if scores := result.errors:
        if result.parameters and not brief and any(event.kind == "freeze" for event in result.events):
            parts.append(_parameters(result, truth))
        differences = list(map(difference_cells, scores))
        parts.append(_table(DIFFERENCE_HEADINGS, differences) if result.responses else _scores(scores))
    else:
        if result.parameters:
            parts.append(brief or _parameters(result, truth))
        if line := learning_error_line(result):
            parts.append(plain(line))
        parts += [
            plain(shorten(equation.text, LONGEST_EQUATION, placeholder=" ... (--json has the rest)"))
            for equation in result.equations
        ]
    return Group(*parts, *map(plain, mode_lines(result)))


def summary(result: Result) -> str:
    stream = result.stream
    rate = f" at {stream.rate:.6g} Hz" if stream.rate else ""
    faults = {"rejected": stream.rejected, "missing": stream.missing, "restarts": stream.restarts}
    counts = "".join(f", {name} {count:,}" for name, count in faults.items() if count)
    seconds = f", {result.seconds:.1f} s" if result.seconds else ""
    return f"{result.model}: {stream.samples:,} samples{rate}{seconds}{counts}"


def _joints(result: Result, aim: float) -> Table:
    table = new_table("joint", f"within ±{aim:g}%")
    table.add_column("least certain", overflow="fold")
    table.show_edge = False
    for title, own in joints.grouped(result):
        table.add_row(
            *map(plain, (title, f"{joints.settled(own, aim)} of {len(own)}", joints.least_certain(own)))
        )
    return table


def _parameters(result: Result, truth: Mapping[str, float] | None) -> RenderableType:
    """The plain fit, where it differs, and a URDF's values have a column, unless the truth needs the room."""
    parameters = result.parameters
    differs = not truth and any(each.plain not in (None, each.value) for each in parameters.values())
    stated = not truth and display.has_nominal(result)
    numbers = ["estimate", *["truth", "error"] * bool(truth), "± 95%", *["plain"] * differs]
    numbers += [display.NOMINAL] * stated

    def beside(value: float | None) -> str:
        return f"{value:.3g}" if stated and value is not None else number(value)

    rows = {}
    for name, parameter in parameters.items():
        value, low, high = parameter.value, parameter.low, parameter.high
        cells = [name, number(value)]
        if truth:
            true = truth.get(name)
            cells += [number(true), f"{value / true - 1:+.2%}" if true and value is not None else UNKNOWN]
        rows[name] = [
            *cells,
            UNKNOWN if low is None or high is None else f"{(high - low) / 2:.2g}",
            *[beside(parameter.plain)] * differs,
            *[beside(parameter.nominal)] * stated,
            parameter.unit or "",
            _standing(parameter),
        ]
    if result.joints:
        return _by_joint(result, ["parameter", *numbers, "unit", "identified"], rows)
    table = new_table("parameter", *numbers)
    table.add_column("unit", overflow="fold")
    table.add_column("identified", overflow="fold")
    for name, cells in rows.items():
        table.add_row(*map(plain, cells), style=_style(parameters[name]))
    return table


def _by_joint(result: Result, headings: Sequence[str], rows: Mapping[str, Sequence[str]]) -> RenderableType:
    """Padded here, since no cell of a Table can span its columns, as a joint's long name must."""
    widths = [max(map(len, column)) for column in zip(headings, *rows.values(), strict=True)]
    sides = "<" + ">" * (len(headings) - 3) + "<<"

    def line(cells: Sequence[str], style: str) -> Text:
        padded = (f"{cell:{side}{width}}" for cell, side, width in zip(cells, sides, widths, strict=True))
        return plain(f" {'  '.join(padded)}".rstrip(), style)

    lines = [Text(), line(headings, "bold")]
    for title, parameters in joints.grouped(result):
        lines.append(plain(f"── joint {title} ".ljust(sum(widths) + 2 * len(widths) - 1, "─"), "bold"))
        lines += [line(rows[name], _style(each)) for name, each in parameters.items()]
    return Group(*lines, Text())


def _style(parameter: Parameter) -> str:
    return "" if parameter.identified else "yellow"


def _standing(parameter: Parameter) -> str:
    if parameter.fixed:
        return "fixed"
    return "negligible" if parameter.negligible else "yes" if parameter.identified else "no"


def _scores(scores: Sequence[Score]) -> Table:
    name, errors = display.baseline(scores)
    table = new_table("output", "RMS error", "relative", name, "trivial predictor", "outside range")
    for score, error in zip(scores, errors, strict=True):
        shares = map(percent, (score.relative, error, score.trivial, score.outside))
        table.add_row(*map(plain, (score.output, number(score.rmse), *shares)))
    return table


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> Table:
    table = new_table(*headings)
    for row in rows:
        table.add_row(*map(plain, row))
    return table


def describe(event: Event) -> str:
    return f"{event.kind}{_when(event.time)}: {event.message}"


def _urgency(event: Event) -> tuple[bool, ...]:
    kind = event.kind
    return kind != "change", kind != "mark", kind not in verdicts.EVENT_LEVELS, kind == "rescale"


def _notes(result: Result) -> list[Text]:
    events = sorted(result.events, key=_urgency)
    shown = EVENTS_SHOWN + sum(event.kind == "mark" for event in events)
    notes = [plain(describe(event)) for event in events[:shown]]
    if len(events) > shown:
        notes.append(plain(f"{len(events) - shown} more events; --json lists them."))
    if not result.errors:
        notes += [plain(f"{names}: {advice}") for advice, names in display.advice(result).items()]
    notes += [plain(effect_line(effect)) for effect in display.effects(result)]
    for each in result.warnings:
        level = verdicts.level_of(each)
        notes.append(
            plain(f"warning ({each.kind}): {each.message}", "" if level == "good" else COLOURS[level])
        )
    return notes


def _provenance(result: Result) -> str:
    bandwidth = f"bandwidth {result.bandwidth:.3g} Hz, " if result.bandwidth else ""
    residual = "" if result.residual is None else f"residual {percent(result.residual)}, "
    return f"{bandwidth}{residual}{result.kernel} kernels, fingerprint {result.fingerprint}"


def new_table(label: str, *numbers: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, padding=(0, 1, 0, 0), pad_edge=False)
    table.add_column(label, overflow="fold")
    for heading in numbers:
        table.add_column(heading, justify="right", overflow="fold")
    return table


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def _when(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f" at {seconds:.3f} s" if seconds >= 0 else f", {-seconds:.3f} s before the reset"
