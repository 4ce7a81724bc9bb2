/* A NARX model (nonlinear autoregressive with exogenous inputs), or with n = 0 a static map:
 *
 *     y[k] = f(y[k-1], ..., y[k-n], u[k], ..., u[k-n])
 *
 * It learns one step ahead, from measured outputs (series-parallel). Frozen, it can also run free on its
 * own predictions (parallel). Channels: outputs, then inputs. Features: each output's lags, then each
 * input's. */
#ifndef RTID_LAGGED_H
#define RTID_LAGGED_H

#include "rtid_regression.h"
#include "rtid_stuck.h"

typedef struct {
    int inputs, outputs, lags;
    rtid_regression_config regression;
} rtid_lagged_config;

/* Makes `outputs` the newest of the lagged outputs, with which the features begin. */
RTID_INLINE void rtid_lagged_feed_back(float *features, int lags, const float *outputs, int count) {
    for (int o = 0; o < count; o++) rtid_shift_in(features + o * lags, lags, outputs[o]);
}

RTID_API const rtid_model_kind *rtid_lagged_kind(void);

/* The same model, with lags, which also measures its free-run error while it learns (rtid_snapshots.h).
 *
 * It can guard weights that were trained on free runs, which one-step learning would spoil. They go on
 * answering while a copy learns, and give way only to a snapshot that beats them in the same trial. A change
 * of scale ends that, since they have no meaning in the new one. */
RTID_API const rtid_model_kind *rtid_tried_lagged_kind(void);

/* Negative until it is known, and of any other kind. */
RTID_API float rtid_lagged_free_run_error(rtid_identifier *identifier);

/* That one without the long runs and their stored samples. It learns and answers alike. */
RTID_API const rtid_model_kind *rtid_guarded_lagged_kind(void);

#endif
