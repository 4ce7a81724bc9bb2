/* Any saved state that the loader lets through: finite numbers, and integers within their field's range.
 * Whatever it then computes, no kernel may leave its memory, hang or do anything undefined. */
#include "rig.h"

#include "rtid_anfis.c"
#include "rtid_bank.c"
#include "rtid_contest.c"
#include "rtid_dynamic.c"
#include "rtid_ekf.c"
#include "rtid_excitation.c"
#include "rtid_lagged.c"
#include "rtid_member.c"
#include "rtid_mlp.c"
#include "rtid_network.c"
#include "rtid_neurons.c"
#include "rtid_optimizer.c"
#include "rtid_recurrent.c"
#include "rtid_regression.c"
#include "rtid_reservoir.c"
#include "rtid_response.c"
#include "rtid_restoring.c"
#include "rtid_school.c"
#include "rtid_series.c"
#include "rtid_smoother.c"
#include "rtid_state_space.c"
#include "rtid_tracker.c"

static void load_field(rtid_visitor *visitor, const rtid_field *field) {
    script *input = visitor->context;
    if (take_below(input, 4) != 1) return;
    int at = take_below(input, field->count);
    int64_t number;
    take(input, &number, sizeof number);
    if (field->type == RTID_INT) {
        *(int32_t *)field->data =
            (int32_t)(field->low +
                      (int64_t)((uint64_t)number % (uint64_t)((int64_t)field->high - field->low + 1)));
    } else if (field->type == RTID_COUNTER) {
        ((int64_t *)field->data)[at] = number / 4;
    } else if (field->type == RTID_DOUBLE) {
        double *value = memcpy((double *)field->data + at, &number, 8);
        if (!isfinite(*value)) *value = 1.0;
    } else {
        float *value = memcpy((float *)field->data + at, &number, 4);
        if (!isfinite(*value)) *value = 1.0f;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    script input = {bytes, bytes + size};
    const int model = take_below(&input, 7), learner = take_below(&input, 3), variant = take_below(&input, 3);
    const rtid_optimizer_config optimizer = {
        take_below(&input, 3), 0.01f, 0.0f, 0.0f, 1.0f, 10.0f, 1e-4f, 10.0f};
    const int features = model == 1 ? 3 : 5;
    const int32_t sizes[] = {features, 3, 1}, products[] = {0, 1, 2, 4}, dynamic_sizes[] = {1, 3, 2, 1};
    const rtid_network_config network = {{3, sizes, RTID_TANH, RTID_LINEAR, 1.0f, 1}, optimizer, 0};
    const rtid_series_config series = {features, 1, 2, 4, 1, products};
    const rtid_anfis_config anfis = {features, 1, 2, 0};
    rtid_regression_config regression = {features, 1, 1, 1, 128, 4, 1.5f, 0, rtid_network_kind, &network};
    if (learner == 1) regression.kind = rtid_series_kind, regression.learner = &series;
    if (learner == 2) regression.kind = rtid_anfis_kind, regression.learner = &anfis;

    const int32_t layout[] = {2, 0, 1, RTID_DDQ, RTID_DIRECTION, RTID_U, RTID_DDQ}, traits[] = {7, 12};
    const int32_t probes[] = {(1 << RTID_PROBES) - 1, 0};
    const int measured[] = {15, RTID_HAS_POSITION | RTID_HAS_INPUT, RTID_HAS_ACCELERATION | RTID_HAS_INPUT};
    const float mass = 1.0f;
    const rtid_physical_config physical = {.axes = 1,
                                           .parameters = 2,
                                           .from_velocity = variant == 2,
                                           .bandwidth = 5.0f * (float)variant,
                                           .program = {RTID_SIGNALS, 0, 0, &mass, NULL},
                                           .layout = layout,
                                           .traits = traits,
                                           .probes = probes};
    /* Two axes, of which either is passive. Each has its own terms, and the other's acceleration. */
    const int32_t other = RTID_SIGNALS;
    const int32_t two_layouts[] = {
        2, 0, 1, RTID_DDQ,        other + RTID_DDQ, RTID_U,         RTID_DDQ,
        2, 2, 3, other + RTID_DQ, RTID_DDQ,         other + RTID_U, other + RTID_DDQ};
    const int32_t two_traits[] = {7, 3, 2, 2}, two_probes[] = {probes[0], 0, probes[0], 1};
    const rtid_physical_config passive = {.axes = 2,
                                          .parameters = 4,
                                          .bandwidth = 5.0f * (float)variant,
                                          .program = {2 * RTID_SIGNALS, 0, 0, &mass, NULL},
                                          .layout = two_layouts,
                                          .traits = two_traits,
                                          .plain = learner == 2,
                                          .probes = two_probes,
                                          .passive = 1u << learner % 2};
    const rtid_lagged_config lagged = {1, 1, 1, regression};
    const rtid_restoring_config restoring = {1, measured[variant], 1, &mass, regression};
    const rtid_neurons_config neurons = {4, dynamic_sizes, variant != 0, 1.0f, 30.0f, optimizer, 0};
    const int32_t orders[] = {2, 1, 3}, units[] = {variant, 0, 1}, integrating[] = {0, 0, 1};
    const rtid_state_space_config state_space = {{1, 1, 3, orders, units, integrating, 1}, 1, 0};
    const rtid_response_config response = {1, 1, variant == 1, variant};
    const rtid_identifier_config configs[] = {
        {{2, 1, 1, 100.0}, 1, rtid_physical_kind, &physical},
        {{2, 0, 0, variant ? 100.0 : 0.0}, 1, rtid_tried_lagged_kind, &lagged},
        {{variant ? 2 : 4, 0, variant < 2, 100.0}, 1, rtid_restoring_kind, &restoring},
        {{2, 0, 0, 100.0}, 1, rtid_tried_dynamic_kind, &neurons},
        {{2, 0, 0, 100.0}, 1, rtid_state_space_kind, &state_space},
        {{2 + (variant == 1), 0, variant == 2, 100.0}, 1, rtid_response_kind, &response},
        {{3, 2, 2, 100.0}, 1, rtid_physical_kind, &passive},
    };

    rtid_identifier identifier;
    script nothing = {NULL, NULL};
    rtid_visitor loader = {load_field, &input};
    void *memory = build(&identifier, &configs[model]);
    int warm = take_below(&input, 2) * 40;
    drive(&identifier, &nothing, 0, warm);
    rtid_identifier_visit_state(&identifier, &loader);
    drive(&identifier, &input, warm, 100);
    if (configs[model].kind == rtid_physical_kind) require_finite_estimates(&identifier);
    free(memory);
    return 0;
}
