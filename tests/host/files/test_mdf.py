"""MDF files that asammdf writes, against the numbers that went in."""

import gc
import struct

import numpy as np
import pytest
from asammdf import MDF, Signal
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import loadmat

from rtid import limits
from rtid.errors import InputError
from rtid_host.sources.files import mdf
from signal_groups import list_all

T = np.arange(300) / 100
A = np.random.default_rng(0).normal(size=300)
COUNTS = np.arange(300, dtype=np.uint16)


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.setattr(mdf, "_RANGE_BYTES", 2000)

    def written(*groups, version="4.10", compression=0, change=lambda file: None):
        with MDF(version=version) as file:
            file.configure(write_fragment_size=1500)
            for signals in groups:
                file.append(signals)
            change(file)
            return file.save(tmp_path / "run", overwrite=True, compression=compression)

    return written


def test_the_case(shared):
    listing, stored = (
        list_all(shared / "cases/run.mf4"),
        loadmat(shared / "cases/workspace.mat", squeeze_me=True),
    )
    assert listing.units == {"q": "rad", "tau": "Nm"}
    assert_allclose(listing.values["tau"], stored["tau"], atol=5.1e-5)  # it has four decimals
    assert_allclose(listing.times["q"], stored["t"])


@pytest.mark.parametrize(("version", "compression"), [("3.30", 0), ("4.10", 0), ("4.10", 2), ("4.20", 1)])
def test_rates_twins_and_conversions(write, version, compression):
    states = {"val_0": 0, "text_0": b"off", "val_1": 1, "text_1": b"on"}
    fast = [
        Signal(A, T, name="q", unit="deg"),
        Signal(COUNTS, T, name="i", unit="A", conversion={"a": 0.5, "b": -3.0}),
        Signal(COUNTS % 2, T, name="state", conversion=states),
        Signal(COUNTS, T, name="square", conversion={"formula": "X * X / 4 - sqrt(X)"}),
        Signal(np.array([b"text"] * 300), T, name="remark", encoding="latin-1"),
    ]
    slow = [Signal(A[:30], T[::10] + 0.005, name="q")]
    listing = list_all(write(fast, slow, version=version, compression=compression))
    assert (listing.names, listing.notes, listing.events) == (["group1.q i state square", "group2.q"], "", [])
    assert listing.units == {"group1.q": "deg", "i": "A"}
    k = np.arange(300.0)
    for name, values in {"group1.q": A, "i": k / 2 - 3, "state": k % 2, "square": k * k / 4 - k**0.5}.items():
        assert_allclose(listing.values[name], values)
        assert_array_equal(listing.times[name], T)
    assert_array_equal(listing.times["group2.q"], T[::10] + 0.005)


def test_invalid_samples_and_tables(write):
    scaled = {"val_0": 255, "text_0": b"not available", "default_addr": {"a": 2.0, "b": 0.0}}
    steps = {
        "lower_0": 0,
        "upper_0": 9,
        "phys_0": 1.5,
        "lower_1": 10,
        "upper_1": 19,
        "phys_1": 2.5,
        "default": -1.0,
    }
    signals = [
        Signal(A, T, name="q", invalidation_bits=COUNTS % 7 == 0),
        Signal(COUNTS, T, name="speed", conversion=scaled),
        Signal(COUNTS, T, name="gear", conversion=steps),
        Signal(np.zeros((300, 8), np.uint8), T, name="frame"),
    ]
    listing = list_all(write(signals))
    assert_array_equal(listing.values["q"], np.where(COUNTS % 7, A, np.nan))
    assert_array_equal(listing.values["speed"], np.where(COUNTS == 255, np.nan, 2.0 * COUNTS))
    assert_array_equal(listing.values["gear"], [1.5] * 10 + [2.5] * 10 + [-1] * 280)
    assert "Left out frame" in listing.notes


def test_a_master_that_is_an_angle(write):
    listing = list_all(write([Signal(A, T, name="p", master_metadata=("crank", 2))]))
    assert (listing.names, listing.times["p"]) == (["crank p"], None)
    assert "not time" in listing.notes


