"""Prints the black-box tables of docs/accuracy.md: free-run RMS errors on every input-output benchmark.

    python bench/black_box.py [--sets NAME,NAME] [--columns NAME,NAME]

RTID_DATA is the folder that holds data/. Every choice is made on the training file alone: a peer's structure
is fitted on its first three quarters, chosen by a free run on the rest, and fitted again on all of it.
"""

import argparse
import sys
import warnings
from functools import partial
from itertools import product
from math import comb
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import signal
from threadpoolctl import threadpool_limits

import rtid
import rtid_host

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import black_box_sets

SEEDS = (0, 1, 2)
FITTED = 0.75  # of the training file, while a peer's structure is chosen
ORDERS, DELAYS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 30), (0, 1, 2, 3, 4, 6, 8, 12, 16)
LAGS, DEGREES, TERMS = (2, 3, 5, 8, 12, 20), (1, 2, 3), (5, 10, 20, 40, 80)
# These hold SysIdentPy to minutes: the terms that it picks from, the rows that it fits, and those of a trial.
MOST_CANDIDATES, MOST_FITTED, MOST_RUN = 1200, 20_000, 10_000


class Entry(NamedTuple):
    error: float  # on the test file, in the set's unit
    chosen: str = ""  # a peer's structure
    result: rtid.Result | None = None  # rtid's, at the end of learning


def chosen_peer(data, fit, structures):
    """`fit(structure, u, y)` gives `run(u, y)`, a free run that reads only the first few of y."""
    u, y = data.train["input"], data.train["output"]
    (u_mean, u_scale), (y_mean, y_scale) = (u.mean(), u.std()), (y.mean(), y.std())
    u, y, cut = (u - u_mean) / u_scale, (y - y_mean) / y_scale, int(FITTED * len(y))
    late = slice(cut, cut + MOST_RUN)

    def late_error(run):
        error = np.mean((run(u[late], y[late]) - y[late])[data.skip :] ** 2)
        return error if np.isfinite(error) else np.inf

    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):  # many structures diverge
        runs = {each: fit(each, u[:cut], y[:cut]) for each in structures}
        best = min(runs, key=lambda each: late_error(runs[each]))
        run = min(fit(best, u, y), runs[best], key=late_error)  # more rows can also make it unstable
        test = (data.test["input"] - u_mean) / u_scale, (data.test["output"] - y_mean) / y_scale
        return best, data.error(y_mean + y_scale * run(*test))


def fit_arx(structure, u, y):
    """y[k] from `order` past outputs, `order` + 1 inputs from u[k - delay] back, and a constant."""
    order, delay = structure
    first = order + delay
    past = [y[first - lag : len(y) - lag] for lag in range(1, order + 1)]
    driven = [u[first - lag : len(u) - lag] for lag in range(delay, first + 1)]
    terms = np.column_stack([*past, *driven, np.ones(len(y) - first)])
    weights = np.linalg.lstsq(terms, y[first:], rcond=None)[0]
    poles, zeros = np.append(1, -weights[:order]), np.append(np.zeros(delay), weights[order:-1])

    def run(u, y):
        drive = signal.lfilter(zeros, 1, u)[first:] + weights[-1]
        start = signal.lfiltic([1], poles, y[delay:first][::-1])
        return np.append(y[:first], signal.lfilter([1], poles, drive, zi=start)[0])

    return run


def arx(data):
    """No structure may start from more measured outputs than the score skips."""
    structures = [each for each in product(ORDERS, DELAYS) if sum(each) <= data.skip]
    (order, delay), error = chosen_peer(data, fit_arx, structures)
    return [Entry(error, f"order {order}, delay {delay}")]


def fit_frols(structure, u, y):
    from sysidentpy.basis_function import Polynomial
    from sysidentpy.model_structure_selection import FROLS
    from sysidentpy.parameter_estimation import LeastSquares

    def columns(u, y):
        """Its input lags start at one. An input that is a sample early gives it u[k], as the others have."""
        return {"X": np.append(u[1:], 0)[:, None], "y": y[:, None]}

    lags, degree, terms = structure
    model = FROLS(
        ylag=lags,
        xlag=lags + 1,
        basis_function=Polynomial(degree=degree),
        order_selection=False,
        n_terms=terms,
        estimator=LeastSquares(),
    )
    model.fit(**columns(u[-MOST_FITTED:], y[-MOST_FITTED:]))
    return lambda u, y: model.predict(**columns(u, y)).ravel()


