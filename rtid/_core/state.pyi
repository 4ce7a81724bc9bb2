from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from rtid.errors import InputError

LASTING: int
LEARNED: int
RUNNING: int

class StateError(InputError): ...

class Stateful:
    @property
    def kernel(self) -> str: ...
    def fingerprint(self) -> str: ...
    def _dump(self, lasting_only: bool = False) -> dict[str, tuple[int, NDArray[Any]]]: ...
    def _restore(
        self, fields: Mapping[str, tuple[int, NDArray[Any]]], lasting_only: bool = False
    ) -> None: ...
