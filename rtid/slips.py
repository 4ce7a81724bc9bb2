"""Finds a slip in the channels that explains a poor score: another unit, a reversed sign or two swapped.

Each likely slip is undone on a few kept stretches of the run, and the frozen model is scored on them again.
One is named only if the model then fits all of them, so a rig that changed in mid-run is not taken for one.
"""

import copy
import math
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rtid.errors import InputError
from rtid.online import OnlineModel
from rtid.results import Caution, Score, scores, verdicts
from rtid.results.display import percent
from rtid.samples import MOTION

Doubles = NDArray[np.float64]

SUSPECT = 0.3  # a relative error; a slip leaves more
CURED = 3.0  # undoing it must divide the error by this at least
OWN_ERROR = 1.5  # times the model's error while it learned: as good as it can get
FIRST_LOOK = 64  # rows; the stretches end at each doubling of them, so that the block size never matters
STRETCH_SECONDS, FEWEST_ROWS, MOST_ROWS = 4.0, 2048, 1 << 16  # of a stretch
MOST_STRETCHES = 4
MOST_CHANNELS = 8  # of a role, for each to be tried by itself


class _Unit(NamedTuple):
    factor: float  # that undoes it
    meaning: str
    flag: str = ""  # the value of --unit that does so for a position


class Reading(NamedTuple):
    """How a channel is read now. The advised flags replace its own."""

    name: str
    factor: float = 1.0  # all told
    scale: float = 1.0  # the part of it from --scale
    has_flag: bool = False  # of --unit
    unit: str = ""  # after the factor

    def cure(self, slip: _Unit, is_position: bool) -> str:
        whole = self.factor * slip.factor
        # Whether a scale adds to the unit that the source states, or replaces it, depends on both.
        unsure = self.factor != self.scale or math.isclose(abs(whole), 1, rel_tol=1e-6)
        if is_position and slip.flag and abs(self.factor) == abs(self.scale) == 1:
            flags = {"unit": slip.flag}
        elif unsure and self.unit and not self.has_flag and slip != _REVERSED:
            flags = {"unit": self.unit, "scale": f"{whole:.7g}"}
        else:
            flags = {"scale": f"{self.scale * slip.factor:.7g}"}
        return " ".join(f"--{flag} {shlex.quote(f'{self.name}={value}')}" for flag, value in flags.items())


_DECIMAL = [
    _Unit(1e-3, "a thousandth of the model's, such as mm or mN·m"),
    _Unit(1e3, "a thousand times the model's"),
    _Unit(1e-2, "a hundredth of the model's, such as cm or N·cm"),
]
_ANGULAR = [
    _Unit(math.pi / 180, "degrees, where the model has radians", "deg"),
    _Unit(180 / math.pi, "radians, where the model has degrees"),
    _Unit(2 * math.pi, "turns, where the model has radians", "rev"),
    _Unit(1 / (2 * math.pi), "radians, where the model has turns"),
]
_RPM = _Unit(math.pi / 30, "rpm, where the model has rad/s")
_REVERSED = _Unit(-1.0, "reversed")


class _Slip(NamedTuple):
    columns: tuple[int, ...]  # of a row
    unit: _Unit | None = None  # without one, the two columns are swapped

    def undone(self, rows: Doubles) -> Doubles:
        rows, columns = rows.copy(), list(self.columns)
        rows[:, columns] = rows[:, columns] * self.unit.factor if self.unit else rows[:, columns[::-1]]
        return rows


def _likely(shape: Mapping[str, int], slides: Sequence[int]) -> Iterator[_Slip]:
    """`slides` are the axes, from 0, that are known to have no angle."""
    ends = np.cumsum(list(shape.values())).tolist()
    roles = {role: tuple(range(end - shape[role], end)) for role, end in zip(shape, ends, strict=True)}
    motions = [roles[role] for role in MOTION if role in roles]
    groups = {sum(motions, ()): "position"} | dict.fromkeys(
        list(zip(*motions, strict=True))[:MOST_CHANNELS], "position"
    )
    sliding = tuple(columns[axis] for columns in motions for axis in slides)
    groups |= {sliding: "position"}
    for role, columns in roles.items():
        groups |= dict.fromkeys([columns, *((each,) for each in columns[:MOST_CHANNELS])], role)
        yield from map(_Slip, combinations(columns[:MOST_CHANNELS], 2))
    for columns, role in groups.items():
        angular = _ANGULAR if role != "input" or not motions else []
        for unit in (_REVERSED, *angular, *_DECIMAL, *[_RPM] * (role in ("velocity", "output"))):
            fitting = tuple(at for at in columns if unit not in angular or at not in sliding)
            yield from [_Slip(fitting, unit)] if fitting else []


