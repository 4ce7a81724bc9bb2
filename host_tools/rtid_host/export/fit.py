"""Refuses a model that does not fit, and works out what would."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

import rtid
from rtid.errors import InputError
from rtid.loading import Model
from rtid_host.export.memory import Memory
from rtid_host.export.subject import Subject


def _halved(sizes: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    while max(sizes, default=0) > 2:
        yield (sizes := tuple(max(size // 2, 1) for size in sizes))


def _lighter(model: Model) -> Iterator[list[tuple[str, dict[str, Any]]]]:
    """Lists of changes, each from the mildest on: how a user would ask for it, and the settings."""
    if not isinstance(model, rtid.Identifier):
        if sizes := model._arguments.get("sizes"):
            yield [(f'optimizer="{name}"', {"optimizer": name, "momentum": 0.0}) for name in ("adam", "sgd")]
            shapes = ([sizes[0], *hidden, sizes[-1]] for hidden in _halved(tuple(sizes[1:-1])))
            yield [(f"sizes {shape}", {"sizes": shape}) for shape in shapes]
        return
    settings = model._settings
    if settings.table is not None and settings.bandwidth is None:
        bandwidth = model.result().bandwidth or 5.0
        yield [(f"identify with --bandwidth {bandwidth:.2g}", {"bandwidth": bandwidth})]
    if settings.hidden is not None:
        yield [(f"identify with --learner {name}", {"learner": name}) for name in ("adam", "sgd")]
        yield [
            (f"identify with --hidden {','.join(map(str, hidden))}", {"hidden": hidden})
            for hidden in _halved(settings.hidden)
        ]
    for option in ("degree", "lags"):
        fewer = range((getattr(settings, option) or 0) - 1, 0, -1)
        yield [(f"identify with --{option} {count}", {option: count}) for count in fewer]


def _changed(model: Model, changes: dict[str, Any]) -> Model:
    if isinstance(model, rtid.Identifier):
        return rtid.Identifier._from_settings(replace(model._settings, **changes))
    return type(model)(**{name: changes.get(name, value) for name, value in model._arguments.items()})


def require_fit(subject: Subject, needed: int, available: int, where: str) -> None:
    if needed <= available:
        return
    fixes = []
    for changes in _lighter(subject.model):
        for words, change in changes:
            with suppress(InputError):
                size = Memory(Subject(_changed(subject.model, change), subject.frozen)).ram_bytes()
                if size <= available:
                    fixes.append(f"{words} ({size:,} bytes)")
                    break
    if not subject.frozen and (size := Memory(Subject(subject.model, True)).ram_bytes()) <= available:
        fixes.append(f"--frozen, which only predicts ({size:,} bytes)")
    advice = ", or ".join(fixes) or f"a processor with {needed:,} bytes free, or fewer channels or terms"
    raise InputError(f"The model needs {needed:,} bytes of RAM, and {where} {available:,}.\nTry: {advice}")
