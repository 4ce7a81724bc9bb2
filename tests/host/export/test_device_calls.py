"""What firmware does with an export beside updating it: on QEMU's Cortex-M4F, and as a library here."""

import re
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest

import rtid
from devices import Device, on_board, pointer
from exact_rigs import lowpass
from exporting import IDENTIFIERS, NAMES, SIGNALS, exported, need, trained
from rigs import gimbal_roles, simulated, validated
from rtid.identifier import identifier_of, model_of
from rtid.loading import load_any
from rtid_host import Trainer
from rtid_host.export import folder, saved_state, toolchain
from rtid_host.export.project import Project
from rtid_host.export.subject import Subject
from rtid_host.export.targets import TARGETS

HERE, M4F = Path(__file__).parent, TARGETS["cortex-m4f"]
FORMATS = HERE.parents[1] / "formats"
LOADED = """
version = 1
axes = 1
[terms]
inertia = ["ddq1"]
viscous = ["dq1"]
load = ["sign(dq1) * abs(u1)"]
"""


def continued(model, roles, part):
    """The fingerprint after these rows, without their timestamps."""
    if isinstance(model, rtid.MLP | rtid.RLS | rtid.DynamicNet):
        model.update_many(roles["input"][part], roles["output"][part])
        return model.fingerprint()
    model.update_many(**{role: rows[part] for role, rows in roles.items() if role != "time"})
    return model.engine.fingerprint()


@pytest.mark.parametrize("name", [name for name in NAMES if name not in ("two-link", "axis-plain", "mlp")])
def test_a_restored_state_goes_on_as_if_it_had_never_stopped(name, tmp_path):
    model, rows = trained(name)
    device, early, late = Device(model, tmp_path), slice(333), slice(333, 700)
    device.feed(rows, early)
    data = device.saved()
    device.feed(rows, late)
    expected = device.hashed()
    device.init()
    assert device.hashed() != expected
    assert device.restored(data + b"\xff" * 5) == 1
    device.feed(rows, late)
    assert device.hashed() == expected
    assert continued(saved_state.brought_back(data, "state", model), rows, late) == expected


def test_a_state_saved_in_mid_relearning_or_under_guard_comes_back(tmp_path):
    before, after = ({role: lowpass(seed)[role] for role in SIGNALS} for seed in (0, 1))
    after = {role: rows * np.where(np.arange(len(rows)) < 300, 1, 4)[:, None] for role, rows in after.items()}
    trainer = Trainer("narx", rate=50, lags=2, hidden=[3]).add(**before)
    model = model_of(trainer.fit(epochs=2, restarts=1).identifier)
    device, states = Device(model, tmp_path), {}
    for start in range(0, 1000, 50):
        states[start] = device.saved()
        device.feed(after, slice(start, start + 50))
    back = {start: saved_state.brought_back(data, "state", model) for start, data in states.items()}
    assert any(each.kind == "relearning" for one in back.values() for each in one.result().warnings)
    assert {continued(one, after, slice(start, 1000)) for start, one in back.items()} == {device.hashed()}


def resealed(data, at, word):
    changed = data[:at] + word + data[at + len(word) : -4]
    return changed + struct.pack("<I", zlib.crc32(changed))


def test_damaged_or_foreign_state_is_refused(tmp_path):
    model, rows = trained("axis-plain")
    device, other = Device(model, tmp_path / "a"), Device(trained("axis-plain", memory=6)[0], tmp_path / "b")
    start = device.hashed()
    device.feed(rows, slice(300))
    data, learned = device.saved(), device.hashed()
    flipped = [data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :] for at in range(24, len(data), 37)]
    harmless = {
        "not the state": [b"", b"\xff" * len(data), bytes(len(data))],
        "bytes of": [data[:-1]],
        "checksum": flipped,
        "another model": [other.saved()],
        "arithmetic": [resealed(data, 8, b"\2"), resealed(data, 12, b"\x63")],
    }
    for cause, states in harmless.items():
        for each in states:
            assert (device.restored(each), device.hashed()) == (0, learned)
        with pytest.raises(rtid.InputError, match=cause):
            saved_state.brought_back(states[-1], "state", model)
    # After the header come six counters and six times, and then how many rows are queued.
    for at, word in ((24 + 96, struct.pack("<i", 9)), (24 + 48, struct.pack("<d", np.nan))):
        assert (device.restored(resealed(data, at, word)), device.hashed()) == (0, start)
        with pytest.raises(rtid.InputError, match="out of range"):
            saved_state.brought_back(resealed(data, at, word), "state", model)


def test_convert_brings_a_state_back(rtid, tmp_path):
    model, rows = trained("axis")
    model.save(exported_file := tmp_path / "axis.rtid")
    device = Device(model.lightened({"plain": True}), tmp_path / "c")  # as --ram may choose
    device.feed(rows)
    (state := tmp_path / "state.bin").write_bytes(device.saved())
    rtid("convert", state, out := tmp_path / "back.rtid", "--model", exported_file)
    back = load_any(out).result()
    assert (back.fingerprint, back.stream.samples) == (device.hashed(), 3000)
    assert "--force" in rtid("convert", state, out, "--model", exported_file, status=2)
    assert "--model EXPORTED" in rtid("convert", state, tmp_path / "new.rtid", status=2)
    assert "this run reads it" in rtid(
        "convert", state, exported_file, "--model", exported_file, "--force", status=2
    )


