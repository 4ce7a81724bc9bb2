"""Every output of every command: what it may replace, and what a failure leaves."""

import errno
import json
import os
import resource
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import rtid as runtime
from commands import RTID
from rtid import atomic
from rtid.streams import recording
from rtid.streams.recorder import Recorder
from rtid.streams.source import Block, Layout
from rtid_host.studies import van_der_pol
from wires import recorded_rows

AXIS = "run.csv --model axis"
EXCITE = "excite --max-angle 1 --max-rate 2 --max-acceleration 9 --duration 4 --rate 100 --shape sine"
STUDY = "study van-der-pol --quick"
# The command, the file that it writes, and that file's kind.
OUTPUTS = [
    (f"identify {AXIS} --save out", "out", "model"),
    ("replay run.mcap --save out", "out", "model"),
    (f"train {AXIS} --save out", "out", "model"),
    (f"identify {AXIS} --report out.html", "out.html", "report"),
    ("replay run.mcap --report out.html", "out.html", "report"),
    (f"train {AXIS} --report out.html", "out.html", "report"),
    ("validate rig.rtid run.csv --report out.html", "out.html", "report"),
    ("validate rig.rtid run.csv --predictions out", "out", "predictions"),
    (f"identify {AXIS} --record out", "out", "recording"),
    ("convert run.mcap out.csv", "out.csv", "conversion"),
    ("convert run.csv out.mcap", "out.mcap", "plot"),
    ("simulate duffing --duration 2 --out out", "out", "simulation"),
    ("simulate gimbal --grid viscous=1,2,3 --duration 0.1 --out out", "out", "simulation"),
    (f"{EXCITE} --out out.csv", "out.csv", "signal"),
    (f"{EXCITE} --out out.h", "out.h", "signal"),
    (STUDY, "van-der-pol.png", "figure"),
]
ONLY_BY_FORCE = ("recording", "plot")
SHOWS_A_RESULT = ("identify", "replay", "train", "validate", "excite", "study")
every_output = pytest.mark.parametrize(("command", "path", "kind"), OUTPUTS, ids=[c for c, _, _ in OUTPUTS])


def measured(header, form):
    """A logger's file, with the very columns of one of rtid's own."""
    noise = np.random.default_rng(0).normal(size=(60, header.count(",")))
    rows = np.column_stack([np.arange(60) / 1000, noise]).tolist()
    return "\n".join([header, *(",".join(map(form, row)) for row in rows), ""]).encode()


