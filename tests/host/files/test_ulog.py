"""pyulog writes only what it has read, so these logs are packed by the format's specification."""

import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from robot_logs import signals
from rtid.errors import InputError

HEADER = b"ULog\x01\x12\x35\x01" + bytes(8)
SYNC = b"\x08\0S\x2f\x73\x13\x20\x25\x0c\xbb\x12"


def message(kind, data):
    return struct.pack("<Hc", len(data), kind) + data


def subscribe(number, name, instance=0):
    return message(b"A", struct.pack("<BH", instance, number) + name)


def gyro(number, time, sampled, x):
    return message(b"D", struct.pack("<HQQ2f", number, time, sampled, x, -x))


GYRO = message(b"F", b"gyro:uint64_t timestamp;uint64_t timestamp_sample;float[2] xy;uint8_t[4] _padding0;")
START = HEADER + GYRO + subscribe(0, b"gyro")
ROWS = [gyro(0, 1_000_300 + 4000 * at, 1_000_000 + 4000 * at, at) for at in range(20)]


@pytest.fixture
def read(tmp_path, capsys):
    def written(*parts):
        (tmp_path / "run.ulg").write_bytes(b"".join(parts))
        found = signals(tmp_path / "run.ulg")
        assert capsys.readouterr() == ("", "")
        return found

    return written


@pytest.mark.parametrize("sampled", [lambda at: 0, lambda at: 999_000, lambda at: 9_000_000 + at])
def test_instances_take_the_time_of_sampling_where_it_is_valid(read, sampled):
    second = [gyro(1, 1_000_000 + 8000 * at, sampled(at), 2 * at) for at in range(10)]
    found = read(START, subscribe(1, b"gyro", 1), *ROWS, *second)
    assert list(found.rows) == ["gyro/xy[0]", "gyro/xy[1]", "gyro.1/xy[0]", "gyro.1/xy[1]"]
    assert_allclose(found.rows["gyro/xy[1]"], [[1 + 0.004 * at, -at] for at in range(20)])
    assert_allclose(found.rows["gyro.1/xy[0]"], [[1 + 0.008 * at, 2 * at] for at in range(10)])
    assert "timestamp_sample for gyro, and" in found.notes
    assert not found.warnings


def test_nested_types_text_and_long_arrays(read):
    found = read(
        HEADER,
        message(b"F", b"esc:int16_t rpm;uint8_t[2] _padding0;"),
        message(b"F", b"status:uint64_t timestamp;esc[2] esc;char[3] tag;uint8_t[65] data;bool armed;"),
        subscribe(0, b"status"),
        message(b"D", struct.pack("<HQh2xh2x3s65x?", 0, 2_000_000, -5, 6, b"abc", True)),
    )
    assert {name: rows.tolist() for name, rows in found.rows.items()} == {
        "status/esc[0].rpm": [[2, -5]],
        "status/esc[1].rpm": [[2, 6]],
        "status/armed": [[2, 1]],
    }
    assert "text: status/tag" in found.notes
    assert "64 values: status/data" in found.notes


def test_dropouts_are_said(read):
    found = read(START, *ROWS[:5], message(b"O", struct.pack("<H", 40)), *ROWS[15:])
    assert "dropouts: 1, of 40 ms" in found.notes


@pytest.mark.parametrize(
    ("damage", "rest", "word"),
    [
        (b"\xff" * 9 + SYNC, ROWS[10:] * 300, "damaged"),
        (ROWS[10][:2], [], "cut off"),
        (ROWS[10][:3], [], "cut off"),
        (ROWS[10][:-1], [], "cut off"),
        (message(b"O", b"x"), ROWS[10:], "cut off"),
    ],
    ids=["noise", "in a header", "after a header", "in a message", "the library stops"],
)
def test_damage_is_said(read, damage, rest, word):
    found = read(START, *ROWS[:10], damage, *rest)
    assert_array_equal(found.rows["gyro/xy[0]"][:10, 1], np.arange(10))
    assert word in found.warnings


@pytest.mark.parametrize(
    "parts",
    [
        [HEADER[:9]],
        [HEADER, GYRO, b"\x28\0\0"],
        [HEADER, message(b"F", b"a:a inner;"), subscribe(0, b"a")],
        [HEADER, message(b"F", b"a:float[60000] x;"), message(b"F", b"b:a[60000] x;"), subscribe(0, b"b")],
    ],
)
def test_what_cannot_be_read_is_refused(read, parts):
    with pytest.raises(InputError, match="\nTry: "):
        read(*parts)
