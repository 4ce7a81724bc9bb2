"""Which vectors of a MAT, HDF5, NPZ, TDMS or LVM file share their times."""

import struct

import h5py
import nptdms
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import loadmat, savemat

from rtid import limits
from rtid.errors import InputError
from signal_groups import list_all

T = np.arange(200) / 100
A, B, C, D = np.random.default_rng(0).normal(size=(4, 200))


def write_7_3(path, variables):
    """As MATLAB does: transposed, with the elements of cells and struct arrays under #refs#."""

    def reference(value):
        return put(refs, str(len(refs)), value).ref

    def put(parent, name, value):
        if isinstance(value, dict):
            item, kind = parent.create_group(name), "struct"
            for key, inner in value.items():
                put(item, key, inner)
        elif isinstance(value, list):
            item, kind = parent.create_group(name), "struct"
            for key in value[0]:
                item.create_dataset(
                    key, data=[[reference(each[key])] for each in value], dtype=h5py.ref_dtype
                )
        elif isinstance(value, tuple):
            item, kind = parent.create_dataset(name, (len(value), 1), h5py.ref_dtype), "cell"
            item[:, 0] = [reference(each) for each in value]
        else:
            kind = "char" if isinstance(value, str) else "double"
            array = np.array([*map(ord, value)], np.uint16) if kind == "char" else np.asarray(value)
            if array.dtype.kind == "c":
                array = array.view([("real", "f8"), ("imag", "f8")])
            item = parent.create_dataset(name, data=np.atleast_2d(array.T) if array.size else [0, 0])
            if not array.size:
                item.attrs["MATLAB_empty"] = 1
        item.attrs["MATLAB_class"] = np.bytes_(kind)
        return item

    with h5py.File(path, "w") as file:
        refs = file.create_group("#refs#")
        for name, value in variables.items():
            put(file, name, value)


def for_savemat(value):
    """A list is a struct array, and a tuple a cell array."""
    if isinstance(value, dict):
        return {key: for_savemat(inner) for key, inner in value.items()}
    if not isinstance(value, list | tuple):
        return value
    array = np.empty(len(value), [(key, object) for key in value[0]] if isinstance(value, list) else object)
    for at, each in enumerate(map(for_savemat, value)):
        array[at] = tuple(each.values()) if isinstance(value, list) else each
    return array


@pytest.fixture(params=["7", "7.3"])
def mat(request, tmp_path):
    def listed(**variables):
        path = tmp_path / "run.mat"
        if request.param == "7":
            savemat(path, for_savemat(variables))
        else:
            write_7_3(path, variables)
        return list_all(path)

    return listed


def holds(listing, **expected):
    """Each signal's values and times. A double underscore stands for a dot."""
    for key, (values, times) in expected.items():
        name = key.replace("__", ".")
        assert_array_equal(listing.values[name], values)
        assert (
            listing.times[name] is None if times is None else np.allclose(listing.times[name], times, 0, 1e-9)
        )


def test_the_mat_cases(shared):
    stored = loadmat(shared / "cases/workspace.mat", squeeze_me=True)
    for name, groups in {
        "workspace": ["t q tau", "sim_t sim_y"],
        "simulink_scope": ["Scope.time q tau"],
        "dspace": ["rec.X.Data q tau"],
    }.items():
        listing = list_all(shared / f"cases/{name}.mat")
        assert (listing.names, listing.notes) == (groups, "")
        holds(listing, q=(stored["q"], stored["t"]), tau=(stored["tau"], stored["t"]))
    assert listing.units == {"rec.X.Data": "s", "q": "rad", "tau": "Nm"}


def test_equal_lengths_at_other_times(mat):
    listing = mat(a={"t": T, "q": A}, b={"time": T + 0.05, "q": B}, c={"q": C}, d={"t": T, "q": D})
    holds(listing, a__q=(A, T), b__q=(B, T + 0.05), c__q=(C, None), d__q=(D, T))
    assert len(listing.groups) == 3
    assert "is the time of c.q" in listing.notes


def test_times_that_share_a_name_with_their_signals(mat):
    listing = mat(t=T, q=A, t_fast=T / 10, i_fast=B, sim_t=T * 2, sim_y=C, log={"u": D})
    holds(listing, q=(A, T), i_fast=(B, T / 10), sim_y=(C, 2 * T), log__u=(D, T))
    holds(mat(t1=T, q1=A, t2=T + 1, q2=B, u=C), q1=(A, T), q2=(B, T + 1), u=(C, None))


