"""The term table that a model's settings name, whether it is written out or follows from a URDF."""

from functools import lru_cache

from rtid.models.options import Settings
from rtid.models.physical import term_table
from rtid.models.physical.equations import Equations
from rtid.models.physical.term_table import Term, TermTable
from rtid.models.physical.urdf.document import is_urdf
from rtid.models.physical.urdf.table import Mechanism, mechanism


def mechanism_of(settings: Settings) -> Mechanism | None:
    text = settings.table or ""
    return mechanism(text, settings.model, tuple(sorted(settings.passive))) if is_urdf(text) else None


def table_of(settings: Settings) -> TermTable:
    found = mechanism_of(settings)
    return found.table if found else term_table.parse(settings.table or "", settings.model)


@lru_cache(maxsize=16)
def compiled(axes: int, terms: tuple[Term, ...], fixed: tuple[tuple[str, float], ...] = ()) -> Equations:
    """Every copy of a model makes its family again, and an arm's program is slow to compile."""
    return Equations(axes, terms, dict(fixed))
