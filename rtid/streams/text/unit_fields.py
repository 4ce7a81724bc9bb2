"""Units that stand in fields of their own, as in position_unit, units.position, or unit beside value."""

import re
from collections.abc import Collection, Mapping, Sequence

from rtid.errors import InputError
from rtid.streams.quoting import quote
from rtid.streams.text.header import is_clock, name_columns

DOUBTED = "?"  # ends a unit that may be another signal's. " or " joins several.

UNIT = re.compile(r"(?:eng[ _]?)?units?|uom|einheit", re.IGNORECASE)
_FIELD = re.compile(
    rf"(?:(?P<before>.*)[._ ]|(?P<camel>.*(?-i:[a-z](?=U))))?(?:{UNIT.pattern})(?:[._](?P<after>.+))?",
    re.IGNORECASE,
)
_VALUE = re.compile(r"values?|val|data|samples", re.IGNORECASE)


def is_unit_field(name: str) -> bool:
    return bool(_FIELD.fullmatch(name))


def _owners(field: re.Match[str], channels: Sequence[str]) -> list[str]:
    """The channels that the field may be about."""
    before, after = field["before"] or field["camel"] or "", field["after"]
    if after:
        return [name for name in channels if f".{name}".endswith(f".{after}")]
    if before in channels:
        return [before]
    stem = f"{before}." if before else ""
    inside = [name for name in channels if name.startswith(stem) and not is_clock(name.rpartition(".")[2])]
    return [name for name in inside if _VALUE.fullmatch(name.removeprefix(stem))] or inside


def units_in_fields(
    texts: Mapping[str, Collection[str]], channels: Sequence[str], source: str
) -> dict[str, str]:
    """By channel. `texts` has the values of each field of text; those of other names are passed over."""
    sure: dict[str, str] = {}
    doubted: dict[str, list[str]] = {}
    for name, values in texts.items():
        field = _FIELD.fullmatch(name)
        stated = sorted({name_columns({0: "x"}, {0: value})[1].get("x", "") for value in values} - {""})
        if not (field and stated):
            continue
        owners = _owners(field, channels)
        if len(owners) == 1 and len(stated) > 1:
            raise InputError(
                f"{quote(owners[0])} in {source} changes its unit, between {quote(stated[0])} and "
                f"{quote(stated[1])}.\nTry: export each signal in one unit"
            )
        if len(owners) == 1:
            sure[owners[0]] = stated[0]
            continue
        for owner in owners or [each for each in channels if not is_clock(each.rpartition(".")[2])]:
            doubted.setdefault(owner, []).extend(stated)
    return {name: " or ".join(dict.fromkeys(units)) + DOUBTED for name, units in doubted.items()} | sure
