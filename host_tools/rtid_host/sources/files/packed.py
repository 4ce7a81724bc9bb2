"""Text that gzip, bzip2 or xz has compressed, unpacked as it is read."""

import importlib
import io
import re
from typing import Any, BinaryIO

from rtid import limits
from rtid.errors import InputError
from rtid.streams.quoting import printable

_SIGNATURE = re.compile(rb"(?P<gzip>\x1f\x8b\x08)|(?P<bz2>BZh[1-9](?:1AY&SY|\x17rE8P))|(?P<lzma>\xfd7zXZ\0)")
PACKED_SUFFIXES = (".gz", ".bz2", ".xz")


class CutShort(InputError):
    """What was read before it is whole."""


class _Counted(io.RawIOBase):
    """A pipe cannot tell how much it has given."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.count = 0

    def read(self, size: int = -1) -> bytes:
        data = self.file.read(size)
        self.count += len(data)
        return data

    def seekable(self) -> bool:
        return self.file.seekable()

    def seek(self, offset: int, whence: int = 0) -> int:
        self.count = self.file.seek(offset, whence)
        return self.count


class Unpacker(io.RawIOBase):
    def __init__(self, file: BinaryIO, module: str, name: str) -> None:
        self._packed = _Counted(file)
        self._stream = importlib.import_module(module).open(self._packed)
        self._name = name
        self._count = 0

    @property
    def ratio(self) -> float:
        return self._count / max(self._packed.count, 1)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._packed.seekable()

    def seek(self, offset: int, whence: int = 0) -> int:
        self._count = int(self._stream.seek(offset, whence))
        return self._count

    def fileno(self) -> int:
        return self._packed.file.fileno()

    def readinto(self, buffer: Any) -> int:
        try:
            count: int = self._stream.readinto(buffer)
        except Exception as error:  # each module has its own types
            raise CutShort(
                f"{self._name} is compressed, and damaged or cut short ({printable(str(error)[:200])}).\n"
                "Try: copy it again, or unpack what is whole, as with gzip -dc run.csv.gz > run.csv"
            ) from error
        self._count += count
        if self._count > limits.FREELY_UNPACKED_BYTES and self.ratio > limits.PACKING_RATIO:
            raise InputError(
                f"{self._name} unpacks to more than {limits.PACKING_RATIO} times its size, unlike any log.\n"
                "Try: if you trust it, unpack it and name the result"
            )
        return count

    def close(self) -> None:
        self._packed.file.close()
        super().close()


def unpacked(file: io.BufferedReader, name: str) -> BinaryIO:
    """The file itself, unless it is compressed."""
    packing = _SIGNATURE.match(file.peek(10))
    return io.BufferedReader(Unpacker(file, packing.lastgroup or "", name)) if packing else file


def unpacker_of(file: BinaryIO) -> Unpacker | None:
    raw = getattr(file, "raw", None)
    return raw if isinstance(raw, Unpacker) else None
