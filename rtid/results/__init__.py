"""What an identifier knows, and what to make of it."""

from rtid.results.fields import (
    Caution,
    Effect,
    Equation,
    Event,
    Joint,
    Level,
    Mode,
    Parameter,
    Response,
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
    "Joint",
    "Level",
    "Mode",
    "Parameter",
    "Response",
    "Result",
    "Score",
    "Stream",
    "Verdict",
]
