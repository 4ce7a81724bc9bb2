from typing import Any

from rtid._core.state import Stateful

CHANGING: int
CONSTANT: int
UPDATE_SCRATCH: int
RESULT_SCRATCH: int

class Layout(Stateful):
    blocks: list[tuple[str, int, int, int, int]]
    def __init__(self, kernel: str, config: dict[str, Any], most_bytes: int) -> None: ...
    def visits(self) -> list[tuple[int, int, bool, bytes]]: ...
    def image(self) -> bytes: ...
