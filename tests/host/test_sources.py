import pytest

from rtid.errors import InputError
from rtid.streams.serial_port import SerialSource
from rtid.streams.stdin import StdinSource
from rtid_host.sources import open_source


@pytest.mark.parametrize("spec", ["COM3", r"\\.\COM12", "/dev/ttyUSB99", "loop://"])
def test_port_names(spec):
    assert isinstance(open_source(spec), SerialSource)


def test_a_dash_is_standard_input():
    assert isinstance(open_source("-"), StdinSource)


def test_a_missing_file_suggests_near_names(tmp_path):
    (tmp_path / "Run-01.csv").touch()
    with pytest.raises(InputError, match=r"does not exist\.\nTry: .*Run-01\.csv"):
        open_source(str(tmp_path / "run01.csv"))


def test_a_folder(tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        open_source(str(tmp_path))
