"""The time records of universal files: datasets 58 and 58b, with the units of dataset 164."""

import hashlib
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from rtid import limits
from rtid.errors import InputError
from rtid.streams.quoting import printable
from rtid.streams.source import StreamEvent
from rtid_host.sources.files.columns import SECONDS, distinct, listed, row_ranges
from rtid_host.sources.files.signal_file import SignalFile
from rtid_host.sources.groups import Group, Piece

Record = Mapping[str, Any]

_FUNCTION, _UNITS = 58, 164
_TIME_RESPONSE, _TIME, _IEEE = 1, 17, 2
_DIRECTIONS = ("", "X", "Y", "Z", "RX", "RY", "RZ")
# Dataset 164 says how many of the file's units make a metre and a newton.
_LENGTHS = {"m": 1.0, "cm": 100.0, "mm": 1000.0, "ft": 1 / 0.3048, "in": 1 / 0.0254}
_FORCES = {
    "N": 1.0,
    "cN": 100.0,
    "mN": 1000.0,
    "kN": 1e-3,
    "lbf": 0.2248089,
    "kgf": 0.1019716,
    "pdl": 7.233014,
}
# By the ordinate's data type: along an axis, and about it.
_QUANTITIES = {
    8: ("{length}", "rad"),
    9: ("{force}", "{force}*{length}"),
    11: ("{length}/s", "rad/s"),
    12: ("{length}/s^2", "rad/s^2"),
    13: ("{force}", "{force}*{length}"),
    15: ("{force}/{length}^2", "{force}/{length}"),
}


def _label(record: Record, key: str) -> str:
    text = str(record.get(key, "")).strip()
    return "" if text.upper() == "NONE" else text


def _is_time(record: Record) -> bool:
    kind, abscissa = record["func_type"], record["abscissa_spec_data_type"]
    unit = _label(record, "abscissa_axis_units_lab").lower()
    stated = (kind == _TIME_RESPONSE and abscissa in (0, 1, _TIME)) or (kind == 0 and abscissa == _TIME)
    return stated and unit in ("", *SECONDS) and record["ord_data_type"] in (2, 4)


def _seconds(record: Record) -> float:
    return SECONDS.get(_label(record, "abscissa_axis_units_lab").lower(), 1.0)


def _names(record: Record) -> list[str]:
    """Its title, or else its point and direction, such as 12+Z."""
    way = record["rsp_dir"]
    direction = ("-" if way < 0 else "+") + _DIRECTIONS[abs(way)] if 0 < abs(way) < len(_DIRECTIONS) else ""
    entity, node = _label(record, "rsp_ent_name"), str(record["rsp_node"] or "")
    point = (":".join(filter(None, (entity, node))) or "0" * bool(direction)) + direction
    title, quantity = _label(record, "id1"), _label(record, "ordinate_axis_lab")
    return [title, point, quantity, ".".join(filter(None, (point, title or quantity))) or "record"]


def _system_unit(record: Record, system: Record | None) -> str:
    if system is None:
        return ""
    length, force = (
        next(
            (name for name, size in known.items() if math.isclose(size, system[key], rel_tol=1e-4)),
            f"({1 / system[key]:g} {si})",
        )
        for key, known, si in (("length", _LENGTHS, "m"), ("force", _FORCES, "N"))
    )
    if record["ordinate_spec_data_type"] == 1:
        powers = ((force, record["ordinate_force_unit_exp"]), (length, record["ordinate_len_unit_exp"]))
        return "*".join(unit if power == 1 else f"{unit}^{power}" for unit, power in powers if power)
    forms = _QUANTITIES.get(record["ordinate_spec_data_type"], ("", ""))
    return forms[abs(record["rsp_dir"]) > 3].format(length=length, force=force)


def _spelling(unit: str) -> str:
    return re.sub(r"[ ^*·.()-]", "", unit.replace("²", "2"))


def _rate(step: float) -> float:
    """The step has six digits, so 9.76562E-04 is 1,024 Hz."""
    if not 0 < step < math.inf:
        raise ValueError(f"a time step of {step}")
    return float(round(1 / step)) if math.isclose(round(1 / step) * step, 1, rel_tol=5e-6) else 1 / step


