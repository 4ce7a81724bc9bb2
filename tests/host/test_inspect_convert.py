import json
import shlex
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from mcap.reader import make_reader
from numpy.testing import assert_array_equal
from serial.tools import list_ports

from commands import started
from reading import read_all
from rtid_host.sources import open_source
from rtid_host.view import reading


def kinds(found):
    return [warning["kind"] for warning in found["warnings"]]


def test_ports(rtid, monkeypatch):
    monkeypatch.setattr(
        list_ports, "comports", lambda: [SimpleNamespace(device="COM3", description="Uno\x1b")]
    )
    assert "COM3  Uno\\x1b" in rtid("inspect")
    assert rtid("inspect", "--json")["ports"][0]["port"] == "COM3"


def test_counts_and_ranges(rtid):
    rows = [f"{k / 100},{k % 5},7" for k in range(400)]
    rows[10], rows[20] = "0.1,nan,7", "boot"
    Path("run.csv").write_text("\n".join(["t,q (deg),tau", *rows, *rows[30:90], ""]))
    found = rtid("inspect", "run.csv", "--json")
    assert found["stream"] == {"samples": 458, "rate": 100, "rejected": 2, "missing": 2, "restarts": 1}
    assert found["channels"][1] == {"name": "q", "unit": "deg", "low": 0, "high": 4, "empty": 1}
    assert kinds(found) == ["constant"]
    assert "line 22 is not a row" in rtid("inspect", "run.csv")


@pytest.mark.parametrize("clock", ["millis", "t", "stamp (ms)"])
def test_the_suggestion_identifies_the_rig(rtid, run_csv, clock):
    rows = np.loadtxt(run_csv, delimiter=",", skiprows=1) * [1000, 180 / np.pi, 180 / np.pi, 1, 1]
    header = f"{clock},yaw_deg,pitch_deg,yaw torque,pitch torque"
    np.savetxt("my run.csv", rows, "%.12g", ",", header=header, comments="")
    command = shlex.split(rtid("inspect", "my run.csv", "--json")["suggestion"])
    found, expected = rtid(*command[1:], "--json"), rtid("identify", run_csv, "--model", "gimbal", "--json")
    values = [result["parameters"]["azimuth_inertia"]["value"] for result in (found, expected)]
    assert values[0] == pytest.approx(values[1], rel=0.01)


@pytest.mark.parametrize(
    ("header", "flags"),
    [
        ("motor_angle,load_angle,torque,torque_cmd", "axis --position motor_angle --input torque"),
        ("q1,q2,tau_cmd,tau_meas", "axis --input tau_cmd"),
        ("left_pos,right_pos,right_volts,left_volts", "axis --position left_pos --input left_volts"),
        ("pan,tilt,tilt_iq,pan_iq", "gimbal --position pan,tilt --input pan_iq,tilt_iq"),
        ("current angle,target angle,pwm,x", "axis --position 'current angle' --input pwm"),
    ],
)
def test_a_gimbal_is_suggested_only_where_the_names_pair_up(rtid, header, flags):
    Path("run.csv").write_text(
        f"t,{header}\n" + "".join(f"{k / 100}{f',{k % 3 - 1}' * 4}\n" for k in range(50))
    )
    assert rtid("inspect", "run.csv", "--json")["suggestion"] == f"rtid identify run.csv --model {flags}"


@pytest.mark.parametrize(("baud", "limited"), [(115200, True), (230400, False), (9600, False)])
def test_the_baud_rate_as_the_limit(rtid, baud, limited):
    Path("run.txt").write_text(
        "t,a,b,c,d,e,f\n" + "".join(f"{k / 200:7.3f}{',-1.2345' * 6}\n" for k in range(900))
    )
    found = rtid("inspect", "run.txt", "--baud", baud, "--json")
    assert found["line_load"] == pytest.approx(200 * 56 * 10 / baud, rel=0.01)
    assert ("baud-limit" in kinds(found)) == limited


def test_a_port(rtid):
    with started("simulate", "gimbal", "--serial", "--wire", "frames", "--rate", "200") as rig:
        found = rtid("inspect", rig.stdout.readline().strip(), "--duration", 1, "--json")
    assert (found["form"], found["stream"]["rate"], kinds(found)) == ("rtid frames", 200, [])
    assert found["line_load"] == pytest.approx(200 * 48 * 10 / 115200, rel=0.05)