def test_what_only_looks_like_a_second_time(mat):
    warming = 20 + 5 * (1 - np.exp(-T))
    listing = mat(t=T, T1=warming, Q1=A, t_motor=warming, i_motor=B, loop_time=abs(C), host_time=T + 1e9)
    assert [group.clock for group in listing.groups] == ["t"]
    assert "host_time could be one too" in listing.notes
    assert [group.clock for group in mat(T=warming, time=A, u=B).groups] == [None]
    assert [group.clock for group in mat(host_time=T + 9, device_time=T, u=B).groups] == [None]


def test_the_largest_group_is_first_unless_it_cannot_be_a_log(mat):
    long = np.tile(A, 9)
    assert mat(q=A, t=T, tau=B, u=long, y=long).names == ["u y", "q t tau"]
    assert mat(q=A, t=T, tau=B, noise=long).names == ["q t tau", "noise"]
    assert mat(q=A, t=T, tau=B, cells=(long, long)).names == ["q t tau", "cells{1} cells{2}"]
    assert mat(cells=(C, D), q=A, t=T).names == ["q t cells{1} cells{2}"]


def scope(time, *signals):
    return {"time": time, "signals": [{"values": v, "dimensions": 1.0, "label": name} for name, v in signals]}


def test_simulink_structures(mat):
    listing = mat(
        S=scope(T, ("<q>", np.column_stack([A, B])), ("tau [mNm]", C), ("", D), ("u", A.reshape(1, 1, -1))),
        R=scope(T + 1, ("u", B), ("z", A * 1j)),
        N=scope(np.empty(0), ("v", A[:99]), ("w", B[:99])),
        tout=T[:99],
    )
    holds(listing, q1=(A, T), q2=(B, T), tau=(C, T), S__u=(A, T), R__u=(B, T + 1), w=(B[:99], T[:99]))
    assert_array_equal(listing.values["S.signals(3).values"], D)
    assert listing.units == {"tau": "mNm"}
    assert "R.signals(2).values: complex" in listing.notes


def test_one_logged_signal_keeps_its_path(mat):
    listing = mat(out={"time": T, "signals": {"values": A, "dimensions": 1.0, "label": "q"}})
    holds(listing, out__signals__values=(A, T))


@pytest.mark.parametrize("link", ["XIndex", "Raster"])
def test_control_desk_rasters(mat, link):
    def raster(number):
        return {link: float(number) if link == "XIndex" else f"task {number}"}

    x = [{"Name": "", "Data": time, "Unit": "s", **raster(n)} for n, time in ((1, T), (2, T * 5))]
    y = [
        {"Name": name, "Path": f"Model Root/{path}", "Data": data, "Unit": unit, **raster(n)}
        for name, path, data, unit, n in [
            ("q", "Motor", A, "deg", 2),
            ("q", "Load", B, "rad", 1),
            ("Out1", "Torque\nGain", C, "Nm", 2),
            ("i", "Drive", D, "A", 1),
        ]
    ]
    listing = mat(rec={"X": x, "Y": y})
    holds(listing, i=(D, T), **{"Motor/q": (A, 5 * T), "Load/q": (B, T), "Torque Gain/Out1": (C, 5 * T)})
    assert (listing.units["Motor/q"], listing.units["rec.X(2).Data"]) == ("deg", "s")


@pytest.mark.parametrize("kind", [list, tuple])
def test_elements_are_runs(mat, kind):
    runs = [
        {"name": "up", "q": A, "t": T, "u": B},
        {"name": "down", "q": C[:150], "t": T[:150], "u": D[:150]},
    ]
    listing = mat(runs=kind(runs))
    assert listing.names == ["runs.q runs.t runs.u"]
    holds(listing, runs__u=([*B, *D[:150]], [*T, *T[:150]]))
    assert [(event.kind, event.count) for event in listing.events] == [("gap", 0)]


def test_runs_with_a_time_beside_them_or_with_other_signals(mat):
    holds(mat(t=T, runs=[{"q": A, "u": B}, {"q": C, "u": D}]), runs__q=([*A, *C], [*T, *T]))
    listing = mat(runs=[{"q": A, "t": T, "u": B}, {"q": C, "t": T + 1, "u": np.empty(0)}])
    holds(listing, **{"runs(1).u": (B, T), "runs(2).q": (C, T + 1)})


def test_elements_that_are_signals_or_samples(mat):
    signals = [
        {"name": "q", "time": T, "data": A, "unit": "deg"},
        {"name": "u", "time": T + 1, "data": B, "unit": "V"},
    ]
    listing = mat(s=signals)
    holds(listing, q=(A, T), u=(B, T + 1))
    assert listing.units == {"q": "deg", "u": "V"}
    listing = mat(log=[{"t": T[k], "q": np.array([A[k], B[k]])} for k in range(9)])
    holds(listing, log__q1=(A[:9], T[:9]), log__q2=(B[:9], T[:9]))
    holds(mat(t=(T, T + 1), q=(A, B)), **{"q{1}": (A, T), "q{2}": (B, T + 1)})


