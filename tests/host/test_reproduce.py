"""Each kind of report's command gives its fingerprint and changes no file, or the report says why not."""

import json
import shlex
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path
from queue import SimpleQueue

import pytest
import typer

from commands import RTID
from reports import read_report, report
from rtid_host.cli import app
from rtid_host.view import presenting
from rtid_host.view.history import History
from rtid_host.view.report import page as report_page
from rtid_host.view.report.invocation import SWITCHES, Invocation

PROMISE = "gives the same fingerprint and writes nothing"
AXIS = "--model", "axis"
NARX = "--model", "narx", "--input", "tau", "--output", "q", "--samples", ":600"


@pytest.fixture(autouse=True)
def folder(rtid, monkeypatch):
    """Plots take most of a report's time, and have tests of their own."""
    monkeypatch.setattr(
        report_page,
        "_figures",
        lambda *_: dict.fromkeys(("fit", "spectrum", "estimates", "error", "channels"), ()),
    )
    rtid("simulate", "axis", "--out", "run.csv", "--duration", 8)


def files():
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in Path().iterdir()}


def assert_reproduces(rtid, page, result):
    assert PROMISE in page.text
    assert f"In the folder {Path.cwd()}" in page.text
    assert result["fingerprint"] in page.text
    before, (program, *words) = files(), shlex.split(page.command)
    again = rtid(*words, "--json")
    assert (program, files()) == ("rtid", before)
    assert [again[key] for key in ("fingerprint", "errors")] == [
        result[key] for key in ("fingerprint", "errors")
    ]


def assert_declines(page, *words):
    assert page.command is None
    assert PROMISE not in page.text
    assert all(each in page.text for each in ("cannot be reproduced", *words))


def test_the_switches_are_those_of_the_commands():
    commands = typer.main.get_command(app).commands
    flags = [each for name in ("identify", "replay", "train", "validate") for each in commands[name].params]
    assert {each.opts[0] for each in flags if getattr(each, "is_flag", False)} == SWITCHES


def test_a_shell_gets_odd_words_back():
    words = ["it's $HOME *.csv", "tab\there\n", "caf\udce9"]
    command = str(Invocation("identify", tuple(words))).replace("rtid identify", "printf '%s\\0'")
    printed = subprocess.run(["bash", "-c", command], capture_output=True, check=True).stdout
    assert printed.decode(errors="surrogateescape").split("\0")[:-1] == words


def test_files_with_every_output_and_their_replay_and_validation(rtid):
    Path("-it's a run.csv").write_bytes(Path("run.csv").read_bytes())
    Path("my rig.toml").write_text('model = "axis"\nwith = ["delay"]\n')
    outputs = "--record=run.mcap", "--force", "--save", "--web.rtid", "--strict"
    flags = "--rig", "my rig.toml", "--plain", "--scale=tau=2", "--duration", 7
    page, result = report(rtid, "identify", *outputs, *flags, "--", "-it's a run.csv", "run.csv")
    assert_reproduces(rtid, page, result)
    assert_reproduces(rtid, *report(rtid, "replay", "run.mcap", "--save", "again.rtid", "--bandwidth", 8))
    assert_reproduces(rtid, *report(rtid, "validate", "again.rtid", "run.csv", "--predictions", "p.csv"))


def test_until(rtid):
    page, result = report(rtid, "identify", "run.csv", *AXIS, "--until", 20)
    assert result["stream"]["samples"] < 8000
    assert_reproduces(rtid, page, result)


def test_a_resumed_model(rtid):
    rtid("identify", "run.csv", *AXIS, "--save", "x.rtid")
    resumed = "identify", "run.csv", "--resume", "x.rtid", "--save"
    page, result = report(rtid, *resumed, "y.rtid")
    assert_reproduces(rtid, page, result)
    assert ["run.csv", "source", "8,000"] in [row[:3] for row in page.rows]
    assert_declines(report(rtid, *resumed, "./x.rtid")[0], "replaced the model", "--record")
    assert_reproduces(rtid, *report(rtid, *resumed, "x.rtid", "--record", "run.mcap"))


@pytest.mark.parametrize("recorded", [True, False])
def test_a_pipe(rtid, recorded):
    command = [
        *RTID,
        "identify",
        "-",
        *AXIS,
        "--json",
        "--report",
        "report.html",
        *["--record", "r.mcap"] * recorded,
    ]
    ended = subprocess.run(command, input=Path("run.csv").read_bytes(), capture_output=True, check=True)
    if recorded:
        assert_reproduces(rtid, read_report(), json.loads(ended.stdout))
    else:
        assert_declines(read_report(), "not recorded", "--record")


