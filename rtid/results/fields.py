"""What an identifier knows, as plain named objects. What is unknown is None, never NaN."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Level = Literal["good", "caution", "bad"]


@dataclass(frozen=True)
class Parameter:
    """One physical parameter, and how well it is known.

    Parameters
    ----------
    value
        The estimate, with the probed effects allowed for, or None while its term has been zero.
    low, high
        Its 95% interval, or None where there is none.
    identified
        The data pins it down. Also true if it is negligible or fixed.
    negligible
        It may be zero, and its term explains little of the input: under 1% for friction, else 2%.
    fixed
        The user gave it.
    unit
        As the term table states it, or in that of the input if that is a voltage or a current.
    advice
        Where it is not identified, the motion that would help.
    plain
        The least-squares value of the stated terms alone, for this motion. It has no interval.
    nominal
        The value that the model's URDF states, if it has inertial values.

    Examples
    --------
    >>> rtid.Identifier("axis", fixed={"offset": 0}).result().parameters["offset"].verdict
    'fixed'
    """

    value: float | None
    low: float | None = None
    high: float | None = None
    identified: bool = False
    negligible: bool = False
    fixed: bool = False
    unit: str | None = None
    advice: str | None = None
    plain: float | None = None
    nominal: float | None = None

    @property
    def verdict(self) -> str:
        """One of "identified", "negligible", "fixed" or "not identified"."""
        if self.fixed or self.negligible:
            return "fixed" if self.fixed else "negligible"
        return "identified" if self.identified else "not identified"


@dataclass(frozen=True)
class Joint:
    """A movable joint of a URDF."""

    name: str
    slides: bool
    passive: bool
    parameters: tuple[str, ...]  # its own, and those of the link that it moves


@dataclass(frozen=True)
class Effect:
    """Something that a rig does beyond its model's terms. The parameters allow for it."""

    name: str
    axis: int  # from 1
    share: float  # of the RMS input
    message: str


@dataclass(frozen=True)
class Mode:
    kind: Literal["resonance", "antiresonance"]
    frequency: float  # Hz, undamped
    damping: float  # as a share of the critical
    output: str | None = None  # of a frequency response: the channel that shows it


@dataclass(frozen=True)
class Response:
    """One output over one input, at each frequency that the input has excited."""

    input: str
    output: str
    frequency: tuple[float, ...]  # Hz, rising
    real: tuple[float, ...]
    imaginary: tuple[float, ...]
    coherence: tuple[float, ...]
    uncertainty: tuple[float, ...]  # the radius that holds the truth with 95%, as a share of the size
    supported: tuple[bool, ...]  # the coherence is enough to use it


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
    nominal: float | None = None  # of a URDF's own values, which then take the linear model's place


@dataclass(frozen=True)
class Equation:
    """A learned series as an ordinary polynomial, in the units of the samples."""

    output: str
    text: str
    coefficients: Mapping[str, float]


@dataclass(frozen=True)
class Verdict:
    """good: use it. caution: it has the weakness that `summary` names. bad: do not use it."""

    level: Level
    summary: str  # one sentence
    advice: str | None = None


@dataclass(frozen=True)
class ResultFields:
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
    verdict: Verdict = Verdict("caution", "This result has not been judged.")
    effects: tuple[Effect, ...] = ()
    free_run_error: float | None = None  # of frozen snapshots, while a model with memory learns
    modes: tuple[Mode, ...] = ()
    responses: tuple[Response, ...] = ()
    joints: tuple[Joint, ...] = ()