def sysidentpy(data):
    structures = {
        (lags, degree, min(terms, candidates))
        for lags, degree, terms in product(LAGS, DEGREES, TERMS)
        if (candidates := comb(2 * lags + 1 + degree, degree)) <= MOST_CANDIDATES and lags < data.skip
    }
    (lags, degree, terms), error = chosen_peer(data, fit_frols, sorted(structures))
    return [Entry(error, f"{lags} lags, degree {degree}, {terms} terms")]


def tested(data, model):
    return Entry(data.error(rtid_host.evaluate(model, **data.test)[1]), result=model.result())


def one_pass(name, data):
    models = [rtid.Identifier(name, rate=data.rate, seed=seed) for seed in SEEDS]
    for model in models:
        model.update_many(**data.train)
    return [tested(data, model) for model in models]


def trained(name, data):
    trainers = (rtid_host.Trainer(name, rate=data.rate, seed=seed).add(**data.train) for seed in SEEDS)
    return [tested(data, trainer.fit().identifier) for trainer in trainers]


COLUMNS = {
    "arx": ("Linear ARX", arx),
    "sysidentpy": ("SysIdentPy", sysidentpy),
    "narx": ("`narx`, one pass", partial(one_pass, "narx")),
    "dynamic": ("`dynamic`, one pass", partial(one_pass, "dynamic")),
    "state-space": ("`state-space`, one pass", partial(one_pass, "state-space")),
    "trained": ("`state-space`, trained", partial(trained, "state-space")),
}
PEERS, ONE_PASS = ("arx", "sysidentpy"), ("narx", "dynamic", "state-space")


def median(entries):
    return sorted(entries, key=lambda each: each.error)[len(entries) // 2]


def figure(value):
    return "diverged" if value == np.inf else f"{float(f'{value:.3g}'):,g}"


def percent(share):
    return "–" if share is None else figure(100 * share) + "%" * bool(np.isfinite(share))


def own_view(data, entries):
    """The worst seed's error. Then the median seed's test error, beside what it said of itself."""
    middle = median(entries)
    return [
        figure(max(each.error for each in entries)),
        percent(data.relative(middle.error)),
        percent(middle.result.free_run_error),
        middle.result.verdict.level,
    ]


def print_table(header, rows, align):
    if rows and len(header) > 1:
        print(f"| {' | '.join(header)} |\n|{'|'.join(align)}|")
        print(*(f"| {' | '.join(row)} |" for row in rows), "", sep="\n")


def names_among(known):
    def parse(text):
        if unknown := [name for name in text.split(",") if name not in known]:
            raise argparse.ArgumentTypeError(f"{unknown[0]} is not one of {','.join(known)}")
        return text.split(",")

    return parse


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for flag, known in (("--sets", black_box_sets.SETS), ("--columns", COLUMNS)):
        parser.add_argument(flag, type=names_among(known), default=list(known), help=",".join(known))
    asked = parser.parse_args()
    if not (black_box_sets.SHARED / "data").is_dir():
        parser.error("no measured data: set RTID_DATA to the folder that holds data/")
    peers = [column for column in asked.columns if column in PEERS]
    errors, views, structures = [], [], []
    for name in asked.sets:
        data, found = black_box_sets.load(black_box_sets.SHARED, name), {}
        label = f"{name}, {data.unit}" if data.unit else name
        for column in asked.columns:
            found[column] = COLUMNS[column][1](data)
            print(f"{name}, {column}:", *(figure(each.error) for each in found[column]), file=sys.stderr)
        errors.append([label, *(figure(median(each).error) for each in found.values())])
        views += [[label, f"`{each}`", *own_view(data, found[each])] for each in found if each in ONE_PASS]
        structures.append([name, *(found[column][0].chosen for column in peers)])
    titles = [COLUMNS[column][0] for column in asked.columns]
    print_table(["Free-run RMS error", *titles], errors, ["---", *["--:"] * len(titles)])
    header = ["One pass", "Model", "Worst seed", "Test error", "`free_run_error`", "Verdict"]
    print_table(header, views, ["---", "---", "--:", "--:", "--:", "---"])
    print_table(["Chosen", *(COLUMNS[column][0] for column in peers)], structures, ["---"] * (1 + len(peers)))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
