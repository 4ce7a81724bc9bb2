"""A state-space model on stored examples, for offline training."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from rtid._core.constants import INTEGRATING_HANDICAP
from rtid._core.state_space import priors, rehearse, teach
from rtid.kernels import Engine, state
from rtid.kernels.state import State
from rtid.models.learned.state_space import bank
from rtid.models.learned.state_space.bank import Array, Entries, Form
from rtid.models.offline import BankFunction, BankNetwork, Doubles, Examples, Floats, Solution, Views

BLOCK = 4096  # rows between two looks at the time, and of derivatives at once


class Blend(NamedTuple):
    weights: Array
    shares: Array


class Members(NamedTuple):
    member_weights: Array


class Contest(NamedTuple):
    trial: Array
    entered: Array
    states_ages: Array


class FreeRunErrors(NamedTuple):
    free_run_errors: Any


class Rehearsal(BankFunction):
    def __init__(self, make: Callable[[], Engine], forms: Sequence[Form], examples: Examples) -> None:
        self._make, self._forms, self._examples = make, forms, examples
        self._engine, outputs = make(), examples.targets.shape[1]
        scaled = np.hstack([examples.targets, examples.held_inputs], dtype=np.float64)
        self._centre, self._gain = examples.centre[-outputs:], examples.gain[-outputs:]
        centre, gain = (
            np.append(each[-outputs:], each[examples.inputs]) for each in (examples.centre, examples.gain)
        )
        self._ticks = scaled / gain + centre
        self._starts = examples.starts.astype(np.uint8)
        self._starts[0] = 1
        withheld = examples.held & ~examples.taught
        self._measured = (examples.usable & ~withheld).astype(np.uint8)

    def _blocks(self) -> Iterator[tuple[slice, tuple[Array, Array, Array]]]:
        for start in range(0, len(self._ticks), BLOCK):
            rows = slice(start, start + BLOCK)
            yield rows, (self._ticks[rows], self._measured[rows], self._starts[rows])

    def learn(self, go_on: Callable[[], object]) -> State:
        for _, block in self._blocks():
            teach(self._engine, *block)
            if not go_on():
                break
        return state.dump(self._engine)

    def resume(self, start: State) -> Doubles:
        state.restore(self._engine, start)
        return np.concatenate(state.read(self._engine, Blend), dtype=np.float64)

    def networks(self) -> list[BankNetwork]:
        held, outputs = bank.read(self._engine), len(self._gain)
        return [
            BankNetwork(
                at,
                each.place,
                slice(first := len(held.weights) + at * outputs, first + outputs),
                priors(*each.form),
                INTEGRATING_HANDICAP if each.form.integrating else 1.0,
            )
            for at, each in bank.entries(self._forms, held).items()
        ]

    def run(
        self, network: BankNetwork, weights: Doubles, derive: bool = False
    ) -> Iterator[tuple[slice, Floats, Floats]]:
        state.write_lasting(self._engine, _blend(self._engine, weights))
        for rows, block in self._blocks():
            predicted, slopes = rehearse(self._engine, network.entry, len(network.priors) * derive, *block)
            yield rows, (predicted - self._centre) * self._gain, slopes * self._gain[:, None]

    def predict(self, weights: Doubles) -> Floats:
        frozen = self._make()
        state.restore(frozen, state.changed(state.dump(self._engine), _blend(self._engine, weights)))
        frozen.freeze(True, free_run=True)
        frozen.capture()
        teach(frozen, self._ticks, self._measured, self._starts)
        predicted = (frozen.take_captured()[1].predictions - self._centre) * self._gain
        settling = ~(self._examples.taught | self._examples.held)
        return np.where(settling[:, None], self._examples.targets, predicted).astype(np.float32)


def _blend(engine: Engine, weights: Doubles) -> Blend:
    return Blend(*np.split(weights, [len(state.read(engine, Blend).weights)]))


def trained(engine: Engine, forms: Sequence[Form], examples: Examples, solution: Solution) -> Views:
    """The members go on from the trained weights. The keeper holds the best, until one of them beats it."""
    held = bank.read(engine)._replace(**_blend(engine, solution.weights)._asdict())
    rows, found = len(held.pace), bank.entries(forms, held)
    leader, members = (
        int(held.shares.reshape(rows, -1).sum(axis=1).argmax()),
        sum(each.weights for each in forms),
    )
    if not held.shares.reshape(rows, -1)[-1].any():
        held = _kept(held, leader, found[leader].place, members)
    deviations = examples.targets[examples.usable].std(axis=0, dtype=np.float64)
    errors = np.sqrt(solution.variance) / np.maximum(deviations, np.finfo(np.float32).eps)
    contest = Contest(*map(np.zeros_like, state.read(engine, Contest)))
    return [held, Members(held.weights[:members]), contest, FreeRunErrors(errors)]


def _kept(held: Entries, leader: int, place: slice, first: int) -> Entries:
    weights = held.weights.copy()
    weights[first:] = 0
    weights[first : first + place.stop - place.start] = held.weights[place]
    copied = {}
    for name in ("pace", "delay", "centre", "scale", "variance", "entry_errors"):
        copied[name] = values = getattr(held, name).reshape(len(held.pace), -1).copy()
        values[-1] = values[leader]
    return held._replace(kept_form=np.array([leader]), weights=weights, **copied)
