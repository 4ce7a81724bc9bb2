"""Readers for stored data. A new kind of file is one entry in KINDS."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from rtid.errors import InputError
from rtid.streams.quoting import printable
from rtid.streams.source import Source
from rtid_host.files.delimited import DelimitedFile, open_binary
from rtid_host.files.mat import MatFile


@dataclass(frozen=True)
class FileKind:
    description: str
    reader: Callable[[Path], Source] | None  # None for a kind that is only recognised, to say what it is
    signatures: tuple[bytes, ...] = ()
    suffixes: tuple[str, ...] = ()


KINDS = (
    FileKind("a MAT file", MatFile, (b"MATLAB 5.0", b"MATLAB 7.3"), (".mat",)),
    FileKind("a LabVIEW measurement file", None, (b"LabVIEW Measurement", b"TDSm")),
    FileKind("a spreadsheet or an archive", None, (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")),
)


def open_file(path: Path) -> Source:
    """Chooses the reader by the first bytes, then by the suffix. Anything else is delimited text."""
    with open_binary(path) as file:
        start = file.read(64)
    matches = [kind for kind in KINDS if start.startswith(kind.signatures)]
    matches += [kind for kind in KINDS if path.suffix.lower() in kind.suffixes]
    if not matches:
        return DelimitedFile(path)
    if matches[0].reader is None:
        raise InputError(
            f"{printable(str(path))} is {matches[0].description}, which rtid does not read.\n"
            "Try: export the data as CSV"
        )
    return matches[0].reader(path)
