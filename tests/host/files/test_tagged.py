"""Rows of different signals are kept apart in a file, and refused on a stream."""

import gzip

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pieces
from reading import read_all
from rtid import limits
from rtid.errors import InputError
from rtid_host.sources import open_source
from signals import signals_in

T = np.arange(500) / 100
A, B = np.round(np.sin(T), 5), np.round(3 + np.cos(2 * T), 5)
SAMPLES = list(zip(range(500), T.tolist(), A.tolist(), B.tolist(), strict=True))


def lines(*forms, head="", rows=SAMPLES):
    """Each sample in each of the forms, which take turns."""
    return head + "".join(
        form.format(k=k, t=t, a=a, b=b, ms=10 * k, day=f"2024-01-31T12:00:{t:06.3f}Z") + "\n"
        for k, t, a, b in rows
        for form in forms
    )


@pytest.fixture
def write(tmp_path):
    def write(text, name="run.csv"):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / name

    return write


INFLUX = "#group,false,false,true,false,false,true,true\n#default,_result,,,,,,\n"
INFLUX += ",result,table,_start,_time,_value,_field,_measurement\n"
MIXED = {
    "long": (lines("{t},q,{a}", "{t},tau,{b}", head="time,name,value\n"), "q", "tau"),
    "reordered": (lines("{a};q;{t}", "{b};tau;{t}", head="Value;Tag;Time\n").replace(".", ","), "q", "tau"),
    "titled": (lines("{ms}\tq\t{a}", "{ms}\ttau\t{b}", head="Rate\t5\n\nt\tkey\tval\nms\t\t\n"), "q", "tau"),
    "milliseconds": (lines("{ms},q,{a}", "{ms},tau,{b}", head="time (ms),what,x\n"), "q.x", "tau.x"),
    "bare": (lines("{t} q {a}", "{t} tau {b}"), "q", "tau"),
    "sorted": (lines("{t},q,{a}", head="time,name,value\n") + lines("{t},tau,{b}"), "q", "tau"),
    "influx": (
        lines(",,0,2024-01-01T00:00:00Z,{day},{a},q,rig", head=INFLUX)
        + lines(",,1,2024-01-01T00:00:00Z,{day},{b},tau,rig", head="\n" + INFLUX),
        "q",
        "tau",
    ),
    "second column": (
        lines("{t},q,rig,{a}", head="time,field,source,value\n") + lines("{t},tau,rig,{b}"),
        "q",
        "tau",
    ),
    "historian": (
        lines(
            "31.01.2024;12:00:{t:06.3f};M1.Pos;{a};Good",
            "31.01.2024;12:00:{t:06.3f};M1.Trq;{b};Good",
            head="Date;Time;TagName;Value;Quality\n",
        ),
        "M1.Pos",
        "M1.Trq",
    ),
    "two keys": (
        lines("{t},j1,q,{a}", "{t},j1,u,0", "{t},j2,q,{b}", "{t},j2,u,1", head="t,joint,signal,value\n"),
        "j1.q",
        "j2.q",
    ),
    "tidy": (lines("{t},hip,{a},1", "{t},knee,{b},2", head="t,joint,q,tau\n"), "hip.q", "knee.q"),
    "numbered": (lines("{t},1,{a},1", "{t},2,{b},2", head="t,joint,q,tau\n"), "joint1.q", "joint2.q"),
    "oddly named": (lines("{t},1,{a},1", "{t},2,{b},2", head="t,m,q,tau\n"), "m1.q", "m2.q"),
    "sorted joints": (
        lines("{t},0,{a},1", head="t,joint,q,tau\n") + lines("{t},1,{b},2"),
        "joint0.q",
        "joint1.q",
    ),
    "ragged": (lines("A,{t},{a},1", "B,{t},{b},4,5"), "A.3", "B.3"),
    "one header": (lines("A,{t},{a}", "B,{t},{b},4", head="type,t,x,y\n"), "A.x", "B.x"),
    "own headers": (lines("A,{t},{a}", "B,{t},7,{b}", head="A,t,q\nB,t,u,tau\n"), "A.q", "B.tau"),
    "colons": (lines("acc: {t} {a} 1", "gyro: {t} {b} 2"), "acc.3", "gyro.3"),
}


@pytest.mark.parametrize("form", MIXED)
def test_signals_are_kept_apart(write, form):
    text, first, second = MIXED[form]
    found = signals_in(write(text))
    for name, expected in ((first, A), (second, B)):
        assert_array_equal(found.values[name], expected)
        assert_allclose(found.times[name], T, atol=1e-12)
    assert not found.events


@pytest.mark.parametrize("form", MIXED)
def test_a_stream_of_several_signals_is_refused(form):
    with pytest.raises(InputError, match=r"(?s)different signals.*Try: save them to a file"):
        pieces.read(MIXED[form][0], sizes=lambda: 4000)


