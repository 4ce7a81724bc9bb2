"""The flags that commands share, and their translation into settings."""

from pathlib import Path
from typing import Annotated, Any

import typer

from rtid.errors import InputError
from rtid_host.pipeline.settings import ChannelSettings, StreamSettings

SOURCE_HELP = (
    "A CSV or MAT file, - for standard input, or a serial port (/dev/ttyUSB0, COM3, a pyserial URL)."
)


def flag(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text)


Position = Annotated[
    str | None, flag("--position", "A,B", "Position channels, by name or number. [q, q1, q2]")
]
Input = Annotated[
    str | None, flag("--input", "A,B", "Force, torque or other input channels. [tau, tau1, tau2]")
]
Output = Annotated[str | None, flag("--output", "A,B", "Output channels, for narx.")]
Velocity = Annotated[str | None, flag("--velocity", "A,B", "Velocity channels, for a model that reads them.")]
Acceleration = Annotated[str | None, flag("--acceleration", "A,B", "Acceleration channels, likewise.")]
Time = Annotated[str | None, flag("--time", "CHANNEL", "The clock, in seconds. [t, time]")]
Rate = Annotated[float | None, flag("--rate", "HZ", "The sample rate, in place of a clock.")]
Scale = Annotated[list[str] | None, flag("--scale", "CHANNEL=FACTOR", "Multiply a channel. Repeatable.")]

Samples = Annotated[str | None, flag("--samples", "START:STOP", "Use these rows, from 0 and without STOP.")]
Duration = Annotated[float | None, flag("--duration", "SECONDS", "Stop after this much stream time.")]
Baud = Annotated[int, flag("--baud", "N", "The serial port's speed.")]

Model = Annotated[str, flag("--model", "NAME", "axis, gimbal or narx.")]
Bandwidth = Annotated[float | None, flag("--bandwidth", "HZ", "The filter cutoff of a physical model.")]
With = Annotated[list[str] | None, flag("--with", "A,B", "Add these groups of terms.")]
Without = Annotated[list[str] | None, flag("--without", "A,B", "Leave out these groups of terms.")]
Learner = Annotated[str | None, flag("--learner", "NAME", "How a network learns.")]
Hidden = Annotated[str | None, flag("--hidden", "15,10", "Units in each hidden layer.")]
Lags = Annotated[int | None, flag("--lags", "N", "Past samples that narx sees.")]
Seed = Annotated[int, flag("--seed", "N", "Fixes everything random.")]

Save = Annotated[Path | None, flag("--save", "FILE.rtid", "Write the model.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]


def channel_settings(
    time: str | None, rate: float | None, scale: list[str] | None, **roles: str | None
) -> ChannelSettings:
    chosen = {role: names(f"--{role}", [text]) for role, text in roles.items() if text is not None}
    return ChannelSettings(chosen, time, rate, assignments("--scale", scale))


def stream_settings(baud: int, samples: str | None, duration: float | None) -> StreamSettings:
    try:
        first, last = (":" if samples is None else samples).split(":")
        start, stop = int(first or 0), int(last) if last else None
    except ValueError:
        raise InputError(f'--samples takes START:STOP, not "{samples}".\nTry: --samples 0:5000') from None
    return StreamSettings(baud, start, stop, duration)


def names(name: str, texts: list[str] | None) -> tuple[str, ...]:
    parts = tuple(part.strip() for text in texts or () for part in text.split(","))
    if not all(parts):
        raise InputError(f"{name} has an empty name.\nTry: {name} A,B with no space after the comma")
    return parts


def layers(text: str | None) -> tuple[int, ...] | None:
    try:
        return None if text is None else tuple(int(part) for part in text.split(","))
    except ValueError:
        raise InputError(f'--hidden takes whole numbers, not "{text}".\nTry: --hidden 15,10') from None


def assignments(name: str, texts: list[str] | None) -> dict[str, float]:
    values: dict[str, float] = {}
    for text in texts or ():
        key, _, number = (part.strip() for part in text.rpartition("="))
        if key in values:
            raise InputError(f'{name} names "{key}" twice.\nTry: one {name} for each name')
        try:
            values[key] = float(number if key else "")
        except ValueError:
            raise InputError(
                f'{name} takes NAME=NUMBER, not "{text}".\nTry: {name} {key or "NAME"}=2.5'
            ) from None
    return values
