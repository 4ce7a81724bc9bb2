"""One verdict: the terminal, the JSON, the page, the report and --strict agree on it."""

import html
import json
import re
import shlex
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import exact_rigs
from rigs import gimbal_roles, simulated
from rtid import Identifier, load
from rtid.models import model_file
from rtid_host import evaluate
from rtid_host.view import presenting
from rtid_host.view.history import History
from rtid_host.view.web.state import PageState

MODELS = Path(__file__).parents[1] / "formats" / "defaults-1"
GIMBAL, LOWPASS = exact_rigs.gimbal(1), exact_rigs.lowpass(1)
FAILING = """
import numpy as np
from rtid.streams import Block, Layout

class Rig:
    def open(self):
        self.blocks = np.array_split(np.loadtxt("run.csv", delimiter=",", skiprows=1), 10)
        return Layout(("t", "q1", "q2", "tau1", "tau2"), live=True, can_wait=True)

    def read(self):
        return Block(self.blocks.pop(0))

    def close(self):
        pass
"""


def rows(roles, which):
    return {role: values[which] for role, values in roles.items()}


def stuck(roles):
    outputs = roles["output"].copy()
    outputs[1000:1100] = outputs[1000]
    return roles | {"output": outputs}


def scaled(roles, **factors):
    return roles | {role: roles[role] * factor for role, factor in factors.items()}


def identify(model):
    return ["identify", "run.csv", "--model", model]


def validate(model):
    return ["validate", MODELS / f"{model}.rtid", "run.csv"]


SIMULATED = gimbal_roles(run := simulated("gimbal", 10)[0]) | {"time": run[:, 0]}
HEAVIER = GIMBAL | {"input": GIMBAL["input"] * np.where(GIMBAL["time"] > 5, 1.3, 1)[:, None]}
UNRELATED = exact_rigs.curve() | {"output": exact_rigs.noise(1500, 9)[:, None]}
UNHEARD = LOWPASS | {"input": np.random.default_rng(0).permutation(LOWPASS["input"])}
SWAY = 0.35 * GIMBAL["input"].std(axis=0) * np.sin(2 * np.pi * 1.9 * GIMBAL["time"])[:, None]
DISTURBED = GIMBAL | {"input": GIMBAL["input"] + SWAY}
DEAD = SIMULATED | {"position": np.column_stack([run[:, 1], run[np.minimum(np.arange(len(run)), 3300), 2]])}
RUNS = {
    "a clean gimbal": (SIMULATED, identify("gimbal"), "good", "identified"),
    "a model that holds": (LOWPASS, validate("narx"), "good", "free run"),
    "a gimbal that holds": (GIMBAL, validate("gimbal"), "good", "predicts well"),
    "a short run": (rows(GIMBAL, slice(700)), identify("gimbal"), "caution", "cannot tell|known only"),
    "a lossy line": (rows(GIMBAL, np.arange(5000) % 20 > 0), identify("gimbal"), "caution", "were lost"),
    "a lost source": (
        GIMBAL,
        ["identify", "python:rig.py:Rig", "--model", "gimbal"],
        "caution",
        "source failed",
    ),
    "a stuck sensor": (stuck(LOWPASS), validate("narx"), "caution", "held one value"),
    "an untested model": (exact_rigs.curve(), identify("map"), "caution", "not yet tested"),
    "a good free run": (LOWPASS, identify("narx"), "good", "free-run error"),
    "a reversed sign": (GIMBAL | {"input": -GIMBAL["input"]}, identify("gimbal"), "bad", "reversed"),
    "no motion": (
        GIMBAL | {"position": 0 * GIMBAL["position"]},
        identify("gimbal"),
        "bad",
        "No axis has moved",
    ),
    "a changed rig": (HEAVIER, validate("gimbal"), "bad", "rig changed at 5"),
    "a useless model": (UNRELATED, identify("map"), "bad", "no better than the mean"),
    "a useless frozen model": (UNHEARD, validate("narx"), "bad", "no better than the mean"),
    "a disturbed rig": (DISTURBED, validate("gimbal"), "caution", "larger than in training|fit is poor"),
    "a missing term": (DISTURBED, identify("gimbal"), "caution", "unexplained"),
    "a dead encoder": (DEAD, identify("gimbal"), "caution", "q2 held one value"),
    "degrees": (scaled(GIMBAL, position=180 / np.pi), validate("gimbal"), "bad", "q1 and q2 .* be degrees"),
    "mN·m": (scaled(GIMBAL, input=1000), validate("gimbal"), "bad", "unit of tau1 and tau2"),
    "one reversed encoder": (scaled(GIMBAL, position=[1, -1]), validate("gimbal"), "bad", "sign of q2"),
    "swapped motors": (GIMBAL | {"input": GIMBAL["input"][:, ::-1]}, validate("gimbal"), "bad", "swapped"),
    "a run that does not settle": (
        SIMULATED,
        [*identify("gimbal"), "--until", 0.1],
        "caution",
        "ended before",
    ),
    "a right model of a linear rig": (LOWPASS, identify("state-space"), "good", "free-run error"),
    "a few lost rows": (
        rows(SIMULATED, np.arange(10000) % 500 > 0),
        identify("gimbal"),
        "good",
        "identified",
    ),
}


