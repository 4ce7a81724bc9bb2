"""The strongest peers: compiled here for this processor, and with one shape each."""

import ctypes
import subprocess
import tempfile
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from rtid._core import dispatch
from rtid_host.export import kernels

STEP = 0.01
NATIVE = ("-O3", "-march=native", "-ffast-math")
CACHE_LINE = 64  # bytes


@cache
def library(source, *flags, links=(), package="build-essential"):
    """Linked apart: with -ffast-math, GCC would add code that flushes subnormals in the whole process."""
    compiler = "c++" if source.endswith(".cpp") else "cc"
    with tempfile.TemporaryDirectory() as folder:
        for arguments in (
            [*flags, "-fPIC", "-c", Path(__file__).with_name(source), "-o", "peer.o"],
            ["-shared", "peer.o", *links, "-o", "peer.so"],
        ):
            if subprocess.run([compiler, *arguments], cwd=folder).returncode:
                raise RuntimeError(f"{source} does not build. Try: apt-get install {package}")
        return ctypes.CDLL(f"{folder}/peer.so")


@cache
def native_has(feature):
    macros = subprocess.check_output(["cc", *NATIVE, "-dM", "-E", "-xc", "-"], input="", text=True)
    return f"__{feature}__" in macros


def pointer(array):
    return ctypes.c_void_p(array.ctypes.data)


def aligned(count):
    room = np.zeros(count + CACHE_LINE, np.float32)
    return room[-room.ctypes.data % CACHE_LINE // room.itemsize :][:count]


def padded(count, lanes):
    return -(-count // lanes) * lanes


class FixedShape:
    """Descends from the given weights, which are in rtid's packed order.

    A hidden layer has a padded row for each input and one for the biases. An output has a padded row of
    weights, and then a vector that starts with its bias.
    """

    def __init__(self, sizes, weights, source, lanes, *flags, **options):
        shape = f"-DSIZES={','.join(map(str, sizes))}", f"-DLANES={lanes}"
        self.train = library(source, *NATIVE, *shape, *flags, **options).peer_train
        real = []
        for inputs, units in pairwise(sizes[:-1]):
            real += [np.arange(padded(units, lanes)) < units] * (inputs + 1)
        real += [np.arange(padded(sizes[-2], lanes)) < sizes[-2], np.arange(lanes) < 1] * sizes[-1]
        self.real = np.concatenate(real)
        self.memory = aligned(len(self.real))
        self.memory[self.real] = weights

    @property
    def weights(self):
        return self.memory[self.real]

    def update_many(self, X, Y):
        self.train(pointer(self.memory), pointer(X), pointer(Y), len(X), ctypes.c_float(STEP))


def eigen_builds(sizes, weights):
    """Which vectors suit Eigen best depends on the shape, so it gets each kind that the processor has."""
    builds = {"Eigen": (8 if native_has("AVX") else 4,)}
    if native_has("AVX512F"):
        builds = {"Eigen AVX2": (8, "-mno-avx512f"), "Eigen AVX-512 by 8": (8,), "Eigen AVX-512 by 16": (16,)}
    flags = "-std=c++17", "-isystem", "/usr/include/eigen3", "-Wno-maybe-uninitialized"
    return {
        name: FixedShape(sizes, weights, "eigen_peer.cpp", *build, *flags, package="libeigen3-dev")
        for name, build in builds.items()
    }


def gcc_vectors(sizes, weights):
    return FixedShape(sizes, weights, "vectors_peer.c", 8)


class KalmanFilter:
    """Fits weights · row to each target. The rows are padded to `stride`."""

    NOISE, DRIFT = 0.1, 1e-5

    def __init__(self, count):
        self.count, self.stride = count, padded(count, CACHE_LINE // 4)
        self.weights = aligned(self.stride)

    def update_many(self, rows, targets):
        data = pointer(self.weights), self.count, pointer(rows), pointer(targets), len(targets)
        settings = map(ctypes.c_float, (self.NOISE, self.DRIFT))
        self.code.peer_filter(*data, *settings, pointer(self.state), self.stride, *self.scratch)


class OpenBlasFilter(KalmanFilter):
    def __init__(self, count):
        super().__init__(count)
        self.code = library("openblas_peer.c", *NATIVE, links=("-lopenblas",), package="libopenblas-dev")
        self.state, self.product = aligned(count * self.stride), aligned(self.stride)
        self.state[:: self.stride + 1] = 1
        self.scratch = [pointer(self.product)]


class RtidFilter(KalmanFilter):
    def __init__(self, count):
        super().__init__(count)
        body = {"avx2": ["-mavx2", "-DRTID_AVX2"], "neon": ["-DRTID_NEON"]}.get(dispatch.kernel_name(), [])
        includes = [f"-I{folder}" for folder in kernels.folders()]
        self.code = library("openblas_peer_rival.c", "-O3", "-ffp-contract=off", *body, *includes)
        self.state, self.scratch = aligned(self.code.rival_place(None, count) // 4), []
        self.code.rival_place(pointer(self.state), count)
