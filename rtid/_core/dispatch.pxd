from libc.stdint cimport int32_t, uint32_t


cdef extern from "kernel_list.h" nogil:
    ctypedef struct rtid_arena:
        unsigned char *base
        size_t used

    enum:
        RTID_FLOAT, RTID_DOUBLE, RTID_INT, RTID_BITS, RTID_COUNTER
        RTID_LASTING, RTID_LEARNED, RTID_RUNNING
        RTID_TANH, RTID_LOGISTIC, RTID_LINEAR
        RTID_SGD
        RTID_MOST_LAYERS

    const float RTID_HUGE, RTID_BAD_SAMPLE, RTID_DIVERGED
    const uint32_t RTID_HASH_START
    int RTID_PACKED_ROOM(int count)

    ctypedef struct rtid_field:
        const char *name
        int role, type, count
        void *data
        int32_t low, high

    ctypedef struct rtid_walker:
        void (*visit)(rtid_walker *, const rtid_field *) noexcept
        void *context

    void rtid_hash_field(rtid_walker *, const rtid_field *)

    ctypedef struct rtid_mlp_shape:
        int layers
        const int *sizes
        int hidden_unit, output_unit
        float slope
        int bypass

    ctypedef struct rtid_mlp:
        int weight_count
        float *output

    ctypedef struct rtid_optimizer_config:
        int kind
        float step, decay, momentum

    ctypedef struct rtid_network_config:
        rtid_mlp_shape shape
        rtid_optimizer_config optimizer
        uint32_t seed

    ctypedef struct rtid_network:
        rtid_mlp mlp

    ctypedef struct rtid_kernels:
        const char *name
        void mlp_forward(rtid_mlp *, const float *)
        void mlp_gradient(rtid_mlp *, const float *, float *)
        void network_place(rtid_network *, const rtid_network_config *, rtid_arena *)
        void network_reset(rtid_network *)
        float network_update(rtid_network *, const float *, const float *)
        void network_walk(rtid_network *, rtid_walker *)


cdef const rtid_kernels *chosen_kernels() except NULL
