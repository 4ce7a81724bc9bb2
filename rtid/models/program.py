"""Compiles expressions to the jump-free program of rtid_terms.h. A shared part is computed once."""

from collections.abc import Sequence
from typing import Any

from rtid.models import expression
from rtid.models.expression import Apply, Node, Signal

# Both in the order of rtid_terms.h.
SIGNALS = ("q", "turned", "dq", "ddq", "u", "du", "direction")
OPERATIONS = ("+", "-", "*", "/", "sin", "cos", "tanh", "abs", "sign")

_Place = tuple[str, int]  # a bank of registers, and the index in it


class Program:
    def __init__(self, axes: int) -> None:
        self._variables = axes * len(SIGNALS)
        self._constants: dict[float, int] = {}
        self._code: dict[tuple[str, _Place, _Place], int] = {}

    def add(self, node: Node) -> _Place:
        if isinstance(node, Signal):
            return "signal", node.axis * len(SIGNALS) + SIGNALS.index(node.name)
        if not isinstance(node, Apply):
            return "constant", self._constants.setdefault(node, len(self._constants))
        first, last = node.operands[0], node.operands[-1]
        if node.operation == "sign" and isinstance(first, Signal) and first.name == "dq":
            return self.add(Signal("direction", first.axis))
        if node.operation == "**":
            assert isinstance(last, float)
            power = self._power(self.add(first), int(abs(last)))
            return power if last > 0 else self.emit("/", self.add(1.0), power)
        if node.operation in ("sin", "cos") and _is_periodic(first):
            first = expression.substitute(first, lambda signal: Signal("turned", signal.axis))
        left = self.add(first)
        return self.emit(node.operation, left, self.add(last) if len(node.operands) > 1 else left)

    def emit(self, operation: str, left: _Place, right: _Place) -> _Place:
        return "result", self._code.setdefault((operation, left, right), len(self._code))

    def registers(self, places: Sequence[_Place]) -> list[int]:
        """Final only once everything has been added."""
        starts = {"signal": 0, "constant": self._variables, "result": self._variables + len(self._constants)}
        return [starts[bank] + index for bank, index in places]

    def config(self) -> dict[str, Any]:
        return {
            "variables": self._variables,
            "constant_count": len(self._constants),
            "length": len(self._code),
            "constants": list(self._constants),
            "code": [
                word
                for operation, *operands in self._code
                for word in (OPERATIONS.index(operation), *self.registers(operands))
            ],
        }

    def _power(self, base: _Place, power: int) -> _Place:
        if power == 1:
            return base
        half = self._power(base, power // 2)
        square = self.emit("*", half, half)
        return self.emit("*", square, base) if power % 2 else square


def _is_periodic(angle: Node) -> bool:
    """Whole turns of any axis change it by whole turns."""
    slopes = expression.slopes(angle)
    return slopes is not None and all(each.name == "q" and by.is_integer() for each, by in slopes.items())
