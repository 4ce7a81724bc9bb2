"""A frequency response through the commands."""

import numpy as np
import pytest

from flexible_drives import TURN, Drive, excitation
from rtid_host.plants.text import lines
from wires import sending

INJECTED = excitation("multisine", 8, high=120)
ROLES = Drive().run(20 * INJECTED, step=TURN / 4096, loop_hz=3)
ROWS = np.column_stack(
    [np.arange(8000) / 1000, np.degrees(ROLES["position"]) % 360, ROLES["input"], INJECTED]
)
TEXT = b"t,q (deg),tau,r\n" + lines(ROWS)
FLAGS = ("--model", "response", "--reference", "r", "--json")


def test_a_live_run_replays_trains_and_validates(rtid):
    with sending(TEXT) as port:
        live = rtid("identify", port, *FLAGS, "--duration", 7.9, "--record", "run.mcap", "--save", "rig.rtid")
    assert live["verdict"]["level"] == "good"
    assert [each["frequency"] for each in live["modes"]] == pytest.approx([30, 40], rel=0.005)
    assert live["parameters"]["inertia"]["unit"] == "kg·m²"
    (response,) = live["responses"]
    assert (response["input"], response["output"]) == ("tau", "q")
    assert len({len(response[key]) for key in ("frequency", "real", "imaginary", "coherence")}) == 1
    again = rtid("replay", "run.mcap", "--json")
    assert (again["reproduced"], again["responses"]) == (True, live["responses"])
    assert rtid("train", "run.mcap", "--json")["fingerprint"] == live["fingerprint"]
    assert rtid("validate", "rig.rtid", "run.mcap", "--json")["verdict"]["level"] == "good"
    assert "predicts no samples" in rtid(
        "validate", "rig.rtid", "run.mcap", "--predictions", "p.csv", status=2
    )
    assert "no frozen form" in rtid("export", "rig.rtid", "--to", "out", "--frozen", status=2)


def test_only_a_response_takes_a_reference(rtid, tmp_path):
    (tmp_path / "run.csv").write_bytes(TEXT)
    refusal = rtid("identify", "run.csv", "--model", "axis", "--reference", "r", status=2)
    assert "does not read --reference" in refusal
