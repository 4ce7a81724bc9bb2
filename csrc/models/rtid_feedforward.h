/* The inputs that a physical model needs for a planned motion, from its equation of motion:
 *
 *     u = sum_p theta_p term_p(q, dq, ddq, u) + the fixed terms
 *
 * Where a term reads an input, as friction under load does, a second pass gives it the first one's. An
 * input's rate of change counts as zero. Nothing is kept between calls, so any call may interrupt one. */
#ifndef RTID_FEEDFORWARD_H
#define RTID_FEEDFORWARD_H

#include "rtid_terms.h"

typedef struct {
    int axes, passes;
    rtid_program program;
    const int32_t *layout; /* as in rtid_physical_config */
} rtid_feedforward_config;

/* `run_terms` is rtid_terms_run, or an export's unrolled copy of the program. `registers` is room for it.
 * Returns 0, with every input zero, if one is not finite. */
RTID_INLINE int rtid_feedforward_run(const rtid_feedforward_config *config,
                                     void (*run_terms)(const rtid_program *, float *), const float *values,
                                     const float *q, const float *dq, const float *ddq, float *registers,
                                     float *inputs) {
    float size = 0.0f;
    for (int a = 0; a < config->axes; a++) {
        float *signals = registers + a * RTID_SIGNALS;
        signals[RTID_Q] = signals[RTID_TURNED] = q[a];
        signals[RTID_DQ] = dq[a], signals[RTID_DDQ] = ddq[a], signals[RTID_DIRECTION] = rtid_sign(dq[a]);
        signals[RTID_U] = signals[RTID_DU] = 0.0f;
        size += rtid_abs(q[a]) + rtid_abs(dq[a]) + rtid_abs(ddq[a]);
    }
    rtid_terms_start(&config->program, registers);
    for (int pass = 0; pass < config->passes; pass++) {
        const int32_t *layout = config->layout;
        run_terms(&config->program, registers);
        for (int a = 0; a < config->axes; a++, layout += 2 * layout[0] + 3) {
            const int32_t *parameter = layout + 1, *place = parameter + layout[0], *end = place + layout[0];
            float input = registers[a * RTID_SIGNALS + RTID_U] - registers[*end]; /* the fixed terms */
            while (place < end) input += values[*parameter++] * registers[*place++];
            size += rtid_abs(inputs[a] = input);
        }
        for (int a = 0; config->passes > 1 && a < config->axes; a++)
            registers[a * RTID_SIGNALS + RTID_U] = inputs[a];
    }
    if (rtid_usable(size)) return 1;
    rtid_fill(inputs, 0.0f, config->axes);
    return 0;
}

RTID_PRIVATE int rtid_feedforward(const rtid_feedforward_config *config, const float *values, const float *q,
                                  const float *dq, const float *ddq, float *registers, float *inputs) {
    return rtid_feedforward_run(config, rtid_terms_run, values, q, dq, ddq, registers, inputs);
}

#endif
