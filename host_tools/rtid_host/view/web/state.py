"""Everything that the page shows, as one JSON object."""

import secrets
import threading
import time
from collections.abc import Mapping
from typing import Any

import msgspec

from rtid.errors import InputError
from rtid.results import display, joints, verdicts
from rtid_host.run.failures import each_of, in_words
from rtid_host.view.answers import Status
from rtid_host.view.history import History, Snapshot
from rtid_host.view.tables import summary
from rtid_host.view.web import drawings, standing
from rtid_host.view.web.responses import responses

FRESH_FOR = 0.2  # seconds; pages that ask within it share an answer
STUCK_AFTER = 4.0  # seconds without a new status; a run gives five a second, with or without rows
PREDICTING_SHARE = 0.1  # of a core, at most


class PageState:
    """Works on the server's threads, from snapshots."""

    def __init__(self, history: History, truth: Mapping[str, float] | None) -> None:
        self.run = secrets.token_hex(8)  # tells this run from the next one at the same address
        self.failure: str | None = None
        self._history, self._truth = history, truth or {}
        self._lock = threading.Lock()
        self._encoded, self._due = b"", 0.0
        self._status: Status | None = None
        self._status_seen_at = 0.0
        self._predicted = drawings.NO_PREDICTIONS
        self._predicted_by: object = None
        self._predicting_due = 0.0
        self._bodes: list[dict[str, Any]] = []
        self._bodes_of: tuple[object, Mapping[str, str]] = (None, {})

    def fail(self, error: BaseException) -> None:
        """Tells the pages that rtid ends with this error."""
        if isinstance(error, Exception):
            self.failure = "\n".join(map(in_words, each_of(error)))
        else:
            self.failure = "Stopped before there was a result."

    def encoded(self) -> bytes:
        with self._lock:
            if time.monotonic() >= self._due:
                snapshot, failure = self._history.snapshot(), self.failure
                state = snapshot and self._describe(snapshot)
                if failure:
                    state = (state or {}) | {"failure": failure}
                self._encoded = msgspec.json.encode(state, enc_hook=lambda array: array.tolist())
                self._due = time.monotonic() + FRESH_FOR
            return self._encoded

    def _describe(self, snapshot: Snapshot) -> dict[str, Any]:
        status, result = snapshot.status, snapshot.status.result
        stuck, units = self._is_stuck(status), drawings.units_of(snapshot)
        self._predict(snapshot, units)
        track_times, tracks = drawings.tracks(snapshot)
        groups = joints.grouped(result)
        return {
            "run": self.run,
            "failure": None,
            "stuck": stuck,
            "phase": standing.phase(snapshot),
            "source": status.source,
            "summary": summary(result),
            "clocked": snapshot.clocked,
            "learning": snapshot.learning,
            "frozen": status.frozen,
            "free_run": status.free_run,
            "ended": status.ended,
            "share": status.share,
            "verdict": result.verdict,
            "answers": [answer._asdict() for answer in status.answers],
            "stream": result.stream,
            "behind": status.behind,
            "skipped": status.skipped,
            "counts": standing.counts(status),
            "warnings": [vars(each) | {"level": verdicts.level_of(each)} for each in result.warnings],
            "events": [
                vars(each) | {"level": verdicts.EVENT_LEVELS.get(each.kind, standing.PLAIN)}
                for each in snapshot.events
            ],
            "equations": [equation.text for equation in result.equations],
            "scores": [
                standing.score(each, units) if status.predicts else standing.difference(each)
                for each in result.errors
            ],
            "learning_error": display.learning_error_line(result),
            "effects": result.effects,
            "modes": display.mode_lines(result),
            "predicts": status.predicts,
            "responses": self._responses(status, units),
            "channels": drawings.channels(snapshot, units),
            "times": snapshot.times,
            "error": snapshot.error,
            "update_time": snapshot.update_time,
            "lost": snapshot.lost,
            "joints": standing.of_joints(snapshot),
            "joint_key": "" if joints.are_many(result) else ", ".join(title for title, _ in groups),
            "track_times": track_times,
            "parameters": [
                standing.parameter(name, status) | {"truth": self._truth.get(name), "track": tracks[name]}
                for _, own in groups
                for name in own
            ],
            **self._predicted,
        }

    def _responses(self, status: Status, units: Mapping[str, str]) -> list[dict[str, Any]]:
        if status.result is not self._bodes_of[0] or units != self._bodes_of[1]:
            self._bodes, self._bodes_of = responses(status, units), (status.result, units)
        return self._bodes

    def _is_stuck(self, status: Status) -> bool:
        """The server has threads of its own, so it may answer while the run has stopped."""
        now = time.monotonic()
        if status is not self._status:
            self._status, self._status_seen_at = status, now
        return not status.ended and now - self._status_seen_at > STUCK_AFTER

    def _predict(self, snapshot: Snapshot, units: Mapping[str, str]) -> None:
        began = time.monotonic()
        if snapshot.model is self._predicted_by or (
            began < self._predicting_due and not snapshot.status.ended
        ):
            return
        try:
            self._predicted = drawings.predictions(snapshot, units)
        except InputError:  # such as a window with too few good timestamps; the next one may do
            self._predicted = drawings.NO_PREDICTIONS
        self._predicted_by = snapshot.model
        self._predicting_due = began + (time.monotonic() - began) / PREDICTING_SHARE
