"""CAN, on python-can's virtual bus and in generated logs. `struct` packs the frames, apart from the DBC."""

import gzip
import struct
import sys
import zlib
from contextlib import closing
from pathlib import Path

import can
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from reading import read_all
from rtid import limits
from rtid.errors import InputError
from rtid.streams import silence
from rtid_host.link import Link
from rtid_host.sources import open_source
from rtid_host.sources.can import bus
from wires import swinging, wait_for

DBC = """VERSION ""
BU_: Drive
BO_ 256 Motion: 8 Drive
 SG_ Angle : 0|32@1- (1E-006,0) [0|0] "rad" Drive
 SG_ Torque : 39|16@0- (0.01,0) [0|0] "Nm" Drive
 SG_ State : 48|8@1+ (1,0) [0|0] "" Drive
BO_ 2147484160 Load: 4 Drive
 SG_ Force : 0|32@1- (1,0) [0|0] "Nm" Drive
BO_ 768 Status: 4 Drive
 SG_ Page M : 0|8@1+ (1,0) [0|0] "" Drive
 SG_ Heat m0 : 8|8@1+ (1,-40) [0|0] "°C" Drive
 SG_ Supply m1 : 8|8@1+ (0.5,0) [0|0] "V" Drive
 SG_ State : 16|8@1+ (1,0) [0|0] "" Drive
 SG_ Time : 24|8@1+ (1,0) [0|0] "h" Drive
VAL_ 256 State 0 "Idle" 3 "Running" ;
SIG_VALTYPE_ 2147484160 Force : 1;
"""
CHANNELS = (
    "t",
    "Angle",
    "Torque",
    "Motion.State",
    "Force",
    "Page",
    "Heat",
    "Supply",
    "Status.State",
    "Status.Time",
)
LINK = Link(dbc="drive.dbc")
_, rows_at = swinging(250)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("drive.dbc").write_text(DBC, "cp1252")


def frame(t, number, data=b"", **kind):
    kind = {"is_extended_id": False, "channel": 0} | kind
    return can.Message(timestamp=t, arbitration_id=number, data=data, **kind)


def motion(t, angle, torque, **kind):
    data = struct.pack("<i", round(angle * 1e6)) + struct.pack(">hBx", round(torque * 100), 3)
    return frame(t, 0x100, data, **kind)


def load(t, force):
    return frame(t, 0x200, struct.pack("<f", force), is_extended_id=True)


MIXED = [
    motion(0.0, 1.5, -2.25),
    load(0.001, 0.125),
    frame(0.002, 0x300, bytes([0, 65, 7, 9])),
    frame(0.004, 0x300, bytes([5, 48, 7, 9])),  # a page without signals, and out of order
    frame(0.003, 0x300, bytes([1, 48, 7, 9])),
    frame(0.005, 0x100, struct.pack("<ib", -500_000, 1)),
    frame(0.006, 0x100, is_remote_frame=True, dlc=8),
    frame(0.007, 0, is_error_frame=True),
    frame(0.008, 0x200, bytes(4)),  # Load's number, but of 11 bits
    frame(0.009, 0x7AB, bytes(8)),
    motion(0.010, 0.25, 1),
]
EXPECTED = [
    {"t": 0, "Angle": 1.5, "Torque": -2.25, "Motion.State": 3},
    {"t": 0.001, "Force": 0.125},
    {"t": 0.002, "Page": 0, "Heat": 25, "Status.State": 7, "Status.Time": 9},
    {"t": 0.003, "Page": 1, "Supply": 24, "Status.State": 7, "Status.Time": 9},
    {"t": 0.004, "Page": 5, "Status.State": 7, "Status.Time": 9},
    {"t": 0.005, "Angle": -0.5},
    {"t": 0.010, "Angle": 0.25, "Torque": 1, "Motion.State": 3},
]


def table(rows, channels=CHANNELS):
    return [[row.get(name, np.nan) for name in channels] for row in rows]


