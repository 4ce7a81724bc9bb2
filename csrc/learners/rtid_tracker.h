/* An extended Kalman filter on the state x of a recurrent network, with the state's sensitivity S to the
 * weights w. With A and C the derivatives of the next state and of an output by x, and e the output's error:
 *
 *     h = dy/dw + C S,   r = C P C' + R,   k = P C' / r                    measure
 *     x += k e,   S -= k h,   P -= k r k'                                  correct
 *     x += S dw                                                            shift, as the weights change by dw
 *     x <- f(x),   S <- A S + df/dw,   P <- A P A' + Q                     advance
 *
 * A filter on w alone, fed h, e and r, completes the two stages of one joint filter on x and w (Friedland).
 * That costs a third of the joint filter, and several trackers can teach the same weights.
 *
 * Never corrected, S is the derivative of a free run. */
#ifndef RTID_TRACKER_H
#define RTID_TRACKER_H

#include "rtid_recurrent.h"

/* The count of steps stops here, where the start has been forgotten. */
#define RTID_TRACKER_OLD 128

/* Deviations: a larger innovation counts as this large, so that an outlier moves little. */
#define TRACKER_CLIP 4.0f
/* Smaller ones count as zero, against subnormal products. */
#define TRACKER_LEAST_ERROR 1e-9f

typedef struct {
    int width; /* of a row of S: the weights and whatever follows them, padded; 0 without S */
    float *state, *covariance, *effects;
    int32_t age; /* steps since it began */
} rtid_tracker;

/* What a measurement leaves behind. Trackers may share it. */
typedef struct {
    rtid_recurrent_work net;
    float *slopes, *product; /* A or C, and its product with P */
    float *gradient;         /* h; during an advance, the next S */
    float variance;          /* r */
} rtid_tracker_work;

/* `states` and `columns` are the most that it will need. S has `columns` columns, which may be 0. */
RTID_API void rtid_tracker_place(rtid_tracker *tracker, int states, int columns, rtid_arena *arena);
RTID_API void rtid_tracker_place_work(rtid_tracker_work *work, const rtid_recurrent_shape *largest,
                                      int columns, rtid_arena *arena);

/* Knows nothing of the state, but that an integrator is at its measured output. */
RTID_API void rtid_tracker_begin(rtid_tracker *tracker, const rtid_recurrent *net, const float *outputs);

/* Returns the predicted output. `noise` is R, which it raises for as long as the start is remembered. */
RTID_API float rtid_tracker_measure(const rtid_tracker *tracker, const rtid_recurrent *net,
                                    const float *inputs, int output, float noise, rtid_tracker_work *work);
RTID_API void rtid_tracker_correct(rtid_tracker *tracker, const rtid_recurrent *net, float error,
                                   const rtid_tracker_work *work);

RTID_INLINE float rtid_innovation(float error, float variance) {
    const float most = TRACKER_CLIP * rtid_sqrt(variance);
    return rtid_flush(rtid_clamp(error, -most, most), TRACKER_LEAST_ERROR);
}

/* Adds S times `change` to `state`. */
RTID_API void rtid_tracker_shift(const rtid_tracker *tracker, const rtid_recurrent *net, const float *change,
                                 float *state);

/* Q is diagonal: `drift` on an integrator, and `noise` on the other states. */
RTID_API void rtid_tracker_advance(rtid_tracker *tracker, const rtid_recurrent *net, const float *inputs,
                                   float noise, float drift, rtid_tracker_work *work);

/* The fields are named `name`, and `age_name`. */
RTID_API void rtid_tracker_visit_state(rtid_tracker *tracker, int states, const char *name,
                                       const char *age_name, int role, rtid_visitor *visitor);

#endif
