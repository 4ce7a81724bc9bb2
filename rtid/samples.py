"""Turns what a caller passes for each role into the rows of the C identifier."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rtid import checks
from rtid.errors import InputError

# The order of the channels in a row of the C identifier.
ROLES = ("position", "velocity", "acceleration", "output", "input", "reference")
MOTION = ROLES[:3]

Time = float | datetime | timedelta | np.datetime64 | np.timedelta64

_SECOND = np.timedelta64(1, "s")
_TIMES = (datetime, timedelta, np.datetime64, np.timedelta64)


def describe_shape(shape: Mapping[str, int]) -> str:
    return " and ".join(f"{count} of {role}" for role, count in shape.items())


def as_numbers(name: str, values: ArrayLike) -> NDArray[np.float64]:
    """Durations become seconds, and whatever is masked or missing becomes NaN."""
    try:
        return _floats(_plain(values))
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must hold numbers: {error}.\nTry: a list or an array of floats") from None


def as_seconds(time: Any, origin: int | None = None) -> tuple[NDArray[np.float64], int | None]:
    """Also returns the origin of dates: that of earlier ones, or else the whole second of the first.

    Counted from 1970, a float64 would keep only a quarter of a microsecond.
    """
    try:
        array = _plain(time).ravel()
        if array.dtype.kind != "M":
            return _floats(array), origin
        known = ~np.isnat(array)
        whole = array.astype("M8[s]")
        if origin is None and known.any():
            origin = int(whole.astype(np.int64)[known][0])
        return (whole - np.datetime64(origin or 0, "s")) / _SECOND + (array - whole) / _SECOND, origin
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"time must hold numbers, durations or dates: {error}.\nTry: a list or an array of seconds"
        ) from None


def _floats(array: NDArray[Any]) -> NDArray[np.float64]:
    if array.dtype.kind in "cM":
        raise TypeError("they are not real" if array.dtype.kind == "c" else "they are dates")
    if array.dtype.kind != "m":
        return np.asarray(array, np.float64)
    if np.datetime_data(array.dtype)[0] in ("generic", "Y", "M") and not np.isnat(array).all():
        raise TypeError(f"{array.dtype} has no length in seconds")
    return np.asarray(array / _SECOND)


def _plain(values: Any) -> NDArray[Any]:
    """An array with no mask, and with NumPy's own types for dates and durations."""
    if type(values) is np.ndarray and values.dtype.kind != "O":
        return values
    if _has_mask(type(values)):
        array = _plain(values.data)
        if array.dtype.kind in "mM":
            return np.where(values.mask, np.array("NaT", array.dtype), array)
        return _plain(np.where(values.mask, np.nan, array))
    if isinstance(values, list | tuple):
        kinds = set(map(type, values))
        if any(issubclass(kind, _TIMES) for kind in kinds):  # NumPy would give a bare number their unit
            return _from_objects(np.array(values, object))
        if any(map(_has_mask, kinds)):
            values = [_plain(each) for each in values]
    if getattr(getattr(values, "dtype", None), "tz", None):  # pandas would make an object of each
        return np.asarray(values, f"M8[{values.dtype.unit}]")
    array = np.asarray(values)
    return _from_objects(array) if array.dtype.kind == "O" else array


def _has_mask(kind: type) -> bool:
    return issubclass(kind, np.ndarray) and hasattr(kind, "mask")


def _from_objects(array: NDArray[Any]) -> NDArray[Any]:
    items = [None if _is_missing(each) else each for each in array.flat]
    if not any(isinstance(each, _TIMES) for each in items):
        return np.array([np.nan if each is None else each for each in items]).reshape(array.shape)
    times = [None if each is None else _numpy_time(each) for each in items]
    kinds = {type(each) for each in times if each is not None}
    if len(kinds) > 1:
        raise TypeError("they mix dates and durations")
    missing = np.timedelta64("NaT") if np.timedelta64 in kinds else np.datetime64("NaT")
    return np.array([missing if each is None else each for each in times]).reshape(array.shape)


def _is_missing(value: Any) -> bool:
    if value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return True
    return isinstance(value, float | np.datetime64 | np.timedelta64) and bool(value != value)


def _numpy_time(value: Any) -> Any:
    if not isinstance(value, _TIMES):
        raise TypeError("they mix times and other values")
    if hasattr(value, "to_numpy"):  # pandas, with its nanoseconds
        return value.to_numpy()
    if isinstance(value, datetime):
        return np.datetime64(value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value)
    return np.timedelta64(value) if isinstance(value, timedelta) else value


def in_order(roles: Mapping[str, ArrayLike]) -> list[ArrayLike | None]:
    for role in roles:
        checks.one_of("role", role, ROLES)
    return [roles.get(role) for role in ROLES]


def as_rows(
    time: ArrayLike | None, groups: Sequence[ArrayLike | None]
) -> tuple[NDArray[np.float64] | None, NDArray[np.float64], dict[str, int]]:
    """`groups` are in the order of ROLES. Returns the timestamps, the rows, and each role's width."""
    columns = {}
    for role, values in zip(ROLES, groups, strict=True):
        if values is not None:
            array = as_numbers(role, values)
            if array.ndim not in (1, 2):
                raise InputError(
                    f"{role} must have the shape (samples, channels), not {array.shape}.\n"
                    "Try: update for one sample, update_many for a block"
                )
            columns[role] = array if array.ndim == 2 else array[:, None]
    if not columns:
        raise InputError("No channel was given.\nTry: keywords such as position= and input=")
    stamps = None if time is None else np.ascontiguousarray(as_seconds(time)[0])
    lengths = {role: len(array) for role, array in columns.items()}
    if stamps is not None:
        lengths["time"] = len(stamps)
    if len(set(lengths.values())) > 1:
        listed = ", ".join(f"{role} has {length}" for role, length in lengths.items())
        raise InputError(f"The numbers of samples differ: {listed}.\nTry: one row of each per sample")
    rows = np.ascontiguousarray(np.concatenate(list(columns.values()), axis=1))
    return stamps, rows, {role: array.shape[1] for role, array in columns.items()}
