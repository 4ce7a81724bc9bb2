"""`rtid export` as a user meets it."""

import platform
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import rtid as runtime
from exporting import exported, need, trained
from rtid_host.export import folder, kernels
from rtid_host.export.targets import TARGETS

STRICT = ["-std=c99", "-Wall", "-Wextra", "-Wconversion", "-Wdouble-promotion", "-pedantic", "-Werror"]


def run(*command, cwd="."):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def mlp(rtid):
    model, rows = trained("mlp")
    model.save("mlp.rtid")
    np.savetxt(
        "xy.csv", np.hstack([rows["input"], rows["output"]]), delimiter=",", header="a,b,y", comments=""
    )
    return "mlp.rtid"


def test_the_bare_network_keeps_to_its_budget(rtid, mlp):
    need("arm-none-eabi-gcc", "qemu-system-arm")
    report = rtid("export", mlp, "--to", "out", "--verify", "xy.csv", "--target", "cortex-m4f", "--json")
    assert report["identical"]
    assert 2 * 205 < report["instructions_per_update"] <= report["worst_instructions"] <= 3400
    assert report["flash_bytes"] <= 4096
    assert report["ram_bytes"] + report["stack_bytes"] <= 2048


def test_the_plain_gimbal_keeps_to_its_budget(rtid, run_csv):
    need("arm-none-eabi-gcc", "qemu-system-arm")
    rtid("identify", run_csv, "--model", "gimbal", "--bandwidth", 4, "--plain", "--save", "g.rtid")
    report = rtid(
        "export",
        "g.rtid",
        "--to",
        "out",
        "--verify",
        run_csv,
        "--samples",
        "0:3000",
        "--target",
        "cortex-m4f",
        "--json",
    )
    assert report["identical"]
    assert report["instructions_per_update"] <= 8000
    assert report["ram_bytes"] <= 4096


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("kernels/rtid_math.h", "0.129303455f", "0.129303555f"),
        ("model.c", ".step = 0x1.47", ".step = 0x1.48"),
    ],
)
def test_a_changed_constant_fails_the_check(rtid, mlp, file, old, new):
    need("cc")
    check = ("export", mlp, "--to", "out", "--verify", "xy.csv", "--target", "host")
    rtid(*check[:4])
    path = Path("out", file)
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    assert "other bits" in rtid(*check, status=1)
    assert new in path.read_text()
    assert "identical" in rtid(*check, "--force")


@pytest.mark.parametrize(
    ("name", "frozen", "target", "level"),
    [
        ("gimbal", False, "cortex-m0", "-Os"),
        ("dynamic-ekf", True, "rv32", "-Os"),
        ("mlp", False, "cortex-m7", "-O3"),
    ],
)
def test_it_compiles_cleanly_and_needs_no_library(name, frozen, target, level, tmp_path):
    board = TARGETS[target]
    need(f"{board.tools}gcc")
    exported(name, tmp_path, frozen)
    run(*board.compiler(), *STRICT, level, "-ffreestanding", "-c", "model.c", cwd=tmp_path)
    run(*board.compiler(), "-r", "-nostdlib", "model.o", "-lgcc", "-o", "all.o", cwd=tmp_path)
    assert set(run(f"{board.tools}nm", "-uj", "all.o", cwd=tmp_path).split()) <= {"memcpy", "memset"}
    assert all(
        word.startswith("model_")
        for word in run(f"{board.tools}nm", "-gj", "--defined-only", "model.o", cwd=tmp_path).split()
    )


def test_default_flags_match_and_fast_math_is_refused(rtid, mlp):
    """On AArch64, GCC fuses multiplications and additions unless it is told not to."""
    need("aarch64-linux-gnu-gcc", "qemu-aarch64")
    rtid("export", mlp, "--to", "out")
    build = ["aarch64-linux-gnu-gcc", "-O2", "-static", "out/model.c", "out/examples/example.c", "-Iout"]
    run(*build)
    assert "passed" in run("qemu-aarch64", "./a.out")
    assert "exact IEEE" in subprocess.run([*build, "-ffast-math"], capture_output=True, text=True).stderr

    base = Path("out/kernels/rtid_base.h")
    base.write_text(base.read_text().replace("fp-contract=off", "fp-contract=fast"))
    run(*build)
    assert "FAILED" in subprocess.run(["qemu-aarch64", "./a.out"], capture_output=True, text=True).stdout


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("-funsafe-math-optimizations", "without -funsafe-math-optimizations"),
        ("-freciprocal-math", "without -funsafe-math-optimizations"),
        ("-fsingle-precision-constant", "without_fsingle_precision_constant"),
        ("-mfpmath=387", "x87"),
    ],
)
def test_flags_that_change_the_arithmetic_are_refused_by_name(rtid, mlp, flag, cause):
    need("gcc")
    if flag == "-mfpmath=387" and platform.machine() != "x86_64":
        pytest.skip("only an x86 has an x87")
    rtid("export", mlp, "--to", "out")
    done = subprocess.run(["gcc", flag, "-fsyntax-only", "out/model.c"], capture_output=True, text=True)
    assert (done.returncode, cause in done.stderr) == (1, True)


def test_no_main_lies_where_platformio_would_build_it(rtid, mlp):
    """An earlier export's is removed."""
    folder.write(Path("out"), {"example.c": b"int main(void) { return 0; }"})
    rtid("export", mlp, "--to", "out")
    with_main = [path for path in Path("out").rglob("*.c") if "int main(" in path.read_text()]
    assert with_main == [Path("out/examples/example.c")]


