from rtid._core.dispatch cimport rtid_arena


cdef class Arena:
    cdef rtid_arena arena
    cdef void *block

    cdef rtid_arena *measure(self) noexcept
    cdef rtid_arena *allocate(self, size_t most_bytes) except NULL
