"""Runs any sequence of improving weights, and keeps those that do best on the held-out rows."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from threading import Event
from typing import NamedTuple

from rtid.models.offline import Doubles

Steps = Iterator[tuple[Doubles, float]]  # weights and their held-out mean square, the start first

PROGRESS = 0.998  # an error must fall to this share of the best to renew the patience


@dataclass(frozen=True)
class Allowance:
    """How long work may go on. `tell` hears the epoch and the best mean square so far."""

    deadline: float  # on the monotonic clock
    stopped: Callable[[], bool] = bool
    tell: Callable[[int, float], None] | None = None
    # Until it or a share of it has been found empty, the work has not depended on the clock.
    ran_out: Event = field(default_factory=Event)

    @property
    def left(self) -> float:
        seconds = 0.0 if self.stopped() else max(self.deadline - time.monotonic(), 0.0)
        if not seconds:
            self.ran_out.set()
        return seconds

    def share(self, part: float) -> "Allowance":
        return replace(self, deadline=time.monotonic() + part * self.left)


class Best(NamedTuple):
    weights: Doubles
    error: float
    finished: bool  # it was not cut short


def descend(
    steps: Steps,
    epochs: int,
    patience: int,
    allowance: Allowance,
    judge: Callable[[Doubles], float] | None = None,
) -> Best:
    """With a `judge`, its mean square chooses the weights. A gain in either one renews the patience."""
    weights, own = next(steps)
    error = judge(weights) if judge else own
    mark, own_mark, waited = error, own, 0
    if not allowance.left:
        return Best(weights, error, False)
    for epoch, (latest, own) in enumerate(islice(steps, epochs), 1):
        latest_error = judge(latest) if judge else own
        if latest_error < error:
            weights, error = latest, latest_error
        mark, waited = (error, 0) if error < PROGRESS * mark else (mark, waited + 1)
        if own < PROGRESS * own_mark:
            own_mark, waited = own, 0
        if allowance.tell:
            allowance.tell(epoch, error)
        if waited >= patience:
            break
        if not allowance.left:
            return Best(weights, error, False)
    return Best(weights, error, not allowance.stopped())
