"""Reads a file that a user named, without trusting its size."""

import os
from pathlib import Path

from rtid.errors import InputError


def read_bounded(path: str | os.PathLike[str], limit: int, fix: str) -> bytes:
    """Up to one byte past `limit`, so that the caller can tell a file that is too large."""
    try:
        with Path(path).expanduser().open("rb") as file:
            return file.read(limit + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"Cannot read {path}: {cause}.\nTry: {fix}") from None
