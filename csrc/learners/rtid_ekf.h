/* Extended Kalman filter (EKF) training: the weights w are the state, and each output is a scalar
 * measurement of them. With h the output's gradient, e its error and R the measurement noise:
 *
 *     S = h' P h + R,   s = P h / sqrt(S),   w += s e / sqrt(S),   P -= s s'
 *
 * Process noise adds drift * prior to each diagonal entry of P that is below its prior.
 *
 * P is stored as the 8 x 8 tiles of its lower triangle. The downdate of one measurement is deferred to the
 * next one's product P h, so that each tile is read and written once. About 1.5 weights^2 multiplications.
 * If rounding makes h' P h negative, P is reset to the priors. */
#ifndef RTID_EKF_H
#define RTID_EKF_H

#include "rtid_state.h"
#include "rtid_vector.h"

typedef struct {
    int weights;
    /* Set by the owner: each weight's initial variance, above which it gets no process noise. */
    float *priors;
    float *tiles;
    float *pending; /* s, of the deferred downdate */
    float *change;
} rtid_ekf;

RTID_API void rtid_ekf_place(rtid_ekf *ekf, int weights, rtid_arena *arena);
RTID_API void rtid_ekf_reset(rtid_ekf *ekf);

/* Returns the packed change of the weights. `noise` is R, and `drift` the process noise as a fraction of
 * each prior. Tiny entries of `gradient` are zeroed. */
RTID_API const float *rtid_ekf_update(rtid_ekf *ekf, float *gradient, float error, float noise, float drift);

/* The two halves of an update, for an owner that judges the error itself. The first returns h' P h, and
 * the second takes S. */
RTID_API float rtid_ekf_project(rtid_ekf *ekf, float *gradient, float drift);
RTID_API const float *rtid_ekf_correct(rtid_ekf *ekf, float error, float variance);

RTID_API void rtid_ekf_visit_state(rtid_ekf *ekf, rtid_visitor *visitor);

#endif
