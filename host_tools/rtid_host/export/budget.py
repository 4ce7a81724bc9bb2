"""Refuses a model whose worst update takes too many instructions, and works out what would not."""

import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from rtid.errors import InputError
from rtid.models.family import Lighter
from rtid.online import OnlineModel
from rtid_host.export import fit, folder
from rtid_host.export.project import Project
from rtid_host.export.script import ScriptWriter, in_floats
from rtid_host.export.subject import Subject
from rtid_host.export.targets import Target
from rtid_host.export.verify import Comparison, verify
from rtid_host.plants import stress

SAMPLES = 3000  # enough to fill the largest reservoir, and to fold a level's rows into its past
BARE_SAMPLES = 200  # a bare learner does the same work for each


def stressed(project: Project, target: Target, samples: int = SAMPLES, floats: bool = False) -> Comparison:
    """Runs an export on the emulated board, through start-up, growing motion, jitter and lost rows."""
    subject = project.subject
    writer = ScriptWriter(subject)
    if isinstance(subject.model, OnlineModel):
        writer.update_many(**stress.signals(subject.model.settings.shape, samples, subject.rate))
    else:
        writer.update_many(
            **stress.signals({"input": subject.inputs, "output": subject.outputs}, BARE_SAMPLES, None)
        )
    script = in_floats(writer.script(), subject.rate) if floats and subject.rate else writer.script()
    with tempfile.TemporaryDirectory(prefix="rtid-") as to:
        folder.write(Path(to), project.files())
        return verify(project, Path(to), script, target)


def worst_update(subject: Subject, target: Target, room: int | None) -> int:
    """A model that learns starts afresh, since the made-up motion has a scale of its own."""
    if isinstance(subject.model, OnlineModel) and not subject.frozen:
        subject = Subject(OnlineModel(subject.identifier().settings), frozen=False)
    found = stressed(Project(subject, room=room), target)
    if not (found.identical and found.worst_instructions):
        raise RuntimeError(f"the export computes other bits on {target.name} than rtid does here")
    return found.worst_instructions


def require_budget(subject: Subject, target: Target, budget: int, room: int | None) -> int:
    """Returns the worst update."""
    if (worst := worst_update(subject, target, room)) <= budget:
        return worst
    fixes, least = [], worst
    ways: list[Sequence[Lighter | None]] = (
        [] if subject.frozen else [*fit.lighter(subject.model, faster=True), [None]]
    )
    for changes in ways:
        for way in changes:
            with suppress(InputError):
                model = fit.changed(subject.model, way.options) if way else subject.model
                least = min(least, found := worst_update(Subject(model, frozen=not way), target, room))
                if found <= budget:
                    fixes.append(f"{way.flags if way else '--frozen, which only predicts'} ({found:,})")
                    break
    advice = (
        ", or ".join(fixes) or f"a budget of {least:,} with the lightest settings, or a lower sample rate"
    )
    raise InputError(
        f"The worst update takes {worst:,} instructions on {target.name}, and --budget allows {budget:,}.\n"
        f"Try: {advice}"
    )
