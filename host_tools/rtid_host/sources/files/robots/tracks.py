"""Finds which of a topic's signals always come together, and which clock their stamps are on."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

SAME_CLOCK = 0.1  # seconds by which two clocks may usually differ
_PROBES = 64
_SHAPES = 256


@dataclass(eq=False)
class TopicTrack:
    """Signals that are in the same messages."""

    names: list[str]
    rows: int = 0
    unset: int = 0  # rows without a stamp
    probes: list[tuple[float, float]] = field(default_factory=list)  # the time of recording, and the stamp
    stride: int = 1  # stamps from one probe to the next

    def add(self, recorded: float, stamp: float) -> None:
        if not stamp:
            self.unset += 1
        elif (self.rows - self.unset) % self.stride == 0:
            self.probes.append((recorded, stamp))
            if len(self.probes) > _PROBES:
                self.probes, self.stride = self.probes[::2], 2 * self.stride
        self.rows += 1

    @property
    def stamped(self) -> bool:
        """A simulation starts at 0, so a few stamps may look unset. One that never changes is no clock."""
        return self.unset <= max(1, self.rows // 100) and len({stamp for _, stamp in self.probes}) > 1


class TopicTracks:
    """Splits a track when a message holds only a part of it."""

    def __init__(self) -> None:
        self.of: dict[str, TopicTrack] = {}
        self._shapes: dict[tuple[str, ...], list[TopicTrack]] = {}

    def __iter__(self) -> Iterator[TopicTrack]:
        return iter(dict.fromkeys(self.of.values()))

    def add(self, names: Collection[str], recorded: float, stamp: float) -> int:
        """Returns how many of the names are new."""
        shape, before = tuple(names), len(self.of)
        if (tracks := self._shapes.get(shape)) is None:
            tracks = self._split(names)
            self._shapes[shape] = tracks
        for track in tracks:
            track.add(recorded, stamp)
        return len(self.of) - before

    def _split(self, names: Collection[str]) -> list[TopicTrack]:
        if len(self._shapes) >= _SHAPES:
            self._shapes.clear()
        tracks = list(dict.fromkeys(self.of[name] for name in names if name in self.of))
        for track in tracks:
            if absent := [name for name in track.names if name not in names]:
                track.names = [name for name in track.names if name in names]
                self.of |= dict.fromkeys(absent, replace(track, names=absent, probes=list(track.probes)))
                self._shapes.clear()
        if new := [name for name in names if name not in self.of]:
            tracks.append(TopicTrack(new))
            self.of |= dict.fromkeys(new, tracks[-1])
        return tracks


class BagClock:
    """The one clock of a bag: that of recording, or the one through the given times and their stamps."""

    def __init__(self, knots: Iterable[tuple[float, float]] = ()) -> None:
        pairs = np.array(list(knots)).reshape(-1, 2)
        self._recorded, first = np.unique(pairs[:, 0], return_index=True)
        self._stamps = pairs[first, 1]
        self.speed = 1.0
        if len(first) > 1:
            self.speed = float(np.diff(self._stamps).clip(0).sum() / np.ptp(self._recorded))

    def at(self, recorded: NDArray[np.float64]) -> NDArray[np.float64]:
        if not len(self._recorded):
            return recorded
        within = recorded.clip(self._recorded[0], self._recorded[-1])
        return np.asarray(np.interp(within, self._recorded, self._stamps) + self.speed * (recorded - within))

    def agrees(self, track: TopicTrack) -> bool:
        if not track.stamped:
            return False
        recorded, stamps = np.array(track.probes).T
        return bool(np.quantile(np.abs(self.at(recorded) - stamps), 0.75) <= SAME_CLOCK)
