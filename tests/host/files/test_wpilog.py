import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from wpiutil import DataLogWriter

from robot_logs import signals
from rtid import limits
from rtid.errors import InputError


@pytest.fixture
def log(tmp_path):
    return DataLogWriter(str(tmp_path / "run.wpilog"))


@pytest.fixture
def read(log, tmp_path):
    def finish():
        log.flush()
        log.stop()
        return signals(tmp_path / "run.wpilog")

    return finish


def test_a_real_log(shared):
    found = signals(shared / "files" / "sysid_routine.wpilog")
    voltage = found.rows["NT:/URCL/SparkMax-11/AppliedOutputVoltage"][:, 1]
    assert len(voltage) == 2030
    assert_allclose([voltage.min(), voltage.max()], [-7.47, 8.36], atol=0.005)
    assert all(group.on_change for group in found.groups)
    # The exporter also wrote this array's elements as entries.
    robot = "NT:/SmartDashboard/Field/Robot"
    assert set(map(tuple, found.rows[f"{robot}/2"])) <= set(map(tuple, found.rows[f"{robot}[2]"]))
    # One of the four tests was begun twice.
    spans = [(37.286, 44.265), (47.025, 52.725), (56.865, 57.405), (57.805, 61.645), (69.745, 72.985)]
    assert_allclose(found.tests, spans, atol=1e-3)
    assert "raw bytes" in found.notes
    assert not found.warnings


def test_each_type_with_its_unit(log, read):
    log.appendDouble(log.start("voltage-left-drive", "double", "Volt", 1), 1.5, 2_000_000)
    log.appendFloat(log.start("a,b\x1b", "float", '{"source":"AdvantageKit","unit":"radians"}', 1), 0.25, 10)
    log.appendInteger(log.start("count", "int64", '{"properties":{"unit":"mm"}}', 1), -3, 10)
    log.appendBoolean(log.start("on", "boolean", '{"source":"NT"}', 1), True, 10)
    array = log.start("speeds", "double[]", "", 1)
    log.appendDoubleArray(array, [1.0], 1_000_000)
    log.appendDoubleArray(array, [2.0, 3.0], 2_000_000)
    log.setMetadata(array, '{"unit":"rpm"}', 5)
    log.appendDoubleArray(log.start("scan", "double[]", "", 1), [0.0] * 65, 10)
    found = read()
    assert {name: rows[-1, 1] for name, rows in found.rows.items()} == {
        **{"voltage-left-drive": 1.5, "a;b\\x1b": 0.25, "count": -3, "on": 1},
        **{"speeds[0]": 2, "speeds[1]": 3},
    }
    assert_array_equal(found.rows["speeds[1]"], [[1, np.nan], [2, 3]])
    assert found.units == {
        **{"voltage-left-drive": "Volt", "a;b\\x1b": "radians", "count": "mm"},
        **{"speeds[0]": "rpm", "speeds[1]": "rpm"},
    }
    assert "more than 64 values: scan" in found.notes


def test_structs(log, read):
    state = struct.pack("<d3sb2f", 1.5, b"abc", -2, 0.5, 0.25)
    log.appendRaw(log.start("one", "struct:State", "", 1), state, 10)
    log.appendRaw(log.start("many", "struct:Angle[]", "", 1), struct.pack("<2d", 4, 5), 10)
    for name in ("Bits", "Loop", "Unknown"):
        log.appendRaw(log.start(name, f"struct:{name}", "", 1), b"\1", 10)
    for name, schema in {
        "State": "Angle angle; char tag[3];enum {a=1, b=-2} int8 mode;float gains [2];",
        "Angle": "double value",
        "Bits": "uint8 a:4",
        "Loop": "Loop inner",
    }.items():
        log.appendRaw(log.start(f"NT:/.schema/struct:{name}", "structschema", "", 1), schema.encode(), 20)
    found = read()
    assert {name: rows[0, 1] for name, rows in found.rows.items()} == {
        **{"one/angle/value": 1.5, "one/mode": -2, "one/gains[0]": 0.5, "one/gains[1]": 0.25},
        **{"many[0]/value": 4, "many[1]/value": 5},
    }
    assert "no schema: Bits, Loop, Unknown" in found.notes


def test_an_entry_that_is_started_again_and_out_of_order(log, read):
    entry = log.start("q", "double", "m", 1)
    log.appendDouble(entry, 3, 3_000_000)
    log.appendDouble(entry, 1, 1_000_000)
    log.finish(entry, 3_500_000)
    log.appendInteger(log.start("q", "int64", "mm", 4_000_000), 4, 4_000_000)
    found = read()
    assert_array_equal(found.rows["q"], [[1, 1], [3, 3], [4, 4]])
    assert "started again" in found.notes
    assert "unit of q changes" in found.warnings
    assert not found.units


def test_states_under_any_name_mark_the_tests(log, read):
    state = log.start("/RealOutputs/Drive/SysIdState", "string", "", 1)
    for second, text in enumerate(["none", *["quasistatic-forward"] * 2, "none", "dynamic-reverse"], 1):
        log.appendString(state, text, second * 1_000_000)
    log.appendDouble(log.start("q", "double", "", 1), 1, 7_000_000)
    assert read().tests == [(2, 4), (5, 7)]


def record(entry, time, data):
    return struct.pack("<BBBI", 0x30, entry, len(data), time) + data


def start(entry, name):
    texts = b"".join(struct.pack("<I", len(each)) + each for each in (name, b"double", b""))
    return record(0, 0, struct.pack("<BI", 0, entry) + texts)


def value(entry, second):
    return record(entry, second * 1_000_000, struct.pack("<d", second))


HEADER = b"WPILOG\0\1\0\0\0\0"


def test_a_number_that_passes_to_another_entry(tmp_path):
    finish = record(0, 0, struct.pack("<BI", 1, 1))
    records = start(1, b"a"), value(1, 1), finish, value(1, 2), start(1, b"b"), value(1, 3), value(1, 3)
    (path := tmp_path / "run.wpilog").write_bytes(HEADER + b"".join(records))
    found = signals(path)
    assert {name: rows[:, 1].tolist() for name, rows in found.rows.items()} == {"a": [1], "b": [3, 3]}
    assert "Left out 1 records" in found.warnings
    assert "cut off" not in found.warnings


@pytest.mark.parametrize("tail", [*(value(1, 3)[:size] for size in (1, 5, 7, 14)), bytes(100)])
def test_a_cut_log_gives_each_whole_record_once(tmp_path, tail):
    (path := tmp_path / "run.wpilog").write_bytes(HEADER + start(1, b"q") + value(1, 1) + value(1, 2) + tail)
    found = signals(path)
    assert_array_equal(found.rows["q"], [[1, 1], [2, 2]])
    assert "cut off" in found.warnings


@pytest.mark.parametrize("data", [b"", b"WPILOG", HEADER, HEADER + b"\x30\0", b"time,q\n1,2\n3,4\n"])
def test_what_is_no_log_is_refused(tmp_path, data):
    (path := tmp_path / "run.wpilog").write_bytes(data)
    with pytest.raises(InputError, match="\nTry: "):
        signals(path)


@pytest.mark.parametrize("name", ["run.wpilog", "run.ulg"])
def test_the_limit(tmp_path, name):
    with open(tmp_path / name, "wb") as file:
        file.truncate(limits.LOG_FILE_BYTES + 1)
    with pytest.raises(InputError, match="larger than 1024 MiB"):
        signals(tmp_path / name)
