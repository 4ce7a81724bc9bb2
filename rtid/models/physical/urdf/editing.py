"""Changes a few elements of a URDF's text, and leaves every other byte as it is."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from xml.parsers import expat

from rtid.models.linkage import URDF_TITLE

_TAG = re.compile(rb"""<(?:[^>"']|"[^"]*"|'[^']*')*>""")
_ATTRIBUTE = re.compile(r"""([^\s=]+)\s*=\s*(?:"[^"]*"|'[^']*')""")
_DECLARATION = re.compile(r"<\?xml\s.*?\?>\s*", re.DOTALL)
_OWN_COMMENT = re.compile(rf"<!-- {URDF_TITLE}.*?-->\s*", re.DOTALL)
INDENT = "  "

Attributes = Mapping[str, str]  # whose values need no escaping


@dataclass
class Span:
    """Where an element lies, in bytes."""

    tag: str
    name: str | None
    start: int
    opened: int  # the end of its start tag
    end: int
    children: list["Span"] = field(default_factory=list)

    def child(self, tag: str, name: str | None = None) -> "Span | None":
        return next((each for each in self.children if each.tag == tag and name in (None, each.name)), None)


class Editor:
    """The text must have passed `document.parse`."""

    def __init__(self, text: str) -> None:
        self._data = _OWN_COMMENT.sub("", text.lstrip()).encode(errors="replace")
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._edits: list[tuple[int, int, str]] = []
        parser, open_spans = expat.ParserCreate("utf-8"), [Span("", None, 0, 0, 0)]

        def tag_end() -> int:
            found = _TAG.match(self._data, parser.CurrentByteIndex)
            assert found
            return found.end()

        def start(tag: str, attributes: dict[str, str]) -> None:
            span = Span(tag, attributes.get("name"), parser.CurrentByteIndex, tag_end(), tag_end())
            open_spans[-1].children.append(span)
            open_spans.append(span)

        def end(tag: str) -> None:
            if not self._is_empty(span := open_spans.pop()):
                span.end = tag_end()

        parser.StartElementHandler, parser.EndElementHandler = start, end
        parser.Parse(self._data, True)
        self._robot = open_spans[0].children[0]

    def set_inertial(self, link: str, elements: Mapping[str, Attributes]) -> None:
        """Without elements, the link is left with no <inertial>."""
        span = self._robot.child("link", link)
        assert span
        if (inertial := span.child("inertial")) and elements:
            self._set(inertial, elements)
        elif inertial:
            self._edits.append((len(self._data[: inertial.start].rstrip()), inertial.end, ""))
        elif elements:
            inner = [INDENT + _element(*each) for each in elements.items()]
            self._add(span, ["<inertial>", *inner, "</inertial>"])

    def set_dynamics(self, joint: str, attributes: Attributes) -> None:
        span = self._robot.child("joint", joint)
        assert span
        self._set(span, {"dynamics": attributes})

    def finished(self, comment: Sequence[str]) -> bytes:
        """In UTF-8, with these lines in a comment at the top."""
        pieces, done = [], 0
        for start, end, text in sorted(self._edits):
            pieces += [self._data[done:start].decode(), text]
            done = end
        text = "".join([*pieces, self._data[done:].decode()])
        declared = found.group() if (found := _DECLARATION.match(text)) else ""
        lines = [
            f"<!-- {URDF_TITLE}.",
            *(INDENT + re.sub("-(?=-)", "- ", each) for each in comment),
            "-->",
            "",
        ]
        head = re.sub(r"""(encoding\s*=\s*["'])(?!(?i:utf-8))[^"']*""", r"\1utf-8", declared)
        return (head + self._newline.join(lines) + text[len(declared) :]).encode()

    def _is_empty(self, span: Span) -> bool:
        return self._data.endswith(b"/>", 0, span.opened)

    def _set(self, parent: Span, elements: Mapping[str, Attributes]) -> None:
        for tag, attributes in elements.items():
            if span := parent.child(tag):
                old = self._data[span.start : span.opened].decode()
                self._edits.append((span.start, span.opened, _updated(old, attributes)))
        if missing := [_element(*each) for each in elements.items() if not parent.child(each[0])]:
            self._add(parent, missing)

    def _add(self, parent: Span, lines: Sequence[str]) -> None:
        """As its last children."""
        line = self._data[self._data.rfind(b"\n", 0, parent.start) + 1 : parent.start]
        margin = self._newline + line[: len(line) - len(line.lstrip())].decode()
        text = "".join(margin + INDENT + each for each in lines)
        if self._is_empty(parent):
            self._edits.append((parent.opened - len("/>"), parent.opened, f">{text}{margin}</{parent.tag}>"))
        else:
            last = len(self._data[: self._data.rfind(b"<", 0, parent.end)].rstrip())
            self._edits.append((last, last, text))


def _element(tag: str, attributes: Attributes) -> str:
    return _updated(f"<{tag}/>", attributes)


def _updated(start_tag: str, attributes: Attributes) -> str:
    left = {name: f'{name}="{value}"' for name, value in attributes.items()}
    text = _ATTRIBUTE.sub(lambda found: left.pop(found[1], found[0]), start_tag)
    close = len(text.removesuffix(">").removesuffix("/").rstrip())
    return " ".join([text[:close], *left.values()]) + text[close:]
