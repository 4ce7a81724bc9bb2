"""Opens a source for all of its channels, with no model."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from rtid.streams.playback import Playback
from rtid.streams.source import Layout, Source
from rtid_host.files.recording import RecordingFile
from rtid_host.pipeline import rig, units
from rtid_host.pipeline.channels import CLOCK_NAMES, matches
from rtid_host.pipeline.settings import ChannelSettings, RunSettings
from rtid_host.sources import open_source

Advance = Callable[[int, int | None], None]  # takes the rows so far, and those expected


def source_and_settings(spec: str, said: rig.Layer) -> tuple[Source, RunSettings]:
    """A recording's own flags say which channel is its clock, and in what units the others are."""
    run = rig.settings(said)
    source = open_source(spec, baud=run.stream.baud, rate=run.channels.rate)
    if isinstance(source, RecordingFile) and (setup := Playback(Path(spec).expanduser()).setup):
        stored = {
            key: value for key, value in setup.flags.items() if key in ("time", "rate", "unit", "scale")
        }
        run = rig.settings(rig.over(rig.layer(stored), said))
    return source, run


def is_time_unit(unit: str) -> bool:
    return units.stated(unit, "time").factor != 1 or unit.lower() in ("s", "sec")


def with_stated_clock(layout: Layout, settings: ChannelSettings) -> ChannelSettings:
    """A first column in a unit of time is the clock, whatever its name."""
    first = layout.channels[0]
    named = any(matches(layout.channels, name) for name in CLOCK_NAMES)
    if (
        settings.time
        or settings.rate
        or layout.rate
        or named
        or not is_time_unit(layout.units.get(first, ""))
    ):
        return settings
    return replace(settings, time=first)


def channel_units(layout: Layout, settings: ChannelSettings) -> dict[str, str]:
    given = {
        layout.channels[at]: unit
        for name, unit in settings.units.items()
        for at in matches(layout.channels, name)
    }
    return {**layout.units, **given}
