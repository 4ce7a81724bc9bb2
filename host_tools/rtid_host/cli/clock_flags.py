"""The flags of the commands that read every channel, and need only the clock."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from rtid_host.cli.options import flag


@dataclass
class ClockFlags:
    time: Annotated[str | None, flag("--time", "CHANNEL", "The clock. [t, time]")] = None
    rate: Annotated[float | None, flag("--rate", "HZ", "The sample rate, in place of a clock.")] = None
    unit: Annotated[list[str] | None, flag("--unit", "CHANNEL=UNIT", "As in t=ms. Repeatable.")] = None
    samples: Annotated[str | None, flag("--samples", "START:STOP", "Use these rows, from 0.")] = None
    baud: Annotated[int | None, flag("--baud", "N", "The serial port's speed. [115200]")] = None
    rig: Annotated[Path | None, flag("--rig", "FILE.toml", "A rig file with these settings.")] = None
