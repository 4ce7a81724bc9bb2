"""Exports of a URDF: a three-axis gimbal, and a pendulum on a cart. The board is QEMU's Cortex-M4F."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import exact_mechanisms
import exact_rigs
import mechanisms
from devices import Device, on_board, pointer
from exporting import exported, need, trained
from rtid.identifier import identifier_of, model_of
from rtid.loading import load_any
from rtid_host.export import budget, folder
from rtid_host.export.project import Project
from rtid_host.export.subject import Subject
from rtid_host.export.targets import TARGETS
from rtid_host.export.verify import verify


def test_a_three_axis_gimbal_has_the_hosts_bits_and_feedforward(rtid):
    need("arm-none-eabi-gcc", "qemu-system-arm")
    text = mechanisms.three_axis_gimbal()
    Path("gimbal.urdf").write_text(text)
    roles, _ = mechanisms.driven(text, 20, 100)
    exact_rigs.write_csv(Path("run.csv"), roles)
    rtid("identify", "run.csv", "--model", "gimbal.urdf", "--save", "gimbal.rtid")
    found = rtid(
        "export", "gimbal.rtid", "--to", "out", "--verify", "run.csv", "--target", "cortex-m4f", "--json"
    )
    assert (found["identical"], found["updates"]) == (True, 2000)
    assert found["worst_instructions"] < 3 * found["instructions_per_update"]

    model = load_any("gimbal.rtid")
    motion = np.random.default_rng(0).uniform(-2, 2, (50, 3, 3)).astype(np.float32)
    said = on_board("planning.c", Path("out").resolve(), Project(Subject(model, False)), motion.tobytes())
    planned = model.feedforward_model().inputs(motion.transpose(1, 0, 2))
    assert said["input"] == planned.view(np.uint32).ravel().tolist()


def test_the_worst_update_of_a_mechanism_whose_bands_run_on_one_tick_in_five():
    need("arm-none-eabi-gcc", "qemu-system-arm")
    model = model_of(exact_mechanisms.identifier(mechanisms.three_axis_gimbal(), rate=5000))
    found = budget.stressed(Project(Subject(model, False)), TARGETS["cortex-m4f"], samples=1500)
    assert found.identical
    assert found.worst_instructions < 3 * found.instructions_per_update


def test_a_passive_joint_has_ratios_and_no_input(tmp_path):
    model, _ = trained("passive")
    device = Device(model, tmp_path)
    assert re.findall(r"CHANNEL_(\w+),", device.header) == ["POSITION_1", "POSITION_2", "INPUT"]
    assert "each X_RATIO_2 is the parameter X over inertia_yy_2" in device.header
    names = re.findall(r"PARAMETER_(\w+),", device.header)
    estimates = np.zeros((len(names), 3), np.float32)
    device.estimates(pointer(estimates))
    values = dict(zip(names, estimates[:, 0], strict=True))
    assert [values["MASS_1"], values["MOMENT_Z_2_RATIO_2"]] == pytest.approx([1.5, -0.075 / 0.025], rel=0.01)

    motion, inputs = np.float32([[0, 0], [1, 0], [2, 0]]), np.ones(2, np.float32)
    assert device.feedforward(*map(pointer, motion), pointer(inputs)) == 1
    assert inputs.tolist() == [pytest.approx(1.5 * 2 + 2 + 0.5, rel=0.01), 0]
    assert inputs.tolist() == identifier_of(model).feedforward(*motion).tolist()


def test_frozen_it_predicts_the_driven_joint(tmp_path):
    need("arm-none-eabi-gcc", "qemu-system-arm")
    project, script = exported("passive", tmp_path, frozen=True)
    assert "enum { MODEL_OUTPUTS = 1 }" in project.render("model.h").decode()
    assert verify(project, tmp_path, script, TARGETS["cortex-m4f"]).identical


def test_a_joints_name_stays_text(tmp_path):
    need("cc")
    text = exact_mechanisms.CART_POLE.replace("hinge", "a */ #error `|&lt;b>&#10;\\").replace("pole", "*/ p")
    model = model_of(exact_mechanisms.identifier(text, rate=200, passive=[2], plain=True))
    folder.write(tmp_path, Project(Subject(model, False)).files())
    subprocess.run(["cc", "-Wall", "-Werror", "-fsyntax-only", "model.c"], cwd=tmp_path, check=True)
    assert "| 2 | `a __ _error ___b___` | turns, passive |" in (tmp_path / "README.md").read_text()
