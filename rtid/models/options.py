"""Takes a caller's options, in whatever types Python offers, into Settings."""

from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from rtid.errors import InputError
from rtid.models.settings import Settings
from rtid.samples import as_numbers


def with_options(settings: Settings, options: Mapping[str, Any]) -> Settings:
    given = {name: value for name, value in options.items() if value is not None}
    for name in ("with_groups", "without_groups"):
        if isinstance(given.get(name), str):
            given[name] = given[name].split(",")
    if "mass" in given:
        mass = as_numbers("mass", given["mass"])
        given["mass"] = mass if mass.ndim > 1 else np.diag(mass.ravel())
    try:
        plain = msgspec.to_builtins(given, enc_hook=_plain)
        return msgspec.convert(msgspec.to_builtins(settings) | plain, Settings)
    except (msgspec.ValidationError, TypeError) as error:
        cause = str(error).replace("`$.", "`")
        raise InputError(f"An option has the wrong type: {cause}.\nTry: help(rtid.Identifier)") from None


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, range):
        return list(value)
    raise TypeError(f"{type(value).__name__} is not a number, a name or a list")
