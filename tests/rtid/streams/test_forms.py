"""What rigs print besides plain columns."""

import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pieces import read
from rtid.errors import InputError

NAN = np.nan
TABLE = np.array([[(k * 37 % 101 - 50) / 8, k % 7 - 3, k / 4] for k in range(300)])
BOOT = "ets Jun  8 2016 00:22:57\r\n\r\nrst:0x1 (POWERON),boot:0x13 (SPI)\r\nmode:DIO, clock div:1\r\n"


def printed(form):
    return "".join(form.format(*row, k=10 * k, late=10 * k + k % 2) for k, row in enumerate(TABLE.tolist()))


LABELLED = [
    "a:{},b:{},c:{}\n",
    "a:{},b: {}, c : {},\r\n",
    "a={} b={} c={}\n",
    "a = {}\tb = {}\tc = {}\r",
    "a: {} | b: {} | c: {}\n",
    "a:{};mode:run;b:{};c:{}\n",
    "IMU: a={}, b={}, c={}\n",
    "a:{}\nb:{}\nc:{}\n",
    "a: {}, b: {}\nc: {}\n\n",
    ">a:{}\n>b:{}|g\n>c:{}|np\n",
    ">a:{},b:{},c:{}\r\n",
    ">a:{}\n>path:1:2|xy\n>b:{}\n>state:idle|t\n>c:{}\n",
    "12:00:01.123 -> a:{},b:{},c:{}\n",
    "[12:00:01.123] >a:{}\n[12:00:01.124] >b:{}\n[12:00:01.125] >c:{}\n",
]


@pytest.mark.parametrize("port", [True, False])
@pytest.mark.parametrize("form", LABELLED)
def test_labelled_forms(form, port):
    reading = read(BOOT + printed(form), port, lambda: 11)
    assert reading.layout.channels == ("a", "b", "c")
    assert_array_equal(reading.samples, TABLE)
    assert reading.count("rejected") == 3 + 600 * ("xy" in form)
    assert reading.count("damaged") == reading.count("restart") == 0


@pytest.mark.parametrize(
    "form",
    [
        "a: {} deg b: {} m/s^2 c: {}\n",
        "a:{}°,b:{}m/s^2,c:{}\n",
        ">a:{}§deg\n>b:{}§m/s^2|g\n>c:{}\n",
        "a (deg):{},b[m/s^2]:{},c:{}\n",
    ],
)
def test_units_of_labels(form):
    reading = read(printed(form))
    assert (reading.layout.channels, reading.layout.units) == (("a", "b", "c"), {"a": "deg", "b": "m/s^2"})
    assert_array_equal(reading.samples, TABLE)


@pytest.mark.parametrize("between", [" ", "\n"])
def test_a_label_that_stands_twice(between):
    reading = read(printed("Accel X: {0}, Y: {1}" + between + "Gyro X: {2}, Y: {0}\n"))
    assert reading.layout.channels == ("Accel X", "Y", "Gyro X", "Y_4")
    assert_array_equal(reading.samples, TABLE[:, [0, 1, 2, 0]])


def test_labels_in_any_order():
    rng = random.Random(0)
    rows = (rng.sample([f"a:{a}", f"b:{b}", f"c:{c}"], 3) for a, b, c in TABLE.tolist())
    reading = read("".join(",".join(row) + "\n" for row in rows))
    assert_array_equal(reading.samples[:, np.argsort(reading.layout.channels)], TABLE)


@pytest.mark.parametrize(
    ("line", "row"),
    [
        ("a:1,c:3", [1, NAN, 3]),
        ("a:1,b:,c:3", [1, NAN, 3]),
        ("a:nan,b:ovf,c:3", [NAN, NAN, 3]),
        ("a:1,b:2x,c:3", [1, NAN, 3]),
        ("#:1,b:2,c:3", [NAN, 2, 3]),
        ("a:1,b:2,5,c:3", [NAN] * 3),
        ("a:1,b:2,a:1,b:2,c:3", [NAN] * 3),
    ],
)
def test_a_damaged_labelled_row_keeps_its_place(line, row):
    good = printed(LABELLED[0])
    reading = read(f"{good}{line}\nwarning, limit of a: 5 reached\n{good}a:1,b:2,c:3")
    assert_array_equal(reading.samples, [*TABLE, row, *TABLE])
    assert (reading.count("damaged"), reading.count("rejected")) == (1, 2)


def test_teleplot_times_show_where_a_row_starts_and_a_lost_line_shifts_nothing():
    lines = printed(">a:{k}:{}§deg\n>b:{late}:{}\nlog a:7\n>c:{late}:{}\n").splitlines(keepends=True)
    del lines[4 * 250 + 3], lines[4 * 200], lines[0]
    reading = read("".join(lines[:-1]))
    expected = np.column_stack([10 * np.arange(300), TABLE])[:-1]
    expected[0, 1] = expected[200, 1] = expected[250, 3] = NAN
    assert reading.layout.channels == ("t", "a", "b", "c")
    assert reading.layout.units == {"t": "ms", "a": "deg"}
    assert_array_equal(reading.samples, expected)
    assert (reading.count("damaged"), reading.count("rejected")) == (3, 301)


