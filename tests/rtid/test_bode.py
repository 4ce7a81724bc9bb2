"""The curves of a Bode plot, and a response in a notebook."""

import matplotlib
import numpy as np
import pytest
from numpy.testing import assert_allclose

from flexible_drives import Drive, excitation
from reports import Page
from rtid import Identifier
from rtid.results import Mode, Response, bode, display

matplotlib.use("agg")

FREQUENCY = np.geomspace(1, 400, 600)
MODES = [Mode("antiresonance", 30, 0.002, "q"), Mode("resonance", 40, 0.002, "q")]


def factor(mode):
    return 1 - (FREQUENCY / mode.frequency) ** 2 + 2j * mode.damping * FREQUENCY / mode.frequency


SIZE = abs(factor(MODES[0]) / factor(MODES[1])) / FREQUENCY**2
PHASE = -180 + np.angle(factor(MODES[0]), deg=True) - np.angle(factor(MODES[1]), deg=True) - 2 * FREQUENCY
GAPS = (abs(FREQUENCY - 30) < 2) | (abs(FREQUENCY - 40) < 2) | (abs(FREQUENCY - 100) < 10)


def response(supported):
    noise = np.random.default_rng(0).uniform(-180, 180, len(FREQUENCY))
    value = SIZE * np.exp(1j * np.radians(np.where(supported, PHASE, noise)))
    ones = np.ones(len(FREQUENCY))
    return Response("tau", "q", *map(tuple, (FREQUENCY, value.real, value.imag, ones, ones / 10, supported)))


@pytest.mark.parametrize("most_points", [None, (64, 64)])
def test_the_phase_is_the_true_one_and_no_line_crosses_a_gap(most_points):
    (plot,) = bode.plots([response(~GAPS)], MODES, most_points=most_points)
    line, _, faded = plot.measured
    known = np.isfinite(line.frequency)
    at = np.searchsorted(FREQUENCY, line.frequency[known])
    assert_allclose(line.values[:2, known], [20 * np.log10(SIZE[at]), PHASE[at]], atol=1e-6)
    assert_allclose(10 ** (line.high[0, known] / 20), 1.1 * SIZE[at])
    assert_allclose(np.sin(np.radians(PHASE[at] - line.low[1, known])), 0.1)
    gaps = FREQUENCY[GAPS][:, None]
    assert not ((line.frequency[:-1] < gaps) & (gaps < line.frequency[1:])).any()
    assert np.isin(faded.frequency, gaps).all()
    assert (~known).sum() == 3
    if most_points:
        assert known.sum() + len(faded.frequency) < 75
        assert np.nanmin(line.values[0]) == pytest.approx(20 * np.log10(SIZE[~GAPS].min()))
    else:
        assert (known.sum(), len(faded.frequency)) == ((~GAPS).sum(), GAPS.sum())


def test_a_new_response_takes_the_turn_of_the_stored_one():
    (plot,) = bode.plots([response(~GAPS)], MODES, [response(FREQUENCY > 300)])
    assert_allclose(plot.measured.line.values[1], PHASE[FREQUENCY > 300])


def test_a_band_names_a_wide_hole():
    assert display.band_cells(response(~GAPS))[1] == "1 to 400 Hz"
    assert display.band_cells(response(abs(FREQUENCY - 200) > 150))[1] == "1 to 400 Hz, but not 49.9 to 351"


def test_lone_points_and_no_support_still_have_scales():
    (lone,) = bode.plots([response(np.arange(600) == 9)], [])
    assert (lone.measured.line.frequency.size, list(lone.measured.lone.frequency)) == (0, [FREQUENCY[9]])
    (none,) = bode.plots([response(np.zeros(600, bool))], [])
    assert all(len(scale.ticks) >= 2 for each in (lone, none) for scale in (each.frequency, *each.scales))


def test_a_response_plots_and_displays():
    identifier = Identifier("response", rate=1000)
    identifier.update_many(**Drive().run(excitation("noise", 6)))
    result = identifier.result()
    magnitude, phase, _ = result.plot().axes
    (x, decibels), (_, degrees) = (
        next(line for line in axes.lines if line.get_label() == "this run").get_data()
        for axes in (magnitude, phase)
    )
    drawn = 10 ** (decibels / 20) * np.exp(1j * np.radians(degrees))
    assert np.nanmedian(abs(drawn / Drive().response(np.nan_to_num(x, nan=1)) - 1)) < 0.01
    assert degrees[0] == pytest.approx(-180, abs=15)
    assert [text.get_text() for text in magnitude.texts] == ["30 Hz", "40 Hz"]
    page = Page(result._repr_html_())
    assert page.rows[1][0] == "position / input"
    assert "plain fit" not in page.text
