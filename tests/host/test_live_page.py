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

import pytest
from playwright.sync_api import expect

from browsing import CHROMIUM, LAPTOP, chromium, served, stalled_page
from commands import started
from rtid import load
from wires import Wire, swinging, wait_for

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("no chromium: apt-get install chromium")
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    complaints = []
    with browser.new_page(viewport=LAPTOP) as page:
        page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error))
        page.on(
            "request", lambda asked: asked.url.startswith("http://127.0.0.1:") or complaints.append(asked.url)
        )
        yield page
    assert not complaints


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


def test_the_page_follows_a_rig_and_its_buttons_replay_exactly(rtid, page):
    flags = ["--model", "gimbal", "--record", "run.mcap", "--json"]
    with (
        started("simulate", "gimbal", "--serial") as rig,
        served("identify", rig.stdout.readline().strip(), *flags) as (run, url),
    ):
        page.goto(url)
        for panel, plots in (("#channels", 4), ("#fits", 2), ("#parameters", 11), ("footer", 1)):
            expect(drawn(page, panel)).to_have_count(plots)
        expect(page.locator("#answers h2")).to_have_count(3)
        expect(page.locator("#summary")).not_to_have_text(page.inner_text("#summary"))

        page.fill("#label", "<i>bumped</i>")
        page.click("#mark")
        page.click("#reset")
        expect(page.locator("#events b")).to_have_text(["reset", "mark"])
        expect(page.locator(".parameter .value").first).to_have_text(re.compile(r"^1\.[23]"))
        page.click("#freeze")
        expect(page.locator("#phase")).to_have_text("frozen")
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
        assert page.evaluate("document.querySelector('.parameter .plot').data[2].x[0]") < 0.5
        live = finish(run, page)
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
        expect(page.locator("#surfaces .xtitle")).to_have_text("<b>yaw</b>")
        expect(page.locator("#channels .name").first).to_have_text("<b>yaw</b>")
        expect(page.locator("#equations")).to_contain_text("<b>yaw</b>")
        expect(page.locator("#surfaces .contourfill path").first).to_be_attached()
        expect(page.locator("#surfaces .scatterlayer .point").first).to_be_attached()
        finish(run, page)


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
    from rtid_host.view.history import History
    from rtid_host.view.web import server

    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.MonkeyPatch.context() as patch:
        patch.setattr(server, "USUAL_PORT", taken.getsockname()[1])
        with server.serving(History()) as served_page:
            assert urlsplit(served_page.url).hostname == "127.0.0.1"
            assert state(served_page.url) is None


def test_a_missing_extra_is_named(rtid, monkeypatch):
    monkeypatch.setitem(sys.modules, "plotly", None)
    assert "pip install '.[web]'" in rtid("demo", "--web", status=2)
