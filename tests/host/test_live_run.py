"""A live run through unplugging, a slow learner, and a user's own DAQ."""

import json
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from commands import started
from rtid import limits
from rtid.streams.backlog import Backlog, Skipped
from rtid.streams.source import Block
from rtid_host.plants.text import lines
from rtid_host.run import intake
from rtid_host.run.learning import Learning
from wires import Wire, recorded_rows, swinging, wait_for

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "my_daq.py"
HEADER, rows_at = swinging(1000)


def text(first, last):
    return lines(rows_at(np.arange(first, last)))


def plug_in(link, *sessions):
    """A port under one name, as udev gives it, that is unplugged after each session."""

    def run():
        for data in sessions:
            with closing(Wire()) as wire:
                link.symlink_to(wire.name)
                wire.await_reader()
                wire.send(data)
                wire.drain()
                link.unlink()
            time.sleep(0.15)

    plugged = ThreadPoolExecutor(1).submit(run)
    wait_for(link.is_symlink)
    return plugged


def test_unplugging_is_survived_whether_or_not_the_rig_reboots(rtid, tmp_path):
    kept_its_power, rebooted = text(2499, 4000)[5:], b"booting\n" + HEADER + text(0, 2000)
    plugged = plug_in(tmp_path / "port", HEADER + text(0, 2000) + b"2.0,0", kept_its_power, rebooted)
    live = rtid("identify", "port", "--model", "axis", "--reconnect", 1, "--record", "run.mcap", "--json")
    plugged.result()
    assert [live["stream"][key] for key in ("samples", "missing", "restarts")] == [5500, 500, 1]
    links = [event["kind"] for event in live["events"] if "connected" in event["kind"]]
    assert links == ["disconnected", "reconnected"] * 2 + ["disconnected"] * 2
    assert live["parameters"]["inertia"]["value"] == pytest.approx(2, rel=0.01)
    assert rtid("replay", "run.mcap", "--json")["reproduced"]


def test_another_rig_on_the_port_ends_the_run_with_its_model(rtid, tmp_path):
    plugged = plug_in(tmp_path / "port", HEADER + text(0, 2000), b"t,a,b\n" + text(0, 500))
    assert "came back with the channels t, a, b" in rtid(
        "identify", "port", "--model", "axis", "--save", "rig.rtid", status=2
    )
    plugged.result()
    assert Path("rig.rtid").exists()


def test_a_slow_learner_skips_and_the_recording_is_whole(rtid, tmp_path, monkeypatch):
    learn, all_sent = Learning.update_many, []

    def stall_once(self, **signals):
        if signals["time"][-1] > 0.5:
            wait_for(lambda: all_sent)
        learn(self, **signals)

    def send(wire):
        with closing(wire):
            wire.await_reader()
            wire.send(HEADER)
            for first in range(0, 6000, 300):
                wire.send(text(first, first + 300))
                time.sleep(0.04)
            wait_for(lambda: Path("run.mcap").stat().st_size > 6000 * 24)
            all_sent.append(True)
            wire.drain()

    wire = Wire()
    with monkeypatch.context() as slow, ThreadPoolExecutor(1) as pool:
        slow.setattr(limits, "BACKLOG_BYTES", 30_000)
        slow.setattr(Learning, "update_many", stall_once)
        sent = pool.submit(send, wire)
        live = rtid("identify", wire.name, "--model", "axis", "--record", "run.mcap", "--json")
        sent.result()
    assert live["stream"]["samples"] + live["stream"]["missing"] == 6000
    (warning,) = (each for each in live["warnings"] if each["kind"] == "fell-behind")
    assert f"{live['stream']['missing']:,} rows" in warning["message"]
    assert_allclose(recorded_rows(tmp_path / "run.mcap"), rows_at(np.arange(6000)), atol=1e-9)
    assert rtid("replay", "run.mcap", "--json").items() >= (live | {"reproduced": True}).items()
    assert rtid("replay", "run.mcap", "--every-row", "--json")["stream"]["samples"] == 6000


class Counting:
    def __init__(self):
        self.blocks = (Block(np.full((1 << 15, 1), float(number))) for number in range(40))

    def read(self):
        return next(self.blocks, None)


