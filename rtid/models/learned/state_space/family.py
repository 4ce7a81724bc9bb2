"""The family of `state-space`."""

import dataclasses
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from rtid import checks, limits
from rtid._core.constants import DYNAMIC_LAGS, SCHOOL_TAPE, STATE_SPACE_SETTLING, TRIAL_MOST_ERROR
from rtid.errors import InputError
from rtid.kernels import Engine, state
from rtid.kernels.config import IdentifierConfig, Packed
from rtid.models.family import Description, Doubles, ExportPlan, Findings, Lighter, Names
from rtid.models.learned import common
from rtid.models.learned.lagged import Narx
from rtid.models.learned.state_space import bank, modes, rehearsal, tape
from rtid.models.learned.state_space.linearising import linearised
from rtid.models.linear import Linearisation, require_no_position
from rtid.models.offline import BankFunction, Examples, Goal, Solution, Trainable
from rtid.models.options import Settings
from rtid.results import Caution, Result, Verdict, verdicts

FEWEST_TIME_SCALES = 16  # in a run that shows a model's whole error
HARMLESS_DRIFT = 0.25  # a relative error, over the length of the whole test


class Trials(NamedTuple):
    trial: bank.Array
    excited_samples: bank.Array


class StateSpace(Trainable):
    options = ("states", "linear")
    learners = ()
    goal = Goal.HIDDEN_RUN
    settling = STATE_SPACE_SETTLING
    bound_to_rate = True
    has_memory = True
    remedy = "rtid train"

    def __init__(self, settings: Settings) -> None:
        self.settings = settings = self._with_shape(settings, {"input": 1, "output": 1})
        if len(settings.shape) < 2:
            raise InputError("state-space maps inputs to outputs.\nTry: both input and output")
        self.features, self.targets = settings.shape["input"], settings.shape["output"]
        self._forms = bank.forms(self.features, self.targets, settings.states, settings.linear)
        if (most := max(each.weights for each in self._forms)) > limits.EKF_WEIGHTS:
            raise InputError(
                f"One network of this model would have {most:,} weights, and the most is "
                f"{limits.EKF_WEIGHTS:,}.\nTry: fewer channels, or fewer --states"
            )

    @property
    def weight_count(self) -> int:
        return sum(each.weights for each in self._forms)

    def model_config(self) -> bank.StateSpaceConfig:
        return bank.StateSpaceConfig(bank.bank_config(self._forms), True, checks.seed(self.settings.seed))

    def findings(self, engine: Engine, names: Names) -> Findings:
        if not bank.read(engine).shares.any():
            return common.nothing_learned(engine)
        rows, errors = tape.read(engine), state.read(engine, rehearsal.FreeRunErrors).free_run_errors
        found = Findings(modes=modes.modes(engine, self._forms, rows.channels))
        if engine.frozen or errors.min() < 0:
            return found
        # The weights have moved on since their last snapshot, and might have turned unstable.
        error = max(float(errors.max()), min(self._present(engine, rows).error, TRIAL_MOST_ERROR))
        return dataclasses.replace(found, warnings=tuple(self._drift(engine, error)), free_run_error=error)

    def describe(self, engine: Engine, names: Names) -> Description:
        inputs, outputs = names["input"], names["output"]
        return Description(
            f"A simulator with hidden states. It gives {', '.join(outputs)} from {', '.join(inputs)} alone, "
            "as a blend of the models of a bank that run free best.",
            [
                f"z = [x[k]; {'; '.join(f'{name}[k−d]' for name in inputs)}; 1]",
                "g = [z; tanh(V·z)]",
                f"{', '.join(f'{name}[k]' for name in outputs)} = C·g",
                "x[k+1] = x[k] + τ·A·g",
            ],
            "Each model has the states x, a dead time d and a time scale 1/τ, and learns the matrices "
            "A, C and V on standardised signals. k counts samples, so it holds only at this rate.",
            facts=dict(bank.blend(self._forms, bank.read(engine), outputs)),
        )

    def linear_system(self, engine: Engine, names: Names, position: Doubles | None) -> Linearisation:
        require_no_position(position, self.settings.model)
        return linearised(self._forms, bank.read(engine), names, engine.rate)

    def _present(self, engine: Engine, rows: tape.TapeRows) -> tape.Present:
        return tape.present(engine, self._engine(self.config().without_learning()), rows)

    def _engine(self, config: IdentifierConfig) -> Engine:
        return Engine(Packed(config), (self.targets + self.features,), limits.MODEL_BYTES)

    def _drift(self, engine: Engine, error: float) -> Iterator[Caution]:
        """The trial's longest run is the tape. A drift grows beyond that, in proportion to the time."""
        held, (trial, (samples,)) = bank.read(engine), state.read(engine, Trials)
        shares = held.shares.reshape(len(held.pace), -1)
        integrates = any(
            each.form.integrating and shares[at].any() for at, each in bank.entries(self._forms, held).items()
        )
        slow = integrates or held.pace[0] * SCHOOL_TAPE < FEWEST_TIME_SCALES
        if slow and trial.any() and error <= verdicts.POOR and error * samples / SCHOOL_TAPE > HARMLESS_DRIFT:
            yield Caution(
                "short-trial",
                f"The model has run free for only {SCHOOL_TAPE:,} samples at a time, and this rig is "
                "slow enough to drift beyond them. Try: rtid validate on another run, or rtid train",
            )

    def judge(self, result: Result) -> Result:
        if result.errors:
            return verdicts.judged(result, self.of_scores(result, free_run=True))
        return super().judge(result)

    def of_scores(self, result: Result, free_run: bool) -> Verdict:
        return verdicts.of_run(result, free_run, self.remedy)

    def freeze(self, engine: Engine) -> None:
        fill = state.copier(engine)

        def peaks() -> list[float]:
            fill(twin := self._engine(self.config()))
            return self._peaks(twin)

        engine.freeze(True, free_run=True, find_least_healthy=peaks)

    def transplant(self, trained: Engine, fresh: Engine, free_run: bool) -> None:
        super().transplant(trained, fresh, free_run)
        pairs = zip(fresh.healthy, self._peaks(fresh), strict=True)
        fresh.healthy = [usual and max(usual, peak) for usual, peak in pairs]

    def _peaks(self, engine: Engine) -> list[float]:
        """An error that it makes somewhere in its own training data is no sign of a change."""
        return list(self._present(engine, tape.read(engine)).peaks.tolist())

    def export_plan(self, frozen: bool, names: Names) -> ExportPlan:
        return ExportPlan(runs_free=True)

    def lighter(self, engine: Engine) -> Iterator[list[Lighter]]:
        most = max(each.states for each in self._forms)
        yield [Lighter(f"--states {count}", {"states": count}) for count in range(most - 1, 0, -1)]
        if not self.settings.linear:
            yield [Lighter("--linear", {"linear": True})]

    @classmethod
    def baseline(cls, settings: Settings) -> Settings:
        return Narx.baseline(replace(settings, model="narx", lags=DYNAMIC_LAGS))

    @classmethod
    def cheapest(cls, settings: Settings) -> Settings:
        return replace(settings, states=1, linear=True)

    def bank_function(self, examples: Examples) -> BankFunction:
        return rehearsal.Rehearsal(partial(self._engine, self.config()), self._forms, examples)

    def install(self, engine: Engine, passed: Engine, examples: Examples, solution: Solution) -> None:
        state.restore(engine, solution.start)
        engine.freeze(False)
        common.install(engine, passed, rehearsal.trained(engine, self._forms, examples, solution))
