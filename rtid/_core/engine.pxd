from rtid._core.capture cimport Rows
from rtid._core.dispatch cimport rtid_identifier, rtid_inbox
from rtid._core.freezer cimport Freezer
from rtid._core.state cimport Stateful


cdef class Engine(Stateful):
    cdef rtid_identifier identifier
    cdef rtid_inbox inbox
    cdef Freezer freezer
    cdef Rows events, ticks, examples
    cdef double ticks_seen
    cdef int features
    cdef double *row
    cdef tuple widths
    cdef public bint unshared  # no other thread can reach it, so its slow calls give up the GIL
    cdef readonly int channels
    cdef readonly size_t memory_bytes

    cdef int check_room(self) except -1
    cdef int catch_up_unless_busy(self) except -1
    cdef int check_idle(self) except -1
