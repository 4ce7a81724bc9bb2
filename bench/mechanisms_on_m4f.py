"""Prints the table of mechanisms in docs/microcontrollers.md, and fails if any bits differ.

PYTHONPATH=tests python bench/mechanisms_on_m4f.py
"""

import mechanisms
from exact_mechanisms import identifier
from rtid.identifier import model_of
from rtid_host.export.budget import stressed
from rtid_host.export.project import Project
from rtid_host.export.subject import Subject
from rtid_host.export.targets import TARGETS

GIMBAL, ARM, LIGHT = mechanisms.three_axis_gimbal(), mechanisms.arm(), {"plain": True, "bandwidth": 4}
ROWS = {
    "**Three-axis gimbal**": (GIMBAL, {}),
    "The same, `--plain --bandwidth 4`": (GIMBAL, LIGHT),
    "**Six-joint arm**": (ARM, {}),
    "The same at 5 kHz": (ARM, {"rate": 5000}),
    "The arm, `--bandwidth 4`": (ARM, {"bandwidth": 4}),
    "The arm, `--plain --bandwidth 4`": (ARM, LIGHT),
    "**Cart and pole**, `--passive 2`": (mechanisms.CART_POLE, {"passive": [2]}),
}

if __name__ == "__main__":
    print("| Mechanism | RAM | Stack | Flash | Mean | Worst |\n|---|--:|--:|--:|--:|--:|")
    for title, (text, options) in ROWS.items():
        model = model_of(identifier(text, **{"rate": 1000} | options))
        found = stressed(Project(Subject(model, frozen=False)), TARGETS["cortex-m4f"])
        assert found.identical, title
        sizes = found.ram_bytes, found.stack_bytes, found.flash_bytes
        figures = (*sizes, found.instructions_per_update, found.worst_instructions)
        print(f"| {title} |", " | ".join(f"{each / 1000:.0f}" for each in figures), "|", flush=True)