def assert_shown(verdict, terminal):
    words = f"Verdict: {verdict['level']}. {verdict['summary']} {verdict['advice'] or ''}"
    assert " ".join(terminal.split()).endswith(words.strip())
    report = html.unescape(Path("report.html").read_text("utf-8"))
    assert re.findall(r'class="verdict (\w+)"', report) == [verdict["level"]]
    assert f"<h1>{verdict['summary']}</h1>" in report
    assert (verdict["advice"] or "") in report


@pytest.mark.parametrize("name", RUNS)
def test_every_view_shows_the_same_verdict(rtid, monkeypatch, name):
    roles, command, level, words = RUNS[name]
    exact_rigs.write_csv(Path("run.csv"), roles)
    Path("rig.py").write_text(FAILING)
    pages = []

    @contextmanager
    def page(history, truth, stop):
        yield None
        pages.append(json.loads(PageState(history, truth).encoded()))

    monkeypatch.setattr(presenting, "browser_view", page)
    failed = 2 if name == "a lost source" else 0
    terminal = rtid(*command, "--web", "--report", "report.html", status=failed, output=True)
    verdict = rtid(*command, "--json", "--strict", status=0 if level == "good" else 3, output=True)["verdict"]
    assert verdict["level"] == level
    assert re.search(words, verdict["summary"])
    assert_shown(verdict, terminal)
    (state,) = pages
    assert (state["ended"], state["verdict"], state["answers"][-1]["level"]) == (True, verdict, level)
    assert level != "bad" or state["answers"][1]["level"] != "good"


def write_under(header, roles):
    path = exact_rigs.write_csv(Path("run.csv"), roles)
    path.write_text(header + "\n" + path.read_text().partition("\n")[2])


@pytest.mark.parametrize(
    ("positions", "stored", "learned", "now"),
    [
        ("q1,q2", "--scale tau1=50 --scale tau2=50", {"input": 0.02}, {"input": 20}),
        ("q1,q2", "--scale q1=-3", {"position": [-1 / 3, 1]}, {"position": [1 / 3, 1]}),
        ("q1,q2", "--unit q1=deg --unit q2=deg", {"position": 180 / np.pi}, {}),
        ("q1 [deg],q2 [deg]", "", {"position": 180 / np.pi}, {}),
        ("q1 [mrad],q2 [mrad]", "", {"position": 1000}, {"position": 1000 * 180 / np.pi}),
    ],
)
def test_the_advised_flags_cure_a_slip_whatever_the_model_has_stored(rtid, positions, stored, learned, now):
    write_under(f"t,{positions},tau1,tau2", scaled({"time": GIMBAL["time"]} | GIMBAL, **learned))
    rtid(*identify("gimbal"), *stored.split(), "--save", "rig.rtid")
    write_under(f"t,{positions},tau1,tau2", scaled({"time": GIMBAL["time"]} | GIMBAL, **now))
    command = "validate", "rig.rtid", "run.csv", "--json"
    flags = shlex.split(rtid(*command)["verdict"]["advice"].rpartition("Try: ")[2])
    assert max(each["relative"] for each in rtid(*command, *flags)["errors"]) < 0.01


@pytest.mark.parametrize(("clock", "flags"), [(100, []), (0, ["--rate", 500])])
def test_the_terminal_says_where_the_time_of_a_change_counts_from(rtid, clock, flags):
    exact_rigs.write_csv(Path("run.csv"), HEAVIER | {"time": HEAVIER["time"] + clock})
    whole = rtid(*validate("gimbal"), "--json")
    said = rtid(*validate("gimbal"), "--samples", "500:", *flags)
    start, after = re.search(
        r"which is at (\S+) s in the source.*changed at (\S+) s", said, re.DOTALL
    ).groups()
    assert float(start) + float(after) == pytest.approx(clock + whole["events"][0]["time"], abs=0.1)


