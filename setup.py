"""Maps the three source trees to packages and compiles the kernels."""

import hashlib
import os
import sys
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext

KERNEL_FOLDERS = ["csrc", *(f"csrc/{name}" for name in ("models", "learners", "signal", "wire", "base"))]
KERNEL_FILES = [path.as_posix() for folder in KERNEL_FOLDERS for path in Path(folder).glob("*.[ch]")]
HEADERS = [path.as_posix() for folder in ("csrc", "rtid/_core") for path in Path(folder).rglob("*.h")]

# Fused multiply-add rounds differently, and every platform must give the same bits.
EXACT_ARITHMETIC = ["/fp:strict"] if sys.platform == "win32" else ["-g0", "-ffp-contract=off"]
# Glue code gains nothing from the slow optimisations.
FAST_CODE, FAST_BUILD = (["/O2"], []) if sys.platform == "win32" else (["-O3"], ["-O2"])

# Where processes are not forked, each would run this file again.
CYTHON_PROCESSES = (os.cpu_count() or 0) if sys.platform == "linux" and sys.version_info < (3, 14) else 0


class ParallelBuild(build_ext):
    """A class, since an editable install resets the options of the command."""

    def build_extensions(self) -> None:
        self.parallel = self.parallel or os.cpu_count()
        super().build_extensions()


def source_hash() -> str:
    """Lets the package notice when its C sources are not the ones that it runs."""
    digest = hashlib.sha256()
    for name in sorted(KERNEL_FILES, key=os.path.basename):
        digest.update(Path(name).read_bytes())
    return digest.hexdigest()[:15]


def extension(name: str, *c_sources: str) -> Extension:
    return Extension(
        f"rtid._core.{name}",
        [f"rtid/_core/{name}.pyx", *c_sources],
        include_dirs=[*KERNEL_FOLDERS, "rtid/_core", numpy.get_include()],
        define_macros=[
            ("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION"),
            ("RTID_SOURCE_HASH", f"0x{source_hash()}ULL"),
        ],
        extra_compile_args=EXACT_ARITHMETIC + (FAST_CODE if c_sources else FAST_BUILD),
        depends=KERNEL_FILES + HEADERS if c_sources else HEADERS,
    )


EXTENSIONS = [
    extension("dispatch", *(f"rtid/_core/body_{body}.c" for body in ("scalar", "avx2", "neon"))),
    extension("text", *(f"csrc/wire/rtid_{name}.c" for name in ("number", "labels", "text"))),
    extension("frames", "csrc/wire/rtid_frames.c", "csrc/rtid_sender.c"),
    *map(
        extension,
        (
            "bare",
            "offline",
            "engine",
            "freezer",
            "state",
            "layout",
            "physical",
            "state_space",
            "capture",
            "arena",
            "constants",
        ),
    ),
]

setup(
    packages=[*find_packages(include=["rtid", "rtid.*"]), "rtid.csrc", *find_packages("host_tools")],
    package_dir={"rtid.csrc": "csrc", "rtid_host": "host_tools/rtid_host"},
    package_data={
        "rtid.csrc": ["*.c", "*.h", "*/*.c", "*/*.h", "firmware/*"],
        "rtid_host.export": ["templates/*"],
        "": ["py.typed", "*.pyi", "*.toml", "*.jinja", "*.html", "*.css", "*.js"],
    },
    include_package_data=False,
    cmdclass={"build_ext": ParallelBuild},
    ext_modules=cythonize(
        EXTENSIONS,
        build_dir="build/cython",
        nthreads=CYTHON_PROCESSES,
        compiler_directives={"language_level": 3},
    ),
)
