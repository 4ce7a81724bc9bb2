"""The live page, driven in a real browser."""

import http.client
import json
import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy.signal import lfilter

from browsing import CHROMIUM, LAPTOP, PHONE, chromium, served, stalled_page
from commands import started
from rtid import load
from rtid_host.commands.identify import identify
from rtid_host.plants.text import lines
from rtid_host.run.loop import Audience
from rtid_host.run.stopping import Stop
from rtid_host.view.history import History
from rtid_host.view.web import server
from tabs import ChromiumTab
from wires import Wire, swinging, wait_for

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("no chromium: apt-get install chromium")
    with chromium() as browser:
        yield browser


def is_complaint(message):
    """A page goes on asking after rtid has gone."""
    return message.type == "error" and "net::ERR_" not in message.text


@pytest.fixture
def page(browser):
    complaints = []
    with browser.new_page(viewport=LAPTOP) as page:
        page.on("console", lambda message: is_complaint(message) and complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error))
        page.on(
            "request", lambda asked: asked.url.startswith("http://127.0.0.1:") or complaints.append(asked.url)
        )
        yield page
    assert not complaints


@pytest.fixture
def any_port(monkeypatch):
    monkeypatch.setattr(server, "USUAL_PORT", 0)


def ask(url, path, method="GET", **headers):
    with closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)) as connection:
        connection.request(
            method, path, headers={key.replace("_", "-"): each for key, each in headers.items()}
        )
        answer = connection.getresponse()
        return answer.status, answer.read()


def state(url):
    return json.loads(ask(url, "/state")[1])


def finish(run, page=None):
    run.send_signal(signal.SIGINT)
    if page:
        expect(page.locator("#phase")).to_have_text("finished")
    out, err = run.communicate(timeout=60)
    assert (run.returncode, "Traceback" in err) == (0, False), err
    return json.loads(out)


def drawn(page, panel):
    return page.locator(f"{panel} .js-plotly-plot:has(.scatterlayer path.js-line)")


def expect_legible_everywhere(page):
    tab = ChromiumTab(page)
    for viewport, theme, paper in ((LAPTOP, "light", "#ffffff"), (PHONE, "dark", "#1a2029")):
        page.set_viewport_size(viewport)
        page.emulate_media(color_scheme=theme)
        fitted = "e.layout?.width === e.getBoundingClientRect().width && e.layout.paper_bgcolor"
        tab.expect(
            "html",
            [[paper]],
            f"[...new Set([...e.querySelectorAll('section:not([hidden]) .plot')].map(e => {fitted}))]",
        )
        tab.expect_legible()


def watch_to_the_end(page, rows, *arguments, status=0):
    """Returns the result of a run on standard input."""
    with served(*arguments, "-", "--json", stdin=subprocess.PIPE) as (run, url):
        page.goto(url)
        run.stdin.write(rows)
        run.stdin.flush()
        expect(page.locator("#verdict")).to_be_visible()
        out, err = run.communicate(timeout=60)
    assert run.returncode == status, err
    result = json.loads(out)
    expect(page.locator("#verdict strong")).to_have_text(f"Verdict: {result['verdict']['level']}.")
    expect(page.locator("#verdict b")).to_have_text(result["verdict"]["summary"])
    return result


