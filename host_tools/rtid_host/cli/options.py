"""The flags that commands share. A command takes a whole group of them as one argument."""

import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from rtid_host.pipeline import rig

SOURCE_HELP = (
    "A data file or a recording, - for standard input, a serial port (/dev/ttyUSB0, COM3, a pyserial URL), "
    "ni:Dev1/ai0:3 or python:FILE.py:CLASS."
)


def flag(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text)


def switch(name: str, text: str) -> Any:
    return typer.Option(name, help=text)


Seed = Annotated[int, flag("--seed", "N", "Fixes everything random.")]
Save = Annotated[Path | None, flag("--save", "FILE.rtid", "Write the model.")]
Until = Annotated[
    str | None, flag("--until", "PERCENT", "Stop once every parameter's 95% interval is this tight.")
]
Web = Annotated[bool, switch("--web", "Show the run in a browser on this machine.")]
Report = Annotated[Path | None, flag("--report", "FILE.html", "Write a report to send on.")]
Json = Annotated[bool, switch("--json", "Print the result as one JSON object.")]


@dataclass
class ModelFlags:
    model: Annotated[
        str | None,
        flag("--model", "NAME", "axis, gimbal, two-link, FILE.toml, restoring-force, narx, dynamic or map."),
    ] = None
    bandwidth: Annotated[
        float | None, flag("--bandwidth", "HZ", "The filter cutoff of a physical model. [from the data]")
    ] = None
    with_groups: Annotated[list[str] | None, flag("--with", "A,B", "Add these groups of terms.")] = None
    without_groups: Annotated[list[str] | None, flag("--without", "A,B", "Leave these groups out.")] = None
    fix: Annotated[
        list[str] | None, flag("--fix", "NAME=VALUE", "A parameter that is known. Repeatable.")
    ] = None
    memory: Annotated[float | None, flag("--memory", "SECONDS", "Forget older data, to follow a drift.")] = (
        None
    )
    learner: Annotated[
        str | None, flag("--learner", "NAME", "ekf, sgd, adam, chebyshev or polynomial. [ekf]")
    ] = None
    hidden: Annotated[str | None, flag("--hidden", "15,10", "Units in each hidden layer.")] = None
    replays: Annotated[
        int | None, flag("--replays", "N", "Old samples to learn again with each new one.")
    ] = None
    learning_rate: Annotated[float | None, flag("--learning-rate", "STEP", "Of sgd or adam.")] = None
    degree: Annotated[int | None, flag("--degree", "N", "Of chebyshev or polynomial. [3]")] = None
    separable: Annotated[bool | None, switch("--separable", "A series without cross terms.")] = None
    lags: Annotated[int | None, flag("--lags", "N", "Past samples that narx sees. [3]")] = None
    mass: Annotated[str | None, flag("--mass", "M[,M]", "The masses of restoring-force.")] = None
    hysteresis: Annotated[bool | None, switch("--hysteresis", "Give restoring-force internal states.")] = None
    rule: Annotated[str | None, flag("--rule", "NAME", "The gradient of dynamic: exact or distributed.")] = (
        None
    )
    seed: Annotated[int | None, flag("--seed", "N", "Fixes everything random. [0]")] = None


@dataclass
class SourceFlags:
    position: Annotated[
        str | None, flag("--position", "A,B", "Position channels, by name or number. [q, q1, q2]")
    ] = None
    velocity: Annotated[str | None, flag("--velocity", "A,B", "Velocity channels.")] = None
    acceleration: Annotated[str | None, flag("--acceleration", "A,B", "Acceleration channels.")] = None
    input: Annotated[
        str | None, flag("--input", "A,B", "Forces, torques or other inputs. [tau, tau1, tau2]")
    ] = None
    output: Annotated[str | None, flag("--output", "A,B", "The outputs of narx, dynamic or map.")] = None
    time: Annotated[str | None, flag("--time", "CHANNEL", "The clock. [t, time]")] = None
    rate: Annotated[float | None, flag("--rate", "HZ", "The sample rate, in place of a clock.")] = None
    unit: Annotated[
        list[str] | None, flag("--unit", "CHANNEL=UNIT", "rad deg rev m mm s ms us. Repeatable.")
    ] = None
    scale: Annotated[
        list[str] | None, flag("--scale", "CHANNEL=FACTOR", "Multiply a channel. Repeatable.")
    ] = None
    samples: Annotated[
        str | None, flag("--samples", "START:STOP", "Use these rows, from 0 and without STOP.")
    ] = None
    duration: Annotated[float | None, flag("--duration", "SECONDS", "Stop after this much stream time.")] = (
        None
    )
    baud: Annotated[int | None, flag("--baud", "N", "The serial port's speed. [115200]")] = None
    reconnect: Annotated[
        float | None, flag("--reconnect", "SECONDS", "How long to wait for a port that is unplugged. [10]")
    ] = None
    rig: Annotated[Path | None, flag("--rig", "FILE.toml", "These settings as a file; flags win.")] = None


def said(*groups: ModelFlags | SourceFlags, **others: Any) -> rig.Layer:
    """The flags, laid over the rig file."""
    values = {name: value for group in groups for name, value in asdict(group).items()} | others
    file = values.pop("rig", None)
    return rig.over(rig.read(file) if file else {}, rig.layer(values))


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer each field of a dataclass argument as a flag of its own."""
    parameters: list[inspect.Parameter] = []
    groups = {}
    for name, parameter in inspect.signature(command).parameters.items():
        if is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            parameters += inspect.signature(groups[name]).parameters.values()  # type: ignore[arg-type]
        else:
            parameters.append(parameter)

    @wraps(command)
    def flat(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in fields(group)})  # type: ignore[operator]
        command(**values)

    flat.__signature__ = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in parameters])  # type: ignore[attr-defined]
    flat.__annotations__ = {each.name: each.annotation for each in parameters}
    return flat
