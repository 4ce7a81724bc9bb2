"""What `convert` writes as MCAP reads back."""

from pathlib import Path

import numpy as np
import pytest
from mcap.reader import make_reader
from numpy.testing import assert_allclose, assert_array_equal

from reading import read_all
from rtid.errors import InputError
from rtid_host.commands.replay import flags_for_training
from rtid_host.run.table_writers import McapWriter
from rtid_host.sources import open_source
from rtid_host.sources.files.recording import RecordingFile

RECORDING = Path(__file__).parents[1] / "fixtures" / "recording-v1.mcap"


def log_times(path):
    with open(path, "rb") as file:
        found = make_reader(file).iter_messages("/samples", log_time_order=False)
        return np.array([message.log_time for *_, message in found])


def test_rows_units_and_events_come_back(tmp_path):
    time, rows = np.arange(4) / 3, np.array([[1, 0.1], [np.nan, 0.2], [3, 1e-300], [4, -0.4]])
    with open(path := tmp_path / "out.mcap", "wb") as file:
        writer = McapWriter(file, [("q", "deg"), ("u", "")])
        for event in [("restart", 1, "Again."), ("gap", 12, "Lost."), ("gap", 0, "A new run.")]:
            writer.write(time, rows)
            writer.note(*event)
        writer.write(time, rows)
        writer.close()
    assert (np.diff(log_times(path)) > 0).all()
    source = open_source(str(path))
    layout = source.open()
    assert (layout.channels, layout.units) == (("t", "q", "u"), {"t": "s", "q": "deg"})
    blocks = list(iter(source.read, None))
    source.close()
    assert [len(block.samples) for block in blocks] == [4, 0, 4, 0, 4, 0, 4]
    assert [(event.kind, event.count) for block in blocks for event in block.events] == [
        *[("restart", 1), ("gap", 12), ("gap", 0)]
    ]
    assert_array_equal(np.vstack([block.samples for block in blocks]), np.tile(np.c_[time, rows], (4, 1)))
    assert flags_for_training(str(path), {}) == {}


@pytest.mark.parametrize(
    ("time", "expected"),
    [
        ([5, 6, 7, 8], [5, 6, 7, 8]),
        ([50, 51, 52, 0, 1], [50, 51, 52, 53, 54]),
        ([0, 1, 3, 2, 4, 4, np.nan, 5], [0, 1, 3, 3, 4, 4, 4, 5]),
    ],
)
def test_log_times_rise(tmp_path, time, expected):
    with open(tmp_path / "out.mcap", "wb") as file:
        writer = McapWriter(file, [("q", "")])
        writer.write(np.array(time) / 1000, np.ones((len(time), 1)))
        writer.close()
    found = log_times(tmp_path / "out.mcap")
    assert (np.diff(found) > 0).all()
    assert_allclose(found / 1e6, expected, atol=1e-5)


def test_a_restart_gives_the_same_runs(rtid, run_csv):
    header, *rows = run_csv.read_text().splitlines(keepends=True)
    Path("in.csv").write_text("".join([header, *rows[:1500], "boot\n", header, *rows[:1500]]))
    rtid("convert", "in.csv", "out.mcap")
    assert (np.diff(log_times("out.mcap")) > 0).all()
    assert_array_equal(*(read_all(open_source(name)).samples for name in ("in.csv", "out.mcap")))
    direct, again = (rtid("identify", name, "--model", "gimbal", "--json") for name in ("in.csv", "out.mcap"))
    assert direct["stream"]["restarts"] == 1
    assert (again["fingerprint"], again["stream"]) == (direct["fingerprint"], direct["stream"])


def test_a_cut_recording_stays_a_recording(tmp_path):
    data = RECORDING.read_bytes()
    for size in [*range(0, 700, 7), len(data) // 2]:
        (tmp_path / "cut.mcap").write_bytes(data[:size])
        source = open_source(str(tmp_path / "cut.mcap"))
        assert isinstance(source, RecordingFile)
        if size < 128:
            with pytest.raises(InputError, match=r"not an rtid recording|ends before its first samples"):
                source.open()