def test_the_page_follows_a_rig_and_its_buttons_replay_exactly(rtid, page):
    flags = ["--model", "gimbal", "--record", "run.mcap", "--json"]
    with (
        started("simulate", "gimbal", "--serial") as rig,
        served("identify", rig.stdout.readline().strip(), *flags) as (run, url),
    ):
        page.goto(url)
        for panel, plots in (("#channels", 4), ("#fits", 2), ("#parameters", 11), ("#timeline-panel", 1)):
            expect(drawn(page, panel)).to_have_count(plots)
        expect(page.locator("#answers h2")).to_have_count(3)
        expect(page.locator("#summary")).not_to_have_text(page.inner_text("#summary"))

        page.click("#label")
        page.keyboard.type("<i>bumped</i>")
        page.click("#mark")
        page.click("#reset")
        page.click("#confirm-yes")
        expect(page.locator("#events b")).to_have_text(["reset", "mark"])
        expect(page.locator(".parameter .value").first).to_have_text(re.compile(r"^1\.[23]"))
        page.click("#freeze")
        expect(page.locator("#phase")).to_have_text("frozen")
        expect(page.locator("#scores b")).to_have_text([re.compile(r"^\d[\d.]*%$")] * 2)
        frozen = state(url)
        page.click("#save")
        expect(page.locator("#events b").first).to_have_text("save")
        later = state(url)
        assert later["stream"]["samples"] > frozen["stream"]["samples"]
        assert later["parameters"][0]["now"] == frozen["parameters"][0]["now"]
        page.click("#freeze")
        expect(page.locator("#phase")).to_have_text("learning")

        page.reload()
        expect(page.locator("#events span").last).to_contain_text("<i>bumped</i>")
        expect(drawn(page, "#parameters")).to_have_count(11)
        marked = next(event["time"] for event in frozen["events"] if event["kind"] == "mark")
        first = page.evaluate("document.querySelector('.parameter .plot').data[2].x[0]")
        assert first < marked  # the plots keep what came before the reset and the reload
        live = finish(run, page)
    expect(page.locator(".parameter").last).to_be_in_viewport()
    expect_legible_everywhere(page)
    (saved,) = Path().glob("model-*.rtid")
    assert load(saved).result().parameters["azimuth_inertia"].value == frozen["parameters"][0]["now"]["value"]
    assert rtid("replay", "run.mcap", "--json").items() >= (live | {"reproduced": True}).items()
    assert rtid("replay", "run.mcap", "--every-row", "--json")["fingerprint"] != live["fingerprint"]


def test_a_replayed_surface_draws_and_a_name_stays_text(rtid, page):
    rtid("simulate", "duffing", "--out", "run.csv")
    header, rows = Path("run.csv").read_text().split("\n", 1)
    Path("run.csv").write_text(
        ",".join("<b>yaw</b>" if n == "q" else n for n in header.split(",")) + "\n" + rows
    )
    flags = ["--model", "restoring-force", "--learner", "chebyshev", "--position", "<b>yaw</b>"]
    rtid("identify", "run.csv", *flags, "--record", "run.mcap")
    with served("replay", "run.mcap", "--speed", 1, "--json") as (run, url):
        page.goto(url)
        expect(page.locator("#surfaces .xtitle")).to_have_text("<b>yaw</b> (rad or m)")
        expect(page.locator("#channels .name").first).to_have_text("<b>yaw</b>")
        expect(page.locator("#equations")).to_contain_text("<b>yaw</b>")
        expect(page.locator("#surfaces .contourfill path").first).to_be_attached()
        expect(page.locator("#surfaces .scatterlayer .point").first).to_be_attached()
        finish(run, page)
    expect_legible_everywhere(page)


def test_a_flawed_axis_shows_its_effects_friction_plain_fit_and_warnings(rtid, page):
    rtid("simulate", "axis", "--set", "lag=0.004", "--set", "stribeck=1.5", "--out", "run.csv")
    rows = Path("run.csv").read_text().replace("t,q,tau", "t,q [rad],tau [Nm]")
    result = watch_to_the_end(page, rows, "identify", "--model", "axis", "--until", 0.001)
    for _ in range(2):  # it goes on asking, and keeps the result
        page.wait_for_event("requestfailed")
    expect(page.locator("#phase")).to_have_text("finished")
    expect(page.locator("#verdict")).to_have_class("caution")
    expect(page.locator("#warnings .caution b")).to_have_text(["not-settled"])
    expect(page.locator(".pill.good")).to_have_count(0)
    assert result["effects"]
    expect(page.locator("#effects span")).to_have_text([each["message"] for each in result["effects"]])
    shown = float(page.locator(".plain-fit").first.inner_text().removeprefix("plain fit"))
    assert shown == pytest.approx(result["parameters"]["inertia"]["plain"], rel=1e-3)
    expect(page.locator("#channels .unit")).to_have_text(["rad", "N·m"])
    expect(page.locator("#friction .xtitle")).to_have_text("speed of q (rad/s)")
    low, high, curve = (page.evaluate(f"friction.querySelector('.plot').data[{at}]") for at in (3, 4, 5))
    assert low["y"][-1] < curve["y"][-1] < high["y"][-1]
    assert curve["y"][-1] == pytest.approx(0.3 + 0.25 * curve["x"][-1], rel=0.02)  # the plant's own
    expect_legible_everywhere(page)


