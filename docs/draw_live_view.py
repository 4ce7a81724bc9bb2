"""Draws docs/live-view.png from a run of `rtid demo --web`. It needs the test extra, and chromium."""

import sys
from pathlib import Path

DOCS = Path(__file__).parent
sys.path.insert(0, str(DOCS.parent / "tests"))

from browsing import LAPTOP, chromium, served  # noqa: E402

with chromium() as browser, served("demo", "--duration", 120) as (_, url):
    page = browser.new_page(viewport=LAPTOP)
    page.goto(url)
    page.wait_for_timeout(8000)
    page.click("#label")
    page.keyboard.type("Inertias look steady\n")
    page.wait_for_timeout(6000)
    page.evaluate("document.activeElement.blur()")
    page.screenshot(path=DOCS / "live-view.png")
