"""A physical model as data: for each parameter, one expression per axis."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from importlib.resources import files

import msgspec

from rtid import checks, limits, toml_file
from rtid.errors import InputError
from rtid.models.physical import expression
from rtid.models.physical.expression import Apply, ExpressionError, Node, Signal

BUILT_IN = ("axis", "gimbal", "two-link")
VERSION = 1

_Terms = dict[str, list[str | float]]


class _Group(msgspec.Struct, forbid_unknown_fields=True):
    terms: _Terms = {}
    default: bool = False
    replaces: list[str] = []


class _TableFile(msgspec.Struct, forbid_unknown_fields=True):
    axes: int
    terms: _Terms
    version: int = VERSION
    angles: list[int] = []
    positive: list[str] = []
    units: dict[str, str] = {}
    groups: dict[str, _Group] = {}


@dataclass(frozen=True)
class Term:
    name: str
    expressions: tuple[Node, ...]
    unit: str | None
    positive: bool  # a negative value is physically impossible
    nominal: float | None = None  # as the model's file states it
    ratio: bool = False  # of a passive joint's parameter to its main inertia

    @cached_property
    def signals(self) -> set[Signal]:
        return {
            part for node in self.expressions for part in expression.parts(node) if isinstance(part, Signal)
        }

    @cached_property
    def axes(self) -> list[int]:
        """Those in whose equation it stands."""
        return [axis for axis, node in enumerate(self.expressions) if node != 0.0]

    @property
    def inertial(self) -> bool:
        return not self.ratio and any(signal.name == "ddq" for signal in self.signals)

    @cached_property
    def linear(self) -> bool:
        return all(expression.slopes(node) is not None for node in self.expressions)

    @property
    def nuisance(self) -> bool:
        """It describes the logging, not the rig: it reads only the slope of an input."""
        return {signal.name for signal in self.signals} == {"du"}

    @cached_property
    def directed(self) -> bool:
        """It takes the sign of a velocity."""
        return any(
            part == Apply("sign", (Signal("dq", axis),))
            for axis, node in enumerate(self.expressions)
            for part in expression.parts(node)
        )


@dataclass(frozen=True)
class TermGroup:
    terms: tuple[Term, ...]
    default: bool
    replaces: tuple[str, ...]


@dataclass(frozen=True)
class TermTable:
    axes: int
    angles: tuple[int, ...]  # from 1
    terms: tuple[Term, ...]
    groups: Mapping[str, TermGroup]

    def select(self, added: Collection[str], removed: Collection[str]) -> list[Term]:
        for name in (*added, *removed):
            checks.one_of("group of terms", name, self.groups)
            if name in added and name in removed:
                raise InputError(f'The group "{name}" is both added and left out.\nTry: only one of the two')
        on = [
            group
            for name, group in self.groups.items()
            if name in added or (group.default and name not in removed)
        ]
        terms = [term for term in self.terms if not any(term.name in group.replaces for group in on)]
        for group in on:
            others = {name for other in on if other is not group for name in other.replaces}
            terms += [term for term in group.terms if term.name not in others]
        names = [term.name for term in terms]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise InputError(f'The term "{twice}" comes twice.\nTry: replaces = ["{twice}"] in its group')
        return terms


def built_in_text(name: str) -> str:
    return files(__package__).joinpath(f"{name}.toml").read_text("utf-8")


@lru_cache(maxsize=16)
def parse(text: str, source: str) -> TermTable:
    fields = toml_file.parse(text, source)
    if fields.get("version", VERSION) != VERSION:
        raise InputError(
            f"{source} is a term table of version {checks.brief(fields['version'])}, and this rtid reads "
            f"version {VERSION}.\nTry: a newer rtid, or version = {VERSION}"
        )
    try:
        table = msgspec.convert(fields, _TableFile)
    except msgspec.ValidationError as error:
        raise InputError(
            f'{source} is not a term table: {error}.\nTry: axes = 1, then under [terms], inertia = ["ddq1"]'
        ) from None
    axes = checks.whole(f"axes in {source}", table.axes, 1, limits.AXES)
    names = [
        name for terms in (table.terms, *(group.terms for group in table.groups.values())) for name in terms
    ]
    checks.whole(f"The number of terms in {source}", len(names), 1, limits.TERMS)
    for name in (
        *table.units,
        *table.positive,
        *(n for group in table.groups.values() for n in group.replaces),
    ):
        checks.one_of(f"term in {source} named", name, names)

    def read(terms: _Terms) -> tuple[Term, ...]:
        return tuple(_term(source, name, texts, table) for name, texts in terms.items())

    return TermTable(
        axes,
        tuple(checks.whole(f"Each of angles in {source}", axis, 1, axes) for axis in table.angles),
        read(table.terms),
        {name: TermGroup(read(g.terms), g.default, tuple(g.replaces)) for name, g in table.groups.items()},
    )


def _term(source: str, name: str, texts: list[str | float], table: _TableFile) -> Term:
    if len(texts) != table.axes:
        raise InputError(
            f'{source}: the term "{name}" needs one expression per axis, {table.axes}, not {len(texts)}.\n'
            'Try: "0" for an axis where it has no effect'
        )
    nodes = []
    for axis, text in enumerate(map(str, texts), 1):
        try:
            nodes.append(expression.parse(text, table.axes))
        except ExpressionError as error:
            start = max(error.position - 40, 0)
            shown = re.sub(r"\s", " ", text[start : start + 80])
            raise InputError(
                f'{source}: term "{name}", axis {axis}, position {error.position + 1}: {error.cause}.\n'
                f"    {shown}\n    {' ' * (error.position - start)}^\nTry: {error.fix}"
            ) from None
    if all(node == 0.0 for node in nodes):
        raise InputError(f'{source}: the term "{name}" is zero on every axis.\nTry: remove it')
    resists = all(node in (0.0, *_resisting(axis)) for axis, node in enumerate(nodes))
    return Term(name, tuple(nodes), table.units.get(name), resists or name in table.positive)


def _resisting(axis: int) -> tuple[Node, ...]:
    """Plain inertia and friction, which no table need declare positive."""
    return Signal("ddq", axis), Signal("dq", axis), Apply("sign", (Signal("dq", axis),))
