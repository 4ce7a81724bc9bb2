"""Chebyshev series: which terms they have, and what they say as an ordinary polynomial."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations_with_replacement, product
from math import comb, prod
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from numpy.typing import NDArray

from rtid import checks, limits
from rtid.results import Equation

Powers = tuple[tuple[int, int], ...]  # (input, degree) of each factor

SHOWN = 1e-4  # a term that never reaches this share of the largest is left out of the text


def terms(inputs: int, degree: int, double: bool, separable: bool) -> list[Powers]:
    """A `double` series of two inputs has every pair of degrees. Otherwise their sum is limited."""
    if separable:
        return [(), *(((i, k),) for k in range(1, degree + 1) for i in range(inputs))]
    if double and inputs == 2:
        pairs = sorted(product(range(degree + 1), repeat=2), key=sum)
        return [tuple((i, k) for i, k in enumerate(pair) if k) for pair in pairs]
    name = f"The number of terms of degree {degree} in {inputs} inputs (--separable has fewer)"
    checks.whole(name, comb(inputs + degree, degree), 1, limits.SERIES_TERMS)
    return [
        tuple(Counter(chosen).items())
        for total in range(degree + 1)
        for chosen in combinations_with_replacement(range(inputs), total)
    ]


def series_config(inputs: int, outputs: int, degree: int, powers: Sequence[Powers]) -> dict[str, Any]:
    checks.whole("The number of terms", len(powers), 1, limits.SERIES_TERMS)
    factors = max(map(len, powers))
    products = [[i * degree + k for i, k in term] + [0] * (factors - len(term)) for term in powers]
    return {
        "inputs": inputs,
        "outputs": outputs,
        "degree": degree,
        "terms": len(powers),
        "factors": factors,
        "products": [factor for term in products for factor in term],
    }


def equations(
    powers: Sequence[Powers],
    weights: NDArray[np.float64],
    centre: NDArray[np.float64],
    gain: NDArray[np.float64],
    inputs: Sequence[str],
    outputs: Sequence[str],
) -> tuple[Equation, ...]:
    """`centre` and `gain` scale the inputs, then the outputs."""
    count = len(inputs)
    varied = gain < 1e13
    expanded = {
        (i, k): Chebyshev.basis(k)
        .convert(kind=Polynomial)(Polynomial([-centre[i] * gain[i], gain[i]]) * float(varied[i]))
        .coef.tolist()
        for i, k in {factor for term in powers for factor in term}
    }
    sums: dict[Powers, NDArray[np.float64]] = defaultdict(lambda: np.zeros(len(outputs)))
    sums[()] += centre[count:]
    for term, weight in zip(powers, weights.reshape(len(outputs), -1).T / gain[count:], strict=True):
        for chosen in product(*(enumerate(expanded[factor]) for factor in term)):
            key = tuple((i, power) for (i, _), (power, _) in zip(term, chosen, strict=True) if power)
            sums[key] += weight * prod(value for _, value in chosen)
    reach = np.abs(centre) + 1 / gain
    found = []
    for o, output in enumerate(outputs):
        finite = {term: float(values[o]) for term, values in sums.items() if np.isfinite(values[o])}
        sizes = {term: abs(value) * prod(reach[i] ** k for i, k in term) for term, value in finite.items()}
        least = SHOWN * min(max(sizes.values(), default=0), 1 / gain[count + o])
        shown = " ".join(
            f"{'-' if value < 0 else '+'} {abs(value):.6g}{'*' + _name(term, inputs) if term else ''}"
            for term, value in finite.items()
            if sizes[term] > least
        )
        text = f"{output} = {'-' * shown.startswith('-')}{shown[2:] or '0'}"
        found.append(Equation(output, text, {_name(term, inputs): value for term, value in finite.items()}))
    return tuple(found)


def _name(term: Powers, inputs: Sequence[str]) -> str:
    return "*".join(inputs[i] + (f"^{k}" if k > 1 else "") for i, k in term) or "1"
