/* What Python reaches of the kernels. A new model or learner takes its header and one name in RTID_KINDS.
 * A new function takes one line here and one in dispatch.pxd. */
#ifndef RTID_KERNEL_LIST_H
#define RTID_KERNEL_LIST_H

#include "rtid_anfis.h"
#include "rtid_dynamic.h"
#include "rtid_feedforward.h"
#include "rtid_inbox.h"
#include "rtid_lagged.h"
#include "rtid_least_squares.h"
#include "rtid_network.h"
#include "rtid_probed.h"
#include "rtid_response.h"
#include "rtid_restoring.h"
#include "rtid_series.h"
#include "rtid_state_space.h"

/* The models and learners, each of which has a function rtid_NAME_kind. */
/* clang-format off */
#define RTID_KINDS(X) \
    X(physical) X(restoring) X(lagged) X(tried_lagged) X(guarded_lagged) X(dynamic) X(tried_dynamic) \
    X(state_space) X(response) X(network) X(series) X(anfis)

/* X(result, name without its rtid_ prefix, parameters) */
#define RTID_KERNELS(X) \
    X(void, mlp_forward, (rtid_mlp *, const float *)) \
    X(void, mlp_gradient, (rtid_mlp *, const float *, float *)) \
    X(void, network_place, (rtid_network *, const rtid_network_config *, rtid_arena *)) \
    X(void, network_reset, (rtid_network *)) \
    X(float, network_update, (rtid_network *, const float *, const float *)) \
    X(void, network_visit_state, (rtid_network *, rtid_visitor *)) \
    X(void, least_squares_place, (rtid_least_squares *, const rtid_least_squares_config *, rtid_arena *)) \
    X(void, least_squares_reset, (rtid_least_squares *)) \
    X(float, least_squares_update, (rtid_least_squares *, const float *, const float *)) \
    X(const float *, least_squares_predict, (rtid_least_squares *, const float *)) \
    X(void, least_squares_visit_state, (rtid_least_squares *, rtid_visitor *)) \
    X(void, neurons_place, (rtid_neurons *, const rtid_neurons_config *, rtid_arena *)) \
    X(void, neurons_reset, (rtid_neurons *, float)) \
    X(void, neurons_settle, (rtid_neurons *, const float *)) \
    X(void, neurons_rehearse, (rtid_neurons *, int)) \
    X(const float *, neurons_step, (rtid_neurons *, const float *, int)) \
    X(void, neurons_gradient, (rtid_neurons *, const float *, float *)) \
    X(float, neurons_update, (rtid_neurons *, const float *, const float *)) \
    X(void, neurons_visit_state, (rtid_neurons *, rtid_visitor *)) \
    X(void, identifier_place, (rtid_identifier *, const rtid_identifier_config *, rtid_arena *)) \
    X(void, identifier_reset, (rtid_identifier *)) \
    X(int, identifier_update, (rtid_identifier *, const double *, const double *)) \
    X(void, identifier_freeze, (rtid_identifier *, int)) \
    X(void, identifier_visit_state, (rtid_identifier *, rtid_visitor *)) \
    X(float, lagged_free_run_error, (rtid_identifier *)) \
    X(float, dynamic_free_run_error, (rtid_identifier *)) \
    X(void, terms_run, (const rtid_program *, float *)) \
    X(int, inbox_update, (rtid_inbox *, rtid_identifier *, const double *, const double *)) \
    X(void, inbox_skip, (rtid_inbox *, rtid_identifier *, int32_t)) \
    X(void, inbox_break, (rtid_inbox *, rtid_identifier *)) \
    X(void, inbox_drain, (rtid_inbox *, rtid_identifier *)) \
    X(int, feedforward, (const rtid_feedforward_config *, const float *, const float *, const float *, \
                         const float *, float *, float *)) \
    X(int, estimate_plain, (rtid_identifier *, rtid_estimate *)) \
    X(void, probed_refine, (rtid_identifier *, int, rtid_estimate *, rtid_axis_effects *)) \
    X(void, probed_friction, (rtid_identifier *, int, int, const float *, int, float *)) \
    X(void, estimate_axis, (rtid_identifier *, int, int, rtid_axis_fit *)) \
    X(void, state_space_rehearse, (rtid_identifier *, int, float *, float *)) \
    X(void, recurrent_priors, (const rtid_recurrent_shape *, float *)) \
    X(void, rls_place, (rtid_rls *, int, int, rtid_arena *)) \
    X(void, rls_update, (rtid_rls *, float *, float, float)) \
    X(void, rls_visit_state, (rtid_rls *, rtid_visitor *)) \
    X(void, optimizer_place, (rtid_optimizer *, const rtid_optimizer_config *, int, rtid_arena *)) \
    X(void, optimizer_reset, (rtid_optimizer *)) \
    X(const float *, optimizer_descend, (rtid_optimizer *))
/* clang-format on */

#define RTID_KERNEL_POINTER(result, name, parameters) result(*name) parameters;

typedef struct {
    const char *name; /* null at the end of the list */
    void (*function)(void);
} rtid_named_kind;

typedef struct {
    const char *name;
    const rtid_named_kind *kinds;
    RTID_KERNELS(RTID_KERNEL_POINTER)
} rtid_kernels;

/* Each is null where the processor cannot run it. */
const rtid_kernels *rtid_scalar_kernels(void);
const rtid_kernels *rtid_avx2_kernels(void);
const rtid_kernels *rtid_neon_kernels(void);

#endif
