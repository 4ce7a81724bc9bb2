"""The HTML report, and a result in a notebook."""

import hashlib
import io
import re
from importlib.metadata import version
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from matplotlib.image import imread

from browsing import CHROMIUM, chromium
from reports import Page, report
from rigs import gimbal_roles, identified, oscillator_roles, simulated, validated
from rtid import Identifier
from rtid.identifier import model_of

matplotlib.use("agg")


def test_a_physical_report_leads_with_the_verdict_and_keeps_names_as_text(rtid, run_csv, tmp_path):
    (tmp_path / "odd.csv").write_text(run_csv.read_text().replace("q1,q2,tau1", "<i>yaw</i>,q2,$\\tau$"))
    flags = ["--model", "gimbal", "--position", "2,3", "--input", "4,5"]
    page, result = report(rtid, "identify", "odd.csv", *flags, "--save", "run.rtid")
    assert page.text.strip().startswith("Every parameter is identified")
    assert f"{result['parameters']['coulomb_1']['value']:.5g}" in page.text
    checksum = hashlib.sha256(Path("odd.csv").read_bytes()).hexdigest()[:16]
    for part in (
        "kg·m²",
        "azimuth_inertia·[<i>yaw</i>]″",
        "about the elevation axis, q2",
        checksum,
        version("rtid"),
    ):
        assert part in page.text
    assert ["run.rtid", "model, saved"] in [row[:2] for row in page.rows]
    assert "i" not in page.tags
    assert list(page.images) == ["Friction", "Fit", "Residual spectrum", "Convergence", "Channels"]
    assert "<i>yaw</i> (rad)" in page.images["Channels"][0].labels
    assert "$\\tau$ (N·m)" in page.images["Fit"][0].labels
    for image in (image for images in page.images.values() for image in images):
        assert len(image.ticks["x"]) >= 3 <= len(image.ticks["y"])
        assert all(re.search(r"\(.+\)|^(kg|N|s$)", label) for label in image.labels), image.labels
    page, _ = report(rtid, "validate", "run.rtid", "odd.csv")
    assert "Stored parameters" in page.text
    assert "estimate" not in [cell for row in page.rows for cell in row]


@pytest.mark.parametrize(
    ("flags", "headline"),
    [("--scale q1=-1", "q1 accelerates against tau1"), ("--samples :100", "No parameter is identified")],
)
def test_a_bad_run_gets_a_bad_verdict(rtid, run_csv, flags, headline):
    assert (
        report(rtid, "identify", run_csv, "--model", "gimbal", *flags.split())[0]
        .text.strip()
        .startswith(headline)
    )


def test_a_change_is_in_view_and_in_the_time_of_its_file(rtid):
    rtid("simulate", "duffing", "--out", "healthy.csv", "--duration", 30)
    rtid(
        "simulate", "duffing", "--out", "damaged.csv", "--duration", 60, "--seed", 1, "--set", "damage_at=22"
    )
    flags = ["--model", "restoring-force", "--mass", 1, "--learner", "chebyshev", "--save", "g.rtid"]
    page, _ = report(rtid, "identify", "healthy.csv", *flags)
    assert "not yet tested" in page.text[:100]
    assert "force = tau − M·ddq" in page.text
    assert "force (N·m or N)" in page.images["Restoring force"][0].labels
    page, _ = report(rtid, "validate", "g.rtid", "damaged.csv", "--samples", "700:")
    said = re.match(r"\s*The rig changed at ([\d.]+) s.*that is t = ([\d.]+ s)", page.text, re.DOTALL)
    assert 22 <= float(said[2][:-2]) == pytest.approx(float(said[1]) + 7, abs=0.06)
    assert [row[0] for row in page.rows if "change" in row] == [said[2]]
    for title in ("Around the change", "Fit"):
        ticks = page.images[title][0].ticks["x"]
        assert 10 < min(ticks) < 22 < max(ticks) < 35


