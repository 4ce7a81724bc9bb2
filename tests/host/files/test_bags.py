import shutil
import sqlite3
import struct
import sys
from contextlib import closing

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap.writer import CompressionType
from numpy.testing import assert_allclose, assert_array_equal
from rosbags.typesys import get_types_from_msg

from robot_logs import EPOCH, Ros, signals, write_mcap
from rtid import limits
from rtid.errors import InputError

ROS1, ROS2 = Ros(1), Ros(2)
TIMES = np.arange(200) / 100
CDR = b"\0\1\0\0"
FLOAT = ("/ok", "cdr", ("std_msgs/msg/Float64", "ros2msg", "float64 data"), [CDR + struct.pack("<d", 2)])


def run(ros, times=TIMES):
    for time in times:
        yield "/joint_states", EPOCH + time + 0.002, ros.joints(EPOCH + time, ["j1"], [time], [], [-time])
        yield "/cmd", EPOCH + time + 0.004, ros.array([time, 1])


def assert_run(found, times=TIMES):
    names = ["/joint_states/j1/position", "/joint_states/j1/effort", "/cmd/data[0]", "/cmd/data[1]"]
    assert list(found.rows) == names
    assert_allclose(found.rows[names[1]] - [EPOCH, 0], np.c_[times, -times], atol=1e-6)
    assert_allclose(found.rows[names[2]] - [EPOCH, 0], np.c_[times + 0.004, times], atol=1e-6)
    assert "header.stamp for /joint_states. It is the time of recording for /cmd" in found.notes
    assert not found.units


def test_the_shared_bag(shared):
    path = shared / "cases" / "ros2_bag.mcap"
    with path.open("rb") as file:
        stored = [message.data for *_, message in make_reader(file).iter_messages()]
    expected = np.array([struct.unpack("<4xiI24xd8xd", data) for data in stored])
    found = signals(path)
    assert len(found.groups) == 1
    position, effort = found.rows["/joint_states/j1/position"], found.rows["/joint_states/j1/effort"]
    assert_allclose(position[:, 0] - EPOCH, np.arange(1200) / 200, atol=1e-6)
    assert_array_equal(np.c_[position[:, 1], effort[:, 1]], expected[:, 2:])
    assert len(found.rows) == 2


@pytest.mark.parametrize("compression", [None, "BZ2", "LZ4"])
def test_ros1_whole_and_cut(tmp_path, compression):
    path = ROS1.write(tmp_path / "run.bag", run(ROS1), compression=compression)
    assert_run(found := signals(path))
    assert not found.warnings
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert_whole_part(signals(path))


def assert_whole_part(found):
    values = found.rows["/joint_states/j1/position"][:, 1]
    assert 20 < len(values) < len(TIMES)
    assert_array_equal(values, TIMES[: len(values)])
    assert "cut off" in found.warnings


@pytest.mark.parametrize(
    ("storage", "compression"),
    [(storage, mode) for storage in ("SQLITE3", "MCAP") for mode in (None, "FILE", "MESSAGE")]
    + [("MCAP", "STORAGE")],
)
def test_ros2_as_a_folder_its_metadata_or_its_file(tmp_path, storage, compression):
    folder = ROS2.write(tmp_path / "run", run(ROS2, TIMES[:20]), storage, compression)
    folder = folder.rename(tmp_path / "a #1 %41?")
    for path in (folder, *folder.iterdir()):
        assert_run(found := signals(path), TIMES[:20])
        assert not found.warnings


@pytest.mark.parametrize("storage", ["SQLITE3", "MCAP"])
def test_a_cut_ros2_bag(tmp_path, storage):
    (path,) = ROS2.write(tmp_path / "run", run(ROS2), storage).glob("run.*")
    data = path.read_bytes()
    page_end = len(data) * 3 // 4 // 4096 * 4096
    for size in (page_end, page_end - 9, page_end - 2000, page_end - 4105):
        path.write_bytes(data[:size])
        assert_whole_part(signals(path))


