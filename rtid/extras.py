"""Loads a library that only an optional feature needs."""

import importlib
from typing import Any

from rtid.errors import InputError


def library(module: str, extra: str, user: str) -> Any:
    """`user` is the file or the flag that needs it."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise InputError(
            f"{user} needs the extra {extra}. Try: pip install '.[{extra}]' in rtid's source folder"
        ) from None
