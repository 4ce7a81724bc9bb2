"""MAT files up to version 7: the vectors of one length, among whatever else was saved."""

import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rtid.errors import InputError
from rtid.streams.quoting import printable
from rtid.streams.source import Block, Layout
from rtid_host.files.delimited import open_binary

_BLOCK_ROWS = 16_384
_MOST_MATRIX_CHANNELS = 64  # a wider matrix is an image or a model, not a log


def _vectors(variables: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, NDArray[Any]]]:
    """Matrix `q` gives q1, q2, ... along its short side; struct `log` gives log.t, log.q, ..."""
    for key, value in variables.items():
        name = prefix + printable(key)
        if isinstance(value, Mapping):
            yield from _vectors(value, f"{name}.")
        elif not key.startswith("__") and isinstance(value, np.ndarray) and value.dtype.kind in "fiub":
            if value.ndim == 1 and value.size > 1:
                yield name, value
            elif value.ndim == 2 and 0 < min(value.shape) <= _MOST_MATRIX_CHANNELS:
                for number, vector in enumerate(value.T if len(value) >= value.shape[1] else value, 1):
                    taken = f"{key}{number}" in variables
                    yield f"{name}({number})" if taken else f"{name}{number}", vector


class MatFile:
    def __init__(self, path: Path) -> None:
        self.name = printable(str(path))
        self._path = path
        self._columns: list[NDArray[Any]] = []
        self._row = 0

    def open(self) -> Layout:
        vectors = dict(_vectors(self._load()))
        if not vectors:
            raise InputError(
                f"{self.name} holds no vector of real numbers. Tables and timeseries cannot be read.\n"
                "Try: save each channel as a plain vector, as in save('run.mat', 't', 'q', 'tau')"
            )
        values: Counter[int] = Counter()
        for vector in vectors.values():
            values[len(vector)] += len(vector)
        rows = max(values, key=lambda length: (values[length], length))
        channels = {name: vector for name, vector in vectors.items() if len(vector) == rows}
        self._columns, self._row = list(channels.values()), 0
        return Layout(tuple(channels), rows=rows)

    def _load(self) -> Mapping[str, Any]:
        from scipy.io import loadmat  # slow to import, and only this kind of file needs it

        with open_binary(self._path) as file, warnings.catch_warnings(action="ignore"):
            try:
                variables: Mapping[str, Any] = loadmat(file, simplify_cells=True)
            except NotImplementedError as error:
                raise InputError(
                    f"{self.name} is a MAT 7.3 file, which rtid does not read.\n"
                    "Try: save it again with save('run.mat', '-v7')"
                ) from error
            except Exception as error:  # scipy reports a damaged file with almost any type
                raise InputError(
                    f"{self.name} is damaged or not a MAT file ({printable(str(error))}).\n"
                    "Try: save it again with save('run.mat', '-v7'), or export it as CSV"
                ) from error
        return variables

    def read(self) -> Block | None:
        if not self._columns or self._row >= len(self._columns[0]):
            return None
        rows = slice(self._row, self._row + _BLOCK_ROWS)
        self._row = rows.stop
        samples = np.stack([column[rows] for column in self._columns], axis=1, dtype=np.float64)
        samples[np.isinf(samples)] = np.nan
        return Block(samples)

    def close(self) -> None:
        self._columns = []
