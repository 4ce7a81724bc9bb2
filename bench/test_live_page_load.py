"""What open pages cost a fast run. Run with -s to see the figures."""

import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import psutil
import pytest

from browsing import LAPTOP, chromium, served, stalled_page
from flexible_drives import Drive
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


@pytest.mark.parametrize(("outputs", "inputs"), [(2, 2), (3, 1)])
def test_a_response_at_20_khz_with_a_terminal_and_a_page(outputs, inputs):
    rate, seconds, period = 20_000, 30, 40_000
    frequency = np.fft.rfftfreq(period, 1 / rate)[1:4001]
    pushes = np.exp(2j * np.pi * np.random.default_rng(0).random((inputs, len(frequency))))
    pushes *= np.arange(len(frequency)) % inputs == np.arange(inputs)[:, None]  # each has its own lines
    motions = Drive(rate=rate).response(frequency) * pushes[np.minimum(range(outputs), inputs - 1)]
    cycle = 1e3 * np.fft.irfft(np.pad([*motions, *pushes], ((0, 0), (1, 0))), period).T
    positions, torques = (
        ",".join(f"{name}{n + 1}" for n in range(count)) for name, count in (("q", outputs), ("tau", inputs))
    )
    header, wire = f"t,{positions},{torques}\n".encode(), Wire()
    flags = ("--model", "response", "--position", positions, "--input", torques, "--json")
    as_terminal = os.environ | {"FORCE_COLOR": "1", "TERM": "xterm"}

    def rows_at(numbers):
        return np.column_stack([numbers / rate, cycle[numbers % period]])

    with (
        chromium() as browser,
        served("identify", wire.name, *flags, env=as_terminal) as (run, url),
        ThreadPoolExecutor(2) as pool,
    ):
        screen, page = pool.submit(run.stderr.read), browser.new_page(viewport=LAPTOP)
        with closing(wire):
            page.goto(url)
            sent = pool.submit(list, wire.stream(header, rows_at, rate, seconds))
            page.locator("#responses .js-line").first.wait_for(state="attached")
            waits, sizes = [], []
            while not sent.done():
                page.wait_for_timeout(1000)
                state = page.request.get(url + "state")
                waits.append(state.json()["behind"])
                sizes.append(len(json.dumps(state.json()["responses"], separators=(",", ":"))))
            cpu = sum(psutil.Process(run.pid).cpu_times()[:2])
            wire.drain()
        page.get_by_text("Verdict:").wait_for()
        stream = json.loads(run.stdout.read())["stream"]
        assert "supported band" in screen.result()
    took = sent.result()[-1][0] - sent.result()[0][0]
    print(f"\n{stream} in {took:.2f} s; {cpu:.1f} s of CPU; waited {max(waits):.2f} s; {max(sizes):,} bytes")
    assert (stream["samples"], stream["rejected"], stream["missing"]) == (rate * seconds, 0, 0)
    assert took < seconds + 0.5
