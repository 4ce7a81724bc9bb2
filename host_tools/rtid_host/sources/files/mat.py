"""MAT files up to version 7, which are read whole."""

import io
import struct
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from rtid import limits
from rtid_host.sources.files.arrays import ArrayFile, Runs
from rtid_host.sources.files.variables import Struct, Unreadable, find_vectors

_HEADER = 128
_COMPRESSED = 15
_BEST_RATIO = 1032  # of zlib
_OBJECT_BYTES = 1024  # an object's variable is only a reference to its contents
SAVE_VECTORS = "save plain vectors, not tables or timeseries, as in save('run.mat', 't', 'q', 'tau')"
SPARSE = Unreadable("sparse. Save full(x) instead")
TOO_DEEP = Unreadable(f"nested more than {limits.NESTING} deep. Save the vectors as variables")
_INSTEAD = {
    "table": "Save table2struct(x, 'ToScalar', true) instead",
    "timetable": "Save seconds(x.Time - x.Time(1)) and its variables as vectors",
    "timeseries": "Save x.Time and x.Data as vectors",
    "datetime": "Save seconds(x - x(1)) instead",
    "duration": "Save seconds(x) instead",
    "Simulink": "Log as Structure With Time and save that struct, or save each Time and Data as a vector",
}


def matlab_object(kind: str) -> Unreadable | None:
    """None for what holds no numbers."""
    if kind in ("string", "function_handle"):
        return None
    shown = "".join(char for char in kind[:60] if char.isalnum() or char in "._")
    instead = _INSTEAD.get(kind.partition(".")[0], "Save its data as vectors")
    return Unreadable(f"a MATLAB {shown} object. {instead}")


def _opaque_text(value: Any, *fields: str) -> str:
    """SciPy renamed the fields in 1.18."""
    text = np.ravel(value[next(field for field in fields if field in value.dtype.names)])[0]
    return text.decode("latin-1") if isinstance(text, bytes) else str(text)


def _tree(value: Any, depth: int = 0) -> Any:
    kind = type(value).__name__
    if depth > limits.NESTING:
        return TOO_DEEP
    if kind == "mat_struct":
        fields = {key: inner for key, inner in vars(value).items() if key != "_fieldnames"}
        return Struct({key: _tree(inner, depth + 1) for key, inner in fields.items()})
    if kind == "MatlabOpaque":
        return matlab_object(_opaque_text(value, "s2", "_Class"))
    if kind in ("MatlabObject", "MatlabFunction"):
        return matlab_object(getattr(value, "classname", "function_handle"))
    if hasattr(value, "nnz"):
        return SPARSE
    if isinstance(value, np.ndarray) and value.dtype == object:
        cells = [_tree(cell, depth + 1) for cell in value.ravel(order="F")]
        return cells[0] if len(cells) == 1 else cells
    return np.float64(value) if isinstance(value, int | float) else value


def _elements(file: BinaryIO) -> Iterator[tuple[int, int]]:
    """The type and the end of each variable, with the file at its contents."""
    file.seek(0)
    order = {b"IM": "<", b"MI": ">"}.get(file.read(_HEADER)[_HEADER - 2 :])
    while order and len(tag := file.read(8)) == 8:
        kind, size = struct.unpack(f"{order}II", tag)
        end = file.tell() + size
        yield kind, end
        file.seek(end)


def _unpacked_sizes(file: BinaryIO) -> Iterator[int]:
    """Of pieces of the compressed variables, none of which is kept."""
    for kind, end in _elements(file):
        inflater = zlib.decompressobj()
        while kind == _COMPRESSED and (piece := file.read(min(1 << 14, end - file.tell()))):
            yield len(inflater.decompress(piece))


def _load(file: BinaryIO) -> dict[str, Any]:
    from scipy.io import loadmat  # slow to import, and only this kind of file needs it

    file.seek(0)
    variables = loadmat(file, squeeze_me=True, struct_as_record=False)
    return {key: value for key, value in variables.items() if not key.startswith("__")}


def _objects(file: BinaryIO) -> Iterator[tuple[str, Any]]:
    """SciPy before 1.18 calls every object None and keeps the last, so each is loaded alone."""
    file.seek(0)
    header = file.read(_HEADER)
    for _, end in _elements(file):
        start = file.seek(-8, io.SEEK_CUR)
        if end - start <= _OBJECT_BYTES:
            value = _load(io.BytesIO(header + file.read(end - start))).get("None")
            if type(value).__name__ == "MatlabOpaque":
                yield _opaque_text(value, "s0"), value


class MatFile(ArrayFile):
    form = "MAT"
    _fix = SAVE_VECTORS

    def _find(self, file: BinaryIO) -> list[Runs]:
        stored = self._path.stat().st_size
        self._require_size(stored)
        if stored * _BEST_RATIO > limits.UNPACKED_BYTES:
            total = 0
            for size in _unpacked_sizes(file):
                total += size
                self._require_size(total)
        variables = _load(file)
        if type(variables.get("None")).__name__ == "MatlabOpaque":
            del variables["None"]
            variables.update(_objects(file))
        return find_vectors(Struct({key: _tree(value) for key, value in variables.items()}), self.notes)
