"""The JSON of WPILib's SysId, and of frc-characterization before it: four tests of one mechanism."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from rtid.errors import InputError
from rtid.streams.quoting import printable, quote
from rtid.streams.source import StreamEvent
from rtid_host.sources.files.tables import left_out
from rtid_host.sources.groups import Group, Piece, new_run

TESTS = ("slow-forward", "slow-backward", "fast-forward", "fast-backward")
_SIDES = tuple(f"{side}_{name}" for name in ("voltage", "position", "velocity") for side in ("left", "right"))
_COLUMNS = {  # after the time, by the length of a row
    4: ("voltage", "position", "velocity"),
    9: (*_SIDES, "angle", "angular_rate"),
}
_OLDER_COLUMNS = {
    6: ("battery", "autospeed", "voltage", "position", "velocity"),
    9: ("battery", "autospeed", *_SIDES),
    10: ("battery", "autospeed", *_SIDES, "angle"),
}
_SYMBOLS = {
    "meters": "m",
    "feet": "ft",
    "inches": "in",
    "radians": "rad",
    "rotations": "rev",
    "degrees": "deg",
}


def is_sysid(content: Any) -> bool:
    tests = [content[name] for name in TESTS if name in content] if isinstance(content, dict) else []
    return any(isinstance(rows, list) and rows and isinstance(rows[0], list) for rows in tests)


class SysIdTable:
    def __init__(self, source: str, content: Mapping[str, Any]) -> None:
        runs = {name: content[name] for name in TESTS if content.get(name)}
        widths = {len(row) for rows in runs.values() for row in rows}
        current = "sysid" in content or widths == {4} or (widths == {9} and "test" in content)
        names = (_COLUMNS if current else _OLDER_COLUMNS).get(max(widths))
        if names is None or len(widths) > 1:
            raise InputError(
                f"{source} has SysId's tests, with rows of "
                f"{' and '.join(map(str, sorted(widths)[:4]))} values. "
                "SysId writes 4 or 9, and frc-characterization 6, 9 or 10.\n"
                "Try: save the rows as CSV, with the names of the columns"
            )
        self.notes = left_out("as tests without rows", (name for name in TESTS if name not in runs))
        unit, scale = content.get("units"), content.get("unitsPerRotation")
        if isinstance(unit, str) and isinstance(scale, int | float) and 0 < abs(scale) < np.inf:
            unit = _SYMBOLS.get(unit.lower(), printable(unit))
            self.notes.append(f"Positions and velocities are stored in turns, of {scale:g} {unit} each.")
        elif scale is None:
            unit, scale = "", 1.0
            self.notes.append("The file gives no unitsPerRotation, so positions and velocities have no unit.")
        else:
            raise InputError(
                f"{source} has {quote(str(scale))} {quote(str(unit))} as its units in each rotation.\n"
                'Try: set "unitsPerRotation" and "units", as in 0.478 and "Meters"'
            )
        by_ending = {"voltage": "V", "battery": "V", "position": unit, "velocity": unit and f"{unit}/s"}
        by_ending |= {"angle": "rad", "rate": "rad/s"} if current else {}
        units = {name: stated for name in names if (stated := by_ending.get(name.rpartition("_")[2]))}
        scales = [1.0] + [scale if name.endswith(("position", "velocity")) else 1.0 for name in names]
        arrays = {name: np.array(rows, np.float64) * scales for name, rows in runs.items()}
        self._runs = sorted(arrays.items(), key=lambda run: run[1][0, 0])
        self.groups = [Group(names, units, sum(map(len, runs.values())), stamped=True)]

    def pieces(self, groups: Sequence[Group]) -> Iterator[Piece]:
        for index, (name, rows) in enumerate(self._runs):
            if index:
                yield new_run(name)
            if count := int((~np.isfinite(rows)).any(axis=1).sum()):
                yield StreamEvent("damaged", f"rows of {name} lack a number", count=count)
            yield self.groups[0], rows[np.isfinite(rows[:, 0])]
