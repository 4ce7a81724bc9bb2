/* Picks out glitches among a model's one-step errors. They are the same for every entry of a bank, and would
 * drown the differences that rank them. They stay on the tape, and count in the error of the present weights.
 *
 * An error is a stray if it is many times the usual one, and the first such for a while. */
#ifndef RTID_STRAYS_H
#define RTID_STRAYS_H

#include "rtid_learner.h"
#include "rtid_scaling.h"
#include "rtid_trial.h"

/* Of the usual error. Gaussian noise never comes near, and a model's own worst errors seldom. */
#define STRAYS_FAR 8.0f

typedef struct {
    rtid_noise noise; /* in the output's deviations */
    int32_t run;      /* far errors in a row */
} rtid_strays;
RTID_SIZE_32(rtid_strays, 12);

RTID_PRIVATE void rtid_strays_reset(rtid_strays *strays) {
    strays->noise.variance = RTID_FIRST_VARIANCE, strays->run = 0;
}

/* `error` is in the output's deviations. Returns whether it strays. */
RTID_PRIVATE int rtid_strays_check(rtid_strays *strays, float error) {
    const float squared = rtid_trial_square(error);
    const int far = squared > STRAYS_FAR * STRAYS_FAR * strays->noise.variance;
    strays->run = far ? rtid_min_int((int)strays->run + 1, RTID_LONGEST_SPIKE + 1) : 0;
    rtid_noise_add(&strays->noise, rtid_sqrt(squared));
    return far && strays->run <= RTID_LONGEST_SPIKE;
}

RTID_PRIVATE void rtid_strays_visit_state(rtid_strays *strays, rtid_visitor *visitor) {
    rtid_visit_floats(visitor, "strays", RTID_LEARNED, &strays->noise.variance, 1);
    rtid_visit_int(visitor, "stray_runs", RTID_LEARNED, &strays->run, 0, RTID_LONGEST_SPIKE + 1);
}

#endif
