"""The processors that an export is checked on, with their compilers and emulated boards."""

import os
import shlex
import shutil
import sys
from dataclasses import dataclass

from rtid import checks
from rtid.errors import InputError

STACK_RESERVE = 2048  # bytes of a board's RAM that the model may not take


@dataclass(frozen=True)
class Target:
    name: str
    tools: str = ""  # the prefix of its compiler
    flags: tuple[str, ...] = ()
    board: str = "host"  # its start-up file in csrc/firmware
    emulator: tuple[str, ...] = ()
    flash: tuple[int, int] = (0, 0)  # start and size
    ram: tuple[int, int] = (0, 0)

    def compiler(self) -> list[str]:
        if self.tools:
            return [require(f"{self.tools}gcc"), *self.flags]
        chosen = shlex.split(os.environ.get("CC", ""), posix=os.name != "nt")
        first, *rest = chosen or [next(filter(shutil.which, ("cc", "gcc", "clang")), "cc")]
        return [require(first), *rest]


def _cortex(name: str, flags: str, machine: str, flash: int, ram: int) -> Target:
    emulator = ("qemu-system-arm", "-M", machine, "-icount", "shift=7")
    options = ("-mthumb", *flags.split())
    return Target(name, "arm-none-eabi-", options, "cortex_m", emulator, (0, flash), (0x20000000, ram))


_MB = 1 << 20
TARGETS = {
    target.name: target
    for target in (
        Target("host"),
        _cortex("cortex-m0", "-mcpu=cortex-m0", "microbit", 256 << 10, 16 << 10),
        _cortex(
            "cortex-m4f", "-mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi=hard", "mps2-an386", 4 * _MB, 4 * _MB
        ),
        _cortex(
            "cortex-m7", "-mcpu=cortex-m7 -mfpu=fpv5-d16 -mfloat-abi=hard", "mps2-an500", 4 * _MB, 4 * _MB
        ),
        Target(
            "rv32",
            "riscv64-unknown-elf-",
            ("-march=rv32imafc", "-mabi=ilp32f"),
            "rv32",
            ("qemu-system-riscv32", "-M", "virt", "-bios", "none", "-icount", "shift=0"),
            (0x80000000, 4 * _MB),
            (0x80400000, 4 * _MB),
        ),
    )
}

# By the start of a program's name: its package for apt and for Homebrew, and how to get it on Windows.
_PACKAGES = {
    "arm-none": ("gcc-arm-none-eabi", "--cask gcc-arm-embedded", "Arm's GNU Toolchain for arm-none-eabi"),
    "riscv64": (
        "gcc-riscv64-unknown-elf",
        "riscv-software-src/riscv/riscv-tools",
        "GCC for riscv64-unknown-elf",
    ),
    "qemu-system-arm": ("qemu-system-arm", "qemu", "QEMU"),
    "qemu-system-riscv": ("qemu-system-misc", "qemu", "QEMU"),
    "": ("build-essential", "gcc", "GCC or Clang"),
}


def named(name: str) -> Target:
    return TARGETS[checks.one_of("target", name, list(TARGETS))]


def require(program: str) -> str:
    if found := shutil.which(program):
        return found
    apt, brew, windows = next(names for start, names in _PACKAGES.items() if program.startswith(start))
    fixes = {"darwin": f"brew install {brew}", "win32": f"install {windows}, and add it to PATH"}
    raise InputError(
        f"{program} is not installed.\nTry: {fixes.get(sys.platform, f'sudo apt install {apt}')}"
    )
