"""The rules of docs/architecture.md that import-linter cannot hold."""

import ast
import ctypes
import shutil
import subprocess
import tomllib
from collections import Counter
from pathlib import Path

import pytest

from rtid import models
from rtid.kernels.config import KernelConfig, c_struct
from rtid_host.export import kernels

ROOT = Path(__file__).parents[1]
HOST = sorted((ROOT / "host_tools").rglob("*.py"))


def nodes(paths):
    for path in paths:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            yield node, f"{path.relative_to(ROOT)}:{getattr(node, 'lineno', 0)}"


def is_private(name):
    return name.startswith("_") and not name.endswith("__") and name not in ("_asdict", "_repr_html_")


def test_the_host_tools_use_no_private_member_but_their_own():
    used = [
        place
        for node, place in nodes(HOST)
        if (
            isinstance(node, ast.Attribute)
            and is_private(node.attr)
            and node.attr != "_replace"  # public in a NamedTuple
            and ast.unparse(node.value) not in ("self", "cls", "super()")
        )
        or (
            isinstance(node, ast.ImportFrom)
            and any(map(is_private, ast.unparse(node).replace(".", " ").split()))
        )
        or (isinstance(node, ast.Call) and ast.unparse(node.func) == "getattr" and "'_" in ast.unparse(node))
    ]
    assert used == []


def test_the_host_tools_test_no_model_by_name():
    tested = [
        place
        for node, place in nodes(HOST)
        if isinstance(node, ast.Compare | ast.MatchValue)
        and any(isinstance(each, ast.Constant) and each.value in models.NAMES for each in ast.walk(node))
    ]
    assert tested == []


def test_a_class_name_has_one_meaning():
    paths = [*HOST, *(ROOT / "rtid").rglob("*.py"), *(ROOT / "rtid").rglob("*.pyi")]
    names = Counter(node.name for node, _ in nodes(paths) if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def configs(base=KernelConfig):
    for each in base.__subclasses__():
        yield from (each, *configs(each))


def test_each_configuration_is_laid_out_as_its_c_struct():
    if not shutil.which("cc"):
        pytest.skip("no C compiler")
    lines = []
    for config in configs():
        struct, name = c_struct(config), config.STRUCT
        lines += [
            f'#include "{config.HEADER}"',
            f'_Static_assert(sizeof({name}) == {ctypes.sizeof(struct)}, "{name}");',
        ]
        for member, kind in struct._fields_:
            place, value = getattr(struct, member), f"(({name} *)0)->{member}"
            real = int(kind in (ctypes.c_float, ctypes.c_double))
            checks = f"offsetof({name}, {member}) == {place.offset} && sizeof({value}) == {place.size}"
            checks += f" && _Generic({value}, float: 1, double: 1, default: 0) == {real}"
            lines.append(f'_Static_assert({checks}, "{name}.{member}");')
    assert len(lines) > 80
    command = ["cc", "-std=c11", "-fsyntax-only", *(f"-I{each}" for each in kernels.folders()), "-xc", "-"]
    subprocess.run(command, input="\n".join(lines), text=True, check=True)


def test_the_extra_all_has_every_optional_feature():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
    features = extras.keys() - {"all", "test", "lint", "bench"}
    assert set(extras["all"]) == {each for name in features for each in extras[name]}
