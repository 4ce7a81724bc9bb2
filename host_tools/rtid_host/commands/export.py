"""`rtid export`, from the model file to the report."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from rtid.errors import InputError
from rtid.loading import load_any
from rtid_host.config.settings import RunSettings
from rtid_host.export import folder, script, targets, toolchain
from rtid_host.export.budget import require_budget
from rtid_host.export.fit import fitted, require_fit
from rtid_host.export.project import Project
from rtid_host.export.subject import Subject
from rtid_host.export.verify import Comparison, verify
from rtid_host.run.outputs import OutputRule
from rtid_host.run.stopping import stop_on_signals
from rtid_host.view.text import printable, say


@dataclass(frozen=True)
class ExportRequest:
    model: Path
    to: Path
    name: str
    frozen: bool
    arduino: bool
    ram: int | None
    target: str | None
    samples: str | None
    rule: OutputRule
    budget: int | None = None


def export(request: ExportRequest, run: RunSettings, as_json: bool) -> bool:
    """Returns False if the check found a difference."""
    target = targets.named(request.target or "host")
    if request.ram is not None and request.ram <= 0:
        raise InputError("--ram must be a number of bytes above zero.\nTry: --ram 16384")
    if request.budget is not None and not (request.budget > 0 and target.emulator):
        raise InputError(
            "--budget is a number of instructions above zero, which are counted on an emulated board.\n"
            "Try: --budget 84000 --target cortex-m4f"
        )
    limits = {} if request.ram is None else {"--ram allows": request.ram}
    if target.emulator and (request.ram is None or request.samples or request.budget):
        limits[f"beside its stack the {target.name} board has"] = target.ram[1] - targets.STACK_RESERVE
    subject, fallback = Subject(load_any(request.model), request.frozen), None
    if (room := min(limits.values(), default=None)) is not None:
        subject, fallback = fitted(subject, room)
    project, to = Project(subject, request.name, request.arduino, room), request.to.expanduser()
    ram = project.memory.ram_bytes()
    for where, available in limits.items():
        require_fit(subject, ram, available, where)
    if fallback:
        say(fallback)
    if project.memory.backlog < project.memory.gap_backlog:
        say(
            f"There is room for only {project.memory.backlog} waiting samples, so the update after a gap may "
            "take longer than the others."
        )
    calls = worst = None
    if request.budget or request.samples is not None:
        target.compiler(), toolchain.runner(target, to)  # a missing tool is named before any work
    if request.budget:
        say(f"Counting instructions on {target.name}...")
        worst = require_budget(subject, target, request.budget, room)
    if request.samples is not None:
        with stop_on_signals() as stop:
            calls = script.read(subject, request.samples, run, stop)
    files = project.files()
    for name in files:
        request.rule.require_unread("--to", to / name, [request.model, request.samples])
    for name in folder.write(to, files, request.rule.force):
        say(f"{to / name} has been edited, and is left as it is. --force replaces it.")
    comparison = None if calls is None else verify(project, to, calls, target)
    if as_json:
        report = {"model": subject.title, "name": request.name, "frozen": request.frozen, "folder": str(to)}
        sizes = {
            "files": sorted(files),
            "ram_bytes": ram,
            "fallback": fallback,
            "stressed_instructions": worst,
        }
        print(json.dumps(report | sizes | (asdict(comparison) if comparison else {}), indent=2))
    else:
        print(printable(f"Wrote {subject.title} to {to}. Start with {to / 'README.md'}."))
        print(
            _describe(comparison) if comparison else f"It takes {ram:,} bytes of RAM on a 32-bit processor."
        )
        if worst:
            print(
                f"Its worst update takes {worst:,} of the {request.budget:,} instructions, counted in QEMU."
            )
    if comparison and not comparison.identical:
        say(
            f"error: The export computes other bits on {target.name} than rtid does here.\n"
            "Try: --force, if its files were edited; else report this with the compiler's version"
        )
    return comparison is None or comparison.identical


def _describe(comparison: Comparison) -> str:
    rows = {"Self-test": "passed" if comparison.self_test else "FAILED"}
    if comparison.fingerprint:
        rows["Fingerprint"] = f"{comparison.fingerprint}, and {comparison.host_fingerprint} here"
    rows["Answers"] = f"{comparison.answers}, and {comparison.host_answers} here"
    rows["RAM"] = f"{comparison.ram_bytes:,} bytes"
    if comparison.instructions_per_update is not None:
        rows["Stack"] = f"{comparison.stack_bytes:,} bytes"
        rows["Flash"] = f"{comparison.flash_bytes:,} bytes"
        rows["Instructions"] = (
            f"{comparison.instructions_per_update:,.0f} an update, "
            f"at worst {comparison.worst_instructions:,} (counted in QEMU; they are not cycles)"
        )
    outcome = "identical" if comparison.identical else "DIFFERENT"
    head = f"On {comparison.target}, after {comparison.updates:,} updates: {outcome}."
    return "\n".join([head, *(f"  {label:<13}{value}" for label, value in rows.items())])
