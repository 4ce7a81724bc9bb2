"""The live page as someone at a rig uses it: with real keys, in two browsers, and when things go wrong."""

import json
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from browsing import CHROMIUM, LAPTOP, PHONE, chromium, served
from rtid import load
from tabs import FIREFOX, ChromiumTab, FirefoxTab, firefox
from wires import Wire, swinging

RATE = 200
SIZES = {"laptop": LAPTOP, "phone": PHONE}
BUTTONS = "#desk button"


@pytest.fixture(scope="module")
def chromium_browser():
    if not CHROMIUM:
        pytest.skip("no chromium: apt-get install chromium")
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def firefox_browser(tmp_path_factory):
    pytest.importorskip("websockets", reason="no websockets: pip install '.[test]'")
    if not FIREFOX:
        pytest.skip("no Firefox: apt-get install firefox-esr")
    with firefox(tmp_path_factory.mktemp("firefox")) as browser:
        yield browser


@pytest.fixture
def tab(request, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    name, size = request.param.split("-")
    browser = request.getfixturevalue(f"{name}_browser")
    if name == "firefox":
        with closing(FirefoxTab(browser, SIZES[size])) as tab:
            yield tab
    else:
        with browser.new_page(viewport=SIZES[size]) as page:
            yield (tab := ChromiumTab(page))
    assert not tab.errors


@contextmanager
def swinging_axis(*flags, port=0):
    """Yields rtid on a serial port, its address, and a function that pulls the cable."""
    wire, pulled = Wire(), threading.Event()

    def send():
        with closing(wire):
            for _ in wire.stream(*swinging(RATE), RATE, 600):
                if pulled.is_set():
                    return

    with ThreadPoolExecutor(1) as pool, served("identify", wire.name, "--json", *flags, port=port) as page:
        pool.submit(send)
        try:
            yield *page, pulled.set
        finally:
            pulled.set()


def tab_to(tab, wanted, key="Tab"):
    tab.press(key)
    assert tab.focused() == wanted
    assert tab.one(f"#{wanted}", "getComputedStyle(e).outlineStyle") == "solid"


def await_update(tab):
    tab.expect("#summary", [True], f"e.textContent !== {json.dumps(tab.one('#summary'))}")


@pytest.mark.parametrize("tab", ["chromium-laptop", "firefox-phone"], indirect=True)
def test_keys_alone_mark_save_and_reset_and_nothing_is_lost(tab):
    folder = Path("models")
    folder.mkdir()
    with swinging_axis("--model", "axis", "--save", folder / "rig.rtid") as (run, url, _):
        tab.goto(url)
        tab.expect(BUTTONS, [False] * 4, "e.disabled")
        tab_to(tab, "label")
        tab.type("<b>Bolt 3</b> & 5 µm looser")
        await_update(tab)
        for _ in range(2):
            tab.press("Backspace")
        tab.type("e")
        tab.press("Enter")
        tab.expect("#feedback", "Marked. <b>Bolt 3</b> & 5 µm loose (sample")
        assert (tab.focused(), tab.one("#label", "e.value")) == ("label", "")

        for button in ("mark", "freeze", "save"):
            tab_to(tab, button)
        folder.rmdir()
        tab.press("Enter")
        tab.expect("#feedback", "Save failed. The model was not saved")
        await_update(tab)
        assert tab.one("#feedback", "[e.className, e.firstChild.textContent]") == ["caution", "Save failed."]
        folder.mkdir()
        tab.expect(".parameter .value", [True, False, False, False], "Math.abs(e.textContent - 2) < 0.02")
        tab.press("Space")
        tab.expect("#feedback", "Saved.")
        saved = (folder / "rig.rtid").read_bytes()

        tab_to(tab, "reset")
        for refusal in ("Escape", "Enter"):  # Cancel has the focus
            tab.press("Enter")
            assert (tab.one("dialog", "e.open"), tab.focused()) == (True, "confirm-no")
            tab.press(refusal)
            tab.expect("dialog", [False], "e.open")
            assert tab.focused() == "reset"
        tab.press("Enter")
        tab_to(tab, "confirm-yes")
        tab.press("Enter")
        tab.expect("#feedback", "Reset. The model")
        tab_to(tab, "events")
        assert tab.all("#events b") == ["reset", "save", "unsaved", "mark"]
        assert tab.all("#desk", "e.getBoundingClientRect().bottom < innerHeight") == [True]

        run.send_signal(signal.SIGINT)
        tab.expect("#phase", ["finished"])
        result = json.loads(run.communicate(timeout=60)[0])
    tab.expect_legible()
    assert (folder / "rig.rtid").read_bytes() == saved
    assert load(folder / "rig.rtid").result().parameters["inertia"].value == pytest.approx(2, rel=0.02)
    assert any("5 µm loose" in event["message"] for event in result["events"])


@pytest.mark.parametrize("tab", ["chromium-phone", "firefox-laptop"], indirect=True)
def test_the_page_outlives_a_suspension_a_pulled_cable_a_new_run_and_a_kill(tab):
    with swinging_axis("--model", "axis") as (run, url, pull_cable):
        tab.goto(url)
        tab.expect("#verdict", ["good"], "e.className")
        tab.click("#label")
        tab.type("still mine")
        tab_to(tab, "mark")

        run.send_signal(signal.SIGSTOP)
        tab.expect("#phase", ["stale: rtid is not answering"])
        assert (tab.all(".good"), tab.all(BUTTONS, "e.disabled")) == ([], [True] * 4)
        run.send_signal(signal.SIGCONT)
        tab.expect("#phase", ["learning"])
        assert (tab.focused(), tab.one("#label", "e.value")) == ("mark", "still mine")

        pull_cable()
        tab.expect("#verdict strong", "Verdict:")
        verdict = json.loads(run.communicate(timeout=60)[0])["verdict"]
    tab.expect_legible()
    assert tab.one("#phase") == "source lost"
    assert tab.one("#verdict", "e.className") == verdict["level"] != "good"
    assert tab.all("#answers article", "e.className === 'good'")[::2] == [False, False]
    assert "source-lost" in tab.all("#warnings b")
    assert tab.all("#events b")[0] == "disconnected"

    with swinging_axis("--record", "run.mcap", port=urlsplit(url).port) as (run, again, _):
        assert again == url
        tab.expect("#phase", ["recording"])
        assert tab.all(".parameter, #fits .lane, #events li, #warnings p") == []
        assert tab.all(BUTTONS, "e.disabled") == [False, True, True, True]

        tab.click("#label")
        run.kill()
        run.wait()
        tab.press("Enter")
        tab.expect("#feedback", "Your note is back in its box.")
        assert (tab.one("#feedback", "e.className"), tab.one("#label", "e.value")) == ("bad", "still mine")
        tab.expect("#phase", ["stale: rtid is not answering"])
        assert tab.all(".good") == []
