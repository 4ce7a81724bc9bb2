"""Files that the first release wrote with its defaults score as they did, in any later arithmetic too."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import exact_rigs
from rtid import Identifier, InputError, load
from rtid.models import model_file
from rtid_host import evaluate

FOLDER = Path(__file__).parents[1] / "formats" / "defaults-1"
EXPECTED = json.loads((FOLDER / "scores.json").read_text())
PHYSICAL = ("axis", "gimbal", "two-link")


@pytest.fixture
def later(monkeypatch):
    """Each call stands for a release with other arithmetic."""
    return lambda: monkeypatch.setattr(model_file, "ARITHMETIC", model_file.ARITHMETIC + 1)


def scores(errors):
    """All that the first release gave."""
    names = ("samples", "rmse", "relative", "linear", "trivial", "outside")
    return [each[name] for each in errors for name in names]


def assert_scores(rtid, saved, model, expected):
    test = exact_rigs.write_csv(Path("test.csv"), exact_rigs.OF_MODEL[model](seed=1))
    result = rtid("validate", saved, test, "--json")
    assert scores(result["errors"]) == pytest.approx(scores(expected), rel=1e-3)
    assert result["verdict"]["level"] == "good"


@pytest.mark.parametrize("releases", [0, 1, 2])
@pytest.mark.parametrize("model", [model for model in exact_rigs.OF_MODEL if model in EXPECTED])
def test_a_default_model_scores_as_it_did(rtid, later, model, releases):
    saved = FOLDER / f"{model}.rtid"
    for _ in range(releases):
        later()
        migrated = load(saved)
        assert [event.kind for event in migrated.result().events] == ["migrated"]
        migrated.save(saved := Path("again.rtid"))
    assert_scores(rtid, saved, model, EXPECTED[model]["errors"])
    result = load(saved).result().to_dict()
    assert result["bandwidth"] == EXPECTED[model]["bandwidth"]
    for name, stored in EXPECTED[model]["parameters"].items():
        assert {key: result["parameters"][name][key] for key in stored} == stored


@pytest.mark.parametrize("model", exact_rigs.OF_MODEL)
def test_a_model_saved_today_scores_the_same_in_the_next_arithmetic(rtid, later, model):
    fresh = Identifier(model)
    fresh.update_many(**exact_rigs.OF_MODEL[model]())
    fresh.save("today.rtid")
    test = exact_rigs.OF_MODEL[model](seed=1)
    expected = evaluate(fresh, **test)[0].to_dict()["errors"]
    later()
    migrated = evaluate(load("today.rtid"), **test)[0].to_dict()["errors"]
    assert scores(migrated) == pytest.approx(scores(expected), rel=1e-5)


@pytest.mark.parametrize("releases", [0, 1])
def test_a_recording_replays_to_a_model_that_scores_as_the_live_one_did(rtid, later, releases):
    if releases:
        later()
    result = rtid("replay", FOLDER / "gimbal.mcap", "--save", "replayed.rtid", "--json")
    assert ("other-arithmetic" in [each["kind"] for each in result["warnings"]]) == (
        model_file.ARITHMETIC > 1
    )
    assert result["reproduced"] or model_file.ARITHMETIC > 1
    assert_scores(rtid, "replayed.rtid", "gimbal", EXPECTED["recording"]["errors"])


@pytest.mark.parametrize("model", PHYSICAL)
def test_a_migrated_model_freezes_watches_and_goes_on_learning(later, model):
    later()
    migrated = pickle.loads(pickle.dumps(load(FOLDER / f"{model}.rtid")))
    assert migrated.result().verdict.level == "caution"
    roles = exact_rigs.OF_MODEL[model](seed=1)
    migrated.freeze()
    migrated.update_many(**roles)
    assert [each.relative for each in migrated.result().errors] == pytest.approx(
        [each["relative"] for each in EXPECTED[model]["errors"]], rel=1e-3
    )
    heavier = roles | {"input": roles["input"] * np.where(roles["time"] > 5, 1.3, 1)[:, None]}
    changes = [each.time for each in evaluate(migrated, **heavier)[0].events if each.kind == "change"]
    assert 5 < changes[0] < 7
    migrated.freeze(False)
    migrated.new_run()
    migrated.update_many(**roles)
    assert migrated.result().verdict.level == "good"


def test_a_migrated_restoring_force_still_notices_a_change(later):
    later()
    roles = exact_rigs.duffing(seed=1)
    stiffer = roles["input"] + 2 * roles["position"] * (roles["time"] > 20)[:, None]
    events = evaluate(load(FOLDER / "restoring-force.rtid"), **roles | {"input": stiffer})[0].events
    assert [(each.kind, 20 < each.time < 23) for each in events] == [("change", True)]


def test_a_migrated_gimbal_exports_with_its_estimates(rtid, later):
    later()
    test = exact_rigs.write_csv(Path("test.csv"), exact_rigs.gimbal(seed=1))
    for flags in (["--to", "learning"], ["--to", "frozen", "--frozen"]):
        assert rtid("export", FOLDER / "gimbal.rtid", *flags, "--verify", test, "--json")["identical"]


def test_a_model_whose_bandwidth_is_lost_says_so(tmp_path):
    content = json.loads((FOLDER / "gimbal.rtid").read_text("utf-8"))
    (tmp_path / "bare.rtid").write_text(json.dumps(content | {"continuation": None}))
    model = load(tmp_path / "bare.rtid")
    assert "scores may differ" in model.result().events[0].message
    assert evaluate(model, **exact_rigs.gimbal(seed=1))[0].errors[0].relative < 0.01


@pytest.mark.parametrize(
    "change", [{"linear": []}, {"bandwidth": -1}, {"healthy": "x"}, {"healthy": [1e300] * 2}]
)
def test_a_damaged_summary_is_refused(tmp_path, change):
    load(FOLDER / "gimbal.rtid").save(tmp_path / "rig.rtid")
    content = json.loads((tmp_path / "rig.rtid").read_text("utf-8"))
    content["summary"] |= change
    (tmp_path / "rig.rtid").write_text(json.dumps(content))
    with pytest.raises(InputError, match="damaged"):
        load(tmp_path / "rig.rtid")


def test_a_stored_state_space_model_scores_as_it_did_and_goes_on_learning():
    """Written with the defaults, and kept without its continuation, which is large."""
    model, test = load(FOLDER.parent / "state-space-3.rtid"), exact_rigs.lowpass(seed=1)
    (score,) = evaluate(model, **test)[0].errors
    assert (score.relative, score.linear) == pytest.approx((0.00433849, 0.111195), rel=1e-4)
    model.update_many(**{role: rows[:400] for role, rows in exact_rigs.lowpass(seed=2).items()})
    assert evaluate(model, **test)[0].errors[0].relative < 1.5 * score.relative