def test_modes_the_free_run_error_and_a_useless_score_are_shown(rtid, page):
    names = [f"current_of_the_left_front_wheel_motor_controller_in_phase_{phase}" for phase in "ab"]
    drive, other = np.random.default_rng(0).normal(size=(2, 3000))
    pole = np.exp(2 * np.pi * 5 / 100 * (-0.05 + 1j * np.sqrt(1 - 0.05**2)))  # 5 Hz, with 5% damping
    response = lfilter([0, 1], np.poly([pole, pole.conjugate()]).real, drive)

    def rows(output):
        table = np.column_stack([np.arange(len(drive)) / 100, drive, output])
        return ",".join(["t", *names]) + "\n" + lines(table).decode()

    flags = ["--model", "state-space", "--linear", "--states", 2, "--input", names[0], "--output", names[1]]
    result = watch_to_the_end(page, rows(response + 0.01 * other), "identify", *flags, "--save", "rig.rtid")
    expect(page.locator("#modes")).to_contain_text(re.compile(r"resonance at (5|5\.0\d*|4\.9\d*) Hz"))
    shown = re.match(r"Free-run error ([\d.]+)%", page.inner_text("#error-note"))
    assert float(shown[1]) == pytest.approx(100 * result["free_run_error"], rel=0.01)
    assert sorted(page.locator("#channels .name").all_inner_texts()) == names
    expect_legible_everywhere(page)

    result = watch_to_the_end(page, rows(other * response.std()), "validate", "rig.rtid")
    expect(page.locator("#verdict")).to_have_class("bad")
    expect(page.locator("#answers article").last).to_have_class("bad")
    expect(page.locator("#scores b")).to_have_text(f"{100 * result['errors'][0]['relative']:.0f}%")


def test_every_range_gets_a_scale_that_says_where_its_ticks_are(page, any_port):
    random = np.random.default_rng(0)
    middles = random.choice([-1, 0, 1], 600) * 10 ** random.uniform(-12, 12, 600)
    halves = np.where(middles, abs(middles), 1) * 10 ** random.uniform(-8, 2, 600)
    cases = [
        *(("linear", [middle - half, middle + half]) for middle, half in zip(middles, halves, strict=True)),
        *(("logarithmic", list(10 ** np.cumsum(random.uniform(-1, 1, 2) ** 3 * 8))) for _ in range(600)),
        *(("linear", each) for each in ([0, 0], [np.nan, np.nan])),
        *(("logarithmic", each) for each in ([], [0, None], [10, 10])),
    ]
    cases = [(kind, values, 2 + at % 6) for at, (kind, values) in enumerate(cases)]
    with server.serving(History()) as empty:
        page.route("**/favicon.ico", lambda route: route.fulfill(body=""))
        page.goto(f"{empty.url}theme.css")  # any document of that origin may import its scripts
        script = "cases => import('./scales.js').then(s => cases.map(([kind, ...rest]) => s[kind](...rest)))"
        axes = page.evaluate(script, cases)
    for (kind, _, most), axis in zip(cases, axes, strict=True):
        ticks, (low, high) = np.array(axis["tickvals"]), axis["range"]
        assert 2 <= len(ticks) <= most
        read = [float(text.replace("−", "-")) for text in axis["ticktext"]]
        assert read == pytest.approx(ticks, rel=1e-9, abs=0)
        places = ((ticks if kind == "linear" else np.log10(ticks)) - low) / (high - low)
        assert -1e-6 < places[0] < places[-1] < 1 + 1e-6
        assert np.diff(places).min() > 0.5 / most


def test_a_stuck_run_is_stale_though_its_server_answers(page, tmp_path, any_port, monkeypatch):
    header, rows_at = swinging(200)
    (path := tmp_path / "run.csv").write_bytes(header + lines(rows_at(np.arange(2000))))
    history = History()  # it is never told of the end
    result = identify([str(path)], {"model": "axis"}, Stop(), Audience(history.watch)).result
    monkeypatch.setattr("rtid_host.view.web.state.STUCK_AFTER", 0.3)
    with server.serving(history) as stuck:
        page.goto(stuck.url)
        expect(page.locator("#phase")).to_have_text("stale: rtid is stuck")
        expect(page.locator(".good, button:enabled:visible")).to_have_count(0)
        history.conclude(result)
        expect(page.locator("#phase")).to_have_text("finished")
        expect(page.locator("#verdict")).to_have_class("good")


