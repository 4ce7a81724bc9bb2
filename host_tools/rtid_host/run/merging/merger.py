"""The one merger, of files and live buses alike: sparse rows in, whole rows out.

The rows that come out have the times of one signal, the base. For a model that is what it measures, since
interpolation would blur what is differentiated. They do not depend on how the rows arrive in blocks.
"""

import numpy as np
from numpy.typing import NDArray

from rtid.errors import InputError
from rtid.results import Caution
from rtid.results.verdicts import LOSSY
from rtid.streams.blocks import join
from rtid.streams.source import Block, StreamEvent
from rtid_host.config.channels import Selection
from rtid_host.run.merging.track import FEWEST_REGULAR, HEAD, Doubles, Track, how_logged, usual_step

# In periods of the base.
LATEST = 256  # how long after its time a sample may still arrive
LONGEST_HEAD = 4096  # how long the first samples of a slow signal are awaited
LONGEST_FILL = 25  # a base that is logged on change, and is silent for longer, is at rest

MOST_WAITING = 1 << 18  # samples of a signal while the base is silent
TO_FIND_FASTEST = 1024  # samples
SAME_PERIOD = 1.1


class Merger:
    def __init__(self, source: str, selection: Selection, remarks: list[Caution], *, copying: bool) -> None:
        """With `copying`, the base is the fastest signal, and each of its samples gives exactly one row."""
        layout, self._source, self._remarks, self._copying = selection.layout, source, remarks, copying
        positions = selection.columns.get("position", [])
        angles = {positions[axis - 1] for axis in selection.angles}
        self._tracks = [
            Track(
                name := layout.channels[at],
                on_change=layout.sparse.get(name) == "on-change",
                angle=at in angles,
            )
            for _, at in selection.signals
        ]
        self._base = None if copying else self._tracks[0]
        self._stamped = selection.clock is not None
        self._drops = selection.timed and not copying  # without a clock, an empty row keeps the timing
        # Then, too, a base that is in every row keeps the place of a damaged one.
        self._every_row = not (self._stamped or copying or self._tracks[0].name in layout.sparse)
        self._tick = np.nan
        self._rows_in = 0
        self._sent = 0  # of the samples that the base holds
        self._rows = self._whole = self._inside = 0  # in all; with every value; without, between such rows
        self._since_whole: int | None = None
        self._lacking = np.zeros(len(self._tracks), int)

    def push(self, block: Block) -> Block:
        rows = block.samples
        if not self._stamped:
            rows[:, 0] = self._rows_in + np.arange(len(rows))
        self._rows_in += len(rows)
        breaks = {event.row for event in block.events if self._ends_run(event)} | self._going_back(rows)
        parts, done = [], 0
        for row in sorted(breaks | {event.row for event in block.events} | {len(rows)}):
            self._add(rows[done:row])
            done = row
            parts.append(self.flush() if row in breaks else self._release(final=False))
            here = (
                StreamEvent(each.kind, each.message, 0, each.count)
                for each in block.events
                if each.row == row
            )
            parts.append(Block(rows[:0], tuple(here)))
        return join(parts)

    def flush(self) -> Block:
        """Ends the run."""
        block = self._release(final=True)
        for track in self._tracks:
            track.forget(len(track.times))
        self._sent, self._since_whole = 0, None
        return block

    def report(self) -> None:
        """Says what was left out."""
        if self._base is None or not self._lacking.any():
            return
        worst, base = self._tracks[int(self._lacking.argmax())].name, self._base.name
        if not (self._whole or self._copying):
            raise InputError(
                f"{worst} has no value at any time of {base} in {self._source}.\n"
                "Try: signals that were logged together, on one clock"
            )
        message = f"{worst} has no value at {self._lacking.max():,} of the {self._rows:,} times of {base}."
        if self._inside > LOSSY * self._rows or 2 * self._whole < self._rows:
            fix = f" Try: --hold {worst} if it is logged only on change, or else check its logger"
            self._remarks.append(Caution("lacking-signal", message + fix))
        else:
            self._remarks.append(Caution("note", message))

    def _ends_run(self, event: StreamEvent) -> bool:
        unclocked = event.kind in ("gap", "reconnected") and not self._stamped
        return unclocked or event.kind == "restart" or (event.kind == "gap" and not event.count)

    def _present(self, rows: Doubles, column: int) -> NDArray[np.intp]:
        filled = np.isfinite(rows[:, column + 1]) | (self._every_row and column == 0)
        return np.flatnonzero(filled & np.isfinite(rows[:, 0]))

    def _going_back(self, rows: Doubles) -> set[int]:
        """Where a signal's time goes back, unless another one has shown that since its last sample."""
        found: list[tuple[int, int]] = []
        for column, track in enumerate(self._tracks):
            at = self._present(rows, column)
            times = np.concatenate([track.times[-1:] if len(track.times) else [-np.inf], rows[at, 0]])
            back = np.flatnonzero(np.diff(times) < 0)
            found += zip(at[back].tolist(), np.append(-1, at)[back].tolist(), strict=True)
        cuts = [-1]
        for row, previous in sorted(found):
            if previous >= cuts[-1]:
                cuts.append(row)
        return set(cuts[1:])

    def _add(self, rows: Doubles) -> None:
        for column, track in enumerate(self._tracks):
            at = self._present(rows, column)
            track.add(rows[at, 0], rows[at, column + 1])

    def _find_base(self, final: bool) -> Track | None:
        if self._base is None and (final or max(len(each.times) for each in self._tracks) >= TO_FIND_FASTEST):
            steps = [
                usual_step(each.times, each.on_change) if len(each.times) > 1 else np.inf
                for each in self._tracks
            ]
            quick = SAME_PERIOD * np.nanmin([*steps, np.inf])
            filled = (
                each
                for each, step in zip(self._tracks, steps, strict=True)
                if len(each.times) and not step > quick
            )
            self._base = next(filled, None)
        base = self._base
        if base and np.isnan(self._tick) and (len(base.times) >= HEAD or (final and len(base.times))):
            head = base.times[:HEAD]
            if 2 * (np.diff(head) == 0).sum() > len(head) and not self._copying:
                raise InputError(
                    f"Most samples of {base.name} in {self._source} share a timestamp, so other signals "
                    "cannot be paired with them.\nTry: finer timestamps, or every signal in every row"
                )
            self._tick = usual_step(head, base.on_change)
        return base if final or not np.isnan(self._tick) else None

    def _settled_until(self, track: Track, base: Track, final: bool) -> float:
        """No sample that is still to come changes the track's value before this time."""
        now, tick = base.times[-1], 0.0 if np.isnan(self._tick) else self._tick
        if track.logged is None and len(track.times):
            end = track.times[0] + LONGEST_HEAD * tick
            if len(track.times) >= HEAD or now > end + LATEST * tick or final:
                first = slice(min(HEAD, max(int(np.searchsorted(track.times, end, "right")), 1)))
                track.logged = how_logged(track.times[first], track.values[first], tick, track.on_change)
                track.logged = track.logged._replace(points=1) if self._copying else track.logged
                self._describe(track, base)
        if final:
            return np.inf
        if not len(track.times):
            return float(now - (LATEST + 1) * tick)
        if track.logged is None:
            return float(track.times[0] - tick)
        return float(max(track.times[-1], now - track.logged.bridged - LATEST * tick) - tick)

    def _describe(self, track: Track, base: Track) -> None:
        assert track.logged
        start = track.times[:FEWEST_REGULAR]
        if len(start) == FEWEST_REGULAR and np.array_equal(start, base.times[:FEWEST_REGULAR]):
            return  # they share their times
        how = "averaged about" if track.logged.points > 1 else "interpolated to"
        message = f"{track.name} is {how} the times of {base.name}"
        if track.logged.held:
            seems = "is" if track.on_change else "seems to be"
            message += f". It {seems} logged only on change, so it is held while it is silent"
        self._remarks.append(Caution("note", f"{message}."))

    def _release(self, final: bool) -> Block:
        base = self._find_base(final)
        if base is None or len(base.times) == self._sent:
            for track in self._tracks if self._base else ():
                track.forget(len(track.times) - MOST_WAITING)
            return Block(np.empty((0, 1 + len(self._tracks))))
        others = [track for track in self._tracks if track is not base]
        until = min((self._settled_until(track, base, final) for track in others), default=np.inf)
        end = max(int(np.searchsorted(base.times, until)), self._sent)
        times, values, rests = self._ticks(base, end)
        tick, columns = np.nan_to_num(self._tick), [times]
        for track in self._tracks:
            known = track.logged is not None and len(track.times)
            columns.append(values if track is base else track.over(times, tick) if known else times * np.nan)
        if end:
            for track in others:
                if track.logged:
                    track.forget(int(np.searchsorted(track.times, base.times[end - 1] - tick)) - 1)
            base.forget(end - 1)
            self._sent = 1
        return self._counted(np.column_stack(columns), rests, base.name)

    def _ticks(self, base: Track, end: int) -> tuple[Doubles, Doubles, Doubles]:
        """The base's next times and values, and the times at which a run starts after a rest."""
        after = np.arange(self._sent, end)
        if self._copying or not base.on_change or np.isnan(self._tick):
            return base.times[after], base.values[after], np.empty(0)
        # The periods in which it did not change are not lost samples.
        before = np.maximum(after - 1, 0)
        spans = base.times[after] - base.times[before]
        periods = np.maximum(np.round(np.minimum(spans / self._tick, LONGEST_FILL + 1)), 1).astype(int)
        rests = periods > LONGEST_FILL
        of = np.repeat(np.arange(len(after)), periods)
        early = np.cumsum(periods)[of] - 1 - np.arange(len(of))  # periods before its sample
        # A new run starts with the end of the rest, so that a step from it is seen.
        share = np.where(rests[of], np.minimum(early, 1), early / periods[of])
        times = base.times[after[of]] - np.where(rests[of], early * self._tick, share * spans[of])
        return times, base.between(after[of], before[of], share), times[rests[of] & (early == LONGEST_FILL)]

    def _counted(self, rows: Doubles, rests: Doubles, base: str) -> Block:
        empty = np.isnan(rows[:, 1:])
        whole = np.flatnonzero(~empty.any(axis=1))
        self._lacking += empty.sum(axis=0)
        self._rows, self._whole = self._rows + len(rows), self._whole + len(whole)
        if len(whole):
            lead = 0 if self._since_whole is None else self._since_whole + whole[0]
            self._inside += int(lead + whole[-1] - whole[0] + 1 - len(whole))
            self._since_whole = int(len(rows) - 1 - whole[-1])
        elif self._since_whole is not None:
            self._since_whole += len(rows)
        rows = rows[whole] if self._drops else rows
        message = f"{base} changes again after a rest, so a new run starts here."
        starts = np.searchsorted(rows[:, 0], rests).tolist()
        return Block(rows, tuple(StreamEvent("gap", message, row, 0) for row in starts))
