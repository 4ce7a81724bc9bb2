"""The state that an export saves on its device (rtid_saved.h), and its way back into a model."""

import copy
import hashlib
import struct
import zlib
from typing import NamedTuple

import msgspec

from rtid.errors import InputError
from rtid.kernels import state
from rtid.kernels.memory_map import memory_map
from rtid.learners import blueprint_of
from rtid.loading import BareLearner
from rtid.models.model_file import ARITHMETIC
from rtid.online import OnlineModel
from rtid_host.export.subject import Subject

MAGIC, VERSION = b"rtidstat", 1
_HEADER, _CRC = struct.Struct("<8sII8s"), struct.Struct("<I")


class StateForm(NamedTuple):
    header: bytes
    size: int

    @property
    def words(self) -> tuple[int, ...]:
        return struct.unpack(f"<{len(self.header) // 4}I", self.header)


def form(subject: Subject) -> StateForm:
    """The identity is that of the model as it was exported: its settings, and what it had learned."""
    if isinstance(subject.model, OnlineModel):
        start = subject.identifier()
        facts = msgspec.json.encode([start.settings, start.engine.fingerprint()], order="sorted")
    else:
        facts = msgspec.json.encode(
            [blueprint_of(subject.model).arguments, subject.model.fingerprint()], order="sorted"
        )
    header = _HEADER.pack(MAGIC, VERSION, ARITHMETIC, hashlib.sha256(facts).digest()[:8])
    return StateForm(
        header, len(header) + state.most_bytes(memory_map(subject.kernel, subject.config)) + _CRC.size
    )


def brought_back(data: bytes, name: str, exported: OnlineModel | BareLearner) -> OnlineModel | BareLearner:
    """The model as it stood on the device. More bytes may follow the state, as in a page of flash."""
    subject, size = _subject_of(data, name, exported)
    if len(data) < size:
        raise _damaged(name, f"it has {len(data):,} bytes of {size:,}")
    if _CRC.pack(zlib.crc32(data[: size - _CRC.size])) != data[size - _CRC.size : size]:
        raise _damaged(name, "its checksum is wrong")
    device = memory_map(subject.kernel, subject.config)
    try:
        state.restore_packed(device, data[_HEADER.size : size - _CRC.size])
    except InputError as error:
        raise _damaged(name, str(error)) from None
    if not isinstance(subject.model, OnlineModel):
        learner = copy.copy(subject.model)
        state.restore(learner, state.dump(device))
        return learner
    model = subject.identifier()
    model.engine = OnlineModel(model.settings).engine
    model.family.bring_back(model.engine, state.dump(device))
    model.log = subject.model.log.copy()
    model.note("note", "The model went on learning on a device, whose events are not listed.")
    return model


def _subject_of(data: bytes, name: str, exported: OnlineModel | BareLearner) -> tuple[Subject, int]:
    """The export that saved it, and the size of its state."""
    if len(data) < _HEADER.size or not data.startswith(MAGIC):
        raise InputError(
            f"{name} is not the state of an export.\nTry: the bytes that its NAME_save wrote, in binary"
        )
    _, version, arithmetic, _ = _HEADER.unpack_from(data)
    if (version, arithmetic) != (VERSION, ARITHMETIC):
        raise InputError(
            f"{name} is of version {version} and arithmetic {arithmetic}, and this rtid has {VERSION} and "
            f"{ARITHMETIC}.\nTry: the rtid that made the export; later ones open the model that it writes"
        )
    models = [exported]
    if isinstance(exported, OnlineModel) and (fallback := exported.family.fallback()):
        models.append(exported.lightened(fallback.options))
    for subject in (Subject(each, frozen=False) for each in models):
        if data.startswith((found := form(subject)).header):
            return subject, found.size
    raise InputError(
        f"{name} is the state of another model.\nTry: --model with the very file that was exported"
    )


def _damaged(name: str, cause: str) -> InputError:
    return InputError(f"{name} is damaged: {cause}.\nTry: read it from the device again")
