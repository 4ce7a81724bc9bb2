/* The interface of a learner, which fits scaled features to scaled targets and knows no model, and the
 * robust error statistics that all learners share. For an error e with running variance v:
 *
 *     trust = min(1, 3 sqrt(v) / |e|)      the Huber weight
 *     v    += (min(e^2, 9 v) - v) / 128    a winsorised exponential mean
 */
#ifndef RTID_LEARNER_H
#define RTID_LEARNER_H

#include "rtid_state.h"

/* Scaled units squared: large, so that an untrained model's errors do not count as outliers. */
#define RTID_FIRST_VARIANCE 0.1f
/* Three deviations, squared: Gaussian errors are seldom weighted down. */
#define NOISE_HUBER_SQUARED 9.0f
/* One over the variance's memory in samples: trades a steady estimate against following a falling error. */
#define NOISE_SMOOTHING (1.0f / 128)
/* Keeps the Huber threshold above zero after an exact fit. */
#define NOISE_LEAST_VARIANCE 1e-12f

/* The running variance of one output's error, and the Huber weight of its latest error. */
typedef struct {
    float variance, trust;
} rtid_noise;
RTID_SIZE_32(rtid_noise, 8);

RTID_INLINE void rtid_noise_add(rtid_noise *noise, float error) {
    float limit = NOISE_HUBER_SQUARED * noise->variance, squared = rtid_square(rtid_flush(error, RTID_TINY));
    noise->trust = squared > limit ? rtid_sqrt(limit / squared) : 1.0f;
    noise->variance =
        rtid_max(noise->variance + (rtid_min(squared, limit) - noise->variance) * NOISE_SMOOTHING,
                 NOISE_LEAST_VARIANCE);
}

typedef struct {
    void *(*place)(const void *config, rtid_arena *arena);
    void (*reset)(void *learner);
    const float *(*predict)(void *learner, const float *features);
    /* Learns the sample that was just predicted. There is one noise for each target. */
    void (*correct)(void *learner, const float *features, const float *targets, const rtid_noise *noises);
    void (*visit_state)(void *learner, rtid_visitor *visitor);
    /* The regressors of the last prediction. Null unless the outputs are linear in the weights. */
    const float *(*terms)(const void *learner);
    /* How many floats hold all that learning changes of a prediction, padding included. With a learner, it
     * also points `start` at them. */
    int (*weights)(const void *config, void *learner, float **start);
} rtid_learner_kind;

#endif
