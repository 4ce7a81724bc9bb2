"""How a run and its figures stand, in the page's words. Each level comes from the verdict or the answers."""

import math
from collections.abc import Mapping
from typing import Any

from rtid.results import Score, display, joints, verdicts
from rtid.results.display import number, percent
from rtid.results.intervals import percent_open
from rtid_host.view.answers import Status
from rtid_host.view.history import Snapshot

PLAIN = "plain"  # in place of a level, for what is neither good nor a fault
_LINK_EVENTS = ("disconnected", "reconnected")


def phase(snapshot: Snapshot) -> dict[str, str]:
    """What the run is doing. That it goes on says nothing of its result, so only a fault has a colour."""
    status = snapshot.status
    warnings = {each.kind: each for each in status.result.warnings}
    link = [each.kind for each in snapshot.events if each.kind in _LINK_EVENTS]
    if lost := warnings.get("source-lost"):
        return {"text": "source lost", "level": verdicts.level_of(lost)}
    if link[-1:] == ["disconnected"]:
        return {"text": "source lost", "level": verdicts.EVENT_LEVELS["disconnected"]}
    if silent := warnings.get("silent-source"):
        return {"text": "source silent", "level": verdicts.level_of(silent)}
    if status.ended:
        return {"text": "finished", "level": PLAIN}
    if snapshot.learning:
        doing = "frozen" if status.frozen else "learning"
    else:
        doing = "validating" if status.frozen else "recording"
    return {"text": doing if status.share is None else f"{doing} {status.share:.0%}", "level": PLAIN}


def counts(status: Status) -> list[dict[str, str]]:
    """A count of faults has the colour of the answer on the data, unless that is good."""
    stream, data = status.result.stream, status.answers[0].level
    faults = {
        "rejected": stream.rejected,
        "missing": stream.missing,
        "restarts": stream.restarts,
        "not learned": status.skipped,
    }
    return [
        {"name": "samples", "text": f"{stream.samples:,}", "level": PLAIN},
        {"name": "waiting", "text": f"{1000 * status.behind:,.0f} ms", "level": PLAIN},
        *(
            {"name": name, "text": f"{count:,}", "level": data if count and data != "good" else PLAIN}
            for name, count in faults.items()
        ),
    ]


def parameter(name: str, status: Status) -> dict[str, Any]:
    """A tight interval is green only under a good verdict, since a wrong value can have one too."""
    found = status.result.parameters[name]
    width, level = percent_open(found), PLAIN
    if width > status.target:
        level = PLAIN if status.answers[-1].level == "good" else "caution"
    elif width and status.result.verdict.level == "good":
        level = "good"
    words = f"±{width:.2g}%" if 0 < width < math.inf else found.verdict
    if 100 <= width < math.inf:
        words = f"±{width:,.0f}%"
    return {"name": name, "now": found, "verdict": words, "level": level}


def of_joints(snapshot: Snapshot) -> list[dict[str, Any]]:
    """Where there is too much to show at once: each joint, with its parameters and its channels."""
    status, result = snapshot.status, snapshot.status.result
    if not joints.are_many(result):
        return []
    axes = range(len(result.joints))
    owners = [*axes, *(axis for axis in axes if not result.joints[axis].passive)]
    signals = list(zip(owners, snapshot.channels, strict=False))
    if snapshot.model:  # it may have been learned under other names
        signals += zip(
            owners, (name for group in snapshot.model.names().values() for name in group), strict=True
        )
    found = []
    for axis, (title, own) in enumerate(joints.grouped(result)):
        levels = {parameter(name, status)["level"] for name in own}
        found.append(
            {
                "title": title,
                "parameters": list(own),
                "signals": [name for owner, name in signals if owner == axis],
                "settled": f"{joints.settled(own, status.target)} of {len(own)} settled",
                "level": "caution" if "caution" in levels else "good" if "good" in levels else PLAIN,
            }
        )
    return found


def score(found: Score, units: Mapping[str, str]) -> dict[str, Any]:
    baseline, (error,) = display.baseline([found])
    beside = {
        baseline: error,
        "trivial predictor": found.trivial,
        "outside the training range": found.outside,
    }
    details = [
        f"RMS {number(found.rmse)} {units.get(found.output, '')}".rstrip(),
        f"{found.samples:,} samples",
        *(f"{what} {percent(share)}" for what, share in beside.items() if share is not None),
    ]
    return {"name": found.output, "relative": percent(found.relative), "details": "; ".join(details)}


def difference(found: Score) -> dict[str, Any]:
    """Of a frozen response."""
    details = "no frequency is supported in both yet"
    if found.samples:
        details = f"the stored one lacks {percent(found.outside)} of this run's frequencies"
    return {"name": found.output, "relative": percent(found.relative), "details": details}
