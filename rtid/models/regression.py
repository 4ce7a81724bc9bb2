"""What the models with an exchangeable learner share."""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from rtid import checks, limits
from rtid._core.engine import Engine
from rtid.errors import InputError
from rtid.models import anfis, networks, series
from rtid.models.family import Family, Findings, Names, nothing_learned
from rtid.models.settings import Settings

SERIES = ("chebyshev", "polynomial")
LEARNERS = ("ekf", "sgd", "adam", *SERIES)
REPLAYS = {"ekf": 4, "sgd": 16, "adam": 16}


class Regression(Family):
    targets: int

    def _choose_learner(self, settings: Settings, own: Collection[str], hidden: tuple[int, ...]) -> None:
        """Sets `settings`. `own` are the model's options, and `hidden` is its usual network."""
        fuzzy = settings.learner == "anfis" and settings.rules is not None  # only training sets them
        if settings.learner in ("lm", "anfis") and not fuzzy:
            raise InputError(f"{settings.learner} learns offline only.\nTry: rtid train, or --learner ekf")
        learner = "anfis" if fuzzy else checks.one_of("learner", settings.learner or "ekf", LEARNERS)
        owner = f"{settings.model} with the learner {learner}"
        checks.whole("The number of features", self.features, 1, limits.UNITS)
        if fuzzy:
            settings.refuse_all_but(owner, (*own, "learner", "replays", "rules"))
        elif learner in SERIES:
            settings.refuse_all_but(owner, (*own, "learner", "replays", "degree", "separable"))
            degree = checks.whole(
                "degree", 3 if settings.degree is None else settings.degree, 1, limits.DEGREE
            )
            settings = replace(settings, degree=degree)
            self._powers = series.terms(self.features, degree, learner == "chebyshev", settings.separable)
        else:
            stepped = () if learner == "ekf" else ("learning_rate",)
            settings.refuse_all_but(owner, (*own, "learner", "replays", "hidden", *stepped))
            hidden = networks.layer_sizes("hidden", hidden if settings.hidden is None else settings.hidden, 0)
            settings = replace(settings, hidden=hidden)
            if stepped and settings.learning_rate is None:
                settings = replace(settings, learning_rate=networks.SCALED_LEARNING_RATES[learner])
        replays = REPLAYS.get(learner, 0) if settings.replays is None else settings.replays
        self.settings = replace(
            settings, learner=learner, replays=checks.whole("replays", replays, 0, limits.REPLAYS)
        )

    def _regression_config(self, patience: int) -> dict[str, Any]:
        settings = self.settings
        if settings.rules is not None:
            kind = "anfis"
            learner = anfis.anfis_config(self.features, self.targets, settings.rules, settings.seed)
            passes, growth = 1, 3.0
        elif settings.degree is not None:
            kind, learner = (
                "series",
                series.series_config(self.features, self.targets, settings.degree, self._powers),
            )
            # A series fits as well at any scale, and relearning costs it all but the reservoir.
            passes, growth = 1, 3.0
        else:
            optimizer = networks.optimizer_config(str(settings.learner), settings.learning_rate)
            sizes = (self.features, *(settings.hidden or ()), self.targets)
            kind, learner = "network", networks.network_config(sizes, optimizer, settings.seed, bypass=True)
            passes, growth = 1 + min(settings.replays or 0, 16), 1.5
        return {
            "features": self.features,
            "targets": self.targets,
            "replays": settings.replays,
            "passes": passes,
            # A surface of more dimensions takes more points to hold.
            "capacity": min(256 * self.features, 1024) if settings.learner == "ekf" else 256,
            "growth": growth,
            "patience": patience,
            "seed": checks.whole("seed", settings.seed, 0, 2**32 - 1),
            "kind": kind,
            "learner": learner,
        }

    @abstractmethod
    def feature_names(self, names: Names) -> Sequence[str]: ...

    def findings(self, engine: Engine, names: Names) -> Findings:
        state = {
            name: values.astype(np.float64) for name, (_, values) in engine._dump(lasting_only=True).items()
        }
        if not state["learned"][0]:
            return nothing_learned(engine)
        if self.settings.degree is None:
            return Findings()
        inputs, outputs = self.feature_names(names), self.outputs(names)
        return Findings(
            equations=series.equations(
                self._powers, state["weights"], state["centre"], state["gain"], inputs, outputs
            )
        )