@pytest.mark.parametrize(
    ("name", "samples", "rate"),
    [
        ("lvm_short.lvm", 10, 25_600),
        ("tdms_raw1.tdms", 2000, 50_000),
        ("mat_testhdf5_7.4_GLNX86.mat", 9, None),
        ("rigol_DS1054Z-A.csv", 1200, 2e9),
        ("tek_TDS2022C_CH1.csv", 2500, 5e9),
        ("plotjuggler_motor_data.csv", 756, 1000),
    ],
)
def test_measured_files(rtid, shared, name, samples, rate):
    path = shared / "files" / name
    stream = rtid("inspect", path, "--json")["stream"]
    assert (stream["samples"], stream["rate"], stream["missing"]) == (samples, rate, 0)
    rtid("convert", path, "out.csv", *([] if rate else ["--rate", 2]))
    written, original = (
        np.loadtxt("out.csv", delimiter=",", skiprows=1),
        read_all(open_source(str(path))).samples,
    )
    assert_array_equal(written[:, -original.shape[1] :], original)
    assert written[1, 0] - written[0, 0] == pytest.approx(1 / (rate or 2), rel=1e-6, abs=0)


def test_csv_has_seconds_first_and_keeps_units_and_holes(rtid):
    Path("in.txt").write_text("q [deg];time (ms);=cmd\n1,5;250;nan\n2;500;1e-300\n")
    rtid("convert", "in.txt", "out.csv")
    assert Path("out.csv").read_text() == "time,q (deg),'=cmd\n0.25,1.5,\n0.5,2.0,1e-300\n"


def test_a_recording_converts_with_its_own_clock_to_the_same_result(rtid, run_csv):
    Path("in.csv").write_text(run_csv.read_text().replace("t,", "clock,", 1))
    live = rtid(
        "identify", "in.csv", "--model", "gimbal", "--time", "clock", "--record", "run.mcap", "--json"
    )
    rtid("convert", "run.mcap", "out.csv")
    assert rtid("identify", "out.csv", "--model", "gimbal", "--json")["fingerprint"] == live["fingerprint"]


def test_mcap_has_a_schema_and_a_message_for_each_row(rtid):
    Path("in.csv").write_text("t,q,u\n-0.5,1,2\nboot\n0,,3\n0.5,4,5\n")
    rtid("convert", "in.csv", "out.mcap")
    with open("out.mcap", "rb") as file:
        found = list(make_reader(file, validate_crcs=True).iter_messages("/samples"))
    assert [(message.log_time, json.loads(message.data)) for _, _, message in found] == [
        (0, {"time": -0.5, "q": 1, "u": 2}),
        (500_000_000, {"time": 0, "u": 3}),
        (1_000_000_000, {"time": 0.5, "q": 4, "u": 5}),
    ]
    schema, channel, _ = found[0]
    assert (schema.encoding, channel.message_encoding) == ("jsonschema", "json")
    assert list(json.loads(schema.data)["properties"]) == ["time", "q", "u"]
    assert "--force" in rtid("convert", "in.csv", "out.mcap", status=2)


@pytest.mark.parametrize(
    ("text", "out", "cause"),
    [
        ("1,2\n3,4\n", "out.csv", "--rate"),
        ("t,q\n1,2\n", "out.xlsx", ".csv or .mcap"),
        ("t,q\n1,2\n", "in.csv", "reads it"),
        ("t,q\n" + "0312,0001\n" * 50_000 + "FFE8,0002\n" * 5, "out.csv", "hexadecimal"),
    ],
    ids=range(4),
)
def test_a_refusal_changes_no_file(rtid, text, out, cause):
    before = {"in.csv": text, "out.csv": "old"}
    for name, content in before.items():
        Path(name).write_text(content)
    assert cause in rtid("convert", "in.csv", out, "--force", status=2)
    assert {path.name: path.read_text() for path in Path().iterdir()} == before


def test_progress_shows_on_a_long_file(monkeypatch, capsys):
    monkeypatch.setattr(reading, "LINE_PERIOD", 0)
    with reading.reading_bar() as advance:
        advance(2500, 10_000)
    assert capsys.readouterr().err == "2,500 rows (25%)\n"


def test_inputs_and_outputs_get_a_black_box_that_runs(rtid, shared):
    suggested = rtid("inspect", shared / "data/black-box/damper-train.mat", "--json")["suggestion"]
    result = rtid(*shlex.split(suggested)[1:], "--json")
    assert (result["model"], result["free_run_error"] < 0.15) == ("state-space", True)
