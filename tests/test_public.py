"""What users' programs rely on. public.txt only ever gains lines: `python tests/test_public.py` prints it."""

import dataclasses
import inspect
import re
from pathlib import Path

import typer

import rtid
import rtid.streams
import rtid_host
from rtid_host.cli import app

ROOT = Path(__file__).parents[1]


def arguments(name, function):
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return
    for at, each in enumerate(parameters):
        if each.name != "self" and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            place = "" if each.kind == each.KEYWORD_ONLY else f"{at}:"
            yield f"{name}({place}{each.name}{'' if each.default is each.empty else '='})"


def python_surface():
    for package in (rtid, rtid.streams, rtid_host):
        for name in package.__all__:
            thing, path = getattr(package, name), f"{package.__name__}.{name}"
            yield path
            if dataclasses.is_dataclass(thing):
                yield from (f"{path}.{field.name}" for field in dataclasses.fields(thing))
            elif not getattr(thing, "_is_protocol", False):
                yield from arguments(path, thing)
            for member in dir(thing) if inspect.isclass(thing) else ():
                if not (member.startswith("_") or hasattr(Exception, member)):
                    yield f"{path}.{member}"
                    if inspect.isroutine(getattr(thing, member)):
                        yield from arguments(f"{path}.{member}", getattr(thing, member))


def command_surface():
    for name, command in typer.main.get_command(app).commands.items():
        yield from (f"rtid {name} {flag}" for each in command.params for flag in each.opts if flag[0] == "-")


def sender_surface():
    header = re.sub(r"/\*.*?\*/", "", (ROOT / "csrc/rtid_sender.h").read_text(), flags=re.DOTALL)
    return (
        " ".join(each.split()) for each in re.findall(r"^(?:int|void) rtid_\w+\([^;]*;", header, re.MULTILINE)
    )


def surface():
    """One line for each name, with its parts after it."""
    lines = {}
    for item in sorted({*python_surface(), *command_surface()}):
        owner, part = (
            item.rsplit(" ", 1) if " " in item else re.fullmatch(r"([^(]*)\(?(.*?)\)?", item).groups()
        )
        lines.setdefault(owner, []).extend([part] * bool(part))
    return [f"{owner} | {' '.join(parts)}".strip(" |") for owner, parts in lines.items()] + list(
        sender_surface()
    )


def test_the_public_surface_is_the_pinned_one():
    assert surface() == Path(__file__).with_name("public.txt").read_text().splitlines()


if __name__ == "__main__":
    print(*surface(), sep="\n")
