"""The table of options that choose a source's channels and rows. A model's own are rtid.models.options."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from rtid.models.options import Name
from rtid.option_table import FINITE, About, options_of

AboveZero = Annotated[float, Meta(gt=0, le=FINITE)]
Channels = tuple[Name, ...] | None
LineLevel = Literal["on", "off"] | None


def _row_range(value: Any) -> list[int | None]:
    first, last = value if isinstance(value, list | tuple) else str(value).split(":")
    return [int(first or 0), None if last in ("", None) else int(last)]


def _percent(value: Any) -> Any:
    return value.removesuffix("%") if isinstance(value, str) else value


def _level(value: Any) -> Any:
    return ("on" if value else "off") if isinstance(value, bool) else value


class SourceOptions(msgspec.Struct):
    position: Annotated[
        Channels, About("position", "A,B", "Position channels, by name or number. [q, q1, q2]", "q1,q2")
    ] = None
    velocity: Annotated[Channels, About("velocity", "A,B", "Velocity channels.", "dq1,dq2")] = None
    acceleration: Annotated[Channels, About("acceleration", "A,B", "Acceleration channels.", "ddq")] = None
    input: Annotated[
        Channels, About("input", "A,B", "Forces, torques or other inputs. [tau, tau1, tau2]", "tau1,tau2")
    ] = None
    output: Annotated[Channels, About("output", "A,B", "The outputs of a black-box model.", "y")] = None
    reference: Annotated[
        Channels, About("reference", "A,B", "The signal injected into a closed loop, for response.", "r")
    ] = None
    time: Annotated[str | None, About("time", "CHANNEL", "The clock. [t, time]", "t")] = None
    rate: Annotated[
        AboveZero | None, About("rate", "HZ", "The sample rate, in place of a clock.", "1000")
    ] = None
    unit: Annotated[
        dict[str, str] | None,
        About("unit", "CHANNEL=UNIT", "Such as deg, rpm, mm, ms, mNm or V.", "CHANNEL=deg", repeated=True),
    ] = None
    scale: Annotated[
        dict[str, float] | None,
        About("scale", "CHANNEL=FACTOR", "Multiply a channel.", "CHANNEL=2.5", repeated=True),
    ] = None
    hold: Annotated[
        Channels, About("hold", "A,B", "Channels that are logged only when they change.", "tau")
    ] = None
    samples: Annotated[
        tuple[int, int | None] | None,
        About(
            "samples", "START:STOP", "Use these rows, from 0 and without STOP.", "0:5000", prepare=_row_range
        ),
    ] = None
    duration: Annotated[
        AboveZero | None, About("duration", "SECONDS", "Stop after this much stream time.", "30")
    ] = None
    baud: Annotated[
        Annotated[int, Meta(gt=0)] | None, About("baud", "N", "The serial port's speed. [115200]", "115200")
    ] = None
    dtr: Annotated[
        LineLevel,
        About("dtr", "on|off", "The port's DTR line, which resets some boards. [on]", "off", prepare=_level),
    ] = None
    rts: Annotated[LineLevel, About("rts", "on|off", "The port's RTS line. [on]", "off", prepare=_level)] = (
        None
    )
    dbc: Annotated[
        str | None, About("dbc", "FILE", "Names the signals of a CAN bus or log.", "drive.dbc")
    ] = None
    reconnect: Annotated[
        Annotated[float, Meta(ge=0, le=FINITE)] | None,
        About("reconnect", "SECONDS", "How long to wait for a port that is unplugged. [10]", "30"),
    ] = None


class RunOptions(msgspec.Struct):
    model: Annotated[str | None, About("model", "NAME", "{models}.", "gimbal")] = None
    until: Annotated[
        AboveZero | None,
        About(
            "until",
            "PERCENT",
            "Stop once every parameter's 95% interval is this tight.",
            "2",
            prepare=_percent,
        ),
    ] = None


SOURCE_OPTIONS, RUN_OPTIONS = options_of(SourceOptions), options_of(RunOptions)
