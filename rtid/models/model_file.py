"""The model file: JSON with a plain, lasting part and a continuation tagged with its arithmetic."""

import os
from typing import Any, Literal, TypeVar

import msgspec
import numpy as np

from rtid import limits
from rtid._core.state import LASTING, LEARNED, RUNNING, StateError, Stateful
from rtid.bounded import read_bounded
from rtid.errors import InputError

FORMAT = "rtid-model"
VERSION = 1
# Raise it with any change that gives other bits for the same samples, or other fields in a walk.
ARITHMETIC = 1

RESTARTED = (
    "The model was saved by a release with other arithmetic. Its weights and estimates are kept, "
    "and its filters and covariance start again."
)

T = TypeVar("T")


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


def encode(kind: str, settings: Any, state: Stateful, **parts: Any) -> bytes:
    lasting, fields = {}, {}
    for name, (role, values) in state._dump().items():
        if not np.isfinite(values).all():
            raise InputError("The model has diverged, so it cannot be saved.\nTry: a smaller learning rate")
        if role == LASTING:
            lasting[name] = values.tolist()
        else:
            stored = values.astype(values.dtype.newbyteorder("<"))
            fields[name] = Field(role == LEARNED, stored.dtype.str, stored.tobytes())  # type: ignore[arg-type]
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


def part(content: Any, shape: type[T], name: str) -> T:
    try:
        return msgspec.convert(content, shape)
    except msgspec.ValidationError as error:
        raise damaged(name, str(error)) from None


def restore(content: ModelFile, state: Stateful, name: str) -> bool:
    """Returns whether the continuation was restored too."""
    try:
        types = {key: values.dtype for key, (_, values) in state._dump(lasting_only=True).items()}
        with np.errstate(over="ignore", invalid="ignore"):  # the walker refuses what is out of range
            fields = {
                key: (LASTING, np.array(values).astype(types.get(key, np.float32)))
                for key, values in content.lasting.items()
            }
        continuation = content.continuation
        if continuation is None or continuation.arithmetic != ARITHMETIC:
            state._restore(fields, lasting_only=True)
            return False
        for key, field in msgspec.json.decode(continuation.fields, type=dict[str, Field]).items():
            values = np.frombuffer(field.data, field.type).astype(field.type[1:])
            fields[key] = (LEARNED if field.learned else RUNNING, values)
        state._restore(fields)
    except (StateError, msgspec.DecodeError, ValueError) as error:
        raise damaged(name, str(error)) from None
    return True


def damaged(name: str, cause: str) -> InputError:
    return InputError(f"{name} is damaged: {cause}.\nTry: another copy, or identify the model again")