def test_what_is_left_out_is_named(mat):
    listing = mat(q=A, gain=2.0, text="hello", frf=A * 1j, image=np.ones((70, 70)), cube=np.ones((3, 3, 3)))
    assert listing.names == ["q"]
    assert all(name in listing.notes for name in ("frf", "image", "cube"))
    assert "gain" not in listing.notes
    assert "text" not in listing.notes


def test_matlab_objects_are_named(tmp_path):
    def element(kind, contents):
        return struct.pack("<II", kind, len(contents)) + contents + bytes(-len(contents) % 8)

    def opaque(name, kind):
        shape = element(6, struct.pack("<II", 13, 0)) + element(5, struct.pack("<ii", 1, 1))
        reference = element(14, shape + element(1, b"") + element(6, struct.pack("<I", 0xDD000000)))
        texts = b"".join(element(1, text.encode()) for text in (name, "MCOS", kind))
        return element(14, element(6, struct.pack("<II", 17, 0)) + texts + reference)

    objects = {"log": "table", "ts": "timeseries", "out": "Simulink.SimulationOutput", "title": "string"}
    savemat(tmp_path / "a.mat", {"q": A})
    with (tmp_path / "a.mat").open("ab") as file:
        file.writelines(opaque(name, kind) for name, kind in objects.items())
    write_7_3(tmp_path / "b.mat", {"q": A} | dict.fromkeys(objects, np.ones(6)))
    with h5py.File(tmp_path / "b.mat", "r+") as file:
        for name, kind in objects.items():
            file[name].attrs["MATLAB_class"] = np.bytes_(kind)
    for name in ("a.mat", "b.mat"):
        listing = list_all(tmp_path / name)
        assert listing.names == ["q"]
        assert len(listing.notes.splitlines()) == 3
        for said in (
            "log: a MATLAB table",
            "ts: a MATLAB timeseries",
            "out: a MATLAB Simulink",
            "table2struct",
        ):
            assert said in listing.notes


def test_numpy_dates_records_and_pickles(tmp_path):
    dates = np.datetime64("1970-01-02") + np.arange(200) * np.timedelta64(10, "ms")
    records = np.rec.fromarrays([np.column_stack([B, C]), D], dtype=[("x", "f8", 2), ("u", "f8")])
    np.savez(tmp_path / "a.npz", when=dates, q=A, log=records, extra={"a": 1})
    listing = list_all(tmp_path / "a.npz")
    assert listing.names == ["q log.u when log.x1 log.x2"]
    holds(listing, q=(A, 86400 + T), log__x2=(C, 86400 + T))
    assert "extra: pickled" in listing.notes
    np.save(tmp_path / "b.npy", {"q": A})
    with pytest.raises(InputError, match="pickled"):
        list_all(tmp_path / "b.npy")


