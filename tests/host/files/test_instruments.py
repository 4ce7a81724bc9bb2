"""Instruments' own files, and NumPy's."""

import sys
import zipfile

import h5py
import nptdms
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

from reading import read_all
from rtid import limits
from rtid.errors import InputError
from rtid_host.sources import open_source

TABLE = np.random.default_rng(0).normal(size=(100_000, 3))


def read(path):
    return read_all(open_source(str(path)))


@pytest.mark.parametrize(
    ("name", "rows", "first", "last_time", "clock"),
    [
        ("lvm_short.lvm", 10, [0, 0.914018, 1.204792], 9 * 3.90625e-5, "t"),
        ("lvm_multi_time_column.lvm", 3, [0, -0.035229, 0.532608], 3.90625e-5, "t"),
        ("lvm_with_comments.lvm", 9, [0, 1.833787, 5.479238, 0], 9.723275, "t"),
        ("rigol_DS1054Z-A.csv", 1200, [-3e-7, 3.28, 0.96, -0.16, 0], -3e-7 + 1199 * 5e-10, "t"),
        ("tek_TDS2022C_CH1.csv", 2500, [-2.5e-7, -0.08], -2.5e-7 + 2499 * 2e-10, "t"),
        ("mat_testhdf5_7.4_GLNX86.mat", 9, [0], 2 * np.pi, "testdouble"),
    ],
)
def test_measured_files(shared, name, rows, first, last_time, clock):
    reading = read(shared / "files" / name)
    assert reading.samples.shape == (rows, len(reading.layout.channels))
    assert_array_equal(reading.samples[0], first)
    assert reading.samples[-1, 0] == pytest.approx(last_time, rel=1e-9, abs=0)
    assert (reading.layout.channels[0], reading.events) == (clock, [])


def test_measured_names_and_units(shared):
    layout = read(shared / "files/lvm_with_comments.lvm").layout
    assert layout.units == {"t": "s", "Pressão ABS.": "MPa", "Temperatura": "°C", "Volume": "ml"}
    layout = read(shared / "files/lvm_multi_time_column.lvm").layout
    assert layout.units == {"t": "s", "Voltage": "Volts", "Acceleration": "g"}


def test_a_measured_tdms_file_is_scaled(shared):
    reading = read(shared / "files/tdms_raw1.tdms")
    assert (reading.samples.shape, reading.layout.rate) == ((2000, 7), 50_000)
    assert reading.samples[0, 0] == pytest.approx(-0.184027, abs=1e-6)


def test_tdms_segments_dates_and_a_cut(tmp_path):
    path = tmp_path / "run.tdms"
    dates = np.datetime64("2024-01-01") + np.arange(len(TABLE)) * np.timedelta64(250, "ms")
    with nptdms.TdmsWriter(path) as writer:
        writer.write_segment([nptdms.ChannelObject("setup", "gains", np.ones(3))])
        for rows in np.split(np.arange(len(TABLE))[:2000], 4):
            writer.write_segment(
                [
                    nptdms.ChannelObject("log", "time", dates[rows]),
                    nptdms.ChannelObject("log", "q", TABLE[rows, 0], {"unit_string": "degrees"}),
                    nptdms.ChannelObject("log", "tau", TABLE[rows, 1]),
                ]
            )
    path.write_bytes(path.read_bytes()[:-80])
    reading, expected = read(path), np.column_stack([np.arange(2000) / 4, TABLE[:2000, :2]])
    expected[-10:, 2] = np.nan
    assert (reading.layout.channels, reading.layout.units) == (
        ("time", "q", "tau"),
        {"time": "s", "q": "deg"},
    )
    assert_array_equal(reading.samples, expected)
    assert reading.count("warning") == 1


def test_a_measured_plotjuggler_file(shared):
    samples = read(shared / "files/plotjuggler_motor_data.csv").samples
    assert (samples.shape, samples[-1, 0]) == ((756, 11), 0.755)


def segment(start, rows, steps="0.5,0.5", names="a,b"):
    heading = f",\nChannels,2,,\nX0,{start},{start},\nDelta_X,{steps},\n***End_of_Header***,\n"
    special = "***Start_Special***\n,7,7\nX0,9,9\n***End_Special***\n"
    return f"{heading}{special}X_Value,{names},Comment\n" + "".join(f",{a!r},{b!r}\n" for a, b in rows)


LVM = "LabVIEW Measurement,\nSeparator,Comma\nX_Columns,No\n***End_of_Header***,\n"


