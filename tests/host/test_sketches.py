"""The manual's sketches, built for an Arduino Uno with Debian's core. One runs in simavr, not on a board."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
ARDUINO = Path("/usr/share/arduino/hardware/arduino/avr")
CORE = ARDUINO / "cores/arduino"
CORE_FILES = [
    "main.cpp",
    "wiring.c",
    "hooks.c",
    "HardwareSerial.cpp",
    "HardwareSerial0.cpp",
    "Print.cpp",
    "abi.cpp",
]
CPU = 16_000_000
FLAGS = [
    *(
        "-mmcu=atmega328p",
        f"-DF_CPU={CPU}L",
        "-DARDUINO=10807",
        "-Os",
        "-ffunction-sections",
        "-fdata-sections",
    ),
    *(f"-I{folder}" for folder in (CORE, ARDUINO / "variants/standard", ROOT / "csrc")),
]
SKETCHES = {
    f"{page.stem}-{number}": code
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for number, code in enumerate(re.findall(r"^```\w*\n(.*?)^```", page.read_text("utf-8"), re.S | re.M))
    if "void setup()" in code
}

# What the sketches leave to the user. The rig is two axes, with inertias of 0.02 and 0.05, that move by the
# board's own clock. Each step takes STEP_US longer than its arithmetic.
RIG = """
#include <Arduino.h>
#include <avr/sleep.h>

void control_step(float *row) {
    const float t = micros() * 1e-6f, w1 = 3, w2 = 8;
    const float s1 = sin(w1 * t), s2 = sin(w2 * t), c1 = cos(w1 * t), c2 = cos(w2 * t);
    const float speed = w1 * c1 + 0.3f * w2 * c2, acceleration = -w1 * w1 * s1 - 0.3f * w2 * w2 * s2;
    row[0] = s1 + 0.3f * s2;
    row[1] = -0.5f * row[0];
    row[2] = 0.02f * acceleration + 0.05f * speed;
    row[3] = -0.5f * (0.05f * acceleration + 0.01f * speed);
    delayMicroseconds(STEP_US);
    if (t > 4) {  // simavr ends when the processor sleeps for good
        Serial.flush();
        cli();
        sleep_enable();
        sleep_cpu();
    }
}
float read_angle() { return 1; }
float commanded_torque() { return 2; }
void wait_for_next_sample() {}
"""


def compile_for_avr(source, folder, *flags):
    language = ["avr-g++", "-std=gnu++11", "-fno-exceptions", "-fno-threadsafe-statics"]
    out = folder / f"{source.name}.o"
    command = language if source.suffix == ".cpp" else ["avr-gcc", "-std=gnu11"]
    subprocess.run([*command, *FLAGS, *flags, "-c", source, "-o", out], check=True)
    return out


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    if not (CORE.is_dir() and shutil.which("avr-g++") and shutil.which("simavr")):
        pytest.skip("needs Debian's arduino-core-avr, gcc-avr, avr-libc and simavr")
    folder = tmp_path_factory.mktemp("uno")
    objects = [compile_for_avr(CORE / name, folder, "-w") for name in CORE_FILES]
    objects.append(compile_for_avr(ROOT / "csrc/rtid_sender.c", folder, "-Wall", "-Werror"))

    def link(sketch, step_us=0):
        (folder / "sketch.cpp").write_text(RIG + sketch, "utf-8")
        main = compile_for_avr(folder / "sketch.cpp", folder, f"-DSTEP_US={step_us}", "-Wall", "-Werror")
        program = folder / "sketch.elf"
        subprocess.run(["avr-gcc", *FLAGS, "-Wl,--gc-sections", main, *objects, "-o", program], check=True)
        return program

    return link


@pytest.mark.parametrize("name", sorted({*SKETCHES, "first-test-0", "frames-0"}))
def test_a_sketch_builds_and_asks_for_a_baud_rate_that_the_board_has(build, name):
    build(SKETCHES[name])
    (baud,) = re.findall(r"Serial.begin\((\d+)\)", SKETCHES[name])
    assert CPU % (8 * int(baud)) == 0


@pytest.mark.parametrize(("step_us", "keeps_up"), [(0, True), (7000, False)])
def test_the_first_sketch_gives_the_inertia_even_if_it_runs_late(rtid, build, step_us, keeps_up):
    command = ["simavr", "-m", "atmega328p", "-f", str(CPU), build(SKETCHES["first-test-0"], step_us)]
    run = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=True, timeout=300)
    lines = re.findall(rb"\x1b\[32m(.*)\.\.\n", run.stdout)  # it shows the port in green, and CR LF as dots
    Path("rig.csv").write_bytes(b"".join(line + b"\r\n" for line in lines))
    assert np.flatnonzero([line == lines[0] for line in lines])[:2].tolist() == [0, 201]
    for axis, inertia in ((1, 0.02), (2, 0.05)):
        channels = "--position", f"q{axis}", "--input", f"tau{axis}"
        result = rtid("identify", "rig.csv", "--model", "axis", *channels, "--json")
        assert result["parameters"]["inertia"]["value"] == pytest.approx(inertia, rel=0.02)
        assert result["stream"]["rate"] == pytest.approx(
            200 if keeps_up else 100, rel=0.002 if keeps_up else 0.1
        )
