"""A term's expression as a tree. It is parsed, never executed."""

import ast
import math
import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from operator import add, mul, sub, truediv
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from rtid import limits


@dataclass(frozen=True)
class Signal:
    name: str
    axis: int  # from 0


@dataclass(frozen=True)
class Apply:
    operation: str
    operands: tuple["Node", ...]

    def __post_init__(self) -> None:
        # A mechanism's expressions share their parts, and would take for ever to walk as trees.
        object.__setattr__(self, "_hash", hash((self.operation, self.operands)))

    def __hash__(self) -> int:
        return self._hash  # type: ignore[attr-defined,no-any-return]


Node = float | Signal | Apply

FUNCTIONS: dict[str, Callable[..., float]] = {
    "sin": math.sin,
    "cos": math.cos,
    "tanh": math.tanh,
    "abs": abs,
    "sign": lambda x: float((x > 0) - (x < 0)),
}
_ARITHMETIC: dict[str, Callable[..., float]] = {"+": add, "-": sub, "*": mul, "/": truediv, "**": math.pow}
_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_SIGNAL = re.compile(r"(q|dq|ddq|u|du)([1-9][0-9]?)?")
_LARGEST = 1e15
_KNOWN: WeakValueDictionary[tuple[str, tuple[Node, ...]], Apply] = WeakValueDictionary()


class ExpressionError(Exception):
    def __init__(self, cause: str, position: int, fix: str) -> None:
        self.cause, self.position, self.fix = cause, position, fix


def apply(operation: str, *operands: Node) -> Node:
    """Folds what is constant, so that a term which is zero on an axis is known to be."""
    if all(isinstance(operand, float) for operand in operands):
        return float((FUNCTIONS | _ARITHMETIC)[operation](*operands))
    first, last = operands[0], operands[-1]
    if (operation == "*" and 0.0 in operands) or (operation == "/" and first == 0.0):
        return 0.0
    if (operation, first) in (("+", 0.0), ("*", 1.0)):
        return last
    if (operation, last) in (("+", 0.0), ("-", 0.0), ("*", 1.0), ("/", 1.0), ("**", 1.0)):
        return first
    if operation == "/" and last == 0.0:
        raise ZeroDivisionError
    return 1.0 if (operation, last) == ("**", 0.0) else _shared(operation, operands)


def _shared(operation: str, operands: tuple[Node, ...]) -> Apply:
    """Equal expressions are one object, so comparing them never goes deep."""
    return _KNOWN.setdefault((operation, operands), Apply(operation, operands))


def parts(node: Node) -> Iterator[Node]:
    """Each distinct one, once."""
    seen, waiting = set(), [node]
    while waiting:
        if (part := waiting.pop()) not in seen:
            seen.add(part)
            yield part
            waiting += part.operands if isinstance(part, Apply) else ()


def evaluate(node: Node, known: dict[Node, Any]) -> Any:
    """In double precision, to study a model's form. `known` has each signal's array, and gains parts."""
    if not isinstance(node, Apply):
        return known[node] if isinstance(node, Signal) else node
    if node not in known:
        function = getattr(np, node.operation, None) or _ARITHMETIC[node.operation]
        known[node] = function(*(evaluate(operand, known) for operand in node.operands))
    return known[node]


def substitute(node: Node, replace: Callable[[Signal], Node]) -> Node:
    if isinstance(node, Apply):
        return apply(node.operation, *(substitute(operand, replace) for operand in node.operands))
    return replace(node) if isinstance(node, Signal) else node


def slopes(node: Node) -> dict[Signal, float] | None:
    """Each signal's coefficient, or None if the expression is not linear in them."""
    if not isinstance(node, Apply):
        return {node: 1.0} if isinstance(node, Signal) else {}
    first, last = node.operands[0], node.operands[-1]
    parts: list[tuple[Node, float]]
    if node.operation in ("+", "-"):
        parts = [(first, 1.0), (last, 1.0 if node.operation == "+" else -1.0)]
    elif node.operation in ("*", "/") and isinstance(last, float):
        parts = [(first, last if node.operation == "*" else 1 / last)]
    elif node.operation == "*" and isinstance(first, float):
        parts = [(last, first)]
    else:
        return None
    total: dict[Signal, float] = {}
    for part, factor in parts:
        if (found := slopes(part)) is None:
            return None
        for signal, slope in found.items():
            total[signal] = total.get(signal, 0.0) + factor * slope
    return total


