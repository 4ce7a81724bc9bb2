"""Lists the vectors in a tree of variables: MAT, HDF5 and NumPy files.

A value of the tree is a `Struct`, a list (a struct array or cell array), text, an array or a `Unreadable`.
"""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rtid.streams.text.header import name_columns
from rtid.streams.text.unit_fields import is_unit_field, units_in_fields
from rtid_host.sources.files.arrays import Runs
from rtid_host.sources.files.columns import REAL_KINDS, SECONDS, Columns, distinct, listed
from rtid_host.sources.files.timelines import has_time, is_time_name, timelines

MOST_MATRIX_CHANNELS = 64  # a wider matrix is an image or a model, not a log
_WIDE = (
    f"more than {MOST_MATRIX_CHANNELS} columns or two dimensions. Save the columns that you need as vectors"
)
_CELLS = "single numbers in cells. Save them as vectors, as with cell2mat"
_LABEL_FIELDS = ("label", "name", "title")
_PORT = re.compile(r"(?:In|Out)\d*|Value")  # what ControlDesk calls any block's signal


@dataclass(frozen=True)
class Unreadable:
    reason: str  # "what it is. How to save it instead"


COMPLEX = Unreadable("complex. Save the real and imaginary parts as vectors")


@dataclass(frozen=True)
class Struct:
    fields: Mapping[str, Any]
    rate: float | None = None
    start: float | None = None


@dataclass(frozen=True)
class Stored:
    """An array with what the file says about it. Only the rows asked for are read from it."""

    array: Any
    transposed: bool = False
    unit: str = ""
    rate: float | None = None
    start: float | None = None


@dataclass(frozen=True)
class _Spot:
    name: str = ""
    key: str = ""
    place: tuple[str, ...] = ()
    trailing: bool = False
    siblings: Collection[str] = field(default_factory=tuple)

    def inside(self, key: str, siblings: Collection[str] = ()) -> "_Spot":
        place = (*self.place, self.key) if self.name else self.place
        return _Spot(f"{self.name}.{key}" if self.name else key, key, place, self.trailing, siblings)

    def element(self, number: int, brackets: str = "()") -> "_Spot":
        index = f"{brackets[0]}{number}{brackets[1]}"
        return _Spot(self.name + index, self.key + index, self.place, True)


def _array(value: Any) -> Any:
    array = value.array if isinstance(value, Stored) else value
    return array if hasattr(array, "dtype") and array.shape is not None else None


def _count(value: Any) -> int:
    """Of its real numbers."""
    array = _array(value)
    return math.prod(array.shape) if array is not None and array.dtype.kind in REAL_KINDS else 0


def _numbers(value: Any) -> NDArray[np.float64]:
    return np.asarray(_array(value)[()], np.float64).ravel()


def _text(struct: Struct, *keys: str) -> str:
    texts = {key.lower(): value for key, value in struct.fields.items() if isinstance(value, str)}
    return next((text for key in keys if (text := texts.get(key, "").replace('"', "").strip("<> "))), "")


def _elements(value: Any) -> list[Struct]:
    """Of a struct, or of several with the same fields."""
    elements = value if isinstance(value, list) else [value]
    alike = all(
        isinstance(each, Struct) and each.fields.keys() == elements[0].fields.keys() for each in elements
    )
    return elements if alike else []


def _signal_keys(struct: Struct) -> list[str]:
    """Simulink's `dimensions` is a vector too."""
    return [
        key
        for key, value in struct.fields.items()
        if (_count(value) > 1 or isinstance(value, Unreadable)) and not is_time_name(key)
        if key not in ("dimensions", "plotStyle", "valueDimensions")
    ]


def _units_beside(struct: Struct) -> dict[str, str]:
    """By field, from text such as `unit` or `q_unit`, or from a struct `units`."""
    texts = {key: [value] for key, value in struct.fields.items() if isinstance(value, str)}
    for key, value in struct.fields.items():
        if isinstance(value, Struct) and is_unit_field(key):
            texts |= {f"{key}.{name}": [text] for name, text in value.fields.items() if isinstance(text, str)}
    vectors = [key for key, value in struct.fields.items() if _count(value) > 1]
    return units_in_fields(texts, vectors, "a struct")


