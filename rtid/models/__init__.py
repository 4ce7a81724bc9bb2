"""The models by name. A new one is a Family, listed here."""

import os
from pathlib import Path

from rtid import checks, limits, toml_file
from rtid.errors import InputError
from rtid.models.family import Family
from rtid.models.learned.dynamic import Dynamic
from rtid.models.learned.lagged import Map, Narx
from rtid.models.learned.regression import LEARNERS
from rtid.models.learned.restoring import Restoring
from rtid.models.learned.state_space.family import StateSpace
from rtid.models.offline import Trainable
from rtid.models.options import Settings
from rtid.models.physical import term_table
from rtid.models.physical.family import Physical
from rtid.models.response.family import FrequencyResponse
from rtid.samples import ROLES

FAMILIES: dict[str, type[Family]] = {
    "response": FrequencyResponse,
    "restoring-force": Restoring,
    "state-space": StateSpace,
    "narx": Narx,
    "dynamic": Dynamic,
    "map": Map,
}
NAMES = (*term_table.BUILT_IN, *FAMILIES)
CHOICES = f"{', '.join(NAMES)}, FILE.toml or FILE.urdf"
MESHES = (".stl", ".dae", ".obj", ".ply", ".glb", ".gltf", ".step", ".stp")

ONLINE_LEARNERS = tuple(name for name, learner in LEARNERS.items() if learner.online)
LEARNER_OPTIONS = tuple(
    dict.fromkeys(["replays", *(each for name, kind in LEARNERS.items() for each in kind.options(name))])
)

USUAL_FOR_AXES = {1: "axis", 2: "gimbal"}  # what to suggest for a rig with so many
HIDDEN_STATES = "state-space"  # what to suggest for inputs and outputs, and to try in a search
BARE_FAMILY: type[Family] = Map  # whose channels are those of a bare learner


def help_text(text: str) -> str:
    return text.format(models=CHOICES, learners=", ".join(ONLINE_LEARNERS))


def is_file(model: str) -> bool:
    return model.lower().endswith((".toml", ".urdf", ".xacro"))


def named(model: str | os.PathLike[str]) -> Settings:
    """The bare settings of a built-in model, or of a term table or a URDF in a file."""
    name = os.fspath(model) if isinstance(model, os.PathLike) else model
    if isinstance(name, str) and name.lower().endswith(MESHES):
        raise InputError(
            f"{name} is a mesh or a CAD file, which rtid has no use for.\nTry: --model FILE.urdf"
        )
    if isinstance(name, str) and name not in NAMES and (is_file(name) or os.path.isfile(name)):
        return Settings(Path(name).name, toml_file.read_text(Path(name)))
    checks.one_of("model", name, (*NAMES, "FILE.toml", "FILE.urdf"))
    return Settings(name, term_table.built_in_text(name) if name in term_table.BUILT_IN else None)


def are_same(first: Settings, second: Settings) -> bool:
    """Whatever their options. A model in a file is known by its name or by its content."""
    return first.model == second.model or (first.table is not None and first.table == second.table)


def family_type(settings: Settings) -> type[Family]:
    return (
        Physical if settings.table is not None else FAMILIES[checks.one_of("model", settings.model, FAMILIES)]
    )


def trainable(settings: Settings) -> type[Trainable] | None:
    """None for a model that a single pass solves."""
    kind = family_type(settings)
    return kind if issubclass(kind, Trainable) else None


def family(settings: Settings) -> Family:
    for role, count in settings.shape.items():
        checks.whole(
            f"The number of {checks.one_of('role', role, ROLES)} channels", count, 1, limits.CHANNELS
        )
    kind, checked = family_type(settings), settings.with_options(settings.given())
    checked.refuse_all_but("a physical model" if kind is Physical else settings.model, kind.accepts())
    return kind(checked)
