"""Refuses a model that does not fit, and works out what would."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from rtid.errors import InputError
from rtid.kernels.networks import halved
from rtid.learners import blueprint_of
from rtid.loading import BareLearner
from rtid.models.family import Lighter
from rtid.online import OnlineModel
from rtid_host.export.memory import Memory
from rtid_host.export.subject import Subject


def lighter(model: OnlineModel | BareLearner, faster: bool = False) -> Iterator[list[Lighter]]:
    """Lists of changes that save memory, or else time, each from the mildest on."""
    if isinstance(model, OnlineModel):
        for changes in (model.family.faster if faster else model.family.lighter)(model.engine):
            yield [Lighter(f"identify with {flags}", options) for flags, options in changes]
    elif sizes := blueprint_of(model).arguments.get("sizes"):
        yield [
            Lighter(f'optimizer="{name}"', {"optimizer": name, "momentum": 0.0}) for name in ("adam", "sgd")
        ]
        shapes = ([sizes[0], *hidden, sizes[-1]] for hidden in halved(tuple(sizes[1:-1])))
        yield [Lighter(f"sizes {shape}", {"sizes": shape}) for shape in shapes]


def changed(model: OnlineModel | BareLearner, changes: Mapping[str, Any]) -> OnlineModel | BareLearner:
    if isinstance(model, OnlineModel):
        return OnlineModel(model.settings.with_options(changes))
    arguments = blueprint_of(model).arguments
    return type(model)(**{name: changes.get(name, value) for name, value in arguments.items()})


def _with_stack(subject: Subject) -> int:
    memory = Memory(subject, room=0)
    return memory.ram_bytes() + memory.result_bytes()


def fitted(subject: Subject, available: int) -> tuple[Subject, str | None]:
    """The subject, or else its family's fallback and a sentence that says so."""
    model = subject.model
    if not (isinstance(model, OnlineModel) and (fallback := model.family.fallback())):
        return subject, None
    if (needed := _with_stack(subject)) <= available:
        return subject, None
    words = (
        f"With its probes the model needs {needed:,} bytes of RAM and stack, and there are {available:,}. "
        f"This export is of the {fallback.flags} estimator, which assumes that the terms are all there is."
    )
    for flags, change in (way for ways in model.family.lighter(model.engine) for way in ways):
        with suppress(InputError):
            if (size := _with_stack(Subject(changed(model, change), subject.frozen))) <= available:
                words += f" To keep the probes, identify with {flags} ({size:,} bytes)."
                break
    return Subject(model.lightened(fallback.options), subject.frozen), words


def require_fit(subject: Subject, needed: int, available: int, where: str) -> None:
    if needed <= available:
        return
    fixes, least = [], (needed, "")
    for changes in lighter(subject.model):
        for words, change in changes:
            with suppress(InputError):
                size = Memory(Subject(changed(subject.model, change), subject.frozen), available).ram_bytes()
                least = min(least, (size, f", and {words}"))
                if size <= available:
                    fixes.append(f"{words} ({size:,} bytes)")
                    break
    if (
        not subject.frozen
        and (size := Memory(Subject(subject.model, True), available).ram_bytes()) <= available
    ):
        fixes.append(f"--frozen, which only predicts ({size:,} bytes)")
    advice = (
        ", or ".join(fixes)
        or f"a processor with {least[0]:,} bytes free{least[1]}; or fewer channels or terms"
    )
    raise InputError(f"The model needs {needed:,} bytes of RAM, and {where} {available:,}.\nTry: {advice}")
