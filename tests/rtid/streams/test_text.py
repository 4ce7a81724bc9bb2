"""Forms and faults of delimited text, with the bytes cut into any pieces."""

import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pieces import read
from rtid._core.text import MAX_LINE, TextParser
from rtid.errors import InputError

NAN = np.nan
TABLE = np.array([[k / 1000, (k * 37 % 101 - 50) / 8, k % 7 - 3] for k in range(300)])


def lines(separator=",", end="\n", point="."):
    return "".join(separator.join(repr(x).replace(".", point) for x in row) + end for row in TABLE.tolist())


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "{}\n"])
@pytest.mark.parametrize(
    ("separator", "point"),
    [(",", "."), (", ", "."), *[(s, p) for s in (";", "\t", " ", "   ") for p in ".,"]],
)
def test_forms(separator, point, end, header):
    end = end.format(separator)
    text = (separator.join(["t", "q", "tau"]) + end) * header + lines(separator, end, point)
    reading = read(text, sizes=lambda: 7)
    assert reading.layout.channels == (("t", "q", "tau") if header else ("1", "2", "3"))
    assert_array_equal(reading.samples, TABLE)
    assert reading.events == []


@pytest.mark.parametrize("port", [True, False])
@pytest.mark.parametrize("seed", range(5))
def test_any_split_of_a_noisy_stream_gives_the_same_rows(seed, port):
    rng = random.Random(seed)
    data = bytearray(("t,q,tau\r\n" + lines(end="\r\n") * 3).encode())
    for _ in range(60):
        data[rng.randrange(20, len(data))] = rng.choice(b'\0\r\n,;"x \xff-')
    whole = read(bytes(data), port)
    assert whole.count("damaged") > 16
    for most in (1, 9, 700):
        pieces = read(bytes(data), port, lambda most=most: rng.randint(1, most))
        assert pieces.samples.tobytes() == whole.samples.tobytes()
        assert pieces.count("rejected") == whole.count("rejected")
        assert pieces.count("damaged") == whole.count("damaged")


@pytest.mark.parametrize(
    ("line", "row"),
    [
        ("1,,3", [1, NAN, 3]),
        (",2,3", [NAN, 2, 3]),
        ("1,2,", [1, 2, NAN]),
        ("1,nan,-inf", [1, NAN, NAN]),
        ("ovf,2,3", [NAN, 2, 3]),
        ("#DIV/0!,2,3", [NAN, 2, 3]),
        ("1,2x,3", [1, NAN, 3]),
        ("1,1e999,3", [1, NAN, 3]),
        ("1,2", [NAN] * 3),
        ("1,2,3,4", [NAN] * 3),
        ("Total,2,3", [NAN] * 3),
        ("\0\0001,2,3", [NAN] * 3),
    ],
)
def test_a_damaged_row_keeps_its_place(line, row):
    reading = read(f"t,q,tau\n{lines()}{line}\n{lines()}")
    assert_array_equal(reading.samples, [*TABLE, row, *TABLE])
    assert [(event.kind, event.row) for event in reading.events] == [("damaged", 300)]
    assert "line 302 " in reading.messages


@pytest.mark.parametrize(
    "line", ["MOT: 1, 2", "t,q,tau,1", "\0\0\0", "# 1,2,3", "\x1b[2Jboot", "temp, is, 25"]
)
def test_text_is_counted_and_takes_no_row(line):
    reading = read(f"t,q,tau\n{lines()}{line}\n{lines()}")
    assert_array_equal(reading.samples, [*TABLE, *TABLE])
    assert reading.count("rejected") == 1
    assert reading.messages.isprintable()


def test_a_port_drops_its_first_and_a_cut_last_line():
    reading = read(f"91,2,3\n{lines()}1,2,3", port=True)
    assert_array_equal(reading.samples, TABLE)
    assert reading.count("rejected") == 2


def test_a_file_needs_no_last_line_end_but_lost_digits_show_a_cut():
    text = "".join(f"{k},{k / 7:.4f}\n" for k in range(40))
    assert len(read(text[:-1]).samples) == 40
    cut = read(text[:-3])
    assert (len(cut.samples), cut.count("rejected")) == (39, 1)


@pytest.mark.parametrize(
    "boot", ["Booting rig now", "ets Jun 8", "rst:0x1 (POWERON),boot:0x13", "IMU is ready"]
)
def test_boot_text_is_never_a_header(boot):
    reading = read(f"\n{boot}\n{lines(' ')}", port=True)
    assert reading.layout.channels == ("1", "2", "3")
    assert_array_equal(reading.samples, TABLE)
    assert reading.count("rejected") == 1


@pytest.mark.parametrize("names", [("time", "Is", "ready"), ("motor angle", "load", "u")])
def test_a_port_accepts_ordinary_words_as_names(names):
    assert read(f"{','.join(names)}\n{lines()}", port=True).layout.channels == names


def test_a_header_after_old_rows_names_the_channels():
    reading = read(f"1,2,3\n4,5,6\nboot v1.2\nt,q,tau\n{lines()}", port=True)
    assert reading.layout.channels == ("t", "q", "tau")
    assert_array_equal(reading.samples, [[4, 5, 6], *TABLE])


@pytest.mark.parametrize(
    "text",
    [
        "0312,0001\nFFE8,0002\n0100,0003\nFFF0,0004\n",
        "0312,FFE8\n0313,FFE9\n0314,FFEA\n",
        "0312,0001\n" * 500 + "FFE8,0002\n" * 5,
    ],
    ids=["mixed", "beside", "late"],
)
def test_hex_never_passes_as_decimal(text):
    with pytest.raises(InputError, match="hexadecimal"):
        read(text)


def test_a_flood_of_faults_gives_few_events_and_exact_counts():
    reading = read(lines() + "oops\n1,2\n" * 5000)
    assert len(reading.events) < 20
    assert (reading.count("rejected"), reading.count("damaged")) == (5000, 5000)


def test_an_endless_line_is_one_fault_in_bounded_memory():
    parser = TextParser("nn", ",", ".", True)
    rejected = 0
    for _ in range(100):
        rejected += parser.feed(b"1" * 10_000)[2]
        assert len(parser.tail) <= MAX_LINE
    assert_array_equal(parser.feed(b",2\n3,4\n")[0], [[3, 4]])
    assert (rejected, parser.lines) == (1, 2)


def test_the_first_fraction_fixes_the_decimal_mark():
    reading = read("1;2\n" * 300 + "1;2,5\n1;1.234\n")
    assert_array_equal(reading.samples[-2:], [[1, 2.5], [1, NAN]])


def test_random_bytes_give_rows_or_an_input_error():
    rng = random.Random(0)
    atoms = [*'0123456789,,;\t \n\n\r".-e#(\0é', "nan", "t", "12:00:01", "2024-01-02", "1,2\n"]
    messages, tables = [], 0
    for _ in range(1500):
        try:
            reading = read("".join(rng.choices(atoms, k=rng.randrange(60))), port=rng.random() < 0.5)
        except InputError as error:
            messages.append(str(error))
        else:
            assert reading.samples.shape[1] == len(reading.layout.channels)
            tables += 1
    assert tables > 100
    assert all("\nTry: " in message for message in messages)
