"""The model file: JSON with a plain, lasting part and a continuation tagged with its arithmetic."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from rtid import limits
from rtid._core.constants import Role
from rtid._core.records import StateField
from rtid._core.state import Stateful
from rtid.bounded import read_bounded
from rtid.errors import InputError

FORMAT = "rtid-model"
VERSION = 1
# Raise it with any change that gives other bits for the same samples, or a kernel other fields.
# tests/formats holds the bits of each.
ARITHMETIC = 4
# For an arithmetic, the earlier ones whose fields all keep their names, lengths and meaning in it.
CARRIED = {4: (2, 3)}

RESTARTED = (
    "The model was saved by a release with other arithmetic. Its weights and estimates are kept, "
    "and its filters and covariance start again. It is not frozen."
)


class Field(msgspec.Struct):
    learned: bool  # it counts in the fingerprint
    type: Literal["<f4", "<f8", "<i4", "<u4", "<i8"]
    data: bytes


class Continuation(msgspec.Struct):
    arithmetic: int
    fields: msgspec.Raw


class Head(msgspec.Struct):
    format: str
    version: int


class ModelFile(Head):
    kind: str
    settings: dict[str, Any]
    lasting: dict[str, list[float]]
    continuation: Continuation | None = None
    parameters: dict[str, Any] = {}
    channels: dict[str, Any] = {}
    log: dict[str, Any] = {}
    summary: dict[str, Any] | None = None  # the family's own lasting part
    rate_found: bool = False  # the timestamps gave the rate, so a reset forgets it
    # Where the timestamps were dates: the second, from 1970, that they are counted from.
    time_origin: Annotated[int, msgspec.Meta(ge=-(2**62), le=2**62)] | msgspec.UnsetType = msgspec.UNSET

    @property
    def continues(self) -> bool:
        """Whether this release can go on from the continuation."""
        return self.is_carried or (
            self.continuation is not None and self.continuation.arithmetic == ARITHMETIC
        )

    @property
    def is_carried(self) -> bool:
        """Whether the continuation is an earlier one that lacks only the newer fields."""
        return self.continuation is not None and self.continuation.arithmetic in CARRIED.get(ARITHMETIC, ())

    def continuation_fields(self) -> dict[str, StateField]:
        """Raises a ValueError if they are unreadable."""
        stored = self.continuation.fields if self.continuation else b"{}"
        return {
            name: StateField(
                Role.LEARNED if field.learned else Role.RUNNING,
                np.frombuffer(field.data, field.type).astype(field.type[1:]),
            )
            for name, field in msgspec.json.decode(stored, type=dict[str, Field]).items()
        }


def encode(kind: str, settings: Any, state: Stateful, **parts: Any) -> bytes:
    lasting, fields = {}, {}
    for name, (role, values) in state._dump().items():
        if not np.isfinite(values).all():
            raise InputError("The model has diverged, so it cannot be saved.\nTry: a smaller learning rate")
        if role == Role.LASTING:
            lasting[name] = values.tolist()
        else:
            stored = values.astype(values.dtype.newbyteorder("<"))
            fields[name] = Field(role == Role.LEARNED, stored.dtype.str, stored.tobytes())  # type: ignore[arg-type]
    continuation = Continuation(ARITHMETIC, msgspec.Raw(msgspec.json.encode(fields)))
    content = ModelFile(FORMAT, VERSION, kind, settings, lasting, continuation, **parts)
    return msgspec.json.format(msgspec.json.encode(content), indent=1) + b"\n"


def read(path: str | os.PathLike[str]) -> bytes:
    data = read_bounded(path, limits.MODEL_FILE_BYTES, "a file from identify --save")
    if len(data) > limits.MODEL_FILE_BYTES:
        raise InputError(
            f"{path} is over {limits.MODEL_FILE_BYTES >> 20} MB, too large for a model.\n"
            "Try: a file from identify --save"
        )
    return data


def decode(data: bytes, name: str) -> ModelFile:
    data = data.removeprefix(b"\xef\xbb\xbf")
    # Each value takes many times its bytes once it is an object.
    if sum(map(data.count, (b",", b"[", b"{"))) > limits.MODEL_FILE_VALUES:
        raise InputError(
            f"{name} holds over {limits.MODEL_FILE_VALUES:,} values, too many for a model.\n"
            "Try: a file from identify --save"
        )
    try:
        head = msgspec.json.decode(data, type=Head)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        head = None
    if head is None or head.format != FORMAT:
        if FORMAT.encode() in data[:100]:
            raise damaged(name, "it is cut short or not valid JSON")
        raise InputError(f"{name} is not an rtid model.\nTry: a file from identify --save")
    if head.version != VERSION:
        raise InputError(
            f"{name} is a model file of version {head.version}, and this rtid reads up to {VERSION}.\n"
            "Try: a newer rtid"
        )
    try:
        return msgspec.json.decode(data, type=ModelFile)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise damaged(name, str(error)) from None


def restore(content: ModelFile, state: Stateful) -> None:
    """Restores the lasting part, and the continuation if it can go on, into a fresh kernel."""
    types = {key: each.values.dtype for key, each in state._dump(lasting_only=True).items()}
    with np.errstate(over="ignore", invalid="ignore"):  # restoring refuses what is out of range
        fields = {
            key: StateField(Role.LASTING, np.array(values).astype(types.get(key, np.float32)))
            for key, values in content.lasting.items()
        }
    if content.is_carried:
        fields |= {key: each for key, each in state._dump().items() if each.role != Role.LASTING}
    if content.continues:
        fields |= content.continuation_fields()
    state._restore(fields, lasting_only=not content.continues)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Whatever a check refuses inside is damage to the file."""
    try:
        yield
    except (ValueError, TypeError, msgspec.DecodeError) as error:
        raise damaged(name, str(error).splitlines()[0].rstrip(".")) from None


def damaged(name: str, cause: str) -> InputError:
    return InputError(f"{name} is damaged: {cause}.\nTry: another copy, or identify the model again")
