"""A frequency response in the terminal, in the report and on the page."""

import json
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from browsing import CHROMIUM, LAPTOP, PHONE, chromium, served
from flexible_drives import Drive, excitation
from reports import report
from rtid import Identifier
from rtid.identifier import model_of
from rtid.streams.source import Layout
from rtid_host.plants.text import lines
from rtid_host.run.progress import Progress, Watched
from rtid_host.view.answers import Observer
from rtid_host.view.axis_units import axis_units
from rtid_host.view.history import History
from tabs import ChromiumTab

RESPONSE = ("--model", "response")
TIME = np.arange(6000) / 1000
PUSHES = [excitation("noise", 6, seed=seed) for seed in (1, 2)]
MOTIONS = [
    drive.run(push, noise=2e-6, seed=seed)["position"]
    for seed, (drive, push) in enumerate(zip((Drive(), Drive(poles=((50, 0.03),))), PUSHES, strict=True))
]
GIMBAL = b"t,<i>yaw (rad),q2 (rad),tau1,tau2\n" + lines(np.column_stack([TIME, *MOTIONS, *PUSHES]))
BOTH = (*RESPONSE, "--position", "2,3", "--input", "4,5")


def write_sweep():
    """From 2 to 200 Hz in 12 s, and then once more."""
    push = np.tile(excitation("chirp", 12, low=2, high=200), 2)
    motion = Drive().run(push, noise=1e-7)["position"]
    rows = np.column_stack([np.arange(len(push)) / 1000, motion, np.gradient(motion), push])
    Path("sweep.csv").write_bytes(b"t,q,y (V),tau\n" + lines(rows))


def test_the_report_draws_each_axis_and_leads_to_tune(rtid):
    Path("run.csv").write_bytes(GIMBAL)
    page, _ = report(rtid, "identify", "run.csv", *BOTH, "--save", "my rig.rtid")
    assert list(page.images) == ["Frequency response", "Convergence", "Channels"]
    assert [each.notes for each in page.images["Frequency response"]] == [
        ["30 Hz", "40 Hz"],
        ["30 Hz", "50 Hz"],
    ]
    for part in ("rtid tune 'my rig.rtid'", "<i>yaw / tau1, in dB re 1 rad/(N·m)", "q2: resonance at"):
        assert part in page.text
    assert ["q2 / tau1", "none"] in [row[:2] for row in page.rows]
    assert "plain fit" not in page.text
    assert "i" not in page.tags

    page, _ = report(rtid, "validate", "my rig.rtid", "run.csv", "--scale", "q2=1.3")
    assert list(page.images) == ["Frequency response", "Channels"]
    (difference,) = (row[1] for row in page.rows if row[0] == "q2" and len(row) == 3)
    assert float(difference.rstrip("%")) == pytest.approx(100 * (1 - 1 / 1.3), abs=1)
    assert not any(part in page.text for part in ("rtid tune", "trivial predictor", "rtid export"))


@pytest.mark.parametrize("output", ["--position=q", "--output=y"])
def test_until_waits_for_the_end_of_a_sweep(rtid, output):
    write_sweep()
    shown = rtid("identify", "sweep.csv", *RESPONSE, output, "--input", "tau", "--until", 20)
    (ended,) = (float(line.split()[2]) for line in shown.splitlines() if line.startswith("settled at"))
    assert 12 < ended < 22
    assert "supported band" in shown
    assert "\nresonance at 40" in shown


def test_until_names_a_response_that_falls_short(rtid):
    Path("run.csv").write_bytes(GIMBAL)
    found = rtid(
        "identify", "run.csv", *RESPONSE, "--output", "q2", "--input", "tau1", "--until", 5, "--json"
    )
    (message,) = (each["message"] for each in found["warnings"] if each["kind"] == "not-settled")
    assert "q2 / tau1 is not identified" in message


def watched(model, watch):
    run = Watched(model, Progress(model.result, lambda: model, lambda: model), watch)
    run.begin("rig", Layout(("q", "tau")), {"position": ("q",), "input": ("tau",)})
    return run


@pytest.mark.parametrize(("kind", "stop"), [("chirp", "Not yet"), ("noise", "Yes")])
def test_a_tight_inertia_is_no_reason_to_stop_in_mid_sweep(kind, stop):
    model, observer = model_of(Identifier("response", rate=1000)), Observer()
    rows, run = Drive().run(excitation(kind, 9, low=3), noise=1e-7), watched(model, lambda _: None)
    for part in (slice(0, 5000), slice(5000, 7500)):
        model.update_many(**{role: values[part] for role, values in rows.items()})
        status = observer.status(run.progress)
    assert status.result.verdict.level == "good"
    assert status.answers[-1].headline == stop
    model.freeze()
    assert observer.status(run.progress).answers[1][::2] == ("Has the new response settled?", "Too early")


def test_motions_keep_their_units_beside_a_reference():
    model = model_of(Identifier("response", rate=1000))
    model.update_many(velocity=np.zeros((1, 2)), input=[0.0], reference=[0.0])
    speed = "rad/s or m/s"
    wanted = {"velocity_1": speed, "velocity_2": speed, "input": "N·m or N", "reference": "as logged"}
    assert axis_units(model) == wanted


def test_costly_looks_at_a_stored_run_are_few(monkeypatch):
    """Each look is said to cost 0.15 s, so the run grows by half between two, and no clock asks for more."""
    readings = iter(np.arange(0, 1000, 0.15))
    monkeypatch.setattr(time, "thread_time", lambda: next(readings))
    monkeypatch.setattr(time, "monotonic", lambda: 0.0)
    history = History()
    run = watched(model_of(Identifier("axis", rate=1000)), history.watch)
    run.update_many(position=MOTIONS[0][:, None], input=PUSHES[0][:, None])
    run.look(ended=True)
    times = history.snapshot().times
    assert 10 < len(times) < 16
    assert times[-1] == pytest.approx(6, abs=0.01)


@pytest.mark.skipif(not CHROMIUM, reason="no chromium: apt-get install chromium")
def test_the_page_plots_any_pair_also_after_the_run():
    with chromium() as browser, served("identify", "-", *BOTH, "--json", stdin=subprocess.PIPE) as (run, url):
        page = browser.new_page(viewport=LAPTOP)
        tab = ChromiumTab(page)
        tab.goto(url)
        run.stdin.write(GIMBAL.decode())
        run.stdin.flush()
        tab.expect(".band", "<i>yaw / tau1: supported from")
        result = json.loads(run.communicate(timeout=60)[0])
        tab.expect("#phase", "finished")
        tab.expect(".bode .annotation-text", ["30 Hz", "40 Hz", "30 Hz", "50 Hz"])
        shown = tab.all("main section:not([hidden])", "e.id")
        assert shown == [f"{name}-panel" for name in ("responses", "modes", "parameters", "channels")]
        line = tab.all(
            ".bode .plot", "e.data.find(({ hoverinfo, mode }) => mode + hoverinfo === 'linesx+y')"
        )[0]
        x, y = (np.array([each for each in line[key] if each is not None]) for key in "xy")
        assert np.median(abs(y - 20 * np.log10(abs(Drive().response(x))))) < 0.1
        assert len(x) > 0.9 * sum(result["responses"][0]["supported"])
        tab.expect_legible()

        page.locator(".bode select").last.focus()
        tab.press("End")
        tab.expect(".bode:last-child .band", "q2 / tau1: no point is supported")
        page.set_viewport_size(PHONE)
        page.emulate_media(color_scheme="dark")
        tab.expect(".bode:last-child .annotation-text", [])
        tab.expect_legible()
    assert not tab.errors