def written(name, frames):
    with can.Logger(name) as log:
        for each in frames:
            log.on_message_received(each)
    return name


def read(name, text=None):
    if text is not None:
        Path(name).write_text(text, "latin-1")
    return read_all(open_source(name, LINK))


def column(reading, *names):
    values = reading.samples[:, [reading.layout.channels.index(name) for name in names]]
    return values[np.isfinite(values).all(axis=1)]


@pytest.mark.parametrize("name", ["run.blf", "run.log", "run.csv", "run.log.gz"])
def test_a_log_gives_a_sparse_row_for_each_frame(name):
    reading = read(written(name, MIXED))
    assert reading.layout.channels == CHANNELS
    assert reading.layout.sparse == dict.fromkeys(CHANNELS[1:], "sampled")
    assert [reading.layout.units.get(name) for name in ("t", "Angle", "Heat", "Page")] == [
        "s",
        "rad",
        "°C",
        None,
    ]
    assert_allclose(reading.samples[:, 1:], np.array(table(EXPECTED))[:, 1:])
    assert_allclose(reading.samples[[1, -1], 0] - reading.samples[0, 0], [0.001, 0.01], atol=1e-6)
    assert [event.kind for event in reading.events] == ["note"] * 4
    for words in (
        "2 of 11 frames (0x200, 0x7AB)",
        "Error frames",
        "Remote frames",
        "1 of 11 frames (Motion)",
    ):
        assert words in reading.messages


@pytest.mark.parametrize("name", ["run.asc", "run.trc", "run.blf", "run.log"])
def test_each_format_keeps_the_times_and_two_buses_apart(name):
    frames = [motion(1e9 + at / 100, at, side, channel=side) for at in range(5) for side in (0, 1)]
    reading = read(written(name, [*frames, load(1e9 + 1, 2)]))
    first, second = ("can0", "can1") if name == "run.log" else ("bus1", "bus2")
    reading.samples[:, 0] -= reading.samples[0, 0]
    for side, prefix in enumerate((first, second)):
        expected = [[at / 100, at, side] for at in range(5)]
        assert_allclose(column(reading, "t", f"{prefix}.Angle", f"{prefix}.Torque"), expected, atol=1e-6)
    assert column(reading, "Force").tolist() == [[2]]
    assert "several buses" in reading.messages


ONE = "40 42 0F 00 00 64 03 00"  # an angle of 1 and a torque of 1
ASC = "date Mi Mär 5 10:00:00.000 2025\nbase hex  timestamps {}\n"
TEXTS = {
    "ASC with a short header": ASC.format("absolute")
    + "".join(f"   {t} 1  100  Rx   d 8 {ONE}  Length = 1 BitCount = 1\n" for t in (0.0, 0.1, 0.2))
    + "End TriggerBlock",
    "ASC in steps": ASC.format("relative")
    + f" 0.0 1 100 Rx d 8 {ONE}\n 0.05 1 Statistic: D 0 R 0\n 0.05 1 100 Rx d 8 {ONE}\n"
    + f" 0.1 1 100 Rx d 8 {ONE}\n 0.0 1 200x Rx d 4 00 00 00 00\n",
    "ASC that only says so": ASC.format("relative")
    + "".join(f" {t} 1 100 Rx d 8 {ONE}\n" for t in (0.0, 0.1, 0.2)),
    "ASC in decimal": "base dec timestamps absolute\n"
    + "".join(f" {t} 1 256 Rx d 8 64 66 15 0 0 100 3 0\n" for t in (0.0, 0.1, 0.2)),
    "candump's screen": "".join(f" (000.{t}00000)  can0  100   [8]  {ONE}   '@B...d..'\n" for t in range(3)),
    "candump in steps": "".join(f" (000.{t}00000)  can0  100   [8]  {ONE}\n" for t in (0, 1, 1))
    + " (000.000010)  can0  00000200   [4]  00 00 00 00\n",
    "candump with CAN FD and an error": "(0.05) can0 20000200#0004000000000000\n"
    + "".join(f"(0.{t}) can0 100##5{ONE.replace(' ', '')}\n" for t in range(3)),
    "TRC 1.1": ";$FILEVERSION=1.1\n;$STARTTIME=25569.0\n;\n"
    + "  1)  0.0  Warng  FFFFFFFF  4  00 00 00 08  BUSHEAVY\n"
    + "".join(f"  {at + 2})  {at}00.0  Rx  0100  8  {ONE}\n" for at in range(3)),
}