@pytest.mark.parametrize("command", ["identify", "train"])
def test_each_file_has_its_own_samples_and_its_own_time(rtid, command):
    for name, seconds in (("a.csv", 3), ("b.csv", 5)):
        rtid("simulate", "axis", "--out", name, "--duration", seconds)
    rows = np.loadtxt("b.csv", delimiter=",", skiprows=1)
    rows[:, 0] += 100
    rows[2000, 1] += 50
    np.savetxt("b.csv", rows, delimiter=",", header="t,q,tau", comments="")
    page, _ = report(rtid, command, "a.csv", "a.csv", "b.csv", "--model", "axis")
    listed = [row[:3] for row in page.rows if row[1].startswith("source")]
    assert listed == [
        ["a.csv", "source 1", "3,000"],
        ["a.csv", "source 2", "3,000"],
        ["b.csv", "source 3", "5,000"],
    ]
    (spike,) = [row[0] for row in page.rows if "spike" in row]
    assert re.fullmatch(r"8\.00\d s \(t = 102\.00\d s in b\.csv\)", spike)
    assert page.images["Channels"][0].notes == ["1", "2", "3"]
    assert 100 <= min(page.images["Fit"][0].ticks["x"]) < 105


def test_a_lossy_stream_takes_a_few_lines_and_keeps_its_scales(rtid):
    rtid("simulate", "gimbal", "--out", "lossy.csv", "--duration", 10, "--lose", 0.001)
    assert re.search(rb",\d{9,},", Path("lossy.csv").read_bytes())  # a number has lost its point
    page, result = report(rtid, "identify", "lossy.csv", "--model", "gimbal")
    kinds = [row[1] for row in page.rows if row[0].endswith(" s")]
    assert set(kinds) == {each["kind"] for each in result["events"]}
    assert len(kinds) <= 6 < 30 < len(result["events"])
    (spikes,) = [row[2] for row in page.rows if "spike" in row]
    assert f"There were {spikes} spike events" in str(result["warnings"])
    for image in (*page.images["Channels"], *page.images["Fit"]):
        assert (max(map(abs, image.ticks["y"])) <= 20, image.notes) == (True, [])


def test_a_fast_rig_shows_a_few_dozen_cycles(rtid):
    t = np.arange(8000) / 1000
    u = np.sin(2 * np.pi * 80 * t) + 0.3 * np.sin(2 * np.pi * 31 * t)
    y = 2 * u + np.random.default_rng(0).normal(0, 0.002, len(t))
    np.savetxt("fast.csv", np.column_stack([t, u, y]), delimiter=",", header="t,u,y", comments="")
    flags = "--input", "u", "--output", "y", "--learner", "polynomial", "--degree", 1, "--lags", 3
    page, _ = report(rtid, "identify", "fast.csv", "--model", "narx", *flags)
    assert "y[k] = f(y[k−1], …, y[k−3], u[k], …, u[k−3])" in page.text
    assert "Free-run error" in page.text
    (fit,) = page.images["Fit"]
    assert 12 <= 80 * np.ptp(fit.ticks["x"]) <= 30
    assert 0 < min(abs(tick) for tick in fit.ticks["y"] if tick) < 0.02


def test_a_users_table_is_written_out(tmp_path):
    (tmp_path / "own.toml").write_text(
        """axes = 2
        [terms]
        inertia = ["ddq1", "-(q1 - (q2 - 1)) / (2 * dq1)"]
        drag = ["0", "dq2**2 * -u1 + (q1 * q2)**3"]
        bias = ["1", "0"]"""
    )
    model = model_of(Identifier(tmp_path / "own.toml"))
    found = model.family.describe(model.engine, {"position": ["a", "b"], "input": ["f", "g"]})
    assert found.equations == [
        "f = inertia·a″ + bias",
        "g = inertia·(−(a − (b − 1))/(2·a′)) + drag·((b′)²·(−f) + (a·b)³)",
    ]
    assert found.meanings["bias"] == "The coefficient of 1 in f"


