"""Words an identifier's events, and keeps their number bounded without hiding any."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

import msgspec

from rtid._core.constants import EventKind
from rtid._core.records import KernelEvent
from rtid.results import Caution, Event
from rtid.results.verdicts import DOUBTS

LISTED = {"spike": 5, "out-of-range": 5, "wrap": 5, "rejected": 20, "bad-time": 20, "mark": 5000}
LISTED_OTHERWISE = 200
MANY_JUMPS = 3
# What the user did, and what became of it. It is no part of what was learned.
ACTIONS = ("mark", "save", "unsaved", "unrecorded", "reset")
ALARMS = ("change", "mismatch")
CHANGE = "has grown beyond its healthy size: the rig has changed."
WRAPS = (
    ". If it wraps, its unit is not radians, and the result is wrong. "
    "Try: --unit CHANNEL=deg, or the unit that it has"
)
DAMAGED_DIGITS = (
    " on a line that loses or damages characters, so the result is wrong. "
    "Try: check the cable, send fewer bytes a second than the link carries, or frames with a checksum"
)
MISMATCH = (
    "is larger than in training, and the data cannot tell a poor model from a rig that differs. "
    "Try: validate on a run from before any change, or train on motion like this"
)


class Entry(msgspec.Struct, frozen=True):
    ticks: float
    kind: str
    message: str


class EventLog(msgspec.Struct):
    entries: list[Entry] = []
    totals: dict[str, int] = {}
    rejected: int = 0  # lines that never became rows
    restarts: int = 0  # that a source saw and the clock did not

    def add(self, ticks: float, kind: str, message: str) -> None:
        if kind == "rescale" and self.totals.get(kind):
            # Each relearning supersedes the last.
            self.entries = [
                Entry(ticks, kind, message) if each.kind == kind else each for each in self.entries
            ]
            return
        if kind in (*DOUBTS, "note") and any(each.message == message for each in self.entries):
            return
        self.totals[kind] = self.totals.get(kind, 0) + 1
        if self.totals[kind] <= LISTED.get(kind, LISTED_OTHERWISE):
            self.entries.append(Entry(ticks, kind, message))

    def add_reported(
        self, reported: Sequence[KernelEvent], channels: Sequence[str], outputs: Sequence[str]
    ) -> None:
        for code, value, ticks in reported:
            kind = EventKind(code).name.lower().replace("_", "-")
            self.add(ticks, kind, _message(kind, int(value), channels, outputs))

    def listed(self, kind: str) -> int:
        return min(self.totals.get(kind, 0), LISTED.get(kind, LISTED_OTHERWISE))

    def copy(self) -> "EventLog":
        return EventLog(self.entries.copy(), self.totals.copy(), self.rejected, self.restarts)

    def without(self, kinds: Collection[str]) -> "EventLog":
        entries = [each for each in self.entries if each.kind not in kinds]
        totals = {kind: count for kind, count in self.totals.items() if kind not in kinds}
        return EventLog(entries, totals, self.rejected, self.restarts)

    def outlasting_reset(self, ticks: float) -> "EventLog":
        """The doubts about the source, which stays the same, and the actions, dated before the new start."""
        kept = EventLog()
        for each in self.entries:
            if each.kind in (*DOUBTS, *ACTIONS):
                kept.add(min(each.ticks - ticks, -1), each.kind, each.message)
        return kept

    def events(self, rate: float | None) -> tuple[Event, ...]:
        return tuple(
            Event(entry.ticks / rate if rate else None, entry.kind, entry.message)
            for entry in self.entries
            if entry.kind not in DOUBTS
        )

    def doubts(self) -> list[Caution]:
        return [Caution(entry.kind, entry.message) for entry in self.entries if entry.kind in DOUBTS]

    def warnings(self) -> Iterator[Caution]:
        yield from self.doubts()
        if (jumps := self.totals.get("jump", 0)) >= MANY_JUMPS:
            cause = DAMAGED_DIGITS if self.rejected >= jumps else WRAPS
            yield Caution("position-jumps", f"A position jumped {jumps:,} times{cause}")
        if wraps := self.totals.get("wrap"):
            yield Caution(
                "velocity-wraps",
                f"A velocity wrapped {wraps:,} times, as a 16-bit integer does past 32,767, so the result is "
                "wrong. Try: logging it in more bits, or slower motion, or --position",
            )
        listed = Counter(entry.kind for entry in self.entries)
        for kind, total in self.totals.items():
            if total > listed[kind]:
                yield Caution(
                    "many-events",
                    f"There were {total:,} {kind} events; the first {listed[kind]} are listed.",
                )


def _message(kind: str, value: int, channels: Sequence[str], outputs: Sequence[str]) -> str:
    match kind:
        case "gap":
            return f"{value:,} samples are missing, so a new run starts here."
        case "restart":
            return "The clock went back, so a new run starts here. The estimate is kept."
        case "bad-time":
            return f"Row {value + 1:,} has a repeated or damaged timestamp, and was left out."
        case "spike":
            return f"A spike in {channels[value]} was replaced by its neighbours' median."
        case "jump":
            return f"{channels[value]} jumped, so a new run starts here. If it wraps, give its angle unit."
        case "wrap":
            return f"{channels[value]} wrapped from one end of its range to the other."
        case "stuck":
            return f"{channels[value]} held one value while the rig was driven. Try: check its sensor"
        case "out-of-range":
            return "A sample far outside the range so far was left out."
        case "rescale":
            return "The motion outgrew the scaling. The model is relearned from its kept samples."
        case "mismatch":
            return f"The error on {outputs[value]} {MISMATCH}"
        case _:
            return f"The error on {outputs[value]} {CHANGE}"


def restated(event: Event, kind: str, *findings: str) -> Event:
    """An alarm as the other kind or the same, with what has been found since."""
    words = CHANGE if kind == "change" else MISMATCH
    message = event.message.replace(CHANGE, words).replace(MISMATCH, words)
    return Event(event.time, kind, f"{message} {'; '.join(findings)}." if findings else message)
