"""What stands around a row: colour codes, a terminal's stamp, a logger's prefix, and marks such as /* */."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from rtid._core.text import MAX_LINE
from rtid.streams.quoting import decode
from rtid.streams.text.header import is_clock

Step = Callable[[bytes], bytes]

_ESCAPE = b"\x1b"
_COLOUR = re.compile(rb"\x1b(?:\[[0-?]{0,32}[ -/]?[@-~]|\([A-Z])")
_TERMINAL_STAMP = re.compile(rb"\A\[?(?=[^]>]*:| *[\d.]+ ?-?[]>] ?\S)[\d:./ T-]{8,}[]>] ?")
_LEVEL = rb"(?:TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|CRITICAL|FATAL)"
_LOGGER = re.compile(
    rb"""\A(?:\w+:~\$\ +|\d\d>\ )?  # Zephyr's shell, SEGGER's RTT
    (?: [EWIDV]\ \([\d:.\ -]+\)\ +  # ESP-IDF
      | [EWID]:\ (?![-+]?[\d.]+(?:$|[ ,;\t]+\w+\ ?[:=]))  # Zephyr's minimal mode, unless it is a label
      | (?: \[(?:[^][,;\t]{1,80}|[\d:.\ T-]{8,},\d{3})\]:?\ * | <[a-z]{3,7}>\ + )+  # Zephyr, ROS, nRF
      | %s:[\w.]+:(?![-+]?[\d.]+(?:$|[ ,;\t]+\w+\ ?[:=]))  # Python
      | (?:\d[\d:.,T/ -]{4,30}?\ +(?:[-|]\ )?(?:[\w.]+\ -\ )?)? %s (?::\ *|\ +(?:[-|]\ )?)
    )(?=\S)"""
    % (_LEVEL, _LEVEL),
    re.VERBOSE,
)
_LOGGER_NAME = re.compile(  # ROS, and Python's two usual formats
    rb"\[(?!%s)([A-Za-z_][\w./-]*)\]: *\Z| ([A-Za-z_][\w.]*) - %s|\A%s:([A-Za-z_][\w.]*):"
    % (_LEVEL, _LEVEL, _LEVEL)
)
_FEWEST_TURNS = 5
_BEFORE_OBJECT = re.compile(rb'\A([A-Za-z_/][\w./-]{0,80}):? +\{(?= *")')
_BEFORE_NUMBERS = re.compile(rb"\A([A-Za-z_][\w./-]{0,40}:) +(?=[-+.\d][^:=]*?([,;]))")
_NAME = rb"[A-Za-z_][\w./()-]{0,40}"
_TAG = re.compile(
    rb"((?:%s: +){1,2})(?=[>{]|\d*[A-Za-z_][^:=,; ]{0,63}(?: [(\[][^:=]{1,16})? *[:=] *[-+.\d])" % _NAME
)
_ANY_TAG = re.compile(rb"%s: " % _NAME)
_LABEL = re.compile(rb"(?<![\w.])\w[\w.]*(?= *[:=] *[-+.\dn])")
_UNMARKED_POINT = re.compile(rb"[A-Za-z_][^:|]*(?::[-+.\de]+){2}(?:\xc2\xa7[^|]*)?(?:\|\w+)?")

_NUMBER = rb"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_BRACKETED = re.compile(
    rb"([A-Za-z_][\w ]{0,24}[:=][\[(<{]?|[A-Za-z_][\w ]{0,24}[:=] [\[(<{]|[\[(<{$])[-+\d.eE,;\t ]++([\])>}]?)"
)
_AROUND_LABELS = re.compile(rb"(/\*|[\[({<$#@!*]) *[A-Za-z_][\w ]*[:=].*[\w.]( *[\])}>*/;!#$]*)")
_OPENING = re.compile(
    rb"""([^\d,;\t"#+.\xe2-]{1,32}?|[A-Za-z_][^,;\t"=]{0,62}?(?:[:>]\ +[\[(]?|>))
    (?>%s)(?:[,;\t]|\ +[-+.\d])"""
    % _NUMBER,
    re.VERBOSE,
)
_CLOSING = re.compile(rb"[,;\t ](?>%s)( ?[^\d\s,\".-][^\d\"]{0,7}|\*[0-9A-F]{2})\Z" % _NUMBER)
_CHECKSUM = re.compile(rb"\*[0-9A-F]{2}\Z")


@dataclass(frozen=True)
class Wrapper:
    """The steps that take it off a line. Colour codes always come off."""

    steps: tuple[Step, ...] = ()

    def then(self, step: Step | None) -> "Wrapper":
        return Wrapper((*self.steps, step)) if step else self

    def remove(self, line: bytes) -> bytes:
        if len(line) > MAX_LINE:
            return line
        if _ESCAPE in line:
            line = _COLOUR.sub(b"", line)
        for step in self.steps:
            line = step(line)
        return line


class Unwrapper:
    """Takes the wrapper off each line of a stream, and keeps the line ends."""

    def __init__(self, wrapper: Wrapper) -> None:
        self._wrapper = wrapper
        self._tail = b""
        self._in_long_line = False

    def feed(self, data: bytes) -> bytes:
        if not (self._wrapper.steps or self._tail or self._in_long_line or _ESCAPE in data):
            return data
        lines, self._tail = (self._tail + data).splitlines(keepends=True), b""
        for index, line in enumerate(lines):
            text = line.rstrip(b"\r\n")
            ended = len(text) < len(line)
            if self._in_long_line or len(text) > MAX_LINE:
                self._in_long_line = not ended
            elif not ended:
                lines[index], self._tail = b"", line
            elif text:  # the space keeps a CR and an LF apart
                lines[index] = (self._wrapper.remove(text) or b" ") + line[len(text) :]
        return b"".join(lines)

    def finish(self) -> bytes:
        tail, self._tail = self._tail, b""
        return self._wrapper.remove(tail)


def _most(lines: list[bytes], count: int) -> bool:
    return 2 * count > sum(map(bool, lines))


def terminal_stamp(lines: list[bytes]) -> Step | None:
    """The time of arrival, as in "12:00:01.123 -> " or "[12:00:01.123] "."""
    found = _most(lines, sum(bool(_TERMINAL_STAMP.match(line)) for line in lines))
    return partial(_TERMINAL_STAMP.sub, b"") if found else None


def padding(lines: list[bytes]) -> Step | None:
    if b"\0" not in b"".join(lines):
        return None
    found = _most(lines, sum(line.strip(b"\0") != line and b"\0" not in line.strip(b"\0") for line in lines))
    return (lambda line: line.strip(b"\0")) if found else None


def _is_bare(lines: list[bytes]) -> bool:
    """Whether most lines are only numbers, as in nearly every file."""
    return _most(
        lines, sum(bool(line) and not line.translate(None, b"0123456789+-.eE,\t ") for line in lines)
    )


def logger_prefix(lines: list[bytes]) -> tuple[Step, bytes] | None:
    """A level and a time, as in "I (310) ", with an example. A tag after them stays."""
    found = [match[0] for match in map(_LOGGER.match, lines) if match]
    if not _most(lines, len(found)):
        return None
    if not _take_turns(
        [match[1] or match[2] or match[3] for match in map(_LOGGER_NAME.search, found) if match]
    ):
        return partial(_LOGGER.sub, b""), found[-1]

    def as_tag(prefix: re.Match[bytes]) -> bytes:
        name = _LOGGER_NAME.search(prefix[0])
        return (name[1] or name[2] or name[3]) + b": " if name else b""

    return partial(_LOGGER.sub, as_tag), found[-1]


def _take_turns(names: list[bytes]) -> bool:
    """Whether several names each have a good share of the lines."""
    turns = sum(one != other for one, other in pairwise(names))
    return turns >= max(_FEWEST_TURNS, len(names) / 5)


def json_topics(lines: list[bytes]) -> Step | None:
    """What stands before objects, as in 'imu: {' or MQTT's 'rig/imu {'. Names in turn become a key."""
    names = [match[1] for match in map(_BEFORE_OBJECT.match, lines) if match]
    if not _most(lines, len(names)):
        return None
    return partial(_BEFORE_OBJECT.sub, rb'{"topic":"\1",' if _take_turns(names) else b"{")


def teleplot_marks(lines: list[bytes]) -> Step | None:
    """Over UDP, Teleplot's points lack the ">"."""
    if not _most(lines, sum(bool(_UNMARKED_POINT.fullmatch(line)) for line in lines)):
        return None
    return lambda line: line if line[:1] in (b"", b">") else b">" + line


def tags(lines: list[bytes]) -> Step | None:
    """What stands before labels, as in "imu: x=1". Tags that take turns with one label join it: imu.x."""
    tagged = [(match[1], line[match.end() :]) for line in lines if (match := _TAG.match(line))]
    counts = Counter(tag for tag, _ in tagged)
    known = {tag for tag, count in counts.items() if count >= 3}
    if not known:
        return None
    users = defaultdict(set)
    for tag, rest in tagged:
        for label in _LABEL.findall(rest) if tag in known else ():
            users[label].add(tag)
    turns = sum(one != other for one, other in pairwise(tag for tag, _ in tagged if tag in known))
    shared = {label for label, each in users.items() if len(each) > 1 and not is_clock(decode(label))}

    def untag(line: bytes) -> bytes:
        match = _TAG.match(line)
        if not match or match[1] not in known:
            return line
        if not shared or turns < _FEWEST_TURNS:
            return line[match.end() :]
        stem = b"".join(word.rstrip(b":") + b"." for word in match[1].split())
        return _LABEL.sub(lambda label: stem * (label[0] in shared) + label[0], line[match.end() :])

    return untag


def _usual(lines: list[bytes], found: list[tuple[bytes, bytes]]) -> tuple[bytes, bytes] | None:
    for marks, count in Counter(found).most_common(1):
        if count >= 3 and count > 0.75 * len(found) and _most(lines, count):
            return marks
    return None


def _between(opening: bytes, closing: bytes, line: bytes) -> bytes:
    return (
        line[len(opening) :].removesuffix(closing)
        if line.startswith(opening) and line.endswith(closing)
        else line
    )


def label_marks(lines: list[bytes]) -> Step | None:
    """As in "{q:1, tau:2}"."""
    marks = _usual(lines, [(match[1], match[2]) for match in map(_AROUND_LABELS.fullmatch, lines) if match])
    return partial(_between, *marks) if marks else None


def _marks_of(line: bytes, logged: bool) -> tuple[bytes, bytes]:
    first, last = _OPENING.match(line), _CLOSING.search(line[-64:])
    opening, closing = first[1] if first else b"", last[1] if last else b""
    inner = line[len(opening) : len(line) - len(closing)]
    spaced = not re.search(rb"[,;]", inner)
    if closing.startswith(b";") and (b";" in inner or re.fullmatch(rb"[-+\d]+,\d+", inner)):
        closing = b""  # a trailing separator
    if spaced and closing.startswith(b" "):
        closing = b""  # a column of text
    if spaced and opening.endswith(b" ") and not (logged and opening.endswith(b": ")):
        opening = b""
    if not opening and re.match(rb" ?[\w%)\x80-\xff]", closing):
        closing = b""  # a unit
    if first and opening.rstrip()[-1:].isalpha() and not closing and b"." not in first[0]:
        opening = b""  # a name, such as j1, or a month
    return opening if opening.strip() else b"", b"*" if _CHECKSUM.fullmatch(closing) else closing


def row_marks(lines: list[bytes], *, logged: bool) -> Step | None:
    """What stands around nearly every row of a table, as in "(1, 2)", "pos: 1, 2" or "M1.0 2.0M"."""
    if _is_bare(lines):
        return None
    marks = _usual(lines, [(match[1], match[2]) for match in map(_BRACKETED.fullmatch, lines) if match])
    if marks is None:
        marks = _usual(lines, [found for line in lines if any(found := _marks_of(line, logged))])
    if marks is None:
        return None
    opening, closing = marks
    if not closing and _most(lines, sum(line.count(b";") == 1 and line.endswith(b";") for line in lines)):
        closing = b";"
    is_tag = logged and _ANY_TAG.match(opening + b" ")
    is_letter = opening[-1:].isalpha() and not closing

    def unmark(line: bytes) -> bytes:
        if is_tag and _ANY_TAG.match(line) and not line.startswith(opening):
            return b"# " + line  # another part of the firmware
        if is_letter and line[len(opening) : len(opening) + 1] not in b"+-.0123456789":
            return line
        return _between(opening, closing, _CHECKSUM.sub(b"*", line) if closing == b"*" else line)

    return unmark


def around_tagged_rows(lines: list[bytes]) -> Wrapper:
    """For a table whose rows may be of different signals. Whatever tells them apart stays, as a column."""
    wrapper = Wrapper()

    def bare() -> list[bytes]:
        return list(map(wrapper.remove, lines))

    wrapper = wrapper.then(terminal_stamp(bare()))
    prefix = logger_prefix(bare())
    wrapper = wrapper.then(prefix[0] if prefix else None)
    tagged = [match for match in map(_BEFORE_NUMBERS.match, bare()) if match]
    if _take_turns([match[1] for match in tagged]):
        separator = tagged[-1][2]

        def as_column(line: bytes) -> bytes:
            match = _BEFORE_NUMBERS.match(line)
            return (match[1] if match else b"source") + separator + line[match.end() if match else 0 :]

        return wrapper.then(as_column)
    marks = row_marks(bare(), logged=bool(prefix))
    if marks and not prefix and any(line[:1].isalpha() and marks(line)[:1] != line[:1] for line in bare()):
        return wrapper  # a word in front is a tag
    return wrapper.then(marks)
