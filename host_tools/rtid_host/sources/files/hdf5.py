"""MAT 7.3 and other HDF5 files, read piece by piece."""

import math
import re
from typing import Any, BinaryIO

import numpy as np

from rtid import limits
from rtid.errors import InputError
from rtid.streams.quoting import decode
from rtid_host.sources.files.arrays import ArrayFile, Runs
from rtid_host.sources.files.columns import REAL_KINDS
from rtid_host.sources.files.mat import SAVE_VECTORS, SPARSE, TOO_DEEP, matlab_object
from rtid_host.sources.files.variables import COMPLEX, Stored, Struct, Unreadable, find_vectors

_MATLAB_NUMBERS = re.compile(r"double|single|logical|u?int\d+")
_BEST_RATIO = 10_000  # an array that claims more than this per byte of the file was never written
_LONGEST_TEXT = 1000
_RATE = re.compile(r"(?:fs|sampl(?:e|ing)(?:rate|freq|frequency))(?:hz)?|ratehz")
_START = re.compile(r"(?:t0|start(?:ing)?time)s?")
_UNIT = re.compile(r"units?|unitstring")
_ELSEWHERE = Unreadable("stored in another file, which rtid does not open. Copy the data into this file")
_RAGGED = Unreadable("rows of differing lengths. Save each signal as a vector")


def _attributes(item: Any) -> dict[str, str | float]:
    """Those that could be a unit, a rate or a start, by their names in lower case and without separators."""
    found: dict[str, str | float] = {}
    for name in item.attrs:
        key = re.sub(r"[\W_]", "", str(name).lower())
        if any(pattern.match(key) for pattern in (_RATE, _START, _UNIT)) and np.size(item.attrs[name]) == 1:
            value = np.ravel(item.attrs[name])[0]
            if isinstance(value, bytes | str):
                found[key] = (decode(value) if isinstance(value, bytes) else str(value)).strip()
            elif np.asarray(value).dtype.kind in "fiu" and np.isfinite(value):
                found[key] = float(value)
    return found


def _stated(attributes: dict[str, str | float], name: re.Pattern[str], unit: str) -> float | None:
    """A number, unless two attributes disagree or one more gives it another unit."""
    keys = [key for key in attributes if name.fullmatch(key)]
    units = {str(attributes.get(key + end, unit)).lower() for key in keys for end in ("unit", "units")}
    values = {attributes[key] for key in keys}
    value = values.pop() if len(values) == 1 and units == {unit} else None
    return value if isinstance(value, float) else None


def _timing(attributes: dict[str, str | float]) -> tuple[float | None, float | None]:
    rate = _stated(attributes, _RATE, "hz")
    return rate if rate and rate > 0 else None, _stated(attributes, _START, "s")


def _matlab_class(item: Any) -> str:
    kind = item.attrs.get("MATLAB_class", "")
    return kind if isinstance(kind, str) else decode(bytes(kind))


class Hdf5File(ArrayFile):
    form = "MAT 7.3 or HDF5"
    _fix = SAVE_VECTORS

    def _find(self, file: BinaryIO) -> list[Runs]:
        self._h5py = self._library("h5py")
        self._root = self._resources.enter_context(self._h5py.File(file, "r"))
        self._seen = {self._root.id}
        self._objects = self._arrays = 0
        tree = self._tree(self._root, 0)
        return find_vectors(tree, self.notes, alone=self._arrays == 1)

    def _count(self, objects: int) -> None:
        self._objects += objects
        if self._objects > limits.HDF5_OBJECTS:
            raise InputError(
                f"{self.name} has more than {limits.HDF5_OBJECTS:,} groups and arrays.\n"
                "Try: save each signal as one vector, and only those that you need"
            )

    def _tree(self, item: Any, depth: int) -> Any:
        kind = _matlab_class(item)
        if depth > limits.NESTING:
            return TOO_DEEP
        if "MATLAB_sparse" in item.attrs:
            return SPARSE
        if "MATLAB_empty" in item.attrs:
            return "" if kind == "char" else None
        if kind not in ("", "struct", "cell", "char") and not _MATLAB_NUMBERS.fullmatch(kind):
            return matlab_object(kind)
        if isinstance(item, self._h5py.Group):
            return self._group(item, kind, depth)
        if not isinstance(item, self._h5py.Dataset) or item.shape is None:
            return None
        if item.external or item.is_virtual:
            return _ELSEWHERE
        if self._h5py.check_ref_dtype(item.dtype):
            cells = self._cells(item, depth) if kind == "cell" else []
            return cells[0] if len(cells) == 1 else cells
        return self._dataset(item, kind)

    def _cells(self, references: Any, depth: int) -> list[Any]:
        self._count(references.size)
        return [self._tree(self._root[each], depth + 1) if each else None for each in references[()].ravel()]

    def _group(self, group: Any, kind: str, depth: int) -> Any:
        self._count(len(group))
        fields: dict[str, Any] = {}
        arrayed: dict[str, list[Any]] = {}  # each field of a struct array is a list of references
        for key in sorted(group):
            link = group.get(key, getlink=True)
            if isinstance(link, self._h5py.ExternalLink):
                fields[key] = _ELSEWHERE
            elif isinstance(link, self._h5py.HardLink) and (depth or not key.startswith("#")):
                item = group[key]
                if kind == "struct" and self._is_references(item):
                    arrayed[key] = self._cells(item, depth)
                elif kind or item.id not in self._seen:
                    self._seen.add(item.id)
                    fields[key] = self._tree(item, depth + 1)
        if arrayed:
            rows = zip(*arrayed.values(), strict=True)
            elements = [Struct(dict(zip(arrayed, row, strict=True))) for row in rows]
            return elements[0] if len(elements) == 1 else elements
        return Struct(fields, *_timing(_attributes(group)))

    def _is_references(self, item: Any) -> bool:
        if not isinstance(item, self._h5py.Dataset) or item.external or item.is_virtual:
            return False
        return bool(self._h5py.check_ref_dtype(item.dtype)) and not _matlab_class(item)

    def _dataset(self, array: Any, kind: str) -> Any:
        if kind and array.dtype.names:
            return COMPLEX if array.size > 1 else None
        if kind != "char":
            self._arrays += 1
        if array.dtype.kind in REAL_KINDS + "V":
            self._require_size(math.prod(array.chunks or ()) * array.dtype.itemsize)
            self._require_size(array.nbytes - _BEST_RATIO * self._path.stat().st_size)
        if kind == "char":
            return (
                array[()].astype("<u2").tobytes().decode("utf-16-le", "replace")
                if array.size <= _LONGEST_TEXT
                else ""
            )
        if self._h5py.check_vlen_dtype(array.dtype) not in (None, str, bytes):
            return _RAGGED
        attributes = _attributes(array)
        units = {
            value for key, value in attributes.items() if _UNIT.fullmatch(key) and isinstance(value, str)
        }
        return Stored(array, bool(kind), units.pop() if len(units) == 1 else "", *_timing(attributes))
