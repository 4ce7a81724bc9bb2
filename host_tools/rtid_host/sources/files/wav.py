"""WAV files of PCM or floating-point samples, read piece by piece."""

import struct
from collections.abc import Iterator, Sequence
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from rtid import limits
from rtid.errors import InputError
from rtid.streams.source import StreamEvent
from rtid_host.sources.files.columns import row_ranges
from rtid_host.sources.files.signal_file import SignalFile
from rtid_host.sources.groups import Group, Piece

_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_WIDTHS = {_PCM: (1, 2, 3, 4), _FLOAT: (4, 8)}
_UNKNOWN_SIZE = 0xFFFFFFFF
_MOST_CHUNKS = 1000


class WavFile(SignalFile):
    """The standard library reads no floats, and SciPy reads 24 bits only whole."""

    form = "WAV"
    _fix = "save it as uncompressed PCM or floating-point WAV"

    def _list(self, file: BinaryIO) -> list[Group]:
        self._file = file
        header, stated = self._find_samples()
        self._first = file.tell()
        self._coding, channels, rate, _, self._frame, bits = struct.unpack_from("<HHIIHH", header)
        if self._coding == _EXTENSIBLE:
            (self._coding,) = struct.unpack_from("<H", header, 24)
        if self._coding not in _WIDTHS:
            raise InputError(f"{self.name} is compressed (WAV format {self._coding}).\nTry: {self._fix}")
        if channels > limits.WAV_CHANNELS:
            raise InputError(
                f"{self.name} has {channels} channels, and rtid reads {limits.WAV_CHANNELS}.\n"
                "Try: save fewer channels"
            )
        self._width = (bits + 7) // 8
        if (
            not (channels and rate)
            or self._frame != channels * self._width
            or self._width not in _WIDTHS[self._coding]
        ):
            raise ValueError(f"{channels} channels of {bits} bits in {self._frame} bytes at {rate} Hz")
        left = self._path.stat().st_size - self._first
        # A recorder writes the size when it closes the file, and a pipe never does.
        size = left if stated in (0, _UNKNOWN_SIZE) else min(stated, left)
        self._whole = stated == _UNKNOWN_SIZE or (size == stated and not self._goes_on(size))
        names = tuple(str(number) for number in range(1, channels + 1))
        rows = size // self._frame
        return [Group(names, dict.fromkeys(names, "FS"), rows, rate=float(rate))] if rows else []

    def _goes_on(self, size: int) -> bool:
        """More samples follow the stated ones, where a chunk's name or the end should be."""
        self._file.seek(self._first + size + size % 2)
        after = self._file.read(8)
        return len(after) == 8 and not after[:3].isalnum()

    def _find_samples(self) -> tuple[bytes, int]:
        """The format chunk and the stated size of the samples, with the file at their start."""
        if self._file.read(12)[8:] != b"WAVE":
            raise ValueError("no WAVE header")
        header, long_size = b"", _UNKNOWN_SIZE
        for _ in range(_MOST_CHUNKS):
            if len(tag := self._file.read(8)) < 8:
                break
            kind, size = struct.unpack("<4sI", tag)
            if kind == b"data" and header:
                return header, long_size if size == _UNKNOWN_SIZE else size
            end = self._file.tell() + size + size % 2
            if kind == b"fmt ":
                header = self._file.read(min(size, 40))
            elif kind == b"ds64":
                (long_size,) = struct.unpack("<8xQ", self._file.read(16))
            self._file.seek(end)
        raise ValueError("no format and samples")

    def _scaled(self, stored: bytes) -> NDArray[np.float64]:
        if self._coding == _FLOAT:
            return np.frombuffer(stored, f"<f{self._width}").astype(np.float64)
        if self._width == 1:
            return (np.frombuffer(stored, np.uint8).astype(np.float64) - 128) / 128
        words = np.zeros((len(stored) // self._width, 4), np.uint8)
        words[:, 4 - self._width :] = np.frombuffer(stored, np.uint8).reshape(-1, self._width)
        return words.view("<i4").astype(np.float64) / 2.0**31

    def _pieces(self, groups: Sequence[Group]) -> Iterator[Piece]:
        if not self._whole:
            yield StreamEvent(
                "warning",
                f"{self.name} is cut short or was not closed, so its end may be missing. "
                "Try: stop the recorder before you copy the file",
            )
        for group in groups:
            for rows in row_ranges(group.rows or 0, len(group.names)):
                self._file.seek(self._first + rows.start * self._frame)
                stored = self._file.read((rows.stop - rows.start) * self._frame)
                yield group, self._scaled(stored).reshape(-1, len(group.names))
