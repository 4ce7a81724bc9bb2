/* A network with hidden states x, on standardised inputs u and outputs y:
 *
 *     z = [x; u; 1],   g = [z; tanh(V z)],   y = M_y g,   x <- x + pace M_x g
 *
 * Without hidden units it is a linear state space. `pace` is the rig's own rate per sample, so that weights
 * of about one suit any sample rate.
 *
 * An integrating network spends its first states on the outputs. Each is its output, and feeds nothing.
 *
 * The weights are V and then M = [M_x; M_y], each one column after another. */
#ifndef RTID_RECURRENT_H
#define RTID_RECURRENT_H

#include "rtid_state.h"
#include "rtid_tanh.h"

/* States and inputs are clipped here, so that an unstable run stays finite. */
#define RTID_RECURRENT_MOST 30.0f
/* The same for an integrator, whose scale is that of its motion over a few samples. */
#define RTID_INTEGRATOR_MOST 1e6f

typedef struct {
    int inputs, outputs, states, hidden, integrating;
} rtid_recurrent_shape;

typedef struct {
    rtid_recurrent_shape shape;
    float pace;
    float *weights; /* with RTID_RECURRENT_ROOM */
} rtid_recurrent;

/* What one evaluation leaves behind. Networks may share it. */
typedef struct {
    float *activity; /* g */
    float *rows;     /* M g */
    float *slopes;   /* of one row, by each hidden unit's sum */
} rtid_recurrent_work;

/* Columns are read in whole vectors, so the last one reads past its end. */
#define RTID_RECURRENT_ROOM(weights) (RTID_PADDED(weights) + RTID_LANES)

RTID_INLINE int rtid_recurrent_direct(const rtid_recurrent_shape *shape) { /* the length of z */
    return shape->states + shape->inputs + 1;
}

RTID_INLINE int rtid_recurrent_weights(const rtid_recurrent_shape *shape) {
    const int direct = rtid_recurrent_direct(shape);
    return direct * shape->hidden + (direct + shape->hidden) * (shape->states + shape->outputs);
}

RTID_INLINE int rtid_recurrent_integrators(const rtid_recurrent_shape *shape) {
    return shape->integrating ? shape->outputs : 0;
}

/* `largest` has the most of each size among the networks that will share it. */
RTID_API void rtid_recurrent_place_work(rtid_recurrent_work *work, const rtid_recurrent_shape *largest,
                                        rtid_arena *arena);

/* Returns y. */
RTID_API const float *rtid_recurrent_evaluate(const rtid_recurrent *net, const float *state,
                                              const float *inputs, rtid_recurrent_work *work);

/* After an evaluation: the next state. */
RTID_API void rtid_recurrent_advance(const rtid_recurrent *net, float *state,
                                     const rtid_recurrent_work *work);

/* After an evaluation: the derivatives of one row of M g, times `factor`. `by_state` is padded with zeros.
 * `by_weight` may be null, or else has RTID_RECURRENT_ROOM. */
RTID_API void rtid_recurrent_derive(const rtid_recurrent *net, int row, float factor,
                                    rtid_recurrent_work *work, float *by_state, float *by_weight);

/* Writes the weights to start from. `scattered` poles are random, and else they lie around the pace. */
RTID_API void rtid_recurrent_draw(const rtid_recurrent *net, uint32_t seed, int scattered);

/* Writes the variance of each weight. One of no variance is fixed. */
RTID_API void rtid_recurrent_priors(const rtid_recurrent_shape *shape, float *priors);

#endif
