"""The command that gives a report's fingerprint again and writes nothing, or else why there is none."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from rtid.errors import InputError
from rtid.results import Result
from rtid.streams.playback import Playback
from rtid_host.config import rig
from rtid_host.train.outcome import Ranked
from rtid_host.train.plan import Plan
from rtid_host.view.history import RunRecord
from rtid_host.view.report import events
from rtid_host.view.report.invocation import Invocation, stored_path

OUTPUTS = ("--save", "--record", "--force", "--report", "--predictions", "--web")
MANNERS = ("--json", "--strict", "--speed", "--dask")  # these change no result
STEERING = ("freeze", "unfreeze", "reset")
ANYWHERE = "The same samples give the same fingerprint on any processor, with this version of rtid."
RECORD_IT = "Next time, add --record run.mcap: rtid replay run.mcap then repeats the run exactly."


class Reproduction(NamedTuple):
    command: Invocation | None
    note: str
    exact: bool = False  # the command gives the fingerprint


def of_run(asked: Invocation, result: Result, record: RunRecord | None, stopped: bool) -> Reproduction:
    """Of identify, replay or validate. `stopped` says that a signal ended it."""
    recording = asked.value("--record")
    if not result.fingerprint:
        command = Invocation("inspect", (recording,)) if recording else None
        return Reproduction(
            command, "This run only recorded, so it has no fingerprint. This lists the recording."
        )
    command = asked.without((*OUTPUTS, *MANNERS))
    shorter = _up_to_the_stop(command, record) if stopped and record else None
    obstacle = _obstacle(asked) or (record and _steered(asked, result, record))
    if stopped and not (obstacle or shorter):
        obstacle = "it was stopped at a row that --samples cannot name"
    if (obstacle or stopped) and recording and _ends_with(recording, result.fingerprint):
        note = f"The recording holds the samples, the settings and every step of the run. {ANYWHERE}"
        return Reproduction(Invocation("replay", (recording,)), note, exact=True)
    if obstacle:
        return Reproduction(None, f"This run cannot be reproduced: {obstacle}. {_remedy(asked)}")
    notes = ["The run was stopped, so --samples ends this one at the same row."] * bool(shorter)
    notes += ["The fingerprint is the stored model's, and the scores repeat too."] * (
        asked.verb == "validate"
    )
    return Reproduction(shorter or command, " ".join([*notes, ANYWHERE]), exact=True)


def of_training(asked: Invocation, ranking: Sequence[Ranked], repeatable: bool) -> Reproduction:
    command = asked.without((*OUTPUTS, *MANNERS))
    if obstacle := _obstacle(asked):
        return Reproduction(None, f"This run cannot be reproduced: {obstacle}. Next time, train on files.")
    lead = ""
    if asked.has("--search"):
        lead = "These are the flags of the search's winner. "
        command = command.without(["--search"]).having(*ranking[0].flags.split(), "--restarts", "1")
        if float(asked.value("--budget") or Plan.budget) < Plan.budget and repeatable:
            command = command.without(["--budget"])
    if not repeatable:
        note = (
            "Expect a similar model, but not the same fingerprint: the time limit, a stop or a cluster "
            "had a part in this one. To keep a model exactly, use --save."
        )
        return Reproduction(command, lead + note)
    if not ranking:
        return Reproduction(command, ANYWHERE, exact=True)
    note = (
        "The fingerprint repeats as long as the budget cuts nothing short. Training also uses NumPy and "
        "SciPy, so another processor or other versions may give other last bits."
    )
    return Reproduction(command, lead + note, exact=True)


def _obstacle(asked: Invocation) -> str | None:
    """Why the same command would not do."""
    if not all(map(stored_path, asked.sources)):
        kept = "its recording is not whole" if asked.has("--record") else "they were not recorded"
        return f"its samples did not come from a file, and {kept}"
    if _overwrote(asked):
        return "--save has replaced the model that it resumed"
    return None


def _remedy(asked: Invocation) -> str:
    if asked.verb == "validate":
        return "Next time, record it with rtid identify SOURCE --record run.mcap, and validate on that."
    if asked.verb == "replay":
        return "Next time, give --save to keep the model."
    return (
        "Next time, record to a disk with room, and stop the run only once."
        if asked.has("--record")
        else RECORD_IT
    )


def _steered(asked: Invocation, result: Result, record: RunRecord) -> str | None:
    """The obstacle, if the user changed what was learned. A replay repeats the steps of its recording."""
    if not asked.has("--web"):
        return None
    start = record.sources[0].start  # a resumed model has earlier events
    steps = Counter(
        each.kind
        for each in events.of_run(result, record)
        if each.time is None or each.time >= start or not start
    )
    if asked.verb == "replay" and not asked.has("--every-row") and (playback := played(asked.arguments[0])):
        steps.subtract(step.kind for part in playback.parts for step in part.steps)
    return "it was frozen or reset from the live page" if any(steps[kind] > 0 for kind in STEERING) else None


def _overwrote(asked: Invocation) -> bool:
    resumed, saved = asked.value("--resume"), asked.value("--save")
    return bool(resumed and saved and os.path.realpath(resumed) == os.path.realpath(saved))


def _up_to_the_stop(command: Invocation, record: RunRecord) -> Invocation | None:
    """--samples cuts every source alike, so it serves only for a stop in the first.

    A stop also ends the merging of signals early, which may change the last rows.
    """
    if len(record.sources) != 1 or not record.sources[0].rows or record.sources[0].merged:
        return None
    below = command.rig_file()
    if command.verb == "replay":
        if not (playback := played(command.arguments[0])) or not playback.setup or len(playback.parts) > 1:
            return None
        below = rig.layer(playback.setup.flags) | below
    start, _ = (below | rig.layer({"samples": command.value("--samples")})).get("samples", (0, None))
    first = replace(command, arguments=command.arguments[: len(command.arguments) - len(command.sources) + 1])
    return first.having("--samples", f"{start}:{start + record.sources[0].rows}")


def _ends_with(recording: str, fingerprint: str) -> bool:
    playback = played(recording)
    return bool(playback and playback.ending and playback.ending.fingerprint == fingerprint)


def played(recording: str) -> Playback | None:
    try:
        return Playback(Path(recording))
    except InputError:
        return None