def test_lvm_segments_have_their_own_start(tmp_path):
    rows = TABLE[:20_000, :2].tolist()
    text = LVM + segment(0, rows) + segment(50_000, rows[:3]) + ",1,x\n"
    (tmp_path / "run.lvm").write_text(text, newline="\r\n")
    reading = read(tmp_path / "run.lvm")
    assert_array_equal(reading.samples[:, 0], [*np.arange(20_000) / 2, *(50_000 + np.arange(4) / 2)])
    assert_array_equal(reading.samples[:, 1:], [*rows, *rows[:3], [1, np.nan]])
    assert f"line {text.count(chr(10))} has no number for channel b" in reading.messages


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (LVM, "no rows"),
        (LVM + segment(0, [(1, 2)]) + segment(1, [(1, 2)], steps="0.5,1"), "clocks part"),
        (LVM + segment(0, [(1, 2)]) + segment(1, [(1, 2)], names="a,c"), "different channels"),
        (LVM.replace(",No", ",Multi") + "X_Value,a,X_Value,b\n0,1,0,2\n1,1,2,2\n", "different time columns"),
    ],
    ids=range(4),
)
def test_lvm_refusals(tmp_path, text, cause):
    (tmp_path / "run.lvm").write_text(text)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "run.lvm")


@pytest.mark.parametrize(
    ("heading", "channels", "unit"),
    [
        ("x-axis,1,2\nsecond,Volt,Volt\n-1.0E-03,,\n", ("t", "1", "2"), "s"),
        ("Time (s),A,B\n(ms),(V),(V)\n\n", ("Time", "A", "B"), "ms"),
        ("Second,CH1,CH2\nms,V,V\n", ("t", "CH1", "CH2"), "ms"),
        ("X,CH1,CH2,\nSecond,Volt,Volt,\n", ("t", "CH1", "CH2"), "s"),
    ],
)
def test_other_oscilloscopes(tmp_path, heading, channels, unit):
    (tmp_path / "scope.csv").write_text(heading + "".join(f"{k},{k}.5,-{k}\n" for k in range(9)))
    reading = read(tmp_path / "scope.csv")
    assert (reading.layout.channels, reading.layout.units[channels[0]]) == (channels, unit)
    assert_array_equal(reading.samples[-9:], [[k, k + 0.5, -k] for k in range(9)])


def test_mat_7_3_among_other_variables(tmp_path):
    with h5py.File(tmp_path / "other.h5", "w") as other:
        other["x"] = TABLE[:, 0]
    with h5py.File(tmp_path / "run.mat", "w", userblock_size=512) as file:
        for name, kind, array in [
            ("log/tau", "double", TABLE[:, 2:]),
            ("note", "char", np.ones((len(TABLE), 1), np.uint16)),
            ("q", "double", TABLE[:, :2].T),
            ("#refs#/a", "double", TABLE),
        ]:
            file.create_dataset(name, data=array, compression="gzip").attrs["MATLAB_class"] = np.bytes_(kind)
        file["elsewhere"] = h5py.ExternalLink(tmp_path / "other.h5", "x")
    with (tmp_path / "run.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    reading = read(tmp_path / "run.mat")
    assert reading.layout.channels == ("log.tau", "q1", "q2")
    assert_array_equal(reading.samples, TABLE[:, [2, 0, 1]])


class Trap:
    def __reduce__(self):
        return pytest.fail, ("a file ran code",)


def test_numpy_files(tmp_path):
    np.savez(tmp_path / "a.npz", t=TABLE[:, :1], q=TABLE[:, 1:].T, gain=2, notes=np.array([Trap()] * 2))
    np.save(tmp_path / "b.npy", TABLE)
    np.save(tmp_path / "c.npy", np.rec.fromarrays(TABLE.T, names="t,q,tau"))
    for name, channels in {"a.npz": "t q1 q2", "b.npy": "1 2 3", "c.npy": "t q tau"}.items():
        reading = read(tmp_path / name)
        assert reading.layout.channels == tuple(channels.split())
        assert_allclose(reading.samples, TABLE, rtol=0)


def test_the_limit_on_unpacked_size(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1 << 20)
    zeros = np.zeros(200_000)
    np.savez_compressed(tmp_path / "a.npz", q=zeros)
    savemat(tmp_path / "b.mat", {"log": {"q": zeros}}, do_compression=True)
    with h5py.File(tmp_path / "c.h5", "w") as file:
        file.create_dataset("q", shape=(10**12,), dtype="f8", chunks=(1000,))
    for name in ("a.npz", "b.mat", "c.h5"):
        with pytest.raises(InputError, match="unpacks to more than 1 MiB"):
            read(tmp_path / name)


@pytest.mark.parametrize("name", ["a.npz", "a.tdms", "a.h5"])
def test_a_damaged_file(tmp_path, name):
    (tmp_path / name).write_bytes(b"nonsense" * 50)
    with pytest.raises(InputError, match="damaged"):
        read(tmp_path / name)


def test_a_zip_file_is_not_taken_for_npz(tmp_path):
    with zipfile.ZipFile(tmp_path / "run.xlsx", "w") as archive:
        archive.writestr("sheet", "1")
    with pytest.raises(InputError, match="spreadsheet"):
        read(tmp_path / "run.xlsx")


def test_a_missing_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "nptdms", None)
    (tmp_path / "run.tdms").write_bytes(b"TDSm")
    with pytest.raises(InputError, match=r"pip install '\.\[files\]'"):
        read(tmp_path / "run.tdms")
