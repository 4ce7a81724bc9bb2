"""Tells by its content whether a file is one of rtid's outputs, which the like of it may replace."""

import csv
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from rtid import limits
from rtid.models.linkage import is_sealed
from rtid.models.model_file import FORMAT

HEAD_BYTES = 1 << 16
ROWS_SEEN = 50
MAT_TITLE = b"MATLAB 5.0 MAT-file, a model from rtid convert"
_MODEL = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{.*"format"\s*:\s*"%b"' % FORMAT.encode(), re.DOTALL)
_TITLE_WITHIN = 2048  # bytes


class OutputKind(NamedTuple):
    name: str
    # Takes the start of a file. None where not even a file of this kind is replaced without --force.
    matches: Callable[[bytes], bool] | None = None


def head_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEAD_BYTES)


def first_rows(head: bytes) -> list[list[str]]:
    """The header and the first whole rows of a CSV file. There is always a header, of one cell or more."""
    lines = head.decode(errors="replace").split("\n")[:-1]
    with suppress(csv.Error):
        if (rows := list(csv.reader(lines[: 1 + ROWS_SEEN]))) and rows[0]:
            return rows
    return [[""]]


def is_spelled(cell: str, spell: Callable[[float], str]) -> bool:
    """Whether this is just how `spell` would write that number."""
    try:
        return spell(float(cell)) == cell
    except ValueError:
        return False


def _is_report(head: bytes) -> bool:
    return head.lower().startswith(b"<!doctype html>") and b"<title>rtid: " in head[:_TITLE_WITHIN]


def _is_predictions(head: bytes) -> bool:
    *names, last = first_rows(head)[0]
    names = names[:-1] if names[-1:] == ["time"] else names
    return last == "row" and bool(names) and all(name.endswith("_predicted") for name in names)


def written_urdf(path: Path) -> OutputKind:
    """One that has been edited since is the user's own."""

    def matches(_: bytes) -> bool:
        return path.stat().st_size <= 2 * limits.TOML_BYTES and is_sealed(path.read_bytes())

    return OutputKind("an unedited URDF from rtid convert", matches)


MODEL = OutputKind("a model", lambda head: bool(_MODEL.match(head)))
MAT_MODEL = OutputKind("a MAT file from rtid convert", lambda head: head.startswith(MAT_TITLE))
REPORT = OutputKind("a report of rtid's", _is_report)
PREDICTIONS = OutputKind("a file of predictions", _is_predictions)
RECORDING = OutputKind("a recording")
