"""What open pages cost a fast run. Run with -s to see the figures."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil

from browsing import LAPTOP, chromium, served, stalled_page
from wires import Wire, swinging


def test_two_pages_and_a_stalled_connection_at_10_khz():
    rate, seconds = 10_000, 60
    header, rows_at = swinging(rate)
    wire = Wire()
    with (
        chromium() as browser,
        served("identify", wire.name, "--model", "axis", "--json") as (run, url),
        stalled_page(url),
    ):
        threading.Thread(target=run.stderr.read, daemon=True).start()
        process, megabytes = psutil.Process(run.pid), []
        with closing(wire), ThreadPoolExecutor(1) as pool:
            sent = pool.submit(list, wire.stream(header, rows_at, rate, seconds))
            watching, hanging = (browser.new_page(viewport=LAPTOP) for _ in range(2))
            for page in (watching, hanging):
                page.goto(url)
                page.locator("#fits .js-line").first.wait_for(state="attached")
            debugger = hanging.context.new_cdp_session(hanging)
            debugger.send("Debugger.enable")
            debugger.send("Debugger.pause")
            while not sent.done():
                watching.wait_for_timeout(1000)
                megabytes.append(process.memory_info().rss / 1e6)
            cpu = sum(process.cpu_times()[:2])
            wire.drain()
        watching.get_by_text("Verdict:").wait_for()
        stream = json.loads(run.stdout.read())["stream"]
    took, steady = sent.result()[-1][0] - sent.result()[0][0], megabytes[len(megabytes) // 3 :]
    print(f"\n{stream} in {took:.2f} s; {cpu:.1f} s of CPU; {min(steady):.0f} to {max(steady):.0f} MB")
    assert (stream["samples"], stream["rejected"], stream["missing"]) == (rate * seconds, 0, 0)
    assert took < seconds + 0.5
