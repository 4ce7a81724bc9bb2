from pathlib import Path

import pytest
import serial

from rtid.errors import InputError
from rtid.streams.serial_port import SerialSource
from rtid.streams.stdin import StdinSource
from rtid_host.sources import open_source


@pytest.mark.parametrize("spec", ["COM3", r"\\.\COM12", "/dev/ttyUSB99", "loop://"])
def test_port_names(spec):
    assert isinstance(open_source(spec), SerialSource)


@pytest.mark.parametrize(
    ("command", "lines"),
    [
        ("inspect PORT", (True, True)),
        ("inspect PORT --dtr off", (False, True)),
        ("convert PORT out.csv --rts off --dtr on", (True, False)),
        ("identify PORT --model axis --rig rig.toml", (False, False)),
        ("identify PORT --model axis --rig rig.toml --rts on", (False, True)),
    ],
)
def test_the_control_lines_are_set_before_the_port_opens(rtid, monkeypatch, command, lines):
    def refuse(port):
        seen.append((port.dtr, port.rts))
        raise serial.SerialException("a stand-in")

    seen = []
    monkeypatch.setattr(serial.Serial, "open", refuse)
    Path("rig.toml").write_text('dtr = "off"\nrts = false')
    rtid(*command.replace("PORT", "COM7").split(), status=2)
    assert seen == [lines]


def test_a_control_line_is_on_or_off(rtid):
    assert "--dtr takes on|off" in rtid("inspect", "COM7", "--dtr", "low", status=2)


@pytest.mark.parametrize("spec", ["COM7", "udp://:9870", "can:virtual/0", "ni:Dev1/ai0"])
def test_training_refuses_a_live_source(rtid, spec):
    assert "is live" in rtid("train", spec, "--model", "axis", status=2)


def test_a_dash_is_standard_input():
    assert isinstance(open_source("-"), StdinSource)


def test_a_missing_file_suggests_near_names(tmp_path):
    (tmp_path / "Run-01.csv").touch()
    with pytest.raises(InputError, match=r"does not exist\.\nTry: .*Run-01\.csv"):
        open_source(str(tmp_path / "run01.csv"))


def test_a_folder(tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        open_source(str(tmp_path))
