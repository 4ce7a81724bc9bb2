"""Signals, and standard streams that are closed or gone."""

import json
import os
import pty
import signal
import subprocess
from pathlib import Path

import pytest

import rtid as runtime
from commands import RTID, started
from rtid.streams import silence
from rtid.streams.backlog import Backlog
from rtid.validation import Validator
from rtid_host.commands import bench, simulate
from rtid_host.plants import gimbal_sets
from rtid_host.run import cutoff, progress
from rtid_host.run.learning import Learning
from rtid_host.run.table_writers import CsvWriter
from wires import recorded_rows, wait_for

GIMBAL = ["--model", "gimbal"]
SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]


@pytest.fixture(autouse=True)
def not_under_nohup():
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    yield
    signal.signal(signal.SIGHUP, before)


def signal_in(patch, owner, name, number, call=1):
    """The signal comes during that call of a function. Returns the keywords of every call."""
    function, calls = getattr(owner, name), []

    def signalling(*arguments, **keywords):
        calls.append(keywords)
        if len(calls) == call:
            signal.raise_signal(number)
        return function(*arguments, **keywords)

    patch.setattr(owner, name, signalling)
    return calls


def rows_of(calls):
    return [len(call["input"]) for call in calls]


@pytest.mark.parametrize("number", SIGNALS)
def test_a_signal_is_heard_in_mid_block_and_the_replay_ends_there(rtid, run_csv, monkeypatch, number):
    with monkeypatch.context() as patch:
        calls = signal_in(patch, Learning, "update_many", number, call=60)
        live = rtid("identify", run_csv, *GIMBAL, "--record", "run.mcap", "--save", "rig.rtid", "--json")
    assert len(calls) == 60
    rows = sum(rows_of(calls))
    assert live["stream"]["samples"] == rows < len(recorded_rows(Path("run.mcap")))
    assert runtime.load("rig.rtid").result().fingerprint == live["fingerprint"]
    assert rtid("identify", run_csv, *GIMBAL, "--samples", f":{rows}", "--json") == live
    again = rtid("replay", "run.mcap", "--json")
    assert (again["reproduced"], again["stream"]) == (True, live["stream"])
    assert rtid("replay", "run.mcap", "--every-row", "--json")["stream"]["samples"] > rows


def test_live_rows_after_the_cutoff_are_said_and_counted(rtid, monkeypatch):
    Path("daq.py").write_text(
        "import numpy as np\nfrom rtid.streams import Block, Layout\n"
        "class Daq:\n  def close(self): pass\n"
        "  def open(self):\n    self.blocks = iter([Block(np.random.rand(5000, 2))])\n"
        "    return Layout(('q', 'tau'), rate=1000, live=True)\n"
        "  def read(self): return next(self.blocks, None)\n"
    )
    with monkeypatch.context() as patch:
        patch.setattr(cutoff, "GRACE", 0)
        calls = signal_in(patch, Learning, "update_many", signal.SIGINT, call=9)
        live = rtid("identify", "python:daq.py:Daq", "--model", "axis", "--record", "run.mcap", "--json")
    assert len(calls) == 9
    assert live["stream"]["missing"] == 5000 - sum(rows_of(calls))
    again = rtid("replay", "run.mcap", "--json")
    assert (again["reproduced"], again["stream"], again["warnings"]) == (
        True,
        live["stream"],
        live["warnings"],
    )
    assert "fell-behind" in [warning["kind"] for warning in live["warnings"]]


@pytest.mark.parametrize(("ending", "lost"), [("None", False), ("time.sleep(0.01) or Block(ROWS[:0])", True)])
def test_a_source_that_has_sent_all_its_rows_is_not_lost(rtid, monkeypatch, ending, lost):
    Path("daq.py").write_text(
        "import time\nimport numpy as np\nfrom rtid.streams import Block, Layout\n"
        "ROWS = np.random.rand(5000, 2)\n"
        "class Daq:\n  def close(self): pass\n"
        "  def open(self):\n    self.blocks = [Block(ROWS)]\n"
        "    return Layout(('q', 'tau'), rate=1000, live=True)\n"
        f"  def read(self): return self.blocks.pop() if self.blocks else {ending}\n"
    )
    monkeypatch.setattr(silence, "SILENT_AFTER", 0)
    monkeypatch.setattr(silence, "USUAL_PAUSES", 0)
    monkeypatch.setattr(Backlog, "finished", property(lambda self: self._stopping))  # as if rows waited
    signal_in(monkeypatch, Learning, "update_many", signal.SIGINT, call=60)
    result = rtid("identify", "python:daq.py:Daq", "--model", "axis", "--json")
    assert ("source-lost" in [warning["kind"] for warning in result["warnings"]]) == lost


