"""Checks the sizes in a BLF file, which python-can trusts."""

import io
import struct
import zlib
from typing import IO

from rtid import limits
from rtid.errors import InputError

_OBJECT = struct.Struct("<4sHHLL")  # signature, header size, header version, size, type
_CONTAINER, _CONTAINER_HEADER = 10, 16
_PLAIN, _DEFLATED = 0, 2


class CheckedBlf(io.RawIOBase):
    """Gives the file up to its first container that is cut off or damaged. `flawed` says if there is one."""

    def __init__(self, name: str, file: IO[bytes]) -> None:
        self.flawed = False
        self._name, self._file = name, file
        start = file.read(8)
        self._checked = io.BytesIO(
            start + file.read(min(max(int.from_bytes(start[4:], "little") - 8, 0), 4096))
        )
        self._tail = b""  # of an object that goes on in the next container

    def read(self, size: int = -1) -> bytes:
        data = self._checked.read(size)
        if not data and size and not self.flawed:
            try:
                self._checked = io.BytesIO(self._next_object())
            except (ValueError, struct.error, zlib.error) as error:
                if isinstance(error, InputError):
                    raise
                self.flawed = True
            data = self._checked.read(size)
        return data

    def _next_object(self) -> bytes:
        header = self._file.read(_OBJECT.size)
        if not header:
            self.flawed = len(self._tail) >= _OBJECT.size
            return b""
        size, kind = self._size_and_kind(header, 0)
        body = self._file.read(size - _OBJECT.size)
        if len(body) < size - _OBJECT.size:
            raise ValueError
        self._file.read(size % 4)
        if kind == _CONTAINER:
            self._check_objects(self._tail + self._unpack(body))
        return header + body + bytes(size % 4)

    def _unpack(self, body: bytes) -> bytes:
        method, data = int.from_bytes(body[:2], "little"), body[_CONTAINER_HEADER:]
        if method not in (_PLAIN, _DEFLATED):
            raise ValueError
        if method == _DEFLATED:
            data = zlib.decompressobj().decompress(data, limits.CAN_PIECE_BYTES + 1)
        if len(data) > limits.CAN_PIECE_BYTES:
            raise InputError(
                f"{self._name} has a container that unpacks to over {limits.CAN_PIECE_BYTES >> 20} MiB.\n"
                "Try: export it as ASC"
            )
        return data

    def _check_objects(self, data: bytes) -> None:
        at = 0
        while len(data) - at >= _OBJECT.size + 4:
            start = data.index(b"LOBJ", at, at + 8)  # past the padding
            size, _ = self._size_and_kind(data, start)
            if start + size > len(data):
                break
            at = start + size
        self._tail = data[at:]

    @staticmethod
    def _size_and_kind(data: bytes, at: int) -> tuple[int, int]:
        signature, _, _, size, kind = _OBJECT.unpack_from(data, at)
        if signature != b"LOBJ" or not _OBJECT.size <= size <= limits.CAN_PIECE_BYTES:
            raise ValueError
        return size, kind
