"""Scalars and vectors whose values are expressions. Zeros, signs and factors fold away as they are built."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rtid.models.family import Doubles
from rtid.models.physical.expression import Node, apply


class Scalar(NamedTuple):
    """A factor times an expression, which is 1 for a constant."""

    factor: float
    node: Node = 1.0

    @property
    def whole(self) -> Node:
        return apply("*", self.factor, self.node)


Vector = Sequence[Scalar]
ZERO = Scalar(0.0)
NOTHING = (ZERO, ZERO, ZERO)


def times(a: Scalar, b: Scalar) -> Scalar:
    return Scalar(a.factor * b.factor, apply("*", a.node, b.node)) if a.factor and b.factor else ZERO


def scaled(factor: float, a: Scalar) -> Scalar:
    return times(Scalar(float(factor)), a)


def total(parts: Iterable[Scalar]) -> Scalar:
    factors: dict[Node, float] = {}
    for part in parts:
        factors[part.node] = factors.get(part.node, 0.0) + part.factor
    kept = [Scalar(factor, node) for node, factor in factors.items() if factor]
    if len(kept) < 2:
        return kept[0] if kept else ZERO
    common = kept[0].factor if len({abs(each.factor) for each in kept}) == 1 else 1.0
    node = Scalar(kept[0].factor / common, kept[0].node).whole
    for part in kept[1:]:
        share = part.factor / common
        node = apply("+" if share > 0 else "-", node, Scalar(abs(share), part.node).whole)
    return Scalar(common, node)


def constant(values: Doubles) -> Vector:
    return [Scalar(float(each)) for each in values]


def add(*vectors: Vector) -> Vector:
    return [total(parts) for parts in zip(*vectors, strict=True)]


def stretched(size: Scalar, vector: Vector) -> Vector:
    return [times(size, each) for each in vector]


def dot(a: Vector, b: Vector) -> Scalar:
    return total(map(times, a, b))


def cross(a: Vector, b: Vector) -> Vector:
    return [total([times(a[k - 2], b[k - 1]), scaled(-1, times(a[k - 1], b[k - 2]))]) for k in range(3)]


def mapped(matrix: Doubles, vector: Vector) -> Vector:
    return [dot(constant(row), vector) for row in matrix]