def _are_signals(elements: Sequence[Struct]) -> bool:
    if {"values", "dimensions"} <= elements[0].fields.keys():
        return True
    return all(_text(each, *_LABEL_FIELDS) and len(_signal_keys(each)) <= 1 for each in elements)


def _as_samples(elements: Sequence[Struct]) -> Struct | None:
    """A struct array with an element for each sample, as a struct of vectors."""
    fields: dict[str, Any] = {}
    for key in elements[0].fields:
        values = [each.fields[key] for each in elements]
        if inner := _elements(values):
            fields[key] = _as_samples(inner)
            if fields[key] is None:
                return None
        elif all(isinstance(value, Unreadable) for value in values):
            fields[key] = values[0]
        elif any(isinstance(value, Struct | list | Unreadable) for value in values):
            return None
        elif width := max(map(_count, values)):
            widest = 1 if is_time_name(key) else min(len(elements) - 1, MOST_MATRIX_CHANNELS)
            if width > widest or any(_count(value) not in (0, width) for value in values):
                return None
            fields[key] = np.array(
                [_numbers(value) if _count(value) else np.full(width, np.nan) for value in values]
            )
    return Struct(fields)


class _Field:
    """One field of an array of records, read by rows."""

    def __init__(self, records: Any, key: str) -> None:
        self._records, self._key = records, key
        self.dtype = records.dtype[key].base
        self.shape = (*records.shape, *records.dtype[key].shape)

    def __getitem__(self, index: tuple[slice, ...]) -> Any:
        return self._records[index[0]][self._key][(slice(None), *index[1:])]


