"""Owns a kernel's memory."""

from libc.stdlib cimport calloc, free

from rtid.errors import InputError

cdef size_t CACHE_LINE = 64


cdef class Arena:
    """Place a kernel twice: in `measure()`, then in `allocate()`, which is zeroed and aligned."""

    cdef rtid_arena *measure(self) noexcept:
        self.arena.base = NULL
        self.arena.used = 0
        return &self.arena

    cdef rtid_arena *allocate(self, size_t most_bytes) except NULL:
        if self.arena.used > most_bytes:
            raise InputError(
                f"This model needs {self.arena.used >> 20} MB, and the limit is {most_bytes >> 20} MB.\n"
                "Try: fewer units, lags or terms, or a lighter learner such as adam"
            )
        if self.block:
            raise RuntimeError("a kernel already lives in this arena")
        self.block = calloc(self.arena.used + CACHE_LINE, 1)
        if not self.block:
            raise MemoryError(f"no room for a model of {self.arena.used} bytes")
        self.arena.base = <unsigned char *>self.block + (CACHE_LINE - <size_t>self.block % CACHE_LINE)
        self.arena.used = 0
        return &self.arena

    def __dealloc__(self):
        free(self.block)
