"""Runs a recording again, and says whether that gave the live run's bits."""

import time
from collections import deque
from collections.abc import Callable, Generator
from dataclasses import replace
from pathlib import Path

from rtid import models
from rtid.errors import InputError
from rtid.loading import from_bytes
from rtid.models import model_file
from rtid.models.options import Settings
from rtid.online import OnlineModel
from rtid.results import Caution, verdicts
from rtid.samples import ROLES
from rtid.streams.blocks import split
from rtid.streams.playback import Part, Playback
from rtid.streams.recording import Setup, Step
from rtid.streams.source import Block, Layout
from rtid_host.config import rig
from rtid_host.config.settings import RunSettings, require_positive
from rtid_host.run.cutoff import is_cutoff, with_cutoff
from rtid_host.run.feed import Outcome
from rtid_host.run.learning import Learning
from rtid_host.run.loop import Audience, Run
from rtid_host.run.stopping import Stop
from rtid_host.sources.files.recording import is_recording

EVERY_UNIT = 4  # the arithmetic since which every known unit is converted
PACED_PIECE = 0.04  # seconds on the wall clock
_OF_THE_LEARNER = [flag for flag, each in rig.MODEL_FLAGS.items() if each.keyword in models.LEARNER_OPTIONS]
_WITHOUT_EFFECT = ("baud", "dtr", "rts", "dbc", "reconnect")


def replay(
    path: Path,
    flags: rig.Layer,
    stop: Stop,
    audience: Audience,
    *,
    speed: float | None = None,
    every_row: bool = False,
    save: Path | None = None,
) -> Outcome:
    require_positive("--speed", speed, "1")
    playback = Playback(path)
    setup = playback.setup
    assert setup
    stored = _stored_flags(playback)
    same_model = flags.get("model") in (None, stored.get("model"), setup.model)
    if same_model and models.is_file(flags.get("model", "")):
        same_model = models.named(flags["model"]).table == setup.table
    flags = rig.online(flags)
    merged = rig.over(_inherited(stored, flags, same_model), flags)
    settings = rig.settings(merged)
    if setup.arithmetic < EVERY_UNIT:
        settings = replace(settings, channels=replace(settings.channels, earlier_units=True))
    if same_model and playback.model:
        learning = Learning(replace(settings, model=None), _resumed(playback))
    else:
        learning = Learning(settings, model=_recorded_model(setup, settings) if same_model else None)

    def rate() -> float | None:
        return learning.running.settings.rate if learning.running else None

    changed = [
        f"--{key}"
        for key in flags
        if key not in ("model", *_WITHOUT_EFFECT) and merged[key] != stored.get(key)
    ]
    changed += ["--model"] * (not same_model)
    changed += ["--every-row"] * (every_row and any(part.steps for part in playback.parts))

    # Under other settings the cutoff's count would be of other rows.
    cutoff = None if changed else next(filter(is_cutoff, playback.parts[-1].steps), None)
    run = Run(learning, settings, stop, with_cutoff(audience, stop, recorded=cutoff), save=save)
    outcome = run.over([_Replayed(playback, part, every_row, speed, rate) for part in playback.parts])
    changed += ["a freeze or a reset"] * run.acted + ["an early stop"] * stop.is_set()
    return _compared(outcome, playback, setup, changed)


def flags_for_training(spec: str, flags: rig.Layer) -> rig.Layer:
    """Lays the flags over a recording's channels and model. Its online learner stays behind."""
    path = Path(spec)
    if not (path.is_file() and is_recording(path)):
        return flags
    online = ("learner", "memory", "until", *_OF_THE_LEARNER)
    stored = {key: value for key, value in _stored_flags(Playback(path)).items() if key not in online}
    return rig.over(_inherited(stored, flags, flags.get("model") in (None, stored.get("model"))), flags)


def _stored_flags(playback: Playback) -> rig.Layer:
    assert playback.setup
    try:
        return rig.layer(playback.setup.flags)
    except InputError as error:
        raise InputError(f"{playback.name}: {error}") from None


