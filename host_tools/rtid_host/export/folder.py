"""Writes an export's files without losing anyone's own: all of them, or none."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import msgspec

from rtid.atomic import NO_ROOM, write_together
from rtid.errors import InputError

RECORD = ".rtid-export"  # the hash of each file as it was written
MOVED = ("example.c",)  # left by an earlier release, its main would replace the firmware's own


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _recorded(folder: Path) -> dict[str, str]:
    try:
        return msgspec.json.decode((folder / RECORD).read_bytes(), type=dict[str, str])
    except (OSError, msgspec.DecodeError):
        return {}


def write(folder: Path, files: Mapping[str, bytes], force: bool = False) -> list[str]:
    """Returns the edited files that it left alone, because the export has nothing new for them."""
    try:
        recorded, hashes, kept = _recorded(folder), {name: _hash(data) for name, data in files.items()}, []
        for name, new in hashes.items():
            path = folder / name
            if force or not path.exists() or _hash(path.read_bytes()) in (new, recorded.get(name)):
                continue
            if recorded.get(name) != new:
                raise InputError(
                    f"{path} has been edited, or is not from an export.\n"
                    "Try: --to with a new folder, or --force to replace it"
                )
            kept.append(name)
        changes: dict[Path, bytes | None] = {
            folder / name: data for name, data in files.items() if name not in kept
        }
        for name in MOVED:
            if (path := folder / name).is_file() and _hash(path.read_bytes()) == recorded.get(name):
                changes[path] = None
        write_together(changes | {folder / RECORD: msgspec.json.encode(recorded | hashes)})
    except OSError as error:
        if error.errno in NO_ROOM:
            raise
        raise InputError(
            f"Cannot write {error.filename or folder}: {error.strerror}.\nTry: --to with another folder"
        ) from None
    return kept
