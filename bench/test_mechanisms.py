"""A six-joint arm at 5 kHz. Run with -s to see the figures."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import psutil
import pytest

import mechanisms
import rtid
from browsing import LAPTOP, chromium, served
from rtid_host.latency import subjects
from rtid_host.latency.measure import measure
from wires import Wire

RATE = 5000


@pytest.fixture
def urdf(tmp_path):
    (path := tmp_path / "arm.urdf").write_text(mechanisms.arm())
    return path


def test_the_worst_update(urdf, record):
    """As rtid bench gives it: through start-up, growing motion, jitter and lost rows."""
    rtid.Identifier(urdf, rate=RATE).save(path := urdf.with_suffix(".rtid"))
    found = measure(subjects.saved(path), 2, None)
    record({"in a block": found.block_ns, "mean": found.stressed.mean, "worst": found.stressed.worst})
    print(f"\nsafe up to {found.safe_rate:,.0f} Hz")
    assert found.stressed.worst <= 3 * found.stressed.mean
    assert found.safe_rate > RATE


def test_live_with_a_terminal_and_a_page(urdf):
    seconds, wire = 30, Wire()
    rows = np.column_stack(list(mechanisms.driven(mechanisms.arm(), seconds, RATE)[0].values()))
    names = ["t", *(f"{stem}{joint}" for stem in ("q", "tau") for joint in range(1, 7))]
    as_terminal = os.environ | {"FORCE_COLOR": "1", "TERM": "xterm"}
    with (
        chromium() as browser,
        served("identify", wire.name, "--model", urdf, "--json", env=as_terminal) as (run, url),
        ThreadPoolExecutor(2) as pool,
    ):
        screen, page = pool.submit(run.stderr.read), browser.new_page(viewport=LAPTOP)
        with closing(wire):
            page.goto(url)
            sent = pool.submit(
                list, wire.stream(f"{','.join(names)}\n".encode(), rows.__getitem__, RATE, seconds)
            )
            page.locator("#parameters .js-line").first.wait_for(state="attached")
            waits, sizes = [], []
            while not sent.done():
                page.wait_for_timeout(1000)
                state = page.request.get(url + "state")
                waits.append(state.json()["behind"])
                sizes.append(len(state.body()))
            cpu = sum(psutil.Process(run.pid).cpu_times()[:2])
            wire.drain()
        page.get_by_text("Verdict:").wait_for()
        stream = json.loads(run.stdout.read())["stream"]
        assert "least certain" in screen.result()
    took = sent.result()[-1][0] - sent.result()[0][0]
    print(f"\n{stream} in {took:.2f} s; {cpu:.1f} s of CPU; waited {max(waits):.2f} s; {max(sizes):,} bytes")
    assert (stream["samples"], stream["rejected"], stream["missing"]) == (RATE * seconds, 0, 0)
    assert took < seconds + 0.5
