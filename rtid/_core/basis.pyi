from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rtid._core.state import Stateful

class Basis(Stateful):
    def __init__(self, kind: str, config: dict[str, Any], most_bytes: int) -> None: ...
    def predict(self, X: ArrayLike) -> NDArray[np.float32]: ...
    def terms(self, X: ArrayLike) -> NDArray[np.float32]: ...
