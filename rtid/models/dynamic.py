"""`dynamic`: from inputs to outputs, with the memory inside the neurons."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from rtid import checks
from rtid._core.engine import Engine
from rtid.errors import InputError
from rtid.models import networks
from rtid.models.family import Family, Findings, Names, nothing_learned
from rtid.models.settings import Settings

SLOWEST, FASTEST = 1.0, 30.0  # the neurons' first rates, in multiples of the outputs' own


class Dynamic(Family):
    roles = ("input", "output")
    bound_to_rate = True

    def __init__(self, settings: Settings) -> None:
        settings = self._with_shape(settings, {"input": 1, "output": 1})
        if len(settings.shape) < 2:
            raise InputError("dynamic maps inputs to outputs.\nTry: both input and output")
        if settings.replays == 0:  # which is all that it ever does
            settings = replace(settings, replays=None)
        learner = checks.one_of("learner for dynamic", settings.learner or "ekf", networks.OPTIMIZERS)
        stepped = () if learner == "ekf" else ("learning_rate",)
        settings.refuse_all_but(
            f"dynamic with the learner {learner}", ("learner", "hidden", "rule", *stepped)
        )
        hidden = networks.layer_sizes("hidden", (10, 10) if settings.hidden is None else settings.hidden, 0)
        settings = replace(settings, learner=learner, hidden=hidden, rule=settings.rule or "exact")
        if stepped and settings.learning_rate is None:
            settings = replace(settings, learning_rate=networks.LEARNING_RATES[learner])
        self.settings, self.features = settings, settings.shape["input"]

    def config(self) -> dict[str, Any]:
        settings = self.settings
        sizes = (self.features, *(settings.hidden or ()), settings.shape["output"])
        optimizer = networks.optimizer_config(str(settings.learner), settings.learning_rate)
        return {
            "clock": self._clock(),
            "outputs": sizes[-1],
            "kind": "dynamic",
            "model": networks.neurons_config(
                sizes, optimizer, settings.seed, str(settings.rule), SLOWEST, FASTEST
            ),
        }

    def outputs(self, names: Names) -> Sequence[str]:
        return names["output"]

    def findings(self, engine: Engine, names: Names) -> Findings:
        state = engine._dump(lasting_only=True)
        return Findings() if state["learned"][1][0] and state["scaled"][1][0] else nothing_learned(engine)