def test_a_stored_state_still_opens():
    """tests/formats/make_state.py made it."""
    stored = (FORMATS / "state-1.bin").read_bytes()
    back = saved_state.brought_back(stored, "state", load_any(FORMATS / "state-1.rtid"))
    assert back.result().parameters["inertia"].value == pytest.approx(2, rel=0.01)


@pytest.mark.parametrize("name", ["gimbal", "restoring-ekf"])
def test_a_board_goes_on_after_a_reset(name, tmp_path):
    project, script = exported(name, tmp_path)
    rows, size = np.ascontiguousarray(script[:, 2:]), saved_state.form(project.subject).size
    first = on_board("resetting.c", tmp_path, project, bytes(size) + rows[:777].tobytes())
    data = np.array(first["word"], "<u4").tobytes()
    second = on_board("resetting.c", tmp_path, project, data + rows[777:].tobytes())
    assert (first["restored"], second["restored"]) == ([0], [1])
    never_stopped, roles = project.subject.identifier(), trained(name)[1]
    assert f"{second['fingerprint'][0]:08x}" == continued(never_stopped, roles, slice(None))
    back = saved_state.brought_back(data, "state", project.subject.model)
    assert continued(back, roles, slice(777, None)) == never_stopped.engine.fingerprint()


def test_estimates_are_right_while_an_interrupt_updates(tmp_path):
    project, script = exported("gimbal", tmp_path)
    rows, model = np.ascontiguousarray(script[:600, 2:]), project.subject.identifier()
    said = on_board("interrupted.c", tmp_path, project, rows.tobytes())
    known = [np.float32(model.family.estimates(model.engine)).view(np.uint32).sum(dtype=np.uint32)]
    for row in rows:
        model.update_many(position=row[None, :2], input=row[None, 2:])
        known.append(np.float32(model.family.estimates(model.engine)).view(np.uint32).sum(dtype=np.uint32))
    reads = list(zip(said["before"], said["sum"], said["after"], strict=True))
    assert sum(after > before + 1 for before, _, after in reads) > 20
    assert all(total in known[before : after + 1] for before, total, after in reads)
    assert len({total for _, total, _ in reads}) > 10
    assert (f"{said['fingerprint'][0]:08x}", said["events"][0] >> 30) == (model.engine.fingerprint(), 0)


def test_samples_that_find_no_room_are_counted_and_reported(tmp_path):
    project, script = exported("gimbal", tmp_path)
    header = tmp_path / "model.h"
    header.write_text(re.sub(r"(define MODEL_BACKLOG_ROWS) \d+", r"\1 1", header.read_text()))
    said = on_board("interrupted.c", tmp_path, project, np.ascontiguousarray(script[:600, 2:]).tobytes())
    back = saved_state.brought_back(np.array(said["word"], "<u4").tobytes(), "state", project.subject.model)
    stream = back.result().stream
    assert said["events"][0] >> 30 == 1
    assert stream.missing == said["refused"][0] > 0
    assert stream.samples + stream.missing == 1000 + 600 + 1


def test_what_was_dropped_is_kept_by_a_save_and_a_break_stays_one(tmp_path):
    need("cc")
    project, _ = exported("axis-plain", tmp_path)
    subprocess.run(["cc", "-I.", HERE / "overflowing.c", "-lm", "-o", "run"], cwd=tmp_path, check=True)
    data = subprocess.run(["./run"], cwd=tmp_path, capture_output=True, check=True).stdout
    size = saved_state.form(project.subject).size
    going_on, restored = (
        saved_state.brought_back(each, "", project.subject.model) for each in (data[:size], data[size:])
    )
    assert going_on.result() == restored.result()
    assert going_on.result().stream.samples == 1000 + 200 + 2 + 200
    # Across a break the clock counts no loss, and the position starts afresh without a jump.
    never_broken = project.subject.identifier()
    for rows in (np.arange(202), np.arange(207, 407)):
        never_broken.update_many(position=np.sin(rows / 50), input=np.cos(rows / 50))
        never_broken.new_run()
    assert going_on.engine.fingerprint() == never_broken.engine.fingerprint()


@pytest.mark.parametrize("fixed", [("inertia",), ("inertia", "viscous", "coulomb", "offset")])
def test_fixed_parameters_and_names_of_the_kernels_export(fixed, tmp_path):
    need("cc")
    model = model_of(rtid.Identifier("axis", rate=500, fixed=dict.fromkeys(fixed, 1)))
    folder.write(tmp_path, Project(Subject(model, frozen=False), "unread").files())
    subprocess.run(["cc", "-I.", "unread.c", "examples/example.c", "-o", "run"], cwd=tmp_path, check=True)
    subprocess.run(["./run"], cwd=tmp_path, check=True)
    assert Project(Subject(trained("dynamic-ekf")[0], frozen=False), "dynamic").name == "dynamic"


