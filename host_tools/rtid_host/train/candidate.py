"""What is to be trained: the settings of the model file, and the method that finds its weights."""

from dataclasses import dataclass

from msgspec.structs import replace

from rtid import InputError, checks, limits, models
from rtid.kernels.networks import OPTIMIZERS, weight_count
from rtid.models.offline import Goal, RuleFunction, Trainable
from rtid.models.options import Settings
from rtid_host.train.clustering import STARTS

NETWORKS = ("lm", *OPTIMIZERS)
USUAL_RULES = 16


@dataclass(frozen=True)
class Effort:
    holdout: float = 0.15
    epochs: int = 500
    restarts: int = 3
    start: str = "fcm"

    def __post_init__(self) -> None:
        checks.real("holdout", self.holdout, 0, 0.5)
        checks.whole("epochs", self.epochs, 1, 10**6)
        checks.whole("restarts", self.restarts, 1, 1000)
        checks.one_of("start", self.start, STARTS)


@dataclass(frozen=True)
class Candidate:
    method: str
    settings: Settings

    @property
    def family(self) -> Trainable:
        family = models.family(self.settings)
        assert isinstance(family, Trainable)
        return family

    @property
    def has_rules(self) -> bool:
        family = self.family
        return family.goal in (Goal.ROWS, Goal.LAGGED_RUN) and isinstance(family.function(), RuleFunction)

    @property
    def size(self) -> int:
        """About how many weights it has."""
        return self.family.weight_count

    @property
    def flags(self) -> str:
        """What asks `rtid train` for it."""
        settings = self.settings
        if not self.family.learners:
            order = [f"--states {settings.states}"] * bool(settings.states)
            return " ".join([f"--model {settings.model}", *order, *["--linear"] * settings.linear])
        hidden = ",".join(map(str, settings.hidden or ())) or None
        values = {"hidden": hidden, "degree": settings.degree, "rules": settings.rules, "lags": settings.lags}
        words = [f"--{name} {value}" for name, value in values.items() if value]
        return " ".join([f"--learner {self.method}", *words, *["--separable"] * settings.separable])


def candidate(asked: Settings) -> Candidate:
    """A network that `lm` has trained goes on learning online by `ekf`."""
    family = models.trainable(asked)
    assert family
    if not family.learners:
        return _checked("lm", replace(asked, learner=None) if asked.learner == "lm" else asked)
    choices = ("lm", *family.learners)
    method = checks.one_of(f"learner for {asked.model}", asked.learner or "lm", choices)
    if method == "anfis" and asked.rules is None:
        asked = replace(asked, rules=USUAL_RULES)
    if method != "lm":
        return _checked(method, asked)
    try:
        large = _checked("adam", replace(asked, learner="adam"))
        if weight_count(large.family.sizes) > limits.LM_WEIGHTS:
            return large
        return _checked("lm", replace(asked, learner="ekf", hidden=large.settings.hidden))
    except InputError as error:
        message = str(error).replace("learner adam", "learner lm").replace("learner ekf", "learner lm")
        raise InputError(message) from None


def _checked(method: str, settings: Settings) -> Candidate:
    family = models.family(settings)
    family.config()
    return Candidate(method, family.settings)
