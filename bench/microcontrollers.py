"""Prints the size and instruction table of docs/microcontrollers.md, and fails if any bits differ.

    python bench/microcontrollers.py [TARGET ...]

The instructions are counted in QEMU. They are not cycles on silicon.
"""

import sys

import rtid
from rtid_host.export import targets
from rtid_host.export.budget import stressed
from rtid_host.export.project import Project
from rtid_host.export.subject import Subject
from rtid_host.latency.subjects import DEFAULT_MODELS, fresh_model

FLOATS = ", by `update_f32`"
LIGHTER = [
    ("gimbal", {"bandwidth": 4}),
    ("gimbal", {"plain": True}),
    ("gimbal", {"plain": True, "bandwidth": 4}),
    ("axis", {"plain": True}),
    *(("restoring-force", {"learner": learner}) for learner in ("sgd", "adam", "chebyshev", "polynomial")),
    ("restoring-force", {"learner": "sgd", "replays": 2}),
    ("narx", {"learner": "sgd"}),
    ("narx", {"learner": "polynomial"}),
    ("dynamic", {"learner": "sgd"}),
]


def rows():
    for name in ("gimbal", "two-link", *reversed(DEFAULT_MODELS)):
        yield f"**{name}**", fresh_model(name)
    for name, options in LIGHTER:
        flags = [f"--{flag}" + f" {value}" * (value is not True) for flag, value in options.items()]
        yield f"{name} `{' '.join(flags)}`", fresh_model(name, **options)
        if options.keys() == {"plain", "bandwidth"}:
            yield f"The same{FLOATS}", fresh_model(name, **options)
    for optimizer in ("sgd", "adam", "ekf"):
        yield f"MLP 2-15-10-1, {optimizer}", rtid.MLP([2, 15, 10, 1], optimizer=optimizer)
    yield "RLS, 2 terms", rtid.RLS(2)
    yield "DynamicNet 2-10-1, ekf", rtid.DynamicNet([2, 10, 1], dt=0.01)


def main(names):
    boards = [targets.named(name) for name in names] or [t for t in targets.TARGETS.values() if t.emulator]
    print("| Model | RAM |", " | ".join(board.name for board in boards), "|")
    print("|---|--:|" + "--:|" * len(boards))
    different = []
    for title, model in rows():
        subject, cells = Subject(model, frozen=False), []
        for board in boards:
            project = Project(subject, room=(room := board.ram[1] - targets.STACK_RESERVE))
            if project.memory.ram_bytes() > room:
                cells.append("too large")
                continue
            found = stressed(project, board, floats=title.endswith(FLOATS))
            mean, worst = found.instructions_per_update / 1000, found.worst_instructions / 1000
            cells.append(f"{mean:,.1f} / {worst:,.1f} ({found.flash_bytes / 1000:.0f})")
            different += [f"{title} on {board.name}"] * (not found.identical)
        print(f"| {title} | {Project(subject).memory.ram_bytes():,} |", " | ".join(cells), "|", flush=True)
    return f"Different bits: {'; '.join(different)}" if different else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