def test_freeze_resume_and_events_follow_the_host(tmp_path):
    rows, _ = simulated("gimbal", 24)
    roles, model = gimbal_roles(rows), rtid.Identifier("gimbal", rate=1000, bandwidth=4)
    roles["input"][16000:20000] *= 1.5
    device = Device(model_of(model), tmp_path)
    steps = [(0, 10000, False), (10000, 16000, True), (16000, 20000, True), (20000, 24000, False)]
    for first, last, frozen in steps:
        assert (device.freeze if frozen else device.resume)() == 1
        before, _ = device.hashed(), model.freeze(frozen)
        device.feed(roles, slice(first, last))
        model.update_many(**{role: values[first:last] for role, values in roles.items()})
        assert device.hashed() == model.result().fingerprint
        assert (device.hashed() == before) == frozen
        assert ("CHANGE" in device.heard()) == (first == 16000)
    assert "change" in [event.kind for event in model.result().events]
    device.skip(500)
    device.feed(roles, slice(1))
    assert (device.heard(), device.heard()) == ({"GAP"}, set())


def test_the_feedforward_is_small_and_has_the_hosts_bits(tmp_path):
    rows, truth = simulated("gimbal", 20)
    gimbal = rtid.Identifier("gimbal", rate=1000)
    gimbal.update_many(**gimbal_roles(rows))
    project = Project(Subject(model_of(gimbal), frozen=False))
    folder.write(tmp_path, project.files())
    motion = np.random.default_rng(0).uniform(-4, 4, (200, 3, 2)).astype(np.float32)
    motion[0, 1], motion[1, 0, 0] = 0, np.nan
    said = on_board("planning.c", tmp_path, project, motion.tobytes())
    inputs = gimbal.feedforward(*motion.transpose(1, 0, 2))
    assert said["input"] == inputs.view(np.uint32).ravel().tolist()
    assert said["finite"] == [1, 0] + [1] * 198
    assert max(said["ticks"]) * 200_000 / said["calibration"][0] < 500
    assert toolchain.footprint(M4F, tmp_path / "model.o", ["model_feedforward"], tmp_path)[0] < 1200

    # The elevation's equation, by hand, with the simulator's own values.
    q, dq, ddq = motion[2:].transpose(1, 2, 0)
    torque = (
        truth["elevation_inertia"] * ddq[1] + truth["viscous_2"] * dq[1] + truth["coulomb_2"] * np.sign(dq[1])
    )
    torque -= truth["inertia_difference"] * np.sin(q[1]) * np.cos(q[1]) * dq[0] ** 2
    assert np.std(inputs[2:, 1] - torque) < 0.01 * torque.std()


def test_a_feedforward_holds_fixed_terms_and_those_that_read_the_input(tmp_path):
    (table := tmp_path / "loaded.toml").write_text(LOADED)
    model = rtid.Identifier(table, rate=100, fixed={"inertia": 2, "load": 0.1})
    known = rtid.Identifier(table, fixed={"inertia": 2, "load": 0.1, "viscous": 0})
    assert known.feedforward([0, 0], [1, -1], [3, 3]) == pytest.approx([6.6, 5.4])
    with pytest.raises(rtid.InputError, match="learned nothing"):
        model.feedforward(0, 1, 3)
    model.update(position=0, input=0)
    with pytest.warns(UserWarning, match="not identified: viscous"):
        model.feedforward(0, 1, 3)
    with pytest.raises(rtid.InputError, match="shapes"):
        rtid.Identifier("gimbal").feedforward([1, 2, 3], [1, 2, 3], [1, 2, 3])
    with pytest.raises(rtid.InputError, match="physical model"):
        rtid.Identifier("narx").feedforward(0, 0, 0)
    assert (
        "NOT IDENTIFIED at that time: viscous"
        in Project(Subject(model_of(model), False)).render("model.h").decode()
    )


@pytest.mark.parametrize(
    ("name", "frozen"), [("restoring-ekf", False), ("restoring-ekf", True), ("map-polynomial", True)]
)
def test_evaluate_gives_the_frozen_prediction_and_changes_nothing(name, frozen, tmp_path):
    model, rows = trained(name)
    rows = {role: values[:50] for role, values in rows.items() if role != "time"}
    device, found = Device(model, tmp_path, frozen), np.empty((50, 1), np.float32)
    features = ("position", "velocity") if IDENTIFIERS[name][0] != "map" else ("input",)
    before = frozen or device.saved()
    for point, out in zip(np.float32(np.hstack([rows[role] for role in features])), found, strict=True):
        assert device.evaluate(pointer(point), pointer(out)) == 1
    assert found.tolist() == validated(identifier_of(model), rows)[1].tolist()
    assert device.evaluate(pointer(np.float32([np.nan, 0])), pointer(found)) == 0
    assert before == (frozen or device.saved())