class _Walk:
    def __init__(self, *, alone: bool = False, in_run: bool = False) -> None:
        self.skipped: defaultdict[str, list[str]] = defaultdict(list)
        self.runs: list[tuple[_Spot, list[Struct]]] = []
        self._labels: dict[Columns, list[str]] = {}
        self._alone = alone  # the file has one array, whose fields need no prefix
        self._in_run = in_run

    def columns(self, value: Any, spot: _Spot) -> list[Columns]:
        """A labelled signal goes by its label, unless another signal could have that name."""
        found = list(self._value(value, spot))
        labelled = [(each, at) for each in found if each in self._labels for at in range(len(each.names))]
        prefix = f"{spot.name}." if spot.name else ""
        choices = (
            [f"{prefix}{label}{at + 1 if len(each.names) > 1 else ''}" for label in self._labels[each]]
            + [each.names[at]]
            for each, at in labelled
        )
        names = iter(
            distinct(choices, {name for each in found if each not in self._labels for name in each.names})
        )
        return [
            replace(each, names=tuple(next(names) for _ in each.names)) if each in self._labels else each
            for each in found
        ]

    def _value(self, value: Any, spot: _Spot) -> Iterator[Columns]:
        if isinstance(value, Unreadable):
            self.skipped[value.reason].append(spot.name)
        elif isinstance(value, Struct):
            yield from self._struct(value, spot)
        elif isinstance(value, list):
            yield from self._list(value, spot)
        elif _array(value) is not None:
            yield from self._stored(value if isinstance(value, Stored) else Stored(value), spot)

    def _struct(self, struct: Struct, spot: _Spot) -> Iterator[Columns]:
        fields = dict(struct.fields)
        found: list[Columns] = []
        rasters, signals = _elements(fields.get("X")), _elements(fields.get("Y"))
        if rasters and signals and "Data" in rasters[0].fields and "Data" in signals[0].fields:
            del fields["X"], fields["Y"]
            found += self._control_desk(rasters, signals, spot)
        units = _units_beside(struct)
        for key, value in fields.items():
            for each in self._value(value, spot.inside(key, fields)):
                found.append(replace(each, unit=units[key]) if key in units and not each.unit else each)
        # A rate that is stated above vectors of several lengths could be that of any of them.
        lengths = {each.rows for each in found if not each.rate}
        longest = max(lengths, default=0)
        clear = all(rows <= MOST_MATRIX_CHANNELS for rows in lengths - {longest})
        for each in found:
            rate = each.rate or (struct.rate if clear and each.rows == longest else None)
            start = struct.start if each.start is None else each.start
            yield each if (rate, start) == (each.rate, each.start) else replace(each, rate=rate, start=start)

    def _control_desk(self, rasters: list[Struct], signals: list[Struct], spot: _Spot) -> Iterator[Columns]:
        """X has a time vector for each raster, and each signal of Y names its own."""

        def data(key: str, elements: list[Struct], number: int, raster: int) -> Iterator[Columns]:
            outer, element = spot.inside(key), elements[number - 1]
            inner = (outer.element(number) if len(elements) > 1 else outer).inside("Data")
            inner = replace(inner, place=(*outer.place, f"X({raster})"))
            for each in self._value(element.fields["Data"], inner):
                yield replace(each, unit=_text(element, "unit"))

        for number in range(1, len(rasters) + 1):
            for each in data("X", rasters, number, number):
                yield replace(each, key="time") if each.unit in ("", *SECONDS) else each
        for number, signal in enumerate(signals, 1):
            index = signal.fields.get("XIndex")
            fitting = [
                at
                for at, raster in enumerate(rasters, 1)
                if _text(raster, "raster") == _text(signal, "raster")
                and _count(raster.fields["Data"]) == _count(signal.fields["Data"])
            ]
            raster = int(_numbers(index)[0]) if _count(index) else fitting[0] if len(fitting) == 1 else 0
            name, path = _text(signal, "name"), _text(signal, "path").removeprefix("Model Root").strip("/")
            full = f"{path}/{name}" if path else name
            for each in data("Y", signals, number, raster):
                if name and len(signals) > 1:
                    self._labels[each] = [full] if _PORT.fullmatch(name) else [name, full]
                yield each

    def _list(self, values: list[Any], spot: _Spot) -> Iterator[Columns]:
        elements = _elements(values)
        if elements and _are_signals(elements) and any(map(_signal_keys, elements)):
            for number, element in enumerate(elements, 1):
                yield from self._signal(element, spot.element(number))
        elif elements and (samples := _as_samples(elements)):
            yield from self._struct(samples, replace(spot, trailing=True))
        elif elements and not self._in_run:
            self.runs.append((replace(spot, trailing=True), elements))
        else:
            if sum(_count(value) == 1 for value in values) > MOST_MATRIX_CHANNELS:
                self.skipped[_CELLS].append(spot.name)
            for number, value in enumerate(values, 1):
                yield from self._value(value, spot.element(number, "()" if elements else "{}"))

    def _signal(self, struct: Struct, spot: _Spot) -> Iterator[Columns]:
        """An element with a label and values, and perhaps a time of its own."""
        stated = _text(struct, *_LABEL_FIELDS)
        (label,), units = name_columns({0: stated}, {})
        unit = _text(struct, "unit", "units") or units.get(label, "")
        keys = _signal_keys(struct)
        timed = any(is_time_name(key) and _count(value) > 1 for key, value in struct.fields.items())
        for key, value in struct.fields.items():
            if _count(value) and key not in keys and not is_time_name(key):
                continue
            for found in self._value(value, spot.inside(key)):
                each = found
                if key in keys:
                    place = found.place if timed else spot.place
                    each = replace(found, key=label if stated else key, place=place, unit=unit)
                if stated and (key in keys or is_time_name(key)):
                    short = label if key in keys else f"{label}.{key}"
                    self._labels[each] = [short, ".".join((*spot.place[-1:], short))]
                yield each

    def _stored(self, stored: Stored, spot: _Spot) -> Iterator[Columns]:
        """Matrix `q` gives q1, q2, ... along its short side."""
        array = stored.array
        shape, kind = array.shape, array.dtype.kind
        if math.prod(shape) < 2 or kind in "SUO":
            return
        if array.dtype.names and len(shape) == 1:
            for key in array.dtype.names:
                inner = spot.inside(key, array.dtype.names)
                odd = spot.trailing or array.dtype[key].kind not in REAL_KINDS
                inner = replace(inner, name=key if self._alone else inner.name, trailing=odd)
                yield from self._stored(replace(stored, array=_Field(array, key), unit=""), inner)
            return
        axes = sorted((at for at, size in enumerate(shape) if size > 1), reverse=stored.transposed)
        axis = max(axes, key=lambda at: shape[at])
        width = math.prod(shape) // shape[axis]
        if kind not in REAL_KINDS + "mM" or len(axes) > 2 or width > MOST_MATRIX_CHANNELS:
            self.skipped[COMPLEX.reason if kind == "c" else _WIDE].append(spot.name)
            return

        def take(rows: slice) -> NDArray[Any]:
            values = np.moveaxis(array[(*[slice(None)] * axis, rows)], axis, 0).reshape(-1, width)
            if kind == "M":
                values = values - np.datetime64(0, "s")
            return np.asarray(values / np.timedelta64(1, "s") if kind in "mM" else values)

        names = [
            f"{spot.name}({n})" if f"{spot.key}{n}" in spot.siblings else f"{spot.name}{n}"
            for n in range(1, width + 1)
        ]
        yield Columns(
            tuple(names) if width > 1 else (spot.name or "1",),
            shape[axis],
            take,
            "time" if kind == "M" and not is_time_name(spot.key) else spot.key,
            spot.place,
            "s" if kind in "mM" else stored.unit,
            stored.rate,
            stored.start,
            spot.trailing or kind in "mM" or len(shape) > 2,
        )


