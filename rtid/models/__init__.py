"""The models by name. A new one is a Family, listed here."""

import os
from pathlib import Path

from msgspec.structs import replace

from rtid import checks, limits, toml_file
from rtid.models import term_table
from rtid.models.dynamic import Dynamic
from rtid.models.family import Family
from rtid.models.lagged import Map, Narx
from rtid.models.physical import Physical
from rtid.models.restoring import Restoring
from rtid.models.settings import ROLES, Settings

FAMILIES: dict[str, type[Family]] = {
    "restoring-force": Restoring,
    "narx": Narx,
    "dynamic": Dynamic,
    "map": Map,
}
NAMES = (*term_table.BUILT_IN, *FAMILIES)


def named(model: str | os.PathLike[str]) -> Settings:
    """The bare settings of a built-in model, or of a term table in a file."""
    name = os.fspath(model) if isinstance(model, os.PathLike) else model
    if (
        isinstance(name, str)
        and name not in NAMES
        and (name.lower().endswith(".toml") or os.path.isfile(name))
    ):
        return Settings(Path(name).name, toml_file.read_text(Path(name)))
    checks.one_of("model", name, (*NAMES, "FILE.toml"))
    return Settings(name, term_table.built_in_text(name) if name in term_table.BUILT_IN else None)


def family_type(settings: Settings) -> type[Family]:
    return (
        Physical if settings.table is not None else FAMILIES[checks.one_of("model", settings.model, FAMILIES)]
    )


def family(settings: Settings) -> Family:
    for role, count in settings.shape.items():
        checks.whole(
            f"The number of {checks.one_of('role', role, ROLES)} channels", count, 1, limits.CHANNELS
        )
    if settings.rate is not None:
        settings = replace(settings, rate=checks.real("rate", settings.rate, 1e-6, 1e9))
    return family_type(settings)(settings)
