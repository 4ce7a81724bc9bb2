"""Writes a reference as CSV or as a C table."""

from pathlib import Path

import numpy as np

from rtid.atomic import is_stream, write_atomically
from rtid.errors import InputError
from rtid_host.excite.signals import Array
from rtid_host.run.table_kinds import SIGNAL_COMMENT, SIGNAL_DIGITS

C_SUFFIXES = (".h", ".c")


def require_format(path: Path) -> None:
    if path.suffix.lower() not in (".csv", *C_SUFFIXES) and not is_stream(path):
        raise InputError(f"A signal is written as .csv, .h or .c.\nTry: --out {path.stem}.csv")


def write(path: Path, motion: Array, rate: float) -> None:
    _, rows, axes = motion.shape
    if path.suffix.lower() in C_SUFFIXES:
        linkage = "static " if path.suffix.lower() == ".h" else ""
        lines = [
            f"{SIGNAL_COMMENT}, in the unit of its limits. It starts and ends at rest. */",
            f"#define EXCITE_RATE {rate:#.9g}f",
            f"#define EXCITE_ROWS {rows}",
            f"#define EXCITE_AXES {axes}",
            f"{linkage}const float excite_position[EXCITE_ROWS][EXCITE_AXES] = {{",
            *(
                "    {" + ", ".join(f"{value:.8e}f" for value in row) + "},"
                for row in motion[0].round(15).tolist()
            ),
            "};",
        ]
    else:
        names = [
            f"{stem}{axis + 1 if axes > 1 else ''}" for stem in ("q", "dq", "ddq") for axis in range(axes)
        ]
        table = np.column_stack([np.arange(rows) / rate, *motion]) + 0.0
        lines = [
            ",".join(["time", *names]),
            *(",".join(f"{value:.{SIGNAL_DIGITS}g}" for value in row) for row in table.tolist()),
        ]
    write_atomically(path, "\n".join([*lines, ""]).encode())
