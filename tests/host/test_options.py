"""One table gives the flags, the rig file's keys and the keywords, and they mean the same."""

import json
from array import array
from collections import deque
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import exact_rigs
from rtid import Identifier, InputError, load
from rtid.identifier import model_of
from rtid.models.options import OPTIONS
from rtid_host import Trainer

# For each option: a model with what it needs, the flag's text, and the value in TOML and Python.
CASES = {
    "plain": ("axis", {}, None, True),
    "seed": ("map", {}, "3", 3),
    "bandwidth": ("axis", {}, ".5e1", 5),
    "with_groups": ("axis", {}, "gravity, spring", ["gravity", "spring"]),
    "without_groups": ("gimbal", {}, "delay", ["delay"]),
    "fixed": ("axis", {}, "offset=-0.3", {"offset": -0.3}),
    "memory": ("axis", {}, "2", 2.0),
    "passive": ("two-link", {}, "2", [2]),
    "learner": ("map", {}, "adam", "adam"),
    "hidden": ("narx", {}, "3,2", [3, 2]),
    "replays": ("narx", {}, "0", 0),
    "learning_rate": ("narx", {"learner": "sgd"}, "0.02", 0.02),
    "degree": ("map", {"learner": "polynomial"}, "2", 2),
    "separable": ("map", {"learner": "polynomial"}, None, True),
    "lags": ("narx", {}, "2", 2),
    "states": ("state-space", {}, "3", 3),
    "linear": ("state-space", {}, None, True),
    "mass": ("restoring-force", {"learner": "polynomial"}, "2.5", [2.5]),
    "hysteresis": ("restoring-force", {"learner": "polynomial"}, None, True),
    "rule": ("dynamic", {"learner": "sgd"}, "distributed", "distributed"),
}


@pytest.mark.parametrize(
    "name", [name for name, each in OPTIONS.items() if each.about.flag and not each.about.offline]
)
def test_a_flag_a_key_and_a_keyword_agree(rtid, name):
    model, others, text, value = CASES[name]
    roles = {role: values[:1000] for role, values in exact_rigs.OF_MODEL[model]().items()}
    command = ["identify", exact_rigs.write_csv(Path("run.csv"), roles), "--model", model, "--json"]
    command += [word for key, each in others.items() for word in (f"--{key}", each)]
    flag = OPTIONS[name].about.flag
    Path("rig.toml").write_text(f"{flag} = {json.dumps(value).replace(':', ' =')}")
    identifier = Identifier(model, **others, **{name: value})
    identifier.update_many(**roles | ({"input": roles["input"][:, :1]} if name == "passive" else {}))
    by_flag = rtid(*command, f"--{flag}", *[text] * bool(text))["fingerprint"]
    assert by_flag == rtid(*command, "--rig", "rig.toml")["fingerprint"] == identifier.result().fingerprint
    assert by_flag != rtid(*command)["fingerprint"]


def test_train_takes_rules_from_a_rig_file_that_identify_can_share(rtid):
    exact_rigs.write_csv(Path("run.csv"), exact_rigs.curve())
    Path("rig.toml").write_text('model = "map"\nrules = 4')
    command = "train", "run.csv", "--rig", "rig.toml", "--learner", "anfis", "--epochs", 2, "--restarts", 1
    assert rtid(*command, "--json")["ranking"][0]["flags"] == "--learner anfis --rules 4"
    assert rtid(*command, "--rules", 2, "--json")["ranking"][0]["flags"] == "--learner anfis --rules 2"
    assert rtid("identify", "run.csv", "--rig", "rig.toml", "--samples", ":300", "--json")["model"] == "map"
    assert "offline only" in rtid("identify", "run.csv", "--rig", "rig.toml", "--learner", "anfis", status=2)


@pytest.mark.parametrize("model", ["narx", "dynamic", "state-space", "map"])
def test_angles_are_refused_where_there_is_no_position(model):
    with pytest.raises(InputError, match="angles does not apply"):
        Identifier(model, angles=[99])
    with pytest.raises(InputError, match="angles does not apply"):
        Trainer(model, angles=[1], rate=50).add(**exact_rigs.curve()).fit()


@pytest.mark.parametrize("model", ["gimbal", "restoring-force"])
@pytest.mark.parametrize("axis", [0, 99])
def test_an_angle_must_be_an_axis(model, axis):
    with pytest.raises(InputError, match="angles must be"):
        Identifier(model, angles=[axis])


def test_a_file_that_stored_such_angles_still_opens(tmp_path):
    content = json.loads((Path(__file__).parents[1] / "formats/narx-1.rtid").read_text("utf-8"))
    content["settings"]["angles"] = [99]
    (tmp_path / "narx.rtid").write_text(json.dumps(content))
    assert load(tmp_path / "narx.rtid").result().model == "narx"


def test_an_unknown_keyword_is_a_type_error():
    for keyword in ("lag", "rules", "table"):
        with pytest.raises(TypeError, match=keyword):
            Identifier("narx", **{keyword: 3})


class Series:
    def __array__(self, dtype=None, copy=None):
        return np.array([2.0])


@pytest.mark.parametrize("mass", [Series(), array("d", [2]), deque([2]), Fraction(2), np.longdouble(2), "2"])
def test_a_mass_may_be_anything_that_numpy_reads(mass):
    assert model_of(Identifier("restoring-force", mass=mass)).settings.mass == ((2.0,),)


def test_a_whole_number_may_be_written_as_a_float():
    assert model_of(Identifier("narx", lags="2.0", learner="")).settings.lags == 2
    with pytest.raises(InputError, match="whole number"):
        Identifier("narx", lags="2.5")
