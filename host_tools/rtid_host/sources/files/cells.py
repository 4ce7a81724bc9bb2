"""Numbers from cells of text, for tables whose rows the text parser cannot take as they come."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rtid.errors import InputError
from rtid.streams.quoting import quote

_TRUTHS = {"true": 1.0, "false": 0.0}


class Numbers:
    """Takes a point or a comma as the decimal mark, and refuses a source that has both."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._examples: dict[str, str] = {}  # by their mark

    def read(self, cells: Sequence[str]) -> NDArray[np.float64]:
        """NaN where a cell holds no number."""
        joined = "".join(cells)
        if "," not in joined and "_" not in joined:
            try:
                values = np.array(list(map(float, cells)))
            except ValueError:
                pass
            else:
                if "." in joined:
                    self._see(".", next(cell for cell in cells if "." in cell))
                return values
        return np.array(list(map(self._number, cells)))

    def _number(self, cell: str) -> float:
        try:
            value = np.nan if "_" in cell else float(cell.replace(",", ".").replace("−", "-"))
        except ValueError:
            return _TRUTHS.get(cell.lower(), np.nan)
        if "," in cell or "." in cell:
            self._see("," if "," in cell else ".", cell)
        return value

    def _see(self, mark: str, cell: str) -> None:
        self._examples.setdefault(mark, cell)
        if len(self._examples) > 1:
            raise InputError(
                f"{self._source} has both {' and '.join(map(quote, self._examples.values()))}, and does not "
                "show whether the point or the comma marks decimals.\n"
                "Try: save the numbers with one decimal mark and no thousands separators, as in 1234.5"
            )
