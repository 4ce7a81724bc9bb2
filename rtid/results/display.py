"""A result as HTML and as a plot, for notebooks and reports."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from html import escape
from typing import TYPE_CHECKING

import numpy as np

from rtid.results import bands, bode, bode_axes, joints
from rtid.results.fields import Effect, Parameter, Response, ResultFields, Score, Verdict

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

UNKNOWN = "–"
MOST_NAMED = 6
FREE_RUN = "frozen snapshots, running free on samples that they had not seen"
BLUE, AMBER, GREY = "#1f5fc4", "#b26a00", "#9aa3ad"
BAND_HEADINGS = ("output / input", "supported band", "points", "typical ± 95%")
DIFFERENCE_HEADINGS = ("output", "difference from the stored response", "frequencies that it lacks")
MOST_BODES, BODES_ACROSS = 16, 4
JOINTS_ACROSS = 2
NOMINAL = "URDF"  # the heading of its own values


def percent(share: float | None) -> str:
    return UNKNOWN if share is None else f"{float(f'{100 * share:.3g}'):,g}%"


def number(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:.5g}"


def few(names: Sequence[str]) -> str:
    """The first of many, and a count of the rest."""
    if len(names) <= MOST_NAMED + 1:
        return ", ".join(names)
    return f"{', '.join(names[:MOST_NAMED])} and {len(names) - MOST_NAMED} more"


def verdict_line(verdict: Verdict) -> str:
    return " ".join(filter(None, (f"Verdict: {verdict.level}.", verdict.summary, verdict.advice)))


def effect_line(effect: Effect) -> str:
    return f"effect ({effect.name}, {effect.share:.1%} of the input): {effect.message}"


def effects(result: ResultFields) -> list[Effect]:
    """A mechanism's joints have like effects, so each fix is given once."""
    found, fixes = [], set()
    for each in result.effects:
        cause, _, fix = each.message.partition(" Try: ")
        found.append(replace(each, message=cause) if result.joints and fix in fixes else each)
        fixes.add(fix)
    return found


def advice(result: ResultFields) -> dict[str, str]:
    """Each sentence, with the parameters that it is for."""
    advised: dict[str, list[str]] = {}
    for name, parameter in result.parameters.items():
        if parameter.advice:
            advised.setdefault(parameter.advice, []).append(name)
    return {text: few(names) if result.joints else ", ".join(names) for text, names in advised.items()}


def baseline(scores: Sequence[Score]) -> tuple[str, list[float | None]]:
    """The name and the errors of the baseline beside the trivial one."""
    if any(each.nominal is not None for each in scores):
        return "URDF's values", [each.nominal for each in scores]
    return "linear model", [each.linear for each in scores]


def mode_lines(result: ResultFields) -> list[str]:
    """Each names its output, where there are several."""
    several = len({each.output for each in result.responses}) > 1
    return [
        f"{mode.output}: " * several
        + f"{mode.kind} at {mode.frequency:.4g} Hz, with {percent(mode.damping)} damping"
        for mode in result.modes
    ]


def band_cells(response: Response) -> tuple[str, str, str, str]:
    """Under BAND_HEADINGS."""
    found = bands.band(response)
    points = f"{found.points if found else 0} of {len(response.frequency)}"
    if not found:
        return bands.pair(response), "none", points, UNKNOWN
    return bands.pair(response), hertz(found), points, f"{100 * found.uncertainty:.2g}%"


def hertz(band: bands.Band) -> str:
    def span(*ends: float) -> str:
        return " to ".join(f"{float(f'{each:.3g}'):g}" for each in ends)

    return f"{span(band.low, band.high)} Hz" + (f", but not {span(*band.hole)}" if band.hole else "")


def band_line(response: Response) -> str:
    pair, band, points, usual = band_cells(response)
    if usual == UNKNOWN:
        return f"{pair}: no point is supported"
    return f"{pair}: supported from {band}, at {points} points, typically within ±{usual}"


def band_rows(result: ResultFields) -> list[tuple[str, str, str, str]]:
    return list(map(band_cells, bands.own_first(result.responses)))


def difference_cells(score: Score) -> tuple[str, str, str]:
    """Of a frozen response, under DIFFERENCE_HEADINGS."""
    return score.output, percent(score.relative), percent(score.outside)


