/* Turns packed gradients into changes of the weights. It knows nothing of the network's shape. With g the
 * direction that lowers the error, and n the count of updates:
 *
 *     SGD with momentum   v <- momentum v + step g,   w += v
 *     Adam                m <- b1 m + (1 - b1) g,     v <- b2 v + (1 - b2) g^2,
 *                         w += step m / (1 - b1^n) / (sqrt(v / (1 - b2^n)) + epsilon)
 *     EKF (rtid_ekf.h)    R = max(min(caution variance, caution cap + variance), floor) / trust
 *
 * The EKF's measurement noise R follows the running variance of the error, and its Huber weight. */
#ifndef RTID_OPTIMIZER_H
#define RTID_OPTIMIZER_H

#include "rtid_ekf.h"
#include "rtid_learner.h"

/* The thaw ends here. Its tail would only add to the variance of settled weights. */
#define RTID_THAW_UPDATES 8192

enum { RTID_SGD, RTID_ADAM, RTID_EKF };

typedef struct {
    int kind;
    float step;
    float decay; /* after n updates the step is step / (1 + decay * n) */
    float momentum;
    float prior;   /* EKF: the initial variance of the weights */
    float caution; /* EKF: R = caution * error variance, inflated because errors are correlated */
    float drift;   /* EKF: process noise per update = drift * prior * R, at the start */
    float thaw;    /* EKF: more drift on the first updates, which fades with the square of their count */
} rtid_optimizer_config;

typedef struct {
    rtid_optimizer_config config;
    int weights;
    int32_t updates;
    float *gradient, *velocity, *energy, *change;
    float fading[2]; /* b1^n and b2^n, for Adam's bias correction */
    rtid_ekf ekf;
} rtid_optimizer;

RTID_API void rtid_optimizer_place(rtid_optimizer *optimizer, const rtid_optimizer_config *config,
                                   int weights, rtid_arena *arena);
RTID_API void rtid_optimizer_reset(rtid_optimizer *optimizer);

/* optimizer->gradient holds the direction that lowers the error. Returns the packed change. */
RTID_API const float *rtid_optimizer_descend(rtid_optimizer *optimizer);

/* For the Kalman filter, optimizer->gradient holds one output's gradient. Returns the packed change. */
RTID_API const float *rtid_optimizer_measure(rtid_optimizer *optimizer, float error, const rtid_noise *noise);

RTID_API void rtid_optimizer_visit_state(rtid_optimizer *optimizer, rtid_visitor *visitor);

/* Plain descent keeps no state, so a network can apply it in its backward sweep. An export names its
 * optimizer at compile time, which leaves the others out. */
#ifdef RTID_ONLY_OPTIMIZER
#define rtid_optimizer_kind(optimizer) ((void)(optimizer), RTID_ONLY_OPTIMIZER)
#define rtid_optimizer_is_plain(optimizer) ((void)(optimizer), RTID_ONLY_PLAIN)
#else
#define rtid_optimizer_kind(optimizer) ((optimizer)->config.kind)
#define rtid_optimizer_is_plain(optimizer)                                                                   \
    ((optimizer)->config.kind == RTID_SGD && (optimizer)->config.momentum == 0.0f)
#endif

RTID_INLINE float rtid_optimizer_step(const rtid_optimizer *optimizer) {
    const rtid_optimizer_config *config = &optimizer->config;
    return config->decay > 0.0f ? config->step / (1.0f + config->decay * (float)optimizer->updates)
                                : config->step;
}

RTID_INLINE void rtid_optimizer_count(rtid_optimizer *optimizer) {
    optimizer->updates += optimizer->updates < INT32_MAX;
}

#endif
