"""Draws docs/live-view.png from a run of `rtid demo --web`. It needs the test extra, and chromium."""

import sys
from pathlib import Path

DOCS = Path(__file__).parent
sys.path.insert(0, str(DOCS.parent / "tests"))

from browsing import LAPTOP, chromium, served  # noqa: E402

with chromium() as browser, served("demo", "--duration", 60) as (_, url):
    page = browser.new_page(viewport=LAPTOP)
    page.goto(url)
    page.get_by_text("Can I stop?Yes").wait_for(timeout=60_000)
    page.fill("#label", "Estimates look settled")
    page.click("#mark")
    page.wait_for_timeout(5000)
    page.screenshot(path=DOCS / "live-view.png")
