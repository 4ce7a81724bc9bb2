"""Writes trained weights into an identifier, with an optimizer state from which learning goes on gently."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike

import rtid
from rtid._core.state import RUNNING
from rtid_host.train.candidate import NETWORKS
from rtid_host.train.examples import Doubles, Examples, Floats
from rtid_host.train.fitting import Fit, surface_of
from rtid_host.train.free_run import NeuronRun
from rtid_host.train.least_squares import NormalEquations
from rtid_host.train.objectives import OneStep
from rtid_host.train.surfaces import Series

REHEARSED, REHEARSAL_BLOCK = 4096, 64  # rows that shape the Kalman filter's covariance
REHEARSAL_WORK = 2e9  # at most, in rows times weights squared
RULE_PRIOR, SERIES_PRIOR = 1e-2, 1e-6  # as in the kernels
NOVEL = 0.1  # a step of the scaled features that makes a row a new one
NEURON_RESERVOIR = 256
OF_THE_LEARNER = ("score", "states", "effects", "inherited")  # running fields that are not of the samples
ABOUT_ONLINE_LEARNING = ("rescale", "out-of-range")


def assemble(seen: rtid.Identifier, fit: Fit, linear: Fit, examples: Examples) -> rtid.Identifier:
    """`seen` has been fed the samples. It gives the clock, the counts and the events."""
    settings = replace(fit.candidate.settings, rate=seen._settings.rate)
    model = rtid.Identifier._from_settings(settings)
    state = model._engine._dump()
    for name, (role, values) in seen._engine._dump().items():
        if role == RUNNING and not name.startswith(OF_THE_LEARNER):
            state[name] = role, values
    fields = (_neurons if settings.model == "dynamic" else _regression)(fit, linear, examples)
    for name, new in (fields | examples.fields).items():
        role, old = state.get(name, (state["kept"][0], np.empty(0, np.float32)))
        state[name] = role, np.asarray(new).astype(old.dtype).ravel()
    model._engine._restore(state)
    model._channels, model._log = seen._channels, seen._log
    model._log.entries = [each for each in seen._log.entries if each.kind not in ABOUT_ONLINE_LEARNING]
    model._log.totals = {k: count for k, count in seen._log.totals.items() if k not in ABOUT_ONLINE_LEARNING}
    return model


def _regression(fit: Fit, linear: Fit, examples: Examples) -> dict[str, ArrayLike]:
    candidate, surface = fit.candidate, surface_of(fit.candidate)
    variance = _variance(OneStep(surface, examples).held_residuals(fit.weights))
    width, capacity = examples.features.shape[1], candidate.family.config()["model"]["regression"]["capacity"]
    own = surface.fields(fit.weights)
    fields = _common(examples, np.arange(len(examples.gain)), np.arange(width), capacity) | own
    fields |= {"variance": variance, "linear_weights": linear.weights}
    factors = [_factor(_gram(Series(linear.candidate.basis), examples), linear.weights, SERIES_PRIOR)]
    if isinstance(surface, Series):
        prior = RULE_PRIOR if candidate.method == "anfis" else SERIES_PRIOR
        factors.insert(0, _factor(_gram(surface, examples), own["weights"].astype(np.float64), prior))
    elif candidate.method in NETWORKS and candidate.settings.learner == "ekf":
        net = rtid.MLP(candidate.sizes, optimizer="ekf", bypass=True)
        net.weights = fit.weights
        count = min(int(examples.taught.sum()), _rehearsed(fit))
        rows = np.random.default_rng(0).choice(_representative(examples, count), count)
        features = examples.features[rows]
        fields |= _rehearse(net, features, net.predict(features), variance, "error_variance")
    return fields | {name: np.concatenate([each[name] for each in factors]) for name in factors[0]}


def _neurons(fit: Fit, linear: Fit, examples: Examples) -> dict[str, ArrayLike]:
    sizes, run = fit.candidate.sizes, NeuronRun(fit.candidate.sizes, examples)
    variance = _variance(run.held_residuals(fit.weights))
    columns = np.arange(len(examples.gain))
    inputs = columns[examples.inputs]
    fields = _common(examples, np.append(columns[-sizes[-1] :], inputs), inputs, NEURON_RESERVOIR)
    # Here the constant is the linear model's last term, and in a series its first.
    weights = np.roll(linear.weights.reshape(sizes[-1], -1), -1, axis=1).ravel()
    gram = np.roll(_gram(Series(linear.candidate.basis), examples), (-1, -1), axis=(0, 1))
    fields |= _factor(gram, weights, SERIES_PRIOR) | {"linear_weights": weights}
    fields |= {"weights": fit.weights, "variance": variance, "age": 0}
    if fit.candidate.settings.learner == "ekf":
        net = rtid.DynamicNet(sizes, 1.0)
        net.weights = fit.weights
        driven = run.inputs[: _rehearsed(fit)]
        fields |= _rehearse(net, driven, net.predict(driven), variance, "variance")
    return fields


def _common(examples: Examples, channels: Any, ranged: Any, capacity: int) -> dict[str, ArrayLike]:
    """`channels` are the columns that the model scales, and `ranged` those whose range it keeps."""
    raw, kept = examples.raw(examples.usable), _representative(examples, capacity)
    slack = 1e-6 / examples.gain[ranged]  # for the rounding in scaling there and back
    return {
        "centre": examples.centre[channels],
        "gain": examples.gain[channels],
        "scaled": 1,
        "settled": 1,
        "kept": len(kept),
        "seen": 2 * len(kept),
        "reservoir": examples.raw(kept)[:, channels],
        "unchecked": 0,
        "far_run": 0,
        "low": raw[:, ranged].min(axis=0) - slack,
        "high": raw[:, ranged].max(axis=0) + slack,
        "mean": raw[:, examples.features.shape[1] :].mean(axis=0, dtype=np.float64),
        "learned": min(len(raw), 1e6),
    }


def _representative(examples: Examples, most: int) -> Any:
    """Rows spread evenly along the path of the features, so that a long rest counts once."""
    rows = np.flatnonzero(examples.usable)
    steps = np.linalg.norm(np.diff(examples.features[rows], axis=0), axis=1)
    path = np.append(0, np.cumsum(np.minimum(steps, NOVEL), dtype=np.float64))
    return rows[np.unique(np.searchsorted(path, np.linspace(0, path[-1], most)))]


def _variance(residuals: Floats) -> Doubles:
    variance: Doubles = np.square(residuals, dtype=np.float64).mean(axis=0)
    return np.clip(np.nan_to_num(variance, nan=1), 1e-12, 1e3)


def _gram(series: Series, examples: Examples) -> Doubles:
    return NormalEquations(series, examples.features[examples.taught], examples.targets[examples.taught]).gram


def _factor(gram: Doubles, weights: Doubles, prior: float) -> dict[str, Any]:
    """The UD factor that recursive least squares would hold, had it reached these weights on these rows."""
    count = len(gram)
    root = np.linalg.cholesky(gram + (prior + 1e-13 * np.trace(gram)) * np.eye(count)).T
    unit = root / root.diagonal()[:, None]
    rows = np.hstack([unit, unit @ weights.reshape(-1, count).T])
    return {
        "begun": [1],
        "information": np.append(root.diagonal() ** 2, np.zeros(len(weights) // count)),
        "factor": rows[np.triu_indices(count, 1, rows.shape[1])],
    }


def _rehearsed(fit: Fit) -> int:
    return int(np.clip(REHEARSAL_WORK / len(fit.weights) ** 2, REHEARSAL_BLOCK, REHEARSED))


def _rehearse(
    net: rtid.MLP | rtid.DynamicNet, features: Floats, own: Floats, variance: Doubles, noise: str
) -> Mapping[str, ArrayLike]:
    """Told its own answers, the filter keeps its weights and learns how well the rows fix them."""
    for start in range(0, len(features), REHEARSAL_BLOCK):
        state = net._dump()
        net._restore(state | {noise: (state[noise][0], variance.astype(np.float32))})
        net.update_many(features[start : start + REHEARSAL_BLOCK], own[start : start + REHEARSAL_BLOCK])
    state = net._dump()
    return {name: state[name][1] for name in ("covariance", "downdate")}
