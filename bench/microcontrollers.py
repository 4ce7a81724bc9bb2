"""Prints the size and instruction table of docs/microcontrollers.md, and fails if any bits differ.

    python bench/microcontrollers.py [TARGET ...]

The instructions are counted in QEMU. They are not cycles on silicon.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import rtid
from rtid.models import named
from rtid.online import OnlineModel
from rtid_host.export import folder, targets
from rtid_host.export.project import Project
from rtid_host.export.script import ScriptWriter
from rtid_host.export.subject import Subject
from rtid_host.export.verify import verify
from rtid_host.plants.gimbal import Gimbal
from rtid_host.plants.plant import Sampling

TRAINED, UPDATES = 4000, 2000


def identified(model, signals, rules=None, **options):
    fuzzy = {"learner": "anfis", "rules": rules} if rules else {}  # which no Identifier takes
    identifier = OnlineModel(named(model).with_options(options | fuzzy))
    identifier.update_many(**{role: rows[:TRAINED] for role, rows in signals.items()})
    return identifier, {role: rows[TRAINED:] for role, rows in signals.items()}


def models():
    """Each at its default size. The networks replay no old samples: a replay costs one more update."""
    rows = Gimbal(Sampling(rate=1000)).advance(TRAINED + UPDATES)
    gimbal = {"time": rows[:, 0], "position": rows[:, 1:3], "input": rows[:, 3:]}
    axis = gimbal | {"position": rows[:, 2:3], "input": rows[:, 4:]}
    for plain, suffix in ((False, ""), (True, ", plain")):
        yield f"gimbal, 4 Hz{suffix}", *identified("gimbal", gimbal, bandwidth=4, plain=plain)
        yield f"gimbal{suffix}", *identified("gimbal", gimbal, plain=plain)
        yield f"two-link{suffix}", *identified("two-link", gimbal, plain=plain)
        yield f"axis{suffix}", *identified("axis", axis, plain=plain)

    time = np.arange(TRAINED + UPDATES)[:, None] / 100
    position = np.sin(2 * time) + 0.5 * np.sin(3.1 * time)
    velocity = np.gradient(position, 0.01, axis=0)
    acceleration = np.gradient(velocity, 0.01, axis=0)
    force = acceleration + 0.2 * velocity + position + position**3
    state = {"position": position, "velocity": velocity, "acceleration": acceleration, "input": force}
    duffing = {"time": time[:, 0], "input": force, "output": position}
    surface = {"input": np.hstack([position, velocity]), "output": force - acceleration}
    for model, signals in (
        ("restoring-force", state | {"time": time[:, 0]}),
        ("narx", duffing),
        ("map", surface),
    ):
        lags = {"lags": 3} if model == "narx" else {}
        for learner in ("ekf", "sgd", "adam", "chebyshev", "polynomial"):
            yield f"{model}, {learner}", *identified(model, signals, learner=learner, replays=0, **lags)
        yield f"{model}, anfis of 4 rules", *identified(model, signals, rules=4)
    for learner in ("ekf", "sgd", "adam"):
        yield f"dynamic, {learner}", *identified("dynamic", duffing, learner=learner)
    yield "state-space", *identified("state-space", duffing)

    scaled = {role: rows[:UPDATES] / np.abs(rows).max(axis=0) for role, rows in surface.items()}
    for optimizer in ("sgd", "adam", "ekf"):
        yield f"MLP 2-15-10-1, {optimizer}", rtid.MLP([2, 15, 10, 1], optimizer=optimizer), scaled
    yield "RLS, 2 terms", rtid.RLS(2), scaled
    yield "DynamicNet 2-10-1, ekf", rtid.DynamicNet([2, 10, 1], dt=0.01), scaled


def main(names):
    boards = [targets.named(name) for name in names] or [t for t in targets.TARGETS.values() if t.emulator]
    print("| Model | RAM |", " | ".join(board.name for board in boards), "|")
    print("|---|--:|" + "--:|" * len(boards))
    different = []
    for title, model, rows in models():
        project, cells = Project(Subject(model, frozen=False)), []
        recorder, ram = ScriptWriter(project.subject), project.memory.ram_bytes()
        recorder.update_many(**rows)
        with tempfile.TemporaryDirectory() as to:
            folder.write(Path(to), project.files())
            for board in boards:
                if ram > board.ram[1] - targets.STACK_RESERVE:
                    cells.append("too large")
                    continue
                verdict = verify(project, Path(to), recorder.script(), board)
                cells.append(f"{verdict.instructions_per_update:,.0f} ({verdict.flash_bytes / 1000:.1f})")
                different += [f"{title} on {board.name}"] * (not verdict.identical)
        print(f"| {title} | {ram:,} |", " | ".join(cells), "|", flush=True)
    return f"Different bits: {'; '.join(different)}" if different else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
