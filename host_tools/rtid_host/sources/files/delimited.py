"""CSV and its relatives, read piece by piece."""

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from rtid.errors import InputError
from rtid.streams.byte_source import ByteSource
from rtid.streams.pump import CHUNK
from rtid.streams.quoting import decode, printable
from rtid.streams.text.encoding import Transcoder
from rtid.streams.text.tags import Tags, TagWatch
from rtid.streams.text.wrappers import Wrapper
from rtid_host.sources.files.packed import unpacked, unpacker_of

_LONGEST_LINE = 4 << 20


def _unreadable(path: Path, error: OSError) -> InputError:
    return InputError(
        f"cannot read {printable(str(path))}: {error.strerror}.\n"
        "Try: check its permissions, and close any program that has it open"
    )


def open_binary(path: Path) -> BinaryIO:
    """A compressed file comes unpacked."""
    try:
        return unpacked(path.open("rb"), printable(str(path)))
    except OSError as error:
        raise _unreadable(path, error) from error


def text_chunks(path: Path) -> Iterator[bytes]:
    transcoder = Transcoder()
    with open_binary(path) as file:
        try:
            while data := file.read(CHUNK):
                yield transcoder.convert(data)
        except OSError as error:
            raise _unreadable(path, error) from error
    yield transcoder.convert(b"", final=True)


def text_lines(path: Path, wrapper: Wrapper | None = None) -> Iterator[tuple[list[str], bool]]:
    """Some lines at a time, and whether they have their line ends: only a last line may lack one."""
    rest, unwrap = b"", wrapper.remove if wrapper else bytes
    for chunk in text_chunks(path):
        lines = (rest + chunk).splitlines(keepends=True)
        rest = lines.pop() if lines and not lines[-1].endswith(b"\n") else b""
        if len(rest) > _LONGEST_LINE:
            raise InputError(
                f"{printable(str(path))} has a line of over {_LONGEST_LINE >> 20} MiB.\n"
                "Try: one line for each sample"
            )
        yield [decode(unwrap(line.rstrip(b"\r\n"))) for line in lines], True
    if rest.strip(b" \t\r\x1a\0"):
        yield [decode(unwrap(rest.rstrip(b"\r")))], rest.endswith(b"\r")


def tags_in(path: Path) -> Tags | None:
    """None for an ordinary table."""
    watch = TagWatch()
    for chunk in text_chunks(path):
        if (tags := watch.add(chunk)) or watch.done:
            return tags
    return watch.add(b"\n", final=True)


class DelimitedFile(ByteSource):
    def __init__(self, path: Path, *, one_table: bool = False) -> None:
        self.name = printable(str(path))
        self._path = path
        self._one_table = one_table
        self._file: BinaryIO | None = None

    def _connect(self) -> None:
        self._file = open_binary(self._path)
        self._size = self._stored_size = self._path.stat().st_size

    def _receive(self) -> bytes | None:
        if self._file is None:
            return None
        try:
            data = self._file.read(CHUNK)
        except OSError as error:
            raise _unreadable(self._path, error) from error
        if unpacker := unpacker_of(self._file):
            self._size = round(self._stored_size * unpacker.ratio)
        return data or None

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None