FOREIGN = {
    "a sketch's rows": measured("t,q,tau", "{:.5f}".format),
    "savetxt's rows": measured("time,q,tau", "{:.18e}".format),
    "pandas' rows": measured("time,q,dq,ddq", repr),
    "a rig file": b'model = "axis"\n',
    "a web page": b"<!DOCTYPE html>\n<title>Notes on rtid</title>\n",
    "other JSON": b'{"format": "rtid-log", "version": 1}\n',
    "a picture": b"\x89PNG\r\n\x1a\n" + bytes(100),
}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    for command in (
        "simulate axis --duration 2 --out run.csv",
        f"identify {AXIS} --save rig.rtid --record run.mcap",
    ):
        subprocess.run([*RTID, *command.split()], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture(autouse=True)
def in_a_folder_of_inputs(rtid, inputs, monkeypatch):
    """Plots and training are slow, and have tests of their own."""
    shutil.copytree(inputs, ".", dirs_exist_ok=True)

    def draw(session):
        with session.figure("van-der-pol", 1, 1):
            return [], []

    monkeypatch.setattr(van_der_pol, "run", draw)
    monkeypatch.setattr("matplotlib.figure.Figure.draw", lambda *_: None)


def files():
    return {str(path): path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@contextmanager
def disk_full_at(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.fixture(params=["nameless drafts", "named drafts"])
def any_system(request, monkeypatch):
    if request.param == "named drafts":
        monkeypatch.setattr(atomic, "_nameless", lambda folder: None)


def test_an_output_replaces_only_its_own_kind(rtid):
    examples = list(FOREIGN.items())
    for command, path, kind in OUTPUTS:
        if kind != "report" or kind not in dict(examples):
            rtid(*command.split())
            examples.append((kind, Path(path).read_bytes()))
            os.remove(path)
    tried = set()
    for command, path, kind in OUTPUTS:
        for other, content in examples:
            Path(path).write_bytes(content)
            if other != kind or kind in ONLY_BY_FORCE:
                before = files()
                assert f"{path} exists" in rtid(*command.split(), status=2), (command, other)
                assert files() == before
            elif kind != "report" or kind not in tried:
                tried.add(kind)
                rtid(*command.split())


@every_output
def test_force_replaces_any_file_but_not_on_a_full_disk(rtid, command, path, kind):
    Path(path).write_text("older")
    before, shown = files(), command.startswith(SHOWS_A_RESULT)
    with disk_full_at(100):
        out, err = rtid(*command.split(), "--force", *["--json"] * shown, status=1, both=True)
    assert files() == before
    assert f"{path}: File too large" in err
    assert err.splitlines()[-1].startswith("Try: free some space")
    assert not shown or json.loads(out)
    rtid(*command.split(), "--force")
    assert files().keys() == before.keys()
    assert len(Path(path).read_bytes()) > 100


@pytest.mark.parametrize(
    "command",
    [
        "simulate axis --duration 1 --out out.csv --wire frames",
        "simulate axis --duration 1 --out out.csv --lose 0.05",
        "simulate gimbal --range viscous=1:2 --runs 3 --instants 0.1,0.2 --out out.csv",
        "simulate van-der-pol --out out.csv",
        "simulate arm --duration 9 --out out.csv",
        "simulate chain --duration 1 --rate 300 --out out.csv",
        "excite --max-angle 1,2 --max-rate 2 --max-acceleration 9 --rate 300 --out out.csv",
        "convert run.csv out.csv --channels q --samples 5:",
        "convert once.csv out.csv --samples 1500:",
        "simulate axis --duration 0.01 --out out.csv --wire frames",
    ],
)
def test_a_script_can_run_again(rtid, command):
    rtid("convert", "run.csv", "once.csv")
    Path("out.csv").touch()  # as mktemp leaves it
    rtid(*command.split())
    rtid(*command.split())


def test_convert_follows_a_changed_source_but_spares_measured_rows(rtid):
    rtid("convert", "run.csv", "out.csv")
    rtid("simulate", "axis", "--duration", 1, "--seed", 1, "--out", "run.csv")
    rtid("convert", "run.csv", "out.csv")
    assert len(np.loadtxt("out.csv", delimiter=",", skiprows=1)) == 1000
    Path("sibling.csv").write_bytes(measured("time,q,tau", repr))
    before = files()
    assert "--force" in rtid("convert", "out.csv", "sibling.csv", status=2)  # as *.csv expands
    daq = Path(__file__).parents[2] / "docs/examples/my_daq.py"
    assert "live source" in rtid("convert", f"python:{daq}:MyDaq", "out.csv", "--duration", 1, status=2)
    assert files() == before


@pytest.mark.parametrize(
    "command",
    [
        f"identify {AXIS} --save link.csv",
        f"identify {AXIS} --save hard.csv",
        f"identify {AXIS} --rig rig.toml --save rig.toml",
        "identify run.csv --model terms.toml --record terms.toml",
        "identify run.csv --rig named.toml --save terms.toml",
        f"identify {AXIS} --dbc bus.dbc --save bus.dbc",
        "identify python:daq.py:Daq --model axis --save daq.py",
        "identify bag --model axis --record bag/bag_0.mcap",
        "identify run.csv --resume rig.rtid --record rig.rtid",
        "identify page.html --model axis --report page.html",
        "replay run.mcap --save run.mcap",
        f"train {AXIS} --rig rig.toml --save rig.toml",
        "validate rig.rtid run.csv --predictions rig.rtid",
        "validate rig.rtid run.csv --rig rig.toml --predictions rig.toml",
        "convert run.csv link.csv",
        f"{EXCITE} --model terms.toml --out terms.csv",
        "export model.c --to .",
    ],
)
def test_not_even_force_replaces_what_the_run_reads(rtid, command):
    os.mkdir("bag")
    for name in ("rig.toml", "terms.toml", "bus.dbc", "daq.py", "page.html", "bag/bag_0.mcap"):
        Path(name).write_text("# mine\n")
    Path("named.toml").write_text('model = "terms.toml"\n')
    os.symlink("run.csv", "link.csv"), os.link("run.csv", "hard.csv"), os.symlink("terms.toml", "terms.csv")
    shutil.copy("rig.rtid", "model.c")
    before = files()
    assert "this run reads it" in rtid(*command.split(), "--force", status=2)
    assert files() == before


def test_standard_input_is_read_too():
    command = [*RTID, "identify", "-", "--model", "axis", "--save", "run.csv", "--force"]
    with open("run.csv") as rows:
        assert "reads it" in subprocess.run(command, stdin=rows, capture_output=True, text=True).stderr


def test_a_resumed_model_may_be_saved_in_its_place(rtid):
    rtid("identify", "run.csv", "--resume", "rig.rtid", "--save", "rig.rtid")
    assert runtime.load("rig.rtid").result().stream.samples == 4000


@pytest.mark.parametrize(
    "command",
    [
        f"identify {AXIS} --save out.html --report ./out.html",
        f"identify {AXIS} --record link --save out.html",
        "replay run.mcap --save link --report out.html",
        f"train {AXIS} --save out.html --report out.html",
        "validate rig.rtid run.csv --predictions link --report out.html",
    ],
)
def test_two_outputs_never_share_a_path(rtid, command):
    os.symlink("out.html", "link")
    assert "both name" in rtid(*command.split(), "--force", status=2)


@pytest.mark.parametrize(
    "command",
    [
        "validate rig.rtid run.csv --predictions out.csv",
        "convert run.csv out.csv",
        f"identify {AXIS} --record out.csv",
    ],
)
def test_a_bad_flag_costs_no_older_file(rtid, any_system, command):
    Path("out.csv").write_text("older")
    before = files()
    assert "starts past" in rtid(*command.split(), "--samples", "9999:", "--force", status=2)
    assert files() == before


@pytest.mark.parametrize(
    "command", [f"identify {AXIS} --save", f"train {AXIS} --save", "validate rig.rtid run.csv --predictions"]
)
def test_one_failed_output_does_not_cost_the_others(rtid, command):
    out, err = rtid(*command.split(), "/dev/full", "--report", "out.html", status=1, both=True)
    assert "Verdict" in out
    assert "/dev/full: No space left" in err
    assert Path("out.html").read_text("utf-8").rstrip().endswith("</html>")
    with disk_full_at(100):
        err = rtid(*command.split(), "/dev/full", "--report", "out.html", status=1)
    assert "/dev/full: No space left" in err
    assert "out.html: File too large" in err


def test_devices_and_pipes_are_written_in_place(rtid):
    rtid("identify", *AXIS.split(), "--save", os.devnull, "--record", os.devnull)
    rtid("convert", "run.csv", "whole.csv")
    command = [*RTID, "convert", "run.csv", "/dev/stdout"]
    assert subprocess.run(command, capture_output=True).stdout == Path("whole.csv").read_bytes()
    Path("log").write_text("earlier\n")
    with open("log", "a") as log:
        rtid("convert", "run.csv", f"/dev/fd/{log.fileno()}")
    assert Path("log").read_text() == "earlier\n" + Path("whole.csv").read_text()


def test_a_link_and_a_mode_outlast_the_file(any_system):
    os.symlink("rig.rtid", "link"), os.chmod("rig.rtid", 0o640)
    runtime.RLS(2).save("link")
    assert (os.path.islink("link"), os.stat("rig.rtid").st_mode & 0o777) == (True, 0o640)
    before = files()
    with disk_full_at(100), pytest.raises(OSError, match="link"):
        runtime.Identifier("axis").save("link")
    assert files() == before
    assert isinstance(runtime.load("rig.rtid"), runtime.RLS)


@pytest.mark.parametrize("folder", ["old", "new/deep"])
def test_an_export_is_written_whole_or_not_at_all(rtid, monkeypatch, any_system, folder):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    rtid("export", "rig.rtid", "--to", "old")
    runtime.Identifier("gimbal", rate=1000).save("other.rtid")
    before = files()
    with disk_full_at(max(len(data or b"") for name, data in before.items() if name.startswith("old")) // 2):
        assert f"error: {folder}/" in rtid("export", "other.rtid", "--to", folder, status=1)
    assert files() == before
    move_over = atomic.move_over

    def fail_at_the_last(draft, target):
        if target.name == ".rtid-export":
            raise OSError(errno.ENOSPC, "No space left")
        move_over(draft, target)

    monkeypatch.setattr(atomic, "move_over", fail_at_the_last)
    rtid("export", "other.rtid", "--to", folder, status=1)
    assert files() == before


@pytest.mark.parametrize("started", [False, True])
def test_nothing_replaces_a_recording_that_is_being_written(rtid, started):
    older = Path("run.mcap").read_bytes()
    with Recorder(Path("run.mcap"), recording.Setup(1, {}), None, force=True) as recorder:
        recorder.begin("rig", Layout(("a",), live=True))
        if started:
            recorder.block(Block(np.ones((3, 1))))
        os.symlink("run.mcap", "link.mcap")
        for command in (f"identify {AXIS} --record", f"identify {AXIS} --save", "convert run.csv"):
            assert "another run is recording" in rtid(*command.split(), "link.mcap", "--force", status=2)
        with pytest.raises(runtime.InputError, match="another run is recording"):
            Recorder(Path("run.mcap"), recording.Setup(1, {}), None, force=True)
        with pytest.raises(OSError, match="another run is recording"):
            runtime.RLS(2).save("run.mcap")
    assert len(recorded_rows(Path("run.mcap"))) == 3 if started else Path("run.mcap").read_bytes() == older
    assert files().keys() == {"run.csv", "rig.rtid", "run.mcap", "link.mcap"}


def test_a_live_run_without_rows_costs_no_recording():
    before = files()
    with Recorder(Path("run.mcap"), recording.Setup(1, {}), None, force=True) as recorder:
        recorder.begin("rig", Layout(("a",), live=True))
        recorder.close()
        recorder.keep()
    assert files() == before


@pytest.mark.parametrize("flags", ["--lose 0.01", "--corrupt 0.01", "--wire teleplot", "--wire labelled"])
def test_a_faulty_simulation_replaces_one_of_another_seed_but_no_log(rtid, flags):
    command = ("simulate", "axis", "--duration", 1, "--out", "run.csv", *flags.split())
    rtid(*command, "--seed", 1)
    first = Path("run.csv").read_bytes()
    rtid(*command, "--seed", 2)
    assert Path("run.csv").read_bytes() != first
    Path("run.csv").write_text("t,q,tau\n" + "".join(f"{k / 1000},{k / 7},{k / 3:.6f}\n" for k in range(999)))
    assert "--force" in rtid(*command, status=2)
