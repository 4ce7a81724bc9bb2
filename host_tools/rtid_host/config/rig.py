"""A run's settings from their layers: a rig file or a recording below, and the flags on top.

A layer is a dict by flag name. It holds only what was given, checked against the tables of options.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rtid import checks, models, toml_file
from rtid.errors import InputError
from rtid.models.options import OPTIONS
from rtid.samples import ROLES
from rtid_host.config.settings import ChannelSettings, RunSettings, StreamSettings
from rtid_host.config.source_options import RUN_OPTIONS, SOURCE_OPTIONS

VERSION = 1

Layer = dict[str, Any]

MODEL_FLAGS = {each.about.flag: each for each in OPTIONS.values() if each.about.flag}
FLAGS = RUN_OPTIONS | SOURCE_OPTIONS | MODEL_FLAGS
_SYNONYMS = {each.keyword: flag for flag, each in MODEL_FLAGS.items()} | {"units": "unit", "scales": "scale"}


def layer(values: Mapping[str, Any]) -> Layer:
    """Checks the values, and gives each its one form."""
    given = {_SYNONYMS.get(key, key): value for key, value in values.items() if value is not None}
    read = {
        key: FLAGS[checks.one_of("setting", key, FLAGS)].read(each, f"--{key}") for key, each in given.items()
    }
    return {key: list(each) if isinstance(each, tuple) else each for key, each in read.items()}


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
    if models.is_file(found.get("model", "")):
        found["model"] = str(path.parent / Path(found["model"]).expanduser())
    if "dbc" in found:
        found["dbc"] = str(path.parent / os.path.expanduser(found["dbc"]))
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


def options(flags: Layer) -> Layer:
    """The part that shapes the model and its learner."""
    return {key: value for key, value in flags.items() if key in MODEL_FLAGS}


def online(flags: Layer) -> Layer:
    """Without what only training takes, so that one rig file serves every command."""
    return {key: value for key, value in flags.items() if not FLAGS[key].about.offline}


def settings(flags: Layer) -> RunSettings:
    start, stop = flags.get("samples", (0, None))
    return RunSettings(
        flags.get("model"),
        {MODEL_FLAGS[key].keyword: value for key, value in options(flags).items()},
        ChannelSettings(
            {role: tuple(flags[role]) for role in ROLES if role in flags},
            flags.get("time"),
            flags.get("rate"),
            flags.get("scale", {}),
            flags.get("unit", {}),
            tuple(flags.get("hold", ())),
        ),
        StreamSettings(
            baud=flags.get("baud", StreamSettings.baud),
            dtr=flags["dtr"] == "on" if "dtr" in flags else None,
            rts=flags["rts"] == "on" if "rts" in flags else None,
            dbc=flags.get("dbc"),
            reconnect=flags.get("reconnect", StreamSettings.reconnect),
            start=start,
            stop=stop,
            duration=flags.get("duration"),
        ),
        flags.get("until"),
    )
