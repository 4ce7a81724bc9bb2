"""Works out the channels of labelled text: the Arduino plotter's `yaw:1.5`, and Teleplot's `>yaw:1.5`."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from math import inf
from statistics import fmean, median
from typing import NamedTuple

from rtid._core.text import MAX_LABEL_BYTES, MAX_LABELS, OPEN_ENDED, POINTS, SPREAD, TELEPLOT
from rtid.errors import InputError
from rtid.streams.quoting import decode, printable, quote
from rtid.streams.source import StreamEvent
from rtid.streams.text.dialect import NUMBER, SPARSE, USUAL, Dialect, refuse_hex
from rtid.streams.text.header import CLOCK_NAMES, TOPIC, is_clock, is_unit, name_columns, with_device_time
from rtid.streams.text.headings import is_garbled_copy
from rtid.streams.text.unit_fields import units_in_fields

_NUMBER = rb"(?>[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?)"
_PAIR = re.compile(
    rb"(?P<label>(?:[-+]?\d[\d.]*+(?![eE][-+]?\d)|[/%%$@&*~<(\[{]*+)[A-Za-z_\x80-\xff][^:=,;|\t\0]{0,63}?"
    rb"|(?<=^>)[^:=;|\t\0]{1,128}?)[ \t]*+[:=][ \t]*+"  # Teleplot takes any name, and a widget after a comma
    rb"(?:(?P<time>%s):)?(?P<value>(?P<number>%s)?(?P<suffix>[^ \t,;|:=\0]*))(?![^ \t,;|])"
    % (_NUMBER, _NUMBER)
)
_WORD = re.compile(rb"[^ \t,;|]+")
_NUMBER_FIRST = re.compile(rb'\s*"?[-+.]?\d')
_TELEPLOT_OTHER = re.compile(rb">3D\||>[^|]*\|(?:.*,)?(?:xy|t)\b")  # shapes, paths and text
_TELEPLOT_BATCH = re.compile(rb">[^:]+:[-+.\de]+:[-+.\de]+;[-+.\de]+:")
_VALUES = re.compile(rb"(?<![\w.])[-+]?\d[\d.]*+(?:[eE][-+]?\d+)?(?!\w*[:=] ?[-+.\d]|\w*\":)|(?<=:)[-+.\d]+")
ENOUGH_LINES = 10  # with one label, to show that it is not noise
_LOSSY_LABELS = 3  # so many shortened ones show a line that loses bytes
_MOST_SHAPES = 4096


class _Pair(NamedTuple):
    label: bytes
    time: float | None
    value: bytes
    numeric: bool
    suffix: bytes
    unit: str = ""


class _Key(NamedTuple):
    """A label may stand twice in a row, as X does in "Accel X:1 Y:2 Gyro X:3 Y:4"."""

    label: bytes
    occurrence: int
    first_on_line: bytes = b""


def _pairs(line: bytes) -> list[_Pair]:
    """Nothing, if the line has a number without a label."""
    pairs: list[_Pair] = []
    at = int(line.startswith(b">"))
    while word := _WORD.search(line, at):
        pair = _PAIR.match(line, word.start())
        own_word = not (pair and pair.end("label") <= word.end()) and line[at : word.start()] == b" "
        if pairs and not pairs[-1].unit and own_word and is_unit(decode(word[0])):
            pairs[-1], pair = pairs[-1]._replace(unit=decode(word[0])), None
        elif pair and (line.startswith(b">") or not pair["time"]):
            time = float(pair["time"]) if pair["time"] else None
            suffix = pair["suffix"] if pair["number"] else b""
            unit = decode(suffix).removeprefix("§")
            numeric = bool(pair["number"]) and (not suffix or unit != decode(suffix) or is_unit(unit))
            pairs.append(_Pair(pair["label"], time, pair["value"], numeric, suffix, unit))
        elif _NUMBER_FIRST.match(word[0]):
            return []
        else:
            pair = None
        at = pair.end() if pair else word.end()
    return pairs


def without_values(text: bytes) -> bytes:
    """What lines with the same labels have in common."""
    return _VALUES.sub(b"", text)


def _opens(line: bytes, pairs: list[_Pair]) -> bool:
    return line.lstrip(b"> \t").startswith(pairs[0].label)


def _keyed(pairs: list[_Pair], by_line: bool) -> dict[_Key, _Pair]:
    seen: Counter[bytes] = Counter()
    keyed = {}
    for pair in pairs:
        keyed[_Key(pair.label, seen[pair.label], pairs[0].label if by_line else b"")] = pair
        seen[pair.label] += 1
    return keyed


def _usual(lines: list[dict[_Key, _Pair]]) -> tuple[Counter[_Key], set[_Key]]:
    """How often each label has a number, and those that are part of every row."""
    counts = Counter(key for line in lines for key, pair in line.items() if pair.numeric)
    rows = max(counts.values(), default=0)
    return counts, {key for key, count in counts.items() if count >= min(USUAL * rows, max(rows - 1, 2))}


def _row_order(lines: list[dict[_Key, _Pair]], usual: set[_Key]) -> list[_Key]:
    """The order of a row that takes several lines. A port may have been opened at any of them."""
    stream = [(key, pair) for line in lines for key, pair in line.items() if key in usual]
    following: dict[_Key, Counter[_Key]] = defaultdict(Counter)
    steps = defaultdict(list)
    for (before, earlier), (key, pair) in pairwise(stream):
        following[before][key] += 1
        if earlier.time is not None and pair.time is not None:
            steps[key].append(pair.time > earlier.time)
    clocks = [key for key, _ in stream if decode(key.first_on_line).lower() in CLOCK_NAMES]
    ticking = max(steps, key=lambda key: fmean(steps[key]), default=None)
    order = [ticking or (clocks or [stream[0][0]])[0]]
    arrived = dict(stream)
    while left := [key for key in arrived if key not in order]:
        order.append(max(left, key=following[order[-1]].__getitem__))
    return order


def detect_labels(raw: list[bytes], source: str, later: Sequence[bytes] = ()) -> Dialect | None:
    """None unless labelled rows outnumber the lines that could be rows of a table.

    `later` are examples of the lines that come after these, and can only add slower signals.
    """
    marked = [line for line in raw if line.startswith(b">") and b":" in line]
    teleplot = len(marked) >= 3 and any(map(_pairs, marked))
    if len(batches := list(filter(_TELEPLOT_BATCH.match, marked))) >= 3:
        raise InputError(
            f"{source} has several points on one Teleplot line: {quote(batches[0])}.\n"
            "Try: print one point a line, as in >yaw:1234:1.5"
        )
    found = _labelled(raw, teleplot)
    by_line = True
    lines = [_keyed(pairs, by_line) for _, pairs in found]
    counts, usual = _usual(lines)
    starts = {key.first_on_line for key in usual}
    if 2 * sum(starts <= {key.label for key in line} for line in lines) >= max(counts.values(), default=0):
        by_line = False  # each line is a row, in any order
        lines = [_keyed(pairs, by_line) for _, pairs in found]
        counts, usual = _usual(lines)
    rows = max(counts.values(), default=0)
    plain = set(raw).difference(line for line, _ in found)
    if rows < 2 or (
        not teleplot and rows <= sum(line in plain and bool(_NUMBER_FIRST.match(line)) for line in raw)
    ):
        return None

    columns: dict[_Key, list[_Pair]] = defaultdict(list)
    for text, pairs in found + _labelled(later, teleplot):
        line = _keyed(pairs, by_line)
        if teleplot or usual & line.keys() or (columns and _opens(text, pairs)):  # not settings at the start
            for key, pair in line.items():
                columns[key].append(pair)
    return _dialect(lines, columns, teleplot, source)


def _labelled(lines: Sequence[bytes], teleplot: bool) -> list[tuple[bytes, list[_Pair]]]:
    if teleplot:
        lines = [line for line in lines if line.startswith(b">") and not _TELEPLOT_OTHER.match(line)]
    return [(line, pairs) for line in lines if (b":" in line or b"=" in line) and (pairs := _pairs(line))]


def _require_few(count: int, size: int, source: str) -> None:
    if count > MAX_LABELS or size > MAX_LABEL_BYTES:
        raise InputError(
            f"{source} has {count} labels; the limit is {MAX_LABELS}, in {MAX_LABEL_BYTES} bytes.\n"
            "Try: print a header once, and then plain numbers between commas"
        )


def _slower(columns: dict[_Key, list[_Pair]], counts: Counter[_Key], usual: set[_Key]) -> list[_Key]:
    """Lost bytes join lines and shorten labels. Neither makes a slower signal."""
    echoes = {key.label[:at] + key.label[at + 1 :] for key in usual for at in range(len(key.label) + 1)}
    slower = []
    for key, pairs in columns.items():
        seen = sum(pair.numeric for pair in pairs)
        if (
            key in usual
            or seen < 3
            or (key.label in echoes and any(key.label == each.label for each in usual))
        ):
            continue
        if (
            seen >= ENOUGH_LINES
            or (counts[key] >= 3 and key.label not in echoes)
            or not any(is_garbled_copy(decode(key.label), decode(each.label)) for each in usual)
        ):
            slower.append(key)
    shortened = [key for key in slower if any(_is_shortened(key.label, each.label) for each in usual)]
    return [key for key in slower if key not in shortened or len(shortened) < _LOSSY_LABELS]


def _is_shortened(label: bytes, whole: bytes) -> bool:
    return len(label) < len(whole) and any(
        label == whole[:at] + whole[at + len(whole) - len(label) :] for at in range(len(label) + 1)
    )


def _row_span(lines: list[dict[_Key, _Pair]], keys: list[_Key]) -> float | None:
    """How far apart Teleplot's times may be within a row. None if each signal has times of its own."""
    starts: list[float] = []
    offsets: dict[_Key, list[float]] = defaultdict(list)
    for key, pair in (item for line in lines for item in line.items()):
        if pair.time is not None and key == keys[0]:
            starts.append(pair.time)
        elif pair.time is not None and starts and key in keys:
            offsets[key].append(abs(pair.time - starts[-1]))
    step = median([abs(after - before) for before, after in pairwise(starts)] or [0])
    near = max(1, 0.15 * step)  # ms
    for each in offsets.values():
        if (
            abs(len(each) - len(starts)) > 1 + 0.05 * len(starts)
            or fmean(apart > near for apart in each) > 0.1
        ):
            return None
    return max(2 * near, step / 2)