@pytest.mark.parametrize("form", TEXTS)
def test_the_forms_that_other_programs_write(form):
    reading = read("run.txt", TEXTS[form])
    assert_allclose(column(reading, "t", "Angle", "Torque"), [[t, 1, 1] for t in (0, 0.1, 0.2)])
    assert {event.kind for event in reading.events} <= {"note"}
    assert ("summed" in reading.messages) == form.endswith("steps") == bool(len(column(reading, "Force")))


@pytest.mark.parametrize("name", ["run.asc", "run.trc", "run.log", "run.csv"])
def test_a_damaged_or_cut_line_is_rejected_and_the_rest_read(name):
    lines = Path(written(name, [motion(1e9 + at, at, 1) for at in range(6)])).read_text().splitlines(True)
    lines = [line for line in lines if not line.startswith("End")]
    lines[-4] = lines[-4][:-4] + "\n"
    lines[-1] = lines[-1][:-2]
    reading = read(name, "".join(lines))
    assert_allclose(column(reading, "Angle")[:, 0], [0, 1, 3, 4])
    assert reading.count("rejected") == 2
    assert f"line {len(lines) - 3} holds no frame" in reading.messages


@pytest.mark.parametrize("name", ["run.blf", "run.log.gz"])
def test_a_cut_file_gives_its_whole_part_and_a_warning(name):
    with can.Logger(name, max_container_size=1000) as log:
        for at in range(600):
            log.on_message_received(motion(at, at, 1))
    Path(name).write_bytes(Path(name).read_bytes()[:-500])
    reading = read(name)
    assert 300 < len(reading.samples) < 600
    assert_allclose(column(reading, "Angle")[:, 0], range(len(reading.samples)))
    assert [event.kind for event in reading.events] == ["warning"]


def test_signals_that_overlap_are_each_read_from_their_own_bits():
    Path("drive.dbc").write_text(
        DBC.replace(" SG_ Torque", ' SG_ Low : 0|8@1+ (1,0) [0|0] "" Drive\n SG_ Torque')
    )
    reading = read(written("run.log", [motion(0, 1, -2)]))
    assert_allclose(column(reading, "Angle", "Low", "Torque", "Motion.State"), [[1, 0x40, -2, 3]])


def test_an_id_that_is_described_twice_is_not_guessed():
    twin = 'BO_ 256 Twin: 8 Drive\n SG_ Other : 0|8@1+ (1,0) [0|0] "" Drive\nVAL_'
    Path("drive.dbc").write_text(DBC.replace("VAL_", twin))
    reading = read(written("run.log", [motion(0, 1, 1), load(1, 2)]))
    assert len(reading.samples) == 1
    assert "twice are left out: 1 of 2 frames (0x100)" in reading.messages


def test_a_large_dbc_gives_channels_for_the_messages_that_come(monkeypatch):
    signals = ' SG_ s{0}_{1} : {2}|8@1+ (1,0) [0|0] "" Drive\n'
    messages = (
        f"BO_ {m} M{m}: 8 Drive\n" + "".join(signals.format(m, s, 8 * s) for s in range(8)) for m in range(40)
    )
    Path("drive.dbc").write_text('VERSION ""\nBU_: Drive\n' + "".join(messages))
    reading = read(written("run.log", [frame(0, 7, bytes(range(8)))]))
    assert reading.layout.channels == ("t", *(f"s7_{s}" for s in range(8)))
    assert "M0, M1" in reading.messages
    for limit, words in (
        ("CAN_CHANNELS", "carries 8 signals"),
        ("DBC_SIGNALS", "7 signals"),
        ("DBC_BYTES", "MiB"),
    ):
        monkeypatch.setattr(limits, limit, 7)
        with pytest.raises(InputError, match=words):
            read("run.log")


