from libc.stdint cimport int32_t, int64_t, uint32_t


cdef extern from "kernel_list.h" nogil:
    ctypedef struct rtid_arena:
        unsigned char *base
        size_t used

    enum:
        RTID_FLOAT, RTID_DOUBLE, RTID_INT, RTID_BITS, RTID_COUNTER
        RTID_LASTING, RTID_LEARNED, RTID_RUNNING
        RTID_COUNT, RTID_OUTSIDE, RTID_SUM, RTID_SQUARES, RTID_ERROR, RTID_LINEAR_ERROR, RTID_TRIVIAL_ERROR

    const float RTID_HUGE, RTID_BAD_SAMPLE, RTID_DIVERGED
    const uint32_t RTID_HASH_START
    int RTID_PACKED_ROOM(int count)
    bint rtid_all_usable(const float *values, int count)

    ctypedef struct rtid_field:
        const char *name
        int role, type, count
        void *data
        int32_t low, high

    ctypedef struct rtid_visitor:
        void (*visit)(rtid_visitor *, const rtid_field *) noexcept
        void *context

    void rtid_hash_field(rtid_visitor *, const rtid_field *)

    # Python lays the configurations out, so here they are only pointed to.
    ctypedef struct rtid_identifier_config
    ctypedef struct rtid_least_squares_config
    ctypedef struct rtid_network_config
    ctypedef struct rtid_neurons_config
    ctypedef struct rtid_optimizer_config
    ctypedef struct rtid_program

    ctypedef struct rtid_mlp:
        int weight_count
        float *output

    ctypedef struct rtid_optimizer:
        float *gradient

    ctypedef struct rtid_rls:
        int stride

    ctypedef struct rtid_network:
        rtid_mlp mlp

    ctypedef struct rtid_least_squares:
        pass

    ctypedef struct rtid_example:
        float age
        int spacing, trusted
        const float *features
        const float *targets
        const float *predictions

    ctypedef struct rtid_observer:
        void (*event)(rtid_observer *, int, double) noexcept nogil
        void (*tick)(rtid_observer *, double, int) noexcept nogil
        void (*example)(rtid_observer *, const rtid_example *) noexcept nogil
        void *context

    ctypedef struct rtid_clock_config:
        int channels

    ctypedef struct rtid_counts:
        int64_t samples, rejected, missing, restarts, ticks

    ctypedef struct rtid_clock:
        rtid_clock_config config
        rtid_counts counts
        double rate, time
        int64_t rows
        float *step
        const double *tick
        int starts_run, measured

    ctypedef struct rtid_score:
        double *totals
        float healthy

    ctypedef struct rtid_model_kind:
        void (*tick)(rtid_identifier *) noexcept nogil

    ctypedef struct rtid_learner_kind:
        void *(*place)(const void *, rtid_arena *) noexcept nogil
        void (*reset)(void *) noexcept nogil
        const float *(*predict)(void *, const float *) noexcept nogil
        void (*visit_state)(void *, rtid_visitor *) noexcept nogil
        const float *(*terms)(const void *) noexcept nogil

    ctypedef struct rtid_identifier:
        rtid_clock clock
        rtid_observer observer
        const rtid_model_kind *kind
        void *model
        rtid_score *scores
        int outputs
        short started
        int32_t frozen, free_run

    ctypedef struct rtid_inbox:
        double *entries
        int32_t rows
        signed char held

    enum:
        RTID_INBOX_ROWS

    size_t RTID_INBOX_DOUBLES(size_t rows, size_t channels)
    void rtid_inbox_start(rtid_inbox *, double *entries, int rows)
    int rtid_inbox_waiting(const rtid_inbox *)

    ctypedef struct rtid_feedforward_config:
        int axes

    ctypedef struct rtid_physical_config:
        int axes, parameters, from_velocity, plain

    ctypedef struct rtid_band:
        float cutoff

    ctypedef struct rtid_physical:
        const rtid_physical_config *config
        rtid_band *bands
        int32_t undefined

    ctypedef struct rtid_estimate:
        float value, half_width
        int verdict

    ctypedef struct rtid_axis_fit:
        float count, input, acceleration, residual, inertia, noise, coarseness

    enum:
        RTID_EFFECTS, RTID_PROBES

    ctypedef struct rtid_axis_effects:
        int level
        float misfit, varied, passed, inertia, inertia_half_width, repeats, top_speed, delay_half_width
        float *shares
        float *weights

    ctypedef struct rtid_recurrent_shape:
        int inputs, outputs, states, hidden, integrating

    int rtid_recurrent_weights(const rtid_recurrent_shape *)

    ctypedef struct rtid_named_kind:
        const char *name
        void (*function)() noexcept nogil

    ctypedef struct rtid_neurons:
        int weight_count

    ctypedef struct rtid_kernels:
        const char *name
        const rtid_named_kind *kinds
        void mlp_forward(rtid_mlp *, const float *) nogil
        void mlp_gradient(rtid_mlp *, const float *, float *) nogil
        void network_place(rtid_network *, const rtid_network_config *, rtid_arena *) nogil
        void network_reset(rtid_network *) nogil
        float network_update(rtid_network *, const float *, const float *) nogil
        void network_visit_state(rtid_network *, rtid_visitor *) nogil
        void least_squares_place(rtid_least_squares *, const rtid_least_squares_config *, rtid_arena *) nogil
        void least_squares_reset(rtid_least_squares *) nogil
        float least_squares_update(rtid_least_squares *, const float *, const float *) nogil
        const float *least_squares_predict(rtid_least_squares *, const float *) nogil
        void least_squares_visit_state(rtid_least_squares *, rtid_visitor *) nogil
        void neurons_place(rtid_neurons *, const rtid_neurons_config *, rtid_arena *) nogil
        void neurons_reset(rtid_neurons *, float) nogil
        void neurons_settle(rtid_neurons *, const float *) nogil
        void neurons_rehearse(rtid_neurons *, int) nogil
        const float *neurons_step(rtid_neurons *, const float *, int) nogil
        void neurons_gradient(rtid_neurons *, const float *, float *) nogil
        float neurons_update(rtid_neurons *, const float *, const float *) nogil
        void neurons_visit_state(rtid_neurons *, rtid_visitor *) nogil
        void identifier_place(rtid_identifier *, const rtid_identifier_config *, rtid_arena *) nogil
        void identifier_reset(rtid_identifier *) nogil
        int identifier_update(rtid_identifier *, const double *, const double *) nogil
        void identifier_freeze(rtid_identifier *, int) nogil
        void identifier_visit_state(rtid_identifier *, rtid_visitor *) nogil
        void terms_run(const rtid_program *, float *) nogil
        int inbox_update(rtid_inbox *, rtid_identifier *, const double *, const double *) nogil
        void inbox_skip(rtid_inbox *, rtid_identifier *, int32_t) nogil
        void inbox_break(rtid_inbox *, rtid_identifier *) nogil
        void inbox_drain(rtid_inbox *, rtid_identifier *) nogil
        int feedforward(
            const rtid_feedforward_config *, const float *, const float *, const float *, const float *, float *, float *
        ) nogil
        float lagged_free_run_error(rtid_identifier *) nogil
        float dynamic_free_run_error(rtid_identifier *) nogil
        int estimate_plain(rtid_identifier *, rtid_estimate *) nogil
        void probed_refine(rtid_identifier *, int, rtid_estimate *, rtid_axis_effects *) nogil
        void probed_friction(rtid_identifier *, int, int, const float *, int, float *) nogil
        void estimate_axis(rtid_identifier *, int, int, rtid_axis_fit *) nogil
        void state_space_rehearse(rtid_identifier *, int, float *, float *) nogil
        void recurrent_priors(const rtid_recurrent_shape *, float *) nogil
        void rls_place(rtid_rls *, int, int, rtid_arena *) nogil
        void rls_update(rtid_rls *, float *, float, float) nogil
        void rls_visit_state(rtid_rls *, rtid_visitor *) nogil
        void optimizer_place(rtid_optimizer *, const rtid_optimizer_config *, int, rtid_arena *) nogil
        void optimizer_reset(rtid_optimizer *) nogil
        const float *optimizer_descend(rtid_optimizer *) nogil


cdef const rtid_kernels *chosen_kernels() except NULL
cdef void *kind_function(const rtid_kernels *kernels, str name) except NULL