def parse(text: str, axes: int) -> Node:
    if len(text) > limits.EXPRESSION_LENGTH:
        raise ExpressionError(f"it is over {limits.EXPRESSION_LENGTH} characters long", 0, "a shorter term")
    if odd := re.search(r"[^\sA-Za-z0-9_.+\-*/(),]", text):
        fix = "** for a power" if odd[0] == "^" else "only + - * / ** and round brackets"
        raise ExpressionError(f"{odd[0]!r} has no meaning here", odd.start(), fix)
    line = re.sub(r"\s", " ", text).lstrip()
    indent = len(text) - len(line)
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(line, mode="eval").body
        return _convert(tree, axes, 0)
    except SyntaxError as error:
        position = indent + (error.offset or len(line) + 1) - 1
        raise ExpressionError(
            "it is not a whole expression", position, "check operators and brackets"
        ) from None
    except (RecursionError, MemoryError):
        raise _too_deep(indent) from None
    except ExpressionError as error:
        error.position += indent
        raise


def _too_deep(position: int) -> ExpressionError:
    return ExpressionError(f"it nests over {limits.EXPRESSION_DEPTH} deep", position, "a simpler term")


def _convert(tree: ast.expr, axes: int, depth: int) -> Node:
    if depth > limits.EXPRESSION_DEPTH:
        raise _too_deep(tree.col_offset)
    try:
        node = _convert_one(tree, axes, lambda inner: _convert(inner, axes, depth + 1))
    except (ArithmeticError, ValueError):
        node = math.inf
    if isinstance(node, float) and not abs(node) < _LARGEST:
        raise ExpressionError(
            "it divides by zero or overflows", tree.col_offset, f"values under {_LARGEST:g}"
        )
    return node


def _convert_one(tree: ast.expr, axes: int, convert: Callable[[ast.expr], Node]) -> Node:
    match tree:
        case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
            return float(number)
        case ast.Name(id="pi"):
            return math.pi
        case ast.Name(id=name):
            found = _SIGNAL.fullmatch(name)
            if found and (int(found[2]) <= axes if found[2] else axes == 1):
                return Signal(found[1], int(found[2] or 1) - 1)
            numbers = "1" if axes == 1 else f"1 to {axes}"
            fix = f"q, dq, ddq, u or du with the axis number, {numbers}"
            raise ExpressionError(f'there is no signal "{name}"', tree.col_offset, fix)
        case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
            return apply("*", -1.0 if isinstance(sign, ast.USub) else 1.0, convert(operand))
        case ast.BinOp(left=left, op=ast.Pow(), right=right):
            base, power = convert(left), convert(right)
            if not (isinstance(power, float) and power.is_integer() and abs(power) <= limits.POWER):
                fix = f"a whole number from -{limits.POWER} to {limits.POWER}"
                raise ExpressionError("this power is not allowed", right.col_offset, fix)
            return apply("**", base, power)
        case ast.BinOp(left=left, op=operator, right=right) if type(operator) in _OPERATORS:
            return apply(_OPERATORS[type(operator)], convert(left), convert(right))
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=keywords):
            if name not in FUNCTIONS:
                raise ExpressionError(f'there is no function "{name}"', tree.col_offset, ", ".join(FUNCTIONS))
            if len(arguments) != 1 or keywords:
                raise ExpressionError(f"{name} takes one argument", tree.col_offset, f"{name}(q1)")
            return apply(name, convert(arguments[0]))
    raise ExpressionError(
        "this is not arithmetic", tree.col_offset, "numbers, signals, + - * / ** and functions"
    )