def test_a_virtual_master(write):
    def make_virtual(file):
        master = file.groups[0].channels[0]
        master.channel_type, master.bit_count, master.data_type = 3, 0, 0
        master.conversion = Signal(A, T, name="x", conversion={"a": 0.25, "b": 1.0}).conversion

    listing = list_all(write([Signal(A, T, name="q")], change=make_virtual))
    assert_array_equal(listing.times["q"], 1 + np.arange(300) / 4)


@pytest.mark.parametrize("version", ["3.30", "4.10"])
def test_only_arithmetic_is_evaluated(write, monkeypatch, version):
    for module in ("v4_blocks", "v2_v3_blocks"):
        monkeypatch.setattr(f"asammdf.blocks.{module}.evaluate", lambda *_: calls.append(1))
    calls = []
    formulas = {"good": "-X + 1", "call": "len(X)", "member": "X.real", "caret": "X ^ 2", "cut": "X +"}
    signals = [Signal(COUNTS, T, name=name, conversion={"formula": text}) for name, text in formulas.items()]
    listing = list_all(write(signals, version=version))
    assert (listing.names, calls) == (["good"], [])
    assert_array_equal(listing.values["good"], 1 - np.arange(300))
    assert "Left out call, member, caret, cut" in listing.notes


def test_an_attached_file_is_not_opened(write, monkeypatch, tmp_path):
    path = write([Signal(A, T, name="q", attachment=(b"text", tmp_path / "bus.dbc", b"0" * 16))])
    calls = []
    monkeypatch.setattr("asammdf.blocks.mdf_v4.MDF4._extract_attachment", lambda *_, **__: calls.append(1))
    assert (list_all(path).names, calls) == (["q"], [])


def test_the_limit_on_a_compressed_block(write, monkeypatch):
    path = write([Signal(A, T, name="q")], compression=1)
    monkeypatch.setattr(limits, "MDF_BLOCK_BYTES", 1000)
    understated = bytearray(path.read_bytes())
    at = 0
    while (at := understated.find(b"##DZ", at + 1)) > 0:
        struct.pack_into("<Q", understated, at + 32, 16)
    for contents in (path.read_bytes(), understated):
        path.write_bytes(contents)
        with pytest.raises(InputError, match="unpacks to more"):
            list_all(path)


def test_an_unfinished_file_is_read_and_not_changed(write):
    path = write([Signal(A[:50], T[:50], name="q")])
    contents = bytearray(path.read_bytes())
    contents[:8], contents[60] = b"UnFinMF ", 1
    struct.pack_into("<Q", contents, contents.find(b"##CG") + 80, 0)
    path.write_bytes(contents)
    listing = list_all(path)
    assert_array_equal(listing.values["q"], A[:50])
    assert ("did not finish" in listing.notes, path.read_bytes()) == (True, contents)


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("version", ["3.30", "4.10"])
def test_a_cut_file(write, capfd, version):
    path = write([Signal(A, T, name="q")], version=version)
    whole = path.read_bytes()
    for size in (10, 70, 400, len(whole) // 2):
        path.write_bytes(whole[:size])
        with pytest.raises(InputError, match="Try: "):
            list_all(path)
    gc.collect()
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("version", ["3.30", "4.10"])
def test_arrays_and_structures(write, version):
    array = np.rec.fromarrays([np.column_stack([A, -A])], dtype=[("q", "f8", (2,))])
    structure = np.rec.fromarrays([COUNTS, 2 * A], dtype=[("s.a", "u2"), ("s.b", "f8")])
    listing = list_all(write([Signal(array, T, name="q"), Signal(structure, T, name="s")], version=version))
    assert "Left out" not in listing.notes
    for name, values in {"q[0]": A, "q[1]": -A, "s.a": COUNTS, "s.b": 2 * A}.items():
        assert_array_equal(listing.values[name], values)


@pytest.mark.parametrize("version", ["3.30", "4.10"])
def test_fewer_records_than_stated(write, version):
    path = write([Signal(A, T, name="q")], version=version)
    with MDF(path) as file:
        at = file.groups[0].channel_group.address + (22 if version == "3.30" else 80)
    contents = bytearray(path.read_bytes())
    struct.pack_into("<I", contents, at, 5000)
    path.write_bytes(contents)
    listing = list_all(path)
    assert_array_equal(listing.values["q"][:300], A)
    assert "of 5,000 records" in listing.warnings