def test_a_split_bag(tmp_path):
    (folder := tmp_path / "run").mkdir()
    for number, times in zip((2, 10), np.split(TIMES, 2), strict=True):
        part = ROS2.write(tmp_path / f"part{number}", run(ROS2, times))
        (part / f"part{number}.db3").rename(folder / f"run_{number}.db3")
    (folder / "run_11.db3").touch()
    assert_run(found := signals(folder))  # as a killed recorder leaves it
    assert "run_11.db3 is cut off" in found.warnings
    shutil.copy(folder / "run_2.db3", tmp_path / "outside.db3")
    (folder / "metadata.yaml").write_text(
        "rosbag2_bagfile_information:\n  relative_file_paths: [run/run_2.db3, ../outside.db3, run_10.db3]"
    )
    assert_run(found := signals(folder))
    assert "lacks outside.db3" in found.warnings


def test_a_database_without_definitions_and_with_a_journal(tmp_path):
    ros = Ros()
    ros.store.register(get_types_from_msg("float64 x", "rig/msg/Own"))
    folder = ros.write(tmp_path / "run", [*run(ros), ("/own", EPOCH, ros.new("rig/Own", 1.0))])
    with closing(sqlite3.connect(folder / "run.db3")) as database:
        database.executescript("PRAGMA journal_mode = WAL; DROP TABLE message_definitions; DROP TABLE schema")
        copy = shutil.copytree(folder, tmp_path / "killed")
    assert_run(found := signals(copy))
    assert "neither standard nor defined in the bag: /own" in found.notes


def test_another_database_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "other.db3")) as database:
        database.execute("CREATE TABLE samples (q)")
    with pytest.raises(InputError, match="SQLite database, and no ROS 2 bag"):
        signals(tmp_path / "other.db3")


def test_joints_are_keyed_by_name(tmp_path):
    messages = []
    for at, time in enumerate(EPOCH + TIMES[:30]):
        arm = {"a": at, "b": 100 + at, "c": 200 + at}
        names = [["a", "b", "c"], ["c", "b", "a"], ["b", "a"]][at % 3]
        state = ROS2.joints(time, names, [arm[name] for name in names], [], [np.nan] * len(names))
        messages += [("/js", time, state), ("/js", time + 0.001, ROS2.joints(0, ["grip"], [], [-at]))]
    messages += [("/bare", EPOCH, ROS2.joints(0, [], [1, 2]))]
    found = signals(ROS2.write(tmp_path / "run", messages))
    assert {group.names for group in found.groups} == {
        *[("/js/a/position", "/js/b/position"), ("/js/c/position",), ("/js/grip/velocity",)],
        ("/bare/position[0]", "/bare/position[1]"),
    }
    assert_array_equal(found.rows["/js/a/position"][:, 1], np.arange(30))
    assert_array_equal(found.rows["/js/c/position"][:, 1], [200 + at for at in range(30) if at % 3 < 2])
    assert_allclose(found.rows["/js/grip/velocity"][:, 0] - EPOCH, TIMES[:30] + 0.001, atol=1e-6)
    assert not found.warnings


def test_a_simulated_clock_is_never_paired_with_the_wall_clock(tmp_path):
    messages = []
    for time in TIMES:
        wall = EPOCH + time + max(time - 1, 0)  # the simulation slows to half speed
        messages += [
            ("/joint_states", wall, ROS2.joints(time, ["j1"], [time])),
            ("/sim", wall + 0.02, ROS2.wrench(time, time)),
            ("/wall", wall + 0.02, ROS2.wrench(wall, time)),
            ("/cmd", wall, ROS2.array([time])),
        ]
    path = ROS2.write(tmp_path / "run", messages)
    found = signals(path)
    for name in ("/joint_states/j1/position", "/sim/wrench/force/x", "/wall/wrench/force/x", "/cmd/data[0]"):
        assert_allclose(found.rows[name][1:, 0], TIMES[1:], atol=1e-5)
        assert abs(found.rows[name][0, 0]) < 0.03
    assert "not on the recorder's clock" in found.notes
    assert "/cmd is not on the bag's clock" in found.warnings
    assert not signals(path, ["/joint_states/j1/position", "/sim/wrench/force/x"]).warnings