def test_a_source_that_comes_in_one_burst_still_settles(rtid, monkeypatch):
    exact_rigs.write_csv(Path("run.csv"), GIMBAL)
    Path("rig.py").write_text(FAILING.replace(".pop(0))", ".pop(0)) if self.blocks else None"))
    histories, look = [], History._look_at

    @contextmanager
    def page(history, truth, stop):
        histories.append(history)
        yield None

    monkeypatch.setattr(presenting, "browser_view", page)
    monkeypatch.setattr(History, "_look_at", lambda *arguments: (time.sleep(0.3), look(*arguments)))
    rtid("validate", MODELS / "gimbal.rtid", "python:rig.py:Rig", "--web")
    assert "over the last quarter" in histories[0].snapshot().status.answers[1].reason


@pytest.mark.parametrize(("roles", "level"), [(exact_rigs.curve(), "good"), (UNRELATED, "bad")])
def test_training_has_the_verdict_of_its_held_out_blocks(rtid, roles, level):
    command = (
        "train",
        exact_rigs.write_csv(Path("run.csv"), roles),
        "--model",
        "map",
        "--learner",
        "polynomial",
    )
    verdict = rtid(*command, "--json", "--strict", status=0 if level == "good" else 3, output=True)["verdict"]
    assert verdict["level"] == level
    assert_shown(verdict, rtid(*command, "--report", "report.html"))


def test_a_replay_and_the_demo_take_strict(rtid):
    replay = "replay", MODELS / "gimbal.mcap", "--plain", "--strict", "--json"
    assert rtid(*replay)["verdict"]["level"] == "good"
    assert rtid(*replay, "--samples", ":20", status=3, output=True)["verdict"]["level"] == "bad"
    assert (
        rtid("demo", "--duration", 0.3, "--strict", "--json", status=3, output=True)["verdict"]["level"]
        != "good"
    )


def test_a_free_run_that_diverges_is_bad_though_each_step_is_right():
    drive = exact_rigs.noise(1000, 0)
    output = np.zeros(1000)
    for k in range(1, 1000):  # an unstable plant, held by feedback
        drive[k] -= 0.9 * output[k - 1]
        output[k] = 1.2 * output[k - 1] + drive[k]
    model = Identifier("narx", rate=1, learner="polynomial", degree=1, lags=1)
    model.update_many(input=drive, output=output)
    one_step, free = (
        evaluate(model, input=drive, output=output, one_step=each)[0].verdict for each in (True, False)
    )
    assert "only one step ahead" in one_step.summary
    assert (free.level, "diverged" in free.summary) == ("bad", True)


@pytest.mark.parametrize("migrated", [False, True])
def test_a_good_score_does_not_clear_impossible_values(tmp_path, monkeypatch, migrated):
    reversed_rig = GIMBAL | {"input": -GIMBAL["input"]}
    model = Identifier("gimbal")
    model.update_many(**reversed_rig)
    model.save(tmp_path / "reversed.rtid")
    monkeypatch.setattr(model_file, "ARITHMETIC", model_file.ARITHMETIC + migrated)
    stored = load(tmp_path / "reversed.rtid")
    assert stored.result().verdict.level == "bad"
    result = evaluate(stored, **reversed_rig)[0]
    assert max(each.relative for each in result.errors) < 0.05
    assert result.verdict.level == "bad"


def test_one_step_ahead_is_no_test_of_a_free_run(rtid):
    exact_rigs.write_csv(Path("run.csv"), LOWPASS)
    verdict = rtid(*validate("narx"), "--one-step", "--json", output=True)["verdict"]
    assert (verdict["level"], "one step ahead" in verdict["summary"]) == ("caution", True)


def frozen_line():
    inputs = exact_rigs.noise(500, 1)[:, None]
    model = Identifier("map", learner="polynomial", degree=1)
    model.update_many(input=inputs, output=np.hstack([inputs, 2 * inputs]))
    model.freeze()
    return model, inputs


def test_a_constant_output_does_not_hide_a_wrong_one():
    model, inputs = frozen_line()
    model.update_many(input=inputs, output=np.hstack([0 * inputs + 1, -2 * inputs]))
    assert model.result().verdict.level == "bad"


@pytest.mark.parametrize(("count", "level"), [(2, "caution"), (100, "good")])
def test_a_few_samples_vouch_for_nothing(count, level):
    model, inputs = frozen_line()
    model.update_many(input=inputs[:count], output=np.hstack([inputs, 2 * inputs])[:count])
    assert model.result().verdict.level == level