@contextmanager
def at_rows(monkeypatch, deeds):
    """Does each deed once the run has seen so many rows."""
    watch, seen = History.watch, [0]

    def watching(history, progress):
        watch(history, progress)
        seen[0] += len(progress.signals.get("input", ()))
        for row in [row for row in deeds if row <= seen[0]]:
            deeds.pop(row)()

    with monkeypatch.context() as patch:
        patch.setattr(History, "watch", watching)
        yield


def ctrl_c():
    signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize("command", ["identify", "replay", "validate"])
def test_ctrl_c(rtid, monkeypatch, command):
    rtid("simulate", "axis", "--out", "long.csv", "--duration", 40)
    Path("rig.toml").write_text('samples = "500:"\n')
    first = "long.csv", *AXIS, "--plain", "--rig", "rig.toml"
    rtid("identify", *first, "--record", "run.mcap", "--save", "x.rtid")
    arguments = {"identify": ("long.csv", *first), "replay": ["run.mcap"], "validate": ["x.rtid", "long.csv"]}
    with at_rows(monkeypatch, {1000: ctrl_c}):
        page, result = report(rtid, command, *arguments[command])
    assert result["stream"]["samples"] < 39_000
    assert_reproduces(rtid, page, result)


def test_ctrl_c_in_a_later_file_needs_a_recording(rtid, monkeypatch):
    command = "identify", "run.csv", "run.csv", "run.csv", *AXIS
    with at_rows(monkeypatch, {9000: ctrl_c}):
        assert_declines(report(rtid, *command)[0], "stopped")
    with at_rows(monkeypatch, {9000: ctrl_c}):
        page, result = report(rtid, *command, "--record", "run.mcap")
    assert_reproduces(rtid, page, result)


@pytest.mark.parametrize("recorded", [True, False])
def test_freezes_resets_and_notes(rtid, monkeypatch, recorded):
    requests = SimpleQueue()

    @contextmanager
    def browser_view(*_, **__):
        yield requests

    monkeypatch.setattr(presenting, "browser_view", browser_view)
    steps = {100: ("mark", "<b>oiled</b>"), 8100: ("reset", ""), 16_100: ("freeze", "")}
    with at_rows(monkeypatch, {row: lambda step=step: requests.put(step) for row, step in steps.items()}):
        page, result = report(
            rtid, "identify", *["run.csv"] * 3, *AXIS, "--web", *["--record", "r.mcap"] * recorded
        )
    assert page.text.count("<b>oiled</b>") == 1
    assert [row[2] for row in page.rows if row[0] == "run.csv"] == ["8,000"] * 3
    if recorded:
        assert_reproduces(rtid, page, result)
        assert_reproduces(rtid, *report(rtid, "replay", "r.mcap", "--web"))
    else:
        assert_declines(page, "frozen or reset")


def test_a_run_that_only_records_has_no_fingerprint_to_promise(rtid):
    page, _ = report(rtid, "identify", "run.csv", "--record", "run.mcap")
    assert (page.command, PROMISE in page.text) == ("rtid inspect run.mcap", False)


@pytest.mark.parametrize(
    "flags",
    [
        AXIS,
        (*NARX, "--hidden", 3, "--lags", 2, "--epochs", 5, "--budget", 60),
        (*NARX, "--search", "--learner", "polynomial", "--lags", 2, "--epochs", 5, "--budget", 60),
        (*NARX, "--search", "--hidden", 3, "--epochs", 3),
        (*NARX, "--search", "--rules", 2, "--lags", 2, "--epochs", 3),
        ("--model", "state-space", *NARX[2:], "--search", "--states", 2, "--epochs", 2),
    ],
)
def test_training(rtid, flags):
    page, result = report(rtid, "train", "run.csv", *flags, "--save", "x.rtid")
    assert "--search" not in page.command
    assert_reproduces(rtid, page, result)


def test_a_winner_whose_turns_were_cut_is_trained_again(rtid, monkeypatch):
    monkeypatch.setattr("rtid_host.train.search.TRIAL_SHARE", 1e-9)
    flags = *NARX, "--search", "--hidden", 3, "--lags", 2, "--epochs", 5
    assert_reproduces(rtid, *report(rtid, "train", "run.csv", *flags))


@pytest.mark.parametrize("flags", [(), ("--search",)])
def test_training_that_time_cut_short_promises_nothing(rtid, flags):
    page, _ = report(rtid, "train", "run.csv", *NARX, "--hidden", 8, "--budget", 0.001, *flags)
    assert PROMISE not in page.text
    assert "not the same fingerprint" in page.text