def worth_drawing(plots: Sequence[bode.Bode]) -> list[bode.Bode]:
    """For a view that cannot be asked for more: each own pair, then the couplings that have a line."""

    def has_line(plot: bode.Bode) -> bool:
        return any(curve and len(curve.line.frequency) for curve in (plot.measured, plot.stored))

    return [each for each in plots if each.own or has_line(each)][:MOST_BODES]


def has_plain_fit(result: ResultFields) -> bool:
    return any(each.plain is not None for each in result.parameters.values())


def has_nominal(result: ResultFields) -> bool:
    return any(each.nominal is not None for each in result.parameters.values())


def learning_error_line(result: ResultFields) -> str | None:
    """The error that counts while a model learns."""
    if result.free_run_error is not None:
        return f"Free-run error {percent(result.free_run_error)}: {FREE_RUN}."
    if result.running_error is not None:
        error = percent(result.running_error)
        return f"Running error {error}: each sample predicted, then learned. Not a test score."
    return None


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Every cell is escaped."""

    def line(cells: Sequence[object], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    body = "".join(line(row, "td") for row in rows)
    return f"<table><thead>{line(headings, 'th')}</thead><tbody>{body}</tbody></table>"


def _half_width(parameter: Parameter) -> float | None:
    return None if parameter.low is None or parameter.high is None else (parameter.high - parameter.low) / 2


def _share(parameter: Parameter) -> float | None:
    half = _half_width(parameter)
    return (
        half / abs(parameter.value)
        if half and parameter.value and parameter.verdict == "identified"
        else None
    )


def interval(parameter: Parameter) -> str:
    """Its half-width, and the share of the value that this is."""
    half, share = _half_width(parameter), _share(parameter)
    return (f"± {half:.2g}" if half else UNKNOWN) + (f" ({100 * share:.2g}%)" if share else "")


def parameter_table(result: ResultFields) -> str:
    rows, plain, nominal, jointed = [], has_plain_fit(result), has_nominal(result), bool(result.joints)
    for joint, parameters in joints.grouped(result):
        for at, (name, each) in enumerate(parameters.items()):
            width = f"± {half:.2g}" if (half := _half_width(each)) else UNKNOWN
            cells = [name, number(each.value), width, percent(_share(each))]
            cells += [number(each.plain)] * plain + [number(each.nominal)] * nominal
            rows.append((*["" if at else joint] * jointed, *cells, each.unit or "", each.verdict))
    headings = (
        ["parameter", "estimate", "95% interval", "relative"] + ["plain fit"] * plain + [NOMINAL] * nominal
    )
    return table((*["joint"] * jointed, *headings, "unit", "status"), rows)


def score_table(result: ResultFields) -> str:
    if result.responses:
        return table(DIFFERENCE_HEADINGS, map(difference_cells, result.errors))
    name, errors = baseline(result.errors)
    return table(
        ("output", "RMS error", "relative", name, "trivial predictor", "outside the training range"),
        (
            (
                each.output,
                number(each.rmse),
                *map(percent, (each.relative, error, each.trivial, each.outside)),
            )
            for each, error in zip(result.errors, errors, strict=True)
        ),
    )


def html(result: ResultFields) -> str:
    stream = result.stream
    notes = [verdict_line(result.verdict), *(equation.text for equation in result.equations)]
    if line := learning_error_line(result):
        notes.append(line)
    notes += [f"{names}: {text}" for text, names in advice(result).items()]
    notes += mode_lines(result)
    notes += map(effect_line, effects(result))
    notes += [f"Warning ({each.kind}): {each.message}" for each in result.warnings]
    notes += [
        f"Change at {number(each.time)} s: {each.message}" for each in result.events if each.kind == "change"
    ]
    return (
        f"<div><p><b>{escape(result.model)}</b>: {stream.samples:,} samples, {stream.rejected:,} rejected, "
        f"{stream.missing:,} missing; fingerprint {escape(result.fingerprint)}</p>"
        f"{table(BAND_HEADINGS, band_rows(result)) if result.responses else ''}"
        f"{parameter_table(result) if result.parameters else ''}"
        f"{score_table(result) if result.errors else ''}"
        f"{''.join(f'<p>{escape(note)}</p>' for note in notes)}</div>"
    )


def plot(result: ResultFields) -> "Figure":
    from matplotlib import pyplot

    if plots := worth_drawing(bode.plots(result.responses, result.modes)):
        return _plot_responses(plots)
    if result.joints and not result.errors:
        return _plot_joints(result)
    rows = len(result.errors) * 2 or len(result.parameters) or 1
    figure, axes = pyplot.subplots(figsize=(8, 1.3 + 0.35 * rows), layout="constrained")
    if result.parameters and not result.errors:
        _plot_intervals(axes, result.parameters)
    else:
        _plot_errors(axes, result)
    _finish(axes, result.model)
    return figure


def _finish(axes: "Axes", title: str) -> None:
    axes.set_title(title, loc="left", parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.invert_yaxis()


def _plot_joints(result: ResultFields) -> "Figure":
    from matplotlib import pyplot

    groups = [each for each in joints.grouped(result) if each[1]]
    across, rows = min(len(groups), JOINTS_ACROSS), max(len(parameters) for _, parameters in groups)
    down = -(-len(groups) // across)
    figure = pyplot.figure(figsize=(7.5 * across, (1.1 + 0.24 * rows) * down), layout="constrained")
    for at, (title, parameters) in enumerate(groups, 1):
        axes = figure.add_subplot(down, across, at)
        _plot_intervals(axes, parameters)
        _finish(axes, f"joint {title}")
    return figure


def _plot_responses(plots: Sequence[bode.Bode]) -> "Figure":
    from matplotlib import pyplot

    across = min(len(plots), BODES_ACROSS)
    down = -(-len(plots) // across)
    figure = pyplot.figure(figsize=(max(8, 4 * across), 6 * down), layout="constrained")
    grid = figure.add_gridspec(down, across)
    for at, each in enumerate(plots):
        stack = grid[at].subgridspec(len(bode_axes.UPS), 1, height_ratios=bode_axes.HEIGHTS)
        panels = list(np.ravel(np.array(stack.subplots(sharex=True))))
        bode_axes.draw(panels, each, bode_axes.Colours(BLUE, AMBER, GREY, "black", "white"))
        for axes, up in zip(panels, bode_axes.UPS, strict=True):
            axes.set_ylabel(up)
            axes.grid(alpha=0.3)
            axes.spines[["top", "right"]].set_visible(False)
        panels[0].set_title(f"{each.output} / {each.input}", loc="left", parse_math=False)
        panels[-1].set_xlabel(bode_axes.ACROSS)
    return figure


def _plot_intervals(axes: "Axes", parameters: Mapping[str, Parameter]) -> None:
    """Parameters differ in unit and size, so each interval is drawn as a share of its own value."""
    labels, widest = [], 1.0
    for row, (name, each) in enumerate(parameters.items()):
        stated = "" if each.nominal is None else f" ({NOMINAL} {number(each.nominal)})"
        labels.append(f"{name} = {number(each.value)} {each.unit or ''}".rstrip() + stated)
        half = _half_width(each)
        if each.verdict == "identified" and half and each.value:
            share = 100 * half / abs(each.value)
            widest = max(widest, share)
            axes.errorbar(0, row, xerr=share, color=BLUE, marker="o", markersize=4, capsize=3)
            axes.annotate(f"±{share:.2g}%", (share, row), (6, 0), textcoords="offset points", va="center")
        else:
            axes.text(
                0, row, each.verdict, color=GREY if each.identified else AMBER, ha="center", va="center"
            )
    axes.set_yticks(range(len(labels)), labels, parse_math=False)
    axes.set(
        xlim=(-1.1 * widest, 1.35 * widest),
        ylim=(-0.6, len(labels) - 0.4),
        xlabel="95% interval, % of the estimate",
    )


def _plot_errors(axes: "Axes", result: ResultFields) -> None:
    series = [("model", BLUE, [each.relative for each in result.errors])]
    name, errors = baseline(result.errors)
    series += [(name, AMBER, errors)]
    series += [("trivial predictor", GREY, [each.trivial for each in result.errors])]
    names = [each.output for each in result.errors]
    if not names and result.free_run_error is not None:
        series, names = [(FREE_RUN, BLUE, [result.free_run_error])], ["free-run error"]
    elif not names:
        series, names = (
            [("predicted, then learned: not a test score", BLUE, [result.running_error])],
            ["running error"],
        )
    for at, (label, colour, shares) in enumerate(series):
        rows = [row + 0.27 * (at - (len(series) - 1) / 2) for row in range(len(names))]
        bars = axes.barh(rows, [100 * (share or 0) for share in shares], 0.25, color=colour, label=label)
        axes.bar_label(bars, [percent(share) for share in shares], padding=3)
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set_xlabel("RMS error, % of the target's standard deviation")
    axes.margins(x=0.12)
    axes.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 1), ncols=3)
