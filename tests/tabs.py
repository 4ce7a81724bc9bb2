"""One way to use a tab of Chromium or of a stock Firefox, with real keys and a real pointer.

Playwright cannot drive a stock Firefox, so that is spoken to in WebDriver BiDi.
"""

import json
import shutil
import subprocess
import time
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from wires import PATIENCE, wait_for

LEGIBILITY = Path(__file__).with_name("legibility.js").read_text()
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
# Beside those that Firefox itself sets under remote control, such as no updates and no telemetry.
NO_BACKGROUND_NETWORK = {
    "app.normandy.enabled": False,
    "browser.newtabpage.enabled": False,
    "browser.region.update.enabled": False,
    "browser.safebrowsing.update.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "extensions.getAddons.cache.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.trr.mode": 5,
}
WEBDRIVER_KEYS = {
    "Backspace": "\ue003",
    "Tab": "\ue004",
    "Enter": "\ue007",
    "Shift": "\ue008",
    "Escape": "\ue00c",
    "Space": " ",
}


class Tab:
    """A subclass has `goto`, `evaluate`, `press`, `type` and `click`, and lists the scripts' `errors`."""

    def all(self, selector, expression="e.textContent"):
        """The expression, of each element `e`."""
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(e => {expression})")

    def one(self, selector, expression="e.textContent"):
        (found,) = self.all(selector, expression)
        return found

    def focused(self):
        return self.evaluate("document.activeElement.id")

    def expect_legible(self):
        """Plots follow a change of size or theme a moment later."""
        self.expect("html", [[]], f"(\n{LEGIBILITY})")

    def expect(self, selector, wanted, expression="e.textContent"):
        """Waits for the list `wanted`, or for a first element that holds the text `wanted`."""
        deadline = time.monotonic() + PATIENCE
        while True:
            found = self.all(selector, expression)
            if found == wanted or (isinstance(wanted, str) and found and wanted in found[0]):
                return
            assert time.monotonic() < deadline, (
                selector,
                found,
                self.one("body", "e.innerText"),
                self.errors,
            )
            time.sleep(0.1)


class ChromiumTab(Tab):
    def __init__(self, page):
        self.page, self.errors = page, []
        self.goto, self.evaluate, self.click = page.goto, page.evaluate, page.click
        self.press, self.type = page.keyboard.press, page.keyboard.type
        page.on("pageerror", lambda error: self.errors.append(str(error)))


class Firefox:
    def __init__(self, connection):
        self.errors = []
        self._connection, self._numbers = connection, count()

    def call(self, method, **params):
        number = next(self._numbers)
        self._connection.send(json.dumps({"id": number, "method": method, "params": params}))
        while (message := json.loads(self._connection.recv(PATIENCE))).get("id") != number:
            if (
                message.get("params", {}).get("type") == "javascript"
                and message["params"]["level"] == "error"
            ):
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]


class FirefoxTab(Tab):
    def __init__(self, browser, viewport):
        self._browser, self.errors = browser, browser.errors
        self.errors.clear()
        self._context = browser.call("browsingContext.create", type="tab")["context"]
        self._call("browsingContext.setViewport", viewport=viewport)

    def _call(self, method, **params):
        return self._browser.call(method, context=self._context, **params)

    def close(self):
        self._call("browsingContext.close")

    def goto(self, url):
        self._call("browsingContext.navigate", url=url, wait="complete")

    def evaluate(self, expression):
        answer = self._browser.call(
            "script.evaluate",
            expression=f"Promise.resolve({expression}).then(value => JSON.stringify(value ?? null))",
            target={"context": self._context},
            awaitPromise=True,
        )
        assert answer["type"] == "success", answer
        return json.loads(answer["result"]["value"])

    def _perform(self, device, actions):
        self._call("input.performActions", actions=[{"type": device, "id": device, "actions": actions}])

    def press(self, chord):
        keys = [WEBDRIVER_KEYS[name] for name in chord.split("+")]
        strokes = [*(("keyDown", key) for key in keys), *(("keyUp", key) for key in reversed(keys))]
        self._perform("key", [{"type": kind, "value": key} for kind, key in strokes])

    def type(self, text):
        self._perform("key", [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")])

    def click(self, selector):
        box = self.one(selector, "e.getBoundingClientRect()")
        move = {"type": "pointerMove", "x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        self._perform(
            "pointer", [move, *({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))]
        )


@contextmanager
def firefox(profile: Path):
    from websockets.sync.client import connect

    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in NO_BACKGROUND_NETWORK.items())
    (profile / "user.js").write_text("".join(lines))
    command = [FIREFOX, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0"]

    def address():
        assert process.poll() is None, "Firefox did not start"
        with suppress(OSError, ValueError):  # until it has been written
            return json.loads((profile / "WebDriverBiDiServer.json").read_text())

    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            url = "ws://{ws_host}:{ws_port}/session".format(**wait_for(address))
            with connect(url, open_timeout=PATIENCE, ping_interval=None, proxy=None) as connection:
                browser = Firefox(connection)
                browser.call("session.new", capabilities={})
                browser.call("session.subscribe", events=["log.entryAdded"])
                yield browser
        finally:
            process.terminate()