def test_two_models_share_a_cpp_program_built_by_cmake(rtid, mlp):
    need("cmake", "g++", "make")
    rtid("export", mlp, "--to", "a", "--name", "left")
    rtid("export", mlp, "--to", "b", "--name", "right", "--frozen")
    for file in Path("a/kernels").iterdir():
        assert file.read_bytes() == next(kernels.folder().rglob(file.name)).read_bytes()
    assert not Path("a/kernels/rtid_physical.c").exists()
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.13)\nproject(both C CXX)\n"
        "add_subdirectory(a)\nadd_subdirectory(b)\n"
        "add_executable(both main.cpp)\ntarget_link_libraries(both left right)\n"
    )
    Path("main.cpp").write_text(
        '#include <cstdio>\n#include "left.h"\n#include "right.h"\n'
        "int main() { float x[] = {0.5f, -0.25f}, y = 1, a, b; left_init(); right_init(); left_update(x, &y);"
        ' left_predict(x, &a); right_predict(x, &b); std::printf("%a %a", a, b); }'
    )
    run("cmake", "-B", "build")
    run("cmake", "--build", "build")
    model = runtime.load(mlp)
    before = model.predict([0.5, -0.25])[0]
    model.update([0.5, -0.25], [1])
    assert list(map(float.fromhex, run("build/both").split())) == [model.predict([0.5, -0.25])[0], before]


def test_any_channel_name_gives_a_library_that_builds(rtid):
    """A stand-in for the Arduino core: every .c under src is compiled, and the sketch as C++."""
    need("gcc", "g++")
    names = ["θ */ #error", "a-b", "a b", "int", "9??/", "力"]
    rows = np.random.default_rng(0).uniform(-1, 1, (300, 6))
    np.savetxt("odd.csv", rows, delimiter=",", header=",".join(names), comments="", encoding="utf-8")
    channels = ("--input", "1,2,3,4,5", "--output", "6")
    rtid(
        "identify",
        "odd.csv",
        "--model",
        "map",
        *channels,
        "--learner",
        "polynomial",
        "--degree",
        1,
        "--save",
        "m",
    )
    rtid("export", "m", "--to", "lib", "--arduino", "--name", "odd")
    assert "name=odd" in Path("lib/library.properties").read_text()
    assert list(Path("lib/src").rglob("*.c")) == [Path("lib/src/odd.c")]
    Path("core.h").write_text(
        "#include <cstdio>\nstruct { void begin(long) {} void println(const char *s) { std::puts(s); }"
        " void println(double, int) {} } Serial;\nunsigned long micros() { return 0; }\n"
        "void setup(); void loop(); int main() { setup(); loop(); }"
    )
    run("gcc", *STRICT, "-c", "lib/src/odd.c")
    sketch = "lib/examples/odd_example/odd_example.ino"
    run("g++", "-Wall", "-Werror", "-include", "core.h", "-Ilib/src", "odd.o", "-xc++", sketch)
    assert "passed" in run("./a.out")


def test_a_model_that_does_not_fit_is_refused_with_what_would(rtid):
    trained("restoring-ekf", hidden=[15, 10], replays=0)[0].save("big.rtid")
    for limit in (("--ram", 14336), ("--target", "cortex-m0")):
        error = rtid("export", "big.rtid", "--to", "out", *limit, status=2)
        assert re.search(r"needs 1\d\d,\d{3} bytes", error)
        assert "--frozen" in error
        assert not Path("out").exists()
    promised = re.search(r"--learner adam \(([\d,]+) bytes", error)[1]
    trained("restoring-ekf", hidden=[15, 10], replays=0, learner="adam")[0].save("small.rtid")
    assert promised in rtid("export", "small.rtid", "--to", "out", "--ram", 14336)
    frozen = ("export", "big.rtid", "--to", "out", "--frozen")
    assert 2048 < rtid(*frozen, "--json")["ram_bytes"] < 2450  # with room for the rows behind a gap
    assert "room for only" in rtid(*frozen, "--ram", 2048, said=True)


def test_a_missing_tool_gives_its_install_command(rtid, mlp, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda _: None)
    monkeypatch.setattr("sys.platform", "linux")
    error = rtid("export", mlp, "--to", "out", "--verify", "xy.csv", "--target", "rv32", status=2)
    assert error.endswith("Try: sudo apt install gcc-riscv64-unknown-elf\n")


@pytest.mark.parametrize(
    "flags",
    [
        *(("--name", name) for name in ("2fast", "../up", "network", "stdint")),
        ("--target", "avr"),
        ("--ram", 0),
        ("--verify", "absent.csv"),
        ("--verify", "xy.csv", "--input", "a", "--output", "y"),
        ("--to", "xy.csv"),
    ],
)
def test_bad_requests_write_nothing(rtid, mlp, flags):
    assert "\nTry: " in rtid("export", mlp, "--to", "out", *flags, status=2)
    assert not Path("out").exists()


def test_files_of_the_users_own_are_not_replaced(rtid, mlp):
    Path("README.md").write_text("mine")
    assert "--force" in rtid("export", mlp, "--to", ".", status=2)
    assert Path("README.md").read_text() == "mine"
    assert not Path("model.c").exists()


def test_a_stale_build_is_refused(rtid, mlp, monkeypatch):
    monkeypatch.setattr(kernels, "SOURCE_HASH", "0" * 15)
    kernels.sources.cache_clear()
    assert "have changed" in rtid("export", mlp, "--to", "out", status=2)


def test_a_fast_rig_gets_a_self_test_that_it_learns_from(rtid):
    need("cc")
    runtime.Identifier("axis", rate=20000, bandwidth=5).save("fast.rtid")
    rtid("export", "fast.rtid", "--to", "out")
    run("cc", "out/model.c", "out/examples/example.c", "-Iout")
    assert "passed" in run("./a.out")
