"""The Bode plots of a frequency response."""

from collections.abc import Iterator

from rtid.results import Result, bode, bode_axes, display
from rtid_host.view.axis_units import decibels
from rtid_host.view.report import drawing
from rtid_host.view.report.drawing import BLUE, GREY, INK, LEVELS, PAPER, Picture
from rtid_host.view.report.figures import Scene

SIZE = (drawing.HALF[0], 4.4)
COLOURS = bode_axes.Colours(measured=BLUE, stored=LEVELS["caution"], faded=GREY, marks=INK, paper=PAPER)


def responses(scene: Scene, result: Result) -> Iterator[Picture]:
    plots = display.worth_drawing(bode.plots(result.responses, result.modes, scene.snapshot.status.tried))
    for each in plots:
        panels = drawing.stack(bode_axes.ACROSS, bode_axes.UPS, SIZE, bode_axes.HEIGHTS)
        bode_axes.draw(panels, each, COLOURS)
        if each.stored:
            drawing.legend(panels[0])
        caption = f"{each.output} / {each.input}, in {decibels(each.output, each.input, scene.record.units)}"
        yield drawing.picture(caption, panels[0], wide=len(plots) == 1)