def test_a_slower_signal_is_empty_between_its_values():
    reading = read("".join(f">volts:{k}\n" * (k % 10 == 0) + f">a:{k}\n>b:{-k}\n" for k in range(200)))
    assert reading.layout.channels == ("a", "b", "volts")
    assert_array_equal(reading.samples, [[k, -k, NAN if k % 10 else k] for k in range(200)])
    assert reading.events == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x:0312,y:1\nx:FFE8,y:2\n" * 20, "hexadecimal"),
        (">a:1:1.5;2:1.6\n" * 9, "several points"),
        ("12,a:1.5,b:2\n" * 9, "only some"),
        ("a:1,5;b:2,25\n" * 9, "only some"),
        ("acc: 1,2,3\ngyro: 4,5,6\n" * 9, "different signals"),
    ],
)
def test_labelled_refusals(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@pytest.mark.parametrize(
    "form",
    [
        "({}, {}, {})\r\n",
        "<{},{},{}>\n",
        "pos: {}, {}, {}\n",
        "DATA:{};{};{}\n",
        "q = [{} {} {}]\n",
        "${} {} {}\n",
    ],
)
def test_text_around_every_row_costs_no_column(form):
    reading = read(BOOT + printed(form), port=True)
    assert_array_equal(reading.samples, TABLE)
    assert (reading.layout.channels, reading.count("rejected")) == (("1", "2", "3"), 3)


def test_settings_above_a_table_are_no_labels():
    assert read("Rate: 100\nGain: 2\nGain: 3\nx,y\n1,2\n3,4\n5,6\n").layout.channels == ("x", "y")


MOT = "MOT: Init\nMOT: Enable driver.\nMOT: Zero elec. angle: 3.14\nMOT: Ready.\n"


@pytest.mark.parametrize(("log", "port"), [(MOT, True), (MOT, False), ("\n", True)])
def test_the_simplefoc_monitor(log, port):
    reading = read(log + printed("1.0000\t{:.4f}\t{:.4f}\t{:.4f}\r\n"), port)
    assert reading.layout.channels == ("target", "Vq", "velocity", "angle")
    assert_array_equal(reading.samples[:, 1:], TABLE)


def test_simplefoc_currents_and_other_tabbed_tables():
    assert read(MOT + printed("1\t2\t3\t4\t{}\t{}\t{}\t\n")).layout.units["Iq"] == "mA"
    assert read(printed("1\t{}\t{}\t{}\n"), port=True).layout.channels == ("1", "2", "3", "4")


@pytest.mark.parametrize("stamp", ["12:00:01.123 -> ", "12:00:01.123 > ", "[2024-01-31 12:00:01.123] "])
def test_a_terminals_time_of_arrival_is_no_clock(stamp):
    reading = read(stamp + "a,b,c\n" + printed(stamp + "{},{},{}\n"))
    assert reading.layout.channels == ("a", "b", "c")
    assert_array_equal(reading.samples, TABLE)


@pytest.mark.parametrize("form", ["{},{},{}\r\n\0\0\0", "{},{},{}\0\n", "a:{},b:{},c:{}\n\0"])
def test_a_rig_that_pads_every_row_with_nuls(form):
    reading = read("\n" + printed(form), port=True)
    assert_array_equal(reading.samples, TABLE)
    assert reading.count("rejected") == 1


@pytest.mark.parametrize("size", [5, 1 << 18])
@pytest.mark.parametrize("boot", [BOOT, "a,b,c\n", BOOT + "a,b,c\n"])
def test_a_reset_without_a_clock(boot, size):
    rows = printed("{},{},{}\n")
    reading = read("9,9,9\n1,1,1\na,b,c\n" + rows + boot + rows, True, lambda: size)
    assert_array_equal(reading.samples, [[1, 1, 1], *TABLE, *TABLE])
    assert reading.count("restart") == 2


def test_a_clock_decides_whether_a_repeated_header_is_a_reset():
    assert read(("a,b,t\n" + printed("{},{},{}\n")) * 2, port=True).count("restart") == 0


@pytest.mark.parametrize("form", [LABELLED[0], LABELLED[9]])
def test_any_split_of_noisy_labels_gives_the_same_rows(form):
    rng = random.Random(1)
    data = bytearray(printed(form).encode() * 2)
    for _ in range(80):
        data[rng.randrange(len(data))] = rng.choice(b"\0\r\n,:>a \xff")
    whole, pieces = read(bytes(data), True), read(bytes(data), True, lambda: rng.randint(1, 30))
    assert whole.layout.channels == ("a", "b", "c")
    assert pieces.samples.tobytes() == whole.samples.tobytes()


def test_random_labels_give_rows_or_an_input_error():
    rng = random.Random(0)
    atoms = [*"12ab::=,; \t\n\n>|§\0", "a:1", "b:2\n", ">a:1\n", ">b:5:2\n", "t:", "deg"]
    tables = 0
    for _ in range(1500):
        try:
            reading = read("".join(rng.choices(atoms, k=rng.randrange(60))), port=rng.random() < 0.5)
        except InputError:
            continue
        assert reading.samples.shape[1] == len(set(reading.layout.channels))
        tables += 1
    assert tables > 100
