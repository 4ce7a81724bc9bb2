"""Runs an export on a target, and compares what it answers with the host."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rtid.errors import InputError
from rtid_host.export import toolchain
from rtid_host.export.project import Project
from rtid_host.export.subject import UPDATE_AT, Script
from rtid_host.export.targets import Target

CALIBRATION = 200_000  # instructions, as in board.h
SECONDS = 3600


@dataclass(frozen=True)
class Comparison:
    """What cannot be measured on the host is None."""

    target: str
    identical: bool
    self_test: bool
    updates: int
    fingerprint: str | None
    host_fingerprint: str | None
    answers: str  # the hash of every prediction, error or estimate
    host_answers: str
    instructions_per_update: float | None
    worst_instructions: int | None
    flash_bytes: int | None
    ram_bytes: int
    stack_bytes: int | None


def verify(project: Project, folder: Path, script: Script, target: Target) -> Comparison:
    """Builds the files in `folder` as they stand."""
    expected, source = (
        project.subject.answer(script, project.memory.backlog),
        (folder / project.source).resolve(),
    )
    if not project.subject.frozen and expected.fingerprint == project.subject.answer(script[:0]).fingerprint:
        raise InputError(
            "The model learns nothing from these samples, so they would prove nothing.\n"
            "Try: a longer run, with motion"
        )
    if project.subject.frozen and not expected.count:
        raise InputError("The model predicts none of these samples.\nTry: a longer run")
    with tempfile.TemporaryDirectory(prefix="rtid-") as name:
        work = Path(name)
        (work / "verify.c").write_bytes(project.render("verify.c"))
        script.astype("<f8").tofile(work / "input.bin")
        compiled = toolchain.compile_object(target, source, work)
        program = toolchain.link(target, ["-iquote", source.parent, "verify.c", compiled], work)
        done = toolchain.call(toolchain.runner(target, program), work, SECONDS)
        output = done.stdout + done.stderr
        reported = {
            key: int(value, 16) for key, value in re.findall(r"^(\w+) ([0-9a-f]{16})$", output, re.MULTILINE)
        }
        if done.returncode or "answers" not in reported:
            raise RuntimeError(f"the export stopped on {target.name}: {output.strip()[-500:]}")
        flash, ram = None, project.memory.ram_bytes(native=True)
        if target.emulator:
            flash, ram = toolchain.footprint(target, compiled, project.calls, work)
    updates, mean, worst = int(np.sum(script[:, 0] <= UPDATE_AT)), None, None
    if target.emulator:
        per_tick = CALIBRATION / (reported["calibration"] - reported["overhead"])
        mean = round((reported["total"] / updates - reported["overhead"]) * per_tick, 1)
        worst = round((reported["worst"] - reported["overhead"]) * per_tick)
    fingerprint = f"{reported['fingerprint']:08x}" if "fingerprint" in reported else None
    answers, passed = f"{reported['answers']:08x}", bool(reported["self_test"])
    return Comparison(
        target=target.name,
        identical=passed and (fingerprint, answers) == (expected.fingerprint, expected.digest),
        self_test=passed,
        updates=updates,
        fingerprint=fingerprint,
        host_fingerprint=expected.fingerprint,
        answers=answers,
        host_answers=expected.digest,
        instructions_per_update=mean,
        worst_instructions=worst,
        flash_bytes=flash,
        ram_bytes=ram,
        stack_bytes=reported["stack"] if target.emulator else None,
    )