@pytest.mark.parametrize("stamp", [lambda time: 0, lambda time: EPOCH, lambda time: 50 + time])
def test_stamps_that_are_unset_stuck_or_from_a_boot_give_way(tmp_path, stamp):
    messages = [("/force", EPOCH + time, ROS2.wrench(stamp(time), time)) for time in TIMES[:9]]
    found = signals(ROS2.write(tmp_path / "run", [*run(ROS2, TIMES[:9]), *messages]))
    assert_allclose(found.rows["/force/wrench/force/x"][:, 0] - EPOCH, TIMES[:9], atol=1e-6)
    assert "time of recording for /force" in found.notes
    assert (found.units["/force/wrench/force/x"], found.units["/force/wrench/torque/z"]) == ("N", "N*m")


def test_transforms_are_keyed_by_frame_and_other_changing_names_are_said(tmp_path):
    ros = Ros()
    ros.store.register(get_types_from_msg("string[] joint_names\nfloat64[] error", "rig/msg/State"))
    level = ros.new("geometry_msgs/Quaternion", 0.0, 0.0, 0.0, 1.0)
    messages = []
    for time, frame, x in ((EPOCH, "arm", 1.0), (EPOCH + 1, "hand", 2.0)):
        transform = ros.new("geometry_msgs/Transform", ros.vector(x), level)
        stamped = ros.new("geometry_msgs/TransformStamped", ros.header(time, "base"), frame, transform)
        messages += [("/tf", time, ros.new("tf2_msgs/TFMessage", [stamped]))]
        messages += [("/state", time, ros.new("rig/State", [frame], np.array([x])))]
    found = signals(ros.write(tmp_path / "run", messages))
    assert found.rows["/tf/base/hand/translation/x"].tolist() == [[EPOCH + 1, 2]]
    assert "names in the messages of /state change" in found.warnings


IDL = f"""{"=" * 80}
IDL: rig/msg/Own
#include "rig/msg/Part.idl"
module rig {{ module msg {{
  @verbatim (language="comment", text="In N*m, " "see http://x")
  struct Own {{ rig::msg::Part part; octet from; }};
}}; }};
{"=" * 80}
IDL: rig/msg/Part
module rig {{ module msg {{ typedef float float__2[2]; /* both */ struct Part {{ float__2 x; }}; }}; }};
"""
MSG = f"uint8 low=1\r\nPart part # it's\r\nbyte from 3\r\n{'=' * 80}\r\nMSG: rig/Part\r\nfloat32[2] x"


@pytest.mark.parametrize(("language", "text"), [("ros2msg", MSG), ("ros2idl", IDL)], ids=["msg", "idl"])
def test_a_custom_type(tmp_path, language, text):
    messages = [CDR + struct.pack("<2fB", 1, 2, 200), b"\0\0\0\0" + struct.pack(">2fB", 3, 4, 5), CDR]
    found = signals(
        write_mcap(tmp_path / "a.mcap", [("/own", "cdr", ("rig/msg/Own", language, text), messages)])
    )
    values = {name: rows[:, 1].tolist() for name, rows in found.rows.items()}
    assert values == {"/own/part/x[0]": [1, 3], "/own/part/x[1]": [2, 4], "/own/from": [200, 5]}
    assert "do not fit its type: 1" in found.warnings


CODE = "open('ran','w')"
STRUCT = "module rig {{ module msg {{ {} struct Own {{ double {}; }}; }}; }};"


@pytest.mark.parametrize(
    ("name", "language", "text"),
    [
        (f"rig/msg/Own:pass\n{CODE}\nclass A", "ros2msg", "float64 x"),
        ("rig/msg/Own", "ros2msg", f"float64 x={CODE}\nfloat64 y;{CODE}"),
        ("rig/msg/Own", "ros2msg", f'rig/A"+{CODE}+" x'),
        ("rig/msg/Own", "ros2msg", "Own again"),
        ("rig/msg/Own", "ros2msg", "string[1000000000] x"),
        ("rig/msg/Own", "ros2idl", STRUCT.format(f'const string N = "{CODE}";', "x[N]")),
        ("rig/msg/Own", "ros2idl", STRUCT.format("const int64 N = 1 << 99999999999;", "x")),
    ],
)
def test_a_definition_runs_no_code(tmp_path, monkeypatch, name, language, text):
    monkeypatch.chdir(tmp_path)
    found = signals(write_mcap("a.mcap", [("/own", "cdr", (name, language, text), [CDR + bytes(8)]), FLOAT]))
    assert list(found.rows) == ["/ok/data"]
    assert "definition cannot be read: /own" in found.notes
    assert not (tmp_path / "ran").exists()


