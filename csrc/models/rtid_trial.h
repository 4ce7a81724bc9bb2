/* The free-run error of a model that is still learning, for one output.
 *
 * A snapshot of the weights runs free over the next window of samples, which it has not seen. With E the
 * window's mean squared error and W its own variance, both over the output's variance, and n samples so far:
 *
 *     L = clamp(n / 8, 32, 2048)                 the window's length
 *     A = exp(mean of ln E)                      weighted by L, forgetting by exp(-4 L / min(n, 65536))
 *
 * A window is too short to show a slow instability or a drift. So the snapshot also takes a long run, through
 * stored samples, with the error R. Then
 *
 *     score = max(A, R / 2)                      which ranks models
 *     error = sqrt(max(A / min(1, W), R))        which is reported
 *
 * Dividing by W gives no credit for a slow motion that the window's starting state already holds. */
#ifndef RTID_TRIAL_H
#define RTID_TRIAL_H

#include "rtid_state.h"

#define RTID_SHORTEST_WINDOW 32
#define RTID_LONGEST_WINDOW 2048
/* Windows in the run so far: more would follow the learning sooner, but hide slower errors. */
#define TRIAL_WINDOWS 8
/* Samples; a longer run forgets as one of this length does. */
#define RTID_TRIAL_MEMORY 65536
/* The average remembers one part in this many of the run. */
#define TRIAL_FORGETTING 4.0f
/* Deviations; a run that is further off has diverged, and by how much does not matter. */
#define RTID_TRIAL_MOST_ERROR 5.0f
/* Deviations; smaller errors are rounding. */
#define TRIAL_LEAST_ERROR 1e-6f
/* A window with less of the output's variance is a rest, which any model predicts. */
#define TRIAL_QUIET 1e-3f
/* A window under this share of the usual variance counts for less, or gentle motion would erase the record
 * of the rest. */
#define TRIAL_LIVELY 0.5f
/* The long run counts for this much in the score: it decides only where it is clearly worse. */
#define TRIAL_LONG_SHARE 0.5f
/* The score and the error before the first window has ended. */
#define RTID_UNTRIED (-1.0f)

typedef struct {
    float count, errors, origin, sum, squares; /* of the window in hand */
    float long_count, long_errors;             /* of the long run in hand */
    float weight, log_error, spread;           /* the average's weight, ln A and W */
    float long_error;                          /* R */
} rtid_trial;
RTID_SIZE_32(rtid_trial, 44);

RTID_INLINE int rtid_trial_window(int samples) {
    return rtid_min_int(rtid_max_int(samples / TRIAL_WINDOWS, RTID_SHORTEST_WINDOW), RTID_LONGEST_WINDOW);
}

/* Drops the window and the long run in hand. */
RTID_PRIVATE void rtid_trial_discard(rtid_trial *trial) {
    trial->count = trial->errors = trial->origin = trial->sum = trial->squares = 0.0f;
    trial->long_count = trial->long_errors = 0.0f;
}

RTID_PRIVATE void rtid_trial_reset(rtid_trial *trial) {
    rtid_trial_discard(trial);
    trial->weight = trial->log_error = trial->spread = trial->long_error = 0.0f;
}

/* NaN counts as diverged. */
RTID_INLINE float rtid_trial_square(float error) {
    return rtid_square(rtid_max(rtid_min(rtid_abs(error), RTID_TRIAL_MOST_ERROR), TRIAL_LEAST_ERROR));
}

/* `gain` is one over the output's standard deviation. */
RTID_PRIVATE void rtid_trial_add(rtid_trial *trial, float target, float predicted, float gain) {
    if (trial->count == 0.0f) trial->origin = target;
    const float moved = rtid_flush(
        rtid_clamp((target - trial->origin) * gain, -1.0f / TRIAL_LEAST_ERROR, 1.0f / TRIAL_LEAST_ERROR),
        TRIAL_LEAST_ERROR);
    trial->count += 1.0f, trial->sum += moved, trial->squares += moved * moved;
    trial->errors += rtid_trial_square((target - predicted) * gain);
}

RTID_INLINE void rtid_trial_add_long(rtid_trial *trial, float target, float predicted, float gain) {
    trial->long_count += 1.0f, trial->long_errors += rtid_trial_square((target - predicted) * gain);
}

/* Ends the window and the long run, after `samples` samples in all. */
RTID_PRIVATE void rtid_trial_close(rtid_trial *trial, int samples) {
    const float count = trial->count, inverse = 1.0f / rtid_max(count, 1.0f);
    const float spread = trial->squares * inverse - rtid_square(trial->sum * inverse);
    const float error = rtid_max(trial->errors * inverse, TRIAL_LEAST_ERROR * TRIAL_LEAST_ERROR);
    if (trial->long_count > 0.0f) trial->long_error = trial->long_errors / trial->long_count;
    if (count > 0.0f && spread > TRIAL_QUIET) {
        const float memory = (float)rtid_min_int(rtid_max_int(samples, 1), RTID_TRIAL_MEMORY);
        const float worth = count * spread / rtid_max(spread, TRIAL_LIVELY * trial->spread);
        trial->weight = trial->weight * rtid_exp(-TRIAL_FORGETTING * worth / memory) + worth;
        trial->log_error += (rtid_log(error) - trial->log_error) * (worth / trial->weight);
        trial->spread += (spread - trial->spread) * (worth / trial->weight);
    }
    rtid_trial_discard(trial);
}

RTID_PRIVATE float rtid_trial_score(const rtid_trial *trial) {
    if (!(trial->weight > 0.0f)) return RTID_UNTRIED;
    return rtid_max(rtid_exp(trial->log_error), TRIAL_LONG_SHARE * trial->long_error);
}

RTID_PRIVATE float rtid_trial_error(const rtid_trial *trial) {
    if (!(trial->weight > 0.0f)) return RTID_UNTRIED;
    const float windows = rtid_exp(trial->log_error) / rtid_clamp(trial->spread, TRIAL_QUIET, 1.0f);
    return rtid_min(rtid_sqrt(rtid_max(windows, trial->long_error)), RTID_TRIAL_MOST_ERROR);
}

RTID_PRIVATE void rtid_trial_visit_state(rtid_trial *trial, int role, rtid_visitor *visitor) {
    float *floats[] = {&trial->count,     &trial->errors,     &trial->origin,      &trial->sum,
                       &trial->squares,   &trial->long_count, &trial->long_errors, &trial->weight,
                       &trial->log_error, &trial->spread,     &trial->long_error};
    for (size_t i = 0; i < sizeof floats / sizeof *floats; i++)
        rtid_visit_floats(visitor, "trial", role, floats[i], 1);
}

#endif