def test_an_error_is_told_on_the_page(page):
    with served("identify", "-", "--model", "axis", stdin=subprocess.PIPE) as (run, url):
        with page.expect_response("**/state"):
            page.goto(url)
        _, err = run.communicate("t,a,b\n" + "".join(f"{row},1,2\n" for row in range(50)), timeout=60)
    assert run.returncode == 2
    expect(page.locator("#phase")).to_have_text("failed")
    expect(page.locator("#notice span")).to_have_text(err.partition("error: ")[2])


def test_an_output_that_fails_at_the_end_leaves_nothing_green(page, tmp_path):
    header, rows_at = swinging(200)
    (folder := tmp_path / "models").mkdir()
    flags = ["--model", "axis", "--save", folder / "rig.rtid"]
    with served("identify", "-", *flags, stdin=subprocess.PIPE) as (run, url):
        page.goto(url)
        run.stdin.write((header + lines(rows_at(np.arange(2000)))).decode())
        run.stdin.flush()
        expect(page.locator("#verdict")).to_be_visible()
        folder.rmdir()
        assert "Verdict: good." in run.communicate(timeout=60)[0]
    expect(page.locator("#phase")).to_have_text("failed")
    expect(page.locator("#notice")).to_contain_text("rig.rtid")
    expect(page.locator(".good")).to_have_count(0)


def test_a_run_that_only_records_shows_the_units_of_its_source(tmp_path):
    with served("identify", "-", "--record", tmp_path / "run.mcap", stdin=subprocess.PIPE) as (run, url):
        run.stdin.write("t,q [deg],tau\n" + "".join(f"{row / 100},{row},1\n" for row in range(200)))
        run.stdin.flush()
        assert [each["unit"] for each in wait_for(lambda: state(url))["channels"]] == ["deg", "as logged"]


def test_only_the_page_itself_may_ask_or_act(rtid, run_csv):
    rtid("identify", run_csv, "--model", "gimbal", "--save", "rig.rtid")
    with served("validate", "rig.rtid", "-", "--json", stdin=subprocess.PIPE) as (run, url):
        assert ask(url, "/actions/mark", "POST", X_Rtid="1")[0] == 409
        run.stdin.write(run_csv.read_text())
        run.stdin.flush()
        wait_for(lambda: (state(url) or {}).get("fits"))
        for foreign in (
            {"Host": "rig.example"},
            {"Origin": "http://rig.example"},
            {"Sec_Fetch_Site": "cross-site"},
        ):
            assert ask(url, "/state", **foreign)[0] == 403
            assert ask(url, "/actions/mark", "POST", X_Rtid="1", **foreign)[0] == 403
        assert ask(url, "/actions/mark", "POST")[0] == 403
        assert ask(url, "/actions/mark")[0] == ask(url, "/server.py")[0] == 404
        assert ask(url, "/actions/reset", "POST", X_Rtid="1")[0] == 409
        assert ask(url, "/actions/mark?run=another", "POST", X_Rtid="1")[0] == 409
        assert ask(url, "/actions/mark", "POST", X_Rtid="1", Host="localhost:9000")[0] == 202
        wait_for(lambda: state(url)["events"])
        assert [event["kind"] for event in finish(run)["events"]] == ["mark"]


def test_a_stalled_page_costs_no_sample():
    header, rows_at = swinging(10_000)
    wire = Wire()
    with served("identify", wire.name, "--model", "axis", "--json") as (run, url), stalled_page(url):
        with closing(wire), ThreadPoolExecutor(1) as pool:
            sent = pool.submit(list, wire.stream(header, rows_at, 10_000, 2))
            wait_for(lambda: state(url) and sent.done())
            wire.drain()
        out, err = run.communicate(timeout=60)
    assert json.loads(out)["stream"] == {
        "samples": 20_000,
        "rate": 1e4,
        "rejected": 0,
        "missing": 0,
        "restarts": 0,
    }
    assert "Traceback" not in err


def test_a_busy_port_number_is_passed_over():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.MonkeyPatch.context() as patch:
        patch.setattr(server, "USUAL_PORT", taken.getsockname()[1])
        with server.serving(History()) as served_page:
            assert urlsplit(served_page.url).hostname == "127.0.0.1"
            assert state(served_page.url) is None


def test_a_missing_extra_is_named(rtid, monkeypatch):
    monkeypatch.setitem(sys.modules, "plotly", None)
    assert "pip install '.[web]'" in rtid("demo", "--web", status=2)
