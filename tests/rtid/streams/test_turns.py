"""JSON lines, and signals with times of their own in every form of text."""

import json
import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pieces import read
from rtid.errors import InputError

NAN = np.nan


def dumped(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def test_json_values_of_every_type_in_any_order():
    rng = random.Random(0)
    rows = [
        {
            "when": f"2024-01-31T12:00:00.{k:03}Z",
            "imu": {"gyro": [k / 7, -k], "ok": k % 2 == 0},
            "q [deg]": str(k / 4),
            "state": "run",
            "spare": None,
        }
        for k in range(250)
    ]
    shuffled = [rows[0], *(dict(rng.sample(list(row.items()), 5)) for row in rows[1:])]
    reading = read('{"firmware": "1.2.3", "rate": 1000}\nboot\n' + dumped(shuffled).rstrip())
    assert reading.layout.channels == ("when", "imu.gyro[0]", "imu.gyro[1]", "imu.ok", "q", "spare")
    assert (reading.layout.units, list(reading.layout.sparse)) == ({"when": "s", "q": "deg"}, ["spare"])
    assert_array_equal(reading.samples, [[k / 1000, k / 7, -k, k % 2 == 0, k / 4, NAN] for k in range(250)])
    assert (reading.count("rejected"), reading.count("damaged")) == (2, 0)
    assert "state" in reading.messages
    assert '"rate"' in reading.messages


@pytest.mark.parametrize(
    ("line", "row"),
    [
        ('{"a": 1}', [1, NAN]),
        ('{"a": null, "b": 2}', [NAN, 2]),
        ('{"a": nan, "b": -inf}', [NAN, NAN]),
        ('{"a": 1e999, "b": 2}', [NAN, 2]),
        ('{"a": "err", "b": 2}', [NAN, 2]),
        ('{"a": [1], "b": 2}', [NAN, 2]),
        ('{"a": 1, "b": 2', [NAN, NAN]),
        ('{"a":' + "[" * 5000, [NAN, NAN]),
    ],
    ids=range(8),
)
def test_a_damaged_json_line_keeps_its_place(line, row):
    good = "{'a': 1.5, 'b': True, }\n" * 60
    reading = read(f"{good}{line}\n{good}")
    assert_array_equal(reading.samples, [*[[1.5, 1]] * 60, row, *[[1.5, 1]] * 60])
    assert [event.row for event in reading.events if event.kind == "damaged"] == [60]
    assert not reading.layout.sparse


def test_a_json_key_that_stands_twice_is_refused():
    with pytest.raises(InputError, match="twice"):
        read('{"q": 1, "q": 2}\n' * 9)


def test_json_over_several_lines_is_refused():
    with pytest.raises(InputError, match="several lines"):
        read(json.dumps([{"q": [k, 1]} for k in range(50)], indent=2))


FORMS = {
    "table": ("t,q,tau\n", "{t},{v},\n", "{t},,{v}\n"),
    "labels": ("", "t:{t},q:{v}\n", "t:{t},tau:{v}\n"),
    "a label a line": ("", ">t:{t}\n>q:{v}\n", ">t:{t}\n>tau:{v}\n"),
    "Teleplot": ("", ">q:{t}:{v}\n", ">tau:{t}:{v}\n"),
    "JSON": ("", '{{"t":{t},"q":{v}}}\n', '{{"tau":{v},"t":{t}}}\n'),
    "topics": ("", '{{"t":{t},"topic":"q","v":{v}}}\n', '{{"t":{t},"topic":"tau","v":{v}}}\n'),
}


def taking_turns(form, times, arrival=lambda time, signal: time):
    header, *lines = FORMS[form]
    points = sorted((arrival(time, signal), time, signal) for signal in (0, 1) for time in times[signal])
    return header + "".join(lines[signal].format(t=time, v=time / 8 + signal) for _, time, signal in points)


def assert_own_times(reading, times):
    assert len(reading.layout.channels) == 3
    assert list(reading.layout.sparse) == list(reading.layout.channels[1:])
    assert {event.kind for event in reading.events} <= {"note"}
    assert (np.diff(reading.samples[:, 0]) >= 0).all()
    for name, column in zip(reading.layout.channels[1:], reading.samples[:, 1:].T, strict=True):
        signal, present = name.startswith("tau"), np.isfinite(column)
        assert_array_equal(reading.samples[present, 0], times[signal])
        assert_array_equal(column[present], np.array(times[signal]) / 8 + signal)


@pytest.mark.parametrize(("step", "start"), [(10, 4), (12, 1), (100, 4), (2500, 4), (10, 6004)])
@pytest.mark.parametrize("form", FORMS)
def test_signals_keep_their_own_times_at_any_ratio_and_start(form, step, start):
    times = range(0, 9000, 10), range(start, 9000, step)
    assert_own_times(read(taking_turns(form, times)), times)


@pytest.mark.parametrize("size", [50, 1 << 18])
@pytest.mark.parametrize("form", ["table", "Teleplot", "JSON"])
def test_rows_that_come_in_batches_are_put_in_order(monkeypatch, form, size):
    monkeypatch.setattr("rtid.streams.text.head.MOST_HELD", 5000)
    times = range(0, 4000, 10), range(0, 4000, 25)
    text = taking_turns(form, times, lambda time, signal: (time // 200, signal))
    assert_own_times(read(text, sizes=lambda: size), times)


def test_teleplot_after_a_reset_is_not_sorted_among_the_earlier_rows():
    text = taking_turns("Teleplot", (range(0, 1000, 10), range(0, 1000, 20)))
    assert_array_equal(read(text * 2).samples[:, 0], [*range(0, 1000, 10)] * 2)


def test_teleplot_points_that_drift_apart_are_never_paired():
    lines = (f">q:{10 * k}:{k}\n>tau:{10 * k + 30 * (k > 200)}:{k}\n" for k in range(300))
    assert not np.isfinite(read("".join(lines)).samples[201:]).all(axis=1).any()


def test_a_slower_label_on_a_line_of_its_own():
    reading = read("".join(f"volts: {k}\n" * (k % 50 == 1) + f"a:{k},b:{-k}\n" for k in range(400)))
    assert (list(reading.layout.sparse), reading.events) == (["volts"], [])
    assert_array_equal(reading.samples, [[k, -k, k if k % 50 == 1 else NAN] for k in range(400)])


def test_an_empty_cell_in_a_dense_table_is_a_fault_beside_an_empty_and_a_slow_column():
    lines = (f"{k},{k if k % 100 != 55 else ''},,{k if k % 10 == 0 else ''}\n" for k in range(400))
    reading = read("t,q,spare,volts\n" + "".join(lines) + "400,1\n")
    assert (reading.layout.channels, list(reading.layout.sparse)) == (
        ("t", "q", "spare", "volts"),
        ["spare", "volts"],
    )
    assert reading.count("damaged") == 5


def test_nan_between_the_samples_of_a_slower_signal():
    reading = read(
        "t,q,tau\n" + "".join(f"{k},NaN,1\n" if k % 9 == 0 else f"{k},2,NaN\n" for k in range(300))
    )
    assert (list(reading.layout.sparse), reading.count("damaged")) == (["q", "tau"], 0)


def test_a_topic_that_starts_after_the_head_is_left_out_and_named(monkeypatch):
    monkeypatch.setattr("rtid.streams.text.head.MOST_HELD", 5000)
    reading = read(taking_turns("topics", (range(0, 4000, 10), range(3004, 4000, 10))))
    assert_array_equal(reading.samples, [[time, time / 8] for time in range(0, 4000, 10)])
    assert '"tau.v" of line 302 is left out' in reading.messages


def test_turns_without_a_clock_are_doubted():
    assert read('{"q": 1}\n{"tau": 2}\n' * 50).count("warning") == 1


def test_plotjugglers_export(shared):
    path = shared / "cases/plotjuggler_sparse.csv"
    reading = read(path.read_bytes())
    assert (list(reading.layout.sparse), reading.events) == (["/joint/position", "/motor/torque"], [])
    assert_array_equal(reading.samples, np.genfromtxt(path, delimiter=",", skip_header=1))


def outcome(data, port, sizes):
    try:
        reading = read(data, port, sizes)
    except InputError as error:
        return str(error)
    assert reading.samples.shape[1] == len(reading.layout.channels)
    assert all(event.message.replace("\nTry", "").isprintable() for event in reading.events)
    counts = [reading.count(kind) for kind in ("rejected", "damaged", "restart", "note", "warning")]
    return reading.layout, reading.samples.tobytes(), counts


@pytest.mark.parametrize("seed", range(48))
def test_any_split_of_any_damaged_form_gives_the_same_result(monkeypatch, seed):
    monkeypatch.setattr("rtid.streams.text.head.MOST_HELD", 9000)
    monkeypatch.setattr("rtid.streams.text.head._SAMPLE_LINES", (100, 150, 200))
    rng = random.Random(seed)
    turns = [taking_turns(form, (range(0, 2000, 10), range(3, 2000, 30))) for form in FORMS]
    rows = "".join(f"{1_700_000_000 + k // 50},{k % 50 * 20_000_000},{k / 8}\n" for k in range(130))
    text = [*turns, rows, f"a,b,c\n{rows}b,a,c\n{rows}"][seed % 8] * 2
    before, after = rng.choice([("", ""), ("\x1b[32mI (5) rig: ", "\x1b[0m\r"), ("/*", "*/"), ("\0", "\r")])
    data = bytearray("".join(f"{before}{line}{after}\n" for line in text.splitlines()).encode())
    for _ in range(rng.choice([3, 40, 400])):
        at = rng.randrange(len(data))
        data[at : at + rng.randrange(3)] = bytes(
            rng.choices(b'\0\r\n\x1b,:>[]{}"9e-t \xff', k=rng.randrange(3))
        )
    port = rng.random() < 0.5
    whole = outcome(bytes(data), port, lambda: 1 << 18)
    assert outcome(bytes(data), port, lambda: rng.randint(1, 150)) == whole
    assert not isinstance(whole, str) or "\nTry: " in whole
