"""A result, with the ways to show it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

from rtid.results import display
from rtid.results.fields import ResultFields

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Result(ResultFields):
    """What an identifier knows. What is unknown is None, never NaN.

    Parameters
    ----------
    verdict
        Whether to use it: a `level` of "good", "caution" or "bad", a `summary` and `advice`.
    model, kernel, fingerprint
        The model's name, the kernels that ran, and a hash of what was learned.
    stream, seconds
        The counts of samples, the rate, and the stream time.
    parameters, bandwidth, residual
        Of a physical model: each Parameter by name, the cutoff, and the share of the input left unexplained.
    joints
        Of a URDF, in its order: each has a `name`, its `parameters`, and whether it `slides` or is `passive`.
    effects
        What else a physical model's probes found: each has a `name`, an `axis`, a `share` and a `message`.
    equations
        Of a series: what it has learned, as ordinary polynomials.
    running_error, errors
        The error of predicting each sample and then learning it; and, while frozen, each output's score.
    free_run_error
        While a model with memory learns: the relative error of frozen snapshots of it, running free on
        samples that they had not seen. It decides the verdict.
    modes
        Of a state-space model or a response: each has a `kind`, a `frequency` in Hz and a `damping` ratio.
    responses
        Of a response, for each `input` and `output`: the `frequency`, `real`, `imaginary`, `coherence`,
        `uncertainty` and `supported` of each point.
    events, warnings
        Each has a `kind` and a `message`.

    Examples
    --------
    >>> rtid.Identifier("axis").result().verdict.level
    'bad'
    """

    def plot(self) -> "Figure":
        """A matplotlib figure: a response's Bode plot, the intervals, or the errors and their baselines."""
        return display.plot(self)

    def _repr_html_(self) -> str:
        return display.html(self)

    def to_dict(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        plain = _listed(asdict(replace(self, responses=())))
        return plain | {
            key: [_listed(vars(each)) for each in getattr(self, key)] for key in ("responses", "joints")
        }


def _listed(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: list(value) if isinstance(value, tuple) else value for name, value in fields.items()}
