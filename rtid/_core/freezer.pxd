from cpython.pythread cimport PyThread_type_lock

from rtid._core.dispatch cimport rtid_identifier, rtid_kernels


cdef class Freezer:
    cdef const rtid_kernels *kernels
    cdef rtid_identifier *identifier
    cdef PyThread_type_lock running
    cdef object process  # that started a freeze which has not been waited for; else None
    cdef void *owner
    cdef object find_least_healthy, error

    cdef int start(self, const rtid_kernels *kernels, rtid_identifier *identifier, owner, find_least_healthy) except -1
    cdef bint has_finished(self, bint wait) except -1
    cdef void raise_healthy(self) noexcept
