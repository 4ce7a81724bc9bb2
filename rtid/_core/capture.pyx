"""Collects what an identifier reports while the GIL is released."""

from libc.stdlib cimport free, realloc

import numpy as np


cdef class Rows:
    """A growing table. It keeps its memory when emptied, so a steady stream allocates nothing."""

    def __cinit__(self, Py_ssize_t width):
        self.width = width

    cdef double *append(self) noexcept nogil:
        """A row to fill in, or null if memory has run out."""
        cdef double *grown
        if self.count == self.room:
            grown = <double *>realloc(self.data, (2 * self.room + 64) * self.width * sizeof(double))
            if not grown:
                self.overflowed = True
                return NULL
            self.data, self.room = grown, 2 * self.room + 64
        self.count += 1
        return self.data + (self.count - 1) * self.width

    def take(self):
        if self.overflowed:
            raise MemoryError("no room for the identifier's reports")
        count, self.count = self.count, 0
        if not count:
            return np.empty((0, self.width))
        return np.array(<double[:count, :self.width]>self.data)

    def __dealloc__(self):
        free(self.data)