def test_a_slow_model_gets_small_pieces_and_the_same_bits(rtid, run_csv, monkeypatch):
    command = ["identify", run_csv, *GIMBAL, "--samples", ":1500", "--json"]
    usual = rtid(*command)
    monkeypatch.setattr(progress, "LONGEST_PIECE", 1e-9)
    calls = signal_in(monkeypatch, Learning, "update_many", None, call=0)
    assert rtid(*command) == usual
    assert set(rows_of(calls)[1:]) == {1}


@pytest.mark.parametrize(
    ("command", "owner", "name", "status"),
    [
        ("simulate axis --duration 9 --out out.csv", simulate.Wire, "encode", 1),
        ("simulate gimbal --grid viscous=1,2,3 --out out.csv", gimbal_sets, "_run", 1),
        ("convert {} out.csv", CsvWriter, "write", 1),
        ("validate rig.rtid {} --predictions out.csv", Validator, "update_many", 0),
    ],
)
def test_the_part_of_a_stopped_run_replaces_no_file(rtid, run_csv, monkeypatch, command, owner, name, status):
    rtid("identify", run_csv, *GIMBAL, "--save", "rig.rtid")
    Path("out.csv").write_text("older")
    signal_in(monkeypatch, owner, name, signal.SIGHUP)
    assert "out.csv is left as it was" in rtid(*command.format(run_csv).split(), "--force", status=status)
    assert Path("out.csv").read_text() == "older"
    assert sorted(os.listdir()) == ["out.csv", "rig.rtid"]


@pytest.mark.parametrize("number", SIGNALS)
def test_a_command_with_nothing_to_finish_just_stops(rtid, monkeypatch, number):
    signal_in(monkeypatch, bench, "measure", number)
    assert "Stopped before" in rtid("bench", status=1)


def test_nohup_is_respected(rtid, run_csv, monkeypatch):
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal_in(monkeypatch, Learning, "update_many", signal.SIGHUP)
    assert rtid("identify", run_csv, *GIMBAL, "--json")["stream"]["samples"] == 10_000


def feed_until_recorded(run, run_csv, path):
    run.stdin.write(run_csv.read_text())
    run.stdin.flush()
    return wait_for(lambda: path.exists() and path.stat().st_size > 300_000)


def test_a_terminal_that_hangs_up_costs_no_file(rtid, run_csv):
    near, far = pty.openpty()
    flags = [*GIMBAL, "--save", "rig.rtid", "--record", "run.mcap", "--report", "run.html"]
    with started("identify", "-", *flags, stdin=subprocess.PIPE, stdout=far, stderr=far) as run:
        os.close(far)
        feed_until_recorded(run, run_csv, Path("run.mcap"))
        wait_for(lambda: b"samples" in os.read(near, 1 << 16))
        os.close(near)
        run.send_signal(signal.SIGHUP)
        assert run.wait(60) == 0
    fingerprint = runtime.load("rig.rtid").result().fingerprint
    assert fingerprint in Path("run.html").read_text("utf-8")
    assert rtid("replay", "run.mcap", "--json")["live_fingerprint"] == fingerprint


def test_a_recordings_lock_dies_with_its_process(rtid, run_csv):
    command = ["identify", run_csv, "--record", "run.mcap", "--force"]
    with started("identify", "-", *command[2:], stdin=subprocess.PIPE) as run:
        feed_until_recorded(run, run_csv, Path("run.mcap"))
        assert "another run is recording" in rtid(*command, status=2)
    assert "Recorded 10,000 rows" in rtid(*command)
    assert os.listdir() == ["run.mcap"]


@pytest.mark.parametrize("redirection", [">&-", "2>&-", "<&- >&- 2>&-", ">&0 2>&0"])
@pytest.mark.parametrize("flags", [[], ["--strict", "--json"]], ids=["table", "strict"])
def test_a_closed_or_broken_stream_changes_nothing(rtid, run_csv, redirection, flags):
    command = ["identify", run_csv, *GIMBAL, "--samples", ":700", *flags, "--record", "run.mcap", "--save"]
    reader, broken_pipe = os.pipe()
    os.close(reader)
    shell = ["sh", "-c", f'exec "$@" {redirection}', "sh", *RTID, *command, "rig.rtid"]
    run = subprocess.run(shell, stdin=broken_pipe, capture_output=True, text=True)
    os.close(broken_pipe)
    assert run.returncode == (3 if flags else 0)
    assert not (flags and run.stdout) or json.loads(run.stdout)
    assert rtid("replay", "run.mcap", "--save", "again.rtid", "--json")["reproduced"]
    assert Path("rig.rtid").read_bytes() == Path("again.rtid").read_bytes()


def test_a_result_that_a_full_disk_refuses_is_a_failure(rtid, run_csv):
    with (
        open("/dev/full", "w") as full,
        started("identify", run_csv, *GIMBAL, "--save", "m", stdout=full) as run,
    ):
        assert "standard output: No space left" in run.stderr.read()
        assert run.wait() == 1
    assert runtime.load("m").result().stream.samples == 10_000
