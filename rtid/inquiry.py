"""Finds which parameter changed, by identifying the rig again on the samples after an alarm."""

import copy
from collections.abc import Callable, Sequence

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike

from rtid import samples
from rtid.event_log import ALARMS, restated
from rtid.online import OnlineModel
from rtid.results import Event, Result

PIECE = 128  # rows; learning starts and ends at a multiple of them, so that the block size never matters
LEAST_SECONDS = 30.0  # to learn for, however short the training was


class Inquiry:
    """Feeds a frozen model, and from each of its alarms on a new one that learns. It keeps no samples.

    That one learns for as long as the first did, since the older intervals then limit the comparison.
    """

    def __init__(self, frozen: OnlineModel, trained: OnlineModel, learned: Result) -> None:
        self._frozen, self._trained, self._learned = frozen, trained, learned
        self._again: OnlineModel | None = None
        self._rows = self._last_row = self._alarms = 0
        self._found: list[list[str]] = []  # for each alarm whose inquiry has ended

    def update_many(self, *, time: ArrayLike | None = None, **roles: ArrayLike) -> None:
        stamps, rows, shape = samples.as_rows(time, samples.in_order(roles))
        if not len(rows):
            return
        columns = dict(zip(shape, np.hsplit(rows, np.cumsum(list(shape.values()))[:-1]), strict=True))
        start = 0
        while start < len(rows):
            end = min(start + PIECE - self._rows % PIECE, len(rows))
            piece = {role: values[start:end] for role, values in columns.items()}
            for model in self._models():
                model.update_many(time=None if stamps is None else stamps[start:end], **piece)
            self._rows, start = self._rows + end - start, end
            if not self._rows % PIECE:
                self._review()

    def note_stream(self, kind: str, count: int, message: str) -> None:
        for model in self._models():
            model.note_stream(kind, count, message)

    def copier(self) -> Callable[[], "Inquiry"]:
        """As OnlineModel.copier, but the copy can only explain."""
        twin, again = copy.copy(self), self._again.copier() if self._again else None
        twin._found = self._found.copy()

        def made() -> Inquiry:
            twin._again = again() if again else None
            return twin

        return made

    def explained(self, events: Sequence[Event]) -> tuple[Event, ...]:
        """A mismatch that a parameter explains is a change."""
        found = iter(self._found + [self._changes()] * (self._alarms - len(self._found)))
        return tuple(
            restated(each, "change", *named) if each.kind in ALARMS and (named := next(found, [])) else each
            for each in events
        )

    def _models(self) -> tuple[OnlineModel, ...]:
        return (self._frozen, self._again) if self._again else (self._frozen,)

    def _changes(self) -> list[str]:
        return self._trained.family.changes(self._learned, self._again.result()) if self._again else []

    def _review(self) -> None:
        alarms = sum(self._frozen.log.listed(kind) for kind in ALARMS)
        over = self._again is not None and self._rows >= self._last_row
        if not over and alarms == self._alarms:
            return
        # Alarms that are still unexplained share the next one's inquiry: one change may raise several.
        if (named := self._changes()) or over:
            self._found += [named] * (self._alarms - len(self._found))
        self._again = None
        if alarms > self._alarms:
            now = self._frozen.settings
            settings = replace(self._trained.settings, shape=now.shape, angles=now.angles, rate=now.rate)
            self._again, self._alarms = OnlineModel(settings, self._frozen.channels), alarms
            seconds = max(self._learned.seconds or 0.0, LEAST_SECONDS)
            self._last_row = self._rows + round(seconds * (now.rate or 0.0))