def _with_outer_time(run: list[Columns], outer: Sequence[Columns], spot: _Spot) -> list[Columns]:
    """A time vector beside a struct array serves each run that has none."""
    borrowed = []
    for rows in dict.fromkeys(each.rows for each in run):
        beside = [
            each for each in outer if each.rows == rows and each.place == spot.place and has_time([each])
        ]
        if len(beside) == 1 and not has_time([each for each in run if each.rows == rows]):
            borrowed.append(replace(beside[0], names=(f"{spot.name}.{beside[0].key}",), trailing=True))
    return borrowed + run


def find_vectors(tree: Any, notes: list[str], *, alone: bool = False) -> list[Runs]:
    """`alone` says that the file holds one array."""
    walk, inner = _Walk(alone=alone), _Walk(in_run=True)
    columns = walk.columns(tree, _Spot())
    found: list[Runs] = []
    said: list[str] = []
    for spot, elements in walk.runs:
        filled = [run for element in elements if (run := inner.columns(element, spot))]
        runs = [timelines(_with_outer_time(run, columns, spot), said) for run in filled]
        forms = {
            tuple(
                (
                    line.names,
                    line.clock and line.clock.names,
                    line.rate,
                    *(each.unit for each in line.columns),
                )
                for line in run
            )
            for run in runs
        }
        if len(forms) == 1:
            found += map(list, zip(*runs, strict=True))
            if len(runs) > 1:
                said.append(f"The {len(runs)} elements of {listed([spot.name])} are read as runs of one rig.")
        elif forms:
            said.append(
                f"The elements of {listed([spot.name])} differ in their signals, so each has its own names."
            )
            for number, element in enumerate(elements, 1):
                own = spot.element(number)
                run = _with_outer_time(_Walk(in_run=True).columns(element, own), columns, own)
                found += ([line] for line in timelines(run, said))
    found = [[line] for line in timelines(columns, said)] + found
    for reason in {**walk.skipped, **inner.skipped}:
        names = dict.fromkeys(walk.skipped[reason] + inner.skipped[reason])
        said.append(f"Left out {listed([name or 'the array' for name in names])}: {reason}.")
    notes += dict.fromkeys(said)
    return found
