"""Model files: old ones open, other arithmetic migrates, and damaged ones never reach a kernel."""

import base64
import json
import os
from pathlib import Path

import numpy as np
import pytest

import rtid
from formats.make_models import BARE_INPUTS, bare_examples, examples, probe
from rigs import INERTIAS, gimbal_roles, identified, kinds, simulated, values

FORMATS = Path(__file__).parents[2] / "formats"
EXPECTED = json.loads((FORMATS / "predictions-1.json").read_text())
NAMES = ("gimbal", "restoring-force", "narx", "map", "dynamic")


def roles_of(name):
    return next(roles for each, _, roles in examples() if each == name)


def changed(tmp_path, name, change):
    content = json.loads((FORMATS / f"{name}-1.rtid").read_text("utf-8"))
    content["continuation"]["arithmetic"] = 2  # whose fields are read, and which these ones match
    change(content)
    (tmp_path / "changed.rtid").write_text(json.dumps(content))
    return tmp_path / "changed.rtid"


@pytest.mark.parametrize("name", NAMES)
def test_a_version_1_model_predicts_what_it_did(name):
    np.testing.assert_allclose(
        probe(rtid.load(FORMATS / f"{name}-1.rtid"), roles_of(name)), EXPECTED[name], rtol=1e-3
    )


@pytest.mark.parametrize("name", [name for name, _ in bare_examples()])
def test_a_version_1_bare_learner_predicts_what_it_did(name, tmp_path):
    with pytest.warns(UserWarning, match="other arithmetic"):
        migrated = rtid.load(changed(tmp_path, name, lambda file: file["continuation"].update(arithmetic=0)))
    for learner in (rtid.load(FORMATS / f"{name}-1.rtid"), migrated):
        np.testing.assert_allclose(learner.predict(BARE_INPUTS[:3]).ravel(), EXPECTED[name], rtol=1e-4)


@pytest.mark.parametrize("name", NAMES)
def test_other_arithmetic_restarts_from_the_lasting_part_and_says_so(name, tmp_path):
    model = rtid.load(
        changed(tmp_path, name, lambda file: file.update(continuation={"arithmetic": 0, "fields": [1]}))
    )
    assert kinds(model.result().events) == ["migrated"]
    np.testing.assert_allclose(probe(model, roles_of(name)), EXPECTED[name], rtol=2e-3)
    before = model.result().fingerprint
    model.update_many(**roles_of(name))
    assert model.result().fingerprint != before


def test_a_migrated_estimate_keeps_its_interval_and_goes_on(tmp_path):
    gimbal = identified("gimbal", gimbal_roles(simulated("gimbal", 10)[0]), rate=1000)
    gimbal.save(tmp_path / "rig.rtid")
    text = (tmp_path / "rig.rtid").read_text("utf-8").replace('"arithmetic": ', '"arithmetic": 9')
    (tmp_path / "rig.rtid").write_text(text, "utf-8")
    model = rtid.load(tmp_path / "rig.rtid")
    for name, old in gimbal.result().parameters.items():
        new = model.result().parameters[name]
        assert new.value == pytest.approx(old.value, rel=1e-5)
        assert new.high - new.low == pytest.approx(old.high - old.low, rel=0.5)
    model.update_many(**gimbal_roles(simulated("gimbal", 3)[0]))
    assert values(model, INERTIAS) == pytest.approx(values(gimbal, INERTIAS), rel=0.003)


def set_field(name, value, dtype="<i4"):
    data = base64.b64encode(np.array([value], dtype).tobytes()).decode()
    return lambda file: file["continuation"]["fields"][name].update(data=data)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda file: file.update(version=2), "version 2"),
        (lambda file: file.update(format="other"), "not an rtid model"),
        (lambda file: file.update(kind="pickle"), "does not know"),
        (lambda file: file["settings"].update(hidden=[10**9]), "damaged"),
        (lambda file: file["settings"].update(model="../../etc/passwd"), "damaged"),
        (lambda file: file["settings"].update(shape={"input": 10**9, "output": 1}), "damaged"),
        (lambda file: file["lasting"]["weights"].pop(), "too few"),
        (lambda file: file["lasting"]["weights"].append(1), "too many"),
        (lambda file: file["lasting"].update(centre=[1e300] * 4), "out of range"),
        (lambda file: file["lasting"].pop("gain"), "missing"),
        (lambda file: file["log"].update(entries=3), "damaged"),
        (set_field("kept", 10**6), "out of range"),
        (set_field("queued", -1), "out of range"),
        (set_field("debt", np.nan, "<f4"), "out of range"),
        (lambda file: file["continuation"]["fields"]["kept"].update(data="AAA="), "damaged"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, change, message):
    with pytest.raises(rtid.InputError, match=message):
        rtid.load(changed(tmp_path, "narx", change))


def test_a_cut_file_is_refused(tmp_path):
    data = (FORMATS / "narx-1.rtid").read_bytes()
    for length in range(0, len(data) - 2, 211):
        (tmp_path / "cut.rtid").write_bytes(data[:length])
        with pytest.raises(rtid.InputError, match=r"cut short|not an rtid model"):
            rtid.load(tmp_path / "cut.rtid")


def test_a_failed_save_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    rtid.RLS(1).save(tmp_path / "model.rtid")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"model\.rtid"):
        rtid.RLS(2).save(tmp_path / "model.rtid")
    assert len(rtid.load(tmp_path / "model.rtid").weights) == 1
    assert os.listdir(tmp_path) == ["model.rtid"]


def test_a_flood_of_values_is_refused_before_it_is_parsed(tmp_path):
    flood = '"weights": [' + "0," * 10_000_000
    (tmp_path / "flood.rtid").write_text((FORMATS / "mlp-1.rtid").read_text().replace('"weights": [', flood))
    with pytest.raises(rtid.InputError, match="too many for a model"):
        rtid.load(tmp_path / "flood.rtid")
