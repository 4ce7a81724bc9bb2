"""Stores an exported model, and the state that it saved: python tests/formats/make_state.py"""

import ctypes
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import rtid
from rtid.identifier import model_of
from rtid_host.export import folder, saved_state
from rtid_host.export.project import Project
from rtid_host.export.subject import Subject

if __name__ == "__main__":
    stem = Path(__file__).with_name(f"state-{saved_state.VERSION}")
    model = rtid.Identifier("axis", rate=200, bandwidth=5, plain=True)
    model.save(stem.with_suffix(".rtid"))
    project, time = Project(Subject(model_of(model), frozen=False)), np.arange(4000) / 200
    position = np.sin(2 * time) + 0.4 * np.sin(5 * time) + 0.1 * np.sin(13 * time)
    speed = np.gradient(position, time)
    force = 2 * np.gradient(speed, time) + 0.2 * speed + 0.5 * np.sign(speed)
    with tempfile.TemporaryDirectory() as to:
        folder.write(Path(to), project.files())
        subprocess.run(["cc", "-shared", "-fPIC", "model.c", "-o", "model.so"], cwd=to, check=True)
        device = ctypes.CDLL(f"{to}/model.so")
    device.model_init()
    for row in zip(position, force, strict=True):
        device.model_update((ctypes.c_double * 2)(*row))
    room = ctypes.create_string_buffer(saved_state.form(project.subject).size)
    assert device.model_save(room)
    stem.with_suffix(".bin").write_bytes(room.raw)
