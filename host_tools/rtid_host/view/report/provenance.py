"""What a report's run read and wrote: its sources, its other files, its channels and its settings."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from rtid import models
from rtid.errors import InputError
from rtid.loading import load_model
from rtid.models.options import OPTIONS
from rtid.online import OnlineModel
from rtid.results import Result
from rtid_host.view.axis_units import AS_LOGGED
from rtid_host.view.history import RunRecord
from rtid_host.view.report.invocation import Invocation, stored_path
from rtid_host.view.report.reproduction import played

CHECKSUM_DIGITS = 16
MOST_HASHED = 1 << 30  # bytes; more would keep the user waiting


class FileLine(NamedTuple):
    role: str
    name: str
    samples: int | None = None
    size: int | None = None  # in bytes
    checksum: str | None = None  # the start of its SHA-256


class ChannelLine(NamedTuple):
    name: str
    role: str
    unit: str  # as the model gets it
    given: str  # by --unit
    scale: float


def source_names(asked: Invocation, record: RunRecord) -> list[str]:
    """A replay's are those that were recorded."""
    if asked.verb == "replay" and (playback := played(asked.arguments[0])):
        return [part.origin.name for part, _ in zip(playback.parts, record.sources, strict=False)]
    return [each.name for each in record.sources]


def files(asked: Invocation, result: Result, record: RunRecord, names: list[str]) -> Iterator[FileLine]:
    replays = asked.verb == "replay"
    for at, (name, use) in enumerate(zip(names, record.sources, strict=True)):
        role = "recorded source" if replays else "live source" if use.live else "source"
        role += f" {at + 1}" * (len(names) > 1)
        yield _line(role, name, None if replays else stored_path(asked.sources[at]), use.samples)
    for spec in asked.sources[len(names) :]:
        yield FileLine("source, not reached", spec)
    below, saved = asked.rig_file(), asked.value("--save")
    model = asked.value("--model") or below.get("model", "")
    for role, file in (
        ("recording, read", asked.arguments[0] if replays else None),
        ("rig file", asked.value("--rig")),
        (
            "term table" if model.lower().endswith(".toml") else "URDF",
            model if models.is_file(model) else None,
        ),
        ("DBC", asked.value("--dbc") or below.get("dbc")),
        ("recording, written", asked.value("--record")),
        ("predictions, written", asked.value("--predictions")),
    ):
        if file:
            yield _line(role, file, stored_path(file))
    if read := asked.stored_model:
        replaced = saved and os.path.realpath(saved) == os.path.realpath(read)
        yield _line("model, read", read, None if replaced else stored_path(read))
    if saved and model_file(asked, result):
        yield _line("model, saved", saved, stored_path(saved))
    elif saved:
        yield FileLine("model, NOT saved", saved)


def model_file(asked: Invocation, result: Result) -> str | None:
    """The one that holds the result's model. A save may have failed, so the file itself is asked."""
    if asked.verb == "validate":
        return asked.stored_model
    if saved := asked.value("--save"):
        with suppress(InputError, OSError):
            if os.path.isfile(saved) and load_model(Path(saved)).engine.fingerprint() == result.fingerprint:
                return saved
    return None


def _line(role: str, name: str, path: Path | None, samples: int | None = None) -> FileLine:
    if path:
        with suppress(OSError), path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            digest = hashlib.file_digest(file, "sha256").hexdigest() if size <= MOST_HASHED else None
            return FileLine(role, name, samples, size, digest and digest[:CHECKSUM_DIGITS])
    return FileLine(role, name, samples)


def channels(record: RunRecord, has_model: bool) -> Iterator[ChannelLine]:
    given, scales = (record.selected.get(key) or {} for key in ("units", "scales"))
    for role, names in record.names.items():
        for name in names:
            unit = "s" if role == "time" else record.units.get(name, AS_LOGGED)
            shown = role if has_model or role == "time" else "recorded"
            yield ChannelLine(name, shown, unit, given.get(name, ""), scales.get(name, 1.0))


def settings(model: OnlineModel) -> list[str]:
    """As flags, with the defaults that the model has filled in."""
    flags = ((OPTIONS[name].about.flag, value) for name, value in model.settings.given().items())
    return [f"--{flag} {_spelled(value)}".strip() for flag, value in flags if flag]


def _spelled(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name}={_spelled(each)}" for name, each in value.items())
    if isinstance(value, tuple):
        return (";" if value and isinstance(value[0], tuple) else ",").join(map(_spelled, value))
    return "" if value is True else f"{value:g}" if isinstance(value, float) else str(value)