def _doubt_turns(name: str, values: list[str]) -> list[StreamEvent]:
    """A warning if a few values take turns, as the names of devices do that share the other labels."""
    distinct = sorted(set(values))
    turns = sum(one != other for one, other in pairwise(values))
    if not 1 < len(distinct) <= min(16, len(values) / 5) or turns < 0.3 * len(values):
        return []
    doubt = (
        f"The rows take turns by {name} ({', '.join(map(quote, distinct[:3]))}), so they may be of different "
        "signals, and are read as one.\nTry: give each signal its own label"
    )
    return [StreamEvent("warning", doubt)]


def _is_timed(pairs: list[_Pair]) -> bool:
    return 2 * sum(pair.time is not None for pair in pairs) > len(pairs)


def _dialect(
    lines: list[dict[_Key, _Pair]], columns: dict[_Key, list[_Pair]], teleplot: bool, source: str
) -> Dialect:
    counts, usual = _usual(lines)
    refuse_hex([[decode(pair.value) for pair in pairs] for pairs in columns.values()], source)
    whole = [line for line in lines if usual <= line.keys()]
    spread = 2 * len(whole) < max(counts.values())
    _require_few(len(usual), 0, source)
    keys = _row_order(lines, usual) if spread else [key for key in whole[-1] if key in usual]
    slower = _slower(columns, counts, usual)
    keys += slower

    labels, stated = b"", {}
    for index, key in enumerate(keys):
        endings = Counter((pair.suffix, pair.unit) for pair in columns[key] if pair.numeric)
        suffix, stated[index] = max(endings, key=endings.__getitem__, default=(b"", ""))
        labels += key.label + b"\0" + suffix + b"\0"
    _require_few(len(keys), len(labels), source)
    bare = [decode(key.label).partition(",")[0].strip() for key in keys]
    names, units = name_columns(dict(enumerate(bare)), stated)
    texts = {
        decode(key.label): {decode(pair.value) for pair in pairs}
        for key, pairs in columns.items()
        if key not in keys
    }
    units = units_in_fields(texts, names, source) | units
    kinds = "".join(NUMBER if key in usual else SPARSE for key in keys)
    options, span = SPREAD * (spread or teleplot) | TELEPLOT * teleplot, None
    if _is_timed(columns[keys[0]]):
        span = None if any(_is_timed(columns[key]) for key in slower) else _row_span(lines, keys)
        if span is None:
            options, kinds = options | POINTS, SPARSE * len(keys)
        names, kinds = with_device_time(names), (SPARSE if span is None else NUMBER) + kinds
        units[names[0]] = "ms"
    elif slower and is_clock(names[0]) and (options or all(len(line) == 1 for line in whole)):
        options |= SPREAD | OPEN_ENDED  # the values belong to the time before them
    doubts = []
    for key in columns:
        if TOPIC.fullmatch(name := printable(decode(key.label))):
            doubts += _doubt_turns(name, [decode(line[key].value) for line in lines if key in line])
    return Dialect(
        separator=",",
        point=".",
        kinds=kinds,
        channels=tuple(names),
        units=units,
        heading=frozenset(),
        rows=max(counts.values()),
        last_decimals=0,
        form="Teleplot" if teleplot else "labelled text",
        options=options,
        remarks=tuple(doubts),
        wants_rows=True,
        labels=labels,
        row_span=span or inf,
    )