def _inherited(stored: rig.Layer, flags: rig.Layer, same_model: bool) -> rig.Layer:
    """Flags cannot unset a stored setting, so those that belong to a replaced model or learner go with it."""
    dropped: list[str] = []
    if not same_model:
        family = models.family_type(models.named(flags["model"]))
        dropped = [*rig.options(stored), *(role for role in ROLES if role not in family.roles)]
        dropped += [] if family.has_intervals else ["until"]
    elif flags.get("learner", stored.get("learner")) != stored.get("learner"):
        dropped = list(_OF_THE_LEARNER)
    without_channels = rig.over(stored, {role: [] for role in ROLES if role in dropped})
    named = {name for role in ROLES for name in flags.get(role, ())}
    for key in ("unit", "scale"):  # a channel that only changes its role keeps them
        if key in stored:
            without_channels[key] |= {name: each for name, each in stored[key].items() if name in named}
    return {key: value for key, value in without_channels.items() if key not in dropped}


def _recorded_model(setup: Setup, run: RunSettings) -> Settings | None:
    """With the defaults of the release that recorded it."""
    if not setup.model:
        return None
    model = Settings(setup.model, setup.table)
    asked = model.with_options(run.options)
    return model.with_options(models.family_type(model).earlier_defaults(setup.arithmetic, asked))


def _resumed(playback: Playback) -> OnlineModel:
    model = from_bytes(playback.model or b"", f"The model in {playback.name}")
    if not isinstance(model, OnlineModel):
        raise InputError(f"The model in {playback.name} is not an identifier.\nTry: --model NAME")
    return model


def _compared(outcome: Outcome, playback: Playback, setup: Setup, changed: list[str]) -> Outcome:
    result = outcome.result
    live = playback.ending.fingerprint if playback.ending else None
    warnings = [Caution("incomplete-recording", playback.flaw)] if playback.flaw else []
    if setup.arithmetic != model_file.ARITHMETIC:
        message = (
            f"The recording was made with version {setup.arithmetic} of the arithmetic, and this rtid has "
            f"version {model_file.ARITHMETIC}, so the last bits may differ."
        )
        warnings.append(Caution("other-arithmetic", message))
    if live is None:
        why = "did not finish" if playback.ending is None else "only recorded"
        remark = f"There is no live fingerprint to compare with: that run {why}."
    elif live == result.fingerprint:
        remark = f"Reproduced the live fingerprint {live}."
    else:
        remark = f"Did not reproduce the live fingerprint {live}"
        remark += f", as expected with {', '.join(changed)}." if changed else "."
        if not (changed or warnings):
            message = "The same samples and settings gave other bits. Try: a bug report with this recording"
            warnings.append(Caution("not-reproduced", message))
    return replace(
        outcome,
        result=verdicts.warned(result, *warnings),
        extra={"live_fingerprint": live, "reproduced": None if live is None else live == result.fingerprint},
        remarks=(*outcome.remarks, remark),
    )


class _Replayed:
    """One source's blocks, with the live run's steps in their places."""

    def __init__(
        self,
        playback: Playback,
        part: Part,
        every_row: bool,
        speed: float | None,
        rate: Callable[[], float | None],
    ) -> None:
        self.name = playback.name
        self._playback, self._part, self._speed, self._rate = playback, part, speed, rate
        self._steps = deque(
            step
            for step in part.steps
            if not (every_row or is_cutoff(step)) or step.kind in ("mark", "clock-rate", "disconnected")
        )
        self._items = self._in_order()
        self._due = 0.0

    def open(self) -> Layout:
        self._due = time.monotonic()
        return self._part.layout

    def read(self) -> Block | Step | None:
        return next(self._items, None)

    def close(self) -> None:
        self._items.close()

    def _in_order(self) -> Generator[Block | Step, None, None]:
        skipped_to = 0
        for number, block in enumerate(self._playback.blocks(self._part)):
            while self._steps and self._steps[0].block <= number:
                step = self._steps.popleft()
                skipped_to = max(skipped_to, step.block + step.blocks)
                yield step
            if number >= skipped_to:
                yield from self._paced(block, self._speed) if self._speed else [block]
        yield from self._steps

    def _paced(self, block: Block, speed: float) -> Generator[Block, None, None]:
        while True:
            # Until the clock has found its rate, and for a model without one, rows come as they arrived.
            rate = speed * (self._rate() or self._part.rows / max(self._part.seconds, 1e-3) or 1.0)
            rows = max(1, round(min(rate * PACED_PIECE, 1e9)))
            piece, rest = split(block, rows) if len(block.samples) > rows else (block, None)
            self._due += len(piece.samples) / rate
            while (wait := self._due - time.monotonic()) > 0:
                time.sleep(min(wait, 2 * PACED_PIECE))
                if wait > 2 * PACED_PIECE:
                    yield Block(block.samples[:0])
            yield piece
            if rest is None:
                return
            block = rest
