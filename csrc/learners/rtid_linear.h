/* A model that is linear in its weights, y = W x, fitted by Huber-weighted recursive least squares:
 *
 *     W = argmin sum_k trust_k |y_k - W x_k|^2 + prior |W|^2
 *
 * trust_k is the smallest Huber weight among the targets of sample k. Nothing is forgotten. */
#ifndef RTID_LINEAR_H
#define RTID_LINEAR_H

#include "rtid_learner.h"
#include "rtid_rls.h"

/* Ridge information: only enough to keep the weight of an unexcited term at zero. */
#define RTID_LINEAR_PRIOR 1e-6f
/* A loaded weight counts as this many samples of unit size. More would keep it longer against new data. */
#define LINEAR_LOADED_INFORMATION 10.0f

typedef struct {
    rtid_rls rls;
    float prior;
    float *weights; /* a whole row of the factor for each target */
    float *row;     /* the owner writes the terms here */
    float *output;
    int32_t begun;
} rtid_linear;

RTID_PRIVATE void rtid_linear_place(rtid_linear *linear, int terms, int targets, float prior,
                                    rtid_arena *arena) {
    rtid_rls_place(&linear->rls, terms, targets, arena);
    linear->prior = prior;
    linear->weights = rtid_take_floats(arena, targets * linear->rls.stride);
    linear->row = rtid_take_floats(arena, linear->rls.stride);
    linear->output = rtid_take_floats(arena, targets);
}

RTID_PRIVATE void rtid_linear_reset(rtid_linear *linear) {
    rtid_rls_reset(&linear->rls, linear->prior);
    rtid_fill(linear->weights, 0.0f, linear->rls.targets * linear->rls.stride);
    linear->begun = 0;
}

RTID_PRIVATE const float *rtid_linear_predict(rtid_linear *linear) {
    const rtid_rls *rls = &linear->rls;
    rtid_fill(linear->row + rls->terms, 0.0f, rls->stride - rls->terms);
    for (int o = 0; o < rls->targets; o++)
        linear->output[o] = rtid_dot(linear->weights + o * rls->stride, linear->row, rls->stride);
    return linear->output;
}

/* Makes weights that were loaded the prior mean, so that learning continues from them. */
RTID_PRIVATE void linear_begin(rtid_linear *linear) {
    rtid_rls *rls = &linear->rls;
    for (int o = 0; o < rls->targets; o++)
        for (int i = 0; i < rls->terms; i++) {
            float weight = rtid_rls_factor(rls, i)[rls->terms + o] = linear->weights[o * rls->stride + i];
            if (weight != 0.0f) rls->information[i] = LINEAR_LOADED_INFORMATION;
        }
    linear->begun = 1;
}

/* Overwrites the terms in linear->row. The weights are stale until rtid_linear_solve. */
RTID_PRIVATE void rtid_linear_add(rtid_linear *linear, const float *targets, const rtid_noise *noises) {
    rtid_rls *rls = &linear->rls;
    float trust = 1.0f;
    if (!linear->begun) linear_begin(linear);
    for (int o = 0; o < rls->targets; o++) trust = rtid_min(trust, noises[o].trust);
    rtid_fill(linear->row + rls->terms, 0.0f, rls->stride - rls->terms);
    rtid_copy(linear->row + rls->terms, targets, rls->targets);
    rtid_rls_update(rls, linear->row, trust, 0.0f);
}

RTID_PRIVATE void rtid_linear_solve(rtid_linear *linear) {
    for (int o = 0; linear->begun && o < linear->rls.targets; o++)
        rtid_rls_solve(&linear->rls, o, linear->weights + o * linear->rls.stride);
}

RTID_PRIVATE void rtid_linear_visit_state(rtid_linear *linear, const char *name, rtid_visitor *visitor) {
    for (int o = 0; o < linear->rls.targets; o++)
        rtid_visit_floats(visitor, name, RTID_LASTING, linear->weights + o * linear->rls.stride,
                          linear->rls.terms);
    rtid_visit_int(visitor, "begun", RTID_LEARNED, &linear->begun, 0, 1);
    rtid_rls_visit_state(&linear->rls, visitor);
}

#endif
