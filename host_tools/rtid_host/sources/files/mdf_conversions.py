"""Turns an MDF channel's raw numbers into physical ones.

asammdf hands a formula to `eval`, by way of numexpr or SymPy, and returns the raw numbers if that fails.
So no conversion that has a formula, or refers to another conversion, ever reaches its `convert`.
"""

import ast
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rtid import limits

Values = NDArray[np.float64]
Converter = Callable[[Values], Values]

_OPERATORS = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
}
_SIGNS = {ast.USub: np.negative, ast.UAdd: np.positive}
_SAME_NAMES = (
    "abs",
    "sqrt",
    "exp",
    "log",
    "log10",
    "sin",
    "cos",
    "tan",
    "sinh",
    "cosh",
    "tanh",
    "arcsin",
    "arccos",
    "arctan",
)
_FUNCTIONS = {name: getattr(np, name) for name in _SAME_NAMES} | {
    "ln": np.log, "asin": np.arcsin, "acos": np.arccos, "atan": np.arctan, "pow": np.power,
}  # fmt: skip
_KINDS = {
    3: {0: "plain", 1: "plain", 2: "plain", 6: "plain", 7: "plain", 8: "plain", 9: "plain", 10: "formula",
        11: "raw", 12: "labels", 65535: "raw"},
    4: {0: "raw", 1: "plain", 2: "plain", 3: "formula", 4: "plain", 5: "plain", 6: "ranges", 7: "values",
        8: "spans", 11: "raw"},
}  # fmt: skip


def _raw(values: Values) -> Values:
    return values


def _evaluate(node: ast.expr, x: Values) -> Any:
    match node:
        case ast.Constant(value=int() | float() as number):
            return np.float64(number)
        case ast.Name(id="x" | "x1"):
            return x
        case ast.UnaryOp(op=sign) if type(sign) in _SIGNS:
            return _SIGNS[type(sign)](_evaluate(node.operand, x))
        case ast.BinOp(op=operator) if type(operator) in _OPERATORS:
            return _OPERATORS[type(operator)](_evaluate(node.left, x), _evaluate(node.right, x))
        case ast.Call(func=ast.Name(id=name), keywords=[]) if name in _FUNCTIONS:
            if len(node.args) == _FUNCTIONS[name].nin:
                return _FUNCTIONS[name](*(_evaluate(each, x) for each in node.args))
    raise ValueError("not arithmetic")  # nor is ^, a power in some versions of the standard and XOR in others


def _formula(text: str) -> Converter:
    if len(text) > limits.EXPRESSION_LENGTH:
        raise ValueError("too long")
    try:
        tree = ast.parse(text.strip(" \t\r\n\0").lower(), mode="eval").body
        _evaluate(tree, np.empty(0))
    except (SyntaxError, RecursionError, MemoryError, OverflowError) as error:
        raise ValueError("not arithmetic") from error
    return lambda values: np.broadcast_to(_evaluate(tree, values), values.shape)


def _table(block: Any, kind: str, integers: bool, depth: int) -> Converter:
    """Each value or range has a number, a text or a conversion. Beside conversions, a text is no value."""

    def entry(target: Any) -> Converter:
        if isinstance(target, float | int):
            return lambda values: np.full(len(values), float(target))
        if target is None or isinstance(target, bytes):
            return lambda values: np.full(len(values), np.nan)
        return conversion(target, 4, integers, depth + 1)

    count = block.val_param_nr // {"values": 1, "spans": 2, "ranges": 3}[kind]
    if kind == "ranges":
        targets = [*(block[f"phys_{n}"] for n in range(count)), block.default]
    else:
        targets = [
            block.referenced_blocks.get(key) for key in (*(f"text_{n}" for n in range(count)), "default_addr")
        ]
        if all(target is None or isinstance(target, bytes) for target in targets):
            return _raw  # the codes of named states
    *entries, default = map(entry, targets)
    ends = ("val", "val") if kind == "values" else ("lower", "upper")
    bounds = [(block[f"{ends[0]}_{n}"], block[f"{ends[1]}_{n}"]) for n in range(count)]

    def convert(values: Values) -> Values:
        result = np.array(default(values))
        for (low, high), each in reversed(list(zip(bounds, entries, strict=True))):
            inside = (values >= low) & (values <= high if integers or low == high else values < high)
            result[inside] = each(values[inside])
        return result

    return convert


def _by_library(block: Any) -> Converter:
    def convert(values: Values) -> Values:
        result = np.asarray(block.convert(values))
        return result.astype(np.float64) if result.dtype.kind in "fiu" else np.full(len(values), np.nan)

    return convert


def conversion(block: Any, version: int, integers: bool, depth: int = 0) -> Converter:
    """Raises ValueError for one that cannot be applied."""
    kind = _KINDS[version].get(block.conversion_type) if block else "raw"
    if kind is None or depth > limits.NESTING:
        raise ValueError("unknown conversion")
    if kind == "labels":  # MDF 3 may have a linear scale as the default of a table of texts
        kind = "plain" if b"{X}" in (block.referenced_blocks.get("default_addr") or b"") else "raw"
    if kind == "raw":
        return _raw
    if kind == "formula":
        return _formula(block.formula)
    return _by_library(block) if kind == "plain" else _table(block, kind, integers, depth)
