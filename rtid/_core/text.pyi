from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

MAX_COLUMNS: int
MAX_LINE: int
MAX_LABELS: int
MAX_LABEL_BYTES: int

# Options; see rtid_text.h.
NOISY: int
STAMPED: int
PADDED: int
SPREAD: int
TELEPLOT: int

# Kind, detail (see rtid_text.h), line number, row, the line's bytes.
_Fault: TypeAlias = tuple[
    Literal["text", "long", "width", "missing", "word", "unfinished"], int, int, int, bytes
]

class TextParser:
    def __init__(self, kinds: str, separator: str, point: str, options: int, labels: bytes = b"") -> None: ...
    def wrap(self, opening: bytes, closing: bytes) -> None:
        """Says what stands around each row."""
    def feed(self, data: bytes) -> tuple[NDArray[np.float64], list[_Fault], int, int]:
        """The rows, the first faults, and the counts of rejected lines and damaged rows."""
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
