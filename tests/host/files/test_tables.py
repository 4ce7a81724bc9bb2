"""Compressed text, JSON, workbooks and Parquet, and the files that hold no table."""

import bz2
import datetime
import decimal
import gzip
import io
import json
import lzma
import pickle
import sqlite3
import sys
import tarfile
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from reading import read_all
from rtid import limits
from rtid.errors import InputError
from rtid_host.sources import open_source
from signals import signals_in

T = np.arange(100) / 100
Q, TAU = np.round(np.sin(T), 6), np.round(np.cos(T), 6)
FRAME = pd.DataFrame({"t": T, "q (deg)": Q, "tau": TAU})
TIDY = pd.DataFrame({"t": np.repeat(T, 2), "joint": [1, 2] * 100, "q": np.column_stack([Q, TAU]).ravel()})


@pytest.fixture
def write(tmp_path):
    def write(content, name="run"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def read(path):
    return read_all(open_source(str(path)))


def refused(path, cause):
    with pytest.raises(InputError, match=f"(?s){cause}.*Try: "):
        read(path)


@pytest.mark.parametrize(
    ("name", "oracle"),
    [
        ("run.csv.gz", pd.read_csv),
        ("run.xlsx", lambda path: pd.read_excel(path, engine="openpyxl")),
        ("run.parquet", pd.read_parquet),
    ],
)
def test_cases_match_pandas(shared, name, oracle):
    reading, expected = read(shared / "cases" / name), oracle(shared / "cases" / name)
    assert reading.layout.channels == tuple(expected)
    assert reading.layout.rows == pytest.approx(len(expected), rel=0.05)
    assert_allclose(reading.samples, expected, rtol=1e-14)


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_compressed_text(write, module):
    text = FRAME.to_csv(index=False).encode()
    packed = module.compress(text[:999]) + module.compress(text[999:])
    assert_array_equal(read(write(packed)).samples, FRAME)
    refused(write(packed[:-30]), "cut short")


@pytest.mark.parametrize("name", ["lvm_short.lvm", "rigol_DS1054Z-A.csv"])
def test_instruments_text_may_be_compressed(shared, write, name):
    path = shared / "files" / name
    assert_array_equal(read(write(gzip.compress(path.read_bytes()))).samples, read(path).samples)


def test_a_bomb_is_refused(write, monkeypatch):
    monkeypatch.setattr(limits, "FREELY_UNPACKED_BYTES", 1 << 20)
    refused(write(gzip.compress(b"1,2\n" * (1 << 20))), "200 times its size")


def test_a_compressed_binary_file_is_named(write):
    refused(write(gzip.compress(FRAME.to_parquet()), "run.parquet.gz"), "a Parquet file, compressed")


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table", "list", "nested"])
def test_json_layouts(write, orient, indent):
    if orient in ("list", "nested"):
        content = FRAME.to_dict("list") if orient == "list" else {"log": FRAME.to_dict("records")}
        text = json.dumps(content | {"gain": 3}, indent=indent)
    else:
        text = FRAME.to_json(orient=orient, indent=indent)
    found = signals_in(write(text))
    assert_array_equal([found.values[name] for name in ("t", "q", "tau")], [T, Q, TAU])
    assert found.units == {"q": "deg"}
    assert ('"gain"' in found.notes) == (orient in ("list", "nested"))


def test_json_rows_without_names_are_numbered(write):
    reading = read(write(FRAME.to_json(orient="values")))
    assert reading.layout.channels == ("1", "2", "3")
    assert_array_equal(reading.samples, FRAME)


@pytest.mark.parametrize("orient", ["columns", "index", "split"])
@pytest.mark.parametrize("origin", [pd.Timestamp("2024-01-31"), pd.Timedelta(0)])
def test_json_with_an_index_of_times(write, orient, origin):
    frame = pd.DataFrame({"q": Q}, origin + pd.to_timedelta(np.arange(100) * 10, "ms"))
    reading = read(write(frame.to_json(orient=orient, date_format="iso")))
    assert_allclose(reading.samples, np.column_stack([T, Q]))
    assert reading.layout.units == {"index": "s"}


def test_json_records_with_parts_text_and_gaps(write):
    records = [
        {"t": t, "imu": {"w": [q, 2]}, "u": str(q), "mode": "on", "ok": True}
        | ({} if k % 10 else {"slow": k})
        for k, (t, q) in enumerate(zip(T.tolist(), Q.tolist(), strict=True))
    ]
    records[5]["ok"] = None
    found = signals_in(write(json.dumps(records)))
    assert_array_equal([found.values["imu.w[0]"], found.values["u"]], [Q, Q])
    assert_array_equal([found.times["slow"], found.values["slow"]], [T[::10], range(0, 100, 10)])
    assert '"mode"' in found.notes
    assert found.count("damaged") == 1


def test_json_tables_side_by_side_stay_apart(write):
    content = {"hip": {"t": list(T), "q": list(Q)}, "knee": {"t": list(T), "q": list(TAU)}}
    found = signals_in(write(json.dumps(content)))
    assert_array_equal([found.values["hip.q"], found.values["knee.q"]], [Q, TAU])


def test_json_lines_are_text(write):
    assert (
        type(open_source(str(write(FRAME.to_json(orient="records", lines=True))))).__name__ == "DelimitedFile"
    )


def test_json_refusals(write, monkeypatch):
    text = FRAME.to_json(orient="records")
    refused(write(text[:-20]), "damaged or no JSON")
    refused(write('{"q": [1, 2, 3], "q": [4, 5, 6]}'), '"q" twice')
    refused(write('{"gain": 3, "name": "x"}'), "no vector")
    refused(write("[" * 100_000), "damaged")
    refused(write('{"fast-forward": [[0, 1, 2, 3, 4]]}'), "rows of 5 values")
    monkeypatch.setattr(limits, "JSON_VALUES", 100)
    refused(write(text), "loaded whole")


def test_sysid_drivetrain(shared):
    content = json.loads((shared / "data/drivetrain.json").read_text())
    rows = np.concatenate([content[f"{a}-{b}"] for a in ("slow", "fast") for b in ("forward", "backward")])
    found = signals_in(shared / "data/drivetrain.json")
    assert_array_equal([found.times["left_voltage"], found.values["right_voltage"]], rows[:, [0, 2]].T)
    assert_array_equal(
        [found.values["left_position"], found.values["right_velocity"]], rows[:, [3, 6]].T * 0.4878
    )
    assert [found.units[f"left_{name}"] for name in ("voltage", "position", "velocity")] == ["V", "m", "m/s"]
    assert [(event.kind, event.count) for event in found.events] == [("gap", 0)] * 3


def test_sysid_without_a_scale_claims_no_unit(shared):
    found = signals_in(shared / "cases/sysid_pretty.json")
    rows = np.array(json.loads((shared / "cases/sysid_pretty.json").read_text())["fast-forward"])
    assert_array_equal(list(found.values.values()), rows[:, 1:].T)
    assert found.units == {"voltage": "V"}


@pytest.mark.parametrize(
    ("width", "settings", "expected"),
    [
        (4, {"sysid": True, "units": "Degrees", "unitsPerRotation": 360}, {"voltage": 1, "position": 720}),
        (6, {}, {"voltage": 3, "position": 4}),
        (9, {}, {"left_voltage": 3, "right_position": 6}),
        (10, {"test": "Arm", "units": "Feet", "unitsPerRotation": 2}, {"left_position": 10, "angle": 9}),
    ],
)
def test_sysid_layouts(write, width, settings, expected):
    found = signals_in(write(json.dumps({"slow-forward": [list(range(width))], **settings})))
    assert {name: found.values[name][0] for name in expected} == expected


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_as_people_keep_it(tmp_path):
    start = datetime.datetime(2024, 1, 31, 23, 59, 59, 500_000)
    rows = [
        [None, start + datetime.timedelta(seconds=t), q, str(tau).replace(".", ","), "step 1; slow"]
        for t, q, tau in FRAME.to_numpy().tolist()
    ]
    rows[7][2], rows[0][2] = None, "\uff10"
    head = [["Test 3"], ["Rate", 100], [], [None, "time", "q", "tau [mNm]", "remark"], [None, None, "deg"]]
    timed = [["time", "q"]] + [[datetime.timedelta(seconds=t), str(q)] for t, q in zip(T, TAU, strict=True)]
    path = workbook(tmp_path / "run.xlsx", a=head + rows[:60] + [[]] + rows[60:], b=timed, about=[["none"]])
    found = signals_in(path.rename(tmp_path / "no suffix"))
    assert_allclose([found.values[name] for name in ("a.time", "b.time", "a.tau", "b.q")], [T, T, TAU, TAU])
    assert_array_equal(found.values["a.q"], np.where(np.arange(100) == 7, np.nan, Q))
    assert found.units == {"a.time": "s", "b.time": "s", "a.q": "deg", "a.tau": "mNm"}
    assert '"remark"' in found.notes
    assert '"about"' in found.notes
    assert found.count("damaged") == 1


def ods(path, rows):
    names = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table")
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {names}><table:table table:name="a">{rows}</table:table>'
            "</office:document-content>",
        )
    return path


