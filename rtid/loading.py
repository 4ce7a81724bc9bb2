"""Opens a model file as whatever saved it. Nothing in a file is ever executed."""

import os

from rtid.errors import InputError
from rtid.identifier import Identifier
from rtid.learners import MLP, RLS, DynamicNet
from rtid.models import model_file

Model = Identifier | MLP | RLS | DynamicNet

_KINDS: dict[str, type[Model]] = {
    "identifier": Identifier,
    MLP._KIND: MLP,
    RLS._KIND: RLS,
    DynamicNet._KIND: DynamicNet,
}


def load(path: str | os.PathLike[str]) -> Model:
    """The Identifier or bare learner that was saved, ready to go on learning."""
    return from_bytes(model_file.read(path), os.fspath(path))


def from_bytes(data: bytes, name: str) -> Model:
    content = model_file.decode(data, name)
    if content.kind not in _KINDS:
        raise InputError(f"{name} holds a kind of model that this rtid does not know.\nTry: a newer rtid")
    try:
        return _KINDS[content.kind]._from_file(content, name)
    except InputError as error:
        if str(error).startswith(name):
            raise
        raise model_file.damaged(name, str(error).splitlines()[0].rstrip(".")) from None


def load_identifier(path: str | os.PathLike[str]) -> Identifier:
    model = load(path)
    if not isinstance(model, Identifier):
        raise InputError(
            f"{path} holds a bare {type(model).__name__}, which knows no channels.\n"
            "Try: rtid.load in Python, or a file from identify --save"
        )
    return model