def test_what_is_left_out_is_named(tmp_path):
    array = ("rig/msg/Array", "ros2msg", "uint8[] data")
    topics = [
        ("/camera", "cdr", ("sensor_msgs/msg/Image", "", ""), [b"not even deserialised"]),
        ("/blob", "cdr", array, [bytes(70_000)]),
        ("/long", "cdr", array, [CDR + struct.pack("<I", 65) + bytes(65)]),
        ("/text", "cdr", ("std_msgs/msg/String", "", ""), [CDR + b"\2\0\0\0a\0"]),
        ("/proto", "protobuf", ("Pose", "protobuf", ""), [b""]),
    ]
    notes = signals(write_mcap(tmp_path / "a.mcap", [*topics, FLOAT])).notes
    for part in ("KiB: /camera, /blob", "64 values: /long/data", "text in: /text", '"protobuf": /proto'):
        assert part in notes
    with pytest.raises(InputError, match=r'encoded as "protobuf": /proto\.\nTry: '):
        signals(write_mcap(tmp_path / "b.mcap", topics[-1:]))


def test_json_needs_no_extra_and_ros_names_its_own(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "rosbags.typesys", None)
    rows = [b'{"q": {"x": %d}, "u": [true, 2.5], "mode": "a", "bad": NaN}' % at for at in range(3)]
    found = signals(write_mcap(tmp_path / "a.mcap", [("/rig", "json", None, rows)]))
    assert list(found.rows) == ["/rig/q/x", "/rig/u[0]", "/rig/u[1]", "/rig/bad"]
    assert_allclose(found.rows["/rig/q/x"] - [EPOCH, 0], [[0, 0], [0.01, 1], [0.02, 2]], atol=1e-6)
    with pytest.raises(InputError, match=r"^\S+ needs the extra logs"):
        signals(write_mcap(tmp_path / "b.mcap", [FLOAT]))


@pytest.mark.parametrize("compression", list(CompressionType))
def test_a_damaged_chunk_is_left_out(tmp_path, compression):
    topic = (*FLOAT[:3], [CDR + struct.pack("<d", at) for at in range(300)])
    path = write_mcap(tmp_path / "a.mcap", [topic], chunk_size=2000, compression=compression)
    with path.open("rb") as file:
        chunk = make_reader(file).get_summary().chunk_indexes[2]
    data = bytearray(path.read_bytes())
    data[chunk.chunk_start_offset + chunk.chunk_length - 20] ^= 0xFF
    path.write_bytes(data)
    found = signals(path)
    times, values = found.rows["/ok/data"].T
    assert_allclose((times - EPOCH) * 100, values, atol=1e-4)
    assert (len(values) < 300, values[-1]) == (True, 299)
    assert "damaged" in found.warnings


def test_the_limits(tmp_path, monkeypatch):
    chunked = [
        ROS1.write(tmp_path / "run.bag", run(ROS1, TIMES[:20]), compression="BZ2"),
        ROS2.write(tmp_path / "chunks", run(ROS2, TIMES[:20]), "MCAP", "STORAGE"),
    ]
    for limit, paths, cause in [
        ("LOG_CHUNK_BYTES", chunked, "chunk of more than"),
        ("UNPACKED_BYTES", [ROS2.write(tmp_path / "run", run(ROS2, [0]), compression="FILE")], "unpacks to"),
        ("LOG_SIGNALS", chunked, "more than 3 signals"),
    ]:
        with monkeypatch.context() as patch:
            patch.setattr(limits, limit, 3)
            for path in paths:
                with pytest.raises(InputError, match=cause):
                    signals(path)