def test_an_open_document_sheet(tmp_path):
    cell = '<table:table-cell office:value-type="float" office:value="{}"/>'
    rows = "".join(
        f"<table:table-row>{cell.format(t)}{cell.format(q)}</table:table-row>"
        for t, q in zip(T, Q, strict=True)
    )
    assert_array_equal(read(ods(tmp_path / "run.ods", rows)).samples.T, [T, Q])


@pytest.mark.parametrize("claim", [b"A1:XFD1048576", b"A1:B2"])
def test_a_vast_sheet_is_refused_whatever_it_claims(tmp_path, claim, capfd):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["B2"] = 1
    book.save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as small, zipfile.ZipFile(tmp_path / "run.xlsx", "w") as vast:
        for name in small.namelist():
            vast.writestr(
                name, small.read(name).replace(b"A1:B2", claim).replace(b'r="B2"', b'r="XFD1048576"')
            )
    refused(tmp_path / "run.xlsx", "20,000,000 cells")
    assert not capfd.readouterr().err


def test_text_named_xls_is_text(write):
    assert_array_equal(read(write(FRAME.to_csv(sep="\t", index=False), "run.xls")).samples, FRAME)


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "json"])
def test_joints_stay_apart_in_every_format(tmp_path, suffix):
    path = tmp_path / f"run.{suffix}"
    {"xlsx": TIDY.set_index("t").to_excel, "parquet": TIDY.to_parquet, "json": TIDY.to_json}[suffix](path)
    found = signals_in(path)
    assert_array_equal(
        [found.times["joint2.q"], found.values["joint1.q"], found.values["joint2.q"]], [T, Q, TAU]
    )


