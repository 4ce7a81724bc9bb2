"""Readers for stored data. A new kind of file is one entry in KINDS."""

from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

from rtid.errors import InputError
from rtid.streams.quoting import printable
from rtid.streams.source import Source
from rtid.streams.text.encoding import Transcoder
from rtid_host.sources.files import foreign
from rtid_host.sources.files.delimited import DelimitedFile, open_binary, tags_in
from rtid_host.sources.files.json_file import JsonFile, is_json
from rtid_host.sources.files.packed import PACKED_SUFFIXES, unpacker_of
from rtid_host.sources.files.tagged import TaggedFile
from rtid_host.sources.files.twincat import TwinCatFile, is_twincat
from rtid_host.sources.files.workbook import WORKBOOK_STARTS, is_workbook

_START = 1 << 16  # bytes that choose the reader
_WORKBOOK = "workbook:WorkbookFile"
_UFF_STARTS = (b"    -1\n  ", b"    -1\r\n  ", b"    -1" + b" " * 58)


@dataclass(frozen=True)
class FileKind:
    description: str
    reader: str  # its module here and its name. It is loaded only when needed, to start quickly.
    signatures: tuple[bytes, ...] = ()
    suffixes: tuple[str, ...] = ()
    text: bool = False  # it is read from start to end, so it may be compressed


KINDS = (
    FileKind("an MCAP file", "recording:open_mcap", (b"\x89MCAP0",), (".mcap",)),
    FileKind(
        "a ROS bag",
        "robots.bag:BagFile",
        (b"#ROSBAG V", b"rosbag2_bagfile_information"),
        (".bag", ".db3", ".zstd"),
    ),
    FileKind("a WPILog", "robots.wpilog:WpilogFile", (b"WPILOG",), (".wpilog",)),
    FileKind("a ULog", "robots.ulog:UlogFile", (b"ULog\x01\x12\x35",), (".ulg",)),
    FileKind("an HDF5 file", "hdf5:Hdf5File", (b"MATLAB 7.", b"\x89HDF"), (".h5", ".hdf5")),
    FileKind("a MAT file", "mat:MatFile", (b"MATLAB 5.0",), (".mat",)),
    FileKind("a NumPy archive", "npz:NpzFile", suffixes=(".npz",)),
    FileKind("a NumPy array", "npz:NpyFile", (b"\x93NUMPY",)),
    FileKind("a LabVIEW measurement file", "lvm:LvmFile", (b"LabVIEW Measurement",), text=True),
    FileKind("a TDMS file", "tdms:TdmsFile", (b"TDSm",), (".tdms",)),
    FileKind("a WAV file", "wav:WavFile", (b"RIFF", b"RF64", b"BW64"), (".wav",)),
    FileKind("a universal file", "uff:UffFile", _UFF_STARTS, (".uff", ".unv")),
    FileKind("an MDF file", "mdf:MdfFile", (b"MDF     ", b"UnFinMF "), (".mf4", ".mdf")),
    FileKind(
        "an oscilloscope export",
        "scopes:ScopeFile",
        (b"X,", b"Record Length,", b'"Record Length",'),
        text=True,
    ),
    FileKind("a spreadsheet", _WORKBOOK, suffixes=(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")),
    FileKind("a Parquet file", "parquet:ParquetFile", (b"PAR1\x15",), (".parquet",)),
    FileKind("an ArduPilot log", "ardupilot:ArduPilotFile", (b"FMT, ", b"FMT,128,"), text=True),
)


def open_file(path: Path) -> Source:
    """Chooses the reader by the first bytes, then by the suffix, then by how the text looks."""
    with open_binary(path) as file:
        start, packed = file.read(_START), unpacker_of(file) is not None
    name = printable(str(path))
    suffix = (Path(path.stem) if packed and path.suffix.lower() in PACKED_SUFFIXES else path).suffix.lower()
    matches = [kind for kind in KINDS if start.startswith(kind.signatures)]
    matches += [kind for kind in KINDS if suffix in kind.suffixes]
    if not start.startswith(WORKBOOK_STARTS):  # instruments give their text the suffix .xls
        matches = [kind for kind in matches if kind.reader != _WORKBOOK]
    elif not matches and is_workbook(start):
        matches = [kind for kind in KINDS if kind.reader == _WORKBOOK]
    for kind in matches:
        if packed and not kind.text:
            raise InputError(
                f"{name} is {kind.description}, compressed.\nTry: unpack it, and name the result"
            )
        source: Source = resolve_name(f"{__name__}.{kind.reader}")(path)
        return source
    text = Transcoder().convert(start, final=True)
    other = foreign.by_signature(start) or foreign.by_signature(text)
    if other is None:
        if is_json(text):
            return JsonFile(path)
        if is_twincat(text):
            return TwinCatFile(path)
    if other := other or foreign.by_look(text, suffix):
        raise InputError(
            f"{name} is {other.description}, and rtid reads no samples from it.\nTry: {other.fix}"
        )
    tags = tags_in(path)
    return TaggedFile(path, tags) if tags else DelimitedFile(path, one_table=True)
