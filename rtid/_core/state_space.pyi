import numpy as np
from numpy.typing import NDArray

from rtid._core.engine import Engine

_Floats = NDArray[np.float32]
_Flags = NDArray[np.uint8]

def priors(inputs: int, outputs: int, states: int, hidden: int, integrating: bool) -> _Floats: ...
def teach(engine: Engine, ticks: NDArray[np.float64], measured: _Flags, starts: _Flags) -> None: ...
def rehearse(
    engine: Engine, entry: int, weights: int, ticks: NDArray[np.float64], measured: _Flags, starts: _Flags
) -> tuple[_Floats, _Floats]: ...
