import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import savemat

from reading import read_all
from rtid.errors import InputError
from rtid_host.sources import open_source

TABLE = np.random.default_rng(0).normal(size=(20_000, 3))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "RUN.MAT"


@pytest.mark.parametrize("version", ["4", "5"])
def test_rows_and_columns_among_other_variables(path, version):
    t, q, tau = TABLE.T
    others = {"gain": 2.0, "note": "text", "poles": np.arange(4.0), "spectrum": t * 1j}
    savemat(path, {"t": t[:, None], "q": q[None, :], **others, "tau": tau}, format=version)
    reading = read_all(open_source(str(path)))
    assert reading.layout.channels == ("t", "q", "tau")
    assert_array_equal(reading.samples, TABLE)


def test_matrices_structs_and_integers(path):
    counts = np.arange(len(TABLE), dtype=np.int16)
    savemat(path, {"q": TABLE[:, :2].T, "log": {"tau": TABLE[:, 2], "counts": counts}})
    reading = read_all(open_source(str(path)))
    assert reading.layout.channels == ("q1", "q2", "log.tau", "log.counts")
    assert_array_equal(reading.samples, np.column_stack([TABLE, counts]))


def test_no_vectors(path):
    savemat(path, {"gain": 2.0})
    with pytest.raises(InputError, match="no vector"):
        open_source(str(path)).open()


@pytest.mark.parametrize("size", [0, 50, 140, 5000])
def test_a_cut_file(path, size):
    savemat(path, {"q": TABLE})
    path.write_bytes(path.read_bytes()[:size])
    with pytest.raises(InputError, match="damaged"):
        open_source(str(path)).open()