def test_what_unpacks_too_far_or_never_ends_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "FREELY_UNPACKED_BYTES", 1 << 20)
    Path("run.gz").write_bytes(gzip.compress(b"(0.0) can0 100#00\n" * 100_000))
    with pytest.raises(InputError, match="unpacks to more than 200 times"):
        read("run.gz")
    header = Path(written("run.blf", [])).read_bytes()
    no_size = struct.pack("<4sHHLL", b"LOBJ", 32, 1, 0, 1) + bytes(64)
    for content, words in ((bytes(17 << 20), "unpacks to over 16 MiB"), (no_size, "cut off or damaged")):
        packed = zlib.compress(content, 1)
        container = struct.pack("<4sHHLLH14x", b"LOBJ", 16, 1, 32 + len(packed), 10, 2)
        Path("run.blf").write_bytes(header + container + packed)
        with pytest.raises(InputError, match=words):
            read("run.blf")


def test_each_refusal_names_its_fix(rtid, monkeypatch):
    for name in ("run.asc", "run.blf", "run.log", "run.trc"):
        assert "Try: --dbc" in rtid("inspect", written(name, [frame(0, 0x123, bytes(8))]), status=2)
    assert "Try: --dbc" in rtid("inspect", "can:virtual/0", status=2)
    assert "the ids 0x123" in rtid("inspect", "run.log", "--dbc", "drive.dbc", status=2)
    assert "no DBC file" in rtid("inspect", "run.log", "--dbc", "run.blf", status=2)
    assert "Cannot read" in rtid("inspect", "run.log", "--dbc", "none.dbc", status=2)
    assert "socketcan" in rtid("inspect", "can:can0", "--dbc", "drive.dbc", status=2)
    assert "no interface" in rtid("inspect", "can:pcn/1", "--dbc", "drive.dbc", status=2)
    Path("run.mf4").write_bytes(b"UnFinMF 4.11    ")
    assert "logconvert" in rtid("inspect", "run.mf4", "--dbc", "drive.dbc", status=2)
    Path("screen.txt").write_text(f"  can0  100   [8]  {ONE}\n" * 30)
    assert "without timestamps" in rtid("inspect", "screen.txt", status=2)
    monkeypatch.setattr(bus, "PATIENCE", 0.01)
    assert "was silent" in rtid("inspect", "can:virtual/0", "--dbc", "drive.dbc", status=2)
    monkeypatch.setitem(sys.modules, "can", None)
    assert "pip install '.[can]'" in rtid("inspect", "run.log", "--dbc", "drive.dbc", status=2)


def test_a_table_is_no_can_log_whatever_its_suffix():
    assert read("run.asc", "t,q\n0,1\n1,2\n").layout.channels == ("t", "q")


def test_a_rig_file_names_its_dbc_from_its_own_folder(rtid):
    Path("rig").mkdir()
    Path("drive.dbc").rename("rig/own.dbc")
    Path("rig/rig.toml").write_text('dbc = "own.dbc"\nmodel = "axis"\nposition = "Angle"\ninput = "Torque"')
    written("run.blf", [motion(*row) for row in rows_at(np.arange(750))])
    result = rtid("identify", "run.blf", "--rig", "rig/rig.toml", "--json")
    assert result["parameters"]["inertia"]["value"] == pytest.approx(2, rel=0.01)


@pytest.fixture
def drive(monkeypatch):
    """Another node of the virtual bus. It sends its `first` frames as soon as rtid listens."""
    connect = bus.CanBus._connect
    monkeypatch.setattr(bus, "SURVEY", 0.01)
    with can.Bus("rig", "virtual", preserve_timestamps=True) as node:
        node.first = []
        monkeypatch.setattr(
            bus.CanBus, "_connect", lambda *args: (connect(*args), [*map(node.send, node.first)])
        )
        yield node
        assert node.recv(0) is None  # rtid sent nothing