class UffFile(SignalFile):
    form = "UFF"
    _fix = "export time records as dataset 58, in ASCII"

    def _list(self, file: BinaryIO) -> list[Group]:
        size = self._path.stat().st_size
        if size > limits.UFF_BYTES:
            raise InputError(
                f"{self.name} is larger than {limits.UFF_BYTES >> 20} MiB.\n"
                "Try: export fewer or shorter records"
            )
        file.seek(max(0, size - 256))
        self._cut = not file.read().rstrip(b" \r\n\0\x1a").endswith(b"    -1")
        self._uff = self._library("pyuff").UFF(str(self._path))
        records, implied = self._headers()
        names = dict(zip(records, distinct(map(_names, records.values()), ("t",)), strict=True))
        labels = {at: _label(record, "ordinate_axis_units_lab") for at, record in records.items()}
        units = {at: printable(labels[at] or implied[at]) for at in records}
        if odd := [at for at in records if implied[at] and _spelling(units[at]) != _spelling(implied[at])]:
            both = listed([f"{names[at]} ({units[at]}, not {implied[at]})" for at in odd])
            self.notes.append(
                f"A record's unit label is used where dataset 164 implies another unit: {both}."
            )
        alike = defaultdict(list)
        for at, record in records.items():
            even = record["abscissa_spacing"] == 1
            times = (
                (record["abscissa_min"], record["abscissa_inc"])
                if even
                else hashlib.blake2b(self._read(at, "x").tobytes()).digest()
            )
            alike[record["num_pts"], _seconds(record), times].append(at)
        self._members: dict[Group, list[int]] = {}
        for (rows, unit, _), members in sorted(alike.items(), key=lambda item: -item[0][0] * len(item[1])):
            first = records[members[0]]
            even = first["abscissa_spacing"] == 1
            group = Group(
                tuple(names[at] for at in members),
                {names[at]: units[at] for at in members if units[at]},
                rows,
                stamped=not even,
                rate=_rate(first["abscissa_inc"] * unit) if even else None,
                start=first["abscissa_min"] * unit if even else 0.0,
            )
            self._members[group] = members
        return list(self._members)

    def _headers(self) -> tuple[dict[int, Record], dict[int, str]]:
        """The time records by their places in the file, and the units that dataset 164 gives them."""
        records, implied, others, system = {}, {}, [], None
        for at, kind in enumerate(self._uff.get_set_types()):
            if kind == _UNITS:
                system = self._uff.read_sets(at)
            elif kind == _FUNCTION:
                record = self._uff.read_sets(at, header_only=True)
                if not _is_time(record):
                    others.append(next(filter(None, _names(record))))
                elif record["num_pts"] > limits.UFF_POINTS:
                    raise InputError(
                        f"{self.name} has a record of more than {limits.UFF_POINTS:,} points.\n"
                        "Try: export shorter records"
                    )
                elif record["binary"] and record["fp_format"] != _IEEE:
                    raise ValueError("its binary numbers are not IEEE 754")
                elif record["num_pts"] > 0:
                    records[at], implied[at] = record, _system_unit(record, system)
        if others:
            self.notes.append(
                f"Left out {listed(others)}: spectra or other functions that are no real time record."
            )
        if not records:
            cause = " ".join(
                [
                    "is cut short before the end of a time record." if self._cut else "holds no time record.",
                    *self.notes,
                ]
            )
            raise InputError(f"{self.name} {cause}\nTry: {self._fix}")
        return records, implied

    def _read(self, at: int, key: str) -> NDArray[np.float64]:
        record = self._uff.read_sets(at)
        values, rows = np.asarray(record[key], np.float64), record["num_pts"]
        if not 0 <= len(values) - rows < (1 if record["binary"] else 6):  # a last line may be filled up
            raise ValueError(f"dataset {at + 1} states {rows} points and holds {len(values)}")
        return values[:rows] * (_seconds(record) if key == "x" else 1)

    def _pieces(self, groups: Sequence[Group]) -> Iterator[Piece]:
        if self._cut:
            yield StreamEvent(
                "warning", f"{self.name} is cut short, and its last dataset is left out. Try: export it again"
            )
        for group in groups:
            members = self._members[group]
            columns = [self._read(members[0], "x")] if group.stamped else []
            columns += [self._read(at, "data") for at in members]
            for rows in row_ranges(len(columns[0]), len(columns)):
                yield group, np.column_stack([column[rows] for column in columns])
