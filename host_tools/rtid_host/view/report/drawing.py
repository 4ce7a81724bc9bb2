"""Draws one panel as one SVG image, in the reader's theme. A page wraps such images to its width."""

import base64
import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from rtid_host.view.text import printable

Array = NDArray[np.float64]
Size = tuple[float, float]  # inches

# With these, the text is 10 to 15 px high on a phone, on a laptop and on A4.
THIRD, HALF, WIDE = (3.3, 1.75), (4.1, 2.2), 9.6
CHARACTER, LINE = 0.08, 0.17  # inches, of the text
LONGEST_NAME = 16  # characters on an axis; the caption has it whole

PAPER, INK, GRID, GREY, BLUE, VIOLET = "#ffffff", "#1c2430", "#e6e9ee", "#8f99a5", "#1f5fc4", "#8a44b8"
LEVELS = {"good": "#167a48", "caution": "#96620a", "bad": "#bb2d2d", "plain": GREY}
IN_THE_DARK = {
    PAPER: "#14181e",
    INK: "#e2e7ee",
    GRID: "#2a313b",
    GREY: "#7d8896",
    BLUE: "#72abff",
    VIOLET: "#d0a0f5",
    LEVELS["good"]: "#5fd096",
    LEVELS["caution"]: "#ecb550",
    LEVELS["bad"]: "#ff8a8a",
}
_THEMED = re.compile("|".join(IN_THE_DARK))
_DARK_STYLE = "@media (prefers-color-scheme: dark) {{svg {{{}}}}}".format(
    ";".join(f"--c{light[1:]}:{dark}" for light, dark in IN_THE_DARK.items())
)
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "rtid",
    "text.parse_math": False,  # a channel's name may hold a dollar sign
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.xmargin": 0,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-6, 7),
    "grid.color": GRID,
    "lines.linewidth": 1.1,
    "legend.frameon": False,
    "path.simplify_threshold": 0.25,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
    **dict.fromkeys(("xtick.color", "ytick.color"), GREY),
}


class Picture(NamedTuple):
    caption: str
    image: str  # a data URL
    wide: str | None = None  # the same for a wide page, where it takes a whole row


@contextmanager
def styled() -> Iterator[None]:
    # The browser draws the text, so a glyph that matplotlib lacks is no loss.
    with matplotlib.rc_context(STYLE), warnings.catch_warnings(action="ignore"):
        yield


def label(name: str, unit: str) -> str:
    name = printable(name)
    short = name if len(name) <= LONGEST_NAME else f"…{name[1 - LONGEST_NAME :]}"
    return f"{short} ({printable(unit)})"


def panel(across: str, up: str, size: Size = HALF) -> Axes:
    """Its axes get these labels."""
    (axes,) = stack(across, [up], size)
    return axes


def stack(across: str, ups: list[str], size: Size, heights: list[float] | None = None) -> list[Axes]:
    """Panels above each other, with one horizontal axis."""
    figure = Figure(size)
    panels = list(figure.subplots(len(ups), sharex=True, squeeze=False, height_ratios=heights)[:, 0])
    for axes, up in zip(panels, ups, strict=True):
        fits = len(up) * CHARACTER < size[1] / len(ups)
        axes.set_ylabel(printable(up if fits else up.replace(" (", "\n(", 1)))
        axes.locator_params(axis="y", nbins=4, min_n_ticks=3, steps=[1, 2, 5, 10])
        axes.locator_params(axis="x", nbins=5, min_n_ticks=3, steps=[1, 2, 5, 10])
    panels[-1].set_xlabel(printable(across))
    return panels


def legend(axes: Axes) -> None:
    axes.legend(
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=3,
        borderaxespad=0,
        borderpad=0.2,
        handlelength=1.2,
        columnspacing=1,
    )


def picture(caption: str, axes: Axes, *, wide: bool = False) -> Picture:
    figure = axes.figure
    assert isinstance(figure, Figure)
    narrow = _image(figure)
    if not wide:
        return Picture(caption, narrow)
    figure.set_figwidth(WIDE)
    if axes.get_xscale() == "linear":
        axes.locator_params(axis="x", nbins=10)
    return Picture(caption, narrow, _image(figure))


def extremes(times: Array, values: Array, most: int) -> tuple[Array, Array]:
    """At most about so many points, with each stretch's least and greatest, so that no peak is lost."""
    if (width := 2 * len(values) // most) < 3:
        return times, values
    bins = values[: len(values) // width * width].reshape(-1, width)
    picks = [np.where(np.isnan(bins), np.inf, sign * bins).argmin(axis=1) for sign in (1, -1)]
    rows = np.sort(np.column_stack(picks) + np.arange(len(bins))[:, None] * width).ravel()
    return times[rows], values[rows]


def _image(figure: Figure) -> str:
    _fit_margins(figure)
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    svg = text.getvalue()
    svg = re.sub(r"<[^>]+>", _compact, svg[svg.index("<svg") :]).replace(
        "</style>", f"{_DARK_STYLE}</style>", 1
    )
    return "data:image/svg+xml;base64," + base64.b64encode(re.sub(r">\s+<", "><", svg).encode()).decode()


def _compact(tag: re.Match[str]) -> str:
    """With colours that follow the theme, and coordinates to a hundredth of a point."""
    themed = _THEMED.sub(lambda colour: f"var(--c{colour[0][1:]},{colour[0]})", tag[0])
    return (
        re.sub(r"(\.\d\d)\d+", r"\1", themed).replace(" \nL ", " ") if themed.startswith("<path") else themed
    )


def _fit_margins(figure: Figure) -> None:
    """From the labels' lengths. A layout engine would take longer than the drawing."""
    panels = [each for each in figure.axes if each.get_subplotspec()]
    width, height = figure.get_size_inches()
    left = max(_ticks_width(each) + LINE * (1 + each.get_ylabel().count("\n")) for each in panels) + 0.2
    bars = [bar for each in panels for bar in each.child_axes]
    right = 0.25 + max((0.3 + LINE + _ticks_width(bar) for bar in bars), default=0)
    figure.subplots_adjust(left / width, 0.45 / height, 1 - right / width, 1 - 0.22 / height, hspace=0.18)
    for each in panels:
        each.yaxis.set_label_coords(
            -(left - 0.02 - LINE * (1 + each.get_ylabel().count("\n"))) / (width - left - right), 0.5
        )


def _ticks_width(axes: Any) -> float:
    axis = axes.yaxis
    return CHARACTER * max(
        map(len, axis.get_major_formatter().format_ticks(axis.get_majorticklocs())), default=0
    )
