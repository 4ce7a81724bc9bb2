"""A model as it runs: its family, its C identifier, its events and its channels.

rtid.Identifier is the public face of this class. The host tools work with it directly.
"""

import copy
import dataclasses
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike, NDArray

from rtid import limits, models, samples
from rtid.atomic import write_atomically
from rtid.errors import InputError
from rtid.event_log import EventLog
from rtid.kernels import Engine, state
from rtid.kernels.config import Packed
from rtid.kernels.feedforward import Feedforward
from rtid.models import model_file
from rtid.models.family import Names, Units
from rtid.models.linear import LinearSystem
from rtid.models.options import Settings
from rtid.results import Caution, Result, Stream
from rtid.samples import ROLES, Time, describe_shape

FILE_KIND = "identifier"
_UNWORDED = 64  # events that single updates leave in the kernel, since wording one takes many updates' time
_BLOCK = 1 << 16  # rows between two looks at the events and at Ctrl-C

Groups = Sequence[ArrayLike | None]  # each role's values, in the order of ROLES


class OnlineModel:
    def __init__(self, asked: Settings, channels: dict[str, Any] | None = None) -> None:
        self.log = EventLog()
        self.channels = channels or {}  # how the command line found them
        self.asked = asked  # without the defaults
        self.has_shape = bool(asked.shape)  # or else the first sample gives it
        self.rate_found = False  # the rate among the settings came from timestamps
        self._origin: int | None = None  # the second, from 1970, that dates are counted from
        self._build(asked)

    def _build(self, settings: Settings) -> None:
        family = models.family(settings)
        widths = tuple(family.settings.shape.get(role, 0) for role in ROLES)
        self.engine = Engine(Packed(family.config()), widths, limits.MODEL_BYTES)
        self.family = family
        self._lost = (0, 0)  # after which row samples were last lost, and how many

    @classmethod
    def clock_only(cls, rate: float | None) -> Self:
        """The lightest model, for its clock and its counts. It reads one position and one input."""
        return cls(models.named("axis").with_options({"rate": rate}))

    @property
    def settings(self) -> Settings:
        """With the defaults, and the rate that the clock has found."""
        return replace(self.family.settings, rate=self.engine.rate if self.family.clocked else None)

    def names(self) -> Names:
        """Each role's channels: as the command line found them, or else by number."""
        found = self.channels.get("roles")
        names = {}
        for role in ROLES:
            if count := self.family.settings.shape.get(role):
                known = found.get(role) if isinstance(found, dict) else None
                usual = [role] if count == 1 else [f"{role}_{i + 1}" for i in range(count)]
                fits = isinstance(known, list | tuple) and len(known) == count
                names[role] = list(map(str, known)) if fits and known else usual
        return names

    def outputs(self) -> Sequence[str]:
        return self.family.outputs(self.names())

    def units(self) -> Units:
        found = self.channels.get("measured") or self.channels.get("electrical")  # before arithmetic 4
        known = found if isinstance(found, dict) else {}
        return {role: [str(known.get(name, "")) for name in names] for role, names in self.names().items()}

    # Samples

    def update(self, time: Time | None, groups: tuple[ArrayLike | None, ...]) -> None:
        try:
            events = (
                self.engine.update(time if self.family.clocked else None, groups) if self.has_shape else -1
            )
        except (TypeError, ValueError, OverflowError, LookupError):
            events = -1
        if events < 0:
            rows = [
                None if group is None else samples.as_numbers(role, group).reshape(1, -1)
                for role, group in zip(ROLES, groups, strict=True)
            ]
            self.feed(time, rows)
        elif events > _UNWORDED:
            self.take_events()

    def update_many(self, *, time: ArrayLike | None = None, **roles: ArrayLike) -> None:
        self.feed(time, samples.in_order(roles))

    def feed(self, time: ArrayLike | Time | None, groups: Groups) -> None:
        stamps, origin = None, self._origin
        if time is not None and self.family.clocked:
            stamps, origin = samples.as_seconds(time, origin)
        stamps, rows, shape = samples.as_rows(stamps, groups)
        if not len(rows):
            return
        if stamps is None and self.engine.rate is None:
            raise InputError(
                "These samples have no clock.\nTry: Identifier(..., rate=HZ), or time= in seconds"
            )
        self._take_shape(shape)
        self._origin = origin
        for start in range(0, len(rows), _BLOCK):
            block = slice(start, start + _BLOCK)
            self.engine.update_many(None if stamps is None else stamps[block], rows[block])
            self.take_events()

    def _take_shape(self, shape: dict[str, int]) -> None:
        known = self.family.settings.shape
        if shape != known:
            if self.has_shape:
                raise InputError(
                    f"This model reads {describe_shape(known)}, not {describe_shape(shape)}.\n"
                    "Try: the same channels throughout"
                )
            frozen = self.engine.frozen
            self._build(replace(self.asked, shape=shape))
            self.engine.freeze(frozen)
        self.has_shape = True

    def new_run(self) -> None:
        self.engine.end_run()
        self.catch_up()

    def settle_rate(self) -> None:
        """The few rows that are held for the rate must give it now."""
        if self.engine.rate is None:
            self.new_run()

    def keep_rate(self) -> None:
        """For samples without timestamps, which could not give the rate again after a reset."""
        self.family.settings, self.rate_found = self.settings, False

    def freeze(self, frozen: bool = True) -> None:
        if frozen and not self.engine.frozen:
            self.family.freeze(self.engine)
        elif self.engine.frozen and not frozen:
            self.engine.freeze(False)

    def reset(self) -> None:
        self.log = EventLog()
        self._build(self.family.settings.without(["rate"] * self.rate_found))
        self.rate_found, self._origin = False, None

    # Events

    def note(self, kind: str, message: str) -> None:
        self.catch_up()
        self.log.add(self.engine.counts().ticks, kind, message)

    def note_stream(self, kind: str, count: int, message: str) -> None:
        """Takes in a StreamEvent."""
        if kind == "gap" and count:
            self.engine.skip(count)
            self._lost = (self.engine.rows, self._lost_at_the_end() + count)
        elif kind in ("gap", "restart"):
            self.new_run()
        self.log.rejected += count if kind == "rejected" else 0  # a damaged row counts itself, by its NaN
        self.log.restarts += kind == "restart"
        self.note({"damaged": "rejected", "warning": "source"}.get(kind, kind), message)

    def _lost_at_the_end(self) -> int:
        """The clock counts a gap only at the row that follows it."""
        row, count = self._lost
        return count if row == self.engine.rows else 0

    def catch_up(self) -> None:
        """Takes the rows that single updates have left waiting, after a gap or a freeze."""
        self.engine.catch_up()
        self.take_events()

    def take_events(self) -> None:
        if reported := self.engine.take_events():
            channels = self.family.kernel_channels(self.names())
            self.log.add_reported(reported, channels, self.outputs())

    # What it knows

    def result(self) -> Result:
        self.catch_up()
        engine, log = self.engine, self.log
        counts, rate = engine.counts(), self.settings.rate
        found = self.family.in_units(self.family.findings(engine, self.names()), self.units())
        errors = self.family.errors(engine, self.names())
        running = [error.relative for error in errors if error.relative is not None and not engine.frozen]
        warnings = [*log.warnings(), *found.warnings]
        if counts.samples and engine.rate is None:
            advice = "Too few timestamps have advanced to give the rate. Try: --rate"
            warnings = [*log.doubts(), Caution("no-rate", advice)]
        result = Result(
            model=self.family.settings.model,
            kernel=engine.kernel,
            fingerprint=engine.fingerprint(),
            stream=Stream(
                counts.samples,
                rate,
                counts.rejected + log.rejected,
                counts.missing + self._lost_at_the_end(),
                counts.restarts + log.restarts,
            ),
            seconds=counts.ticks / rate if rate else None,
            bandwidth=found.bandwidth,
            parameters=found.parameters,
            equations=found.equations,
            residual=found.residual,
            running_error=float(np.max(running)) if running else None,
            errors=errors if engine.frozen else (),
            events=log.events(rate),
            warnings=tuple(warnings),
            effects=found.effects,
            free_run_error=None if engine.frozen else found.free_run_error,
            modes=found.modes,
            responses=found.responses,
            joints=tuple(self.family.joints(self.family.settings)),
        )
        return self.family.judge(result)

    def feedforward_model(self) -> Feedforward | None:
        return self.family.feedforward(self.engine, self.names(), lambda: self.copy().engine)

    def feedforward(self, motion: Sequence[ArrayLike]) -> NDArray[np.float32]:
        if not (model := self.feedforward_model()):
            raise InputError(
                f"{self.settings.model} has no equation of motion to feed forward.\nTry: a physical model"
            )
        parts, axes = list(map(samples.as_numbers, samples.MOTION, motion)), model.config.axes
        shape = parts[0].shape
        fits = shape[-1:] == (axes,) or (axes == 1 and len(shape) < 2)
        if not fits or any(part.shape != shape for part in parts):
            raise InputError(
                f"The motion has the shapes {', '.join(str(part.shape) for part in parts)}.\n"
                f"Try: (samples, {axes}) for each"
            )
        if model.unidentified and not self.engine.counts().samples and not any(model.values):
            raise InputError(
                "The model has learned nothing yet.\nTry: update it first, or fix every parameter"
            )
        if model.unidentified:
            message = (
                f"The feedforward rests on values that are not identified: {', '.join(model.unidentified)}."
            )
            warnings.warn(message, stacklevel=3)
        return model.inputs(np.reshape(parts, (3, -1, axes))).reshape(shape)

    def linear_system(self, position: ArrayLike | None = None) -> LinearSystem:
        """Its doubts include a verdict that is not good."""
        verdict = self.result().verdict
        place = None if position is None else np.asarray(samples.as_numbers("position", position), float)
        if not (system := self.family.linear_system(self.engine, self.names(), place)):
            raise InputError(
                f"{self.settings.model} has no linear form.\nTry: response, state-space or a physical model"
            )
        said = verdict.level == "good" or any(verdict.summary in each for each in system.doubts)
        judged = [f"The model's verdict is {verdict.level}: {verdict.summary}"] * (not said)
        return dataclasses.replace(system, doubts=[*system.doubts, *judged])

    # Copies and files

    @property
    def rate_was_found(self) -> bool:
        return self.rate_found or (self.family.settings.rate is None and self.settings.rate is not None)

    def copy(self) -> Self:
        return self.copier()()

    def copier(self) -> Callable[[], Self]:
        """Quickly notes the model as it is now. The function makes a copy of that, on any thread."""
        self.catch_up()
        asked, channels = self.settings if self.has_shape else self.asked, self.channels
        family, log = copy.copy(self.family), self.log.copy()  # with whatever it has taken in from a file
        family.settings, fill = self.settings, state.copier(self.engine)
        own = self.rate_was_found, self._origin, self._lost

        kind = type(self)

        def made() -> Any:
            twin = kind(asked, channels)
            twin.family, twin.log = copy.copy(family), log.copy()
            twin.rate_found, twin._origin, twin._lost = own
            fill(twin.engine)
            return twin

        return made

    def lightened(self, options: Mapping[str, Any]) -> Self:
        """A copy under the options of its family's fallback."""
        twin = type(self)(self.settings.with_options(options), self.channels)
        settings, twin.family = twin.family.settings, copy.copy(self.family)
        twin.family.settings, fields = settings, state.dump(self.engine)
        unused = state.dump(type(self)(self.settings).engine).keys() - state.dump(twin.engine).keys()
        state.restore(twin.engine, {name: each for name, each in fields.items() if name not in unused})
        return twin

    def save(self, path: str | os.PathLike[str]) -> None:
        write_atomically(path, self.encode())

    def encode(self) -> bytes:
        self.catch_up()
        found = self.family.findings(self.engine, self.names())
        return model_file.encode(
            FILE_KIND,
            self.settings if self.has_shape else self.asked,
            self.engine,
            parameters=found.parameters,
            channels=self.channels,
            log=self.log,
            summary=self.family.summary(found, lambda: self.copy().engine),
            rate_found=self.rate_was_found,
            time_origin=msgspec.UNSET if self._origin is None else self._origin,
        )

    @classmethod
    def from_file(cls, content: model_file.ModelFile, name: str) -> Self:
        with model_file.reading(name):
            settings = msgspec.convert(content.settings, Settings)
            family = models.family_type(settings)
            if "angles" not in family.options:  # the first release let any model store them
                settings = settings.without(["angles"])
            # A model that had seen no sample was stored without its defaults.
            earlier = family.earlier_defaults(
                content.continuation.arithmetic if content.continuation else 1, settings
            )
            settings = settings.with_options({**earlier, **dict.fromkeys(settings.given())})
            if not content.continues:
                settings, content = family.migrated(settings, content)
            model = cls(settings, content.channels)
            model.rate_found, model.log = content.rate_found, msgspec.convert(content.log, EventLog)
            model._origin = None if content.time_origin is msgspec.UNSET else content.time_origin
            model_file.restore(content, model.engine)
            cost = model.family.take_in(model.engine, content, restarted=not content.continues)
        if not content.continues:
            model.log = EventLog()
            model.note("migrated", f"{model_file.RESTARTED} {cost}".strip())
        return model
