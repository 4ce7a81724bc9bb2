"""Joints without a motor.

Such a joint's equation, sum theta_p term_p = 0, holds for any multiple of its parameters. So it is divided by
its main inertia, and the kernel fits the ratios that are left as parameters of their own. A parameter that a
driven joint feels too then gives their scale.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from rtid.errors import InputError
from rtid.models.physical.diagnosis import NEGATIVE
from rtid.models.physical.equations import Equations
from rtid.models.physical.term_table import Term
from rtid.results import Parameter
from rtid.results.intervals import percent_open

TRIALS = 200  # random states, on which the main inertia is chosen
TIGHT = 0.25  # an identified parameter's half-width, as a share of it
UNSCALED = (
    "No driven joint has felt this body yet, so only ratios are known. Shake it harder, or --fix one value."
)
UNSURE = "Swing the passive joint harder and wider."


def ratio_name(name: str, axis: int) -> str:
    return f"{name}_ratio_{axis + 1}"


@dataclass(frozen=True)
class Split:
    """The terms as the kernel fits them."""

    terms: list[Term]
    pivots: dict[str, float]  # the ratios that are 1


@lru_cache(maxsize=16)
def split(axes: int, stated: tuple[Term, ...], passive: tuple[int, ...]) -> Split:
    """`passive` counts from 0."""

    def only(term: Term, kept: Collection[int]) -> Term:
        return replace(
            term, expressions=tuple(node if at in kept else 0.0 for at, node in enumerate(term.expressions))
        )

    if not passive:
        return Split(list(stated), {})
    terms = [each for term in stated if (each := only(term, set(range(axes)) - set(passive))).axes]
    pivots = {}
    for axis in sorted(passive):
        own = [only(term, [axis]) for term in stated if axis in term.axes and not term.nuisance]
        own = [Term(ratio_name(term.name, axis), term.expressions, None, False, ratio=True) for term in own]
        pivots[_main_inertia(axes, own, axis).name] = 1.0
        terms += own
    return Split(terms, pivots)


def _main_inertia(axes: int, terms: Sequence[Term], axis: int) -> Term:
    """The first term that follows the joint's own acceleration, whatever the positions."""
    motion = np.random.default_rng(0).normal(size=(3, TRIALS, axes))
    slopes = []
    for push in (1.0, 0.0):
        motion[2, :, axis] = push
        slopes.append(
            Equations(axes, terms, {}).evaluate(motion, np.sign(motion[1]), np.zeros(len(terms)), 1.0)[0][
                axis
            ]
        )
    for term, slope in zip(terms, (slopes[0] - slopes[1]).T, strict=True):
        if slope.min() > slope.max() / 2 > 0:
            return term
    raise InputError(
        f"The passive axis {axis + 1} has no term of its own inertia.\nTry: one in ddq{axis + 1}"
    )


def combined(
    stated: Sequence[Term], passive: Collection[int], fitted: Mapping[str, Parameter]
) -> dict[str, Parameter]:
    """The stated terms' parameters. One that several equations give is taken from the surest."""
    found = {term.name: fitted.get(term.name, Parameter(None, advice=UNSCALED)) for term in stated}
    for axis in sorted(passive) * len(passive):  # one passive joint may give the scale of another
        ratios = {term: fitted[name] for term in stated if (name := ratio_name(term.name, axis)) in fitted}
        links = [(found[term.name], ratio) for term, ratio in ratios.items()]
        doubt, known, link = min(
            ((math.hypot(_doubt(a), _doubt(b)), a, b) for a, b in links), key=lambda each: each[0]
        )
        for term, ratio in ratios.items() if doubt < math.inf else ():
            scaled = _scaled(term, ratio, known, link, doubt)
            if ratio is not link and _half(scaled) < _half(found[term.name]):
                found[term.name] = scaled
    return found


def _doubt(parameter: Parameter) -> float:
    """Its half-width over its size."""
    return math.inf if parameter.negligible or not parameter.value else percent_open(parameter) / 100


def _half(parameter: Parameter) -> tuple[bool, float]:
    return not parameter.identified, math.inf if parameter.high is None else parameter.high - (
        parameter.value or 0
    )


def _scaled(term: Term, ratio: Parameter, known: Parameter, link: Parameter, doubt: float) -> Parameter:
    if ratio.value is None or ratio.high is None or not (known.value and link.value):
        return Parameter(None, advice=UNSURE)
    scale = known.value / link.value
    value, half = scale * ratio.value, abs(scale) * math.hypot(ratio.high - ratio.value, doubt * ratio.value)
    plain = (
        ratio.plain * known.plain / link.plain
        if ratio.plain is not None and known.plain and link.plain
        else None
    )
    identified = ratio.negligible or (ratio.identified and half <= TIGHT * abs(value))
    advice = NEGATIVE if term.positive and value + half < 0 else None if identified else UNSURE
    return Parameter(
        value, value - half, value + half, not advice, ratio.negligible, False, term.unit, advice, plain
    )
