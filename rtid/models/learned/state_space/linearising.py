"""A bank's blend as one linear system, about its steady state at the mean input.

The states are those of each entry that has a share, and then the past inputs, for the dead times.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rtid.errors import InputError
from rtid.models.family import Doubles, Names
from rtid.models.learned.state_space import bank
from rtid.models.learned.state_space.bank import BankEntry, Entries, Form
from rtid.models.linear import Linearisation

STEADY = 1e-6  # the largest change of a scaled state, in one time scale
UNSTABLE = 1 + 1e-6  # the size of a pole


class _Tangent(NamedTuple):
    """Of M g: the states' changes and then the outputs, all scaled."""

    values: Doubles
    by_state: Doubles
    by_input: Doubles
    steady: bool


def linearised(forms: Sequence[Form], held: Entries, names: Names, rate: float | None) -> Linearisation:
    inputs, outputs = len(names["input"]), len(names["output"])
    shares, centres = (each.reshape(len(held.pace), -1).astype(float) for each in (held.shares, held.centre))
    used = {at: each for at, each in bank.entries(forms, held).items() if shares[at].any()}
    if not (used and rate):
        raise InputError("The model has learned nothing yet.\nTry: a longer run that excites the rig")
    mean_input, mean_output = centres[shares.sum(axis=1).argmax(), outputs:], np.zeros(outputs)
    own = sum(each.form.states for each in used.values())
    size = own + inputs * max(each.delay for each in used.values())
    # The columns are the states, and then the present inputs. past[k] picks the inputs of k samples ago.
    columns = np.eye(size + inputs)
    past = np.vstack([columns[size:], columns[own:size]]).reshape(-1, inputs, size + inputs)
    following, given, first, steady = [], np.zeros((outputs, size + inputs)), 0, True
    for at, entry in used.items():
        states, scale = entry.form.states, np.maximum(entry.scale.astype(float), np.finfo(np.float32).tiny)
        found = _tangent(entry, held.weights, (mean_input - centres[at, outputs:]) / scale[outputs:])
        mine = columns[first : first + states]
        rows = found.by_state @ mine + found.by_input / scale[outputs:] @ past[entry.delay]
        following.append(mine + entry.pace * rows[:states])
        given += (shares[at] * scale[:outputs])[:, None] * rows[states:]
        mean_output += shares[at] * (centres[at, :outputs] + scale[:outputs] * found.values[states:])
        first, steady = first + states, steady and found.steady
    (a, b), (c, d) = (np.hsplit(each, [size]) for each in (np.vstack([*following, *past[:-1]]), given))
    doubts = ["The model has no steady state at its mean input, so the linear model is rough."] * (not steady)
    if abs(np.linalg.eigvals(a[:own, :own])).max() > UNSTABLE:
        doubts.append("The linear model is unstable, which the rig may not be. Try: --linear")
    return Linearisation(
        names["input"], names["output"], a, b, c, d, 1 / rate, mean_input, mean_output, doubts
    )


def _tangent(entry: BankEntry, weights: bank.Array, inputs: Doubles) -> _Tangent:
    """Where the states rest under these scaled inputs. Integrators feed nothing, and stay at zero."""
    from scipy.optimize import least_squares

    form = entry.form
    first, second = np.split(weights[entry.place].astype(float), [form.direct * form.hidden])
    hidden, mixing = (
        first.reshape(form.direct, form.hidden).T,
        second.reshape(form.direct + form.hidden, -1).T,
    )
    resting = slice(form.outputs * form.integrating, form.states)

    def at(states: Doubles) -> tuple[Doubles, Doubles]:
        z = np.concatenate([np.zeros(resting.start), states, inputs, [1]])
        units = np.tanh(hidden @ z)
        slopes = np.vstack([np.eye(form.direct), (1 - units**2)[:, None] * hidden])
        return mixing @ np.append(z, units), mixing @ slopes

    states = np.zeros(resting.stop - resting.start)
    if len(states):
        states = least_squares(
            lambda x: at(x)[0][resting], states, lambda x: at(x)[1][resting, resting], method="lm"
        ).x
    values, slopes = at(states)
    steady = bool((abs(values[resting]) < STEADY).all())
    return _Tangent(values, slopes[:, : form.states], slopes[:, form.states : -1], steady)
