"""Decides where each block of a model's memory goes on the device, and what it starts as."""

import math
from bisect import bisect_right
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from rtid.kernels import state
from rtid.kernels.memory_map import INBOX_BYTES, INBOX_ROWS, Use, longest_gap, memory_map
from rtid.kernels.networks import NetworkConfig
from rtid.kernels.state import Role
from rtid_host.export.subject import Subject

Home = Literal["ram", "flash", "update", "result", "absent"]  # update, result: the stack, during that call

BACKLOG_SHARE = 0.1  # of the model's own memory, for rows that wait while its estimates are read
_PLAIN = {"float": "=f4", "double": "=f8"}


class _Samples(NamedTuple):
    """The reservoir, which a frozen model leaves behind."""

    kept: Any = 0
    reservoir: Any = ()


@dataclass(frozen=True)
class Placement:
    name: str
    type: str
    count: int
    unpadded: int  # the count on a processor without vectors
    home: Home
    image: list[float]  # of a block in flash


class Memory:
    def __init__(self, subject: Subject, room: int | None = None) -> None:
        """Fewer rows can wait, if that keeps the static memory within `room`."""
        self._subject = subject
        # A reset fills in what no visitor sees. A frozen model cannot have one, with its weights in flash,
        # and a bare network under plain descent has no need of one.
        plain = isinstance(subject.config, NetworkConfig) and subject.config.optimizer.is_plain
        self.resets = not (subject.frozen or plain)
        self._layout = placed = memory_map(subject.kernel, subject.config)
        self._starts = [block.offset for block in placed.blocks]
        saved = subject.state
        if subject.frozen:
            fresh = state.dump(placed)
            saved = fresh | {name: saved[name] for name in (*fresh, "reservoir") if name in saved}
        state.restore(placed, saved)
        roles: list[set[int]] = [set() for _ in placed.blocks]
        for visit in placed.visits():
            if (index := self._plain_block_at(visit.offset)) is not None:
                roles[index].add(visit.role)
        if subject.frozen and len(state.read(placed, _Samples).reservoir):
            state.write(placed, _Samples())
        self._image = placed.image()
        self.blocks = [self._block(index, held) for index, held in enumerate(roles)]
        self.floats, self.words, self.turns = self._saved_fields()
        self.backlog = self.gap_backlog = 0  # rows that can wait; and that do, after the longest bridged gap
        self._row_bytes = 8 * (1 + subject.width)
        if subject.kernel == "identifier":
            self.gap_backlog = min(math.ceil(longest_gap(subject.rate or 0) / 2), INBOX_ROWS)
            own = self.ram_bytes()
            rows = min(max(int(BACKLOG_SHARE * own / self._row_bytes), self.gap_backlog), INBOX_ROWS)
            self.backlog = rows if room is None else max(min(rows, (room - own) // self._row_bytes), 1)

    def _plain_block_at(self, offset: int) -> int | None:
        index = bisect_right(self._starts, offset) - 1
        kind, size, _, count, _, start, _ = self._layout.blocks[index]
        return index if kind in _PLAIN and start <= offset < start + size * count else None

    def _block(self, index: int, roles: set[int]) -> Placement:
        kind, _, _, count, use, offset, unpadded = self._layout.blocks[index]
        frozen = self._subject.frozen
        if frozen and use == Use.SET_BY_FREEZE:
            use = Use.CONSTANT
        home: Home = "ram"
        if use == Use.UPDATE_SCRATCH:
            home = "update"
        elif use == Use.RESULT_SCRATCH:
            home = "result"
        elif not count or (frozen and use != Use.CONSTANT and roles == {Role.LEARNED}):
            home = "absent"
        elif use == Use.CONSTANT or (
            frozen and Role.LASTING in roles and roles <= {Role.LASTING, Role.LEARNED}
        ):
            home = "flash"
        image = np.frombuffer(self._image, _PLAIN[kind], count, offset).tolist() if home == "flash" else []
        return Placement(f"block_{index}", kind, count, unpadded, home, image)

    def _saved_fields(self) -> tuple[list[float], list[int], list[int]]:
        """What rtid_export_restore reads."""
        floats: list[float] = []
        words: list[int] = []
        turns: list[int] = []
        for visit, (_, offset, is_float, data) in enumerate(self._layout.visits()):
            index = self._plain_block_at(offset)
            passing = index is not None and self.blocks[index].home != "ram"
            if passing != len(turns) % 2:
                turns.append(visit)
            if not passing and is_float:
                floats += np.frombuffer(data, np.float32).tolist()
            elif not passing:
                words += np.frombuffer(data, "<u4").tolist()
        return floats, words, [*turns, 0xFFFFFFFF]

    def ram_bytes(self, native: bool = False) -> int:
        """Static memory before the linker's padding: on a 32-bit processor, or else on this one."""
        subject = self._subject
        total = self._layout.own_sizes[0 if native else 1] + sum(
            taken.unpadded * (taken.size if native else taken.size_32)
            for taken, block in zip(self._layout.blocks, self.blocks, strict=True)
            if block.home == "ram"
        )
        if subject.kernel != "identifier":
            return total
        prediction = subject.predicts * 4 * (subject.outputs + 2)  # with its age and a flag
        events = 4
        return total + prediction + events + INBOX_BYTES + self.backlog * self._row_bytes

    def result_bytes(self) -> int:
        """The stack that the estimates borrow. A frozen export gives none."""
        blocks = zip(self._layout.blocks, self.blocks, strict=True)
        lent = sum(taken.length * taken.size_32 for taken, block in blocks if block.home == "result")
        return 0 if self._subject.frozen else lent

    def data_bytes(self) -> int:
        """The saved numbers in flash."""
        constants = sum(
            len(block.image) * np.dtype(_PLAIN[block.type]).itemsize for block in self.blocks if block.image
        )
        return constants + 4 * len(self.floats + self.words + self.turns)
