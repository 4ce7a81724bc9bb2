"""The one table of a model's options. It yields the flags, the keys of a rig file and the keywords.

A model file stores it with the defaults filled in. In a help text, {models} and {learners} list their names.
"""

from collections.abc import Collection, Mapping
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from rtid import checks, limits
from rtid.errors import InputError
from rtid.option_table import About, options_of, split
from rtid.samples import as_numbers

Name = Annotated[str, Meta(min_length=1)]
Positive = Annotated[float, Meta(ge=1e-6, le=1e9)]
Moderate = Annotated[float, Meta(ge=-1e12, le=1e12)]
Layers = Annotated[
    tuple[Annotated[int, Meta(ge=1, le=limits.UNITS)], ...], Meta(max_length=limits.LAYERS - 2)
]


def _mass_matrix(value: Any) -> Any:
    """Masses in a row are the diagonal."""
    parts = [float(part) for part in split(value)] if isinstance(value, str) else value
    mass = as_numbers("mass", parts)
    return (mass if mass.ndim > 1 else np.diag(mass.ravel())).tolist()


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    model: str
    table: str | None = None  # a physical model's TOML or URDF
    shape: dict[str, int] = {}  # how many channels each role has

    rate: Annotated[
        Positive | None,
        About("", "HZ", "Samples a second. Without it, the first 128 timestamps give it.", "1000"),
    ] = None
    angles: Annotated[
        tuple[int, ...], About("", "N[,N]", "The axes, from 1, that wrap once a turn.", "[1, 2]")
    ] = ()
    seed: Annotated[int, About("seed", "N", "Fixes everything random. [0]", "1")] = 0

    bandwidth: Annotated[
        Positive | None,
        About("bandwidth", "HZ", "The filter cutoff of a physical model. [from the data]", "5"),
    ] = None
    with_groups: Annotated[
        tuple[Name, ...], About("with", "A,B", "Add these groups of terms.", "gravity", repeated=True)
    ] = ()
    without_groups: Annotated[
        tuple[Name, ...], About("without", "A,B", "Leave these groups out.", "gravity", repeated=True)
    ] = ()
    fixed: Annotated[
        dict[str, Moderate],
        About("fix", "NAME=VALUE", "A parameter that is known.", "NAME=2.5", repeated=True),
    ] = {}
    memory: Annotated[
        Positive | None, About("memory", "SECONDS", "Forget older data, to follow a drift.", "30")
    ] = None
    plain: Annotated[
        bool, About("plain", "", "Run no probes: lighter, but it assumes the terms are all there is.", "true")
    ] = False

    passive: Annotated[
        tuple[int, ...],
        About("passive", "N[,N]", "The joints, from 1, that have no motor and no input.", "2"),
    ] = ()

    learner: Annotated[Name | None, About("learner", "NAME", "{learners}. [ekf]", "ekf")] = None
    hidden: Annotated[Layers | None, About("hidden", "15,10", "Units in each hidden layer.", "15,10")] = None
    replays: Annotated[
        Annotated[int, Meta(ge=0, le=limits.REPLAYS)] | None,
        About("replays", "N", "Old samples to learn again with each new one.", "4"),
    ] = None
    learning_rate: Annotated[
        Annotated[float, Meta(ge=0, le=1e6)] | None, About("learning-rate", "STEP", "Of sgd or adam.", "0.01")
    ] = None
    degree: Annotated[
        Annotated[int, Meta(ge=1, le=limits.DEGREE)] | None,
        About("degree", "N", "Of chebyshev or polynomial. [3]", "3"),
    ] = None
    separable: Annotated[bool, About("separable", "", "A series without cross terms.", "true")] = False
    lags: Annotated[
        Annotated[int, Meta(ge=1, le=limits.LAGS)] | None,
        About("lags", "N", "Past samples that narx sees. [3 to 12, by learner and channels]", "3"),
    ] = None
    states: Annotated[
        Annotated[int, Meta(ge=1, le=limits.STATES)] | None,
        About("states", "N", "The order of state-space. [from the data]", "4"),
    ] = None
    linear: Annotated[bool, About("linear", "", "Leave the network out of state-space.", "true")] = False
    mass: Annotated[
        tuple[tuple[float, ...], ...] | None,
        About(
            "mass", "M[,M]", "The masses of restoring-force, or their matrix.", "2.5", prepare=_mass_matrix
        ),
    ] = None
    hysteresis: Annotated[bool, About("hysteresis", "", "Give restoring-force internal states.", "true")] = (
        False
    )
    rule: Annotated[
        Name | None, About("rule", "NAME", "The gradient of dynamic: exact or distributed.", "exact")
    ] = None
    rules: Annotated[
        int | None,
        About("rules", "N", "The fuzzy rules of anfis. [16]", "16", offline=True),
    ] = None

    def with_options(self, options: Mapping[str, Any]) -> "Settings":
        """Checks each option, by its keyword. None, or an empty name, leaves one as it is."""
        given = {checks.one_of("option", name, OPTIONS): each for name, each in options.items()}
        unset = [name for name, each in given.items() if each is None or (isinstance(each, str) and not each)]
        return replace(
            self, **{name: OPTIONS[name].read(given[name], name) for name in given if name not in unset}
        )

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        return {
            name: value
            for name, option in OPTIONS.items()
            if (value := getattr(self, name)) != option.default
        }

    def without(self, names: Collection[str]) -> "Settings":
        return replace(self, **{name: OPTIONS[name].default for name in names})

    def refuse_all_but(self, owner: str, allowed: Collection[str]) -> None:
        """An option that would be ignored is a mistake, and the user should hear of it."""
        for name, value in self.given().items():
            if value != () and name not in (*allowed, "rate", "seed"):
                flag = OPTIONS[name].about.flag
                raise InputError(
                    f"{f'--{flag}' if flag else name} does not apply to {owner}.\nTry: leaving it out"
                )


OPTIONS = options_of(Settings)
