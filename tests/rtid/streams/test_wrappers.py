"""Marks, colour codes and loggers' prefixes around rows, and labels that are no plain words."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pieces import read
from rtid.errors import InputError

TABLE = np.array([[(k * 37 % 101 - 50) / 8, k % 7 - 3, k / 4] for k in range(120)])


def printed(form):
    return "".join(form.format(*row, k=10 * k, ms=f"{k:03}") for k, row in enumerate(TABLE.tolist()))


def said(reading, kind):
    return "\n".join(event.message for event in reading.events if event.kind == kind)


LOGGERS = [
    ("\x1b[0;32mI ({k}) rig: ", "\x1b[0m\r"),
    ("I (12:00:01.{ms}) rig2: ", ""),
    ("[00:00:01.{ms},000] <inf> rig: ", "\r"),
    ("\x1b[1;32muart:~$ \x1b[m\x1b[8D\x1b[J[00:00:01.{ms},000] \x1b[0m<dbg> rig: main: ", "\x1b[0m"),
    ("[2025-09-29 16:56:36.{ms}][00000{ms}] <inf> rig.loop: ", ""),
    ("I: ", ""),
    ("00> <info> app: ", ""),
    ("[{k:6}][I][main.cpp:42] loop(): ", ""),
    ("[node-1] [INFO] [1700000000.{ms}000000] [rig]: ", ""),
    ("[ INFO] [1700000000.{ms}000000]: ", ""),
    ("[    1.{ms}000] ", ""),
    ("INFO:root:", ""),
    ("2024-01-31 12:00:00,{ms} - rig - INFO - ", ""),
    ("0.{ms}000 INFO  ", ""),
    ("\x1b[31m", "\x1b[0m"),
]
PAYLOADS = [
    ("a,b,c", "{},{},{}"),
    ("", "a={} b={} c={}"),
    ("", "a: {}, b: {}, c: {}"),
    ("", '{{"a": {}, "b": {}, "c": {}}}'),
]


@pytest.mark.parametrize(("header", "row"), PAYLOADS)
@pytest.mark.parametrize(("before", "after"), LOGGERS)
def test_a_loggers_prefix_costs_no_column(before, after, header, row):
    top = f"{before}{header}{after}\n".format(k=0, ms="000") if header else ""
    reading = read(top + printed(f"{before}{row}{after}\n"), sizes=lambda: 97)
    assert reading.layout.channels == ("a", "b", "c")
    assert_array_equal(reading.samples, TABLE)
    assert {event.kind for event in reading.events} <= {"note"}


@pytest.mark.parametrize("port", [True, False])
@pytest.mark.parametrize(
    "form",
    [
        "/*{},{},{}*/",
        "${},{},{};",
        "${} {} {};",
        "{},{},{};",
        "M{}\t{}\t{}M",
        "M{}\t{}\t{}",
        "[{}, {}, {}],",
        "pos {},{},{}",
        "[{:.4f} {} {}]",
        "imu2> {},{},{} END",
        "@{};{};{}#",
        "$RIG,{},{},{}*{k:02X}",
        "I ({k}) rig: {} {} {}",
        "[INFO] {} {} {}",
        "{{a:{},b:{},c:{}}}",
        "<a={} b={} c={}>",
        "/*a:{},b:{},c:{}*/",
    ],
)
def test_marks_around_a_row_cost_no_column(form, port):
    lines = [
        line[: line.index("*") + 3] if "$RIG" in line else line for line in printed(form + "\n").splitlines()
    ]
    reading = read("\n" + "\n".join(lines) + "\n", port)
    assert_array_equal(reading.samples, TABLE)
    assert all(name.isalnum() for name in reading.layout.channels)


def test_a_prefix_between_spaces_keeps_the_numbers_of_the_columns():
    assert read(printed("[INFO] {} {} {}\n")).layout.channels == ("2", "3", "4")


def test_another_tags_numbers_are_no_row():
    reading = read(
        printed("I ({k}) rig: {},{},{}\n") + "W (5) wifi: 7,7,7\n" + printed("I ({k}) rig: {},{},{}\n")
    )
    assert_array_equal(reading.samples, [*TABLE, *TABLE])
    assert reading.count("rejected") == 1


def test_tags_that_take_turns_keep_their_labels_apart():
    reading = read(printed("I ({k}) left: x={0} y={1}\nI ({k}) right: x={2} y={0}\n"))
    assert reading.layout.channels == ("left.x", "left.y", "right.x", "right.y")
    assert_array_equal(reading.samples, TABLE[:, [0, 1, 2, 0]])


@pytest.mark.parametrize(
    "form", ["A{0},{1},{2}A\nB{2},{1},{0}B\n", "I (1) a: {0},{1},{2}\nI (1) b: {2},{1},{0}\n"]
)
def test_rows_of_two_devices_are_never_merged(form):
    with pytest.raises(InputError, match=r"stuck to them|different signals"):
        read(printed(form), port=True)


@pytest.mark.parametrize("form", ["id:0,q:{0}\nid:1,q:{2}\n", "{k}: {},{},{}\n"])
def test_rows_that_may_be_misread_are_doubted(form):
    assert read(printed(form)).count("warning") == 1


def test_a_month_is_no_mark():
    assert read(printed("Jan 31 2024 12:00:00.{ms},{}\n")).layout.units == {"1": "s"}


def test_a_column_that_is_left_out_is_named():
    reading = read("joint,a,b,c\n" + printed("j1,{},{},{}\n"))
    assert reading.layout.channels == ("a", "b", "c")
    assert 'joint ("j1")' in said(reading, "note")
    assert "column c " in said(read("a,b,c\n" + printed("{},{},{}V\n"), port=True), "warning").lower()


@pytest.mark.parametrize(
    ("form", "names"),
    [
        ("5V:{},q:{},3.3V:{}\n", ("5V", "q", "3.3V")),
        ("q={} 3v3={} -12V={}\n", ("q", "3v3", "-12V")),
        ("/arm/q:{},%duty:{},c:{}\n", ("/arm/q", "%duty", "c")),
        (">q,angles:{}\n>1,all of them:{}§V|g\n>3v3:{}\n", ("q", "1", "3v3")),
    ],
)
def test_labels_that_are_no_plain_words(form, names):
    reading = read(printed(form))
    assert reading.layout.channels == names
    assert_array_equal(reading.samples, TABLE)


def test_teleplot_without_its_mark():
    reading = read(printed("a:{k}:{}|g\nb:{k}:{}|g\nc:{k}:{}|g\n"))
    assert_array_equal(reading.samples, np.column_stack([10 * np.arange(120), TABLE]))


def test_labels_that_are_left_out_are_named(monkeypatch):
    monkeypatch.setattr("rtid.streams.text.head.MOST_HELD", 8000)
    reading = read(printed("a:{},mode:run,b:{},c:{}\n") * 4 + printed("a:{},b:{},c:{},5V:5\n"))
    assert_array_equal(reading.samples, np.tile(TABLE, (5, 1)))
    assert "mode holds text" in said(reading, "note")
    assert "5V of line 483 is left out" in said(reading, "note")


def test_a_label_that_changes_its_unit_stops_the_run():
    with pytest.raises(InputError, match="a in rad, which was in deg"):
        read(printed("a: {} deg b: {}\n") * 2 + printed("a: {} rad b: {}\n"), port=True)


def test_simplefoc_says_that_its_names_are_assumed():
    reading = read("MOT:Ready.\n" + printed("M1.0000\t{:.4f}\t{:.4f}\t{:.4f}M\n"))
    assert reading.layout.channels == ("target", "Vq", "velocity", "angle")
    assert "are assumed" in said(reading, "note")


@pytest.mark.parametrize(
    ("name", "channels"),
    [
        ("serial_studio_frames.txt", {"1": 0, "2": 1, "3": 2}),
        ("espidf_colour_csv.txt", {"1": 0, "2": 1, "3": 2}),
        ("zephyr.txt", {"t": 0, "q": 1, "tau": 2}),
        ("json_lines.txt", {"t": 0, "q": 1, "tau": 2}),
        ("simplefoc_marked.txt", {"target": None, "Vq": 2, "velocity": None, "angle": 1}),
        ("teleplot_widget.txt", {"q": 1, "tau": 2, "3v3": None}),
        ("plotter_digit_label.txt", {"q": 1, "tau": 2, "5V": None}),
        ("serial_studio_export.csv", {"RX Date/Time": 0, "Rig/q": 1, "Rig/tau": 2}),
        ("ros2_echo.csv", {"1": None, "2": None, "3": None, "5": 1, "6": None, "7": 2, "t": 0}),
        ("ros1_excel.csv", {"time": None, "field.position0": 1, "field.effort0": 2}),
        ("header_changes.csv", {"t": 0, "q": 1, "tau": 2, "tau_cmd": None}),
        ("short_header.log", {"1": 0, "2": 1, "3": None, "4": 2}),
    ],
)
def test_the_sample_files(shared, name, channels):
    truth = np.loadtxt(shared / "cases/short_header.log", delimiter=",", skiprows=1, usecols=(0, 1, 3))
    reading = read((shared / "cases" / name).read_bytes())
    assert reading.layout.channels == tuple(channels)
    assert reading.count("damaged") == 0
    for column, wanted in zip(reading.samples[-2000:].T, channels.values(), strict=True):
        if wanted is not None:
            np.testing.assert_allclose(column, truth[:, wanted], atol=6e-5)
