"""Reads a TOML file that a person wrote."""

import codecs
import tomllib
from pathlib import Path
from typing import Any

from rtid import limits
from rtid.bounded import read_bounded
from rtid.errors import InputError


def read_text(path: Path) -> str:
    data = read_bounded(path, limits.TOML_BYTES, "check the path")
    if len(data) > limits.TOML_BYTES:
        raise InputError(
            f"{path} is over {limits.TOML_BYTES >> 20} MB.\nTry: check that it is the right file"
        )
    try:
        return data.decode(
            "utf-16" if data[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig"
        )
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")  # what older Windows editors save


def parse(text: str, name: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not valid TOML: {error}.\nTry: correct that line") from None
