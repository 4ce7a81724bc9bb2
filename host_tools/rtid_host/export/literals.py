"""Numbers and users' names as C text."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable

import numpy as np


def number(value: float, kind: str) -> str:
    """Exact: floats are written in hexadecimal."""
    if kind in ("float", "double"):
        exact = float(np.float32(value)) if kind == "float" else float(value)
        return re.sub(r"\.?0*p", "p", exact.hex()) + "f" * (kind == "float")
    return f"{int(value)}u" if kind == "uint32_t" else str(int(value))


def array(values: Iterable[float], kind: str) -> str:
    """An initialiser. C has no empty one."""
    items = ", ".join(number(value, kind) for value in values) or "0"
    if len(items) < 50:
        return f"{{{items}}}"
    return "{\n" + textwrap.fill(items, 110, initial_indent="    ", subsequent_indent="    ") + "}"


def _ascii(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))


def comment(text: object) -> str:
    """Text that cannot end a C comment or a Markdown table cell."""
    return re.sub(r"[^A-Za-z0-9 .,:=+()\[\]_-]", "_", _ascii(str(text)))[:60]


def constants(names: Iterable[str]) -> list[str]:
    """A different upper-case word for each name."""
    words: list[str] = []
    for place, name in enumerate(names, 1):
        word = "_".join(re.findall(r"[A-Z0-9]+", _ascii(name).upper()))[:40].strip("_") or str(place)
        while word in words:
            word += f"_{place}"
        words.append(word)
    return words
