"""What a user does to a run, and what befalls its source, outlasts the run."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from rtid import load
from rtid.streams import silence
from rtid_host.commands.identify import identify
from rtid_host.plants.text import lines
from rtid_host.run.intake import Requests
from rtid_host.run.loop import Audience
from rtid_host.run.stopping import Stop
from wires import Wire, swinging

HEADER, rows_at = swinging(1000)
ROWS = HEADER + lines(rows_at(np.arange(6000)))


def acted(run_csv, *actions, **files):
    """Identifies a file twice over, and acts in between."""
    requests, waiting = Requests(), list(actions)

    def watch(progress):
        while waiting and progress.rows:
            requests.put(waiting.pop(0))

    return identify([str(run_csv)] * 2, {"model": "gimbal"}, Stop(), Audience(watch, requests), **files)


def samples(path):
    return load(path).result().stream.samples


def test_a_saved_model_survives_a_reset(rtid, run_csv):
    outcome = acted(run_csv, ("save", ""), ("reset", ""), save=Path("rig.rtid"))
    (last,) = Path().glob("rig-*.rtid")
    assert samples(last) == outcome.result.stream.samples
    assert samples("rig.rtid") + samples(last) == 20_000
    assert last.name in outcome.remarks[0]


def test_a_resumed_model_survives_a_reset(rtid, run_csv):
    rtid("identify", run_csv, "--model", "gimbal", "--save", path := Path("rig.rtid"))
    before = path.read_bytes()
    acted(run_csv, ("reset", ""), save=path, resume=path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("actions", [[("reset", "")], [("save", "")], [("reset", ""), ("save", "")]])
def test_otherwise_the_last_model_is_where_it_was_asked_for(rtid, run_csv, actions):
    outcome = acted(run_csv, *actions, save=Path("rig.rtid"))
    assert [path.name for path in Path().iterdir()] == ["rig.rtid"]
    assert samples("rig.rtid") == outcome.result.stream.samples


def test_a_note_outlasts_resets_and_is_replayed(rtid, run_csv):
    acted(run_csv, ("mark", "loose bolt"), ("reset", ""), ("reset", ""), record=Path("run.mcap"))
    events = rtid("replay", "run.mcap", "--json")["events"]
    assert [event["kind"] for event in events[:3]] == ["mark", "reset", "reset"]
    assert "before the reset: loose bolt" in rtid("replay", "run.mcap")


@pytest.mark.parametrize("fault", ["unplugged", "silent"])
def test_a_lost_port_is_not_a_finished_run(rtid, monkeypatch, fault):
    monkeypatch.setattr(silence, "SILENT_AFTER", 0.1)
    monkeypatch.setattr(silence, "USUAL_PAUSES", 0)

    def rig(wire):
        with closing(wire):
            wire.await_reader()
            wire.send(ROWS)
            wire.drain()
            if fault == "silent":
                time.sleep(2)
                os.kill(os.getpid(), signal.SIGINT)
                time.sleep(1)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(rig, wire := Wire())
        live = rtid("identify", wire.name, "--model", "axis", "--record", "run.mcap", "--json")
    assert (live["verdict"]["level"], live["verdict"]["summary"]) == ("caution", "The source was lost.")
    assert live["events"][-1]["kind"] == "disconnected"
    assert rtid("replay", "run.mcap", "--json")["verdict"] == live["verdict"]


def test_jumps_on_a_lossy_line_are_not_blamed_on_the_unit(rtid):
    rtid("simulate", "gimbal", "--lose", 0.01, "--duration", 10, "--out", "run.csv")
    verdict = rtid("identify", "run.csv", "--model", "gimbal", "--json")["verdict"]
    assert (verdict["level"], "damages characters" in verdict["summary"]) == ("bad", True)
    assert "check the cable" in verdict["advice"]
