/* What the effects that were found add to a frozen model's prediction of one input:
 *
 *     correction = sum_k weight_k probe_k
 *
 * with the probes of rtid_flaws.h. A probe that showed nothing has no weight. */
#ifndef RTID_CORRECTION_H
#define RTID_CORRECTION_H

#include "rtid_filter.h"
#include "rtid_flaws.h"
#include "rtid_state.h"

typedef struct {
    float *weights;
    float *filter_states; /* it is scored through the same low-pass as the terms */
    float slips[RTID_SLIPS];
    float latest; /* before the low-pass */
} rtid_correction;

RTID_PRIVATE void rtid_correction_place(rtid_correction *correction, rtid_arena *arena) {
    arena->use = RTID_SET_BY_FREEZE;
    correction->weights = rtid_take_floats(arena, RTID_PROBES);
    arena->use = RTID_CHANGING;
    correction->filter_states = rtid_filter_take_states(arena, 1);
}

RTID_INLINE void rtid_correction_restart(rtid_correction *correction) {
    rtid_clear(correction->filter_states, rtid_filter_floats(1));
    correction->latest = 0.0f;
}

/* Takes one axis's signals, at `rate`. `row` is room for the probes. */
RTID_PRIVATE void rtid_correction_update(rtid_correction *correction, const rtid_flaw_scales *scales,
                                         const float *signals, float rate, float *row) {
    const uint32_t wanted = (uint32_t)(correction->weights[RTID_PROBE_TURN_SIN] != 0.0f)
                            << RTID_PROBE_TURN_SIN;
    float sum = 0.0f;
    if (rtid_usable(signals[RTID_DQ])) rtid_flaws_slip(scales, correction->slips, signals[RTID_DQ] / rate);
    rtid_flaws_row(scales, signals, (float)((double)signals[RTID_Q] - scales->origin), correction->slips,
                   wanted, row);
    for (int k = 0; k < RTID_PROBES; k++) sum += correction->weights[k] * row[k];
    correction->latest = rtid_usable(sum) ? rtid_flush(sum, RTID_FLUSH_SIGNAL) : 0.0f;
}

RTID_PRIVATE float rtid_correction_filtered(rtid_correction *correction, const rtid_filter *filter,
                                            float fade) {
    float input[RTID_LANES], output[RTID_LANES];
    v8_store(input, v8_all(0.0f));
    input[0] = fade * correction->latest;
    rtid_filter_run(filter, correction->filter_states, input, output, 1);
    rtid_filter_flush(correction->filter_states, 1);
    return output[0];
}

RTID_PRIVATE void rtid_correction_visit_state(rtid_correction *correction, rtid_visitor *visitor) {
    rtid_visit_floats(visitor, "effect_weights", RTID_RUNNING, correction->weights, RTID_PROBES);
    rtid_visit_floats(visitor, "correction", RTID_RUNNING, correction->slips, RTID_SLIPS);
    rtid_visit_floats(visitor, "correction", RTID_RUNNING, &correction->latest, 1);
    rtid_filter_visit_state(correction->filter_states, 1, "correction", visitor);
}

#endif
