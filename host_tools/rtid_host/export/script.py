"""Reads a file as the calls that a device would make on its samples."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rtid import models, samples
from rtid.errors import InputError
from rtid.online import OnlineModel
from rtid.samples import ROLES
from rtid.streams.source import Layout
from rtid_host.clock_names import CLOCK_NAMES
from rtid_host.config.channels import Named, Selection, select
from rtid_host.config.settings import RunSettings
from rtid_host.config.stored_channels import select_again
from rtid_host.export.subject import NEW_RUN, SKIP, UPDATE, UPDATE_AT, UPDATE_F32, Script, Subject
from rtid_host.run.feed import feed, opened
from rtid_host.run.stopping import Interrupted, Stop
from rtid_host.sources import open_source


class ScriptWriter:
    """A sink for `feed`."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._parts = [np.empty((0, 2 + subject.width))]
        if isinstance(subject.model, OnlineModel):
            self._shape = subject.model.settings.shape
            self._roles: tuple[str, ...] = ROLES
        else:
            self._shape, self._roles = (
                {"input": subject.inputs, "output": subject.outputs},
                ("input", "output"),
            )

    def update_many(self, time: NDArray[np.float64] | None = None, **roles: NDArray[np.float64]) -> None:
        stamps, _, shape = samples.as_rows(time if self._subject.rate else None, list(map(roles.get, ROLES)))
        if shape != self._shape:
            wanted = " and ".join(f"{count} of --{role}" for role, count in self._shape.items())
            raise InputError(f"The model reads other channels than these.\nTry: {wanted}")
        rows = np.column_stack([roles[role] for role in self._roles if role in roles])
        calls = np.full(len(rows), UPDATE if stamps is None else UPDATE_AT)
        self._parts.append(np.column_stack([calls, np.zeros(len(rows)) if stamps is None else stamps, rows]))

    def note_stream(self, kind: str, count: int, message: str) -> None:
        if kind in ("gap", "restart") and self._subject.rate:
            call = [SKIP, min(count, 2**31 - 1)] if kind == "gap" and count else [NEW_RUN, 0]
            self._parts.append(np.array([[*call, *[0] * self._subject.width]], np.float64))

    def script(self) -> Script:
        return np.concatenate(self._parts)


def in_floats(script: Script, rate: float) -> Script:
    """The samples of a timed run as floats without timestamps, with a skip for each gap."""
    samples = np.column_stack(
        [np.full(len(script), UPDATE_F32), script[:, 1], script[:, 2:].astype(np.float32)]
    )
    lost = np.round(np.diff(script[:, 1]) * rate) - 1
    skips = np.zeros((np.count_nonzero(lost > 0), script.shape[1]))
    skips[:, 0], skips[:, 1] = SKIP, lost[lost > 0]
    return np.insert(samples, np.flatnonzero(lost > 0) + 1, skips, axis=0)


def _select(subject: Subject, source: Named, layout: Layout, run: RunSettings) -> Selection:
    if isinstance(subject.model, OnlineModel):
        return select_again(source, layout, run.channels, subject.model)
    channels = run.channels
    if not channels.roles:  # a bare learner knows no names, so it takes the columns in order
        names = tuple(name for name in layout.channels if name.lower() not in CLOCK_NAMES)
        if len(names) != subject.width:
            raise InputError(
                f"{source.name} has {len(names)} channels, and the model takes {subject.inputs} of input and "
                f"{subject.outputs} of output.\nTry: --input A,B --output C"
            )
        channels = replace(
            channels, roles={"input": names[: subject.inputs], "output": names[subject.inputs :]}
        )
    return select(source, layout, channels, models.BARE_FAMILY, None)


def read(subject: Subject, spec: str, run: RunSettings, stop: Stop) -> Script:
    source, writer = open_source(spec, replace(run.stream, reconnect=0)), ScriptWriter(subject)
    with opened(source, stop) as layout:
        feed(source, _select(subject, source, layout, run), run.stream, writer, stop, lambda: None)
    if stop.is_set():
        raise Interrupted
    return writer.script()
