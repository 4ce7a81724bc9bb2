# cython: auto_pickle=False
"""Saves, restores and hashes a kernel's state, through the list of fields that it shows a visitor."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy

from rtid._core.dispatch cimport *

import numpy as np

from rtid._core.records import StateField
from rtid.errors import InputError

cdef dict DTYPES = {
    RTID_FLOAT: np.dtype(np.float32),
    RTID_DOUBLE: np.dtype(np.float64),
    RTID_INT: np.dtype(np.int32),
    RTID_BITS: np.dtype(np.uint32),
    RTID_COUNTER: np.dtype(np.int64),
}
# Far enough from overflow that counting on, or subtracting two counts, is safe.
MOST_COUNT = 2**61


class StateError(InputError):
    """The fields are not a state of this kernel. The message is a clause, for the caller to finish."""


cdef class Visitor:
    """An exception cannot cross the C code, so the first one waits here until the visit is over."""

    cdef object error

    cdef int visit(self, const rtid_field *field) except -1:
        raise NotImplementedError

    cdef int run(self, Stateful owner) except -1:
        cdef rtid_visitor visitor
        visitor.visit = visit_field
        visitor.context = <void *>self
        owner.check_idle()
        owner.busy = True
        owner.visit_state(&visitor)
        owner.busy = False
        if self.error is not None:
            raise self.error
        return 0


cdef void visit_field(rtid_visitor *visitor, const rtid_field *field) noexcept with gil:
    cdef Visitor owner = <Visitor>visitor.context
    if owner.error is None:
        try:
            owner.visit(field)
        except BaseException as error:
            owner.error = error


cdef class Dumper(Visitor):
    cdef dict found
    cdef bint lasting_only
    cdef object names

    cdef int visit(self, const rtid_field *field) except -1:
        if self.lasting_only and field.role != RTID_LASTING:
            return 0
        name, dtype = field.name.decode(), DTYPES[field.type]
        if self.names is not None and name not in self.names:
            return 0
        role, first_dtype, data = self.found.setdefault(name, (field.role, dtype, bytearray()))
        if (role, first_dtype) != (field.role, dtype):
            raise RuntimeError(f"two different fields are named {name}")
        data.extend((<char *>field.data)[: field.count * dtype.itemsize])
        return 0


cdef class Restorer(Visitor):
    cdef dict fields, taken
    cdef bint lasting_only

    cdef int visit(self, const rtid_field *field) except -1:
        if self.lasting_only and field.role != RTID_LASTING:
            return 0
        name, dtype = field.name.decode(), DTYPES[field.type]
        if name not in self.fields:
            raise StateError(f"{name!r} is missing")
        role, values = self.fields[name]
        if role != field.role or values.dtype != dtype or values.ndim != 1:
            raise StateError(f"{name!r} has the wrong type")
        start = self.taken.get(name, 0)
        self.taken[name] = start + field.count
        values = values[start : start + field.count]
        if len(values) != field.count:
            raise StateError(f"{name!r} has too few values")
        if not within_range(field, values):
            raise StateError(f"{name!r} holds a value out of range")
        cdef bytes data = values.tobytes()
        memcpy(field.data, <const char *>data, len(data))
        return 0

    cdef int check_all_taken(self) except -1:
        for name, (role, values) in self.fields.items():
            if self.lasting_only and role != RTID_LASTING:
                continue
            if name not in self.taken:
                raise StateError(f"{name!r} does not belong to this model")
            if self.taken[name] != len(values):
                raise StateError(f"{name!r} has too many values")
        return 0


cdef class Reader(Restorer):
    """Takes the fields from bytes, one after another."""

    cdef bytes data
    cdef Py_ssize_t at

    cdef int visit(self, const rtid_field *field) except -1:
        name, dtype = field.name.decode(), DTYPES[field.type]
        if self.at + field.count * dtype.itemsize > len(self.data):
            raise StateError(f"{name!r} has too few values")
        values = np.frombuffer(self.data, dtype.newbyteorder("<"), field.count, self.at).astype(dtype)
        self.at += values.nbytes
        self.fields, self.taken = {name: StateField(field.role, values)}, {}
        return Restorer.visit(self, field)


cdef class Filler(Visitor):
    """Sets each count to its highest, and adds up the bytes."""

    cdef Py_ssize_t size

    cdef int visit(self, const rtid_field *field) except -1:
        if field.type == RTID_INT:
            (<int32_t *>field.data)[0] = field.high
        self.size += field.count * DTYPES[field.type].itemsize
        return 0


cdef struct Cursor:
    char *data
    Py_ssize_t at, size
    bint is_read


cdef void copy_field(rtid_visitor *visitor, const rtid_field *field) noexcept nogil:
    cdef Cursor *cursor = <Cursor *>visitor.context
    cdef Py_ssize_t size = field.count * (8 if field.type == RTID_DOUBLE or field.type == RTID_COUNTER else 4)
    if cursor.at + size <= cursor.size:
        if cursor.is_read:
            memcpy(field.data, cursor.data + cursor.at, size)
        else:
            memcpy(cursor.data + cursor.at, field.data, size)
    cursor.at += size


cdef Py_ssize_t copy_fields(Stateful owner, bytes data, bint is_read) except -1:
    """Returns the bytes of all the fields, of which only those that fit are copied."""
    cdef Cursor cursor = Cursor(data, 0, len(data), is_read)
    cdef rtid_visitor visitor
    visitor.visit, visitor.context = copy_field, &cursor
    owner.check_idle()
    owner.visit_state(&visitor)
    return cursor.at


cdef bint within_range(const rtid_field *field, values) except -1:
    if field.type == RTID_INT:
        return field.low <= values.min() and values.max() <= field.high
    if field.type == RTID_COUNTER:
        return -MOST_COUNT <= values.min() and values.max() <= MOST_COUNT
    return np.isfinite(values).all()


cdef class Stateful:
    """The base of every object that holds a kernel.

    A subclass overrides `visit_state`. It calls `configure`, places its kernel in `memory` and then sets
    `placed`. Each of its methods starts with `check_idle()`, and holds `busy` while it gives up the GIL.
    """

    def __cinit__(self):
        self.kernels = chosen_kernels()
        self.memory, self.kept = Arena(), []

    cdef const void *configure(self, config) except NULL:
        """Comes first in `__init__`, so that a second call leaves the kernel as it is."""
        if self.placed:
            raise RuntimeError(
                f"this {type(self).__name__} is already initialised.\nTry: reset(), or a new object"
            )
        self.kept.append(config)
        return <const void *><size_t>config.address

    cdef void *keep(self, size_t size) except NULL:
        """Zeroed memory that lives as long as this object."""
        cdef double[::1] block = np.zeros(size // sizeof(double) + 1)
        self.kept.append(block)
        return &block[0]

    cdef void visit_state(self, rtid_visitor *visitor) noexcept:
        pass

    cdef int check_idle(self) except -1:
        if self.busy:
            raise RuntimeError(
                f"another thread is using this {type(self).__name__}.\n"
                "Try: give each thread its own, or share it under a lock"
            )
        if not self.placed:
            raise RuntimeError(f"this {type(self).__name__} was never initialised")
        return 0

    @property
    def kernel(self):
        """The body that does the arithmetic: "avx2", "neon" or "scalar"."""
        return self.kernels.name.decode()

    def fingerprint(self):
        """Eight hex digits that hash the learned state, alike on every platform."""
        cdef uint32_t digest = RTID_HASH_START
        cdef rtid_visitor visitor
        visitor.visit = rtid_hash_field
        visitor.context = &digest
        self.check_idle()
        self.visit_state(&visitor)
        return f"{digest:08x}"

    def _dump(self, lasting_only=False, names=None):
        """The fields by name, or only these `names`. Repeated visits of one name are joined."""
        cdef Dumper dumper = Dumper()
        dumper.found, dumper.lasting_only, dumper.names = {}, lasting_only, names
        dumper.run(self)
        return {
            name: StateField(role, np.frombuffer(data, dtype))
            for name, (role, dtype, data) in dumper.found.items()
        }

    def _restore(self, fields, lasting_only=False):
        """Checks each field, then stores it. After a StateError the object is half restored: drop it."""
        cdef Restorer restorer = Restorer()
        restorer.fields, restorer.taken, restorer.lasting_only = dict(fields), {}, lasting_only
        restorer.run(self)
        restorer.check_all_taken()

    def _restore_packed(self, bytes data):
        """The same from little-endian values in the order of their visits, which more bytes may follow."""
        cdef Reader reader = Reader()
        reader.data = data
        reader.run(self)

    def _most_bytes(self):
        """Of such values. The object is then of no use."""
        cdef Filler filler = Filler()
        filler.run(self)
        return filler.size

    def _image(self):
        """Every field's bytes, at the speed of a copy."""
        cdef bytes data = PyBytes_FromStringAndSize(NULL, copy_fields(self, b"", False))
        copy_fields(self, data, False)
        return data

    def _take_image(self, bytes data not None):
        """It checks no value, so the image must be of a kernel with the same settings."""
        if copy_fields(self, data, True) != len(data):
            raise RuntimeError("the image is of another kernel")
