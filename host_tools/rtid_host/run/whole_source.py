"""Opens a source for all of its channels, with no model."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from rtid.streams.playback import Playback
from rtid.streams.source import Source
from rtid_host.config import rig
from rtid_host.config.settings import RunSettings
from rtid_host.sources import open_source
from rtid_host.sources.files.recording import RecordingFile

Advance = Callable[[int, int | None], None]  # takes the rows so far, and those expected


def source_and_settings(spec: str, flags: rig.Layer) -> tuple[Source, RunSettings]:
    """A recording's own flags say which channel is its clock, and in what units the others are."""
    run = rig.settings(flags)
    source = open_source(spec, replace(run.stream, reconnect=0), rate=run.channels.rate)
    if isinstance(source, RecordingFile) and (setup := Playback(Path(spec).expanduser()).setup):
        stored = {
            key: value for key, value in setup.flags.items() if key in ("time", "rate", "unit", "scale")
        }
        run = rig.settings(rig.over(rig.layer(stored), flags))
    return source, run