@pytest.mark.parametrize("lossless", [False, True])
def test_the_backlog_is_bounded_and_accounts_for_every_block(monkeypatch, lossless):
    monkeypatch.setattr(limits, "BACKLOG_BYTES", 1 << 20)
    kept = []
    backlog = Backlog(Counting(), kept.append, lossless=lossless)
    wait_for(lambda: len(kept) >= (5 if lossless else 40))
    time.sleep(0.1)
    assert len(kept) == (5 if lossless else 40)
    taken = []
    while not backlog.finished:
        taken += filter(None, [backlog.take()])
    skipped = taken.pop(0) if not lossless else Skipped(0, 0)
    assert lossless or len(taken) <= 4
    assert_array_equal([block.samples[0, 0] for block in taken], range(skipped.blocks, 40))


def test_ctrl_c_ends_with_every_recorded_row_learned(rtid, tmp_path):
    flags = ["--model", "axis", "--record", "run.mcap", "--json"]
    with closing(Wire()) as wire, started("identify", wire.name, *flags, stderr=subprocess.DEVNULL) as run:
        stream = wire.stream(HEADER, rows_at, 1000, 60)
        next(sent for _, sent in stream if sent > 700 and Path("run.mcap").exists())
        run.send_signal(signal.SIGINT)
        list(stream)
        live = json.loads(run.communicate(timeout=60)[0])
    assert live["stream"]["samples"] == len(recorded_rows(tmp_path / "run.mcap"))
    assert rtid("replay", "run.mcap", "--json")["reproduced"]


def test_rows_that_ctrl_c_leaves_unlearned_are_said_and_counted(rtid, monkeypatch):
    Path("daq.py").write_text(
        "import threading\nimport numpy as np\nfrom rtid.streams import Block, Layout\n"
        "class Daq:\n  def close(self): pass\n"
        "  def open(self): return Layout(('q', 'tau'), rate=1000, live=True)\n"
        "  def read(self):\n    threading.Event().wait(0.002)\n    return Block(np.ones((10, 2)))\n"
    )
    learn = Learning.update_many

    def fall_behind(self, **signals):
        learn(self, **signals)
        wait_for(lambda: Path("run.mcap").stat().st_size > 20_000)
        signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patch:
        patch.setattr(Learning, "update_many", fall_behind)
        patch.setattr(intake, "LAST_ROWS", -1)
        live = rtid("identify", "python:daq.py:Daq", "--model", "axis", "--record", "run.mcap", "--json")
    missing = live["stream"]["missing"]
    assert 0 < missing == len(recorded_rows(Path("run.mcap"))) - live["stream"]["samples"]
    assert any(f"{missing:,} rows" in warning["message"] for warning in live["warnings"])
    assert rtid("replay", "run.mcap", "--json")["stream"] == live["stream"]


def test_the_example_daq(rtid):
    result = rtid("identify", f"python:{EXAMPLE}:MyDaq", "--model", "axis", "--duration", 3, "--json")
    assert result["stream"]["samples"] == 3000
    assert result["parameters"]["inertia"]["value"] == pytest.approx(2, rel=0.01)


@pytest.mark.parametrize(
    ("body", "cause"),
    [("return Block([1.0, 2.0, 3.0])", "shape (rows, 2)"), ("1 / 0", "in line 5: ZeroDivisionError")],
)
def test_a_mistake_in_a_users_daq_is_named(rtid, body, cause):
    Path("daq.py").write_text(
        "from rtid.streams import Block, Layout\nclass Daq:\n  def close(self): pass\n"
        f"  def open(self): return Layout(('q', 'tau'), rate=10, live=True)\n  def read(self): {body}\n"
    )
    assert cause in rtid("identify", "python:daq.py:Daq", "--model", "axis", status=2)


def test_until_stops_at_the_same_row_from_a_file_and_a_recording(rtid, run_csv):
    result = rtid("identify", run_csv, "--model", "gimbal", "--until", 10, "--record", "run.mcap", "--json")
    assert result["stream"]["samples"] < 10_000
    for each in result["parameters"].values():
        assert each["negligible"] or (each["high"] - each["low"]) / 2 <= 0.1 * abs(each["value"])
    assert rtid("replay", "run.mcap", "--speed", 30, "--json")["reproduced"]
    never = rtid("identify", run_csv, "--model", "gimbal", "--until", "0.001%", "--json")
    assert (never["stream"]["samples"], never["warnings"][-1]["kind"]) == (10_000, "not-settled")
    assert "physical model" in rtid("identify", run_csv, "--model", "narx", "--until", 1, status=2)
