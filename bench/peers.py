"""Other ways to learn one sample at a time, each behind rtid's own two methods."""

import ctypes
from itertools import pairwise

import numba
import numpy as np
from compiled_peers import STEP, library, pointer
from sklearn.neural_network import MLPRegressor


def problem(sizes, samples):
    random = np.random.default_rng(0)
    X = random.uniform(-1, 1, (samples, sizes[0])).astype(np.float32)
    mix = random.standard_normal((sizes[0], sizes[-1])) / np.sqrt(sizes[0])
    return X, np.sin(2 * X @ mix).astype(np.float32)


def require_learned(learner, X, Y):
    error = np.sqrt(np.mean((np.reshape(learner.predict(X), Y.shape) - Y) ** 2))
    assert error < 0.6 * Y.std(), f"{type(learner).__name__} did not learn"


def _fann():
    loaded = library("fann_peer.c", "-O2", links=("-lfloatfann",), package="libfann-dev")
    loaded.peer_create.restype = ctypes.c_void_p
    return loaded


class Fann:
    def __init__(self, sizes):
        self.outputs, layers = sizes[-1], np.array(sizes, np.uint32)
        self.net = ctypes.c_void_p(_fann().peer_create(len(sizes), pointer(layers), ctypes.c_float(STEP)))

    def update_many(self, X, Y):
        _fann().peer_train(self.net, pointer(X), pointer(Y), len(X))

    def predict(self, X):
        predictions = np.empty((len(X), self.outputs), np.float32)
        _fann().peer_predict(self.net, pointer(X), pointer(predictions), len(X))
        return predictions


class ByHand:
    """NumPy, for two hidden layers."""

    def __init__(self, sizes):
        random = np.random.default_rng(0)
        self.weights = [
            (random.uniform(-1.7, 1.7, (n, m)) / np.sqrt(n)).astype(np.float32) for n, m in pairwise(sizes)
        ]
        self.biases = [np.zeros(m, np.float32) for m in sizes[1:]]

    def update(self, x, y):
        (w1, w2, w3), (b1, b2, b3) = self.weights, self.biases
        h1 = np.tanh(x @ w1 + b1)
        h2 = np.tanh(h1 @ w2 + b2)
        d3 = STEP * (y - (h2 @ w3 + b3))
        d2 = (w3 @ d3) * (1 - h2 * h2)
        d1 = (w2 @ d2) * (1 - h1 * h1)
        w3 += h2[:, None] * d3
        w2 += h1[:, None] * d2
        w1 += x[:, None] * d1
        b3 += d3
        b2 += d2
        b1 += d1

    def predict(self, X):
        (w1, w2, w3), (b1, b2, b3) = self.weights, self.biases
        return np.tanh(np.tanh(X @ w1 + b1) @ w2 + b2) @ w3 + b3


_compiled = numba.njit(fastmath=True, error_model="numpy", inline="always")


@_compiled
def _forward(x, weights, biases, out, bend):
    for j in range(len(out)):
        out[j] = biases[j]
    for i in range(len(x)):
        for j in range(len(out)):
            out[j] += x[i] * weights[i, j]
    if bend:
        f = np.float32
        for j in range(len(out)):
            z = min(max(out[j], f(-4.97)), f(4.97))
            s = z * z
            out[j] = (
                z
                * (f(135135) + s * (f(17325) + s * (f(378) + s)))
                / (f(135135) + s * (f(62370) + s * (f(3150) + s * f(28))))
            )


@_compiled
def _backward(x, weights, biases, delta, back):
    for i in range(len(x)):
        total = np.float32(0)
        for j in range(len(delta)):
            total += weights[i, j] * delta[j]
            weights[i, j] += x[i] * delta[j]
        back[i] = total * (np.float32(1) - x[i] * x[i])
    for j in range(len(delta)):
        biases[j] += delta[j]


@numba.njit(fastmath=True, error_model="numpy")
def _train(X, Y, w1, w2, w3, b1, b2, b3):
    h1, h2, out, unused = np.empty_like(b1), np.empty_like(b2), np.empty_like(b3), np.empty_like(X[0])
    d1, d2 = np.empty_like(b1), np.empty_like(b2)
    for n in range(len(X)):
        _forward(X[n], w1, b1, h1, True)
        _forward(h1, w2, b2, h2, True)
        _forward(h2, w3, b3, out, False)
        for o in range(len(out)):
            out[o] = np.float32(STEP) * (Y[n, o] - out[o])
        _backward(h2, w3, b3, out, d2)
        _backward(h1, w2, b2, d2, d1)
        _backward(X[n], w1, b1, d1, unused)


class Numba(ByHand):
    """The whole loop compiled for this processor, with fused multiply-add and a rational tanh."""

    def update_many(self, X, Y):
        _train(X, Y, *self.weights, *self.biases)


class ScikitLearn:
    def __init__(self, sizes):
        self.net = MLPRegressor(
            hidden_layer_sizes=sizes[1:-1],
            activation="tanh",
            solver="sgd",
            learning_rate_init=STEP,
            momentum=0,
            random_state=0,
        )
        self.predict = self.net.predict

    def update(self, x, y):
        self.net.partial_fit(x[None], y)
