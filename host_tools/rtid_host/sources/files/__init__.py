"""Readers for stored data. A new kind of file is one entry in KINDS."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from rtid.errors import InputError
from rtid.streams.quoting import printable
from rtid.streams.source import Source
from rtid_host.sources.files.delimited import DelimitedFile, open_binary
from rtid_host.sources.files.hdf5 import Hdf5File
from rtid_host.sources.files.lvm import LvmFile
from rtid_host.sources.files.mat import MatFile
from rtid_host.sources.files.mdf import MdfFile
from rtid_host.sources.files.npz import NpyFile, NpzFile
from rtid_host.sources.files.recording import open_mcap
from rtid_host.sources.files.robots.bag import BagFile
from rtid_host.sources.files.robots.ulog import UlogFile
from rtid_host.sources.files.robots.wpilog import WpilogFile
from rtid_host.sources.files.scopes import ScopeFile
from rtid_host.sources.files.tdms import TdmsFile
from rtid_host.sources.files.uff import UFF_STARTS, UffFile
from rtid_host.sources.files.wav import WavFile


@dataclass(frozen=True)
class FileKind:
    description: str
    reader: Callable[[Path], Source] | None  # None for a kind that is only recognised, to say what it is
    signatures: tuple[bytes, ...] = ()
    suffixes: tuple[str, ...] = ()


KINDS = (
    FileKind("an MCAP file", open_mcap, (b"\x89MCAP0",), (".mcap",)),
    FileKind("a ROS bag", BagFile, (b"#ROSBAG V", b"rosbag2_bagfile_information"), (".bag", ".db3", ".zstd")),
    FileKind("a WPILog", WpilogFile, (b"WPILOG",), (".wpilog",)),
    FileKind("a ULog", UlogFile, (b"ULog\x01\x12\x35",), (".ulg",)),
    FileKind("an HDF5 file", Hdf5File, (b"MATLAB 7.", b"\x89HDF"), (".h5", ".hdf5")),
    FileKind("a MAT file", MatFile, (b"MATLAB 5.0",), (".mat",)),
    FileKind("a NumPy archive", NpzFile, suffixes=(".npz",)),
    FileKind("a NumPy array", NpyFile, (b"\x93NUMPY",)),
    FileKind("a LabVIEW measurement file", LvmFile, (b"LabVIEW Measurement",)),
    FileKind("a TDMS file", TdmsFile, (b"TDSm",), (".tdms",)),
    FileKind("a WAV file", WavFile, (b"RIFF", b"RF64", b"BW64"), (".wav",)),
    FileKind("a universal file", UffFile, UFF_STARTS, (".uff", ".unv")),
    FileKind("an MDF file", MdfFile, (b"MDF     ", b"UnFinMF "), (".mf4", ".mdf")),
    FileKind("an oscilloscope export", ScopeFile, (b"X,", b"Record Length,", b'"Record Length",')),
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
    reader = next((kind.reader for kind in matches if kind.reader), None)
    if reader is None:
        raise InputError(
            f"{printable(str(path))} is {matches[0].description}, which rtid does not read.\n"
            "Try: export the data as CSV"
        )
    return reader(path)
