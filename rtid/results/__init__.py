"""What an identifier knows, and what to make of it."""

from rtid.results.fields import (
    Caution,
    Effect,
    Equation,
    Event,
    Level,
    Mode,
    Parameter,
    Score,
    Stream,
    Verdict,
)
from rtid.results.result import Result

__all__ = [
    "Caution",
    "Effect",
    "Equation",
    "Event",
    "Level",
    "Mode",
    "Parameter",
    "Result",
    "Score",
    "Stream",
    "Verdict",
]
