"""WAV files against SciPy and the standard library, and universal files that pyuff writes."""

import struct
import wave

import numpy as np
import pytest
import pyuff
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import loadmat, wavfile

from rtid import limits
from rtid.errors import InputError
from signal_groups import list_all

A, B = np.random.default_rng(0).uniform(-1, 1, size=(2, 101))


def table(listing):
    return np.column_stack(list(listing.values.values()))


def test_the_wav_case(shared):
    listing = list_all(shared / "cases/two_channels.wav")
    assert (listing.units, listing.groups[0].rate, listing.events) == ({"1": "FS", "2": "FS"}, 200, [])
    assert_array_equal(table(listing) * 32768, wavfile.read(shared / "cases/two_channels.wav")[1])


@pytest.mark.parametrize(
    ("kind", "full", "zero"),
    [("u1", 128, 128), ("i2", 2**15, 0), ("i4", 2**31, 0), ("f4", 1, 0), ("f8", 1, 0)],
)
def test_wav_samples(tmp_path, kind, full, zero):
    stored = (np.column_stack([A, B, -A]) * full + zero).astype(kind)
    wavfile.write(tmp_path / "a.wav", 8000, stored)
    listing = list_all(tmp_path / "a.wav")
    assert_array_equal(table(listing) * full + zero, stored)
    assert not listing.events


def test_24_bits_plain_extensible_and_rf64(tmp_path):
    counts = (A * 2**23).astype(int)
    samples = b"".join(int(count).to_bytes(3, "little", signed=True) for count in counts)
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((1, 3, 500, 0, "NONE", ""))
        file.writeframes(samples)
    guid = bytes.fromhex("0100000000001000800000aa00389b71")
    form = b"fmt " + struct.pack("<IHHIIHHHHI", 40, 0xFFFE, 1, 500, 1500, 3, 24, 22, 24, 4) + guid
    sizes = b"ds64" + struct.pack("<IQQQI", 28, 0, len(samples), 101, 0)
    other = b"LIST\3\0\0\0abc\0"
    data = b"data\xff\xff\xff\xff" + samples + b"\0"
    (tmp_path / "b.wav").write_bytes(b"RF64\xff\xff\xff\xffWAVE" + sizes + other + form + data + other)
    for name in ("a.wav", "b.wav"):
        listing = list_all(tmp_path / name)
        assert_array_equal(listing.values["1"] * 2**23, counts)
        assert not listing.events


def test_damaged_wav_files(tmp_path):
    path = tmp_path / "a.wav"
    wavfile.write(path, 8000, np.arange(100, dtype="i2"))
    whole = path.read_bytes()
    for contents, rows in ((whole[:-21], 89), (whole[:40] + bytes(4) + whole[44:], 100)):
        path.write_bytes(contents)
        listing = list_all(path)
        assert_array_equal(listing.values["1"] * 32768, np.arange(rows))
        assert "cut short" in listing.warnings
    for contents, cause in ((whole[:30], "damaged"), (whole[:20] + b"\x55" + whole[21:], "compressed")):
        path.write_bytes(contents)
        with pytest.raises(InputError, match=cause):
            list_all(path)


def record(title, values, x=None, **fields):
    x = np.arange(len(values)) / 1024 if x is None else x
    return {
        "type": 58, "binary": 0, "id1": title, "func_type": 1, "rsp_node": 1, "rsp_dir": 1, "ref_node": 0,
        "ref_dir": 0, "data": values, "x": x, "abscissa_spacing": 1, "abscissa_spec_data_type": 17,
        "ordinate_spec_data_type": 8, "orddenom_spec_data_type": 0, **fields,
    }  # fmt: skip


def uff(path, *datasets):
    pyuff.UFF(str(path)).write_sets(list(datasets), mode="add")
    return list_all(path)


def test_the_uff_case(shared):
    listing = list_all(shared / "cases/two_records.uff")
    assert (listing.units, listing.groups[0].rate) == ({"q": "m", "tau": "N"}, 200)
    assert_allclose(listing.values["q"], loadmat(shared / "cases/workspace.mat")["q"].ravel(), rtol=1e-5)


@pytest.mark.parametrize("binary", [0, 1])
def test_uff_records_keep_their_times(tmp_path, binary):
    ticks, uneven = np.arange(101) / 1024, np.cumsum(abs(A))
    listing = uff(
        tmp_path / "a.uff",
        record("Time", A, binary=binary, rsp_node=12, rsp_dir=-3),
        record("Time", B, binary=binary, rsp_node=13),
        record("late", B, ticks + 0.5, binary=binary),
        record("uneven", A, uneven, binary=binary, abscissa_spacing=0),
        record("psd", B, binary=binary, func_type=9, abscissa_spec_data_type=18),
        record("frf", B * 1j, binary=binary, func_type=4, abscissa_spec_data_type=18),
    )
    assert listing.names == ["12-Z 13+X", "late", "uneven"]
    assert listing.groups[0].rate == 1024
    for name, values, times in (("12-Z", A, ticks), ("late", B, ticks + 0.5), ("uneven", A, uneven)):
        assert_allclose(listing.values[name], values, rtol=1e-9)
        assert_allclose(listing.times[name], times, rtol=1e-5)
    assert "Left out psd, frf" in listing.notes


def test_uff_unit_systems(tmp_path):
    system = {"type": 164, "units_code": 5, "length": 1e3, "force": 1e3, "temp": 1.0, "temp_offset": 0.0}
    listing = uff(
        tmp_path / "a.uff",
        record("before", A),
        system | {"units_description": "mm", "temp_mode": 1},
        record("x", A),
        record("angle", A, rsp_dir=6),
        record("torque", A, rsp_dir=6, ordinate_spec_data_type=13),
        record("a", A, ordinate_spec_data_type=12, ordinate_axis_units_lab="g"),
    )
    assert listing.units == {"x": "mm", "angle": "rad", "torque": "mN*mm", "a": "g"}
    assert "a (g, not mm/s^2)" in listing.notes


def test_uff_faults(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"no time record\. Left out psd"):
        uff(tmp_path / "a.uff", record("psd", B, func_type=9, abscissa_spec_data_type=18))
    path = tmp_path / "b.uff"
    uff(path, record("a", A), record("b", B))
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(lines[:-5]))
    listing = list_all(path)
    assert (listing.names, "cut short" in listing.warnings) == (["a"], True)
    path.write_bytes(b"".join(lines[:15] + lines[16:]))
    with pytest.raises(InputError, match="states 101 points and holds 97"):
        list_all(path)
    monkeypatch.setattr(limits, "UFF_BYTES", 1000)
    with pytest.raises(InputError, match="larger than"):
        list_all(path)
