"""The flags that commands share. A command takes a whole group of them as one argument."""

import inspect
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, NamedTuple, get_args

import typer

from rtid import models
from rtid.results import Verdict
from rtid_host.config import rig
from rtid_host.config.source_options import SOURCE_OPTIONS
from rtid_host.run import file_kinds
from rtid_host.run.outputs import Output, OutputRule
from rtid_host.view.text import say, say_failure

NOT_GOOD = 3  # the exit status of --strict
SOURCE_HELP = (
    "A data file or a recording, - for standard input, a serial port (/dev/ttyUSB0, COM3, a pyserial URL), "
    "udp://HOST:PORT, can:INTERFACE/CHANNEL, ni:Dev1/ai0:3 or python:FILE.py:CLASS."
)


def flag(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text)


def switch(name: str, text: str) -> Any:
    return typer.Option(name, help=text)


Seed = Annotated[int, flag("--seed", "N", "Fixes everything random.")]
Save = Annotated[Path | None, flag("--save", "FILE.rtid", "Write the model.")]
Web = Annotated[bool, switch("--web", "Show the run in a browser on this machine.")]
Report = Annotated[Path | None, flag("--report", "FILE.html", "Write a report to send on.")]
Json = Annotated[bool, switch("--json", "Print the result as one JSON object.")]
Strict = Annotated[bool, switch("--strict", f"Exit with status {NOT_GOOD} unless the verdict is good.")]
_Force = Annotated[bool, switch("--force", "Let an output replace a file of another kind, or a recording.")]
_Rig = Annotated[Path | None, flag("--rig", "FILE.toml", "These settings as a file; flags win.")]


class FromTable(NamedTuple):
    """Marks the argument that takes these flags of the tables, laid over --rig, as one layer."""

    flags: Iterable[str]
    rig_file: bool = True


_ONLINE = [flag for flag, each in rig.MODEL_FLAGS.items() if not each.about.offline]

RunFlags = Annotated[rig.Layer, FromTable(["model", *_ONLINE, *SOURCE_OPTIONS, "until"])]
TrainingFlags = Annotated[rig.Layer, FromTable(["model", *rig.MODEL_FLAGS, *SOURCE_OPTIONS])]
SourceFlags = Annotated[rig.Layer, FromTable(SOURCE_OPTIONS)]
# Of the commands that read every channel, and need only the clock.
ClockFlags = Annotated[rig.Layer, FromTable(["time", "rate", "unit", "samples", "baud", "dtr", "rts", "dbc"])]


def _parameter(name: str) -> inspect.Parameter:
    """Typer hands over the text as it was typed, and the table reads it."""
    about = rig.FLAGS[name].about
    text = models.help_text(about.help) + " Repeatable." * about.repeated
    kind = bool if not about.metavar else list[str] if about.repeated else str
    option = flag(f"--{name}", about.metavar, text) if about.metavar else switch(f"--{name}", text)
    return _keyword(name.replace("-", "_") + "_flag", Annotated[kind | None, option])


def _keyword(name: str, annotation: Any) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def with_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer each flag of a FromTable argument as a parameter, and an OutputRule as --force."""
    parameters: list[inspect.Parameter] = []
    layers: dict[str, dict[str, str]] = {}  # for each such argument, the flag of each of its parameters
    rule = None  # the name of that argument
    for name, parameter in inspect.signature(command).parameters.items():
        if parameter.annotation is OutputRule:
            rule = name
            continue
        table = next((each for each in get_args(parameter.annotation) if isinstance(each, FromTable)), None)
        if table is None:
            parameters.append(parameter.replace(kind=parameter.KEYWORD_ONLY))
            continue
        own = {flag: _parameter(flag) for flag in table.flags}
        parameters += [*own.values(), *[_keyword("rig_file", _Rig)] * table.rig_file]
        layers[name] = {each.name: flag for flag, each in own.items()}
    if rule:
        parameters.append(_keyword("force", _Force).replace(default=False))

    @wraps(command)
    def flat(**values: Any) -> None:
        read: list[Path | str | None] = []
        for name, flags in layers.items():
            file = values.pop("rig_file", None)
            given = rig.layer({flag: values.pop(parameter) for parameter, flag in flags.items()})
            values[name] = rig.over(rig.read(file) if file else {}, given)
            model = values[name].get("model", "")
            read += [file, values[name].get("dbc"), model if models.is_file(model) else None]
        if rule:
            values[rule] = OutputRule(values.pop("force"), tuple(read))
        command(**values)

    flat.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    flat.__annotations__ = {each.name: each.annotation for each in parameters}
    return flat


def saved(path: Path | None, resumed: Path | None = None) -> Output:
    return Output("--save", path, file_kinds.MODEL, resumed)


def reported(path: Path | None) -> Output:
    return Output("--report", path, file_kinds.REPORT)


def conclude(verdict: Verdict, strict: bool, failure: Exception | None = None) -> None:
    """Ends a command that has shown its result."""
    if strict and verdict.level != "good":
        if failure:
            say_failure(failure)
        else:
            say(f"--strict: the verdict is {verdict.level}.")
        raise typer.Exit(NOT_GOOD)
    if failure:
        raise failure
