"""The learner that is a Chebyshev series: its terms, and what it says as an ordinary polynomial."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement, product
from math import comb, prod

import numpy as np
from msgspec.structs import replace
from numpy.polynomial import Chebyshev, Polynomial
from numpy.typing import NDArray

from rtid import checks, limits
from rtid._core.constants import CONSTANT_GAIN, LINEAR_PRIOR
from rtid._core.offline import LearnerKernel
from rtid.kernels import Engine, offline, state
from rtid.kernels.config import KernelConfig, Packed
from rtid.models.learned.common import Scaling
from rtid.models.learned.learner import Learner
from rtid.models.offline import Doubles, Examples, Floats, LinearFunction, Solution, Views, Weights
from rtid.models.options import Settings
from rtid.results import Equation

Powers = tuple[tuple[int, int], ...]  # (input, degree) of each factor

USUAL_DEGREE = 3  # the lowest that has a hardening spring
AFFORDABLE_TERMS = 120  # a larger series fitted to a short run diverges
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


@dataclass(frozen=True)
class SeriesConfig(KernelConfig):
    STRUCT, HEADER, KIND = "rtid_series_config", "rtid_series.h", "series"

    inputs: int
    outputs: int
    degree: int
    terms: int
    factors: int
    products: Sequence[int]


class SeriesLearner(Learner):
    names = ("chebyshev", "polynomial")

    def __init__(self, settings: Settings, features: int, targets: int) -> None:
        self._degree = settings.degree or USUAL_DEGREE
        super().__init__(replace(settings, degree=self._degree), features, targets)
        self._powers = terms(features, self._degree, settings.learner == "chebyshev", settings.separable)

    @classmethod
    def options(cls, name: str) -> tuple[str, ...]:
        return "degree", "separable"

    def is_affordable(self) -> bool:
        return len(self._powers) <= AFFORDABLE_TERMS

    def form(self) -> str:
        crossed = ", without cross terms" * self.settings.separable
        return f"a polynomial of degree {self._degree}, as {len(self._powers):,} Chebyshev terms{crossed}"

    def config(self) -> SeriesConfig:
        powers, degree = self._powers, self._degree
        checks.whole("The number of terms", len(powers), 1, limits.SERIES_TERMS)
        factors = max(map(len, powers))
        padded = [[i * degree + k for i, k in term] + [0] * (factors - len(term)) for term in powers]
        products = [factor for term in padded for factor in term]
        return SeriesConfig(self.features, self.targets, degree, len(powers), factors, products)

    def equations(
        self, engine: Engine, inputs: Sequence[str], outputs: Sequence[str]
    ) -> tuple[Equation, ...]:
        scaling = state.read(engine, Scaling)
        arrays = state.read(engine, Weights).weights, scaling.centre, scaling.gain
        weights, centre, gain = (each.astype(np.float64) for each in arrays)
        return equations(self._powers, weights, centre, gain, inputs, outputs)

    def function(self) -> "SumOfTerms":
        return SumOfTerms(self.config(), self.features, self.targets)

    def trained_state(self, examples: Examples, solution: Solution) -> Views:
        return self.function().trained_state(examples, solution.weights, LINEAR_PRIOR)


class SumOfTerms(LinearFunction):
    """Of any learner whose kernel shows its terms."""

    _kernel: LearnerKernel

    def __init__(self, config: KernelConfig, inputs: int, outputs: int) -> None:
        super().__init__(LearnerKernel(config.KIND, Packed(config), inputs, outputs, limits.MODEL_BYTES))
        self.outputs = outputs

    def terms(self, features: Floats) -> Floats:
        return self._kernel.terms(features)

    def jacobian(self, features: Floats) -> Floats:
        terms = self.terms(features)
        blocks = np.zeros((len(terms), self.outputs, self.outputs, terms.shape[1]), np.float32)
        for output in range(self.outputs):
            blocks[:, output, output] = terms
        return blocks.reshape(len(terms), self.outputs, -1)

    def trained_state(self, examples: Examples, weights: Doubles, prior: float) -> Views:
        self.load(weights)
        features, linear = examples.features[examples.taught], state.read(self._kernel, Weights).weights
        terms = self.terms(features[offline.factor_rows(len(features), len(linear) // self.outputs)])
        return [self.state(weights), *offline.factor(terms, len(features), linear, prior)]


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
    varied = gain < CONSTANT_GAIN / 10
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