@pytest.mark.parametrize(
    ("name", "groups"),
    [
        ("axis", "gravity spring delay"),
        ("axis", "asymmetric"),
        ("gimbal", "offset spring"),
        ("gimbal", "shared-friction"),
        ("two-link", "delay"),
    ],
)
def test_every_built_in_parameter_has_a_meaning(name, groups):
    model = model_of(Identifier(name, with_groups=groups.split()))
    meanings = model.family.describe(model.engine, model.names()).meanings
    assert list(meanings) == list(model.result().parameters)
    assert not [each for each in meanings.values() if each.startswith("The coefficient of")]


@pytest.mark.parametrize("name", ["restoring-force", "state-space", "narx", "dynamic", "map"])
def test_every_learned_family_states_its_form(name):
    model = model_of(Identifier(name))
    found = model.family.describe(model.engine, model.names())
    assert all(channel in str(found) for channel in model.outputs())
    assert found.equations


OVERFLOWING = """() => [...document.querySelectorAll('body *')]
    .filter(each => each.getBoundingClientRect().right > document.body.getBoundingClientRect().right + 1
        || each.clientWidth && each.scrollWidth > each.clientWidth + 1)
    .map(each => each.outerHTML.slice(0, 80))"""
A4_TEXT = 688  # px, within the margins


@pytest.mark.skipif(not CHROMIUM, reason="no Chromium")
def test_it_fits_a_phone_and_a4_and_follows_the_theme(rtid):
    file, position = "a_long_file_name_" * 8 + ".csv", "controller.axes.azimuth.encoder.position_" * 3
    rtid("simulate", "axis", "--out", file, "--duration", 6, "--set", "lag=0.004", "--lose", 0.00002)
    Path(file).write_bytes(Path(file).read_bytes().replace(b"t,q,", f"t,{position},".encode(), 1))
    report(rtid, "identify", file, file, "--model", "axis", "--position", position, "--save", "axis.rtid")
    Path("report.html").rename("identified.html")
    report(rtid, "validate", "axis.rtid", file)
    with chromium() as browser:
        page = browser.new_page()
        for name in ("identified.html", "report.html"):
            page.goto(Path(name).resolve().as_uri())
            for width, media, theme in (
                (390, "screen", "dark"),
                (1366, "screen", "light"),
                (A4_TEXT, "print", "dark"),
            ):
                page.set_viewport_size({"width": width, "height": 800})
                page.emulate_media(media=media, color_scheme=theme)
                assert page.evaluate(OVERFLOWING) == []
                pixels = imread(io.BytesIO(page.locator("img").first.screenshot()))[..., :3]
                assert (np.median(pixels) < 0.2) == ((media, theme) == ("screen", "dark"))
        page.emulate_media(media="screen")
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        assert page.evaluate("document.querySelector(':target h2').textContent") == "What to do next"


def test_a_report_never_replaces_other_files(rtid, run_csv):
    assert "HTML" in rtid("identify", run_csv, "--model", "gimbal", "--report", run_csv, status=2)


def test_a_result_plots_and_displays():
    gimbal = identified("gimbal", gimbal_roles(simulated("gimbal", 3)[0]), rate=1000).result()
    labels = [label.get_text() for label in gimbal.plot().axes[0].get_yticklabels()]
    assert [label.split()[0] for label in labels] == list(gimbal.parameters)
    assert Page(gimbal._repr_html_()).tags.count("tr") == 1 + len(gimbal.parameters)
    rows = oscillator_roles(simulated("duffing", 14)[0])
    scored, _ = validated(identified("restoring-force", rows, rate=100, learner="chebyshev"), rows)
    (score,) = scored.errors
    bars = [bar.get_width() / 100 for bar in scored.plot().axes[0].patches]
    assert bars == pytest.approx([score.relative, score.linear, score.trivial])
