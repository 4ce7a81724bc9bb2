"""Places a kernel in order to see its memory: each block that it takes, and where each field lies."""

from rtid._core.dispatch cimport *
from rtid._core.state cimport Stateful

from rtid._core.records import TakenBlock, Visit


cdef extern from "kernel_list.h":
    enum:
        rtid_size_32_of_rtid_identifier, rtid_size_32_of_rtid_least_squares
        rtid_size_32_of_rtid_network, rtid_size_32_of_rtid_neurons

    ctypedef struct noting_arena "rtid_arena":
        unsigned char *base
        size_t used
        int use
        size_t unpadded
        void (*note)(noting_arena *, const char *, size_t, size_t, size_t) noexcept


cdef struct Noter:
    noting_arena arena
    void *blocks


cdef void note_block(noting_arena *arena, const char *type, size_t size, size_t size_32, size_t count) noexcept:
    block = TakenBlock(type.decode(), size, size_32, count, arena.use, arena.used, arena.unpadded or count)
    (<list>(<Noter *>arena).blocks).append(block)


cdef void note_field(rtid_visitor *visitor, const rtid_field *field) noexcept with gil:
    cdef MemoryMap layout = <MemoryMap>visitor.context
    size = 8 if field.type == RTID_DOUBLE or field.type == RTID_COUNTER else 4
    offset = <Py_ssize_t>field.data - <Py_ssize_t>layout.noter.arena.base
    data = (<char *>field.data)[: field.count * size]
    layout.visited.append(Visit(field.role, offset, field.type == RTID_FLOAT, data))


cdef class MemoryMap(Stateful):
    """`kernel` is "identifier", "network", "least_squares" or "neurons"."""

    cdef Noter noter
    cdef str name
    cdef list visited
    cdef rtid_identifier identifier
    cdef rtid_network network
    cdef rtid_least_squares fit
    cdef rtid_neurons neurons
    cdef readonly list blocks
    cdef readonly tuple own_sizes  # of the kernel's struct: here, and on a 32-bit processor

    def __init__(self, str kernel, config, size_t most_bytes):
        cdef const void *placed = self.configure(config)
        self.name, self.blocks = kernel, []
        self.place(placed, self.memory.measure())
        self.noter.arena.base = self.memory.allocate(most_bytes).base
        self.noter.arena.note, self.noter.blocks = note_block, <void *>self.blocks
        self.place(placed, <rtid_arena *>&self.noter.arena)
        self.placed = True

    cdef int place(self, const void *config, rtid_arena *arena) except -1:
        if self.name == "identifier":
            self.own_sizes = sizeof(rtid_identifier), rtid_size_32_of_rtid_identifier
            self.kernels.identifier_place(&self.identifier, <const rtid_identifier_config *>config, arena)
            if arena.base:
                self.kernels.identifier_reset(&self.identifier)
        elif self.name == "network":
            self.own_sizes = sizeof(rtid_network), rtid_size_32_of_rtid_network
            self.kernels.network_place(&self.network, <const rtid_network_config *>config, arena)
        elif self.name == "neurons":
            self.own_sizes = sizeof(rtid_neurons), rtid_size_32_of_rtid_neurons
            self.kernels.neurons_place(&self.neurons, <const rtid_neurons_config *>config, arena)
        else:
            self.own_sizes = sizeof(rtid_least_squares), rtid_size_32_of_rtid_least_squares
            self.kernels.least_squares_place(&self.fit, <const rtid_least_squares_config *>config, arena)
        return 0

    cdef void visit_state(self, rtid_visitor *visitor) noexcept:
        if self.name == "identifier":
            self.kernels.identifier_visit_state(&self.identifier, visitor)
        elif self.name == "network":
            self.kernels.network_visit_state(&self.network, visitor)
        elif self.name == "neurons":
            self.kernels.neurons_visit_state(&self.neurons, visitor)
        else:
            self.kernels.least_squares_visit_state(&self.fit, visitor)

    def visits(self):
        cdef rtid_visitor visitor
        self.check_idle()
        visitor.visit, visitor.context, self.visited = note_field, <void *>self, []
        self.visit_state(&visitor)
        return self.visited

    def image(self):
        self.check_idle()
        return (<char *>self.noter.arena.base)[: self.noter.arena.used]
