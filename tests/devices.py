"""Runs an export: as a library here, or on QEMU's Cortex-M4F."""

import ctypes
import re
import subprocess
from pathlib import Path

import numpy as np

from exporting import SIGNALS, need
from rtid.samples import ROLES
from rtid_host.export import folder, toolchain
from rtid_host.export.project import Project
from rtid_host.export.subject import Subject
from rtid_host.export.targets import TARGETS

PROGRAMS, M4F = Path(__file__).parent / "host/export", TARGETS["cortex-m4f"]


def pointer(array):
    return array.ctypes.data_as(ctypes.c_void_p)


class Device:
    """An export as a shared library."""

    def __init__(self, model, to, frozen=False):
        need("cc")
        self.project = Project(Subject(model, frozen))
        folder.write(to, self.project.files())
        subprocess.run(["cc", "-O0", "-shared", "-fPIC", "model.c", "-o", "model.so"], cwd=to, check=True)
        self._library, self.header = ctypes.CDLL(str(to / "model.so")), (to / "model.h").read_text()
        self.init()

    def __getattr__(self, name):
        return getattr(self._library, f"model_{name}")

    def feed(self, roles, part=slice(None)):
        if self.project.subject.kernel == "identifier":
            for row in np.column_stack([roles[role] for role in ROLES if role in roles])[part]:
                self.update(pointer(row))
        else:
            for inputs, targets in zip(*(np.float32(roles[role][part]) for role in SIGNALS), strict=True):
                self.update(pointer(inputs), pointer(targets))

    def saved(self):
        room = ctypes.create_string_buffer(int(re.search(r"STATE_BYTES (\d+)", self.header)[1]))
        assert self.save(room) == 1
        return room.raw

    def restored(self, data):
        return self.restore(data, ctypes.c_size_t(len(data)))

    def hashed(self):
        return f"{self.fingerprint() & 0xFFFFFFFF:08x}"

    def heard(self):
        bits = self.events()
        return {
            name for name, at in re.findall(r"EVENT_(\w+) = 1 << (\d+)", self.header) if bits >> int(at) & 1
        }


def on_board(program, to, project, rows):
    """Runs a C file of PROGRAMS, and returns each value that it reports."""
    need("arm-none-eabi-gcc", "qemu-system-arm")
    (to / "input.bin").write_bytes(rows)
    if not (to / "model.o").exists():
        toolchain.compile_object(M4F, to / project.source, to)
    built = toolchain.link(M4F, ["-iquote", to, PROGRAMS / program, to / "model.o"], to)
    done = toolchain.call(toolchain.runner(M4F, built), to, 120)
    assert done.returncode == 0, done.stderr
    found = {}
    for name, value in re.findall(r"^(\w+) ([0-9a-f]{16})$", done.stderr, re.MULTILINE):
        found.setdefault(name, []).append(int(value, 16))
    return found