def test_a_name_that_comes_late_in_parquet(tmp_path):
    frame = pd.DataFrame({"time": [*range(900), 0, 1], "name": ["q"] * 900 + ["u"] * 2, "value": range(902)})
    frame.to_parquet(tmp_path / "run.parquet", row_group_size=300)
    found = signals_in(tmp_path / "run.parquet")
    assert_array_equal([found.times["u"], found.values["u"]], [[0, 1], [900, 901]])


def test_parquet_types(tmp_path):
    ticks = np.arange(100) * 1001
    columns = {
        "stamp": pa.array(1_700_000_000_000_000_000 + ticks, pa.timestamp("ns", "UTC")),
        "age": pa.array(ticks, pa.duration("us")),
        "q [deg]": pa.array(Q, mask=np.arange(100) == 3),
        "exact": pa.array([decimal.Decimal(f"{q:.6f}") for q in Q]),
        "imu": pa.array([{"w": [q, 1.0] if k != 3 else None, "ok": True} for k, q in enumerate(Q)]),
        "pair": pa.array([[1, q] for q in Q], pa.list_(pa.float64(), 2)),
        "ragged": pa.array([[1.0] * (1 + k // 90) for k in range(100)]),
        "remark": ["fine"] * 100,
    }
    table = pa.table(columns).append_column(pa.field("tau", pa.float64(), metadata={"unit": "mNm"}), [TAU])
    pq.write_table(table, tmp_path / "run.parquet", row_group_size=30)
    found = signals_in(tmp_path / "run.parquet")
    gapped = np.where(np.arange(100) == 3, np.nan, Q)
    expected = {
        "stamp": ticks / 1e9,
        "age": ticks / 1e6,
        "q": gapped,
        "exact": Q,
        "imu.w[0]": gapped,
        "pair[1]": Q,
    }
    assert_array_equal([found.values[name] for name in expected], list(expected.values()))
    assert found.units == {"stamp": "s", "age": "s", "q": "deg", "tau": "mNm"}
    assert '"ragged"' in found.notes
    assert '"remark"' in found.notes
    assert found.count("damaged") == 1


@pytest.mark.parametrize("index", [pd.date_range("2024", periods=100, freq="10ms"), pd.Index(T, name="t")])
def test_parquet_with_a_pandas_index(tmp_path, index):
    pd.DataFrame({"q": Q}, index).to_parquet(tmp_path / "run.parquet")
    assert_allclose(signals_in(tmp_path / "run.parquet").values["t"], T)


def test_parquet_with_a_range_of_times_as_its_index(tmp_path):
    pd.DataFrame({"q": Q}, pd.RangeIndex(0, 500, 5, name="t (ms)")).to_parquet(tmp_path / "run.parquet")
    found = signals_in(tmp_path / "run.parquet")
    assert_array_equal(found.values["t"], range(0, 500, 5))
    assert found.units == {"t": "ms"}


def test_damaged_files_and_missing_extras(write, tmp_path, monkeypatch):
    refused(write(FRAME.to_parquet()[:-9], "cut.parquet"), "damaged or no Parquet")
    refused(write(b"\xd0\xcf\x11\xe0" + bytes(999), "cut.xls"), "damaged or no spreadsheet")
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    refused(tmp_path / "cut.parquet", "needs the extra logs")
    refused(tmp_path / "cut.xls", "needs the extra logs")


def tarred():
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("run.csv"))
    return file.getvalue()


def database():
    connection = sqlite3.connect(":memory:")
    connection.execute("create table run (t, q)")
    content = connection.serialize()
    connection.close()
    return content


ROWS = "".join(f"{k}, {k}\n" for k in range(50))
FOREIGN = {
    "SQLite": database(),
    "archive": tarred(),
    "pickle": pickle.dumps([1.5] * 50),
    "XML or HTML": '<?xml version="1.0"?>\n<log>\n' + ROWS,
    "PDF": "%PDF-1.4\n" + ROWS,
    "image": b"\x89PNG\r\n" + ROWS.encode(),
    "source code": "#include <math.h>\n#define N 2\nfloat table[] = {\n" + ROWS,
    "TOML or INI": "[axis]\n" + "".join(f"gain{k} = {k}\n" for k in range(50)),
    "YAML": "rig:\n" + "".join(f"  gain{k}: {k}\n" for k in range(50)),
    "rtid model": '{\n "format": "rtid-model",\n "weights": [1, 2, 3]}',
}


@pytest.mark.parametrize("kind", FOREIGN)
def test_what_is_no_table_is_refused_by_its_name(write, kind):
    refused(write(FOREIGN[kind]), kind)


def test_ros_echo_is_refused_with_advice(shared, write):
    with pytest.raises(InputError, match=r"(?s)is YAML.*ros2 bag record"):
        read(write((shared / "cases/ros2_echo.yaml").read_bytes()[:5000], "echo.txt"))


@pytest.mark.parametrize("head", ["[Setup]\nrate=5\ngain=2\n[Data]\n", "rig:\n  gain: 2\n---\n"])
def test_settings_above_a_table_do_not_make_it_foreign(write, head):
    assert_array_equal(read(write(head + FRAME.to_csv(index=False))).samples, FRAME)
