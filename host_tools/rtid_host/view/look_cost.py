"""What a view's looks at a run cost, so that costly ones come less often."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

LOOKING_SHARE = 0.2  # of a core, for each view
SECONDS_PER_GROWTH = 0.3  # of looking, while a stored run grows e times as long


class LookCost:
    def __init__(self) -> None:
        self._costs = deque([0.0], maxlen=2)  # the lesser counts, since one may include an import
        self._ended = 0.0

    @contextmanager
    def measured(self) -> Iterator[None]:
        """In the thread's own processor time, which a busy machine does not inflate."""
        began = time.thread_time()
        yield
        self._costs.append(time.thread_time() - began)
        self._ended = time.monotonic()

    @property
    def is_rested(self) -> bool:
        return time.monotonic() >= self._ended + min(self._costs) * (1 / LOOKING_SHARE - 1)

    @property
    def growth(self) -> float:
        """The factor by which a stored run must grow, to be worth another look."""
        return 1 + min(self._costs) / SECONDS_PER_GROWTH
