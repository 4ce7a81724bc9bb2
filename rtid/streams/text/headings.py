"""Headers that come late, again, after junk, or with other names."""

import re
from typing import Literal

from rtid._core.text import MAX_COLUMNS
from rtid.errors import InputError
from rtid.streams.quoting import decode, quote
from rtid.streams.text.dialect import DATE, IGNORED, NUMBER, Dialect
from rtid.streams.text.header import RIG_NAME, could_be_rig_names, is_clock, is_unit, is_units_row, split_unit
from rtid.streams.text.table import is_header, kind_of, names_in

_CONTROL = re.compile(rb"[\x00-\x08\x0b-\x1f\x7f]")
_UNIT = rb"(?: ?[(\[][^()\[\]]*[)\]])?"
_LAST_CLOCK = re.compile(
    rb"(?:(?:[Tt]ime(?:stamp)?|(?<![A-Za-z_])t)%s|t ?[(\[](?:[mun]|\xc2\xb5)?s[)\]])\Z" % _UNIT
)
_LAST_NAME = re.compile(rb"[A-Za-z_]\w*%s\Z" % _UNIT)
_ROW = re.compile(rb"\s*[-+.]?\d")
_FRESH_LINES = 200  # of a port, in which a board that has just reset prints its header
_LONGEST_JUNK = 256


def has_letters(text: bytes) -> bool:
    """Or anything else that rows of numbers lack."""
    return bool(text.translate(None, b"0123456789+-.eE,;\t "))


def _alike(one: str, other: str) -> int:
    """How many characters at the start are the same."""
    most = min(len(one), len(other))
    return next((at for at in range(most) if one[at] != other[at]), most)


def is_garbled_copy(text: str, original: str) -> bool:
    """Whether one wrong byte, or one stretch of lost bytes, explains the difference."""
    start = _alike(text, original)
    end = _alike(text[start:][::-1], original[start:][::-1])
    return start + end >= len(text) - 1


def without_junk(line: bytes, separator: str, kinds: str, *, port: bool) -> str | None:
    """The header at the end of a line that starts with junk, such as a boot loader's."""
    between = rb"[ \t]+(?![(\[])" if separator == " " else re.escape(separator.encode())
    width = len(kinds) - (separator != " " and line.endswith(separator.encode()) and len(kinds) > 1)
    cuts = [match.start() for match in re.finditer(between, line.rstrip(separator.encode() + b" "))]
    if not 0 < width - 1 <= len(cuts) or not (port or _CONTROL.search(line)):
        return None
    first, rest = line[: cuts[1 - width]][-_LONGEST_JUNK:], line[cuts[1 - width] :]
    stem = re.split(rb"[(\[][^()\[\]]*[)\]]\Z", first)[0]
    binary = _CONTROL.search(first) or "\ufffd" in stem.decode("utf-8", "replace")
    if (
        not binary
        and not re.search(rb"0x[0-9a-f]{8}|\.\.", first)
        and (RIG_NAME.fullmatch(decode(first).strip('#% "')) or not _LAST_CLOCK.search(first))
    ):
        return None
    name = _LAST_CLOCK.search(first) or _LAST_NAME.search(first)
    cleaned = decode(name[0] + rest) if name else ""
    return cleaned if is_header(cleaned, separator, kinds, strict=True) else None


def later_header(
    dialect: Dialect, lines: list[bytes], *, port: bool
) -> tuple[int, tuple[str, ...], bool] | None:
    """The first header among these rows: its line from 0, it and any units, and whether it is clean."""
    known, separator = list(dialect.header or ()), dialect.separator
    joined = None
    for index in range(max(dialect.heading, default=0) + 1, len(lines) - 3):
        line = lines[index]
        if not has_letters(line) or (IGNORED in dialect.kinds and _ROW.match(line)):
            continue
        cleaned = without_junk(line, separator, dialect.kinds, port=port)
        text = cleaned or decode(line)
        if not is_header(text, separator, dialect.kinds, strict=True):
            continue
        names = names_in(text, separator)
        if len(known) >= len(names):  # only its first name is in doubt
            one, other = separator.join(known), separator.join(names)
            if not (one.endswith(other) or other.endswith(one)) or len(known) > len(names):
                continue
        elif not is_clock(names[0]):
            wordy = separator == " " or len(names) == 1
            if (wordy and not (port and index < _FRESH_LINES)) or all(map(is_unit, names)):
                continue
        below = decode(lines[index + 1])
        cells = names_in(below, separator)
        has_units = not _ROW.match(lines[index + 1]) and len(cells) == len(names) and is_units_row(cells)
        if has_units or _ROW.match(lines[index + 1]) or (IGNORED in dialect.kinds and port):
            found = index, (text, below) if has_units else (text,), not cleaned
            if not cleaned:
                return found
            joined = joined or found
    return None if known else joined


