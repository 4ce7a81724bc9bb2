"""A model's linear form as a MAT file. Users' names are values in it, and never name a variable."""

import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.io import savemat

from rtid.models.linear import FrequencyData, LinearSystem
from rtid.online import OnlineModel
from rtid_host.run.file_kinds import MAT_TITLE

TITLE_BYTES = 116
# Octave cuts text short by its count of characters, so units are spelled in ASCII.
_ASCII = str.maketrans({"·": "*", "²": "^2", "³": "^3", "±": "+-", "−": "-", "µ": "u", "°": "deg", "×": "x"})


def mat_file(model: OnlineModel, system: LinearSystem) -> bytes:
    result, names, units = model.result(), model.names(), model.units()
    unit_of = {name: unit for role in names for name, unit in zip(names[role], units[role], strict=True)}
    rate, verdict = result.stream.rate, result.verdict
    warnings = dict.fromkeys([*system.doubts, *(each.message for each in result.warnings)])
    variables = {
        **_arrays(system, rate),
        "InputName": _cells(system.inputs),
        "OutputName": _cells(system.outputs),
        "InputUnit": _cells(_plain(unit_of[name]) for name in system.inputs),
        "OutputUnit": _cells(_plain(unit_of[name]) for name in system.outputs),
        "model": result.model,
        "rate": _number(rate),
        "parameters": _structs(
            ("name", "value", "low", "high", "unit", "verdict"),
            [
                (name, *map(_number, (each.value, each.low, each.high)), _plain(each.unit), each.verdict)
                for name, each in result.parameters.items()
            ],
        ),
        "modes": _structs(
            ("kind", "frequency", "damping", "output"),
            [(each.kind, each.frequency, each.damping, each.output or "") for each in result.modes],
        ),
        "verdict": {
            "level": verdict.level,
            "summary": _plain(verdict.summary),
            "advice": _plain(verdict.advice),
        },
        "warnings": _cells(map(_plain, warnings)),
    }
    file = io.BytesIO()
    savemat(file, variables, oned_as="column")
    return MAT_TITLE.ljust(TITLE_BYTES) + file.getvalue()[TITLE_BYTES:]


def _arrays(system: LinearSystem, rate: float | None) -> Mapping[str, Any]:
    if isinstance(system, FrequencyData):
        return {
            "response": system.response,
            "omega": 2 * np.pi * system.frequency,
            "Ts": 1 / rate if rate else 0.0,
            "frequency": system.frequency,
            "coherence": system.coherence,
            "uncertainty": system.uncertainty,
            "supported": system.supported,
        }
    matrices = {"A": system.a, "B": system.b, "C": system.c, "D": system.d}
    return matrices | {"Ts": system.period, "u0": system.operating_input, "y0": system.operating_output}


def _number(value: float | None) -> float:
    return np.nan if value is None else float(value)


def _plain(text: str | None) -> str:
    return (text or "").translate(_ASCII)


def _cells(texts: Iterable[str]) -> NDArray[np.object_]:
    return np.array(list(texts), object).reshape(-1, 1)


def _structs(fields: Sequence[str], rows: list[tuple[Any, ...]]) -> NDArray[np.void]:
    return np.array(rows, [(name, object) for name in fields]).reshape(-1, 1)
