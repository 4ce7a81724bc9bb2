"""Everything that defines an identifier. A model file stores it with the defaults filled in."""

from collections.abc import Collection

import msgspec

from rtid.errors import InputError

# The order of the channels in a row of the C identifier.
ROLES = ("position", "velocity", "acceleration", "output", "input")

_FLAGS = {
    "with_groups": "with",
    "without_groups": "without",
    "fixed": "fix",
    "learning_rate": "learning-rate",
}
_ALWAYS = ("model", "table", "shape", "rate", "angles", "seed")


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    model: str
    table: str | None = None  # a physical model's TOML
    shape: dict[str, int] = {}  # how many channels each role has
    rate: float | None = None
    angles: tuple[int, ...] = ()
    seed: int = 0

    bandwidth: float | None = None
    with_groups: tuple[str, ...] = ()
    without_groups: tuple[str, ...] = ()
    fixed: dict[str, float] = {}
    memory: float | None = None

    learner: str | None = None
    hidden: tuple[int, ...] | None = None
    replays: int | None = None
    learning_rate: float | None = None
    degree: int | None = None
    separable: bool = False
    lags: int | None = None
    mass: tuple[tuple[float, ...], ...] | None = None
    hysteresis: bool = False
    rule: str | None = None
    rules: int | None = None  # of anfis

    def refuse_all_but(self, owner: str, allowed: Collection[str]) -> None:
        """An option that would be ignored is a mistake, and the user should hear of it."""
        for name in self.__struct_fields__:
            value = getattr(self, name)
            given = not (value is None or value is False or value in ((), {}))
            if given and name not in allowed and name not in _ALWAYS:
                flag = _FLAGS.get(name, name)
                raise InputError(f"--{flag} does not apply to {owner}.\nTry: leaving it out")
