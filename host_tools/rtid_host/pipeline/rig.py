"""A run's settings from their layers: a rig file or a recording below, and the flags on top.

A layer is a dict by flag name. It holds only what was said, in the flags' own spelling or as TOML types.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from rtid import checks, toml_file
from rtid.errors import InputError
from rtid.models.settings import ROLES
from rtid_host.pipeline.settings import ChannelSettings, RunSettings, StreamSettings

VERSION = 1

Layer = dict[str, Any]


def _parts(value: Any) -> list[Any]:
    items = value if isinstance(value, list | tuple) else [value]
    return [
        part.strip() if isinstance(part, str) else part
        for item in items
        for part in (item.split(",") if isinstance(item, str) else [item])
    ]


def _refuse(flag: str, kind: str, value: Any, example: str) -> InputError:
    return InputError(f"{flag} takes {kind}, not {checks.brief(value)}.\nTry: {flag} {example}")


def _name(flag: str, value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise _refuse(flag, "a name", value, "NAME")
    return str(value)


def _names(flag: str, value: Any) -> list[str]:
    # In a list, a name may hold a comma.
    listed = isinstance(value, list) and flag not in ("--with", "--without")
    parts = [_name(flag, part) for part in (value if listed else _parts(value))]
    if not all(parts):
        raise InputError(f"{flag} has an empty name.\nTry: {flag} A,B with no space after the comma")
    return parts


def _number(flag: str, value: Any) -> float:
    try:
        if not isinstance(value, bool):
            return float(value)
    except (TypeError, ValueError, OverflowError):
        pass
    raise _refuse(flag, "a number", value, "2.5")


def _whole(flag: str, value: Any) -> int:
    try:
        return int(str(value))
    except ValueError:
        raise _refuse(flag, "whole numbers", value, "15,10" if flag == "--hidden" else "3") from None


def _switch(flag: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"{flag[2:]} is true or false, not {checks.brief(value)}.\nTry: {flag[2:]} = true")
    return value


def _mass(flag: str, value: Any) -> list[Any]:
    return [
        [_number(flag, each) for each in part] if isinstance(part, list) else _number(flag, part)
        for part in _parts(value)
    ]


def _pairs(flag: str, value: Any, form: str) -> dict[str, Any]:
    if isinstance(value, dict):
        return value
    pairs: dict[str, Any] = {}
    for text in value if isinstance(value, list | tuple) else [value] if value else []:
        key, _, rest = (part.strip() for part in str(text).rpartition("="))
        if not key or not rest:
            raise _refuse(
                flag, f"NAME={form}", text, f"{key or rest or 'NAME'}={'deg' if form == 'UNIT' else 2.5}"
            )
        if key in pairs:
            raise InputError(f'{flag} names "{key}" twice.\nTry: one {flag} for each name')
        pairs[key] = rest
    return pairs


def number_list(flag: str, value: Any) -> list[float]:
    return [_number(flag, part) for part in _parts(value)]


def numbers(flag: str, value: Any) -> dict[str, float]:
    return {key: _number(f"{flag} {key}", each) for key, each in _pairs(flag, value, "NUMBER").items()}


def _samples(flag: str, value: Any) -> list[int | None]:
    try:
        first, last = value if isinstance(value, list) else str(value).split(":")
        return [int(first or 0), None if last in ("", None) else int(last)]
    except (TypeError, ValueError, OverflowError):
        raise _refuse(flag, "START:STOP", value, "0:5000") from None


_Reader = Callable[[str, Any], Any]
_OPTIONS: dict[str, _Reader] = {
    "bandwidth": _number,
    "with": _names,
    "without": _names,
    "fix": numbers,
    "memory": _number,
    "learner": _name,
    "hidden": lambda flag, value: [_whole(flag, part) for part in _parts(value)],
    "replays": _whole,
    "learning-rate": _number,
    "degree": _whole,
    "separable": _switch,
    "lags": _whole,
    "mass": _mass,
    "hysteresis": _switch,
    "rule": _name,
    "seed": _whole,
}
_READERS: dict[str, _Reader] = {
    "model": _name,
    **dict.fromkeys(ROLES, _names),
    "time": _name,
    "rate": _number,
    "unit": lambda flag, value: {key: _name(flag, unit) for key, unit in _pairs(flag, value, "UNIT").items()},
    "scale": numbers,
    "samples": _samples,
    "duration": _number,
    "baud": _whole,
    "reconnect": _number,
    "until": lambda flag, value: _number(flag, value.removesuffix("%") if isinstance(value, str) else value),
    **_OPTIONS,
}
_ARGUMENTS = {
    "with": "with_groups",
    "without": "without_groups",
    "fix": "fixed",
    "learning-rate": "learning_rate",
}
_SYNONYMS = {argument: flag for flag, argument in _ARGUMENTS.items()} | {"units": "unit", "scales": "scale"}


def layer(values: Mapping[str, Any]) -> Layer:
    """Checks the values, and gives each its one form."""
    said = {_SYNONYMS.get(key, key): value for key, value in values.items() if value is not None}
    return {
        key: _READERS[checks.one_of("setting", key, _READERS)](f"--{key}", value)
        for key, value in said.items()
    }


def read(path: Path) -> Layer:
    fields = toml_file.parse(toml_file.read_text(path), str(path))
    if (version := fields.pop("version", VERSION)) != VERSION:
        raise InputError(
            f"{path} is a rig file of version {checks.brief(version)}, and this rtid reads {VERSION}.\n"
            f"Try: a newer rtid, or version = {VERSION}"
        )
    if "terms" in fields:
        raise InputError(f"{path} is a term table, not a rig file.\nTry: --model {path}")
    try:
        found = layer(fields)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if found.get("model", "").lower().endswith(".toml"):
        found["model"] = str(path.parent / Path(found["model"]).expanduser())
    return found


def over(lower: Layer, upper: Layer) -> Layer:
    merged = lower | upper
    for key in ("unit", "scale", "fix"):
        if key in lower and key in upper:
            named = {name.casefold() for name in upper[key]}
            merged[key] = {k: v for k, v in lower[key].items() if k.casefold() not in named} | upper[key]
    for key, opposite in (("with", "without"), ("without", "with")):
        if key in lower:
            kept = [name for name in lower[key] if name not in upper.get(opposite, ())]
            merged[key] = list(dict.fromkeys([*kept, *upper.get(key, ())]))
    for key, rival in (("time", "rate"), ("rate", "time")):
        if key in upper and rival not in upper:
            merged.pop(rival, None)
    # A scale or a unit belongs to its channel, and goes when a flag replaces that channel.
    replaced = {name for role in ROLES if role in upper for name in lower.get(role, ())}
    replaced -= {name for role in ROLES for name in merged.get(role, ())}
    for key in ("unit", "scale"):
        if key in merged:
            merged[key] = {
                k: v for k, v in merged[key].items() if k not in replaced or k in upper.get(key, ())
            }
    return merged


def options(said: Layer) -> Layer:
    """The part that shapes the model and its learner."""
    return {key: value for key, value in said.items() if key in _OPTIONS}


def settings(said: Layer) -> RunSettings:
    start, stop = said.get("samples", (0, None))
    return RunSettings(
        said.get("model"),
        {_ARGUMENTS.get(key, key): value for key, value in options(said).items()},
        ChannelSettings(
            {role: tuple(said[role]) for role in ROLES if role in said},
            said.get("time"),
            said.get("rate"),
            said.get("scale", {}),
            said.get("unit", {}),
        ),
        StreamSettings(
            said.get("baud", StreamSettings.baud),
            start,
            stop,
            said.get("duration"),
            said.get("reconnect", StreamSettings.reconnect),
        ),
        said.get("until"),
    )