class HeaderWatch:
    """Compares each line of text with the header."""

    def __init__(self, source: str, dialect: Dialect, *, port: bool) -> None:
        self._source, self._port = source, port
        self._separator = dialect.separator
        self.kinds = dialect.kinds
        self.cells: list[int] | None = None  # where each channel is in a row, once the columns have moved
        self.added: list[str] = []
        self._first_kinds = dialect.kinds
        self._first = self._names = list(dialect.header or ())
        self._units = dict(zip(self._names, dialect.units_row, strict=False))
        self._units_row = list(dialect.units_row)
        self._line = -1  # of the last header
        self._repeats = 0
        self._suspect = ""

    def hear(self, line: bytes, number: int) -> Literal["text", "units", "same", "late", "moved"]:
        """Raises if the rows that follow are other signals, or in other units."""
        if self._separator.encode() not in line and len(self.kinds) > 1 and self._separator != " ":
            return "text"
        names = names_in(decode(line), self._separator)
        if number == self._line + 1 and self._is_units_row(names):
            if names != self._units_row and any(
                self._units.get(name, "") != unit
                for name, unit in zip(self._names, names, strict=False)
                if name in self._first
            ):
                raise self._changed("other units", line, number)
            return "units"
        if names and (names == self._names or self._after_junk(names)):
            self._line, self._repeats, self._suspect = number, self._repeats + 1, ""
            return "same"
        if cleaned := without_junk(line, self._separator, self.kinds, port=self._port):
            names = names_in(cleaned, self._separator)
        if not self._is_header(names):
            return "text"
        if not self._names and len(names) == len(self.kinds):
            self._first = self._names = names
            self._line = number
            return "late"
        if self._follow(names):
            self._line = number
            return "moved"
        if self._may_be_noise(names):
            return "text"
        raise self._changed("another header", line, number)

    def _is_units_row(self, cells: list[str]) -> bool:
        return cells == self._units_row != [] or (bool(self._units) and is_units_row(cells))

    def _after_junk(self, names: list[str]) -> bool:
        known = self._names
        if len(known) < 2 or names[1 - len(known) :] != known[1:] or len(names) < len(known):
            return False
        *before, first = names[: len(names) + 1 - len(known)]
        if not first.endswith(known[0]):
            return False
        junk = first.removesuffix(known[0])
        if not junk:
            return not all(map(RIG_NAME.fullmatch, before))
        return not re.fullmatch(
            r"[A-Za-z]|\w+_|\w+ ", junk, re.ASCII
        )  # dq and motor_q are other signals than q

    def _is_header(self, names: list[str]) -> bool:
        if not names or any(kind_of(name) in (NUMBER, DATE) for name in names):
            return False
        stems, known = ({split_unit(name)[0] for name in each if name} for each in (names, self._names))
        shared = len(stems & known)
        if shared == len(known) > 0 and len(names) <= 2 * len(known) and (len(known) > 1 or len(names) == 1):
            return True
        if len(names) < 2 or not all(RIG_NAME.fullmatch(name) for name in names if name):
            return self._separator != " " and 2 * shared > len(known) > 1
        if self._separator == " ":  # any message has words between spaces
            return is_clock(names[0]) and (shared > 1 or len(names) == len(self.kinds))
        alike = len(names) == len(self.kinds) or 2 * shared >= len(known) > 0 or is_clock(names[0])
        return alike and could_be_rig_names(names)

    def _follow(self, names: list[str]) -> bool:
        """Finds every channel among the new names, if each is there once."""
        first = self._first + [""] * len(self._first_kinds)
        wanted = [(first[at], kind) for at, kind in enumerate(self._first_kinds) if kind != IGNORED]
        kinds = dict(wanted)
        if (
            len(kinds) < len(wanted)
            or len(names) > MAX_COLUMNS
            or any(names.count(name) != 1 for name in kinds)
        ):
            return False
        kept = [name for name in names if name in kinds]
        self.kinds = "".join(kinds.get(name, IGNORED) for name in names)
        self.cells = [kept.index(name) for name in kinds]
        self.added = [name for name in names if name not in self._first]
        self._names, self._units_row = names, []
        return True

    def _may_be_noise(self, names: list[str]) -> bool:
        """A port that repeats its header garbles one now and then. A real change comes twice."""
        text, known = self._separator.join(names), self._separator.join(self._names)
        (stems, units), (known_stems, _) = (
            zip(*map(split_unit, each or [""]), strict=True) for each in (names, self._names)
        )
        if stems == known_stems and all(is_unit(unit) for unit in units if unit):
            return False
        again, self._suspect = text == self._suspect, text
        return self._port and self._repeats > 0 and not again and is_garbled_copy(text, known)

    def _changed(self, what: str, line: bytes, number: int) -> InputError:
        before = (
            quote(self._separator.join(self._names)) if self._names else f"{len(self.kinds)} unnamed columns"
        )
        fix = "start a new run after changing the firmware" if self._port else "split the file at that line"
        return InputError(
            f"line {number} of {self._source} has {what}, {quote(line)}, after {before}.\nTry: {fix}"
        )
