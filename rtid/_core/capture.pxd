cdef class Rows:
    cdef double *data
    cdef Py_ssize_t width, count, room
    cdef bint overflowed

    cdef double *append(self) noexcept nogil
