"""The files of a ROS 2 bag, which may be split and compressed."""

import re
from contextlib import ExitStack
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory

import zstandard

from rtid import extras, limits
from rtid.errors import InputError
from rtid.streams.quoting import printable
from rtid_host.sources.files.delimited import open_binary
from rtid_host.sources.files.robots.storage import ZSTD, Storage

METADATA = "metadata.yaml"
METADATA_KEY = "rosbag2_bagfile_information"


def bag_in(folder: Path) -> Path | None:
    """The folder's metadata, or else the first file that a killed recorder left. None if it is no bag."""
    try:
        if (folder / METADATA).is_file():
            with open_binary(folder / METADATA) as file:
                if METADATA_KEY.encode() in file.read(4096):
                    return folder / METADATA
        return next(iter(numbered_files(folder)), None)
    except OSError:
        return None


def numbered_files(folder: Path) -> list[Path]:
    pattern = re.compile(re.escape(folder.resolve().name) + r"_(\d+)\.(?:db3|mcap)(?:\.zstd)?")
    paths = sorted(folder.iterdir(), reverse=True)  # so that an unpacked copy wins
    found = {int(match[1]): path for path in paths if (match := pattern.fullmatch(path.name))}
    return [found[number] for number in sorted(found) if found[number].is_file()]


def listed_files(metadata: Path, user: str) -> list[Path]:
    """Only the last part of each path counts, so nothing outside the folder is read."""
    yaml = extras.library("ruamel.yaml", "logs", user)
    if metadata.stat().st_size > limits.LOG_DEFINITION_BYTES:
        raise InputError(
            f"The metadata of {user} is larger than {limits.LOG_DEFINITION_BYTES >> 20} MiB.\n"
            "Try: name the bag's .db3 or .mcap files"
        )
    names = yaml.YAML(typ="safe").load(metadata.read_bytes())[METADATA_KEY]["relative_file_paths"]
    return list(dict.fromkeys(metadata.parent / PureWindowsPath(name).name for name in names))


def storages(paths: list[Path], resources: ExitStack) -> list[Storage]:
    """A file that is compressed whole is unpacked into a temporary one."""
    found, room = [], limits.UNPACKED_BYTES
    for path in paths:
        name = printable(str(path))
        with open_binary(path) as file:
            if file.read(len(ZSTD)) == ZSTD:
                file.seek(0)
                path = Path(resources.enter_context(TemporaryDirectory(prefix="rtid-")), "bag")
                reader = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
                with path.open("wb") as copy:
                    while data := reader.read(1 << 20):
                        if (room := room - len(data)) < 0:
                            raise InputError(
                                f"{name} unpacks to more than {limits.UNPACKED_BYTES >> 20} MiB.\n"
                                "Try: unpack it with zstd -d, and name the unpacked file"
                            )
                        copy.write(data)
        found.append(Storage(path, name))
    return found