class Slips:
    """Keeps the stretches. `frozen` makes the model afresh, running free."""

    def __init__(
        self,
        frozen: Callable[[], OnlineModel],
        shape: Mapping[str, int],
        rate: float | None,
        own_error: float,
    ) -> None:
        self._frozen, self._shape, self._fits = frozen, shape, max(verdicts.POOR, OWN_ERROR * own_error)
        wanted = min(max(STRETCH_SECONDS * (rate or 0.0), FEWEST_ROWS), MOST_ROWS)
        self._length = 1 << math.ceil(math.log2(wanted))
        self._rows, self._due = 0, FIRST_LOOK
        self._filling = np.empty((self._length, 1 + sum(shape.values())))  # the time comes last
        self._timed = False
        self._stretches: tuple[Doubles, ...] = ()
        self._found: dict[int, Caution | None] = {}  # by `_due`, and shared with every copy

    def add(self, stamps: Doubles | None, rows: Doubles) -> None:
        self._timed, done = stamps is not None, 0
        while done < len(rows):
            first = max(self._due - self._length, 0)
            keeping = self._rows >= first
            count = min((self._due if keeping else first) - self._rows, len(rows) - done)
            if keeping:
                place = self._filling[self._rows - first :][:count]
                place[:, :-1] = rows[done : done + count]
                place[:, -1] = 0.0 if stamps is None else stamps[done : done + count]
            self._rows, done = self._rows + count, done + count
            if self._rows == self._due:
                earlier = self._stretches if first else ()
                kept = (*earlier[:1], *earlier[1:][2 - MOST_STRETCHES :])
                self._stretches, self._due = (*kept, self._filling[: self._due - first].copy()), 2 * self._due

    def copy(self) -> "Slips":
        """It can only `find`."""
        return copy.copy(self)

    def find(self, channels: Sequence[Reading]) -> Caution | None:
        """`channels` are a row's columns."""
        if self._due not in self._found:
            self._found[self._due] = self._search(channels) if self._can_fit() else None
        return self._found[self._due]

    def _can_fit(self) -> bool:
        return bool(self._stretches) and self._fits < OWN_ERROR * SUSPECT

    def _search(self, channels: Sequence[Reading]) -> Caution | None:
        unchanged = self._scores(self._stretches)
        scored = [at for at, each in enumerate(unchanged) if _error(each) < math.inf]  # an axis may rest

        def worst(found: Sequence[Score]) -> float:
            return max(_error(found[at]) for at in scored) if found else math.inf

        if not scored or (before := worst(unchanged)) < SUSPECT:
            return None
        liveliest = max(
            self._stretches, key=lambda rows: sum(each.rmse or 0 for each in self._scores([rows]))
        )
        family = self._frozen().family
        slides = [axis for axis, joint in enumerate(family.joints(family.settings)) if joint.slides]
        tried = {slip: worst(self._scores([slip.undone(liveliest)])) for slip in _likely(self._shape, slides)}
        # A linear model cannot tell a reversed input from a reversed output, so near ties go by the order.
        alike = [slip for slip, error in tried.items() if error <= OWN_ERROR * min(tried.values())]
        after = worst(self._scores([alike[0].undone(rows) for rows in self._stretches]))
        if after > min(self._fits, SUSPECT) or not after < before / CURED:
            return None
        return self._worded(alike, channels, after)

    def _scores(self, stretches: Sequence[Doubles]) -> list[Score]:
        model, splits = self._frozen(), np.cumsum(list(self._shape.values()))
        try:
            for rows in stretches:
                *groups, time = np.hsplit(rows, splits)
                roles = dict(zip(self._shape, groups, strict=True))
                model.update_many(time=time[:, 0] if self._timed else None, **roles)
                model.new_run()
        except InputError:
            return []
        return [scores.score("", each) for each in model.engine.scores()]

    def _worded(self, alike: Sequence[_Slip], channels: Sequence[Reading], error: float) -> Caution:
        (columns, unit), names = alike[0], [each.name for each in channels]
        named = [names[at] for at in columns]
        proof = f"with that undone, the error is {percent(error)}."
        if unit is None:
            fix = "Try: check the wiring, or name them in the other order"
            return Caution("swapped-channels", f"{_listed(named)} seem to be swapped: {proof} {fix}")
        fix = " ".join(channels[at].cure(unit, at < self._shape.get("position", 0)) for at in columns)
        if others := [each for each in alike[1:] if not set(each.columns) & set(columns)]:
            proof += f" The fault may as well be in {_listed([names[at] for at in others[0].columns])}."
        if unit != _REVERSED:
            proof += " A rig or a gain that differs by that factor would look the same."
        kind, what = ("reversed-sign", "sign") if unit == _REVERSED else ("wrong-unit", "unit")
        return Caution(kind, f"The {what} of {_listed(named)} seems to be {unit.meaning}: {proof} Try: {fix}")


def _error(score: Score) -> float:
    known = score.relative is not None and score.relative >= 0 and score.samples >= verdicts.FEWEST_SCORED
    return (score.relative or 0.0) if known else math.inf


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
