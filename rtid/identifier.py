"""A model, its learner and its clock, fed one sample or one block at a time."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Self

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike

from rtid import limits, models, samples, scores
from rtid._core.engine import Engine
from rtid.atomic import write_atomically
from rtid.errors import InputError
from rtid.event_log import EventLog
from rtid.models import model_file
from rtid.models.family import Names
from rtid.models.options import with_options
from rtid.models.settings import ROLES, Settings
from rtid.results import Caution, Parameter, Result, Stream

_BLOCK = 1 << 16  # rows between two looks at the events and at Ctrl-C


class Identifier:
    """Identifies `model`, a name or a term table's path, from samples in SI units.

    The first sample sets which roles are measured and how many channels each has. Without `rate`, the
    first 128 timestamps give it. The other arguments are the flags of `rtid identify`; `angles` lists
    the axes, from 1, that wrap once a turn.
    """

    def __init__(
        self,
        model: str | os.PathLike[str],
        *,
        rate: float | None = None,
        bandwidth: float | None = None,
        with_groups: Sequence[str] = (),
        without_groups: Sequence[str] = (),
        fixed: Mapping[str, float] | None = None,
        memory: float | None = None,
        angles: Sequence[int] = (),
        learner: str | None = None,
        hidden: Sequence[int] | None = None,
        replays: int | None = None,
        learning_rate: float | None = None,
        degree: int | None = None,
        separable: bool = False,
        lags: int | None = None,
        mass: ArrayLike | None = None,
        hysteresis: bool = False,
        rule: str | None = None,
        seed: int = 0,
    ) -> None:
        options = {name: value for name, value in locals().items() if name not in ("self", "model")}
        self._begin(with_options(models.named(model), options))

    def _begin(self, settings: Settings) -> None:
        self._log = EventLog()
        self._channels: dict[str, Any] = {}  # how the command line found them
        self._asked, self._shaped = settings, bool(settings.shape)
        self._build(settings)

    def _build(self, settings: Settings) -> None:
        family = models.family(settings)
        widths = tuple(family.settings.shape.get(role, 0) for role in ROLES)
        self._engine = Engine(family.config(), widths, limits.MODEL_BYTES)
        self._family = family

    @classmethod
    def _from_settings(cls, settings: Settings) -> Self:
        identifier = cls.__new__(cls)
        identifier._begin(settings)
        return identifier

    @property
    def _settings(self) -> Settings:
        """With the rate that the clock has found."""
        return replace(self._family.settings, rate=self._engine.rate if self._family.clocked else None)

    def update(
        self,
        *,
        time: float | None = None,
        position: ArrayLike | None = None,
        velocity: ArrayLike | None = None,
        acceleration: ArrayLike | None = None,
        input: ArrayLike | None = None,
        output: ArrayLike | None = None,
    ) -> None:
        """Learns one sample. One that is not finite is counted as rejected, and changes nothing."""
        groups = (position, velocity, acceleration, output, input)
        try:
            events = (
                self._engine.update(time if self._family.clocked else None, groups) if self._shaped else -1
            )
        except (TypeError, ValueError, OverflowError, LookupError):
            events = -1
        if events < 0:
            rows = [
                None if group is None else samples.as_numbers(role, group).reshape(1, -1)
                for role, group in zip(ROLES, groups, strict=True)
            ]
            self._feed(time, rows)
        elif events:
            self._take_events()

    def update_many(
        self,
        *,
        time: ArrayLike | None = None,
        position: ArrayLike | None = None,
        velocity: ArrayLike | None = None,
        acceleration: ArrayLike | None = None,
        input: ArrayLike | None = None,
        output: ArrayLike | None = None,
    ) -> None:
        """Takes (samples, channels) arrays. Gives the same bits as `update` on each row, without the GIL."""
        self._feed(time, (position, velocity, acceleration, output, input))

    def _feed(self, time: ArrayLike | None, groups: Sequence[ArrayLike | None]) -> None:
        stamps, rows, shape = samples.as_rows(time if self._family.clocked else None, groups)
        if not len(rows):
            return
        if stamps is None and self._engine.rate is None:
            raise InputError(
                "These samples have no clock.\nTry: Identifier(..., rate=HZ), or time= in seconds"
            )
        self._take_shape(shape)
        for start in range(0, len(rows), _BLOCK):
            block = slice(start, start + _BLOCK)
            self._engine.update_many(None if stamps is None else stamps[block], rows[block])
            self._take_events()

    def _take_shape(self, shape: dict[str, int]) -> None:
        known = self._family.settings.shape
        if shape != known:
            if self._shaped:
                wanted = " and ".join(f"{count} of {role}" for role, count in known.items())
                given = " and ".join(f"{count} of {role}" for role, count in shape.items())
                raise InputError(
                    f"This model reads {wanted}, not {given}.\nTry: the same channels throughout"
                )
            frozen = self._engine.frozen
            self._build(replace(self._asked, shape=shape))
            self._engine.freeze(frozen)
        self._shaped = True

    def new_run(self) -> None:
        """What follows is a separate run of the same rig: nothing is filtered across the break."""
        self._engine.new_run()
        self._take_events()

    def skip(self, samples: int) -> None:
        """Says that so many samples were lost. Where there are timestamps, those count them instead."""
        self._engine.skip(samples)

    def freeze(self, frozen: bool = True) -> None:
        """Stops learning, or with False goes on. Frozen, it scores itself and watches for a change."""
        if frozen != self._engine.frozen:
            self._engine.freeze(frozen)

    def reset(self) -> None:
        """Forgets every sample, and is not frozen any more."""
        self._log = EventLog()
        self._build(self._family.settings)

    def _note(self, kind: str, message: str) -> None:
        self._log.add(self._engine.counts()["ticks"], kind, message)

    def _note_stream(self, kind: str, count: int, message: str) -> None:
        """Takes in a StreamEvent."""
        if kind == "gap" and count:
            self.skip(count)
        elif kind in ("gap", "restart"):
            self.new_run()
        self._log.rejected += count if kind == "rejected" else 0  # a damaged row counts itself, by its NaN
        self._log.restarts += kind == "restart"
        self._note("rejected" if kind == "damaged" else kind, message)

    def _names(self) -> Names:
        """Each role's channels: as the command line found them, or else by number."""
        found = self._channels.get("roles")
        names = {}
        for role in ROLES:
            if count := self._family.settings.shape.get(role):
                known = found.get(role) if isinstance(found, dict) else None
                usual = [role] if count == 1 else [f"{role}_{i + 1}" for i in range(count)]
                fits = isinstance(known, list | tuple) and len(known) == count
                names[role] = list(map(str, known)) if fits and known else usual
        return names

    def _take_events(self) -> None:
        if len(rows := self._engine.take_events()):
            names = self._names()
            channels = [name for group in names.values() for name in group]
            self._log.add_reported(rows, channels, self._family.outputs(names))

    def result(self) -> Result:
        """What is known so far. Asking changes nothing."""
        engine, log, names = self._engine, self._log, self._names()
        counts, rate = engine.counts(), self._settings.rate
        found = self._family.findings(engine, names)
        errors = tuple(map(scores.score, self._family.outputs(names), engine.scores()))
        running = [error.relative for error in errors if error.relative is not None and not engine.frozen]
        warnings = [*log.warnings(), *found.warnings]
        if counts["samples"] and engine.rate is None:
            warnings = [Caution("no-rate", "Too few timestamps have advanced to give the rate. Try: --rate")]
        return Result(
            model=self._family.settings.model,
            kernel=engine.kernel,
            fingerprint=engine.fingerprint(),
            stream=Stream(
                counts["samples"],
                rate,
                counts["rejected"] + log.rejected,
                counts["missing"],
                counts["restarts"] + log.restarts,
            ),
            seconds=counts["ticks"] / rate if rate else None,
            bandwidth=found.bandwidth,
            parameters=found.parameters,
            equations=found.equations,
            residual=found.residual,
            running_error=float(np.max(running)) if running else None,
            errors=errors if engine.frozen else (),
            events=log.events(rate),
            warnings=tuple(warnings),
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model, and all that it needs to go on as if it had never stopped."""
        write_atomically(path, self._encode())

    def _encode(self) -> bytes:
        parameters = self._family.findings(self._engine, self._names()).parameters
        settings = self._settings if self._shaped else self._asked
        return model_file.encode(
            "identifier",
            settings,
            self._engine,
            parameters=parameters,
            channels=self._channels,
            log=self._log,
        )

    @classmethod
    def _from_file(cls, content: model_file.ModelFile, name: str) -> Self:
        identifier = cls._from_settings(model_file.part(content.settings, Settings, name))
        identifier._channels = content.channels
        identifier._log = model_file.part(content.log, EventLog, name)
        if not model_file.restore(content, identifier._engine, name):
            parameters = model_file.part(content.parameters, dict[str, Parameter], name)
            identifier._family.restart_from(identifier._engine, parameters)
            identifier._log = EventLog()
            identifier._note("migrated", model_file.RESTARTED)
        return identifier

    def _copy(self) -> Self:
        twin = self._from_settings(self._settings)
        twin._engine._restore(self._engine._dump())
        twin._channels = self._channels
        twin._log = msgspec.convert(msgspec.to_builtins(self._log), EventLog)
        return twin

    def _repr_html_(self) -> str:
        return self.result()._repr_html_()

    def __repr__(self) -> str:
        return (
            f"<Identifier {self._family.settings.model!r} after {self._engine.counts()['samples']:,} samples>"
        )
