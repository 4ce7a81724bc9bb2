from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

MAX_COLUMNS: int
MAX_LINE: int
MAX_FAULTS: int
MAX_LABELS: int
MAX_LABEL_BYTES: int

# Options; see rtid_text.h.
NOISY: int
NAN_IS_EMPTY: int
SPREAD: int
OPEN_ENDED: int
TELEPLOT: int
POINTS: int
FULL_WIDTH: int

# Kind, detail (see rtid_text.h), line number, row, the line's bytes.
_Fault: TypeAlias = tuple[
    Literal["text", "long", "width", "missing", "word", "unfinished"], int, int, int, bytes
]

class TextParser:
    def __init__(
        self, kinds: str, separator: str, point: str, options: int, labels: bytes = b"", row_span: float = ...
    ) -> None: ...
    def set_columns(self, kinds: str) -> None:
        """For the lines that are not yet parsed. Not to be called during `feed`."""
    def feed(
        self,
        data: bytes,
        listen: Callable[[bytes, int, int], Literal["unknown", "known", "stop"]] | None = None,
    ) -> tuple[NDArray[np.float64], list[_Fault], int, int]:
        """The rows, the first faults, and the counts of rejected lines and damaged rows.

        `listen` gets each line that is no row or has stray words, its number, and the rows so far. A line
        that it knows is not rejected. After "stop", the lines that follow wait in `tail`.
        """
    @property
    def parsed(self) -> bytes:
        """The bytes that the spans of the last rows point into."""
    @property
    def tail(self) -> bytes:
        """The line that has not ended yet."""
    @property
    def lines(self) -> int: ...
    @property
    def in_row(self) -> bool:
        """Whether a labelled row has begun and not ended."""
    @property
    def hex_column(self) -> int | None: ...
