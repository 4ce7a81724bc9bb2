"""Writes a signal as CSV or as a C table, and reads one back."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from rtid.atomic import is_stream, write_atomically
from rtid.bounded import read_bounded
from rtid.errors import InputError
from rtid_host.excite.signals import Array
from rtid_host.run.table_kinds import INJECTION_HEADER, MOTION_HEADER, SIGNAL_COMMENT, SIGNAL_DIGITS

C_SUFFIXES = (".h", ".c")
MOST_BYTES = 1 << 27
CLOCK_ERROR = 0.01  # periods, by which a time may be off


def require_format(path: Path) -> None:
    if path.suffix.lower() not in (".csv", *C_SUFFIXES) and not is_stream(path):
        raise InputError(f"A signal is written as .csv, .h or .c.\nTry: --out {path.stem}.csv")


def write(path: Path, motion: Array, rate: float) -> None:
    columns = dict(zip(("q", "dq", "ddq"), motion, strict=True))
    _write(path, columns, rate, "excite_position", "in the unit of its limits. It starts and ends at rest")


def write_injection(path: Path, signal: Array, rate: float) -> None:
    _write(
        path, {"r": signal}, rate, "excite_input", "to add to a controller's output. It starts and ends at 0"
    )


def read_injection(path: Path, rate: float) -> Array:
    """As (time, axes)."""
    return _read(
        path, rate, INJECTION_HEADER, "time,r or time,r1,r2", "a .csv file from rtid excite --max-input"
    )


def read_motion(path: Path, rate: float) -> Array:
    """As (3, time, axes)."""
    table = _read(path, rate, MOTION_HEADER, "time,q1,…,dq1,…,ddq1,…", "a .csv file from rtid excite --model")
    if table.shape[1] % 3:
        raise InputError(
            f"{path} lacks a q, dq or ddq of an axis.\nTry: a .csv file from rtid excite --model"
        )
    return np.array(np.hsplit(table, 3))


def _read(path: Path, rate: float, form: re.Pattern[str], columns: str, wanted: str) -> Array:
    header, *lines = read_bounded(path, MOST_BYTES, wanted).decode("utf-8-sig", "replace").split() or [""]
    table = np.empty((0, 0))
    if form.fullmatch(header) and len(lines) > 1:
        with suppress(ValueError):
            table = np.loadtxt(lines, delimiter=",", comments=None, ndmin=2)
    if table.shape[1] != len(header.split(",")) or not np.isfinite(table).all():
        raise InputError(f"{path} is not a table of numbers under {columns}.\nTry: {wanted}")
    if abs(table[:, 0] * rate - np.arange(len(table))).max() > CLOCK_ERROR:
        raise InputError(
            f"The times in {path} do not count from 0 at {rate:g} Hz.\n"
            "Try: the same --rate for excite and simulate"
        )
    return table[:, 1:]


def _write(path: Path, columns: Mapping[str, Array], rate: float, c_name: str, remark: str) -> None:
    """A C table holds the first of `columns` only."""
    first = next(iter(columns.values()))
    rows, axes = first.shape
    if path.suffix.lower() in C_SUFFIXES:
        linkage = "static " if path.suffix.lower() == ".h" else ""
        lines = [
            f"{SIGNAL_COMMENT}, {remark}. */",
            f"#define EXCITE_RATE {rate:#.9g}f",
            f"#define EXCITE_ROWS {rows}",
            f"#define EXCITE_AXES {axes}",
            f"{linkage}const float {c_name}[EXCITE_ROWS][EXCITE_AXES] = {{",
            *(
                "    {" + ", ".join(f"{value:.8e}f" for value in row) + "},"
                for row in first.round(15).tolist()
            ),
            "};",
        ]
    else:
        names = [f"{stem}{axis + 1 if axes > 1 else ''}" for stem in columns for axis in range(axes)]
        table = np.column_stack([np.arange(rows) / rate, *columns.values()]) + 0.0
        lines = [
            ",".join(["time", *names]),
            *(",".join(f"{value:.{SIGNAL_DIGITS}g}" for value in row) for row in table.tolist()),
        ]
    write_atomically(path, "\n".join([*lines, ""]).encode())