def blocks_until(source, rows):
    blocks = []
    wait_for(lambda: blocks.append(source.read()) or sum(len(block.samples) for block in blocks) >= rows)
    return np.concatenate([block.samples for block in blocks]), [
        each for block in blocks for each in block.events
    ]


def test_a_bus_gives_the_same_rows_and_says_when_it_falls_silent(drive, monkeypatch):
    drive.first = MIXED[:1]
    with closing(open_source("can:virtual/rig", LINK)) as source:
        layout = source.open()
        for each in MIXED[1:] + MIXED[-2:-1]:
            drive.send(each)
        rows, events = blocks_until(source, len(EXPECTED))
        monkeypatch.setattr(silence, "SILENT_AFTER", 0)
        drive.send(MIXED[-2])
        assert [event.kind for event in source.read().events] == ["disconnected"]
    assert (layout.channels, layout.live) == (CHANNELS, True)
    assert_allclose(rows, table(EXPECTED))
    assert [event.kind for event in events] == ["note"] * 4


def test_an_adapter_that_fails_gives_its_rows_first(drive):
    drive.first = MIXED[:2]
    with closing(open_source("can:virtual/rig", LINK)) as source:
        source.open()
        source._bus.shutdown()
        assert_array_equal(source.read().samples[:, 0], [0, 0.001])
        with pytest.raises(InputError, match="check the adapter"):
            source.read()


@pytest.mark.parametrize("interface", bus.LISTEN_ONLY)
def test_listen_only_mode_is_asked_for_in_the_interfaces_own_words(monkeypatch, interface):
    def stand_in(channel, interface, **options):
        asked.update(options)
        raise OSError("no driver")

    asked = {}
    monkeypatch.setattr(can, "Bus", stand_in)
    with pytest.raises(InputError, match="no driver"):
        open_source(f"can:{interface}/0?bitrate=500000", LINK).open()
    (keyword,) = asked.keys() - {"bitrate"}
    place = Path(can.__file__).parent / "interfaces"
    code = "".join(
        path.read_text("utf-8") for path in [*place.glob(f"{interface}.py"), *place.glob(f"{interface}/*.py")]
    )
    assert any(form.format(keyword) in code for form in ("        {}: ", "        {}=", 'kwargs.get("{}"'))


def test_a_run_on_one_message_is_recorded_and_replayed(drive, rtid):
    drive.first = [motion(*row) for row in rows_at(np.arange(800))]
    flags = [
        "--model",
        "axis",
        "--position",
        "Angle",
        "--input",
        "Torque",
        "--duration",
        "3",
        "--record",
        "run.mcap",
        "--json",
    ]
    live = rtid("identify", "can:virtual/rig", "--dbc", "drive.dbc", *flags)
    assert (live["stream"]["rejected"], live["stream"]["rate"]) == (0, 250)
    assert live["parameters"]["inertia"]["value"] == pytest.approx(2, rel=0.01)
    Path("drive.dbc").unlink()
    assert rtid("replay", "run.mcap", "--json")["reproduced"]


def test_a_run_on_two_messages_at_their_own_rates_is_recorded_and_replayed(drive, rtid):
    frames = [motion(t, angle, 0) for t, angle, _ in rows_at(np.arange(1100))]
    frames += [load(t, torque) for t, _, torque in rows_at(0.3 + 2.5 * np.arange(440))]
    drive.first = sorted(frames, key=lambda each: each.timestamp)
    flags = ["--model", "axis", "--position", "Angle", "--input", "Force", "--duration", 4]
    live = rtid("identify", "can:virtual/rig", "--dbc", "drive.dbc", *flags, "--record", "run.mcap", "--json")
    assert live["stream"]["rejected"] == 0
    assert live["parameters"]["inertia"]["value"] == pytest.approx(2, rel=0.02)
    assert rtid("replay", "run.mcap", "--json")["reproduced"]