def test_a_tag_that_joins_late(write):
    early, late = SAMPLES[:450], SAMPLES[450:]
    found = signals_in(write(lines("A,{t},{a}", rows=early) + lines("A,{t},{a}", "B,{t},{b}", rows=late)))
    assert_array_equal(found.values["A"], A)
    assert_array_equal(found.values["B"], B[450:])


def test_a_whole_last_line_needs_no_line_end(write):
    found = signals_in(write(MIXED["long"][0] + "5,tau,1.23456"))
    assert_array_equal(found.values["tau"], [*B, 1.23456])


def test_a_port_is_refused_as_well():
    with pytest.raises(InputError, match='"A" and "B"'):
        pieces.read(lines("A,{a},{b}", "B,{b},{a}")[3:], port=True, sizes=lambda: 100)


def marked(mark, head="t,q,tau,state\n"):
    return head + "".join(f"{t},{a},{b},{mark(k)}\n" for k, t, a, b in SAMPLES)


ORDINARY = {
    "constant": marked(lambda k: "rig", "t,q,tau,name\n"),
    "constant id": marked(lambda k: 3, "t,q,tau,motor\n"),
    "phases": marked(lambda k: "abcde"[k // 100]),
    "named phases": marked(lambda k: "abcde"[k // 100], "t,q,tau,name\n"),
    "cycles": marked(lambda k: ("up", "down")[k // 10 % 2]),
    "flicker": marked(lambda k: ("cw", "ccw")[k * k % 7 % 2]),
    "rare alarm": marked(lambda k: "ok" if k % 40 else "late"),
    "toggle": marked(lambda k: k % 2),
    "counter": marked(lambda k: k % 16, "t,q,tau,id\n"),
    "coarse clock": "t,q,tau,tick\n" + "".join(f"{k // 4},{a},{b},{k % 4}\n" for k, _, a, b in SAMPLES),
    "runs": "t,q,tau,run\n" + "".join(f"{k % 100},{a},{b},r{k // 100}\n" for k, _, a, b in SAMPLES),
    "one name": lines("{t},{a},q", head="time,value,name\n"),
}


@pytest.mark.parametrize("form", ORDINARY)
def test_a_column_that_marks_no_signal_leaves_an_ordinary_table(write, form):
    for reading in read_all(open_source(str(write(ORDINARY[form])))), pieces.read(ORDINARY[form]):
        assert_array_equal(reading.samples[:, 1], A)


def test_late_names_units_and_text_in_a_long_table(write):
    text = lines("{t},q,{a},deg", head="Time,Signal,Value,Unit\n")
    text += '5,mode,"fast, then slow",\n5,on,true,\n5,q,Bad,deg\n6,on,false,\n6,"a,b",2,V\n7,q,1.2'
    found = signals_in(write(gzip.compress(text.encode("utf-16")), "run.csv.gz"))
    assert_array_equal(found.values["q"], [*A, np.nan])
    assert_array_equal(found.values["on"], [1, 0])
    assert found.units == {"q": "deg", "a_b": "V"}
    assert '"mode"' in found.notes
    assert (found.count("damaged"), found.count("rejected")) == (1, 1)


def test_a_clock_without_a_unit_is_not_called_seconds(write):
    found = signals_in(write(lines("{ms},q,{a}", "{ms},tau,{b}", head="time,name,value\n")))
    assert [(group.clock, group.stamped) for group in found.groups] == [
        ("q.time", False),
        ("tau.time", False),
    ]
    assert not found.units


def test_wpilib_exports_are_logged_on_change(write):
    found = signals_in(write(lines("{t},NT:/q,{k}", "{t},NT:/u,1", head="Timestamp,Name,Value\n")))
    assert [group.on_change for group in found.groups] == [True, False]


LONG = MIXED["long"][0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (LONG + '9,q,"1,234"\n', "point or the comma"),
        (LONG + "9,q,(1.5)\n" * 3, "not a plain number"),
        (LONG + "name,time,value\n", "other columns"),
        (lines("{k},q,1,5", "{k},tau,2,5", head="time,name,value\n"), "names 3 columns"),
        (
            lines("{t},q,1,rad", "{t},u,2,V", head="time,name,value,unit\n") + "9,q,1,deg\n",
            "changes its unit",
        ),
        (LONG + "".join(f"9,n{k},1\n" for k in range(limits.TAGS)), "more than 10,000 signals"),
        (lines("A,{t},{k:04X}", "B,{t},{ms:04X}"), "hexadecimal"),
    ],
    ids=lambda value: value[-20:],
)
def test_refusals(write, text, cause):
    with pytest.raises(InputError, match=f"(?s){cause}.*\nTry: "):
        signals_in(write(text))


def test_the_long_case_matches_pandas(shared):
    found = signals_in(shared / "cases/long_table.csv")
    for name, rows in pd.read_csv(shared / "cases/long_table.csv").groupby("Name"):
        assert_allclose([found.times[name], found.values[name]], [rows.Timestamp, rows.Value], rtol=1e-14)


def test_the_tagged_case_matches_pandas(shared):
    path = shared / "cases/tagged_rows.log"
    found = signals_in(path)
    assert set(found.values) == {"AX1.Pos", "AX1.Trq", "AX2.Pos", "AX2.Trq"}
    for tag, rows in pd.read_csv(path, skiprows=3, header=None).groupby(0):
        assert_allclose([found.times[f"{tag}.Trq"], found.values[f"{tag}.Trq"]], [rows[1] / 1e6, rows[3]])


@pytest.mark.parametrize("described", [True, False])
def test_ardupilot_instances_and_units(write, described):
    head = (
        "FMT, 128, 89, FMT, BBnNZ, Type,Length,Name,Format,Columns\n"
        "FMT, 7, 20, IMU, QBfch, TimeUS,I,GyrX,Roll,Volt\nFMT, 8, 75, MSG, QZ, TimeUS,Message\n"
        "MSG, 1, Frame: QUAD, X\nODD, 1, 2\n"
    )
    units = (
        "UNIT, 0, 69, rad/s\nUNIT, 0, 100, deg\nUNIT, 0, 118, V\nMULT, 0, 48, 1\nMULT, 0, 66, 0.01\n"
        "MULT, 0, 67, 0.00100000004749745\nFMTU, 0, 7, s#Edv, F-0BC\n"
    )
    rows = lines("IMU, {ms}000, 0, {a}, 1.5, 4123", "IMU, {ms}000, 1, {b}, 1.5, 4123")
    found = signals_in(write(head + rows + units * described + "IMU, 9000000, 1, 2\n", "1.log"))
    assert_array_equal([found.values["IMU[0].GyrX"], found.values["IMU[1].GyrX"]], [A, B])
    assert_allclose(found.times["IMU[1].GyrX"], T)
    assert found.values["IMU[0].Roll"][0] == 1.5
    assert found.values["IMU[0].Volt"][0] == (4.123 if described else 4123)
    assert [found.units.get(f"IMU[0].{name}") for name in ("GyrX", "Roll", "Volt")] == (
        ["rad/s", "deg", "V"] if described else [None] * 3
    )
    assert '"MSG.Message"' in found.notes
    assert '"ODD"' in found.notes
    assert found.count("damaged") == 1


def test_the_twincat_case_matches_pandas(shared):
    found = signals_in(shared / "cases/twincat.csv")
    rows = pd.read_csv(
        shared / "cases/twincat.csv", sep="\t", decimal=",", skiprows=17, nrows=2000, header=None
    )
    assert (len(found.groups), found.units, found.events) == (1, {}, [])
    assert_allclose([found.times["ActPos"], *found.values.values()], [rows[0] / 1e3, rows[1], rows[3]])


@pytest.mark.parametrize("padded", [True, False])
@pytest.mark.parametrize(
    "stamp",
    [lambda k: 10 * k, lambda k: 133293940795297500 + 100_000 * k, lambda k: f"11:27:{k / 100:06.3f}"],
    ids=["ms", "filetime", "time of day"],
)
@pytest.mark.parametrize("separator", "\t;,")
def test_twincat_channels_at_their_own_times(write, separator, stamp, padded):
    text = (
        "Name|Scope|\nFile|C:\\a.csv|\n"
        "Starttime of export|133293940795297500|Mittwoch, 24. Mai 2023|11:27:59"
        "\n\n"
        "Name|Pos|Trq|Name|Pos|\nSymbolComment|two\nlines||SymbolComment|\n"
        "SymbolName|A1.Pos|A1.Trq|SymbolName|A2.Pos\nScaleFactor|1|0.1|ScaleFactor|1\nUnit|mm|Nm|Unit|(None)\n\n"
    )
    for k, _, a, b in SAMPLES:
        slow = k // 2 * 2 if padded else 2 * k
        text += f"{stamp(k)}|{a}|{b}" + (f"|{stamp(slow)}|{B[slow]}\n" if slow < 500 else "\n")
    found = signals_in(write((text + "\nEOF").replace("|", separator)))
    assert_array_equal([found.values["A1.Pos"], found.values["Trq"]], [A, B])
    assert_allclose([found.times["A2.Pos"], found.values["A2.Pos"]], [T[::2], B[::2]])
    assert (found.units, found.events) == ({"A1.Pos": "mm"}, [])
    assert "Trq has ScaleFactor 0.1" in found.notes


@pytest.mark.parametrize("head", ["Name,q,Name,tau\n", "Name,Rig\nFile,a.csv\n\nName,q,Name,tau\n"])
def test_twincat_with_a_short_heading(write, head):
    found = signals_in(write(lines("{ms},{a},{ms},{b}", head=head)))
    assert_allclose([found.times["q"], found.values["q"], found.values["tau"]], [T, A, B])


def test_a_table_under_a_name_and_a_file_is_no_twincat_export(write):
    path = write(lines("{t},{a}", head="Name,Rig\nFile,a.csv\nt,q\n"))
    assert read_all(open_source(str(path))).layout.channels == ("t", "q")