def test_hdf5_attributes(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for name, values in {
            "a/q": A,
            "b/q": B,
            "c/q": C,
            "d/q": D[:99],
            "d/r": D[:80],
            "e/q": A[:70],
        }.items():
            file[name] = values
        file["a/q"].attrs.update({"Sample Rate": 100, "units": np.bytes_("deg")})
        file["b"].attrs.update({"fs": 50.0, "t0": 0.0})
        file["c"].attrs.update({"fs": 50.0, "t0": 0.25})
        file["d"].attrs["fs"] = 10
        file["e"].attrs.update({"fs": 10, "fs_unit": "kHz"})
        file["e/loop"] = file["e"]
        file["far"] = h5py.ExternalLink("other.h5", "x")
    listing = list_all(tmp_path / "a.h5")
    holds(
        listing,
        a__q=(A, T),
        b__q=(B, 2 * T),
        c__q=(C, 2 * T + 0.25),
        d__q=(D[:99], None),
        e__q=(A[:70], None),
    )
    assert listing.units == {"a.q": "deg"}
    assert "far: stored in another file" in listing.notes


def test_a_stated_rate_against_another_groups_clock(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["a/q"], file["b/t"], file["b/u"] = A, T, B
        file["a"].attrs["fs"] = 50
    holds(list_all(tmp_path / "a.h5"), a__q=(A, 2 * T), b__u=(B, T))


def test_the_limit_on_hdf5_objects(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "HDF5_OBJECTS", 5)
    write_7_3(tmp_path / "a.mat", {"q": (A,) * 6})
    with pytest.raises(InputError, match="more than 5 groups"):
        list_all(tmp_path / "a.mat")


def tdms(path, *channels):
    with nptdms.TdmsWriter(path) as writer:
        writer.write_segment([nptdms.ChannelObject(*channel) for channel in channels])
    return list_all(path)


def test_the_tdms_case(shared):
    listing, stored = (
        list_all(shared / "cases/two_tasks.tdms"),
        nptdms.TdmsFile.read(shared / "cases/two_tasks.tdms"),
    )
    ticks = np.arange(2000) / 200
    holds(listing, tau=(stored["AI"]["tau"][:], ticks), q=(stored["Encoder"]["q"][:], ticks[10:]))


def test_tdms_starts(tmp_path):
    def wave(microseconds, offset=0.0):
        date = np.datetime64("2025-01-31T12:00:00") + np.timedelta64(microseconds, "us")
        return {"wf_increment": 0.01, "wf_start_time": date, "wf_start_offset": offset}

    listing = tdms(
        tmp_path / "a.tdms",
        ("g", "a", A, wave(0)),
        ("g", "b", B[:190], wave(50_000)),
        ("h", "c", C, wave(50_000, 0.5)),
        ("h", "d", D, wave(3)),
        ("h", "psd", A, {"wf_increment": 0.01, "wf_xunit_string": "Hz"}),
    )
    holds(listing, a=(A, T), b=(B[:190], T[:190] + 0.05), c=(C, T + 0.55), d=(D, T), psd=(A, None))
    assert listing.names[0] == "a d"


def test_tdms_without_waveforms(tmp_path):
    dates = np.datetime64("2025-01-31") + np.arange(200) * np.timedelta64(10, "ms")
    later = dates + np.timedelta64(2, "s")
    channels = [
        ("g", "when", dates),
        ("g", "a", A),
        ("h", "when", later),
        ("h", "b", B),
        ("h", "slow", C[:100]),
    ]
    holds(tdms(tmp_path / "a.tdms", *channels), a=(A, T), b=(B, T + 2), slow=(C[:100], None))
    assert tdms(tmp_path / "b.tdms", ("g", "a", A), ("h", "b", B)).names == ["a b"]
    unset = {"wf_increment": 1.0}
    (group,) = tdms(tmp_path / "c.tdms", ("g", "Time", T, unset), ("g", "a", A, unset)).groups
    assert (group.clock, group.rate) == ("Time", None)


def test_a_cut_tdms_file_gives_a_warning_and_no_log(tmp_path, caplog):
    tdms(tmp_path / "a.tdms", ("g", "a", A), ("g", "b", B))
    (tmp_path / "a.tdms").write_bytes((tmp_path / "a.tdms").read_bytes()[:-400])
    listing = list_all(tmp_path / "a.tdms")
    assert_array_equal(listing.values["b"], [*B[:150], *[np.nan] * 50])
    assert "cut short" in listing.warnings
    assert not caplog.records


def lvm(path, x_columns, *segments):
    text = f"LabVIEW Measurement,\nSeparator,Comma\nX_Columns,{x_columns}\n***End_of_Header***,\n"
    for heading, rows in segments:
        text += f",\n{heading}\n" + "".join(f"{row}\n" for row in rows)
    path.write_text(text)
    return list_all(path)


def test_lvm_at_1024_hz(tmp_path):
    def segment(start, x):
        heading = f"Samples,512,\nX0,{start / 1024:.16E},\nDelta_X,0.000977,\nX_Value,a,Comment"
        return heading, [f"{k / 1024:.6f}" * x + ",1" for k in range(start, start + 512)]

    ticks = np.arange(1024) / 1024
    for x_columns in ("One", "No"):
        listing = lvm(
            tmp_path / "a.lvm", x_columns, *(segment(start, x_columns == "One") for start in (0, 512))
        )
        assert_allclose(listing.times["a"], ticks, atol=5.1e-7)
        assert not listing.notes
    assert "1023.0 to 1024.1 Hz" in lvm(tmp_path / "a.lvm", "No", segment(0, x=False)).notes


@pytest.mark.parametrize(
    ("x_columns", "heading", "rows"),
    [
        ("No", "X0,0,5\nDelta_X,1,2\nX_Value,a,b", [",1,7", ",2,8", ",3"]),
        ("One", "X0,0,5\nDelta_X,1,2\nX_Value,a,b", ["0,1,7", "1,2,8", "2,3,"]),
        ("Multi", "X0,0,,5\nDelta_X,1,,2\nX_Value,a,X_Value,b", ["0,1,5,7", "1,2,7,8", "2,3,,"]),
    ],
)
def test_lvm_channels_with_their_own_clocks(tmp_path, x_columns, heading, rows):
    listing = lvm(tmp_path / "a.lvm", x_columns, (heading, rows))
    holds(listing, a=([1, 2, 3], [0, 1, 2]), b=([7, 8], [5, 7]))
    assert not listing.events
