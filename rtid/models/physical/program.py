"""Compiles expressions to the jump-free program of rtid_terms.h. A shared part is computed once."""

from collections.abc import Sequence

from rtid._core.constants import Operation, SignalKind
from rtid.kernels.feedforward import ProgramConfig
from rtid.models.physical import expression
from rtid.models.physical.expression import Apply, Node, Signal

SIGNALS = tuple(kind.name.lower() for kind in sorted(SignalKind))
OPERATIONS = {"+": Operation.ADD, "-": Operation.SUBTRACT, "*": Operation.MULTIPLY, "/": Operation.DIVIDE}
OPERATIONS |= {name: Operation[name.upper()] for name in expression.FUNCTIONS}

Place = tuple[str, int]  # a bank of registers, and the index in it


class Program:
    def __init__(self, axes: int) -> None:
        self._variables = axes * len(SIGNALS)
        self._constants: dict[float, int] = {}
        self._code: dict[tuple[str, Place, Place], int] = {}
        self._places: dict[Node, Place] = {}

    def add(self, node: Node) -> Place:
        if node not in self._places:
            self._places[node] = self._add_new(node)
        return self._places[node]

    def _add_new(self, node: Node) -> Place:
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

    def emit(self, operation: str, left: Place, right: Place) -> Place:
        return "result", self._code.setdefault((operation, left, right), len(self._code))

    def registers(self, places: Sequence[Place]) -> list[int]:
        """Final only once everything has been added."""
        starts = {"signal": 0, "constant": self._variables, "result": self._variables + len(self._constants)}
        return [starts[bank] + index for bank, index in places]

    def config(self) -> ProgramConfig:
        code = [
            word
            for operation, *operands in self._code
            for word in (OPERATIONS[operation], *self.registers(operands))
        ]
        return ProgramConfig(
            self._variables, len(self._constants), len(self._code), list(self._constants), code
        )

    def _power(self, base: Place, power: int) -> Place:
        if power == 1:
            return base
        half = self._power(base, power // 2)
        square = self.emit("*", half, half)
        return self.emit("*", square, base) if power % 2 else square


def _is_periodic(angle: Node) -> bool:
    """Whole turns of any axis change it by whole turns."""
    slopes = expression.slopes(angle)
    return slopes is not None and all(each.name == "q" and by.is_integer() for each, by in slopes.items())
