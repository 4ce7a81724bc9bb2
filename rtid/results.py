"""What an identifier knows, as plain named objects. What is unknown is None, never NaN."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Parameter:
    """`low` and `high` bound a 95% interval. Where it is not identified, `advice` says what would help."""

    value: float | None
    low: float | None = None
    high: float | None = None
    identified: bool = False
    negligible: bool = False  # it may be zero, and its term explains under 1% of the input
    fixed: bool = False
    unit: str | None = None
    advice: str | None = None

    @property
    def verdict(self) -> str:
        """One of "identified", "negligible", "fixed" or "not identified"."""
        if self.fixed or self.negligible:
            return "fixed" if self.fixed else "negligible"
        return "identified" if self.identified else "not identified"


@dataclass(frozen=True)
class Stream:
    samples: int  # rows accepted
    rate: float | None
    rejected: int  # lines and rows refused
    missing: int  # ticks of the clock that have no accepted row
    restarts: int


@dataclass(frozen=True)
class Event:
    time: float | None  # seconds of stream time
    kind: str
    message: str


@dataclass(frozen=True)
class Caution:
    """A warning about the result, with its fix."""

    kind: str
    message: str


@dataclass(frozen=True)
class Score:
    """A frozen model's error on one output. All but `rmse` are shares of the target's standard deviation."""

    output: str
    samples: int
    rmse: float | None
    relative: float | None
    linear: float | None  # of a linear model trained on the same data
    trivial: float | None  # of the training mean; one step ahead, of the last output; for a force, of zero
    outside: float | None  # the share of samples outside the training range


@dataclass(frozen=True)
class Equation:
    """A learned series as an ordinary polynomial, in the units of the samples."""

    output: str
    text: str
    coefficients: Mapping[str, float]


@dataclass(frozen=True)
class Result:
    model: str
    kernel: str
    fingerprint: str
    stream: Stream
    seconds: float | None
    bandwidth: float | None = None
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    equations: tuple[Equation, ...] = ()
    residual: float | None = None  # what a physical model leaves of the filtered input, on its worst axis
    running_error: float | None = None  # each sample predicted, then learned: not a test score
    errors: tuple[Score, ...] = ()  # while frozen
    events: tuple[Event, ...] = ()
    warnings: tuple[Caution, ...] = ()

    def plot(self) -> "Figure":
        """Draws the intervals, or else the errors beside their baselines, in a matplotlib figure."""
        from rtid import display

        return display.plot(self)

    def _repr_html_(self) -> str:
        from rtid import display

        return display.html(self)

    def to_dict(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        return {
            name: list(value) if isinstance(value, tuple) else value for name, value in asdict(self).items()
        }