class LabelWatch:
    """Looks at the words that the parser does not know, once the same ones have come three times."""

    def __init__(self, source: str, dialect: Dialect) -> None:
        self._source = source
        self._teleplot = bool(dialect.options & TELEPLOT)
        labels = dialect.labels.split(b"\0")[:-1:2]
        self._units: dict[bytes, set[str]] = defaultdict(set)
        for label, name in zip(labels, dialect.channels[-len(labels) :], strict=True):
            self._units[label].add(dialect.units.get(name, ""))
        self._shapes: Counter[bytes] = Counter()
        self._told: set[bytes] = set()

    def hear(self, line: bytes, number: int) -> list[str]:
        """What to note. Raises if a label has another unit."""
        if len(self._shapes) >= _MOST_SHAPES:
            self._shapes.clear()
        shape = without_values(line)[:512]
        self._shapes[shape] += 1
        found = _labelled([line], self._teleplot) if self._shapes[shape] == 3 else []
        notes = []
        for _, pairs in found:
            is_row = any(pair.label in self._units for pair in pairs)
            for pair in pairs:
                name = printable(decode(pair.label))
                if pair.label in self._units:
                    self._require_same_unit(pair, name, number)
                elif pair.label not in self._told and len(self._told) < MAX_LABELS:
                    if pair.numeric and (is_row or _opens(line, pairs)):
                        notes.append(
                            f"The label {name} of line {number} is left out: the first lines lack it."
                        )
                    elif is_row:
                        notes.append(
                            f"The label {name} holds text, such as {quote(pair.value)}, and is skipped."
                        )
                    else:
                        continue
                    self._told.add(pair.label)
        return notes

    def _require_same_unit(self, pair: _Pair, name: str, number: int) -> None:
        unit, known = name_columns({0: "x"}, {0: pair.unit})[1].get("x"), self._units[pair.label]
        if pair.numeric and unit and unit not in known and "" not in known:
            raise InputError(
                f"line {number} of {self._source} gives {name} in {unit}, which was in {min(known)}.\n"
                "Try: start a new run after changing the firmware, or split the file at that line"
            )
