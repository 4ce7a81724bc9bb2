"""One table, saved in the ways that people save it."""

from datetime import datetime, timedelta

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from reading import read_all
from rtid.errors import InputError
from rtid_host.sources import open_source

TABLE = np.array([[k / 4, (k * 37 % 101 - 50) / 8, k % 7 - 3] for k in range(30)])


def rows(form="{},{},{}"):
    return "".join(form.format(*row) + "\n" for row in TABLE.tolist())


@pytest.fixture
def read(tmp_path):
    def save_and_read(text, encoding="utf-8"):
        (tmp_path / "run.csv").write_bytes(text.encode(encoding))
        return read_all(open_source(str(tmp_path / "run.csv")))

    return save_and_read


SAVED = {
    "title": "Rig 3, second try\nRate,4\n\nt,q,tau\n" + rows(),
    "padded title": "Rig 3,,\n,,\nt,q,tau\n" + rows(),
    "sep line": "sep=;\nt;q;tau\n" + rows("{};{};{}"),
    "numpy": "# t q tau\n" + rows("{:.18e} {:.18e} {:.18e}"),
    "quotes": '"t","q","tau"\n' + rows('"{}","{}","{}"'),
    "quoted decimal commas": "t,q,tau\n" + rows('"{}","{}","{}"').replace(".", ","),
    "empty rows": "t,q,tau\n\n" + rows("{},{},{}\n,,\n  "),
    "text column": "t,note,q,tau\n" + rows('{},"a, ""b""",{},{}'),
    "tabs and spaces in text": "t\tnote\tq\ttau\n" + rows("{}\tstep 3\t{}\t{}"),
    "text first": "mode,t,q,tau\n" + rows("run,{},{},{}"),
    "empty column": "t,,q,tau\n" + rows("{},,{},{}"),
    "minus sign": "t,q,tau\n" + rows().replace("-", "−"),
    "aligned": "       t        q      tau\n" + rows("{:8} {:8} {:8}"),
}


@pytest.mark.parametrize("name", SAVED)
def test_ways_to_save(read, name):
    reading = read(SAVED[name])
    assert reading.layout.channels == ("t", "q", "tau")
    assert_array_equal(reading.samples, TABLE)
    assert [event.kind for event in reading.events] == ["note"] * ("text" in name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "latin-1"])
@pytest.mark.parametrize(
    "heading", ["t (ms),écart [°],tau(Nm)", "t,écart,tau\nms,°,Nm", "Rig\nt,écart,tau\n[ms],[degrees],[Nm]"]
)
def test_units_and_encodings(read, heading, encoding):
    reading = read(f"{heading}\n{rows()}", encoding)
    assert reading.layout.channels == ("t", "écart", "tau")
    assert reading.layout.units == {"t": "ms", "écart": "deg", "tau": "Nm"}
    assert_array_equal(reading.samples, TABLE)


def test_names_are_safe_to_show(read):
    assert read("sin(q),a\x1b,a\x1b\n" + rows()).layout.channels == ("sin(q)", "a\\x1b", "a\\x1b")


def dated(form, start):
    stamps = ((start + timedelta(seconds=t)).strftime(form) for t in TABLE[:, 0])
    return "time;q;tau\n" + "".join(f"{s};{q};{u}\n" for s, (_, q, u) in zip(stamps, TABLE, strict=True))


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%dT%H:%M:%S.%fZ",
        "%Y-%m-%d %H:%M:%S.%f+05:30",
        "%Y/%m/%d %H:%M:%S.%f",
        "%d.%m.%Y %H:%M:%S,%f",
        "%d/%m/%Y %H:%M:%S.%f",
        "%m/%d/%y %I:%M:%S.%f %p",
        "%d-%b-%Y %H:%M:%S.%f",
        "%B %d, %Y %H:%M:%S.%f",
        "%H:%M:%S.%f",
        "%M:%S.%f",
    ],
)
def test_dates_across_midnight_become_seconds(read, form):
    reading = read(dated(form, datetime(2024, 1, 31, 23, 59, 57)))
    assert_array_equal(reading.samples, TABLE)
    assert reading.layout.units == {"time": "s"}


def test_dates_between_tabs(read):
    reading = read(dated("%Y-%m-%d %H:%M:%S.%f", datetime(2024, 1, 31)).replace(";", "\t"))
    assert reading.layout.channels == ("time", "q", "tau")
    assert_array_equal(reading.samples, TABLE)


def test_full_width_brackets_hold_a_unit(read):
    assert read("t,q \uff08deg\uff09,tau\n" + rows()).layout.units == {"q": "deg"}


def test_a_change_of_zone_is_no_jump(read):
    reading = read("t,q\n2024-03-31T01:59:59+01:00,1\n2024-03-31T03:00:00+02:00,2\n2024-13-31T03:00:01Z,3\n")
    assert_array_equal(reading.samples[:, 0], [0, 1, np.nan])
    assert "line 4 has no valid date" in reading.messages


def test_a_dated_row_with_a_bad_cell_keeps_its_time(read):
    reading = read("t,q\n12:00:00,1\n12:00:01,oops\n12:00:02,3\n")
    assert_array_equal(reading.samples, [[0, 1], [1, np.nan], [2, 3]])


def test_an_ambiguous_date_is_refused_only_where_it_matters(read):
    form = "%d/%m/%Y %H:%M:%S.%f"
    assert_array_equal(read(dated(form, datetime(2024, 2, 1, 12))).samples, TABLE)
    with pytest.raises(InputError, match="day/month or month/day"):
        read(dated(form, datetime(2024, 2, 1, 23, 59, 57)))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("t,q,tau\n", "no rows of numbers"),
        ("\x89\x01\x02\x03" * 50, "not text"),
        ("t,q,tau\n" + rows().replace(".", ","), "names 3 columns, but the rows have 6"),
        ("t,q\n" + '1,"1,234"\n' * 5, "point or the comma"),
        ("t;q\n" + "0,5;1.234\n" * 5, "point or the comma"),
        ("t,q\n" + '0.5,"1,234.5"\n' * 5, "not a plain number"),
        ("t,q\n" + "0.5,(1.5)\n0.6,1.5\n" * 5, "not a plain number"),
        ("time,q\n" + "".join(f"{45356.5 + k / 86_400e3},1\n" for k in range(9)), "day numbers"),
        ("PK\x03\x04", "an archive"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_refusals_name_cause_and_fix(read, text, cause):
    with pytest.raises(InputError, match=f"(?s){cause}.*\nTry: "):
        read(text)


@pytest.mark.parametrize("name", ["data/double-pendulum/run-00.csv", "files/plotjuggler_motor_data.csv"])
def test_measured_files_match_numpy(shared, name):
    reading = read_all(open_source(str(shared / name)))
    expected = np.loadtxt(shared / name, delimiter=",", skiprows=1)
    assert reading.samples.tobytes() == expected.tobytes()
    assert reading.layout.rows == pytest.approx(len(expected), rel=0.05)


def test_settings_beside_the_rows(shared):
    reading = read_all(open_source(str(shared / "files/tek_TDS2022C_CH1.csv")))
    expected = np.loadtxt(shared / "files/tek_TDS2022C_CH1.csv", delimiter=",", usecols=(3, 4))
    assert_array_equal(reading.samples[:, -2:], expected)
    assert reading.events == []
