"""NumPy's files. Pickled objects in them are never loaded."""

import zipfile
from typing import Any, BinaryIO

import numpy as np

from rtid_host.sources.files.arrays import ArrayFile, Runs
from rtid_host.sources.files.variables import Struct, Unreadable, find_vectors

_SAVE_ARRAYS = 'save plain arrays, as in np.savez("run.npz", t=t, q=q, tau=tau)'
_PICKLED = Unreadable("pickled, and loading it could run code. Save each signal as an array of numbers")


class NpzFile(ArrayFile):
    form = "NPZ"
    _fix = _SAVE_ARRAYS

    def _find(self, file: BinaryIO) -> list[Runs]:
        arrays: dict[str, Any] = {}
        with zipfile.ZipFile(file) as archive:
            members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
            self._require_size(sum(member.file_size for member in members))
            for member in members:
                with archive.open(member) as stored:
                    pickled = b"'|O'" in stored.read(10) + stored.readline(1 << 16)  # the header's types
                    stored.seek(0)
                    name = member.filename.removesuffix(".npy")
                    arrays[name] = _PICKLED if pickled else np.load(stored, allow_pickle=False)
        alone = sum(array is not _PICKLED for array in arrays.values()) == 1
        return find_vectors(Struct(arrays), self.notes, alone=alone)


class NpyFile(ArrayFile):
    form = "NPY"
    _fix = _SAVE_ARRAYS

    def _find(self, file: BinaryIO) -> list[Runs]:
        pickled = b"'|O'" in file.read(10) + file.readline(1 << 16)
        array = _PICKLED if pickled else np.load(self._path, mmap_mode="r", allow_pickle=False)
        return find_vectors(array, self.notes, alone=True)
