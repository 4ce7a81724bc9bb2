"""Files of arithmetic 2 go on whole, with no restart."""

import json
from pathlib import Path

import pytest

import exact_rigs
from rtid import MLP, Identifier, InputError, load
from rtid.identifier import model_of
from rtid.kernels import state
from rtid.models import model_file
from rtid_host import evaluate

FOLDER = Path(__file__).parents[1] / "formats" / "defaults-2"
EXPECTED = json.loads((FOLDER / "scores.json").read_text())
MODELS = ("narx", "dynamic", "restoring-force", "axis")


def error_of(saved, model):
    return evaluate(saved, **exact_rigs.OF_MODEL[model](seed=1))[0].errors[0].relative


@pytest.mark.parametrize("model", MODELS)
def test_a_model_keeps_every_field_scores_as_it_did_and_goes_on_learning(model):
    path, expected = FOLDER / f"{model}.rtid", EXPECTED[model]["errors"][0]["relative"]
    carried = load(path)
    fields = state.dump(model_of(carried).engine)
    for name, stored in model_file.decode(path.read_bytes(), "").continuation_fields().items():
        assert fields[name].values.tobytes() == stored.values.tobytes()
    result = carried.result()
    assert "migrated" not in [event.kind for event in result.events]
    assert (result.fingerprint, result.free_run_error) == (EXPECTED[model]["fingerprint"], None)
    assert error_of(carried, model) == pytest.approx(expected, rel=1e-6)

    carried.new_run()
    carried.update_many(**exact_rigs.OF_MODEL[model](seed=2))
    assert carried.result().fingerprint != result.fingerprint
    assert error_of(carried, model) < 1.3 * expected


def test_a_recording_replays_with_the_defaults_of_its_day(rtid):
    """Relearning has other bits since then, so the score is only that of another seed."""
    replayed = rtid("replay", FOLDER / "narx.mcap", "--save", "replayed.rtid", "--json")
    assert (replayed["reproduced"], replayed["warnings"][-1]["kind"]) == (False, "other-arithmetic")
    assert model_of(load("replayed.rtid")).settings.lags == 3
    expected = EXPECTED["recording"]["errors"][0]["relative"]
    assert error_of(load("replayed.rtid"), "narx") < 1.2 * expected


def rewritten(path, change):
    content = json.loads(path.read_text("utf-8"))
    change(content["continuation"])
    path.write_text(json.dumps(content))
    return path


@pytest.mark.filterwarnings("error")
def test_a_bare_learner_goes_on_without_a_warning(tmp_path):
    network = MLP([1, 2, 1], momentum=0.5)
    network.update([0.5], [1.0])
    network.save(path := tmp_path / "network.rtid")
    assert (
        load(rewritten(path, lambda part: part.update(arithmetic=2))).fingerprint() == network.fingerprint()
    )


def test_a_model_that_had_seen_no_sample_opens(tmp_path):
    Identifier("narx", lags=3).save(path := tmp_path / "narx.rtid")
    content = json.loads(rewritten(path, lambda part: part.update(arithmetic=2)).read_text("utf-8"))
    path.write_text(json.dumps(content | {"settings": {"model": "narx"}}))
    assert model_of(load(path)).settings.lags == 3


def test_a_file_of_this_arithmetic_may_lack_no_field(tmp_path):
    Identifier("narx").save(path := tmp_path / "narx.rtid")
    with pytest.raises(InputError, match="damaged: 'age' is missing"):
        load(rewritten(path, lambda part: part["fields"].pop("age")))
