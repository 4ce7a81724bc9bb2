"""Holds BLAS to one thread while training runs.

NumPy and SciPy each bring a pool of threads that spin between calls. Training alternates small calls to both,
so the pools only take the cores from each other. A search uses the cores for its candidates instead.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock

import scipy.linalg  # noqa: F401  (only a library that is loaded can be limited)
from threadpoolctl import threadpool_limits


class _Limit:
    """It is the whole process's, so where trainings overlap, the last one to end lifts it."""

    def __init__(self) -> None:
        self._lock, self._users, self._undo = Lock(), 0, ExitStack()

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._undo.enter_context(threadpool_limits(1, user_api="blas"))
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._undo.close()


one_blas_thread = _Limit().held
