"""Decides where each block of a model's memory goes on the device, and what it starts as."""

from bisect import bisect_right
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rtid import limits
from rtid._core import layout
from rtid._core.state import LASTING, LEARNED
from rtid_host.export import structs
from rtid_host.export.subject import Subject, is_plain

Home = Literal["ram", "flash", "update", "result", "absent"]  # update, result: the stack, during that call

_PLAIN = {"float": "=f4", "double": "=f8", "int32_t": "=i4", "uint32_t": "=u4"}


@dataclass(frozen=True)
class Block:
    name: str
    type: str
    count: int
    home: Home
    image: list[float]  # of a block in flash


class Memory:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        # A reset fills in what no walk visits. A frozen model cannot have one, with its weights in flash,
        # and a bare network under plain descent has no need of one.
        plain = subject.kernel == "network" and is_plain(subject.config["optimizer"])
        self.resets = not (subject.frozen or plain)
        self._layout = placed = layout.Layout(subject.kernel, subject.config, limits.MODEL_BYTES)
        self._starts = [offset for *_, offset in placed.blocks]
        state = subject.state
        if subject.frozen:
            fresh = placed._dump()
            state = fresh | {name: state[name] for name in (*fresh, "reservoir") if name in state}
        placed._restore(state)
        roles: list[set[int]] = [set() for _ in placed.blocks]
        for role, offset, *_ in placed.visits():
            if (index := self._plain_block_at(offset)) is not None:
                roles[index].add(role)
        if subject.frozen and "reservoir" in state:
            del state["reservoir"]
            placed._restore(state | {"kept": (LEARNED, np.zeros(1, np.int32))})
        self._image = placed.image()
        self.blocks = [self._block(index, held) for index, held in enumerate(roles)]
        self.floats, self.words, self.turns = self._saved_fields()

    def _plain_block_at(self, offset: int) -> int | None:
        index = bisect_right(self._starts, offset) - 1
        kind, size, count, _, start = self._layout.blocks[index]
        return index if kind in _PLAIN and start <= offset < start + size * count else None

    def _block(self, index: int, roles: set[int]) -> Block:
        kind, _, count, use, offset = self._layout.blocks[index]
        frozen = self._subject.frozen
        home: Home = "ram"
        if use == layout.UPDATE_SCRATCH:
            home = "update"
        elif use == layout.RESULT_SCRATCH:
            home = "result"
        elif not count or (frozen and use != layout.CONSTANT and roles == {LEARNED}):
            home = "absent"
        elif use == layout.CONSTANT or (frozen and LASTING in roles and roles <= {LASTING, LEARNED}):
            home = "flash"
        image = np.frombuffer(self._image, _PLAIN[kind], count, offset).tolist() if home == "flash" else []
        return Block(f"block_{index}", kind, count, home, image)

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

    def ram_bytes(self, pointer_bytes: int = 4) -> int:
        """Static memory, before the linker's padding."""
        subject = self._subject
        parts = [(block.type, block.count) for block in self.blocks if block.home == "ram"]
        parts.append((f"rtid_{subject.kernel}", 1))
        if subject.kernel == "identifier" and subject.predicts:
            parts.append(("float", subject.outputs + 2))
        return sum(structs.size_and_alignment(kind, pointer_bytes)[0] * count for kind, count in parts)

    def data_bytes(self) -> int:
        """The saved numbers in flash."""
        constants = sum(
            len(block.image) * np.dtype(_PLAIN[block.type]).itemsize for block in self.blocks if block.image
        )
        return constants + 4 * len(self.floats + self.words + self.turns)
