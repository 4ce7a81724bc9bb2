"""The vector bodies have a loop for each width of layer. Every one must give the scalar body's bits."""

import random
import subprocess
from itertools import product
from pathlib import Path

import pytest

from exporting import need
from rtid._core import dispatch
from rtid_host.export import kernels

TANH, LOGISTIC, LINEAR = range(3)
# Where the processor has AVX-512, only the last build runs the AVX2 loops for wide layers.
AVX2_BUILDS = {
    "checked": ["cc", "-O1", "-fsanitize=address"],
    "clang": ["clang", "-O2"],
    "no-avx512": ["cc", "-O2", "-DRTID_NO_AVX512"],
}


def shapes():
    """Every pair of widths up to 17 vectors, every count of rows up to 40, and some large or deep nets."""
    draw = random.Random(0).randint
    hidden = [[]] + [[units] for units in range(1, 140)]
    hidden += [[8 * a - draw(0, 7), 8 * b - draw(0, 7)] for a, b in product(range(1, 18), repeat=2)]
    hidden += [[rows, units] for rows in range(1, 41) for units in (6, 10, 32, 48, 70)]
    hidden += [[draw(1, most) for _ in range(draw(2, 5))] for most in (16, 40, 140) for _ in range(25)]
    for layers, bypass in product(hidden, (0, 1)):
        sizes = [draw(1, (4, 34)[draw(0, 1)]), *layers, draw(1, (2, 18)[draw(0, 1)])]
        yield bypass, TANH, LINEAR, 1, len(sizes), *sizes
    for units, output, slope in product((TANH, LOGISTIC, LINEAR), (TANH, LINEAR), (1, 0.5)):
        for width in range(5, 80, 8):
            yield draw(0, 1), units, output, slope, 4, 3, draw(1, 40), width, 2


SHAPES = [" ".join(map(str, shape)) for shape in shapes()]


def hashes(folder, compiler, emulator=()):
    need(compiler[0], *emulator)
    includes = [f"-I{each}" for each in kernels.folders()]
    source, program = Path(__file__).with_name("networks.c"), folder / "networks"
    strict = ["-std=c99", "-Wall", "-Wextra", "-Wconversion", "-Wdouble-promotion", "-pedantic", "-Werror"]
    subprocess.run([*compiler, *strict, *includes, source, "-o", program], check=True)
    printed = subprocess.check_output([*emulator, program], input="\n".join(SHAPES), text=True)
    return dict(zip(SHAPES, printed.split(), strict=True))


@pytest.fixture(scope="module")
def scalar(tmp_path_factory):
    return hashes(tmp_path_factory.mktemp("scalar"), ["cc", "-O1"])


@pytest.mark.parametrize("compiler", AVX2_BUILDS.values(), ids=AVX2_BUILDS)
def test_avx2_matches(scalar, compiler, tmp_path, monkeypatch):
    if dispatch.kernel_name() != "avx2":
        pytest.skip("no AVX2")
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")
    assert hashes(tmp_path, [*compiler, "-mavx2", "-DRTID_AVX2"]) == scalar


def test_neon_matches(scalar, tmp_path):
    compiler = ["aarch64-linux-gnu-gcc", "-O1", "-static", "-DRTID_NEON"]
    assert hashes(tmp_path, compiler, ["qemu-aarch64"]) == scalar
